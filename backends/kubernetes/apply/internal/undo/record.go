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

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Record is the old value of each field that one resource has changed on one object.
// Its JSON is a released format: it is stored on objects and in state.
type Record struct {
	// Token is the resource's claim. The copy on an object counts only while that is the
	// [Holder], since `kubectl rollout undo` can bring back an old annotation.
	Token string `json:"token"`
	UID   string `json:"uid"`
	// Salt is that of the digests, if it is not UID: the object was recreated from a backup.
	Salt   string `json:"salt,omitempty"`
	Serial int    `json:"serial"` // Counts writes, to tell the newer of two copies.
	// Partial says that the resource has also made changes that it did not record.
	Partial bool `json:"partial,omitempty"`
	// Ended says that the resource is being destroyed, and so can take nothing over.
	Ended   bool     `json:"ended,omitempty"`
	Entries []*entry `json:"entries,omitempty"`

	live  *tree.Live
	marks object.Marks
	// undone holds, by key, the entries that this write puts back or gives up.
	undone map[string]*entry
	// changed is the paths that stay, because someone else has changed them.
	changed []string
	// These say what has been edited inside strings, and what could not be.
	partChanges map[string][]embedded.Change
	notFound    []string
	failure     error
}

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
	holder := Holder(live, marks)
	if onObject == nil || !fromObject || onObject.Token != holder {
		onObject = nil
	}
	// Of a recreated object, its own copy tells best how old the backup was.
	if kept != nil && kept.UID != r.UID && (onObject != nil || holder == "" || kept.Token != holder) {
		kept = nil
	}
	for _, found := range []*Record{kept, onObject} {
		if found != nil && found.UID != r.UID {
			found.Salt, found.UID = found.salt(), r.UID
		}
	}
	switch {
	case kept == nil || onObject == nil:
		return cmp.Or(kept, onObject)
	case kept.Token == onObject.Token && onObject.Serial > kept.Serial: // A killed run wrote it, from the one in state.
		return onObject
	case onObject.hasOnlyInherited(kept):
		return onObject
	case kept.Token == onObject.Token:
		return kept
	}
	// Another resource has had the claim meanwhile. State has the earlier entries.
	known := kept.index()
	for _, e := range onObject.Entries {
		if earlier := known[e.key()]; earlier != nil {
			earlier.Now, earlier.Part = e.Now, e.Part
			earlier.addItems(e.Added, e.Removed)
		} else {
			kept.Entries = append(kept.Entries, e)
		}
	}
	kept.Partial, kept.Serial = kept.Partial || onObject.Partial, max(kept.Serial, onObject.Serial)
	return kept
}

// Holder returns the claim of the resource that has last marked an object, or "". If the
// labels were replaced, the record that the resource itself wrote still says so.
func Holder(live *tree.Live, marks object.Marks) string {
	if claim := live.Object.GetLabels()[marks.ClaimLabel()]; claim != "" {
		return claim
	}
	r, annotation := New(live, marks, false), live.Root.Get("metadata", "annotations", marks.RecordAnnotation())
	text, _ := annotation.Content().(string)
	if found := r.decode(text); found != nil && r.isOurs(annotation) {
		return found.Token
	}
	return ""
}

// IsInForce reports whether a patch with this claim is still on the object. It is not if
// another resource has taken it over, whether or not that one has released it since.
func (r *Record) IsInForce(claim string) bool {
	if holder := Holder(r.live, r.marks); holder != "" {
		return holder == claim
	}
	return slices.ContainsFunc(r.live.Managers, func(m *tree.Manager) bool { return m.Belongs(r.marks) })
}

// Matches reports whether the copy of a record on an object is the one in state, apart
// from what another resource has handed over to it.
func Matches(fromState, onObject string) bool {
	if fromState == onObject {
		return true
	}
	kept, found := parse(fromState), parse(onObject)
	return kept != nil && found != nil && found.hasOnlyInherited(kept)
}

func (r *Record) hasOnlyInherited(since *Record) bool {
	return r.Token == since.Token && r.Serial == since.Serial && len(r.Entries) > len(since.Entries)
}

// Others returns the records of the other resources that have marked the object.
func Others(live *tree.Live, marks object.Marks) map[object.Marks]*Record {
	records := map[object.Marks]*Record{}
	for key := range live.Object.GetAnnotations() {
		_, name, _ := strings.Cut(key, "/")
		other := object.Marks{Patch: name}
		if key != other.RecordAnnotation() {
			other = object.Marks{}
		}
		if key != other.RecordAnnotation() || other == marks {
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

func (r *Record) salt() string { return cmp.Or(r.Salt, r.UID) }

func (r *Record) digest(n *tree.Node) string { return tree.Digest(r.salt(), n) }

func (r *Record) index() map[string]*entry {
	byKey := make(map[string]*entry, len(r.Entries))
	for _, e := range r.Entries {
		byKey[e.key()] = e
	}
	return byKey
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

// decode is parse, for a record of the same resource as r.
func (r *Record) decode(text string) *Record {
	decoded := parse(text)
	if decoded != nil {
		decoded.live, decoded.marks = r.live, r.marks
	}
	return decoded
}

// parse returns nil unless the text is a record.
func parse(text string) *Record {
	plain := []byte(text)
	if packed, ok := strings.CutPrefix(text, packedPrefix); ok {
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
		if err != nil {
			return nil
		}
		plain, _ = io.ReadAll(io.LimitReader(reader, maxUnpacked)) // A part of it is not JSON.
	}
	decoded := &Record{undone: map[string]*entry{}}
	if utiljson.Unmarshal(plain, decoded) != nil || decoded.UID == "" {
		return nil
	}
	decoded.Entries = slices.DeleteFunc(decoded.Entries, func(e *entry) bool {
		return e == nil || len(e.Path) <= e.Whole || e.Whole < 0 || e.Kind == part && e.Part == nil
	})
	return decoded
}

// Touches reports whether the resource has changed a field at or below a path.
func (r *Record) Touches(path ...string) bool {
	return slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.Kind != container && hasPrefix(e.Path, path) })
}

// Sets reports whether the resource has set or removed a node, or a part of it. If
// items is not nil, the node is a shared list, and only those items of it count.
func (r *Record) Sets(n *tree.Node, items []any) bool {
	path := n.Names()
	return slices.ContainsFunc(r.Entries, func(e *entry) bool {
		switch {
		case e.Kind == shared && items != nil:
			return slices.Equal(e.Path, path) && slices.ContainsFunc(items, func(item any) bool { return e.hasItem(n, item) })
		case e.Unasked, e.Kind == container, e.Kind == order:
			return false
		}
		return hasPrefix(e.Path, path) || e.Now == tree.Absent && hasPrefix(path, e.Path)
	})
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}
