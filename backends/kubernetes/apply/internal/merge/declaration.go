// Package merge compares a declaration with a live object, and works out what a
// write must leave. It contacts nothing.
package merge

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Declaration is what a resource wants of an object.
type Declaration struct {
	Content map[string]any // As the server would read it. It may be partial.
	// CreateOnly paths are written only where the object has no value yet.
	CreateOnly []object.Path
	// Append names lists to which the declared items are added, beside the others.
	Append []object.Path
	// Remove names what the object must not have.
	Remove []object.Path
	// Strings names those of which a patch has only a part. Its record keeps track of that.
	Strings []object.Path
}

// declared is a [Declaration] that is parsed against one live object.
type declared struct {
	root *tree.Node
	// leftAlone is where the live value stays, whatever it is.
	leftAlone pathSet
	appended  pathSet
	unknown   bool // Whether live values stand in for some that are not yet known.
}

func (d Declaration) parse(live *tree.Live) declared {
	content := withLiveValues(d.Content, live.Object.Object, d.CreateOnly, live.Parse)
	p := declared{
		root: live.Parse(content), unknown: object.ContainsUnknown(content),
		leftAlone: pathsIn(live.Root, slices.Concat(d.CreateOnly, d.Strings)),
	}
	p.appended = pathSet{}
	for _, path := range d.Append { // A keyed list keeps the items of others anyway.
		if n := p.root.Find(object.Steps(path)); n != nil && n.Form == tree.Leaf {
			p.appended[n.Path()] = true
		}
	}
	p.root.Walk(func(n *tree.Node) bool {
		switch now := live.Root.Counterpart(n); {
		case n.IsAbsent():
			n.Remove()
		case isPlaceholder(n):
			p.leftAlone[n.Path()] = true
			n.Remove()
		case !isUnknown(n):
			return true
		case now != nil:
			n.Parent.Add(now.Copy())
		default:
			n.Remove()
		}
		return false
	})
	return p
}

func isPlaceholder(n *tree.Node) bool {
	beside := n.Rule.PlaceholderBeside
	return n.Form == tree.Leaf && n.Rule.IsPlaceholder(n.Value) && (beside == "" || n.Parent.Get(beside) != nil)
}

// isUnknown reports whether a node has no value that could be sent.
func isUnknown(n *tree.Node) bool {
	unknownItem := func(item *tree.Node) bool {
		return object.ContainsUnknown(item.Key) || object.ContainsUnknown(item.Value)
	}
	return object.ContainsUnknown(n.Value) || isMasked(n) || n.Form == tree.List && slices.ContainsFunc(n.Children, unknownItem)
}

func isMasked(n *tree.Node) bool {
	return n.Value == any(secret.Mask) && n.Ref().IsSecret()
}

// pathSet holds the paths of some nodes, and so can be asked about any tree of the object.
type pathSet map[string]bool

func pathsIn(root *tree.Node, paths []object.Path) pathSet {
	set := pathSet{}
	for _, p := range paths {
		if n := root.Find(secret.Steps(root.Ref(), p)); n != nil {
			set[n.Path()] = true
		}
	}
	return set
}

func (s pathSet) has(n *tree.Node) bool    { return len(s) > 0 && s[n.Path()] }
func (s pathSet) covers(n *tree.Node) bool { return len(s) > 0 && n.Within(s.has) }

// Equivalent reports whether two declarations ask for the same thing, though they
// may write a quantity differently or differ at a create-only path.
func Equivalent(prior, content map[string]any, createOnly []object.Path) bool {
	prior, content = secret.FoldStringData(secret.Unseal(prior, content)), secret.FoldStringData(content)
	return kinds.RulesOf(object.RefOf(content)).Equal(withLiveValues(content, prior, createOnly, tree.Parse), prior)
}

// NewObject returns the content to create, or an [object.InvalidError].
func NewObject(content map[string]any, m adopt.Marker) (map[string]any, error) {
	if secret.IsSealed(content) {
		return nil, secret.ErrSealed
	}
	root := tree.Parse(content)
	if missing := missingToCreate(root); len(missing) > 0 {
		return nil, &object.InvalidError{Problems: missing, Partial: true}
	}
	root.Walk(func(n *tree.Node) bool {
		if n.IsAbsent() || isMasked(n) {
			n.Remove()
		}
		return true
	})
	mark(root, object.Marks{}, m)
	return root.Fields(), checkKeys(root)
}

// missingToCreate returns what a workload needs and the content lacks.
func missingToCreate(root *tree.Node) []string {
	if !root.Ref().IsWorkload() {
		return nil
	}
	var missing []string
	for _, path := range []string{"spec.selector", "spec.template.metadata.labels", "spec.template.spec.containers"} {
		if object.IsZero(root.Get(strings.Split(path, ".")...).Content()) {
			missing = append(missing, path+" is missing")
		}
	}
	if containers := root.Get("spec", "template", "spec", "containers"); containers != nil {
		for _, c := range containers.Children {
			if c.Get("image") == nil {
				missing = append(missing, c.Path()+".image is missing")
			}
		}
	}
	return missing
}

// checkKeys refuses items that no apply can tell apart, though a create lets them in.
func checkKeys(root *tree.Node) error {
	var problems []string
	root.Walk(func(n *tree.Node) bool {
		if n.Item && strings.HasSuffix(n.Name, tree.DuplicateMark) {
			problems = append(problems, strings.TrimRight(n.PublicPath(), tree.DuplicateMark)+" is declared more than once")
		}
		if name, keyed := n.Key["name"]; keyed && name == nil && n.Rule != kinds.NoRule {
			problems = append(problems, fmt.Sprintf("an item of %s has no name", n.Parent.Path()))
		}
		return true
	})
	if len(problems) > 0 {
		return &object.InvalidError{Problems: problems}
	}
	return nil
}

// mark puts the marker in an object's own labels, never in a pod template's.
func mark(root *tree.Node, marks object.Marks, m adopt.Marker) {
	for name, value := range marks.Labels(m) {
		root.SetMetadata("labels", name, value)
	}
}

// CheckImmutable returns an [object.ImmutableError] if a workload's selector or a binding's
// role would change. They are the most common cases by far, and need no server.
func CheckImmutable(old, content map[string]any, createOnly []object.Path) error {
	ref := object.RefOf(content)
	path, rule := kinds.Of(ref).Immutable, kinds.RulesOf(ref)
	if path == nil {
		return nil
	}
	for _, name := range path {
		rule = rule.Child(name)
	}
	before, after := object.Get(old, path...), object.Get(withLiveValues(content, old, createOnly, tree.Parse), path...)
	if object.IsZero(before) || object.IsZero(after) || object.ContainsUnknown(after) {
		return nil
	}
	if a, b := rule.WithoutDefaults(before), rule.WithoutDefaults(after); rule.Covers(a, b) && rule.Covers(b, a) {
		return nil
	}
	return &object.ImmutableError{Field: strings.Join(path, "."), Live: Show(before), Declared: Show(after)}
}
