package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/api"
	"terraform-provider-ensure/backends/kubernetes/internal/readiness"
	"terraform-provider-ensure/backends/wait"
)

// NotReadyError says that an object was written, but did not become ready.
type NotReadyError struct{ Err error }

func (e *NotReadyError) Error() string { return "it was written, but is not ready: " + e.Err.Error() }
func (e *NotReadyError) Unwrap() error { return e.Err }

// Ready implements [adopt.Backend].
func (t *Target) Ready(ctx context.Context, written adopt.Object[Live]) (adopt.Object[Live], error) {
	t.stored = written.Value.object
	if t.settled != 0 && t.settled == t.stored.GetGeneration() {
		written.Value.Ready = true
	}
	if written.Value.Ready || !t.desired.Wait {
		return written, nil
	}

	f := t.client.api.Watch(ctx, t.stored)
	defer f.Close()
	r := readiness.NewRollout(t.stored, readiness.Options{
		WaitFor: t.desired.WaitFor, Grace: t.desired.Grace,
		ListPods: t.lister(api.Pods), ListReplicaSets: t.lister(api.ReplicaSets),
	})
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		Pending: []readiness.State{readiness.Pending}, Target: []readiness.State{readiness.Ready}, Failed: []readiness.State{readiness.Failed},
		PollInterval: api.PollInterval, Wake: f.Wake(),
		Describe: func(*unstructured.Unstructured) string { return r.Seen() },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := f.Next(ctx)
			if errors.Is(err, wait.ErrNotFound) {
				if o != nil && readiness.IsCompleteJob(o) { // With ttlSecondsAfterFinished, it may go at once.
					return o, readiness.Ready, nil
				}
				err = errors.New("someone deleted it during the wait")
			}
			if err != nil {
				return nil, "", err
			}
			return o, r.Observe(ctx, o), nil
		},
	}
	last, err := conf.WaitForStateContext(ctx)
	if err == nil {
		err = t.checkStillOurs(last)
	}
	if err != nil {
		return written, &NotReadyError{Err: t.scrubber(t.stored.Object).Error(err)}
	}
	return t.wrap(last), nil
}

func (t *Target) isReady(o *unstructured.Unstructured) bool {
	return readiness.Compute(o, t.desired.WaitFor).State == readiness.Ready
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
	s := shapeOf(last)
	declared, stored := parse(t.declared, s), parse(t.stored.Object, s)
	var changed []*node
	mismatches(stored.get("spec", "template"), parse(last.Object, s).get("spec", "template"), func(n, _ *node) {
		if declared.counterpart(n) != nil {
			changed = append(changed, n)
		}
	})
	if len(changed) > 0 {
		return fmt.Errorf("someone changed %s during the rollout", strings.Join(paths(changed), ", "))
	}
	return nil
}

// awaitGone waits until a deleted object is gone.
func (t *Target) awaitGone(ctx context.Context, deleted *unstructured.Unstructured) error {
	f := t.client.api.Watch(ctx, deleted)
	defer f.Close()
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		PollInterval: api.PollInterval, Wake: f.Wake(),
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			o, err := f.Next(ctx)
			return o, readiness.Pending, err
		},
		Describe: func(o *unstructured.Unstructured) string {
			return fmt.Sprintf("it is being deleted, and is held by the finalizers %q", o.GetFinalizers())
		},
	}
	_, err := conf.WaitForStateContext(ctx)
	return err
}
