package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// webhookPause is the longest pause before a refused member is tried again.
	webhookPause = 2 * time.Second
	// schemaDelay is how long the server may go on using a CRD's old schema.
	schemaDelay = 5 * time.Second
)

// writer writes a set of members in stages, and waits until they are ready.
type writer struct {
	*survey
	// waiting is the context of the waits in the background.
	waiting  context.Context
	waiters  sync.WaitGroup
	notReady failures
	// startingWorkloads counts those that are not ready yet. One may be a custom resource's controller.
	startingWorkloads atomic.Int64
	// giveUp ends the retries of refused members: what is not ready may be their webhook.
	giveUp context.CancelFunc

	mu      sync.Mutex
	refused map[*member]error // By a webhook that is down, in the current round.
}

// writeAndWait calls claimed once every member is written.
func writeAndWait(ctx context.Context, s *survey, members []*member, claimed func() error) error {
	waiting, stopWaiting := context.WithCancel(ctx)
	retrying, giveUp := context.WithCancel(ctx)
	defer giveUp()
	w := &writer{survey: s, waiting: waiting, giveUp: giveUp}
	defer w.waiters.Wait()
	defer stopWaiting()

	pending, err := w.round(ctx, members)
	if err != nil {
		return joinFailures(err, w.notReady.err())
	}
	w.awaitAll(members)
	err = w.retryRefused(retrying, pending)
	if err == nil {
		w.awaitAll(pending)
		err = claimed()
	}
	if err == nil || retrying.Err() != nil {
		w.waiters.Wait()
		w.warnOfUnanswered(members)
	}
	return joinFailures(err, w.notReady.err())
}

// retryRefused repeats rounds until no webhook refuses a member.
func (w *writer) retryRefused(ctx context.Context, pending []*member) error {
	if len(pending) == 0 {
		return nil
	}
	refusals := w.refused
	conf := wait.StateChangeConf[int, bool]{
		Target: []bool{true}, MaxInterval: webhookPause,
		Refresh: func(ctx context.Context) (int, bool, error) {
			if err := w.pruneDeadWebhooks(ctx, slices.Collect(maps.Values(refusals))); err != nil {
				return 0, false, err
			}
			left, err := w.round(ctx, pending)
			if err == nil {
				pending, refusals = left, w.refused
			}
			return len(left), len(left) == 0, err
		},
		Describe: func(n int) string { return fmt.Sprintf("%d members wait for a webhook", n) },
	}
	_, err := conf.WaitForStateContext(ctx)
	if err == nil || ctx.Err() == nil {
		return err
	}
	var failed failures
	for _, m := range pending {
		if m.written == nil {
			failed.add(m, refusals[m])
		}
	}
	return cmp.Or(failed.err(), err)
}

// round goes through the stages once. It returns the members that a webhook held up.
// A stage in which a member fails is finished, and no later one is started.
func (w *writer) round(ctx context.Context, members []*member) ([]*member, error) {
	w.refused = map[*member]error{}
	writes := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.change.Action == "" })
	var barrier *member // A refused member that every later stage needs.
	for _, stage := range inStages(writes) {
		w.log("writing %s: %d", stage[0].stage, len(stage))
		err := each(ctx, stage, func(ctx context.Context, m *member) error {
			err := w.blocker(m, barrier)
			if err == nil {
				err = w.write(ctx, m)
			}
			if !isWebhookDown(err) {
				return w.withBlockers(m, err)
			}
			w.log("%s must wait: %v", m.ref, err)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.refused[m] = err
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, m := range stage {
			if w.refused[m] != nil && m.stage == kinds.Home && !m.live.Exists() {
				barrier = cmp.Or(barrier, m)
			}
		}
	}
	return slices.DeleteFunc(writes, func(m *member) bool { return w.refused[m] == nil }), nil
}

// inStages groups members in the order of writing.
func inStages(members []*member) [][]*member {
	compare := func(a, b *member) int { return cmp.Compare(a.stage, b.stage) }
	var stages [][]*member
	for _, m := range slices.SortedStableFunc(slices.Values(members), compare) {
		if len(stages) == 0 || compare(stages[len(stages)-1][0], m) != 0 {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], m)
	}
	return stages
}

// blocker returns an error if a member needs another that a webhook has refused.
func (w *writer) blocker(m, barrier *member) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	namespace := w.byKey[namespaceKey(m.ref.Namespace)]
	if namespace != nil && namespace.live.Exists() {
		namespace = nil
	}
	for _, needed := range []*member{barrier, namespace, w.crds[m.ref.GroupKind()]} {
		if w.refused[needed] != nil {
			return &apply.WebhookError{Text: fmt.Sprintf("it was not written, because it needs %s", needed.ref)}
		}
	}
	return nil
}

func (w *writer) write(ctx context.Context, m *member) error {
	if err := w.readAgain(ctx, m); err != nil {
		return err
	}
	backend := w.bind(m, w.wanted(m))
	m.backend = backend
	if !w.changesCRDOf(m) {
		backend.Planned = &m.change
	}
	if m.wanted.onlyIfAbsent && m.change.Action == apply.Create {
		m.Backend = neverAdopting{backend, w.group.Claim}
	}
	if m.change.Action == apply.Replace && m.Found != nil {
		if err := w.clear(ctx, m); err != nil {
			return err
		}
	}
	m.noteStep(w.group, helm.Started)
	result, err := wait.Retry(ctx, schemaDelay, func(ctx context.Context) (adopt.Result[apply.Item], error) {
		result, err := w.group.Write(ctx, &m.Member)
		if is[*object.InvalidError](err) && w.changesCRDOf(m) {
			err = wait.Transient(err, 0)
		}
		return result, err
	})
	if errors.Is(err, errMadeByAnother) {
		return w.giveWay(ctx, m)
	}
	if err != nil {
		return err
	}
	w.log("%s: %s done", m.ref, m.change.Action)
	it, record := result.Object.Value, result.Record
	m.written = &result
	m.state.UID, m.state.Origin, m.state.Taken = record.UID, record.Origin, false
	m.state.Adjustments, m.state.RestoreRecord = it.Memory.Adjustments, restoreRecord(it.Memory.RestoreRecord, record.Origin)

	switch {
	case m.stage <= kinds.Definitions:
		m.awaited = true
		return w.await(ctx, m, it)
	case m.ref.IsJob(): // It may be removed as soon as it completes.
		w.awaitInBackground(m)
	}
	return nil
}

// clear deletes a member that is to be replaced, once the server would create it again.
// An earlier stage may have brought the role or account that it needs.
func (w *writer) clear(ctx context.Context, m *member) error {
	err := w.retry(ctx, func(ctx context.Context) error {
		change, err := w.Client.PlanReplacement(ctx, m.change, m.change.Reason)
		return apply.MarkWebhook(cmp.Or(err, change.Refusal, change.Unchecked))
	})
	if err != nil {
		return err
	}
	m.state.Ran = false
	return w.group.Clear(ctx, &m.Member)
}
