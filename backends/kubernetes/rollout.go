package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// Pods are looked at only once a rollout is slow enough to be in trouble.
const (
	firstDiagnosis   = 2 * time.Second
	longestDiagnosis = 5 * time.Second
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

	f := t.follow(ctx, t.stored)
	defer f.close()
	r := &rollout{target: t, started: time.Now(), deadlineBefore: conditionOf(t.stored.Object, "Progressing")}
	conf := wait.StateChangeConf[*unstructured.Unstructured, state]{
		Pending: []state{pending}, Target: []state{ready}, Failed: []state{failed},
		PollInterval: pollInterval, Wake: f.wake,
		Describe: func(*unstructured.Unstructured) string { return r.seen },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, state, error) {
			o, err := f.next(ctx)
			if errors.Is(err, wait.ErrNotFound) {
				if o != nil && isCompleteJob(o) { // With ttlSecondsAfterFinished, it may go at once.
					return o, ready, nil
				}
				err = errors.New("someone deleted it during the wait")
			}
			if err != nil {
				return nil, "", err
			}
			return o, r.assess(ctx, o), nil
		},
	}
	last, err := conf.WaitForStateContext(ctx)
	if err == nil {
		err = t.checkStillOurs(last)
	}
	if err != nil {
		return written, &NotReadyError{Err: scrubbed(err, t.scrubber(t.stored.Object))}
	}
	return t.wrap(last), nil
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

// rollout is what a wait has learnt so far.
type rollout struct {
	target  *Target
	started time.Time
	seen    string
	// deadlineBefore tells a progress deadline that passed before this write.
	deadlineBefore condition

	diagnosed   time.Time
	podSelector string
	podsOf      int64 // The generation that podSelector is for.
	podTrouble  trouble
	progress    string
	backingOff  time.Time
}

func (r *rollout) assess(ctx context.Context, o *unstructured.Unstructured) state {
	v := r.target.judge(o)
	if r.seen = v.text; v.state == ready {
		return ready
	}
	worst := r.diagnose(ctx, o, v.state == failed)
	if worst.text != "" {
		r.seen += "; " + worst.text
	}
	if worst.severity < restarted || v.text != r.progress {
		r.backingOff, r.progress = time.Time{}, v.text
	}
	if worst.severity >= restarted && r.backingOff.IsZero() {
		r.backingOff = time.Now()
	}
	switch grace := r.target.desired.Grace; {
	case worst.severity == hopeless:
		return failed
	case worst.severity == backOff && time.Since(r.backingOff) >= grace:
		r.seen += fmt.Sprintf(" (no recovery in %s)", grace)
		return failed
	}
	return v.state
}

// diagnose returns the worst that is wrong with the object and its newest pods.
func (r *rollout) diagnose(ctx context.Context, o *unstructured.Unstructured, now bool) trouble {
	if number(o, "status", "observedGeneration") < o.GetGeneration() && r.target.ref.IsWorkload() {
		return trouble{}
	}
	var own trouble
	if c := conditionOf(o.Object, "ReplicaFailure"); c.status == "True" {
		own = trouble{backOff, c.String()}
	}
	if c := conditionOf(o.Object, "Progressing"); c.reason == "ProgressDeadlineExceeded" {
		severity := hopeless
		if c == r.deadlineBefore { // The cause may have been mended since.
			severity = backOff
		}
		own = own.and(trouble{severity, c.String()})
	}
	elapsed := time.Since(r.started)
	due := elapsed >= firstDiagnosis && time.Since(r.diagnosed) >= min(max(elapsed/4, time.Second), longestDiagnosis)
	if now || due || own.severity == hopeless {
		r.diagnosed = time.Now()
		// Diagnosis is a courtesy: without the right to list pods, the wait goes on.
		if found, err := r.examinePods(ctx, o); err == nil {
			r.podTrouble = found
		}
	}
	return r.podTrouble.and(own)
}

// awaitGone waits until a deleted object is gone.
func (t *Target) awaitGone(ctx context.Context, deleted *unstructured.Unstructured) error {
	f := t.follow(ctx, deleted)
	defer f.close()
	conf := wait.StateChangeConf[*unstructured.Unstructured, state]{
		PollInterval: pollInterval, Wake: f.wake,
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, state, error) {
			o, err := f.next(ctx)
			return o, pending, err
		},
		Describe: func(o *unstructured.Unstructured) string {
			return fmt.Sprintf("it is being deleted, and is held by the finalizers %q", o.GetFinalizers())
		},
	}
	_, err := conf.WaitForStateContext(ctx)
	return err
}
