package undo

import (
	"cmp"
	"encoding/base64"
	"errors"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// ownedString is a string of which a record has a part.
type ownedString struct {
	record *Record
	*entry
}

func (o ownedString) apply(root *tree.Node, p StringPart, permanent bool) error {
	s, err := o.read(root.Get(o.Path...).Content())
	if err != nil {
		return err
	}
	s.Permanent = permanent
	result, err := s.Apply(p.Part, o.Part.Record)
	if err != nil {
		return err
	}
	o.Part.Record, o.Part.Declared = result.Record, o.record.partDigest(p)
	if result.Exists {
		o.addContainers(root)
	}
	o.write(root, result)
	return nil
}

func (o ownedString) restore(root *tree.Node) {
	s, err := o.read(root.Get(o.Path...).Content())
	var result embedded.Result
	if err == nil {
		result, err = s.Undo(o.Part.Record)
	}
	if err != nil {
		o.record.Err = cmp.Or[error](o.record.Err, &StringError{Path: o.publicPath(), Err: err})
		return
	}
	o.write(root, result)
	o.restored = result.Exists
}

// read takes the string's value in the object, which is nil if it has none.
func (o ownedString) read(value any) (embedded.String, error) {
	s := embedded.String{Exists: value != nil, Secret: o.record.live.Root.Ref().IsSecret(), Salt: o.record.salt(), Others: map[string]embedded.Record{}}
	for name, other := range o.sharers() {
		s.Others[name] = other.Part.Record
	}
	text, isString := value.(string)
	if s.Exists && !isString {
		return s, errors.New("it is not a string")
	}
	if s.Text = text; o.isEncoded() {
		plain, _ := base64.StdEncoding.DecodeString(text) // The server has checked it.
		s.Text = string(plain)
	}
	return s, nil
}

func (o ownedString) write(root *tree.Node, result embedded.Result) {
	o.noteOwners()
	o.noteResult(root, result)
	if !result.Exists {
		root.Get(o.Path...).Remove()
		return
	}
	text := result.Text
	if o.isEncoded() {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	around, name := o.split()
	n := root
	for _, name := range around {
		if n.Get(name).IsAbsent() {
			n.Add(n.NewField(name, map[string]any{}))
		}
		n = n.Get(name)
	}
	n.Add(n.NewField(name, text))
}

// isEncoded reports whether the API holds the string in base64.
func (o ownedString) isEncoded() bool {
	ref := o.record.live.Root.Ref()
	return ref.IsSecret() && o.Path[0] == "data" || !ref.IsCustom() && o.Path[0] == "binaryData"
}

// sharers returns the entries of other patches for the same string, by their names.
func (o ownedString) sharers() map[string]*entry {
	entries := map[string]*entry{}
	for marks, other := range o.record.others() {
		if same := other.index()[o.key()]; same != nil {
			entries[marks.Patch] = same
		}
	}
	return entries
}

// addContainers records the maps around the string that this patch or another has to add.
func (o ownedString) addContainers(root *tree.Node) {
	others := o.record.others()
	for length := 1; length < len(o.Path); length++ {
		c := &entry{Path: o.Path[:length], Kind: container}
		added := root.Get(c.Path...).IsAbsent()
		for _, other := range others {
			added = added || other.index()[c.key()] != nil
		}
		if added && o.record.index()[c.key()] == nil {
			o.record.Entries = append(o.record.Entries, c)
		}
	}
}

// noteOwners remembers the managers that a write takes the string from. If another patch
// has taken it already, that one knows them.
func (o ownedString) noteOwners() {
	n := o.record.live.Root.Get(o.Path...)
	for name, other := range o.sharers() {
		if n.OwnedBy(func(m *tree.Manager) bool { return m.Belongs(object.Marks{Patch: name}) }) {
			o.Owners = other.Owners
		}
	}
	if owners := o.record.ownersOf(n); len(owners) > 0 {
		o.Owners = owners
	}
}

func (o ownedString) noteResult(root *tree.Node, result embedded.Result) {
	r, path := o.record, o.publicPath()
	for _, inner := range result.Kept {
		r.Changed = append(r.Changed, embedded.Join(path, inner))
	}
	for _, inner := range result.NotFound {
		r.NotFound = append(r.NotFound, embedded.Join(path, inner))
	}
	if r.PartChanges == nil {
		r.PartChanges = map[string][]embedded.Change{}
	}
	if root.Get(o.Path...).Content() != r.live.Root.Get(o.Path...).Content() { // The patch had set it whole, and has put it back.
		r.PartChanges[path] = []embedded.Change{{}}
	}
	r.PartChanges[path] = append(r.PartChanges[path], result.Changes...)
}
