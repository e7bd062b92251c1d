package adopt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-ensure/backends/wait"
)

// Member is one object of a [Group].
type Member[T any] struct {
	Key     string // Its name in the inventory.
	Backend Backend[T]
	// Found is what the caller has just found, or nil for a definite absence. It
	// stands in for the first Find of a write.
	Found *Object[T]
	Known Record // What the state records, if anything. Its Claim is not used.
	// Planned says that the plan was made for the very object that Known names. No other
	// of its name is then written.
	Planned bool
	// Handed says that whoever created the found object hands it over, so that it counts as created.
	Handed bool

	home  bool // Whether the inventory is inside it.
	stale bool // Whether a write has used Found.
}

func (m *Member[T]) originIfAdopted() Origin {
	if m.Handed {
		return Created
	}
	return Adopted
}

// SetHome names the member that the inventory is inside. It must be called before
// any other method looks at a member, and that member must be written first.
//
// The inventory cannot record its own home before that exists. So a new claim gets
// a suffix that says so, by which the next Create knows the home as its own.
func (g *Group[T]) SetHome(m *Member[T]) {
	m.home = true
	switch {
	case !g.newClaim || g.Imported || len(g.loaded) > 0:
	case m.Found == nil || m.Found.Deleting:
		g.Claim += g.homeSuffix()
	case strings.HasSuffix(m.Found.Marker.Claim, g.homeSuffix()) && m.Found.Marker.Owner == g.Policy.Owner:
		g.Claim = m.Found.Marker.Claim
	}
}

func (g *Group[T]) homeSuffix() string {
	// The text is that of inventory v1.
	digest := sha256.Sum256([]byte(g.Store.String()))
	return fmt.Sprintf("-%x", digest[:6])
}

// Hold returns the record of a member's object, and whether the group holds that
// object at all: because it has the claim, or is the very one that the state knows.
func (g *Group[T]) Hold(m *Member[T]) (record Record, held bool) {
	if m.Found == nil {
		return Record{}, false
	}
	claim, known := m.Found.Marker.Claim, m.Known.UID != "" && m.Known.UID == m.Found.UID
	record = Record{Claim: g.Claim, Origin: g.Entry(m.Key).Origin, UID: m.Found.UID}
	record.Seen = g.Policy.standing(record, m.Found.Marker)
	switch {
	case g.IsImported(m):
		record.Origin, record.Seen = Adopted, Missing
		if g.loaded.created(m.Key, claim) {
			record.Origin = Created
		}
	case claim != g.Claim && !known:
		return Record{}, false
	case record.Origin != "":
	case known:
		record.Origin = m.Known.Origin
	case m.home && (m.Known.UID != "" || strings.HasSuffix(claim, g.homeSuffix())):
		record.Origin = Created
	}
	record.Origin = cmp.Or(record.Origin, Adopted)
	if m.Found.Deleting {
		record.Seen = Deleting
	}
	return record, true
}

// IsImported reports whether the group holds a member under the claim that an import found on it.
func (g *Group[T]) IsImported(m *Member[T]) bool {
	return m.Found != nil && g.importsClaim(m.Key, m.Found.Marker.Claim)
}

func (g *Group[T]) importsClaim(key, claim string) bool {
	section := g.loaded.sectionOf(key, claim)
	return section != "" && (g.imports(section) || section == g.Claim && claim != g.Claim)
}

// Check returns why the policy would refuse to write a member, if it would.
func (g *Group[T]) Check(m *Member[T]) error {
	_, held := g.Hold(m)
	switch {
	case m.Found == nil || m.Found.Deleting || m.Found.Marker.Claim == g.Claim:
		return nil
	case !held && m.Planned:
		return ErrGone
	case held:
		return g.Policy.CheckOwner(m.Found.Marker)
	}
	return g.Policy.Admit(m.Found.Marker)
}

// Add widens the inventory by a member that the group holds or will write. The
// first write saves it. Adding every member before that avoids a save for each.
func (g *Group[T]) Add(m *Member[T], onDestroy OnDestroy, willWrite bool) {
	record, held := g.Hold(m)
	if !held && !willWrite && g.Entry(m.Key).Origin == "" {
		return
	}
	g.edit(m.Key, func(e *Entry) {
		e.OnDestroy = onDestroy
		if !g.IsImported(m) {
			e.Claim = ""
		} else if !willWrite {
			e.Claim = m.Found.Marker.Claim
		}
		switch {
		case held && willWrite && record.Seen == Taken:
			e.Origin, e.Inherited = Adopted, false
		case held:
			e.Origin = record.Origin
		case !willWrite:
		case m.Found == nil:
			e.Origin, e.Inherited = Created, false
		default:
			e.Origin, e.Inherited = m.originIfAdopted(), g.loaded.created(m.Key, m.Found.Marker.Claim)
		}
		g.unsaved = g.unsaved || willWrite && !g.own.Unfinished
		g.own.Unfinished = g.own.Unfinished || willWrite
	})
}

// Write creates, adopts or updates a member that was added. It does not wait until the
// object is ready.
func (g *Group[T]) Write(ctx context.Context, m *Member[T]) (Result[T], error) {
	r := g.resource(m, g.Policy)
	if record, held := g.Hold(m); held && !m.Found.Deleting {
		result, err := r.Update(ctx, record)
		if !errors.Is(err, ErrGone) {
			return result, err
		}
	}
	result, err := r.create(ctx, g.Claim, true)
	if _, owned := errors.AsType[*OwnerError](err); owned || errors.Is(err, ErrExists) { // Someone else was faster.
		g.Forget(m.Key, false)
	}
	if err != nil {
		return result, err
	}
	g.mu.Lock()
	g.claimed[m.Key] = true
	g.mu.Unlock()
	result.Record.Origin = g.Entry(m.Key).Origin
	return result, g.Save(ctx) // Only the home is not yet recorded.
}

