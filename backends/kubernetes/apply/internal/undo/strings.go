package undo

import (
	"errors"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// The server knows a string only as a whole. So the record is also what says which parts of
// it a patch has, and it is kept even if nothing is to be restored.

// StringPart is the part of a string that a patch wants.
type StringPart struct {
	Path object.Path
	Part embedded.Part
	// Stored, if set, is the part as the state has it, which is all that a refresh knows.
	Stored embedded.Part
}

// ownedPart is a [StringPart] in a record.
type ownedPart struct {
	embedded.Record
	At       string `json:"at"`       // The string's path, as it was declared.
	Declared string `json:"declared"` // The digest of the part.
}

// StringError says why a part of a string cannot be written or restored.
type StringError struct {
	Path string
	Err  error
}

func (e *StringError) Error() string { return e.Path + " cannot be edited: " + e.Err.Error() }
func (e *StringError) Unwrap() error { return e.Err }

// StringEdit asks for the parts of strings that a write should leave.
type StringEdit struct {
	Parts []StringPart
	// Permanent says that old values are not recorded.
	Permanent bool
	// KeepDrift leaves a part alone if it is declared as before, as its drift was in no plan.
	KeepDrift bool
}

// EditStrings writes parts to a copy of the live object, and undoes those that are no
// longer asked for. The error is a [StringError].
func (r *Record) EditStrings(root *tree.Node, edit StringEdit) error {
	wanted := map[*entry]bool{}
	for _, p := range edit.Parts {
		e, err := r.entryFor(root, p.Path)
		if err == nil && wanted[e] {
			err = errors.New("two blocks of this patch name it")
		}
		if err == nil && (!edit.KeepDrift || e.Part.Declared != r.partDigest(p)) {
			err = ownedString{r, e}.apply(root, p, edit.Permanent)
		}
		if err != nil {
			return &StringError{Path: p.Path.String(), Err: err}
		}
		wanted[e], e.Part.At = true, p.Path.String()
	}
	dropped := slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return e.Kind != part || wanted[e] })
	restoration{Record: r, root: root}.undo(func(e *entry) bool {
		return slices.ContainsFunc(dropped, func(d *entry) bool { return e == d || e.Kind == container && hasPrefix(d.Path, e.Path) })
	})
	return r.Err
}

// PartDrift returns the inner paths at which the live object is not as some parts declare.
func (r *Record) PartDrift(parts []StringPart) []string {
	var paths []string
	entries := slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return e.Kind != part })
	for _, p := range parts {
		i := slices.IndexFunc(entries, func(e *entry) bool { return e.Part.At == p.Path.String() })
		if i < 0 || entries[i].Part.Declared != r.partDigest(p) {
			paths = append(paths, p.Path.String()) // A killed run has written something else.
			continue
		}
		e := entries[i]
		s, _ := ownedString{r, e}.read(object.Follow(r.live.Object.Object, secret.Steps(r.live.Root.Ref(), p.Path))) // It then has no text.
		for _, inner := range s.Drift(e.Part.Record) {
			paths = append(paths, embedded.Join(e.publicPath(), inner))
		}
		entries = slices.Delete(entries, i, i+1)
	}
	for _, e := range entries {
		if !slices.Contains(paths, e.Part.At) {
			paths = append(paths, e.Part.At)
		}
	}
	return paths
}

func (s *stored) partDigest(p StringPart) string {
	if p.Stored != nil {
		p.Part = p.Stored
	}
	return s.digest(&tree.Node{Value: p.Part.Arguments()})
}

// entryFor returns the entry of the string at a path. It adds one if there is none.
func (r *Record) entryFor(root *tree.Node, p object.Path) (*entry, error) {
	var names []string
	n := root
	for _, s := range secret.Steps(root.Ref(), p) {
		next := n.Step(s)
		switch {
		case next != nil:
			names = append(names, next.Name)
		case !n.IsAbsent() && n.Form == tree.Leaf:
			return nil, fmt.Errorf("the server treats %s as one value", n.Path())
		case !s.IsField || n != nil && n.Form == tree.List:
			return nil, errors.New("the object has no such list item")
		default:
			names = append(names, s.Field)
		}
		n = next
	}
	e := r.index()[keyOf(part, names)]
	if e == nil {
		e = &entry{Path: names, Kind: part, Part: &ownedPart{}}
		r.Entries = append(r.Entries, e)
	}
	return e, nil
}
