// Package kustomize renders a folder as kustomize build does with no flags, so it
// runs no plugin.
//
// Each build runs in a child process, which is this same program. Kustomize's library
// cannot be cancelled, keeps its schema in a global, and exits on some input.
package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Version is the release of kustomize that goes with the library in go.mod.
const Version = "v5.8.1"

const timeLimit = 5 * time.Minute

var errTooSlow = fmt.Errorf("kustomize did not finish in %.0f minutes. Check that each remote file and base can be reached", timeLimit.Minutes())

// Build returns what kustomize build prints for a folder. It stops when ctx ends, or
// after five minutes. An error quotes no value of a Secret.
func Build(ctx context.Context, folder string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTooSlow)
	defer cancel()
	var stdout, stderr bytes.Buffer
	err := runChild(ctx, folder, &stdout, &stderr)

	var r report
	for line := range bytes.Lines(stdout.Bytes()) {
		_ = json.Unmarshal(line, &r) // A line that the library printed adds nothing.
	}
	switch _, exited := errors.AsType[*exec.ExitError](err); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case exited:
		return "", explain(fmt.Sprintf("kustomize crashed: %.500s", cmp.Or(strings.TrimSpace(stderr.String()), err.Error())), r.SawSecret)
	case err != nil:
		return "", fmt.Errorf("starting kustomize: %w", err)
	case r.Content == nil:
		return "", explain(cmp.Or(r.Error, "kustomize gave no result"), r.SawSecret)
	}
	return *r.Content, nil
}

func runChild(ctx context.Context, folder string, stdout, stderr *bytes.Buffer) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	clones, err := os.MkdirTemp("", "kustomize") // A child that is killed cannot remove its own.
	if err != nil {
		return err
	}
	defer os.RemoveAll(clones)
	child := exec.CommandContext(ctx, program)
	child.Env = append(os.Environ(), folderVariable+"="+folder, "TMPDIR="+clones, "TMP="+clones)
	child.Stdout, child.Stderr = stdout, stderr
	if _, err := child.StdinPipe(); err != nil { // It closes when this process ends, and the child then exits.
		return err
	}
	return child.Run()
}
