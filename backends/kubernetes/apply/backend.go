package apply

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// Backend is the [adopt.Backend] of one item, for one operation. Each of its writes
// plans a change from what was just found, and executes it.
type Backend struct {
	Client *Client
	// Item needs no Live.Object. Its Live.Ref must be from [Client.Locate].
	Item Item
	// Observed, if set, is what the first Find returns. It may be a little out of date,
	// as every write has a precondition.
	Observed *Live
	// ExpectAbsent saves the first Find its request. The create that follows then stands in
	// for a look: it never overwrites, and any refusal is followed by a real Find.
	ExpectAbsent bool
	// Planned, if set, is executed in place of a new plan while the object is as it was then.
	Planned *Change
	// StopAtWebhook ends a write at a [WebhookError], which is otherwise retried.
	StopAtWebhook bool
	// AwaitOverlap makes a write call [Client.AwaitOverlap] before it is refused.
	AwaitOverlap bool
	Warn         func(Warning) // Optional.

	// Overwritten is the object just before an adoption or update that got through, or may have.
	Overwritten Live

	conflicts  int
	unrestored Live   // Before the first try of a restore. A later try may find the old values back.
	sentClaim  string // That of a create or adoption that may have got through.
	nameless   string // The key of an object whose name the server chooses.
}

var (
	_ adopt.Backend[Item]  = (*Backend)(nil)
	_ adopt.Restorer[Item] = (*Backend)(nil)
)

// Key returns the name by which a run knows what a spec manages: an object, or a patch of one.
func Key(ref object.Ref, patch string) string {
	if patch != "" {
		return ref.Key() + " patch " + patch
	}
	return ref.Key()
}

// Key implements [adopt.Backend].
func (b *Backend) Key() string {
	if b.Item.Live.Ref.Name == "" && b.nameless == "" {
		b.nameless = rand.Text()
	}
	return cmp.Or(b.nameless, Key(b.Item.Live.Ref, b.Item.marks().Patch))
}

// String implements [adopt.Backend].
func (b *Backend) String() string {
	ref := b.Item.Live.Ref
	ref.Name = cmp.Or(ref.Name, object.String(b.Item.Spec.Content, "metadata", "generateName")+"*")
	if patch := b.Item.Spec.Patch; patch != nil {
		return fmt.Sprintf("%s (patch %q)", ref, patch.Name)
	}
	return ref.String()
}

// Found returns an item, which must have an object, as package adopt sees it.
func (it Item) Found() adopt.Object[Item] {
	found := adopt.Object[Item]{Value: it, UID: string(it.Live.Object.GetUID()), Deleting: !it.Live.Exists()}
	if !it.hasLostRecord() {
		found.Marker = it.Marker()
	}
	return found
}

// Find implements [adopt.Backend].
func (b *Backend) Find(ctx context.Context) (_ adopt.Object[Item], err error) {
	it := b.Item
	switch {
	case b.ExpectAbsent:
	case b.Observed != nil:
		it.Live, b.Observed = *b.Observed, nil
	case it.Live.Ref.Name == "":
		it.Live, err = b.findGenerated(ctx)
	default:
		it.Live, err = b.Client.Observe(ctx, it.Live.Ref)
	}
	if err != nil || it.Live.Object == nil {
		return adopt.Object[Item]{}, cmp.Or(b.failure(err), wait.ErrNotFound)
	}
	if marker := it.Marker(); b.sentClaim != "" && marker.Claim == b.sentClaim { // The reply to the write may have been lost.
		record := it.RestoreRecord()
		it, _ = it.written(api.Stored{Object: it.Live.Object}, marker, nil)
		it.Memory.RestoreRecord = record
	}
	return it.Found(), nil
}

// PeekUID reads the object for the first Find, and returns its UID. That is "" if it is
// absent or cannot be read.
func (b *Backend) PeekUID(ctx context.Context) string {
	if b.Observed == nil {
		live, err := b.Client.Observe(ctx, b.Item.Live.Ref)
		if err != nil { // Find tries again, and reports it.
			return ""
		}
		b.Observed = &live
	}
	return object.String(b.Observed.Content(), "metadata", "uid")
}

// findGenerated finds an object whose name the server chose, by its claim. So it
// finds only this very Create's, and nothing is ever adopted.
func (b *Backend) findGenerated(ctx context.Context) (Live, error) {
	if b.sentClaim == "" {
		return Live{}, nil
	}
	refs, err := b.Client.List(ctx, b.Item.Live.Ref, adopt.ClaimLabel+"="+b.sentClaim)
	if err != nil || len(refs) == 0 {
		return Live{}, err
	}
	return b.Client.Observe(ctx, refs[0])
}

