package adopt

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"terraform-provider-ensure/backends/wait"
)

// Group is the lifecycle of many objects under one claim. Each member follows the
// rules of a [Resource]. Origins are kept in an [Inventory], which is saved before
// the write that depends on it, so that a run can stop at any point.
//
// A Group serves one operation. Its methods may run at once for different members.
type Group[T any] struct {
	Store  InventoryStore
	Policy Policy
	Ledger *Ledger
	// Claim is the state's, or empty before the first apply. Load then chooses one.
	Claim string
	// Imported says that no apply has followed an import. The group then counts the
	// claims and origins of the inventory's other sections as its own.
	Imported bool
	// ImportedFrom are the claims of the sections that the import found, once that is known.
	// A section that a Create has added since belongs to another state.
	ImportedFrom []string
	// Installer is the state's [Section.Installer], if its first apply did not finish. Load
	// chooses one for a first apply.
	Installer string

	saving sync.Mutex // Held during a save. It guards Store and stored.
	stored Inventory  // Nil if it must be loaded again.

	mu       sync.Mutex
	loaded   Inventory // Never changed.
	own      Section
	newClaim bool            // Whether Load generated the claim.
	dropped  map[string]bool // The members that leave the other sections too.
	claimed  map[string]bool // The members that this operation has created or adopted.
	closed   bool
	unsaved  bool
}

// Load reads the inventory, once. Apply and Destroy call it themselves.
func (g *Group[T]) Load(ctx context.Context) error {
	inventory, err := g.Store.Load(ctx)
	if err != nil {
		return err
	}
	g.stored, g.loaded, g.dropped, g.claimed = inventory, inventory, map[string]bool{}, map[string]bool{}
	creating := g.Claim == "" && !g.Imported
	switch section, listed := inventory[g.Claim]; {
	case creating:
		g.Claim, g.Installer = inventory.unfinishedInstall(g.Policy.Owner), newClaim()
	case listed && g.Installer != "" && g.Installer != section.Installer:
		g.Claim = "" // Another Create has continued under it, so the members are that one's.
	}
	if g.Claim == "" {
		g.Claim, g.newClaim = newClaim(), true
	}
	g.own = inventory[g.Claim]
	g.own.Installed = g.own.Installed || g.Installer == ""
	g.own.Installer = cmp.Or(g.Installer, g.own.Installer)
	g.unsaved = creating && !g.newClaim
	g.own.Members = maps.Collect(maps.All(g.own.Members))
	return nil
}

// Loaded returns the inventory as Load found it. It must not be changed.
func (g *Group[T]) Loaded() Inventory { return g.loaded }

