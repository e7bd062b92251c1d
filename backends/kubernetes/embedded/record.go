package embedded

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Record is what one patch has in one string, and what was there before. Its JSON is a
// stored format.
type Record struct {
	Salt    string           `json:"salt"`
	Secret  bool             `json:"secret,omitempty"`  // Whether items are named by digests.
	Created bool             `json:"created,omitempty"` // Whether patches created the string.
	Endings document.Endings `json:"endings,omitzero"`
	Claims  []claim          `json:"claims,omitempty"`
	Block   *blockClaim      `json:"block,omitempty"`
}

// IsZero reports whether the record has no part of the string.
func (r Record) IsZero() bool { return len(r.Claims) == 0 && r.Block == nil }

// claim is one inner path of a patch.
type claim struct {
	Kind claimKind `json:"kind,omitempty"`
	Path path      `json:"path"`
	Now  string    `json:"now,omitempty"` // The digest of our value.
	// Added says that there was no value. If Was is nil too, there is nothing to put back.
	Added bool              `json:"added,omitempty"`
	Was   *document.Cutting `json:"was,omitempty"`
	Place *place            `json:"place,omitempty"` // Of an entry that we removed.
}

type claimKind string

const (
	value   claimKind = ""
	absent  claimKind = "absent"
	present claimKind = "present" // A map, list or item that must exist, with anything in it.
	created claimKind = "created" // One that patches added or filled. It goes once it is empty.
)

type path []step

// step is a field, an item by some of its fields, or an item by the digest of all of it.
type step struct {
	Field string            `json:"field,omitempty"`
	Match map[string]string `json:"match,omitempty"`
	Item  string            `json:"item,omitempty"`
}

// parentKind returns the kind of node in which a step can pick something.
func (s step) parentKind() document.Kind {
	if s.Match != nil || s.Item != "" {
		return document.List
	}
	return document.Map
}

func (p path) with(s step) path { return append(slices.Clip(p), s) }

func (p path) startsWith(prefix path) bool {
	return len(p) >= len(prefix) && slices.EqualFunc(p[:len(prefix)], prefix, func(a, b step) bool {
		return a.Field == b.Field && a.Item == b.Item && maps.Equal(a.Match, b.Match)
	})
}

func (p path) equals(other path) bool { return len(p) == len(other) && p.startsWith(other) }

// digest stands for a value without giving it away.
func (r Record) digest(v any) string {
	text, _ := json.Marshal(v) // It has only maps, lists, strings and booleans.
	sum := sha256.Sum256(append([]byte(r.Salt), text...))
	return hex.EncodeToString(sum[:8])
}

func (r Record) digestOf(n *document.Node) string { return r.digest(fmt.Sprintf("%#v", n.Value)) }

// seal returns the value of a key field as a [step] holds it.
func (r Record) seal(text string) string {
	if r.Secret {
		return r.digest(text)
	}
	return text
}

// stepTo returns the step that picks an item by some fields, or else by all of it.
func (r Record) stepTo(item *document.Node, fields ...string) step {
	match := map[string]string{}
	for _, name := range fields {
		if key := item.Field(name); key != nil && key.Kind == document.Scalar {
			match[name] = r.seal(fmt.Sprint(key.Value))
		}
	}
	if len(fields) == 0 || len(match) < len(fields) {
		return step{Item: r.digestOf(item)}
	}
	return step{Match: match}
}

var errAmbiguous = errors.New("more than one item has that key")

// child returns what a step picks in a node, or nil. Of equal items it picks the last.
func (r Record) child(n *document.Node, s step) (*document.Node, error) {
	if n == nil || n.Kind != s.parentKind() {
		return nil, nil
	}
	if n.Kind == document.Map {
		return n.Field(s.Field), nil
	}
	var found *document.Node
	fields := slices.Collect(maps.Keys(s.Match))
	for _, item := range n.Children {
		if own := r.stepTo(item, fields...); own.Item != s.Item || !maps.Equal(own.Match, s.Match) {
			continue
		}
		if found != nil && s.Match != nil {
			return nil, errAmbiguous
		}
		found = item
	}
	return found, nil
}

// find returns the node at a path, or nil.
func (r Record) find(n *document.Node, p path) (*document.Node, error) {
	for _, s := range p {
		var err error
		if n, err = r.child(n, s); err != nil {
			return nil, err
		}
	}
	return n, nil
}

// at is find for where a path that picks several items may count as picking none.
func (r Record) at(root *document.Node, p path) *document.Node {
	n, _ := r.find(root, p)
	return n
}

// holds reports whether a document is as a claim left it.
func (r Record) holds(root *document.Node, c claim) bool {
	n, err := r.find(root, c.Path)
	switch c.Kind {
	case absent:
		return n == nil && err == nil
	case present:
		return n != nil
	case value:
		return n != nil && r.digestOf(n) == c.Now
	}
	return true
}

// show writes a path for a message. It gives no value but the key of an item, and not
// even that in a Secret.
func (r Record) show(p path) string {
	var text strings.Builder
	for _, s := range p {
		switch {
		case s.parentKind() == document.Map:
			text.WriteString(object.FieldStep(s.Field))
		case s.Item != "" || r.Secret:
			text.WriteString("[=" + redact.Placeholder + "]")
		default:
			key := map[string]any{}
			for name, want := range s.Match {
				key[name] = want
			}
			text.WriteString(object.ItemName(key, nil))
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
