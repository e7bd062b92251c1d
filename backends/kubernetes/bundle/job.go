package bundle

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/readiness"
)

// A Job that is no hook runs once for each change of its manifest. The inventory and the
// state each note a run that completes, so that it counts after the Job is gone.

// runName tells one run of a Job from the next.
func (m *member) runName() string { return digest(m.wanted.content) }

// hasRun reports whether the member is a Job whose current run is done.
func (s *survey) hasRun(m *member) bool {
	if !m.ref.IsJob() || m.mustRunAgain() {
		return false
	}
	names := []string{m.runName()}
	if !m.edited() { // It may only be written differently now.
		if m.state.Ran {
			return true
		}
		names = append(names, digest(m.applied.content))
	}
	for claim, section := range s.group.Loaded() {
		if slices.Contains(names, section.Members[m.Key].LastRun) && (claim == s.group.Claim || s.State.Claim == "") {
			return true
		}
	}
	return false
}

// mustRunAgain reports whether a Job's run was lost with its namespace, whatever the inventory notes.
func (m *member) mustRunAgain() bool {
	return m.state.Drift == Missing && !m.live.Exists() && !m.isHook()
}

func (m *member) hasCompleted() bool { return m.Found != nil && readiness.IsCompleteJob(m.live.Object) }

// whyRunAgain says why a completed Job must be created again, or returns "".
func (s *survey) whyRunAgain(m *member, change apply.Change) string {
	switch {
	case !m.live.Exists() || !m.hasCompleted() || s.hasRun(m):
		return ""
	case change.Action == apply.Update && len(change.Fields) > 0:
		return "its manifest changed"
	}
	return ""
}

// digest is short, because the inventory holds one for each Job.
func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // They were decoded from JSON.
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
