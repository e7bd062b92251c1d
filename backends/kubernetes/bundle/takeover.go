package bundle

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// takeOver hides the records of the releases that a bundle has taken from Helm, until the
// bundle is destroyed. See [Config.HelmRelease].
type takeOver struct {
	history func(name string) record.History
	roster  *roster
	group   *adopt.Group[apply.Item]
	cluster reader
}

func newTakeOver(s *survey) takeOver {
	return takeOver{history: s.history, roster: s.roster, group: s.group, cluster: s}
}

func (b Bundle) history(name string) record.History {
	return record.History{Client: b.Client.API, Namespace: b.Namespace, Name: name}
}

// plan names the objects of the Helm release that the content lacks.
func (t takeOver) plan(ctx context.Context, name string, plan *Plan) error {
	history := t.history(name)
	records, err := history.Read(ctx)
	if err != nil || len(records) == 0 || records[0].Hidden {
		return err
	}
	if status := records[0].Status; status.IsBusy() {
		return fmt.Errorf("the Helm release %q has the status %s. Wait until Helm has finished, or run helm rollback", name, status)
	}
	plan.HelmRelease = name
	seen := map[string]bool{}
	for _, revision := range records {
		for _, d := range revision.Objects {
			if m := t.roster.memberFor(d.Ref, history.Namespace); (m == nil || m.wanted == nil) && !seen[d.Ref.Key()] {
				plan.OnlyInRelease, seen[d.Ref.Key()] = append(plan.OnlyInRelease, d.Ref), true
			}
		}
	}
	return nil
}

// hidden returns the releases that the bundle has hidden, or is about to. A duplicate,
// a rename and an import inherit them.
func (t takeOver) hidden() []string {
	var names []string
	for claim, section := range t.group.Loaded() {
		if claim == t.group.Claim || t.roster.state.Claim == "" {
			names = append(names, strings.Fields(section.Replaces)...)
		}
	}
	return names
}

// atDestroy returns the hidden releases that a destroy ends, and whether their
// objects stay. It returns none if another resource has taken the members over.
func (t takeOver) atDestroy() (names []string, stay bool) {
	for _, m := range t.roster.members {
		switch m.change.Action {
		case apply.Leave:
			return nil, false
		case apply.Release, apply.Restore:
			// Helm too leaves these when it uninstalls a release.
			stay = stay || m.stage > kinds.Definitions && m.whyProtected() == ""
		}
	}
	return t.hidden(), stay
}

// end never leaves Helm locked out: it gets the records of objects that stay, and
// those of deleted ones go too.
func (t takeOver) end(ctx context.Context) error {
	names, stay := t.atDestroy()
	for _, name := range names {
		end := t.history(name).Delete
		if stay {
			end = t.history(name).Show
		}
		if err := t.cluster.retry(ctx, end); err != nil {
			return err
		}
	}
	return nil
}
