package tree

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// DuplicateMark ends the name of an item that repeats another's key. A create lets those in.
const DuplicateMark = "+"

// Live is an object from the server, as a tree whose nodes know their owners.
type Live struct {
	Object   *unstructured.Unstructured
	Root     *Node // Without the status and the server's own metadata.
	Managers []*Manager
	schema   *mergeSchema
}

// Read parses a live object. The managedFields of any probes, which are dry runs on
// that object, add to what is known of how it merges.
func Read(o *unstructured.Unstructured, probes ...*unstructured.Unstructured) *Live {
	l := &Live{Object: o, Managers: managersOf(o), schema: &mergeSchema{}}
	known := l.Managers
	for _, probe := range probes {
		known = slices.Concat(known, managersOf(probe))
	}
	for _, m := range known {
		l.schema.learn(m.Fields, m.IsApply())
	}
	l.Root = parse(o.Object, guide{schema: l.schema})
	for _, m := range l.Managers {
		m.markOwned(l.Root, m.Fields)
	}
	return l
}

// Parse cuts other content of the object up in the same way as the live one.
func (l *Live) Parse(content map[string]any) *Node { return parse(content, guide{l.schema, l.Root}) }

// Parse cuts content up by the rules of its kind alone.
func Parse(content map[string]any) *Node { return parse(content, guide{}) }

func parse(content map[string]any, g guide) *Node {
	content = maps.Clone(content)
	delete(content, "status")
	if metadata := maps.Clone(object.Map(content, "metadata")); metadata != nil {
		maps.DeleteFunc(metadata, func(name string, _ any) bool { return object.IsServerMetadata(name) })
		content["metadata"] = metadata
	}
	root := &Node{Rule: kinds.RulesOf(object.RefOf(content))}
	g.fill(root, content)
	return root
}

// NewField returns a node that could be a field of n.
func (n *Node) NewField(name string, value any) *Node {
	child := &Node{Name: name, Rule: n.Rule.Child(name), Atomic: n.Atomic}
	guide{}.fill(child, value)
	return child
}

// NewItem returns a node that could be an item of the list n.
func (n *Node) NewItem(name string, key map[string]any, value any) *Node {
	item := &Node{Name: name, Item: true, Key: key, Rule: n.Rule}
	guide{}.fill(item, value)
	return item
}

// guide is what tells how to cut one value up, beside the rules of its kind. Either part may be nil.
type guide struct {
	schema *mergeSchema
	live   *Node // The same place in the live object.
}

// fill gives a new node its content.
func (g guide) fill(n *Node, value any) {
	switch v := value.(type) {
	case map[string]any:
		g.fillMap(n, v)
	case []any:
		g.fillList(n, v)
	default:
		n.Value = v
	}
}

func (g guide) fillMap(n *Node, fields map[string]any) {
	s := g.schema
	n.Form = Map
	switch {
	case n.Atomic, s != nil && len(s.fields) > 0:
	case n.Rule != kinds.NoRule:
		n.Atomic = n.Rule.Atomic
	default:
		// A manager that owns a map but nothing in it owns it whole, unless it wrote {}.
		n.Atomic, n.Guessed = s != nil && len(fields) > 0, true
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		child := &Node{Name: name, Rule: n.Rule.Child(name), Atomic: n.Atomic}
		guide{s.field(name), g.live.Get(name)}.fill(n.Add(child), fields[name])
	}
}

func (g guide) fillList(n *Node, items []any) {
	s := g.schema
	keys, merged := n.Rule.Keys, n.Rule.Keys != nil || n.Rule.Set
	if s != nil && (s.keys != nil || s.set) {
		keys, merged = s.keys, true
	}
	if !merged || n.Atomic {
		n.Value, n.Guessed = items, s == nil && n.Rule == kinds.NoRule && !n.Atomic
		return
	}
	n.Form = List
	for _, value := range items {
		item := &Node{Item: true, Rule: n.Rule}
		item.Key, value = keyOf(value, keys, n.Rule, s)
		guessed := g.completeKey(n, item.Key)
		item.Name = object.ItemName(item.Key, value)
		for n.Get(item.Name) != nil {
			item.Name += DuplicateMark
		}
		guide{s, g.live.Get(item.Name)}.fill(n.Add(item), value)
		item.Guessed = item.Guessed || guessed
	}
}

// keyOf returns an item's key, with the defaults that are known. It also returns the
// item, without any key field that is "", which an apply would take for another key.
func keyOf(item any, keys []string, rule *kinds.Rule, s *mergeSchema) (map[string]any, any) {
	fields, ok := item.(map[string]any)
	if !ok || keys == nil {
		return nil, item
	}
	key := make(map[string]any, len(keys))
	for _, name := range keys {
		key[name] = fields[name]
		switch known := rule.Child(name).Defaults; {
		case len(known) > 0 && object.IsZero(fields[name]):
			key[name], fields = known[0], maps.Clone(fields)
			delete(fields, name)
		case fields[name] == nil && s != nil:
			key[name] = s.keyDefaults[name]
		}
	}
	return key, fields
}

// completeKey fills in a key whose default is not known from the first live item
// that has the rest of it. It reports whether it did.
func (g guide) completeKey(list *Node, key map[string]any) bool {
	given := maps.Clone(key)
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	if len(given) == len(key) || len(given) == 0 || g.live == nil {
		return false
	}
	for _, candidate := range g.live.Children {
		if list.Get(candidate.Name) == nil && kinds.NoRule.Covers(given, candidate.Key) {
			maps.Copy(key, candidate.Key)
			return true
		}
	}
	return false
}
