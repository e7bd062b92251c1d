package ovh_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
)

const taskTime = 12 * time.Second

var slow = ovhtest.Options{TaskDuration: taskTime}

// inEveryWorld runs a test under each combination of answers to what OVHcloud
// leaves undocumented.
func inEveryWorld(t *testing.T, test func(*world)) {
	t.Helper()
	inWorldsWithConflicts(t, []int{400, 403, 409}, test)
}

func inWorldsWithConflicts(t *testing.T, statuses []int, test func(*world)) {
	t.Helper()
	for _, keep := range []time.Duration{0, time.Hour} {
		for _, early := range []bool{false, true} {
			for _, status := range statuses {
				opts := ovhtest.Options{TaskDuration: taskTime, KeepFinished: keep, EarlyMembership: early, ConflictStatus: status}
				if early {
					opts.TaskNoun, opts.NullServiceName = "ServiceToVrack", true
				}
				t.Run(fmt.Sprintf("keep=%s,early=%t,conflict=%d", keep, early, status), func(t *testing.T) { inBothErrorForms(t, opts, test) })
			}
		}
	}
}

func TestEveryKindAttachesAndDetaches(t *testing.T) {
	if len(everyKind) != len(ovh.Kinds()) {
		t.Fatal("a kind is untested")
	}
	details := map[ovh.Kind]ovh.Details{
		ovh.IPBlock:        {Gateway: "192.0.2.14", Region: ovhtest.DefaultRegion, Zone: ovhtest.Zone},
		ovh.IPv6Block:      {Region: ovhtest.DefaultRegion},
		ovh.DedicatedCloud: {VLAN: ovhtest.VLAN},
		ovh.LegacyVRack:    {VLAN: ovhtest.VLAN},
	}
	inEveryWorld(t, func(w *world) {
		for _, ref := range everyKind {
			if got := w.ensure(ref, adopt.Created); got.Ref != ref || got.Details != details[ref.Kind] {
				w.t.Errorf("%s: got %+v", ref.Kind, got)
			}
			w.remove(ref)
		}
		w.expectWrites(2 * len(everyKind))
	})
}

func TestExistingMemberIsAdoptedWithoutWriting(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.Attach(vrack, member(server))
		w.ensure(server, adopt.Adopted)
		w.expectWrites(0)
		w.expectWithin(0)
	})
}

func TestPendingTasksAreJoined(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.StartAttach(vrack, member(block6))
		w.ensure(block6, adopt.Adopted)
		w.StartDetach(vrack, member(block6))
		w.remove(block6)
		w.expectWrites(0)
	})
}

func TestOppositeTasksAreAwaited(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.Attach(vrack, member(project))
		w.StartDetach(vrack, member(project))
		w.ensure(project, adopt.Created)

		w.StartAttach(vrack, member(nic))
		w.remove(nic)
		w.expectWrites(2)
	})
}

func TestAnotherMembersTaskIsNotAwaited(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.NextTasks(ovhtest.Stuck)
		w.StartAttach(vrack, member(nic))
		w.ensure(project, adopt.Created)
		if n := w.faults.Count(faults.PathContains("/task/7001")); n != 1 {
			w.t.Errorf("the other task was fetched %d times", n)
		}
	})
}

func TestLosingARaceToAttach(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.faults.Once(faults.Writes, faults.Before(func() { w.StartAttach(vrack, member(project)) }))
		w.ensure(project, adopt.Adopted)
		w.faults.Once(faults.Writes, faults.Before(func() { w.StartDetach(vrack, member(project)) }))
		w.remove(project)
		w.faults.Once(faults.Writes, faults.Before(func() { w.Attach(vrack, member(project)) }))
		w.ensure(project, adopt.Adopted)
		w.faults.Once(faults.Writes, faults.Before(func() { w.Detach(member(project)) }))
		w.remove(project)
		w.expectTasks(0)
	})
}

func TestTasksThatNameNoMember(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.Configure(func(o *ovhtest.Options) { o.NullTargetDomain = true })
		w.ensure(project, adopt.Created)
		w.remove(project)

		w.faults.Once(faults.Writes, faults.LoseReply())
		w.ensure(project, adopt.Created)
		w.faults.Once(faults.Writes, faults.LoseReply())
		w.remove(project)

		w.StartAttach(vrack, member(project))
		w.ensure(project, adopt.Adopted)
		w.StartDetach(vrack, member(project))
		w.ensure(project, adopt.Created)
		w.expectTasks(5)
	})
}

