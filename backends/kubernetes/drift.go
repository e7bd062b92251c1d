package kubernetes

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// Adjustments are the declared fields that the server did not store as they were
// last sent, by path: "absent", or a digest of what it stored instead. It omits
// most zero values, drops what a feature gate forbids, and lets admission rewrite
// the rest. None of that is drift, as writing again would not change it.
type Adjustments map[string]string

const absent = "absent"

func fingerprint(n *node, live *unstructured.Unstructured) string {
	if n == nil {
		return absent
	}
	text, _ := json.Marshal(n.content())
	sum := sha256.Sum256(append([]byte(live.GetUID()), text...))
	return hex.EncodeToString(sum[:8])
}

// mismatches calls visit for each topmost declared node that the live one, which
// may be nil, does not satisfy.
func mismatches(declared, live *node, visit func(declared, live *node)) {
	switch {
	case declared.form == leaf || live == nil || live.form != declared.form:
		if declared.form == keyedList && len(declared.kids) == 0 && live != nil {
			return // An empty keyed list asks for no item to go.
		}
		if !declared.satisfiedBy(live) {
			visit(declared, live)
		}
	default:
		for _, kid := range declared.kids {
			mismatches(kid, live.get(kid.name), visit)
		}
	}
}

// adjustmentsIn compares what was sent with what was stored. It also returns the
// paths worth a warning: all but those where nothing was lost.
func adjustmentsIn(sent map[string]any, stored *unstructured.Unstructured) (a Adjustments, dropped, rewritten []string) {
	s := shapeOf(stored)
	a = Adjustments{}
	mismatches(parse(sent, s), parse(stored.Object, s), func(declared, live *node) {
		a[declared.path()] = fingerprint(live, stored)
		switch {
		case live == nil && declared.contains(meansSomething):
			dropped = append(dropped, declared.path())
		case live != nil && !object.IsZero(declared.content()):
			rewritten = append(rewritten, declared.path())
		}
	})
	return a, dropped, rewritten
}

// Drift is a declaration as the live object now has it.
type Drift struct {
	// Content has the declared fields and no others. Each keeps its declared
	// spelling unless it has really changed. A Secret's changed values are masked.
	Content map[string]any
	Changed bool
	// ByProvider says that this provider may have made a change that state does not
	// know of, in a run that was killed or failed. Nothing records who removed a
	// field or reordered a list, so those count.
	ByProvider bool
}

// drift projects the live object on to the declared one.
func drift(declared map[string]any, live *unstructured.Unstructured, createOnly []Path, adjusted Adjustments) Drift {
	s := shapeOf(live)
	liveTree := parse(readAsDeclared(live.Object, declared, createOnly), s)
	tree := parse(declared, s)
	var d Drift
	var changed []*node
	mismatches(tree, liveTree, func(declared, now *node) {
		if declared.path() == "apiVersion" || adjusted[declared.path()] == fingerprint(now, live) {
			return
		}
		d.Changed, changed = true, append(changed, now)
		if now == nil {
			declared.remove()
		} else {
			declared.become(now)
		}
	})
	tree.walk(func(n *node) bool {
		if n.form == keyedList && reorder(n, liveTree.counterpart(n)) {
			d.Changed, d.ByProvider = true, true
		}
		return true
	})
	if d.Changed && !d.ByProvider {
		owners := annotate(liveTree, live)
		d.ByProvider = slices.ContainsFunc(changed, func(n *node) bool { return n == nil || n.contains(owners.ours) })
	}
	d.Content = tree.object()
	return d
}

// reorder puts the items of a list in the order that they have in another, if
// that has them all. It reports whether any moved.
func reorder(list, other *node) bool {
	if other == nil {
		return false
	}
	want := sharedNames(other, list)
	if len(want) != len(list.kids) || slices.Equal(want, sharedNames(list, other)) {
		return false
	}
	for i, name := range want {
		list.kids[i] = list.index[name]
	}
	return true
}
