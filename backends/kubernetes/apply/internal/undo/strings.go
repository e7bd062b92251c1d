package undo

import (
	"cmp"
	"encoding/base64"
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
			err = r.applyPart(root, e, p, edit.Permanent)
		}
		if err != nil {
			return &StringError{Path: p.Path.String(), Err: err}
		}
		wanted[e], e.Part.At = true, p.Path.String()
	}
	dropped := slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return e.Kind != part || wanted[e] })
	r.restore(root, selection{chosen: func(e *entry) bool {
		return slices.ContainsFunc(dropped, func(d *entry) bool { return e == d || e.Kind == container && hasPrefix(d.Path, e.Path) })
	}})
	return r.Err()
}

// Err returns the [StringError] of a part that could not be put back, if there is one.
func (r *Record) Err() error { return r.failure }

// PartChanges returns what has been changed inside strings, by the path of each string.
func (r *Record) PartChanges() map[string][]embedded.Change { return r.partChanges }

// NotFound returns the inner paths to remove at which there was nothing.
func (r *Record) NotFound() []string { return r.notFound }

// HasParts reports whether the record has a part of any string.
func (r *Record) HasParts() bool {
	return slices.ContainsFunc(r.Entries, func(e *entry) bool { return e.Kind == part })
}

// SetsWhole is [Record.Sets] for a string, where having only a part of it does not count.
func (r *Record) SetsWhole(n *tree.Node) bool {
	whole := Record{Entries: slices.DeleteFunc(slices.Clone(r.Entries), func(e *entry) bool { return e.Kind == part })}
	return whole.Sets(n, nil)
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
		s, _ := r.readString(e, object.Follow(r.live.Object.Object, secret.Steps(r.live.Root.Ref(), p.Path))) // It then has no text.
		for _, inner := range s.Drift(e.Part.Record) {
			paths = append(paths, embedded.Join(pathOf(e), inner))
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

func (r *Record) partDigest(p StringPart) string {
	if p.Stored != nil {
		p.Part = p.Stored
	}
	return r.digest(&tree.Node{Value: p.Part.Arguments()})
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

// isEncoded reports whether the API holds the string in base64.
func (r *Record) isEncoded(e *entry) bool {
	ref := r.live.Root.Ref()
	return ref.IsSecret() && e.Path[0] == "data" || !ref.IsCustom() && e.Path[0] == "binaryData"
}

// sharers returns the entries of other patches for the same string, by their names.
func (r *Record) sharers(e *entry) map[string]*entry {
	entries := map[string]*entry{}
	for marks, other := range Others(r.live, r.marks) {
		if same := other.index()[e.key()]; same != nil {
			entries[marks.Patch] = same
		}
	}
	return entries
}

func (r *Record) readString(e *entry, value any) (embedded.String, error) {
	s := embedded.String{Exists: value != nil, Secret: r.live.Root.Ref().IsSecret(), Salt: r.salt(), Others: map[string]embedded.Record{}}
	for name, other := range r.sharers(e) {
		s.Others[name] = other.Part.Record
	}
	text, isString := value.(string)
	if s.Exists && !isString {
		return s, errors.New("it is not a string")
	}
	if s.Text = text; r.isEncoded(e) {
		plain, _ := base64.StdEncoding.DecodeString(text) // The server has checked it.
		s.Text = string(plain)
	}
	return s, nil
}

func (r *Record) applyPart(root *tree.Node, e *entry, p StringPart, permanent bool) error {
	s, err := r.readString(e, root.Get(e.Path...).Content())
	if err != nil {
		return err
	}
	s.Permanent = permanent
	result, err := s.Apply(p.Part, e.Part.Record)
	if err != nil {
		return err
	}
	e.Part.Record, e.Part.Declared = result.Record, r.partDigest(p)
	if result.Exists {
		r.addContainersOf(root, e)
	}
	r.writeString(root, e, result)
	return nil
}

// addContainersOf records the maps around a string that this patch or another has to add.
func (r *Record) addContainersOf(root *tree.Node, e *entry) {
	others := Others(r.live, r.marks)
	for length := 1; length < len(e.Path); length++ {
		c := &entry{Path: e.Path[:length], Kind: container}
		added := root.Get(c.Path...).IsAbsent()
		for _, other := range others {
			added = added || other.index()[c.key()] != nil
		}
		if added && r.index()[c.key()] == nil {
			r.Entries = append(r.Entries, c)
		}
	}
}

func (r *Record) restorePart(root *tree.Node, e *entry) {
	s, err := r.readString(e, root.Get(e.Path...).Content())
	var result embedded.Result
	if err == nil {
		result, err = s.Undo(e.Part.Record)
	}
	if err != nil {
		r.failure = cmp.Or[error](r.failure, &StringError{Path: pathOf(e), Err: err})
		return
	}
	r.writeString(root, e, result)
	e.restored = result.Exists
}

// noteOwners remembers the managers that a write takes a string from. If another patch
// has taken it already, that one knows them.
func (r *Record) noteOwners(e *entry) {
	n := r.live.Root.Get(e.Path...)
	for name, other := range r.sharers(e) {
		if n.OwnedBy(func(m *tree.Manager) bool { return m.Belongs(object.Marks{Patch: name}) }) {
			e.Owners = other.Owners
		}
	}
	if owners := r.ownersOf(n); len(owners) > 0 {
		e.Owners = owners
	}
}

func (r *Record) noteResult(root *tree.Node, e *entry, result embedded.Result) {
	path := pathOf(e)
	for _, inner := range result.Kept {
		r.changed = append(r.changed, embedded.Join(path, inner))
	}
	for _, inner := range result.NotFound {
		r.notFound = append(r.notFound, embedded.Join(path, inner))
	}
	if r.partChanges == nil {
		r.partChanges = map[string][]embedded.Change{}
	}
	if root.Get(e.Path...).Content() != r.live.Root.Get(e.Path...).Content() { // The patch had set it whole, and has put it back.
		r.partChanges[path] = []embedded.Change{{}}
	}
	r.partChanges[path] = append(r.partChanges[path], result.Changes...)
}

func (r *Record) writeString(root *tree.Node, e *entry, result embedded.Result) {
	r.noteOwners(e)
	r.noteResult(root, e, result)
	if !result.Exists {
		root.Get(e.Path...).Remove()
		return
	}
	text := result.Text
	if r.isEncoded(e) {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	n := root
	for _, name := range e.Path[:len(e.Path)-1] {
		if n.Get(name).IsAbsent() {
			n.Add(n.NewField(name, map[string]any{}))
		}
		n = n.Get(name)
	}
	n.Add(n.NewField(e.Path[len(e.Path)-1], text))
}
