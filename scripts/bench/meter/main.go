//go:build unix

// Command meter stands in a provider's place. It runs $METER_PROVIDER, and then
// appends that process's CPU nanoseconds and peak memory in KiB to $METER_LOG.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func main() {
	provider := exec.Command(os.Getenv("METER_PROVIDER")) //nolint:noctx // It ends when Terraform says so.
	provider.Stdin, provider.Stdout, provider.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := provider.Run(); err != nil {
		log.Fatal(err)
	}
	state := provider.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" { // It counts bytes.
		peak /= 1024
	}
	file, err := os.OpenFile(os.Getenv("METER_LOG"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, int64(state.UserTime()+state.SystemTime()), peak)
	}
	if err != nil {
		log.Fatal(err)
	}
}
