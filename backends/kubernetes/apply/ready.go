package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// NotReadyError says that an object was written, but did not become ready.
type NotReadyError struct{ Err error }

func (e *NotReadyError) Error() string {
	if _, failed := errors.AsType[*JobFailedError](e.Err); failed {
		return e.Err.Error()
	}
	return "it was written, but is not ready: " + e.Err.Error()
}

func (e *NotReadyError) Unwrap() error { return e.Err }

// JobFailedError is the cause in a [NotReadyError] for a Job that ran and failed.
type JobFailedError struct {
	Reason string // With the exit code, if a pod was there to tell it.
}

func (e *JobFailedError) Error() string { return "the Job failed: " + e.Reason }

// Summary is a title for the error.
func (e *JobFailedError) Summary() string { return "Job failed" }

// CheckWaitFor refuses a [Desired.WaitFor] that cannot be the type of a condition.
func CheckWaitFor(condition string) error { return readiness.CheckCondition(condition) }

// CheckWaitForField refuses a bad entry of [Desired.WaitForFields].
func CheckWaitForField(path, pattern string) error {
	_, err := readiness.ParseGoal("", map[string]string{path: pattern})
	return err
}

// Fields returns the value at each path of [Desired.WaitForFields] that has one: a
// string as it is, and anything else as JSON. It returns none of a Secret's.
func (l Live) Fields() map[string]string {
	goal, _ := l.target.goal() // A bad one has no fields, and Ready reports it.
	return goal.Values(l.object)
}

func (t *Target) goal() (readiness.Goal, error) {
	return readiness.ParseGoal(t.desired.WaitFor, t.desired.WaitForFields)
}

func (t *Target) isReady(o *unstructured.Unstructured) bool {
	goal, err := t.goal()
	return err == nil && readiness.Compute(o, goal).State == readiness.Ready
}

// Ready implements [adopt.Backend].
func (t *Target) Ready(ctx context.Context, written adopt.Object[Live]) (adopt.Object[Live], error) {
	t.stored = written.Value.object
	t.client.run.NoteRead(t.stored)
	if t.settled != 0 && t.settled == t.stored.GetGeneration() {
		written.Value.Ready = true
	}
	if written.Value.Ready || !t.desired.Wait {
		return written, nil
	}
	last, err := t.awaitReady(ctx)
	if err == nil {
		err = t.checkStillOurs(last)
	}
	if err != nil {
		return written, &NotReadyError{Err: err}
	}
	return t.wrap(last), nil
}

// awaitReady hides secrets before the waiter sees a text, since that also logs it.
func (t *Target) awaitReady(ctx context.Context) (*unstructured.Unstructured, error) {
	goal, err := t.goal()
	if err != nil {
		return nil, err
	}
	scrub := t.scrubber(t.stored.Object)
	watcher := t.client.api.Watch(ctx, t.stored)
	defer watcher.Close()
	rollout := readiness.NewRollout(t.stored, readiness.Options{
		Goal: goal, Grace: t.desired.Grace, ListPods: t.lister(api.Pods), ListReplicaSets: t.lister(api.ReplicaSets),
	})
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		Target: []readiness.State{readiness.Ready}, Failed: []readiness.State{readiness.Failed},
		PollInterval: api.PollInterval, Wake: watcher.Wake(),
		Describe: func(*unstructured.Unstructured) string { return scrub.Text(rollout.Seen()) },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := watcher.Next(ctx)
			gone := errors.Is(err, wait.ErrNotFound)
			switch {
			case gone && o != nil && readiness.IsCompleteJob(o): // With ttlSecondsAfterFinished, it may go at once.
				return o, readiness.Ready, nil
			case gone && o == nil && object.Get(t.stored.Object, "spec", "ttlSecondsAfterFinished") != nil:
				return nil, "", errors.New("it was removed before its result could be read; a longer ttlSecondsAfterFinished prevents that")
			case gone && (o == nil || !readiness.IsFailedJob(o)):
				return nil, "", errors.New("someone deleted it during the wait")
			case err != nil && !gone:
				return nil, "", scrub.Error(err)
			}
			return o, rollout.Observe(ctx, o), nil
		},
	}
	last, err := conf.WaitForStateContext(ctx)
	if failure, ok := errors.AsType[*wait.StateError](err); ok && readiness.IsFailedJob(last) {
		return last, &JobFailedError{Reason: failure.Seen}
	}
	return last, err
}

func (t *Target) lister(k api.Kind) readiness.Lister {
	return func(ctx context.Context, selector string) ([]unstructured.Unstructured, error) {
		return t.client.api.List(ctx, k, t.ref.Namespace, selector)
	}
}

// checkStillOurs fails a rollout that finished only because someone rolled it back.
func (t *Target) checkStillOurs(last *unstructured.Unstructured) error {
	if !t.ref.IsWorkload() || last.GetGeneration() == t.stored.GetGeneration() {
		return nil
	}
	now := tree.Read(last)
	declared := now.Parse(t.declared)
	var changed []*tree.Node
	for _, c := range tree.Diff(now.Parse(t.stored.Object), now.Root) {
		if c.Before.InPod() && declared.Counterpart(c.Before) != nil && !c.Reordered {
			changed = append(changed, c.Before)
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("someone changed %s during the rollout", strings.Join(tree.Paths(changed), ", "))
	}
	return nil
}

// awaitGone waits until a deleted object is gone.
func (t *Target) awaitGone(ctx context.Context, deleted *unstructured.Unstructured) error {
	scrub := t.scrubber(deleted.Object)
	watcher := t.client.api.Watch(ctx, deleted)
	defer watcher.Close()
	deletion := readiness.NewDeletion(t.lister(api.Pods))
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		PollInterval: api.PollInterval, Wake: watcher.Wake(),
		Describe: func(o *unstructured.Unstructured) string { return scrub.Text(deletion.Describe(ctx, o)) },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := watcher.Next(ctx)
			return o, readiness.Pending, scrub.Error(err)
		},
	}
	_, err := conf.WaitForStateContext(ctx)
	return err
}
