package merge

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Forecast returns the fields that a write of wanted changes, and whether that replaces
// pods. It needs no live object: refreshed is the applied content as a refresh found it.
func Forecast(applied Declaration, refreshed map[string]any, wanted Declaration, showValues bool) (fields []string, restarts bool) {
	parse := func(content map[string]any) *tree.Node {
		root := tree.Parse(secret.FoldStringData(secret.Unseal(content, wanted.Content)))
		removeNulls(root)
		return root
	}
	was, now := parse(applied.Content), parse(refreshed)
	next := parse(withLiveValues(secret.FoldStringData(wanted.Content), secret.FoldStringData(refreshed), wanted.CreateOnly, tree.Parse))
	nowMeans, nextMeans := tree.Parse(withoutDefaults(now)), tree.Parse(withoutDefaults(next))
	for _, c := range tree.Diff(now, next) {
		n := c.Node()
		if n.Path() == "apiVersion" || !c.Reordered && n.Rule.Equal(nowMeans.Counterpart(n).Content(), nextMeans.Counterpart(n).Content()) {
			continue
		}
		text := describe(c, showValues && !next.Ref().IsSecret())
		if !n.Rule.Equal(was.Counterpart(n).Content(), now.Counterpart(n).Content()) {
			text += " (drift)"
		}
		fields, restarts = append(fields, text), restarts || n.InPod() || n.Path() == "spec.paused"
	}
	for _, p := range applied.CreateOnly {
		n := next.Find(secret.Steps(next.Ref(), p))
		if n != nil && !slices.ContainsFunc(wanted.CreateOnly, func(kept object.Path) bool { return kept.String() == p.String() }) {
			fields, restarts = append(fields, p.String()+" (no longer create-only)"), restarts || n.Contains((*tree.Node).InPod)
		}
	}
	return fields, restarts && next.Ref().IsWorkload() && !holdsRollout(next)
}

// holdsRollout reports whether a workload keeps its pods when their template changes.
func holdsRollout(root *tree.Node) bool {
	return root.Get("spec", "paused").Content() == true || root.Get("spec", "updateStrategy", "type").Content() == "OnDelete"
}
