package ovh_test

import (
	"errors"
	"net/http"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestMemberOfAnotherVRackIsRefusedByName(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.AddVRack("pn-3000")
		for _, ref := range everyKind {
			w.Attach("pn-3000", member(ref))
			err := w.create(ref)
			if owned, ok := errors.AsType[*adopt.OwnerError](err); !ok || owned.Error() != "it is attached to vRack pn-3000" {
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
