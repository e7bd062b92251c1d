package bundle

import (
	"context"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// awaitAll starts the wait of each member that was written, or that is there and
// needed no write. They run together, as one may need any other.
func (w *writer) awaitAll(members []*member) {
	for _, m := range members {
		_, held := w.group.Hold(&m.Member)
		unchanged := m.change.Action == "" && held && m.live.Exists() && !m.isHook()
		if !m.awaited && (m.written != nil || unchanged) {
			w.awaitInBackground(m)
		}
	}
}

func (w *writer) awaitInBackground(m *member) {
	m.awaited = true
	it := w.latest(m)
	if !m.ref.IsJob() && (it.Memory.Ready || !it.Spec.Goal.Wait) {
		return
	}
	it.Spec.Goal.ControllersRun = func() bool { return w.startingWorkloads.Load() == 0 }
	if m.ref.IsWorkload() {
		w.startingWorkloads.Add(1)
	}
	w.waiters.Go(func() {
		if m.ref.IsWorkload() {
			defer w.startingWorkloads.Add(-1)
		}
		if err := w.await(w.waiting, m, it); err != nil {
			w.notReady.add(m, err)
			w.giveUp()
		}
	})
}

// await waits until a member is ready. For an ordinary Job that it sees complete, it then notes the run.
func (w *writer) await(ctx context.Context, m *member, it apply.Item) error {
	ctx = wait.WithProgress(ctx, func(line string) { w.log("%s: %s", m.ref, line) })
	it, err := w.Client.Await(ctx, it)
	m.unanswered = it.Unanswered
	if err != nil || m.isHook() || !readiness.IsCompleteJob(it.Live.Object) {
		return err
	}
	m.state.Ran = true
	w.group.SetLastRun(m.Key, m.runName())
	return w.group.Save(ctx)
}

// warnOfUnanswered is for when every wait has ended.
func (w *writer) warnOfUnanswered(members []*member) {
	var objects []string
	for _, m := range filter(members, func(m *member) bool { return m.unanswered }) {
		objects = append(objects, m.ref.String())
	}
	if len(objects) > 0 && w.Warn != nil {
		w.Warn(apply.NoAnswer(objects...))
	}
}

// latest returns the member as it was written or, if it was not, as it was found.
func (w *writer) latest(m *member) apply.Item {
	if m.written != nil {
		return m.written.Object.Value
	}
	it := w.wanted(m)
	it.Memory.Ready = it.IsReady() && (!w.State.isFirstApply() || !it.MayOnlyLookReady())
	return it
}
