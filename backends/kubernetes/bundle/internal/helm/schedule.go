package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/kinds"
)

// Status is how far a step has come.
type Status string

// The values of [Status].
const (
	Due     Status = "due"
	Started Status = "started" // The object that is there now was written for this step.
	GivenUp Status = "failed"
	Done    Status = "done"
	Passed  Status = "passed" // Done, and a later step has used the object since.
)

// Candidate is a hook that may run. Several may name one object.
type Candidate struct {
	Hook *Hook
	// Key names the object.
	Key string
	// Run tells this event from earlier ones. It is empty if the object is also an ordinary
	// one, whose steps are not noted and count as done.
	Run string
	// LastRun is the [Step.Progress] that was last stored for the object.
	LastRun string
}

// Step is one hook in one phase.
type Step struct {
	Candidate int // Its position in the argument of [Schedule].
	Phase     Phase
	Status    Status
	// Needed says that the object must be written. That is also so for a step that is done,
	// if a later one may use its object, or if that should stay.
	Needed bool

	name string
}

// IsDone reports whether the hook has already run in this phase.
func (s Step) IsDone() bool { return s.Status == Done || s.Status == Passed }

// Progress is the text to store for the object when the step reaches a status. With it, a
// later [Schedule] continues where this one stopped.
func (s Step) Progress(status Status) string {
	if status == Done {
		return s.name
	}
	return s.name + " " + string(status)
}

// IsUnfinished reports whether a [Step.Progress] is of a step that began and did not succeed.
func IsUnfinished(progress string) bool { return strings.Contains(progress, " ") }

// Schedule returns the steps of an event, in the order in which they run: by phase, weight,
// name and kind.
func Schedule(e Event, candidates []Candidate) []Step {
	var steps []Step
	names := map[string][]string{} // Those of each object's steps.
	for _, phase := range []Phase{e.Pre(), e.Post()} {
		for _, i := range inOrder(candidates, phase) {
			c := candidates[i]
			step := Step{Candidate: i, Phase: phase, name: c.Run}
			if earlier := len(names[c.Key]); earlier > 0 {
				step.name = fmt.Sprintf("%s/%d", c.Run, earlier+1)
			}
			steps, names[c.Key] = append(steps, step), append(names[c.Key], step.name)
		}
	}
	unfinished := map[Phase]bool{}
	for i, step := range steps {
		c := candidates[step.Candidate]
		steps[i].Status = c.statusOf(step.name, names[c.Key])
		unfinished[step.Phase] = unfinished[step.Phase] || !steps[i].IsDone()
	}
	for i, step := range steps {
		hook := candidates[step.Candidate].Hook
		steps[i].Needed = !step.IsDone() || hook.Stays() || !hook.IsTask() && unfinished[step.Phase]
	}
	return steps
}

func inOrder(candidates []Candidate, phase Phase) []int {
	var order []int
	for i, c := range candidates {
		if c.Hook.phases[phase] {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(i, j int) int {
		a, b := candidates[i].Hook, candidates[j].Hook
		return cmp.Or(cmp.Compare(a.weight, b.weight), cmp.Compare(a.ref.Name, b.ref.Name), kinds.CompareAsHelm(a.ref, b.ref))
	})
	return order
}

func (c Candidate) statusOf(name string, all []string) Status {
	last, status, _ := strings.Cut(c.LastRun, " ")
	switch {
	case c.Run == "":
		return Done
	case last == name:
		return cmp.Or(Status(status), Done)
	case slices.Index(all, last) > slices.Index(all, name):
		return Passed
	}
	return Due
}
