package merge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Summary is what a write would do, in words for a plan.
type Summary struct {
	Fields []string
	// SideEffects are the changes that a diff of the two declarations does not show.
	SideEffects []string
	// Stays are the fields that are no longer declared, and keep their value.
	Stays    []string
	Restarts []string // The changes that would replace running pods.
	RunsPods bool
	// Undeclared are the containers, env and volumes that would stay.
	Undeclared []string
	// NoEffect is what looks like a removal, and removes nothing. Each line says why.
	NoEffect []string
}

// Summarize compares a live object with what a write would make of it. Stored is the
// result of a dry run. Without one, the known defaults are left out of both sides.
// It also returns the change that each of the summary's fields is about.
func Summarize(live *tree.Live, merged, stored *tree.Node, in InStrings, showValues bool) (Summary, []tree.Change) {
	before, after := live.Root, stored
	if stored == nil {
		before, after = live.Parse(withoutDefaults(live.Root)), live.Parse(withoutDefaults(merged))
	}
	o, ref := live.Object.Object, live.Root.Ref()
	running := max(object.Int(o, "status", "replicas"), object.Int(o, "status", "currentNumberScheduled"))
	s := Summary{RunsPods: ref.IsWorkload() && running > 0}
	held := holdsRollout(after)
	behind := object.Int(o, "status", "updatedReplicas") < running

	var changes []tree.Change
	for _, c := range tree.Diff(before, after) {
		lines := in.describe(c, showValues && !ref.IsSecret())
		s.Fields, changes = append(s.Fields, lines...), append(changes, slices.Repeat([]tree.Change{c}, len(lines))...)
		if s.RunsPods && !held && (c.Node().InPod() || behind && c.Node().Path() == "spec.paused") {
			s.Restarts = append(s.Restarts, lines...)
		}
	}
	return s, changes
}

func withoutDefaults(root *tree.Node) map[string]any {
	content, _ := kinds.AsStored(root.Fields())
	content, _ = root.Rule.WithoutDefaults(content).(map[string]any)
	return content
}

func describe(c tree.Change, showValues bool) string {
	path := c.Node().PublicPath()
	switch {
	case c.Reordered:
		return path + " (order)"
	case showValues:
		return c.Node().Path() + ": " + Show(c.Before.Content()) + " -> " + Show(c.After.Content())
	case c.After == nil:
		return path + " (removed)"
	}
	return path
}

// Show writes a value for a message.
func Show(value any) string {
	if value == nil {
		return "(none)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return redact.Truncate(strings.TrimSpace(text.String()))
}

// Summarize is [Summarize] for an edit, which also knows what was declared.
func (e *Edit) Summarize(stored *tree.Node, showValues bool) Summary {
	s, changes := Summarize(e.Live, e.Merged, stored, e.inStrings, showValues)
	for i, c := range changes {
		if e.prior.root != nil && !e.isInDiff(c) {
			s.SideEffects = append(s.SideEffects, s.Fields[i])
		}
	}
	e.prior.root.Walk(func(n *tree.Node) bool {
		now := e.Merged.Counterpart(n)
		if now == nil || n.IsKey() || e.declared.leftAlone.has(n) || e.prior.appended.has(n) {
			return false
		}
		if n.Form == tree.Leaf && e.declared.root.Counterpart(n) == nil && n.Parent != n.Root().Get("metadata") &&
			kinds.NoRule.Equal(now.Value, e.Live.Root.Counterpart(n).Content()) {
			s.Stays = append(s.Stays, n.PublicPath())
		}
		return true
	})
	e.Merged.Walk(func(n *tree.Node) bool {
		if !n.Item || e.declared.root.Counterpart(n) != nil {
			return true
		}
		if n.InPod() && slices.Contains([]string{"containers", "initContainers", "env", "volumes"}, n.Parent.Name) {
			s.Undeclared = append(s.Undeclared, n.Path())
		}
		return false
	})
	s.NoEffect = e.withNoEffect()
	return s
}

func (e *Edit) withNoEffect() []string {
	var lines []string
	for _, p := range e.request.Remove {
		if holderOf(e.Start, p) == nil {
			lines = append(lines, p.String()+" (the object has nothing at this path)")
		}
	}
	e.Live.Parse(e.request.Content).Walk(func(n *tree.Node) bool {
		if now := e.Merged.Counterpart(n); n.IsAbsent() && !object.IsZero(now.Content()) && !now.Rule.HasUserKeys() {
			lines = append(lines, n.Path()+" (null does not remove a field; list its path in remove)")
		}
		return true
	})
	return lines
}

// isInDiff reports whether a reader of the two declarations would expect a change.
func (e *Edit) isInDiff(c tree.Change) bool {
	n := c.Node()
	before, after := e.prior.root.Counterpart(n), e.declared.root.Counterpart(n)
	switch {
	case before == nil && after == nil && n.Rule.Alias != "" &&
		cmp.Or(e.prior.root.Counterpart(n.Parent).Get(n.Rule.Alias), e.declared.root.Counterpart(n.Parent).Get(n.Rule.Alias)) != nil:
		return true
	case before == nil && after == nil:
		// Defaults come and go with the fields around them.
		return (c.Before == nil || c.Before.IsDefault()) && (c.After == nil || c.After.IsDefault())
	case after == nil:
		return c.After == nil && !hasMore(c.Before, before) || c.After != nil && c.After.IsDefault() || e.prior.appended.has(n)
	}
	return !isUnchanged(after, before) && !e.Live.Root.Counterpart(n).Contains(func(live *tree.Node) bool {
		return before == nil && live.Form == tree.Leaf && len(live.Items()) > 0 && !e.declared.appended.has(after) // It replaces a list that was not ours.
	})
}

// Mentioned returns the undeclared fields, beside declared ones, that a refusal by the
// server names. They are what stands in the way, rather than the declaration.
func (e *Edit) Mentioned(refusal string) []string {
	words := sets.New(strings.FieldsFunc(strings.ToLower(refusal), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })...)
	var found []string
	e.Merged.Walk(func(n *tree.Node) bool {
		if e.declared.root.Counterpart(n) != nil {
			return true
		}
		if words.Has(strings.ToLower(n.Name)) && !n.IsDefault() && n.Contains(func(n *tree.Node) bool { return len(n.Owners) > 0 }) {
			found = append(found, n.Path())
		}
		return false
	})
	return found
}
