package ovh_test

import (
	"context"
	"net/http"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

var adopted = adopt.Record{Claim: "claim", Origin: adopt.Adopted}

// restoring is a later run's resource for a member that came from the other vRack.
func (w *world) restoring(ref ovh.Ref, region string) (context.Context, adopt.Resource[ovh.Membership]) {
	ctx, r := w.resource(ref)
	r.Backend = w.client.Attachment(ref, "").Restorable(ovh.Place{VRack: other, Region: region})
	r.Policy.OnDestroy = adopt.Restore
	return ctx, r
}

func (w *world) restore(ref ovh.Ref) error {
	ctx, r := w.restoring(ref, "")
	_, _, err := r.Destroy(ctx, adopted)
	return err
}

func TestRestoreMovesBackToTheSameRegion(t *testing.T) {
	inWorldsWithConflicts(t, []int{400, 409}, func(w *world) {
		w.region = "eu-west-rbx"
		w.ensure(block.In(other), adopt.Created)
		w.ifExists, w.region = adopt.TakeOver, ""
		from := w.ensure(block, adopt.Adopted).MovedFrom
		if from != (ovh.Place{VRack: other, Region: "eu-west-rbx"}) {
			w.t.Fatalf("moved from %+v", from)
		}
		ctx, r := w.restoring(block, from.Region)
		if outcome, _, err := r.Destroy(ctx, adopted); err != nil || outcome != adopt.Restored {
			w.t.Fatalf("got %q, %v", outcome, err)
		}
		w.region = "eu-west-rbx"
		w.ensure(block.In(other), adopt.Adopted)
		w.expectTasks(5)
	})
}

func TestRestoreSurvivesAFaultAtEveryRequest(t *testing.T) {
	atEveryRequest(t, faults.LoseReply(), func(w *world) {
		w.Attach(vrack, member(block))
		if err := w.restore(block); err != nil {
			w.t.Fatal(err)
		}
		w.expectIn(other, block)
		w.expectTasks(2)
	})
}

func TestFailedRestoreLeavesTheMemberWhereItWas(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"does not exist":      func(w *world) { w.RemoveVRack(other) },
		"lack a permission":   func(w *world) { w.DenyCalls("POST /vrack/" + other) },
		"cancelled task 7002": func(w *world) { w.NextTasks(ovhtest.Done, ovhtest.Cancelled) },
		"answered 503": func(w *world) {
			w.faults.Always(w.afterDetach(faults.On("POST", other)), faults.Status(http.StatusServiceUnavailable))
		},
	} {
		inWorld(t, ovhtest.Options{TaskDuration: taskTime, KeepFinished: taskTime}, func(w *world) {
			w.Attach(vrack, member(project))
			spoil(w)
			expectError(w.t, w.restore(project), want, "It is in vRack pn-1000, as before")
			w.expectIn(vrack, project)
		})
	}
}

// Each of these is what a restore leaves if it is killed at some point.
var halfRestored = map[string]func(*world){
	"detaching": func(w *world) {
		w.Attach(vrack, member(block))
		w.StartDetach(vrack, member(block))
	},
	"in no vRack": func(*world) {},
	"attaching":   func(w *world) { w.StartAttach(other, member(block)) },
}

func TestKilledRestoreIsFinishedByTheNextRun(t *testing.T) {
	for name, kill := range halfRestored {
		t.Run(name, func(t *testing.T) {
			inEveryWorld(t, func(w *world) {
				kill(w)
				ctx, r := w.restoring(block, "")
				if read, err := r.Read(ctx, adopted); err != nil || !read.Object.Value.Detached || read.Standing != adopt.Held {
					w.t.Fatalf("read %+v, %v", read, err)
				}
				if err := w.restore(block); err != nil {
					w.t.Fatal(err)
				}
				w.expectIn(other, block)
				_, err := r.Read(ctx, adopted)
				expectIs(w.t, err, wait.ErrNotFound)
			})
		})
	}
}

func TestKilledRestoreIsUndoneByAnUpdate(t *testing.T) {
	for _, name := range []string{"detaching", "in no vRack"} {
		inWorld(t, slow, func(w *world) {
			halfRestored[name](w)
			ctx, r := w.restoring(block, "")
			if updated, err := r.Update(ctx, adopted); err != nil || updated.Object.Value.Detached {
				w.t.Fatalf("%s: got %+v, %v", name, updated, err)
			}
			w.expectIn(vrack, block)
		})
	}
}

func TestRestoreOfADetachedMemberFailsAloud(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.RemoveVRack(other)
		expectError(w.t, w.restore(block), "was in no vRack", "no such vRack")
	})
}

func TestRestoreLeavesAMemberThatSomeoneElseMoved(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.AddVRack("pn-3000")
		w.Attach("pn-3000", member(block))
		if err := w.restore(block); err != nil {
			w.t.Fatal(err)
		}
		w.expectWrites(0)
	})
}
