package adopt

import (
	"context"
	"maps"
	"slices"
)

// Inventory is what [Group]s of one name record beside their members, by claim. It
// has more than one [Holding] after a duplicate, a rename or a lost state.
type Inventory map[string]Holding

// Holding is one group's part of an [Inventory].
type Holding struct {
	Owner string `json:"owner,omitempty"`
	// Installed says that the first apply finished. Until then, a Create of the same
	// owner continues this holding.
	Installed bool `json:"installed,omitempty"`
	// Unfinished says that an apply began to write and did not finish.
	Unfinished bool             `json:"unfinished,omitempty"`
	Note       string           `json:"note,omitempty"` // For the caller.
	Members    map[string]Entry `json:"members"`
}

// Entry is what a [Holding] records of one member.
type Entry struct {
	// Origin is that of the object that has the holding's claim, if any has.
	Origin Origin `json:"origin"`
	// Inherited says that an earlier holding created the object. Only an import uses it.
	Inherited bool      `json:"inherited,omitempty"`
	OnDestroy OnDestroy `json:"onDestroy,omitempty"`
	Note      string    `json:"note,omitempty"` // For the caller.
}

// InventoryStore keeps an [Inventory]. Its errors are marked as a [Backend]'s are.
type InventoryStore interface {
	// Key names the inventory, as [Backend.Key] names an object.
	Key() string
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

// created reports whether a holding created the member that has this claim.
func (i Inventory) created(key, claim string) bool {
	entry := i[claim].Members[key]
	return entry.Origin == Created || entry.Inherited
}

// without returns a copy that lacks some members, and the holdings that had no others.
func (i Inventory) without(keys map[string]bool) Inventory {
	rest := Inventory{}
	for claim, holding := range i {
		had := len(holding.Members)
		holding.Members = maps.Clone(holding.Members)
		maps.DeleteFunc(holding.Members, func(key string, _ Entry) bool { return keys[key] })
		if len(holding.Members) > 0 || had == 0 {
			rest[claim] = holding
		}
	}
	return rest
}
