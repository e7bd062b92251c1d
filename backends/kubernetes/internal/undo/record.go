// Package undo keeps what an object was like before a resource wrote to it, and puts
// that back. It contacts nothing.
package undo

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/kubernetes/internal/rules"
	"terraform-provider-ensure/backends/kubernetes/internal/tree"
)

// Record is the old value of each field that one resource has changed on one object.
// Its JSON is a released format: it is stored on objects and in state.
type Record struct {
	// Token is the resource's claim. The copy on an object counts only while a label has
	// it, since `kubectl rollout undo` can bring back an old annotation.
	Token string `json:"token"`
	UID   string `json:"uid"`
	// Partial says that the resource has also made changes that it did not record.
	Partial bool     `json:"partial,omitempty"`
	Entries []*entry `json:"entries,omitempty"`

	live  *tree.Live
	marks object.Marks
	// undone holds, by key, the entries that this write puts back or gives up.
	undone map[string]*entry
	// changed is the paths that stay, because someone else has changed them.
	changed []string
}

// entry is one change.
type entry struct {
	Path []string `json:"path"` // The names of the nodes from the root.
	Kind kind     `json:"kind,omitempty"`
	Was  any      `json:"was,omitempty"` // Nil if there was nothing.
	Now  string   `json:"now,omitempty"` // The digest of what we left.

	Key map[string]any `json:"key,omitempty"` // Of an item that we removed.
	// Names are the items before one that we removed, nearest first, or a list's old order.
	Names  []string `json:"names,omitempty"`
	Ours   []string `json:"ours,omitempty"`  // The order that we gave a list.
	Items  []any    `json:"items,omitempty"` // What we appended.
	Owners []Owner  `json:"owners,omitempty"`
	// Unasked marks a change that no declared field asks for, such as pruning or a
	// default. It is put back only at the end.
	Unasked bool `json:"unasked,omitempty"`

	restored bool
}

type kind string

const (
	field     kind = ""
	item      kind = "item"
	container kind = "container" // A map or list that was not there. It goes once it is empty.
	appended  kind = "appended"
	order     kind = "order"
)

func (e *entry) isValue() bool { return e.Kind == field || e.Kind == item }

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

// New returns an empty record.
func New(live *tree.Live, marks object.Marks, partial bool) *Record {
	return &Record{UID: string(live.Object.GetUID()), Partial: partial, live: live, marks: marks, undone: map[string]*entry{}}
}

// Load joins a resource's record in state, which may be "", with the one on the
// object, if that is asked for.
// It returns nil if neither counts.
func Load(live *tree.Live, marks object.Marks, fromState string, fromObject bool) *Record {
	r := New(live, marks, false)
	kept, onObject := r.decode(fromState), r.decode(live.Object.GetAnnotations()[marks.RecordAnnotation()])
	if onObject == nil || !fromObject || onObject.Token != live.Object.GetLabels()[marks.ClaimLabel()] {
		onObject = nil
	}
	if kept == nil || onObject == nil {
		return cmp.Or(kept, onObject)
	}
	// State has the earlier entries. The object may have later ones, from a killed run.
	known := kept.index()
	for _, e := range onObject.Entries {
		if earlier := known[e.key()]; earlier == nil {
			kept.Entries = append(kept.Entries, e)
		} else if e.isValue() && e.Now == live.Digest(live.Root.Get(e.Path...)) {
			earlier.Now = e.Now
		} else {
			earlier.Items = union(earlier.Items, e.Items)
		}
	}
	kept.Partial = kept.Partial || onObject.Partial
	return kept
}

// Others returns the records of the other resources that have marked the object.
func Others(live *tree.Live, marks object.Marks) map[object.Marks]*Record {
	records := map[object.Marks]*Record{}
	for _, other := range object.MarksIn(live.Object.GetLabels()) {
		if other == marks {
			continue
		}
		if r := Load(live, other, "", true); r != nil {
			records[other] = r
		}
	}
	return records
}

// Marks returns those of the record's resource.
func (r *Record) Marks() object.Marks { return r.marks }

func (r *Record) index() map[string]*entry {
	byKey := make(map[string]*entry, len(r.Entries))
	for _, e := range r.Entries {
		byKey[e.key()] = e
	}
	return byKey
}

func union(items, more []any) []any {
	for _, candidate := range more {
		if !slices.ContainsFunc(items, func(other any) bool { return rules.None.Equal(other, candidate) }) {
			items = append(items, candidate)
		}
	}
	return items
}

// A record is readable JSON while it is small, and packed when it is not.
const (
	maxPlain     = 8 << 10
	packedPrefix = "gzip:"
	maxUnpacked  = 32 << 20
)

// Encode returns the record as text.
func (r *Record) Encode() string {
	text, _ := json.Marshal(r) // Its values were decoded from JSON.
	if len(text) <= maxPlain {
		return string(text)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // A buffer cannot fail.
	_ = w.Close()
	return packedPrefix + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// decode returns nil unless the text is a record of the same object as r.
func (r *Record) decode(text string) *Record {
	plain := []byte(text)
	if packed, ok := strings.CutPrefix(text, packedPrefix); ok {
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
		if err != nil {
			return nil
		}
		plain, _ = io.ReadAll(io.LimitReader(reader, maxUnpacked)) // A part of it is not JSON.
	}
	decoded := New(r.live, r.marks, false)
	decoded.UID = ""
	if utiljson.Unmarshal(plain, decoded) != nil || decoded.UID != r.UID {
		return nil
	}
	decoded.Entries = slices.DeleteFunc(decoded.Entries, func(e *entry) bool { return e == nil || len(e.Path) == 0 })
	return decoded
}

// Touches reports whether the resource has changed a field at or below a path.
func (r *Record) Touches(path ...string) bool {
	return slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.Kind != container && hasPrefix(e.Path, path) })
}

// Sets reports whether the resource has set or removed a node, or a part of it. Items
// that it appended do not count for a caller that appends too.
func (r *Record) Sets(n *tree.Node, appending bool) bool {
	path := n.Names()
	return slices.ContainsFunc(r.Entries, func(e *entry) bool {
		if e.Unasked || !e.isValue() && (e.Kind != appended || appending) {
			return false
		}
		removed := e.isValue() && e.Now == tree.Absent
		return hasPrefix(e.Path, path) || removed && hasPrefix(path, e.Path)
	})
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
