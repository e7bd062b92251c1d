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
)

// stored is the part of a [Record] that is kept on objects and in state. Its JSON is a
// released format.
type stored struct {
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
}

func (s *stored) salt() string { return cmp.Or(s.Salt, s.UID) }

func (s *stored) digest(n *tree.Node) string { return tree.Digest(s.salt(), n) }

func (s *stored) index() map[string]*entry {
	byKey := make(map[string]*entry, len(s.Entries))
	for _, e := range s.Entries {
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
func (s *stored) Encode() string {
	text, _ := json.Marshal(s) // Its values were decoded from JSON.
	if len(text) <= maxPlain {
		return string(text)
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(text) // A buffer cannot fail.
	_ = w.Close()
	return packedPrefix + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// parse returns nil unless the text is a record.
func parse(text string) *stored {
	plain := []byte(text)
	if packed, ok := strings.CutPrefix(text, packedPrefix); ok {
		reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
		if err != nil {
			return nil
		}
		plain, _ = io.ReadAll(io.LimitReader(reader, maxUnpacked)) // A part of it is not JSON.
	}
	decoded := &stored{}
	if utiljson.Unmarshal(plain, decoded) != nil || decoded.UID == "" {
		return nil
	}
	decoded.Entries = slices.DeleteFunc(decoded.Entries, func(e *entry) bool {
		return e == nil || len(e.Path) <= e.Whole || e.Whole < 0 || e.Kind == part && e.Part == nil
	})
	return decoded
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

func (s *stored) hasOnlyInherited(since *stored) bool {
	return s.Token == since.Token && s.Serial == since.Serial && len(s.Entries) > len(since.Entries)
}

// Touches reports whether the resource has changed a field at or below a path.
func (s *stored) Touches(path ...string) bool {
	return slices.ContainsFunc(s.Entries, func(e *entry) bool { return e.Kind != container && hasPrefix(e.Path, path) })
}

// Sets reports whether the resource has set or removed a node, or a part of it. If
// items is not nil, the node is a shared list, and only those items of it count.
func (s *stored) Sets(n *tree.Node, items []any) bool {
	path := n.Names()
	return slices.ContainsFunc(s.Entries, func(e *entry) bool {
		switch {
		case e.Kind == shared && items != nil:
			return slices.Equal(e.Path, path) && slices.ContainsFunc(items, func(item any) bool { return e.hasItem(n, item) })
		case e.Unasked, e.Kind == container, e.Kind == order:
			return false
		}
		return hasPrefix(e.Path, path) || e.Now == tree.Absent && hasPrefix(path, e.Path)
	})
}

// SetsWhole is Sets for a string, where having only a part of it does not count.
func (s *stored) SetsWhole(n *tree.Node) bool {
	whole := stored{Entries: slices.DeleteFunc(slices.Clone(s.Entries), func(e *entry) bool { return e.Kind == part })}
	return whole.Sets(n, nil)
}

// HasParts reports whether the record has a part of any string.
func (s *stored) HasParts() bool {
	return slices.ContainsFunc(s.Entries, func(e *entry) bool { return e.Kind == part })
}

// join adds the entries of a copy that another resource wrote, while it had the claim.
// Where both have an entry, the old value is that of s, which is the earlier one.
func (s *stored) join(later *stored) {
	known := s.index()
	for _, e := range later.Entries {
		if earlier := known[e.key()]; earlier != nil {
			earlier.Now, earlier.Part = e.Now, e.Part
			earlier.addItems(e.Added, e.Removed)
		} else {
			s.Entries = append(s.Entries, e)
		}
	}
	s.Partial, s.Serial = s.Partial || later.Partial, max(s.Serial, later.Serial)
}
