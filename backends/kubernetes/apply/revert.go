package apply

import (
	"context"
	"errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
)

// Revert takes back the write that turned before into the item's object: its values, its
// marks and its field managers. It returns the item as that leaves it, and the fields that
// stay because someone else has changed them since.
func (c *Client) Revert(ctx context.Context, written Item, before Live) (_ Item, kept []string, _ error) {
	s, conflicts := c.senderFor(written), 0
	now, err := adopt.Converge(ctx, func(ctx context.Context) (now Item, err error) {
		now = written
		if now.Live, err = c.Observe(ctx, written.Live.Ref); err != nil {
			return now, err
		}
		if !now.Live.Exists() || now.Live.Object.GetUID() != written.Live.Object.GetUID() {
			return now, adopt.ErrGone
		}
		if claim := now.Marker().Claim; claim != written.Marker().Claim && claim != s.marks.MarkerOn(before.Object).Claim {
			return now, adopt.ErrTaken
		}
		s.starved = conflicts >= conflictsBeforeTests
		var live *tree.Live
		live, kept, err = s.revert(ctx, tree.Read(now.Live.Object), before, written.Live)
		if err = now.explain(err, nil); err == nil {
			now.Live.Object = live.Object
		} else if errors.Is(err, adopt.ErrConflict) {
			conflicts++
		}
		return now, err
	})
	return now, kept, err
}

// revert needs two requests, since the one that puts a value back also becomes its manager.
func (s sender) revert(ctx context.Context, live *tree.Live, before, after Live) (_ *tree.Live, kept []string, _ error) {
	reverted, kept := merge.Revert(live, before.Content(), after.Content())
	if steps := merge.JSONPatch(live.Root, reverted); len(steps) > 0 {
		stored, err := s.patch(ctx, live.Object, steps)
		if err != nil {
			return nil, nil, err
		}
		live = tree.Read(stored.Object)
	}
	ownership := merge.NewOwnership(live)
	ownership.Take(s.marks, nil)
	for _, m := range tree.Read(before.Object).Managers {
		if m.Subresource == "" {
			ownership.Give(m.Name, m.Operation, m.Fields)
		}
	}
	var err error
	if steps := ownership.JSONPatch(); len(steps) > 0 {
		_, err = s.patchWithTests(ctx, live.Object, steps)
	}
	return live, kept, err
}
