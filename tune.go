package main

import (
	"os"
	"slices"
	"strings"
)

// tune fits the process to its job, unless the user has said otherwise.
func tune() {
	// The SDK traces every call, and Terraform parses each line only to drop it.
	if !slices.ContainsFunc(os.Environ(), asksForLogs) {
		_ = os.Setenv("TF_LOG_SDK", "error")
	}
	if os.Getenv("GOGC") == "" {
		ballast = make([]byte, 32<<20)
	}
}

// ballast makes the garbage collector run less often while the live heap is small, as it
// usually is. A higher GOGC would also multiply the heap of a large bundle. It is never
// written, so it takes no real memory.
var ballast []byte //nolint:unused // Only its size counts.

func asksForLogs(variable string) bool {
	return strings.HasPrefix(variable, "TF_LOG") || strings.HasPrefix(variable, "TF_ACC_LOG")
}
