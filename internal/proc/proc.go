// Package proc runs the child processes of tests and scripts so that none is
// left behind: each leads a process group of its own and, on Linux, dies with
// this process however that ends.
package proc

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

// Process is a started child.
type Process struct {
	pid  int
	done chan struct{}
	err  error
}

// Start starts cmd. The caller must not call cmd.Wait.
func Start(cmd *exec.Cmd) (*Process, error) {
	cmd.SysProcAttr = attributes()
	p := &Process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the starting thread, not the
		// process, so that thread has to outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	p.pid = cmd.Process.Pid
	return p, nil
}

// Done is closed once the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns what exec.Cmd.Wait did. It may be called many times.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Interrupt signals the whole group, as Ctrl-C in a terminal does.
func (p *Process) Interrupt() { p.signal(syscall.SIGINT) }

// Kill ends the whole group at once and waits for the child.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

func (p *Process) signal(sig syscall.Signal) {
	select {
	case <-p.done: // The ID may be somebody else's by now.
	default:
		_ = syscall.Kill(-p.pid, sig) // Fails only if the group has just ended.
	}
}
