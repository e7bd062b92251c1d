package bundle

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// A bundle that takes a Helm release over hides its records until the bundle is destroyed.

func (b Bundle) history(name string) record.History {
	return record.History{Client: b.Client.API, Namespace: b.Namespace, Name: name}
}

// planTakeOver names the objects of the Helm release that the content lacks.
func (p planner) planTakeOver(ctx context.Context, plan *Plan) error {
	records, err := p.history(p.Config.HelmRelease).Read(ctx)
	if err != nil || len(records) == 0 || records[0].Hidden {
		return err
	}
	if status := records[0].Status; status.IsBusy() {
		return fmt.Errorf("the Helm release %q has the status %s. Wait until Helm has finished, or run helm rollback", p.Config.HelmRelease, status)
	}
	plan.HelmRelease = p.Config.HelmRelease
	seen := map[string]bool{}
	for _, revision := range records {
		for _, d := range revision.Objects {
			if m := p.memberFor(d.Ref); (m == nil || m.wanted == nil) && !seen[d.Ref.Key()] {
				plan.OnlyInRelease, seen[d.Ref.Key()] = append(plan.OnlyInRelease, d.Ref), true
			}
		}
	}
	return nil
}

// hiddenReleases returns those that the bundle has hidden, or is about to. A duplicate,
// a rename and an import inherit them.
func (s *survey) hiddenReleases() []string {
	var names []string
	for claim, section := range s.group.Loaded() {
		if claim == s.group.Claim || s.State.Claim == "" {
			names = append(names, strings.Fields(section.Replaces)...)
		}
	}
	return names
}

// releasesAtDestroy returns the hidden releases that a destroy ends, and whether their
// objects stay. It returns none if another resource has taken the members over.
func (s *survey) releasesAtDestroy() (names []string, stay bool) {
	for _, m := range s.members {
		switch m.change.Action {
		case apply.Leave:
			return nil, false
		case apply.Release, apply.Restore:
			// Helm too leaves these when it uninstalls a release.
			stay = stay || m.stage > kinds.Definitions && m.whyProtected() == ""
		}
	}
	return s.hiddenReleases(), stay
}

// endReleases never leaves Helm locked out: it gets the records of objects that stay, and
// those of deleted ones go too.
func (s *survey) endReleases(ctx context.Context) error {
	names, stay := s.releasesAtDestroy()
	for _, name := range names {
		end := s.history(name).Delete
		if stay {
			end = s.history(name).Show
		}
		if err := s.retry(ctx, end); err != nil {
			return err
		}
	}
	return nil
}
