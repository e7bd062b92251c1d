package kubernetes

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// edit is one write to a live object, worked out before anything is sent.
type edit struct {
	object *unstructured.Unstructured
	shape  *shape
	owners ownership

	live    *node
	sent    *node   // What is applied.
	doomed  []*node // The nodes of live that go.
	pruning bool
	unknown bool // Whether sent stands in for values that are not yet known.
}

func (t *Target) newEdit(live *unstructured.Unstructured, m adopt.Marker, adopting bool) (*edit, error) {
	content := keepingLive(t.declared, live.Object, t.desired.CreateOnly)
	e := &edit{object: live, shape: shapeOf(live), unknown: object.ContainsUnknown(content)}
	e.live = parse(live.Object, e.shape)
	e.owners = annotate(e.live, live)
	e.sent = parse(content, e.shape)
	settleUnknowns(e.sent, e.live)
	if err := checkKeys(e.sent); err != nil {
		return nil, err
	}

	var prior *node
	if !adopting && t.prior != nil {
		prior = parse(t.prior, e.shape)
		e.keepUnplanned(prior, drift(t.prior, live, t.desired.PriorCreateOnly, t.desired.Adjustments))
	}
	mark(e.sent, m)

	e.doomed = slices.Concat(undeclared(prior, e.sent, e.live), displaced(e.sent, e.live))
	if e.pruning = t.desired.Prune && prior == nil; e.pruning {
		e.doomed = append(e.doomed, e.owners.pruned(e.sent, e.live)...)
	}
	if owner := e.live.get("metadata", "labels", adopt.OwnerLabel); owner != nil && m.Owner == "" {
		e.doomed = append(e.doomed, owner)
	}
	e.doomed = slices.DeleteFunc(withAliases(e.doomed), func(n *node) bool {
		// A container that is still declared keeps its image, for it must have one.
		return n.name == "image" && n.form == leaf && n.parent.item && inPodTemplate(n)
	})
	e.keepUnspoken(prior)
	return e, nil
}

// settleUnknowns puts the live value, or nothing, in place of each unknown one.
func settleUnknowns(sent, live *node) {
	sent.walk(func(n *node) bool {
		unknownItem := n.form == keyedList && slices.ContainsFunc(n.kids, func(item *node) bool {
			return object.ContainsUnknown(item.key) || object.ContainsUnknown(item.value)
		})
		if !unknownItem && !object.ContainsUnknown(n.value) {
			return true
		}
		if now := live.counterpart(n); now != nil {
			n.become(now)
		} else {
			n.remove()
		}
		return false
	})
}

// checkKeys refuses items that no apply can tell apart, though a create lets them in.
func checkKeys(sent *node) error {
	var problems []string
	sent.walk(func(n *node) bool {
		if n.item && strings.HasSuffix(n.name, duplicateMark) {
			problems = append(problems, strings.TrimRight(n.path(), duplicateMark)+" is declared more than once")
		}
		if name, keyed := n.key["name"]; keyed && name == nil {
			problems = append(problems, fmt.Sprintf("an item of %s has no name", n.parent.path()))
		}
		return true
	})
	if len(problems) > 0 {
		return &InvalidError{Problems: problems}
	}
	return nil
}

// keepUnplanned leaves alone each field that the plan did not change and that
// someone else has changed since. An apply does only what its plan showed, and
// that is also how ignore_changes holds under a saved plan.
func (e *edit) keepUnplanned(prior *node, now Drift) {
	if !now.Changed {
		return
	}
	current := parse(now.Content, e.shape)
	e.sent.walk(func(n *node) bool {
		before, after := prior.counterpart(n), current.counterpart(n)
		if n.form == leaf && before != nil && after != nil && before.satisfiedBy(n) && n.satisfiedBy(before) && !before.satisfiedBy(after) {
			n.become(after)
		}
		return true
	})
}

// keepUnspoken guards the parts of a pod template that the server replaces whole,
// such as a nodeSelector, a secretKeyRef or the tolerations. Sent as declared, they
// would lose what the declaration does not speak of, and pods would restart.
func (e *edit) keepUnspoken(prior *node) {
	doomed := map[*node]bool{}
	for _, n := range e.doomed {
		doomed[n] = true
		if !e.pruning && inPodTemplate(n) && e.shape.replacesWhole(n.parent) {
			e.sent.reach(n.parent) // A field leaves such a map only if the rest is sent.
		}
	}
	e.sent.walk(func(n *node) bool {
		live := e.live.counterpart(n)
		if live == nil {
			return false
		}
		inSelector := n.parent.field() == "selector" // Immutable, even in the order of its values.
		if !inSelector && (e.pruning || !inPodTemplate(n)) {
			return true
		}
		before := prior.counterpart(n)
		switch {
		case n.form == leaf && n.satisfiedBy(live) && (prior == nil || before != nil && equal(before.content(), n.value, "", "")):
			n.become(live)
		case n.form == mapping && !inSelector && e.shape.replacesWhole(n):
			for _, kid := range live.kids {
				if n.get(kid.name) == nil && !doomed[kid] {
					n.add(kid.copy())
				}
			}
		}
		return true
	})
}

// mark puts the marker in an object's own labels, never in a pod template's.
func mark(root *node, m adopt.Marker) {
	labels := root
	for _, name := range []string{"metadata", "labels"} {
		if labels.get(name) == nil {
			labels.add(&node{name: name, form: mapping})
		}
		labels = labels.get(name)
	}
	for name, value := range map[string]string{adopt.ClaimLabel: m.Claim, adopt.OwnerLabel: m.Owner} {
		if labels.get(name).remove(); value != "" {
			labels.add(&node{name: name, value: value})
		}
	}
}

// merged is what the edit should leave, before the server fills in defaults.
func (e *edit) merged() *node {
	result := e.live.copy()
	for _, n := range e.doomed {
		result.counterpart(n).remove()
	}
	overlay(result, e.sent, e.shape)
	return result
}

func overlay(into, sent *node, s *shape) {
	for _, kid := range sent.kids {
		old := into.get(kid.name)
		if old == nil || kid.form == leaf || kid.form != old.form || len(kid.kids) > 0 && s.replacesWhole(kid) {
			into.add(kid.copy())
		} else {
			overlay(old, kid, s)
		}
	}
	if into.form == keyedList { // Declared items take their declared order.
		next := 0
		for i, kid := range into.kids {
			if sent.get(kid.name) != nil {
				into.kids[i] = into.index[sent.kids[next].name]
				next++
			}
		}
	}
}

// lostEmptyMap reports whether the server dropped a map that is declared as {}
// along with its last field, which a second apply mends. In a pod template an
// empty map means what its absence does, and is not worth another rollout.
func (e *edit) lostEmptyMap(stored *unstructured.Unstructured) bool {
	after := parse(stored.Object, e.shape)
	return slices.ContainsFunc(e.doomed, func(n *node) bool {
		holder := e.sent.counterpart(n.parent)
		return holder != nil && holder.form == mapping && len(holder.kids) == 0 && !freeMaps[holder.name] &&
			!inPodTemplate(holder) && after.counterpart(holder) == nil
	})
}

// leftovers returns the containers, env and volumes that stay though undeclared.
func (e *edit) leftovers() []string {
	var found []*node
	e.merged().get("spec", "template", "spec").walk(func(n *node) bool {
		if n.item && e.sent.counterpart(n) == nil {
			if slices.Contains([]string{"containers", "initContainers", "env", "volumes"}, n.field()) {
				found = append(found, n)
			}
			return false
		}
		return true
	})
	return paths(found)
}
