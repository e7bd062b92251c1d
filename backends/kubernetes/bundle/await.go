package bundle

import (
	"context"

	"terraform-provider-ensure/backends/wait"
)

// awaitAll starts the wait of each member that was written, or that is there and
// needed no write. They run together, as one may need any other.
func (w *writer) awaitAll(members []*member) {
	for _, m := range members {
		_, held := w.group.Hold(&m.Member)
		unchanged := m.step.Action == "" && held && m.exists() && !m.isHook()
		if !m.awaited && (m.written != nil || unchanged) {
			w.awaitInBackground(m)
		}
	}
}

func (w *writer) awaitInBackground(m *member) {
	m.awaited = true
	if !m.isJob() && (m.latest().Value.Ready || !w.waits(m)) {
		return
	}
	w.waiters.Go(func() {
		if err := w.await(w.waiting, m); err != nil {
			w.notReady.add(m, err)
			w.giveUp()
		}
	})
}

// await waits until a member is ready. For a Job it then notes the run.
func (w *writer) await(ctx context.Context, m *member) error {
	if m.written == nil {
		if err := w.bind(ctx, m, w.asWanted(m)); err != nil {
			return err
		}
	}
	ctx = wait.WithProgress(ctx, func(line string) { w.log("%s: %s", m.ref, line) })
	if _, err := m.target.Ready(ctx, m.latest()); err != nil || !m.isJob() {
		return err
	}
	w.group.SetNote(m.Key, w.runName(m))
	return w.group.Save(ctx)
}

// latest returns the object as it was written or, if it was not, as it was found.
func (m *member) latest() liveObject {
	if m.written != nil {
		return m.written.Object
	}
	found := *m.Found
	if settings := m.wanted.settings; settings.WaitFor != "" || len(settings.WaitForFields) > 0 {
		found.Value.Ready = false // It was judged by the rule for its kind.
	}
	return found
}
