package merge

import (
	"slices"
	"strings"
	"sync"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// removeDropped removes, at and below n, what was declared and no longer is.
func (e merger) removeDropped(prior, declared, n *tree.Node) {
	if n == nil || e.declared.leftAlone.has(n) && n.Form == tree.Leaf {
		return
	}
	restorer := e.request.Restorer
	switch {
	case e.prior.appended.has(n):
		if restorer == nil {
			n.Value, e.removes = object.WithoutItems(n.Items(), without(prior, declared.Items()), n.MatchesItem), true
		}
		return
	case declared != nil:
	case n.IsKey(), n.Form != tree.List && isRequired(n), n.Form == tree.Leaf && slices.Contains(n.Parent.Rule.Needs, n.Name),
		restorer != nil && restorer.WasFound(n):
		return
	case e.goesWhole(prior, n):
		e.remove(n)
		return
	case n.Ref().IsCustom() && len(prior.Children) > 0 && e.dropFromCustom(prior, n):
		return
	}
	for _, child := range prior.Children {
		e.removeDropped(child, declared.Get(child.Name), n.Get(child.Name))
	}
	if declared == nil && n.Form != tree.Leaf && len(n.Children) == 0 {
		e.remove(n)
	}
}

// settleKeptByServer is for the removed fields that the server would silently keep.
// Each gets its default, or else the edit is refused.
func (e merger) settleKeptByServer() (err error) {
	e.Live.Root.Walk(func(n *tree.Node) bool {
		if !n.Rule.Sticky && n.Rule.Permanent == nil {
			return true
		}
		parent := e.Merged.Counterpart(n.Parent)
		switch removed := parent.Get(n.Name) == nil; {
		case parent == nil:
		case n.Rule.Sticky && removed && !n.IsDefault():
			parent.Add(parent.NewField(n.Name, n.Rule.Defaults[0]))
		case n.Rule.Permanent != nil && (removed || e.becomesPlaceholder(n)) && n.Rule.Permanent(n.Value, parent.Fields()):
			err = &object.ImmutableError{Field: n.Path(), Live: Show(n.Value), Declared: Show(nil)}
		}
		return false
	})
	return err
}

// becomesPlaceholder reports whether a value that was declared is now left to the server.
func (e merger) becomesPlaceholder(n *tree.Node) bool {
	if e.prior.root.Counterpart(n) == nil || e.request.Restorer != nil || pathsIn(e.Live.Root, e.request.CreateOnly).covers(n) {
		return false
	}
	return e.declared.leftAlone.has(n)
}

// goesWhole reports whether a dropped node takes with it what others have added.
func (e merger) goesWhole(prior, n *tree.Node) bool {
	switch {
	case n.Form == tree.Leaf, isReplacedWhole(n):
		return true
	case !n.Item:
		return n.Rule.Unit && wasEnough(prior, n)
	case n.Rule.Required && len(n.Parent.Children) == 1 && e.declared.root.Counterpart(n.Parent) == nil:
		return false // A pod's last container.
	case !hasMore(n, prior):
		return true
	}
	// An item goes whole only if enough had been declared to create it.
	onlyKeys := !slices.ContainsFunc(prior.Children, func(child *tree.Node) bool { return !child.IsKey() })
	return !n.Ref().IsCustom() && !onlyKeys && wasEnough(prior, n)
}

// wasEnough reports whether prior has all that n needs in order to be created.
func wasEnough(prior, n *tree.Node) bool {
	return !slices.ContainsFunc(n.Rule.Needs, func(name string) bool {
		return n.Get(name) != nil && (prior.Get(name) == nil || !wasEnough(prior.Get(name), n.Get(name)))
	})
}

// hasMore reports whether n has a field that prior lacks, other than a default.
func hasMore(n, prior *tree.Node) bool {
	return len(extras(prior, n)) > 0 || slices.ContainsFunc(prior.Children, func(child *tree.Node) bool {
		return n.Get(child.Name) != nil && hasMore(n.Get(child.Name), child)
	})
}

// dropFromCustom asks the server about a dropped item or map of a custom resource,
// since only the server knows its defaults and its required fields. It reports false
// if the declared fields can simply go one by one.
func (e merger) dropFromCustom(prior, n *tree.Node) bool {
	if !hasMore(n, prior) || e.request.Try == nil {
		return false
	}
	alone := e.Start.Copy()
	alone.Put(prior)
	stored, notEnough := e.request.Try(alone)
	if stored != nil && kinds.NoRule.Equal(stored.Counterpart(n).Content(), n.Content()) {
		e.remove(n) // All else in it is a default.
		return true
	}
	rest := e.Start.Copy()
	for _, child := range prior.Children {
		if child.Form == tree.Leaf && !child.IsKey() {
			rest.Counterpart(child).Remove()
		}
	}
	if _, invalid := e.request.Try(rest); invalid == nil {
		return false
	}
	if notEnough == nil { // Otherwise neither part is valid alone, and all of it stays.
		e.remove(n)
	}
	return true
}

// isRequired reports whether a node stays when it is no longer declared. It cannot
// be absent, so the declaration has only become partial.
func isRequired(n *tree.Node) bool {
	if n.Rule.Required && !n.Item {
		return true
	}
	spec := n.Root().Get("spec")
	return n.InPod() && n.Parent == spec.Get("template", "metadata", "labels") && spec.Get("selector", "matchLabels", n.Name) != nil
}

// excludedBy returns a test of whether a declared node, which may be nil, rules out an
// undeclared child of the live one.
func excludedBy(declared *tree.Node) func(child *tree.Node) bool {
	content := sync.OnceValue(declared.Content)
	return func(child *tree.Node) bool {
		if child.Item && declared.Get(strings.TrimRight(child.Name, tree.DuplicateMark)) != nil {
			return true // An apply folds the repeats of an item that it names.
		}
		return declared != nil && declared.Rule.Excludes != nil && declared.Rule.Excludes(content(), child.Name, child.Content())
	}
}
