package tfcli

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-ensure/internal/proc"
)

// patience bounds every wait, so that a hang fails one test with its output
// and not the whole package.
const patience = 4 * time.Minute

// Job is a command in the background. It is killed when the test ends.
type Job struct {
	t                   testing.TB
	name                string
	cmd                 *exec.Cmd
	process             *proc.Process
	stdout, stderr, all buffer
}

// Start starts any command in a process group of its own, without colour.
func (w *Workspace) Start(args ...string) *Job {
	w.t.Helper()
	w.prepare(args[0])
	name := w.describe(args)
	if !slices.Contains([]string{"state", "providers", "workspace", "version"}, args[0]) {
		args = slices.Insert(slices.Clone(args), 1, "-no-color")
	}
	return StartJob(w.t, name, w.Command(context.Background(), args...))
}

// StartJob runs any program as a Job.
func StartJob(t testing.TB, name string, cmd *exec.Cmd) *Job {
	t.Helper()
	j := &Job{t: t, name: name, cmd: cmd}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&j.stdout, &j.all), io.MultiWriter(&j.stderr, &j.all)
	cmd.WaitDelay = 5 * time.Second
	var err error
	if j.process, err = proc.Start(cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(j.process.Kill)
	return j
}

// PID is the command's process ID.
func (j *Job) PID() int { return j.cmd.Process.Pid }

// Done is closed once the command has ended.
func (j *Job) Done() <-chan struct{} { return j.process.Done() }

// Interrupt presses Ctrl-C. Follow it with Wait.
func (j *Job) Interrupt() { j.process.Interrupt() }

// Kill ends the CLI and its providers with SIGKILL.
func (j *Job) Kill() Result {
	j.process.Kill()
	return j.result()
}

// Wait waits for the command to end, whatever the exit code.
func (j *Job) Wait() Result {
	j.t.Helper()
	select {
	case <-j.Done():
	case <-time.After(patience):
		j.Kill().fail("it to end within " + patience.String())
	}
	return j.result()
}

// Await waits for event, such as a gate's Arrived. The command must not end first.
func (j *Job) Await(event <-chan struct{}) {
	j.t.Helper()
	j.Until(func() bool {
		select {
		case <-event:
			return true
		default:
			return false
		}
	})
}

// AwaitOutput waits until the command has printed text, and returns its output so far.
func (j *Job) AwaitOutput(text string) string {
	j.t.Helper()
	j.Until(func() bool { return strings.Contains(flatten(j.all.String()), flatten(text)) })
	return j.all.String()
}

// Until polls until condition holds. The command must not end first.
func (j *Job) Until(condition func() bool) {
	j.t.Helper()
	deadline := time.After(patience)
	for !condition() {
		select {
		case <-time.After(25 * time.Millisecond):
		case <-deadline:
			j.Kill().fail("the awaited event within " + patience.String())
		case <-j.Done():
			if !condition() {
				j.result().fail("it to run until the awaited event")
			}
			return
		}
	}
}

func (j *Job) result() Result {
	return Result{
		Stdout: j.stdout.String(), Stderr: j.stderr.String(), ExitCode: j.cmd.ProcessState.ExitCode(),
		Text: overrideNotice.ReplaceAllString(flatten(j.stdout.String()+"\n"+j.stderr.String()), ""),
		t:    j.t, name: j.name,
	}
}

// buffer can be read while a process writes to it.
type buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
