package bundle

import "terraform-provider-ensure/backends/kubernetes/object"

// A Job runs once for each change of its manifest, and a hook's once for each change
// of the content. The inventory notes each run that completes, so that it counts
// after the Job is gone.

// runName tells one run of a Job from the next.
func (r *run) runName(m *member) string {
	if m.isHook() {
		return digest(r.contentDigest, m.nextRevision())
	}
	return digest(m.wanted.content)
}

// hasRun reports whether the member is a Job whose current run is done.
func (r *run) hasRun(m *member) bool {
	if !m.isJob() {
		return false
	}
	name := r.runName(m)
	for claim, holding := range r.group.Loaded() {
		if holding.Members[m.Key].Note == name && (claim == r.group.Claim || r.State.Claim == "") {
			return true
		}
	}
	return false
}

func (m *member) hasFailed() bool { return m.isJob() && m.hasCondition("Failed") }

func (m *member) hasCompleted() bool { return m.isJob() && m.hasCondition("Complete") }

func (m *member) hasCondition(name string) bool {
	for _, condition := range object.MapsIn(object.Get(m.live(), "status", "conditions")) {
		if condition["type"] == name && condition["status"] == "True" {
			return true
		}
	}
	return false
}

// whyRunAgain says why an existing Job must be created again, or returns "".
func (r *run) whyRunAgain(m *member) string {
	switch {
	case m.hasFailed():
		return "it failed"
	case !m.hasCompleted() || r.hasRun(m):
		return ""
	case m.isHook() && m.wanted.hook.RunsAt(r.event):
		return "it is a hook"
	case m.step.Action == Update && len(m.step.Changes) > 0:
		return "its manifest changed"
	}
	return ""
}
