package undo

import (
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// entry is one change.
type entry struct {
	Path []string `json:"path"` // The names of the nodes from the root.
	Kind kind     `json:"kind,omitempty"`
	Was  any      `json:"was,omitempty"` // Nil if there was nothing.
	Now  string   `json:"now,omitempty"` // The digest of what we left.

	Key map[string]any `json:"key,omitempty"` // Of an item that we removed.
	// Names are the items before one that we removed, nearest first, or a list's old order.
	Names   []string      `json:"names,omitempty"`
	Ours    []string      `json:"ours,omitempty"`    // The order that we gave a list.
	Added   []any         `json:"added,omitempty"`   // To a shared list, as they were declared.
	Removed []removedItem `json:"removed,omitempty"` // From a shared list.
	// Whole is the length of the path to a map around the node that we replaced whole, or 0.
	Whole  int     `json:"whole,omitempty"`
	Owners []Owner `json:"owners,omitempty"`
	// Unasked marks a change that no declared field asks for, such as pruning or a
	// default. It is put back only at the end.
	Unasked bool       `json:"unasked,omitempty"`
	Part    *ownedPart `json:"part,omitempty"`

	restored bool
}

type kind string

const (
	field     kind = ""
	item      kind = "item"
	container kind = "container" // A map or list that was not there. It goes once it is empty.
	shared    kind = "shared"    // A list that the server replaces whole, of which we changed only some items.
	order     kind = "order"
	part      kind = "part" // A string, of which we changed only a part.
)

func (e *entry) isValue() bool { return e.Kind == field || e.Kind == item }

// split returns the path of the node's parent, and the node's name.
func (e *entry) split() (parent []string, name string) {
	return e.Path[:len(e.Path)-1], e.Path[len(e.Path)-1]
}

// key tells entries apart. A node has at most one value entry, and one of each other kind.
func (e *entry) key() string {
	if e.isValue() {
		return keyOf(field, e.Path)
	}
	return keyOf(e.Kind, e.Path)
}

func keyOf(k kind, path []string) string { return string(k) + "\x00" + strings.Join(path, "\x00") }

// Owner is a field manager, and the fields that a change took from it.
type Owner struct {
	Manager   string `json:"manager"`
	Operation string `json:"operation"`
	Fields    string `json:"fields"` // As in managedFields.
}

// publicPath is [tree.Node.PublicPath] for a node that may be gone.
func (e *entry) publicPath() string {
	var path strings.Builder
	for _, name := range e.Path {
		switch {
		case strings.HasPrefix(name, "[="):
			name = tree.HiddenMember
		case !strings.HasPrefix(name, "["):
			name = object.FieldStep(name)
		}
		path.WriteString(name)
	}
	return strings.TrimPrefix(path.String(), ".")
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
