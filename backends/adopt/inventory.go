package adopt

import (
	"context"
	"maps"
	"slices"
)

// Inventory is what [Group]s of one name record beside their members, by claim. It
// has more than one [Section] after a duplicate, a rename or a lost state.
type Inventory map[string]Section

// Section is one group's part of an [Inventory].
type Section struct {
	Owner string `json:"owner,omitempty"`
	// Installed says that the first apply finished. Until then, a Create of the same
	// owner continues this section.
	Installed bool `json:"installed,omitempty"`
	// Unfinished says that an apply began to write and did not finish.
	Unfinished bool `json:"unfinished,omitempty"`
	// Installer is a token of the Create that made the section, or last continued it. So of
	// two that run at once, only one goes on.
	Installer string `json:"installer,omitempty"`
	// Replaces names, with spaces between them, what managed the members before the group did.
	Replaces string `json:"note,omitempty"`
	// HasDeleteHooks says that steps to run at destroy are stored beside the inventory.
	HasDeleteHooks bool             `json:"deleteHooks,omitempty"`
	Members        map[string]Entry `json:"members"`
}

// Entry is what a [Section] records of one member.
type Entry struct {
	// Origin is that of the object that has the section's claim, if any has.
	Origin Origin `json:"origin"`
	// Inherited says that an earlier section created the object. Only an import uses it.
	Inherited bool `json:"inherited,omitempty"`
	// Claim is set for a member that an import took over and did not write, as it waits to
	// be pruned. It is the claim that the object still has.
	Claim     string    `json:"claim,omitempty"`
	OnDestroy OnDestroy `json:"onDestroy,omitempty"`
	// LastRun names the last run that finished, of a member that runs and then may go.
	LastRun string `json:"note,omitempty"`
}

// InventoryStore keeps an [Inventory]. Its errors are marked as a [Backend]'s are.
type InventoryStore interface {
	// Key and String name the inventory, as those of a [Backend] name an object.
	Key() string
	String() string
	// Load reads once. An inventory that is absent is empty.
	Load(ctx context.Context) (Inventory, error)
	// Save writes once, or returns [ErrConflict] if the inventory has changed since the
	// last Load or Save. Saving an empty inventory deletes it.
	Save(ctx context.Context, inventory Inventory) error
}

// unfinishedInstall returns the claim of an owner's first apply that did not finish, or "".
func (i Inventory) unfinishedInstall(owner string) string {
	for _, claim := range slices.Sorted(maps.Keys(i)) {
		if !i[claim].Installed && i[claim].Owner == owner {
			return claim
		}
	}
	return ""
}

// sectionOf returns the claim of the section that lists the member that has this claim, or "".
func (i Inventory) sectionOf(key, claim string) string {
	if _, listed := i[claim].Members[key]; listed || claim == "" {
		return claim
	}
	for _, section := range slices.Sorted(maps.Keys(i)) {
		if i[section].Members[key].Claim == claim {
			return section
		}
	}
	return ""
}

// created reports whether a section created the member that has this claim.
func (i Inventory) created(key, claim string) bool {
	entry := i[i.sectionOf(key, claim)].Members[key]
	return entry.Origin == Created || entry.Inherited
}

// without returns a copy that lacks some entries, and the sections that had no others.
func (i Inventory) without(obsolete func(key string, e Entry) bool) Inventory {
	rest := Inventory{}
	for claim, section := range i {
		had := len(section.Members)
		section.Members = maps.Clone(section.Members)
		maps.DeleteFunc(section.Members, obsolete)
		if len(section.Members) > 0 || had == 0 {
			rest[claim] = section
		}
	}
	return rest
}