// Keys returns the members that the inventory lists for this group, sorted.
func (g *Group[T]) Keys() []string {
	var keys []string
	for claim, section := range g.loaded {
		if claim == g.Claim || g.imports(claim) {
			keys = slices.AppendSeq(keys, maps.Keys(section.Members))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (g *Group[T]) imports(claim string) bool {
	byCreate := g.loaded[claim].Installer != "" // If not, it may be that of a killed apply of this import.
	return g.Imported && (g.ImportedFrom == nil || slices.Contains(g.ImportedFrom, claim) || !byCreate)
}

// Entry returns what the group now records of a member.
func (g *Group[T]) Entry(key string) Entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.own.Members[key]
}

// SetLastRun changes a member's [Entry.LastRun]. The next save stores it.
func (g *Group[T]) SetLastRun(key, run string) {
	g.edit(key, func(e *Entry) { e.LastRun = run })
}

// SetReplaces changes the group's [Section.Replaces]. The next save stores it.
func (g *Group[T]) SetReplaces(names string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsaved = g.unsaved || g.own.Replaces != names
	g.own.Replaces = names
}

// SetHasDeleteHooks changes the group's [Section.HasDeleteHooks]. The next save stores it.
func (g *Group[T]) SetHasDeleteHooks(has bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unsaved = g.unsaved || g.own.HasDeleteHooks != has
	g.own.HasDeleteHooks = has
}

// CountAsAdopted gives up the right to delete a member that stands in for another's object.
// The next save stores it.
func (g *Group[T]) CountAsAdopted(key string) {
	g.edit(key, func(e *Entry) { e.Origin = Adopted })
}

// Apply loads the inventory and calls work, which adds, writes and removes
// members. If that succeeds, it records that the apply finished.
func (g *Group[T]) Apply(ctx context.Context, work func() error) error {
	e, err := g.Ledger.lock(ctx, g.Store.Key())
	if err != nil {
		return err
	}
	defer e.unlock()
	creating := g.Claim == "" && !g.Imported
	if creating && e.created {
		return ErrDuplicate
	}
	err = g.run(ctx, work, g.finish)
	if creating {
		e.created = true
		e.createFailed.Store(err != nil)
	}
	return err
}

// Destroy loads the inventory and calls work, which removes members. If that
// succeeds, the group's section leaves the inventory.
func (g *Group[T]) Destroy(ctx context.Context, work func() error) error {
	if g.Claim == "" { // Nothing was ever written, so there is nothing to undo.
		return nil
	}
	e, err := g.Ledger.lock(ctx, g.Store.Key())
	if err != nil {
		return err
	}
	defer e.unlock()
	if e.createFailed.Load() {
		return ErrWanted
	}
	return g.run(ctx, work, func() { g.closed, g.unsaved = true, true })
}

func (g *Group[T]) run(ctx context.Context, work func() error, end func()) error {
	_, err := wait.Retry(ctx, writeRetryLimit, func(ctx context.Context) (bool, error) { return true, g.Load(ctx) })
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	end()
	return g.Save(ctx)
}

func (g *Group[T]) finish() {
	saved, found := g.stored[g.Claim]
	g.unsaved = g.unsaved || !found || saved.Unfinished || !saved.Installed || saved.Owner != g.Policy.Owner || g.Imported
	g.own.Installed, g.own.Unfinished = true, false
	if g.Imported { // The sections that it was imported from end here.
		for _, key := range g.Keys() {
			g.dropped[key] = true
		}
	}
}

// Save stores what has changed, if anything has. Saves that wait for one another
// share a write.
func (g *Group[T]) Save(ctx context.Context) error {
	g.saving.Lock()
	defer g.saving.Unlock()
	g.mu.Lock()
	if !g.unsaved {
		g.mu.Unlock()
		return nil
	}
	own, dropped, claimed, closed := g.own, maps.Clone(g.dropped), maps.Clone(g.claimed), g.closed
	own.Owner, own.Members, g.unsaved = g.Policy.Owner, maps.Clone(own.Members), false
	g.mu.Unlock()

	saved, err := Converge(ctx, func(ctx context.Context) (next Inventory, err error) {
		current := g.stored
		g.stored = nil
		if current == nil {
			current, err = g.Store.Load(ctx)
		}
		if err != nil {
			return nil, err
		}
		if g.wasOvertaken(current) {
			return nil, ErrTaken
		}
		// Of what we claim, other sections keep only that they created it, for an import.
		next = current.without(func(key string, e Entry) bool {
			return dropped[key] || claimed[key] && (e.Origin != Created || own.Members[key].Origin == Created)
		})
		next[g.Claim] = own
		if closed {
			delete(next, g.Claim)
		}
		return next, g.Store.Save(ctx, next)
	})
	if err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.unsaved = true
		return fmt.Errorf("saving the inventory, %s: %w", g.Store, err)
	}
	g.stored = saved
	return nil
}

// wasOvertaken reports whether another Create has continued our section since Load, or
// finished the one that we meant to continue.
func (g *Group[T]) wasOvertaken(current Inventory) bool {
	was := g.loaded[g.Claim]
	now, listed := current[g.Claim]
	return listed && g.Installer != "" && now.Installer != g.Installer && (now.Installer != was.Installer || now.Installed != was.Installed)
}

// edit changes a member's entry. A new entry starts as adopted, which deletes nothing.
func (g *Group[T]) edit(key string, change func(*Entry)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	before := g.own.Members[key]
	entry := before
	entry.Origin = cmp.Or(entry.Origin, Adopted)
	change(&entry)
	g.own.Members[key] = entry
	g.unsaved = g.unsaved || entry != before
}

// Forget takes a member out of the group's section, and out of the others too if
// its object is gone. It writes nothing.
func (g *Group[T]) Forget(key string, gone bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.own.Members, key)
	g.dropped[key], g.unsaved = gone, true
}
