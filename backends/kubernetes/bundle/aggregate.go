package bundle

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// aggregatesFirst splits members into the rounds in which they are removed. A ClusterRole
// goes before those that it aggregates: when a part is deleted, the controller writes the
// aggregate, and that would create it again.
func aggregatesFirst(members []*member) (rounds [][]*member) {
	for len(members) > 0 {
		aggregates := filter(members, func(m *member) bool { return len(m.roleSelectors()) > 0 })
		isPart := func(m *member) bool {
			return slices.ContainsFunc(aggregates, func(a *member) bool { return a != m && a.aggregates(m) })
		}
		round, rest := filter(members, func(m *member) bool { return !isPart(m) }), filter(members, isPart)
		if len(round) == 0 { // Some aggregate one another.
			round, rest = aggregates, filter(members, func(m *member) bool { return len(m.roleSelectors()) == 0 })
		}
		rounds, members = append(rounds, round), rest
	}
	return rounds
}

func (m *member) isClusterRole() bool {
	return m.ref.Is("rbac.authorization.k8s.io", "ClusterRole") && m.live.Object != nil
}

func (m *member) roleSelectors() []map[string]any {
	if !m.isClusterRole() {
		return nil
	}
	return object.MapsIn(object.Get(m.live.Content(), "aggregationRule", "clusterRoleSelectors"))
}

func (m *member) aggregates(part *member) bool {
	return part.isClusterRole() && slices.ContainsFunc(m.roleSelectors(), func(content map[string]any) bool {
		var declared metav1.LabelSelector
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &declared) // The server has checked it.
		selector, err := metav1.LabelSelectorAsSelector(&declared)
		return err == nil && selector.Matches(labels.Set(part.live.Object.GetLabels()))
	})
}