func TestCancelledTaskFailsAtOnce(t *testing.T) {
	for _, early := range []bool{false, true} {
		inWorld(t, ovhtest.Options{TaskDuration: time.Second, KeepFinished: time.Hour, EarlyMembership: early}, func(w *world) {
			w.NextTasks(ovhtest.Cancelled, ovhtest.Done, ovhtest.Cancelled)
			expectError(w.t, w.create(project), "cancelled task 7001 (addCloudProject)")
			w.expectWithin(2 * time.Second)
			w.ensure(project, adopt.Created)
			expectError(w.t, w.destroy(project), "cancelled task 7003 (removeCloudProject)")
		})
	}
}

func TestEndOfTaskProvesNothing(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.NextTasks(ovhtest.Vanished, ovhtest.Vanished)
		expectError(w.t, w.create(project), "task 7001 has ended, but cloud project p1 is not in vRack pn-1000")
		w.Attach(vrack, member(project))
		expectError(w.t, w.destroy(project), "task 7002 has ended, but cloud project p1 is still in")
		w.expectWrites(2)
	})
}

func TestMembershipMayLagBehindItsTask(t *testing.T) {
	inWorld(t, ovhtest.Options{TaskDuration: taskTime, MembershipLag: 8 * time.Second}, func(w *world) {
		w.ensure(project, adopt.Created)
		w.remove(project)
		w.expectWrites(2)
	})
}

func TestStray404IsNotTheEndOfATask(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.faults.Once(faults.On("GET", "/task/"), faults.Status(http.StatusNotFound))
		w.ensure(project, adopt.Created)
	})
}

func TestReplyWithoutATaskID(t *testing.T) {
	for _, reply := range []string{"", "null", "{}"} {
		inEveryWorld(t, func(w *world) {
			w.faults.Always(faults.Writes, faults.Served(faults.Reply(http.StatusOK, "application/json", reply)))
			w.ensure(project, adopt.Created)
			w.remove(project)
			if n := w.faults.Count(faults.PathContains("/task/0")); n != 0 {
				w.t.Errorf("task 0 was polled %d times", n)
			}
			w.expectWrites(2)
		})
	}
}

func TestRefusedWriteIsSurfacedAndNotPolled(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.faults.Always(faults.Writes, faults.Reply(http.StatusBadRequest, "application/json", `{"message":"Not a legacy server"}`))
		expectError(w.t, w.create(server), "Not a legacy server", "interface_id")
		if polls, writes := w.faults.Count(faults.PathContains("/task/")), w.faults.Count(faults.Writes); polls != 0 || writes != 1 {
			w.t.Errorf("%d polls and %d writes", polls, writes)
		}
		w.expectWithin(0)

		w.faults.Clear()
		w.faults.Always(faults.Writes, faults.Status(http.StatusConflict))
		expectError(w.t, w.create(server), "answered 409")
		w.Attach(vrack, member(server))
		expectError(w.t, w.destroy(server), "answered 409")
		w.expectWithin(5 * time.Second)
	})
}

func TestUnknownStatusIsAnError(t *testing.T) {
	inWorld(t, slow, func(w *world) {
		w.faults.Always(faults.On("GET", "/task/"), faults.Reply(http.StatusOK, "application/json", `{"status":"ovhError"}`))
		expectError(w.t, w.create(project), `unexpected state "ovhError"`, "task 7001")
	})
}

func TestTimeoutSaysWhatWasSeenAndTheNextRunResumes(t *testing.T) {
	inEveryWorld(t, func(w *world) {
		w.timeout = taskTime / 2
		expectIs(w.t, w.create(project), context.DeadlineExceeded, "task 7001", "is doing")
		w.timeout = time.Hour
		w.connect(keyConfig)
		w.ensure(project, adopt.Adopted)
		w.expectWrites(1)
	})
}

func TestPollingIsPromptAndSparing(t *testing.T) {
	for duration, lag := range map[time.Duration]time.Duration{time.Second: time.Second / 2, time.Minute: 3 * time.Second} {
		inWorld(t, ovhtest.Options{TaskDuration: duration}, func(w *world) {
			w.ensure(project, adopt.Created)
			w.expectWithin(duration + lag)
			if n := len(w.Requests()); n > 35 {
				w.t.Errorf("%d requests for a task of %s", n, duration)
			}
		})
	}
}