// Removal returns the record by which Remove goes, and whether it would touch the
// object at all. The object counts as created only if it has the claim and, unless it
// is the home, the inventory says so.
func (g *Group[T]) Removal(m *Member[T]) (record Record, held bool) {
	record, held = g.Hold(m)
	if !held {
		return Record{}, false
	}
	proven := m.Found.Marker.Claim == g.Claim && (g.Entry(m.Key).Origin != "" || m.home)
	switch {
	case g.IsImported(m):
		record.Claim = m.Found.Marker.Claim
	case !proven && !m.Found.Deleting: // A destroy that was stopped must still wait for it.
		record.Origin = Adopted
	}
	if m.Known.Seen == Taken && m.Found.Marker.Claim == "" { // The plan said that it stays.
		record.Seen = Taken
	}
	return record, true
}

// Remove deletes, restores or releases a member as [Resource.Destroy] does,
// and then forgets it.
func (g *Group[T]) Remove(ctx context.Context, m *Member[T], onDestroy OnDestroy) (outcome Outcome, reason string, err error) {
	record, held := g.Removal(m)
	switch {
	case m.Found == nil:
		outcome = AlreadyGone
	case !held:
		outcome = LeftUnknown
	default:
		policy := g.Policy
		policy.OnDestroy = onDestroy
		outcome, reason, err = g.resource(m, policy).Destroy(ctx, record)
	}
	if err == nil {
		g.Forget(m.Key, outcome == Deleted || outcome == AlreadyGone)
	}
	return outcome, reason, err
}

// Clear deletes the object that was found, whatever its origin, so that Write can
// create it again. The user must have allowed that, and Check must have passed.
func (g *Group[T]) Clear(ctx context.Context, m *Member[T]) error {
	if err := g.Save(ctx); err != nil {
		return err
	}
	record := Record{Claim: cmp.Or(m.Found.Marker.Claim, g.Claim), UID: m.Found.UID}
	r := g.resource(m, Policy{Owner: m.Found.Marker.Owner, OnDestroy: Delete})
	outcome, reason, err := r.Destroy(ctx, record)
	switch {
	case err != nil:
		return err
	case outcome == Kept:
		return &KeptError{Reason: reason}
	case outcome != Deleted && outcome != AlreadyGone:
		return ErrGone
	}
	m.Found = nil
	return nil
}

func (g *Group[T]) resource(m *Member[T], policy Policy) Resource[T] {
	return Resource[T]{Backend: memberBackend[T]{m.Backend, g, m}, Policy: policy, Ledger: g.Ledger}
}

// memberBackend saves a member's origin before the write that gives it the claim.
type memberBackend[T any] struct {
	Backend[T]
	group  *Group[T]
	member *Member[T]
}

func (b memberBackend[T]) Find(ctx context.Context) (Object[T], error) {
	m := b.member
	if m.stale {
		return b.Backend.Find(ctx)
	}
	m.stale = true
	if m.Found == nil {
		return Object[T]{}, wait.ErrNotFound
	}
	return *m.Found, nil
}

func (b memberBackend[T]) Create(ctx context.Context, marker Marker) (Object[T], error) {
	b.group.edit(b.member.Key, func(e *Entry) { e.Origin, e.Inherited = Created, false })
	if !b.member.home {
		if err := b.group.Save(ctx); err != nil {
			return Object[T]{}, err
		}
	}
	return b.Backend.Create(ctx, marker)
}

func (b memberBackend[T]) Adopt(ctx context.Context, found Object[T], marker Marker) (Object[T], error) {
	if b.member.Planned {
		return Object[T]{}, ErrGone
	}
	inherited := b.group.loaded.created(b.member.Key, found.Marker.Claim)
	b.group.edit(b.member.Key, func(e *Entry) {
		e.Origin, e.Inherited = b.member.originIfAdopted(), inherited
		// If this is another home, the saved inventory went with the old one.
		b.group.unsaved = b.group.unsaved || b.member.home
	})
	if err := b.group.Save(ctx); err != nil {
		return Object[T]{}, err
	}
	return b.Backend.Adopt(ctx, found, marker)
}

func (b memberBackend[T]) Update(ctx context.Context, found Object[T], marker Marker) (Object[T], error) {
	if claim := found.Marker.Claim; claim != "" && claim != marker.Claim && !b.group.imports(claim) && !b.group.importsClaim(b.member.Key, claim) {
		b.group.edit(b.member.Key, func(e *Entry) { e.Origin, e.Inherited = Adopted, false })
	}
	if err := b.group.Save(ctx); err != nil {
		return Object[T]{}, err
	}
	return b.Backend.Update(ctx, found, marker)
}

func (memberBackend[T]) Ready(_ context.Context, written Object[T]) (Object[T], error) {
	return written, nil
}

func (b memberBackend[T]) Restore(ctx context.Context, found Object[T]) error {
	if restorer, ok := b.Backend.(Restorer[T]); ok {
		return restorer.Restore(ctx, found)
	}
	return b.Release(ctx, found)
}
