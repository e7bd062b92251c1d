package ovh_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestMemberOfAnotherVRackIsRefusedByName(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.AddVRack("pn-3000")
		for _, ref := range everyKind {
			w.Attach("pn-3000", member(ref))
			err := w.create(ref)
			if owned, ok := errors.AsType[*adopt.OwnerError](err); !ok || owned.Owner != "vRack pn-3000" {
				w.t.Fatalf("%s: got %v", ref.Kind, err)
			}
			expectIs(w.t, w.read(ref), wait.ErrNotFound)
			if err := w.destroy(ref); err != nil {
				w.t.Fatal(err)
			}
			w.expectIn("pn-3000", ref)
		}
		w.expectTasks(0)
	})
}

func TestProjectsAndInterfacesNameTheirOwnVRack(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.Deny("vrack:apiovh:get")
		for _, ref := range []ovh.Ref{project, nic, block} {
			w.Attach(other, member(ref))
		}
		expectError(w.t, w.create(project), other)
		expectError(w.t, w.create(nic), other)
		w.expectWrites(0)

		w.ifExists = adopt.TakeOver
		expectError(w.t, w.create(block), "already on a private network", "in no other vRack")
		w.expectIn(other, block)
	})
}

func TestAttachingNeedsNoOtherRoute(t *testing.T) {
	for _, fault := range []faults.Fault{faults.Status(http.StatusForbidden), faults.HTML(http.StatusGatewayTimeout)} {
		inWorld(t, slow, func(w *world) {
			w.faults.Always(faults.All(
				faults.Not(faults.PathContains("/auth/time")),
				faults.Not(faults.PathContains("/vrack/pn-1000/task")),
				faults.Not(faults.PathContains("/vrack/pn-1000/cloudProject")),
			), fault)
			w.ensure(project, adopt.Created)
			w.remove(project)
		})
	}
}

func TestTakeOverMoves(t *testing.T) {
	inEveryWorld(t, func(w *world) {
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
		"no right to attach": func(w *world) { w.Deny("vrack:apiovh:cloudProject/attach") },
		"no right to detach": func(w *world) { w.Deny("vrack:apiovh:cloudProject/detach") },
		"expired member":     func(w *world) { w.Expire(project.Member) },
		"expired vRack":      func(w *world) { w.Expire(vrack) },
		"unknown vRack":      func(w *world) { w.RemoveVRack(vrack) },
		"unknown route":      func(w *world) { w.faults.Always(faults.Method("POST"), faults.Status(http.StatusNotFound)) },
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, slow, func(w *world) {
				w.ifExists = adopt.TakeOver
				w.Attach(other, member(project))
				spoil(w)
				expectError(w.t, w.create(project), "answered 4")
				w.expectTasks(0)
			})
		})
	}
}

func TestMoveThatFailsHalfwayIsUndone(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"cancelled task 7003": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Cancelled) },
		"task 7003 has ended": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Vanished) },
		"cancelled task 7002": func(w *world) { w.NextTasks(ovhtest.Cancelled) },
		"answered 400":        func(w *world) { w.faults.Always(faults.On("POST", vrack), faults.Status(http.StatusBadRequest)) },
	} {
		inWorld(t, ovhtest.Options{KeepFinished: time.Hour}, func(w *world) {
			w.region = "eu-west-rbx"
			w.ensure(block.In(other), adopt.Created)
			spoil(w)
			w.ifExists, w.region = adopt.TakeOver, ""
			expectError(w.t, w.create(block), "it is in vRack pn-2000 as before", want)
			w.region = "eu-west-rbx"
			w.ensure(block.In(other), adopt.Adopted)
		})
	}
}

func TestMoveThatCannotBeUndoneSaysSo(t *testing.T) {
	inWorld(t, ovhtest.Options{KeepFinished: time.Hour}, func(w *world) {
		w.ifExists = adopt.TakeOver
		w.Attach(other, member(project))
		w.NextTasks(ovhtest.Done, ovhtest.Cancelled, ovhtest.Cancelled)
		expectError(w.t, w.create(project), "may be in no vRack", "cancelled task 7002", "Putting it back failed too")

		w.Attach(other, member(project))
		w.NextTasks(ovhtest.Done, ovhtest.Stuck)
		expectError(w.t, w.create(project), "in no vRack until an apply succeeds", "task 7005")
		w.Unstick()
		w.ensure(project, adopt.Adopted)
	})
}

func TestRemovalFromAnotherVRackIsAwaited(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		for _, ref := range []ovh.Ref{project, block} {
			w.Attach(other, member(ref))
			w.StartDetach(other, member(ref))
			w.ensure(ref, adopt.Created)
		}
		w.expectTasks(2)
	})
}

func TestRegion(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.region = "eu-west-rbx"
		if got := w.ensure(block, adopt.Created).Region; got != w.region {
			w.t.Errorf("the region is %q", got)
		}
		w.remove(block)

		w.StartAttach(vrack, member(block))
		for range 2 { // While the task runs, and after.
			expectError(w.t, w.create(block), "region", `"eu-west-gra"`, `"eu-west-rbx"`)
		}
		w.region = "EU-WEST-GRA"
		w.ensure(block, adopt.Adopted)
		w.expectWrites(2)
	})
}
