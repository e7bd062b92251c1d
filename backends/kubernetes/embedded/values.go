package embedded

import (
	"errors"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/embedded/internal/document"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Values is a [Part] of a string that holds YAML or JSON.
//
// Maps are merged. A list keeps its other items if it is the whole text, or if its items
// have the key. So does a list of maps that is not inside an item. Any other list is one value.
type Values struct {
	Set    string // YAML or JSON. A field that is null asks for nothing.
	Key    string // The field by which items are matched. Without it, all of an item must match.
	Remove []object.Path
}

// want is one thing that [Values] asks for.
type want struct {
	kind claimKind
	path path
	// nodes are those of Set on the way there, from its root on.
	nodes []*document.Node
}

func (w want) node() *document.Node { return w.nodes[len(w.nodes)-1] }

func (w want) below(s step, n *document.Node) want {
	return want{path: w.path.with(s), nodes: append(slices.Clip(w.nodes), n)}
}

// Check implements [Part].
func (v Values) Check(secret bool) error {
	_, _, err := v.wants(Record{Secret: secret}, nil)
	return err
}

// Arguments implements [Part].
func (v Values) Arguments() []string {
	arguments := []string{"values", v.Set, v.Key}
	for _, p := range v.Remove {
		arguments = append(arguments, p.String())
	}
	return arguments
}

// Texts implements [Part].
func (v Values) Texts() []string {
	set, err := document.Parse(v.Set, document.Endings{})
	if err != nil {
		return nil
	}
	return textsIn(set.Root)
}

func textsIn(n *document.Node) (texts []string) {
	if text, ok := n.Value.(string); ok {
		return []string{text}
	}
	for _, child := range n.Children {
		texts = append(texts, textsIn(child)...)
	}
	return texts
}

// wants takes the values apart. The live root, which may be nil, tells what an empty list means.
func (v Values) wants(r Record, live *document.Node) (wants []want, isJSON bool, err error) {
	set, err := document.Parse(v.Set, document.Endings{})
	if err != nil {
		return nil, false, fmt.Errorf("set cannot be read: %w", err)
	}
	if set.Root.Kind == document.Scalar {
		return nil, false, errors.New("set must be a map or a list. For plain text, use text_block")
	}
	c := collector{Record: r, key: v.Key, live: live}
	if err := c.collect(want{nodes: []*document.Node{set.Root}}); err != nil {
		return nil, false, err
	}
	if v.Key != "" && c.keyless && !c.keyed {
		return nil, false, fmt.Errorf("key is %q, but no item in set has that field", v.Key)
	}
	for _, p := range v.Remove {
		if err := c.addRemoval(p, set.Root); err != nil {
			return nil, false, fmt.Errorf("remove has the path %q, %w", p, err)
		}
	}
	return c.wants, set.IsJSON, nil
}

type collector struct {
	Record
	key            string
	live           *document.Node
	wants          []want
	keyed, keyless bool // Whether an item that is a map was seen with the key, and without it.
}

func isMap(n *document.Node) bool { return n.Kind == document.Map }

func (c *collector) collect(w want) error {
	n, before := w.node(), len(c.wants)
	var err error
	switch {
	case n.Kind == document.Null:
		return nil
	case n.Kind == document.Map:
		err = c.collectFields(w)
	case n.Kind == document.List && c.isShared(w):
		err = c.collectItems(w)
	default:
		c.wants = append(c.wants, w)
	}
	if len(c.wants) == before && len(w.path) > 0 {
		w.kind = present
		c.wants = append(c.wants, w)
	}
	return err
}

func (c *collector) collectFields(w want) error {
	isItem := len(w.path) > 0 && w.path[len(w.path)-1].Match != nil
	for _, child := range w.node().Children {
		if child.Name == "<<" {
			return errors.New("set has a merge key (<<): write its fields out")
		}
		if isItem && child.Name == c.key {
			continue
		}
		if err := c.collect(w.below(step{Field: child.Name}, child)); err != nil {
			return err
		}
	}
	return nil
}

// isShared reports whether a list keeps the items of others.
func (c *collector) isShared(w want) bool {
	items := w.node().Children
	switch {
	case len(w.path) == 0:
		return true
	case len(items) == 0: // A loop over nothing must not empty a list that it would add to.
		live := c.at(c.live, w.path)
		return live != nil && slices.ContainsFunc(live.Children, isMap)
	case slices.ContainsFunc(w.path, func(s step) bool { return s.Match != nil }):
		return !slices.ContainsFunc(items, func(item *document.Node) bool { return item.Field(c.key) == nil })
	}
	return slices.ContainsFunc(items, isMap)
}

func (c *collector) collectItems(w want) error {
	var seen []path
	for i, item := range w.node().Children {
		s := c.stepTo(item, c.key)
		below := w.below(s, item)
		switch {
		case slices.ContainsFunc(seen, below.path.equals):
			return fmt.Errorf("set has %s more than once", c.show(below.path))
		case s.Match != nil:
			c.keyed = true
			if err := c.collect(below); err != nil {
				return err
			}
		case c.key != "" && len(w.path) == 0:
			return fmt.Errorf("key is %q, but item %d of set has no value for that field", c.key, i+1)
		case item.Kind != document.Null:
			c.keyless, c.wants = c.keyless || isMap(item), append(c.wants, below)
		}
		seen = append(seen, below.path)
	}
	return nil
}

func (c *collector) addRemoval(written object.Path, set *document.Node) error {
	var p path
	for _, s := range object.Steps(written) {
		switch {
		case s.IsField && len(p) > 0 && p[len(p)-1].Match[s.Field] != "":
			return errors.New("which removes the field that selects its item")
		case s.IsField:
			p = p.with(step{Field: s.Field})
		case s.Match == nil:
			return errors.New("which selects an item by its position. Select it by a field, such as [name=app]")
		default:
			match := map[string]string{}
			for name, text := range s.Match {
				match[name] = c.seal(text)
			}
			p = p.with(step{Match: match})
		}
	}
	n, err := c.find(set, p)
	if err != nil || n != nil && n.Kind != document.Null || slices.ContainsFunc(c.wants, func(w want) bool { return w.kind == value && p.startsWith(w.path) }) {
		return errors.New("but set also has it")
	}
	if slices.ContainsFunc(c.wants, func(w want) bool { return w.kind == absent && (p.startsWith(w.path) || w.path.startsWith(p)) }) {
		return errors.New("and also that path again, or one inside or around it")
	}
	c.wants = append(c.wants, want{kind: absent, path: p})
	return nil
}
