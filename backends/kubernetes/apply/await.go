package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// NotReadyError says that an object was written, but did not become ready.
type NotReadyError struct{ Err error }

func (e *NotReadyError) Error() string {
	if is[*JobFailedError](e.Err) {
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

// Await waits until an item meets its goal, if it has one and has not met it yet. It
// returns the item as it last saw it. Its error is a [NotReadyError].
func (c *Client) Await(ctx context.Context, it Item) (Item, error) {
	if it.Memory.Ready || !it.Spec.Goal.Wait {
		return it, nil
	}
	promised, err := c.isPromisedReady(ctx, it)
	ready := it
	if err == nil && (promised || !it.IsReady()) {
		ready, err = c.awaitReady(ctx, it, promised)
	}
	if err == nil {
		err = checkNotRolledBack(it, ready.Live.Object)
	}
	if err != nil {
		return it, &NotReadyError{Err: err}
	}
	ready.Memory.Ready = true
	return ready, nil
}

// isPromisedReady reports whether an object with no status yet will get a Ready condition.
func (c *Client) isPromisedReady(ctx context.Context, it Item) (bool, error) {
	if !it.MayOnlyLookReady() {
		return false, nil
	}
	columns, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]string, error) {
		return c.API.PrinterColumns(ctx, object.RefOf(it.Live.Content()))
	})
	return readiness.PromisesReady(columns), err
}

// NoAnswer is the warning about the objects of items that are [Item.Unanswered].
func NoAnswer(objects ...string) Warning {
	subject, list := objects[0], ""
	if len(objects) > 1 {
		subject, list = fmt.Sprintf("%d objects", len(objects)), "\n  "+strings.Join(objects, "\n  ")
	}
	return Warning{"No controller has answered for " + subject, fmt.Sprintf("The CRD has a Ready condition, but no status appeared in %s, so Terraform went on. "+
		`Check that the controller is running. To wait until the timeout, set wait_for = "Ready".%s`, readiness.SilenceLimit, list)}
}

var errDeletedMeanwhile = errors.New("someone deleted it during the wait")

// awaitReady hides secrets before the waiter sees a text, since that also logs it.
func (c *Client) awaitReady(ctx context.Context, it Item, promised bool) (Item, error) {
	goal, err := it.Spec.Goal.parse()
	if err != nil {
		return it, err
	}
	written, redactor := it.Live.Object, it.redactor()
	watcher := c.API.Watch(ctx, written)
	defer watcher.Close()
	rollout := readiness.NewRollout(written, readiness.Options{
		Goal: goal, Grace: it.Spec.Goal.Grace, ListPods: c.lister(api.Pods, written), ListReplicaSets: c.lister(api.ReplicaSets, written),
		PromisesReady: promised, ControllersRun: it.Spec.Goal.ControllersRun,
	})
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		Target: []readiness.State{readiness.Ready}, Failed: []readiness.State{readiness.Failed},
		PollInterval: api.PollInterval, Wake: watcher.Wake(),
		Describe: func(*unstructured.Unstructured) string { return redactor.Text(rollout.Seen()) },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := watcher.Next(ctx)
			gone := errors.Is(err, wait.ErrNotFound)
			switch {
			case gone && o != nil && readiness.IsCompleteJob(o): // With ttlSecondsAfterFinished, it may go at once.
				return o, readiness.Ready, nil
			case gone && o == nil && object.Get(written.Object, "spec", "ttlSecondsAfterFinished") != nil:
				return nil, "", errors.New("it was removed before its result could be read; a longer ttlSecondsAfterFinished prevents that")
			case gone && (o == nil || !readiness.IsFailedJob(o)):
				return nil, "", errDeletedMeanwhile
			case err != nil && !gone:
				return nil, "", redactor.Error(err)
			}
			return o, rollout.Observe(ctx, o), nil
		},
	}
	last, err := conf.WaitForStateContext(ctx)
	it.Live.Object, it.Unanswered = last, rollout.Unanswered()
	if failure, ok := errors.AsType[*wait.StateError](err); ok && readiness.IsFailedJob(last) {
		return it, &JobFailedError{Reason: failure.Seen}
	}
	return it, err
}

// lister lists a kind in the namespace of an object.
func (c *Client) lister(k api.Kind, beside *unstructured.Unstructured) readiness.Lister {
	return func(ctx context.Context, selector string) ([]unstructured.Unstructured, error) {
		return c.API.List(ctx, k, beside.GetNamespace(), selector)
	}
}

// checkNotRolledBack fails a rollout that finished only because someone undid it.
func checkNotRolledBack(it Item, last *unstructured.Unstructured) error {
	if !it.Live.Ref.IsWorkload() || last.GetGeneration() == it.Live.Object.GetGeneration() {
		return nil
	}
	now, declaration := tree.Read(last), it.declaration()
	declared := now.Parse(declaration.Content)
	var changed []string
	for _, c := range tree.Diff(now.Parse(it.Live.Content()), now.Root) {
		if c.Before.InPod() && declared.Counterpart(c.Before) != nil && !c.Reordered && !declaration.KeepsAppended(now, c.Before) {
			changed = append(changed, c.Before.Path())
		}
	}
	if len(changed) > 0 {
		return fmt.Errorf("someone changed %s during the rollout", strings.Join(changed, ", "))
	}
	return nil
}

// awaitGone waits until a deleted object is gone.
func (c *Client) awaitGone(ctx context.Context, it Item) error {
	redactor := it.redactor()
	watcher := c.API.Watch(ctx, it.Live.Object)
	defer watcher.Close()
	deletion := readiness.NewDeletion(c.lister(api.Pods, it.Live.Object))
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		PollInterval: api.PollInterval, Wake: watcher.Wake(),
		Describe: func(o *unstructured.Unstructured) string { return redactor.Text(deletion.Describe(ctx, o)) },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := watcher.Next(ctx)
			return o, readiness.Pending, redactor.Error(err)
		},
	}
	_, err := conf.WaitForStateContext(ctx)
	return err
}
