package ovh_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
)

func TestTakeOverMoves(t *testing.T) {
	inWorldsWithConflicts(t, []int{400, 409}, func(w *world) {
		w.ifExists = adopt.TakeOver
		for _, ref := range []ovh.Ref{project, nic, block} { // Each way to find the holder.
			w.Attach(other, member(ref))
			w.ensure(ref, adopt.Adopted)
		}
		w.expectTasks(6)
	})
}

func TestMoveSurvivesAFaultAtEveryRequest(t *testing.T) {
	for ref, fault := range map[ovh.Ref]faults.Fault{project: faults.Status(503), block: faults.LoseReply()} {
		atEveryRequest(t, fault, func(w *world) {
			w.ifExists = adopt.TakeOver
			w.Attach(other, member(ref))
			w.ensure(ref, adopt.Adopted)
			w.expectTasks(2)
		})
	}
}

func TestMoveThatCannotAttachDoesNotDetach(t *testing.T) {
	for name, spoil := range map[string]func(*world){
		"no permission to attach":            func(w *world) { w.Deny("vrack:apiovh:cloudProject/attach") },
		"no permission to detach":            func(w *world) { w.Deny("vrack:apiovh:cloudProject/detach") },
		"key may not POST":                   func(w *world) { w.DenyCalls("POST /vrack") },
		"key may POST to the old vRack only": func(w *world) { w.DenyCalls("POST /vrack/" + vrack) },
		"any other 403":                      func(w *world) { w.Configure(func(o *ovhtest.Options) { o.ConflictStatus = http.StatusForbidden }) },
		"expired member":                     func(w *world) { w.Expire(project.Member) },
		"expired vRack":                      func(w *world) { w.Expire(vrack) },
		"unknown vRack":                      func(w *world) { w.RemoveVRack(vrack) },
		"unknown route":                      func(w *world) { w.faults.Always(faults.Method("POST"), faults.Status(http.StatusNotFound)) },
	} {
		t.Run(name, func(t *testing.T) {
			inBothErrorForms(t, slow, func(w *world) {
				w.ifExists = adopt.TakeOver
				w.Attach(other, member(project))
				spoil(w)
				expectError(w.t, w.create(project), "answered 4")
				w.expectTasks(0)
			})
		})
	}
}

// afterDetach matches requests from the first DELETE on.
func (w *world) afterDetach(match faults.Match) faults.Match {
	detached := false
	return func(r faults.Request) bool {
		detached = detached || r.Method == http.MethodDelete
		return detached && match(r)
	}
}

func TestMoveThatFailsHalfwayIsUndone(t *testing.T) {
	failing := func(match faults.Match, status int) func(*world) {
		return func(w *world) { w.faults.Always(w.afterDetach(match), faults.Status(status)) }
	}
	for want, spoil := range map[string]func(*world){
		"cancelled task 7003": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Cancelled) },
		"task 7003 has ended": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Vanished) },
		"cancelled task 7002": func(w *world) { w.NextTasks(ovhtest.Cancelled) },
		"answered 400":        failing(faults.On("POST", vrack), http.StatusBadRequest),
		"answered 503":        failing(faults.On("POST", vrack), http.StatusServiceUnavailable),
		"answered 500":        failing(faults.On("GET", vrack), http.StatusInternalServerError),
		"answered 403":        failing(faults.On("GET", vrack), http.StatusForbidden),
		"timed out":           func(w *world) { w.timeout = taskTime / 2 },
	} {
		t.Run(want, func(t *testing.T) {
			inWorld(t, ovhtest.Options{TaskDuration: taskTime, KeepFinished: time.Hour}, func(w *world) {
				w.region = "eu-west-rbx"
				w.ensure(block.In(other), adopt.Created)
				spoil(w)
				w.ifExists, w.region = adopt.TakeOver, ""
				expectError(w.t, w.create(block), "It is in vRack pn-2000, as before", want)
				w.expectIn(other, block)
				w.region, w.timeout = "eu-west-rbx", time.Hour
				w.ensure(block.In(other), adopt.Adopted)
			})
		})
	}
}

func TestMoveStoppedAtAnyMomentEndsInAVRack(t *testing.T) {
	for _, opts := range []ovhtest.Options{{}, {EarlyMembership: true}, {NullTargetDomain: true}} {
		opts.TaskDuration = 5 * time.Second
		for after := time.Duration(1); after < 3*opts.TaskDuration; after += 700 * time.Millisecond {
			inWorld(t, opts, func(w *world) {
				w.ifExists = adopt.TakeOver
				w.Attach(other, member(project))
				ctx, r := w.resource(project)
				ctx, interrupt := context.WithCancel(ctx)
				defer time.AfterFunc(after, interrupt).Stop()
				want := vrack
				if _, err := r.Create(ctx); err != nil {
					want = other
					if len(w.Writes()) > 0 {
						expectError(w.t, err, "interrupted", "It is in vRack pn-2000, as before")
					}
				}
				w.expectIn(want, project)
				time.Sleep(time.Minute) // No task is left that would change it.
				w.expectIn(want, project)
			})
		}
	}
}

func TestMoveThatCannotBeUndoneSaysWhereTheMemberIs(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"It may be in no vRack now": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Cancelled, ovhtest.Cancelled) },
		"It is in no vRack until task 7002 has attached it to vRack pn-1000": func(w *world) {
			w.NextTasks(ovhtest.Done, ovhtest.Stuck)
		},
		"It is now in vRack pn-3000": func(w *world) {
			w.AddVRack("pn-3000")
			w.faults.Once(w.afterDetach(faults.Method("POST")), faults.Before(func() { w.Attach("pn-3000", member(project)) }))
		},
	} {
		inWorld(t, ovhtest.Options{KeepFinished: time.Hour}, func(w *world) {
			w.ifExists = adopt.TakeOver
			w.Attach(other, member(project))
			spoil(w)
			expectError(w.t, w.create(project), want)
		})
	}
}
