package main

import (
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// tune fits the process to its job, unless the user has said otherwise.
func tune() {
	// The SDK traces every call, and Terraform parses each line only to drop it.
	if !slices.ContainsFunc(os.Environ(), asksForLogs) {
		_ = os.Setenv("TF_LOG_SDK", "error")
	}
	// The live heap is a few megabytes and nearly all else is short-lived, so
	// collecting less often costs little memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
}

func asksForLogs(variable string) bool {
	return strings.HasPrefix(variable, "TF_LOG") || strings.HasPrefix(variable, "TF_ACC_LOG")
}
