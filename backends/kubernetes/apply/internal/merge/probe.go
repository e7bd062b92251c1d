package merge

import (
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// Probes returns the contents whose dry-run apply would settle how the live object
// merges, where its managedFields leave a doubt that matters to this declaration.
//
// Every list matters to a record of old values, which is read long after it was written.
func (d Declaration) Probes(live *tree.Live, forRecord bool) []map[string]any {
	parsed := d.parse(live)
	var probes []map[string]any
	if parsed.root.Contains(func(n *tree.Node) bool { return mayLose(n, live.Root.Counterpart(n)) }) ||
		forRecord && live.Root.Contains(func(n *tree.Node) bool { return n.Guessed && mayBeKeyed(n) }) {
		probes = append(probes, live.Root.Fields())
	}
	isNewList := func(n *tree.Node) bool { return mayBeKeyed(n) && len(live.Root.Counterpart(n).Items()) == 0 }
	if parsed.root.Contains(func(n *tree.Node) bool { return n.Item && n.Guessed || forRecord && isNewList(n) }) {
		probes = append(probes, parsed.root.Fields())
	}
	return probes
}

// mayBeKeyed reports whether n has items, and no rule says that they are replaced together.
func mayBeKeyed(n *tree.Node) bool {
	return n.Form == tree.Leaf && len(n.Items()) > 0 && n.Rule == kinds.NoRule && !n.Atomic && !n.InPod()
}

// mayLose reports whether a wrong guess about a live node could remove a part of it.
func mayLose(n, live *tree.Node) bool {
	if live == nil || !live.Guessed {
		return false
	}
	return len(extras(n, live)) > 0 || len(live.Items()) > 0 && !n.Rule.Equal(n.Content(), live.Content())
}