// Create implements [adopt.Backend].
func (b *Backend) Create(ctx context.Context, m adopt.Marker) (adopt.Object[Item], error) {
	unseen := b.ExpectAbsent
	b.ExpectAbsent = false
	created, err := b.write(ctx, Change{Item: Item{Spec: b.Item.Spec, Live: Live{Ref: b.Item.Live.Ref}}, Action: Create}, m)
	if err != nil && unseen && !wait.IsTransient(err) && !api.IsAbsence(err, b.Item.Live.Ref.Namespace) && ctx.Err() == nil {
		err = fmt.Errorf("%w: it may exist", adopt.ErrConflict)
	}
	return created, err
}

// Adopt implements [adopt.Backend].
func (b *Backend) Adopt(ctx context.Context, found adopt.Object[Item], m adopt.Marker) (adopt.Object[Item], error) {
	return b.edit(ctx, Adopt, found.Value.Live, m)
}

// Update implements [adopt.Backend].
func (b *Backend) Update(ctx context.Context, found adopt.Object[Item], m adopt.Marker) (adopt.Object[Item], error) {
	return b.edit(ctx, Update, found.Value.Live, m)
}

func (b *Backend) edit(ctx context.Context, action Action, live Live, m adopt.Marker) (adopt.Object[Item], error) {
	planned := b.Planned
	b.Planned = nil
	if planned != nil && planned.Checked && planned.Action == action && planned.Live.Version() == live.Version() {
		return b.write(ctx, *planned, m)
	}
	change, err := b.Client.planEdit(ctx, b.change(action, live), false)
	if err != nil {
		return adopt.Object[Item]{}, b.failure(err)
	}
	if b.AwaitOverlap && is[*OverlapError](change.Refusal) && !is[*OverlapError](b.Client.AwaitOverlap(ctx, change).Refusal) {
		return adopt.Object[Item]{}, fmt.Errorf("%w: another resource has given up a field", adopt.ErrConflict)
	}
	return b.write(ctx, change, m)
}

func (b *Backend) change(action Action, live Live) Change {
	return Change{Item: Item{Spec: b.Item.Spec, Memory: b.Item.Memory, Live: live}, Action: action}
}

func (b *Backend) write(ctx context.Context, change Change, m adopt.Marker) (adopt.Object[Item], error) {
	if goal := change.Spec.Goal; !goal.Wait || !goal.isExplicit() && !readiness.MayWait(change.Live.Ref) {
		m.Unfinished = "" // The write is the end of it.
	}
	if m.Claim != b.Item.Memory.Claim || change.Action == Create {
		b.sentClaim = m.Claim
	}
	written, err := b.execute(ctx, change, m)
	if b.Overwritten.Object == nil && (err == nil || wait.IsTransient(err) || ctx.Err() != nil) {
		b.Overwritten = change.Live
	}
	if err != nil {
		return adopt.Object[Item]{}, err
	}
	return written.Found(), nil
}

func (b *Backend) execute(ctx context.Context, change Change, m adopt.Marker) (Item, error) {
	written, warnings, err := b.Client.Execute(ctx, change, Attempt{Marker: m, Conflicts: b.conflicts})
	b.warn(warnings...)
	if errors.Is(err, adopt.ErrConflict) && change.Action != Create {
		b.conflicts++
	}
	return written, b.failure(err)
}

// Ready implements [adopt.Backend].
func (b *Backend) Ready(ctx context.Context, written adopt.Object[Item]) (adopt.Object[Item], error) {
	it := written.Value
	ready, err := b.Client.Await(ctx, it)
	if ready.Unanswered {
		b.warn(NoAnswer(b.String()))
	}
	if err == nil && it.Marker().Unfinished != "" {
		ready.Live.Object, err = b.Client.senderFor(it).finish(ctx, it.Live.Object, ready.Live.Object)
	}
	return ready.Found(), err
}

// Release implements [adopt.Backend].
func (b *Backend) Release(ctx context.Context, found adopt.Object[Item]) error {
	return b.remove(ctx, Release, found)
}

// Restore implements [adopt.Restorer].
func (b *Backend) Restore(ctx context.Context, found adopt.Object[Item]) error {
	if b.unrestored.Object == nil {
		b.unrestored = found.Value.Live
	}
	restored, err := b.execute(ctx, b.change(Restore, found.Value.Live), adopt.Marker{})
	if err == nil {
		b.warn(b.Client.awaitRestored(ctx, b.unrestored, restored)...)
	}
	return err
}

// Delete implements [adopt.Backend].
func (b *Backend) Delete(ctx context.Context, found adopt.Object[Item]) error {
	return b.remove(ctx, Delete, found)
}

func (b *Backend) remove(ctx context.Context, action Action, found adopt.Object[Item]) error {
	_, err := b.execute(ctx, b.change(action, found.Value.Live), adopt.Marker{})
	return err
}

func (b *Backend) warn(warnings ...Warning) {
	for _, w := range warnings {
		if b.Warn != nil {
			b.Warn(w)
		}
	}
}

func (b *Backend) failure(err error) error {
	if b.StopAtWebhook {
		return MarkWebhook(err)
	}
	return err
}
