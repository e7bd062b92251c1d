package bundle

import (
	"context"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Accepted has a digest of each new member whose dry run the server has accepted, with no
// warning. It has none of a member with secret values, so it may be stored anywhere.
type Accepted []string

// acceptance is the member's entry in [Accepted], or "" if it can have none.
func (p planner) acceptance(m *member) string {
	if m.change.Action != apply.Create || m.isHook() || m.isSensitive() || m.ref.IsSecret() {
		return ""
	}
	return digest(p.Client.API.Server(), m.change.Spec.Content)
}

// checkAll makes the members' dry runs. Of those that were accepted a moment ago, it repeats
// one for each kind and namespace, since permissions, quotas and webhooks may have changed.
// The rest need none if that one is accepted again.
func (p planner) checkAll(ctx context.Context, members []*member) (Accepted, error) {
	earlier := slices.Sorted(slices.Values(p.Accepted))
	entries := make(map[*member]string, len(members))
	samples, followers := map[object.Ref]*member{}, map[*member][]*member{}
	var first, second []*member
	for _, m := range members {
		entries[m] = p.acceptance(m)
		collection := m.ref
		collection.Name = ""
		_, accepted := slices.BinarySearch(earlier, entries[m])
		switch sample := samples[collection]; {
		case !accepted || entries[m] == "":
			first = append(first, m)
		case sample == nil:
			samples[collection], first = m, append(first, m)
		default:
			followers[sample] = append(followers[sample], m)
		}
	}
	if err := each(ctx, first, p.check); err != nil {
		return nil, err
	}
	for sample, others := range followers {
		if !sample.isAccepted() {
			second = append(second, others...)
			continue
		}
		for _, m := range others {
			m.change.Checked = true
		}
	}
	err := each(ctx, second, p.check)
	var accepted Accepted
	for _, m := range slices.Concat(first, second) {
		if entries[m] != "" && m.isAccepted() {
			accepted = append(accepted, entries[m])
		}
	}
	return accepted, err
}

func (m *member) isAccepted() bool { return m.change.Checked && len(m.change.Warnings) == 0 }
