package ovh

import (
	"context"
	"fmt"
	"strings"
	"time"

	"terraform-provider-ensure/backends/wait"
)

const (
	// longestPoll bounds how late the end of a task is noticed.
	longestPoll = 3 * time.Second
	// confirmTimeout is how long membership may lag behind the end of its task.
	confirmTimeout = 10 * time.Second
)

// The statuses of a task, and the two that a wait adds once it has ended.
const (
	statusInit      = "init"
	statusTodo      = "todo"
	statusDoing     = "doing"
	statusDone      = "done"
	statusCancelled = "cancelled"

	stateConfirming  = "confirming"
	stateConfirmed   = "confirmed"
	stateUnconfirmed = "unconfirmed"
)

type task struct {
	ID       int64  `json:"id"`
	Function string `json:"function"`
	Status   string `json:"status"`
	// Target is the member. The API may leave it out.
	Target string `json:"targetDomain"`
}

type taskKey struct {
	vrack string
	id    int64
}

func (t task) ended() bool   { return t.Status == statusDone || t.Status == statusCancelled }
func (t task) adds() bool    { return strings.HasPrefix(strings.ToLower(t.Function), "add") }
func (t task) removes() bool { return strings.HasPrefix(strings.ToLower(t.Function), "remove") }

// fetchTask reports a task that answers 404 as done, which is all that the API
// says of most finished tasks. That proves nothing about its effect.
func (c *Client) fetchTask(ctx context.Context, vrack string, id int64) (task, error) {
	var t task
	err := c.get(ctx, fmt.Sprintf("%s/task/%d", vrackPath(vrack), id), &t)
	if as404(err) != nil {
		return task{ID: id, Status: statusDone}, nil
	} else if err != nil {
		return task{}, err
	}
	t.ID, t.Function, t.Status = id, c.sanitize(t.Function), c.sanitize(t.Status)
	c.tasksMu.Lock()
	defer c.tasksMu.Unlock()
	c.tasks[taskKey{vrack, id}] = t
	return t, nil
}

// pendingTasks returns the unfinished tasks that are about the member or do not
// say what they are about. The API cannot filter, so tasks already known to be
// finished or another member's are remembered and not fetched again.
func (c *Client) pendingTasks(ctx context.Context, ref Ref) ([]task, error) {
	var ids []int64
	if err := c.get(ctx, vrackPath(ref.VRack)+"/task", &ids); err != nil {
		return nil, unknownVRack(err, ref.VRack)
	}
	matters := func(t task) bool { return !t.ended() && (t.Target == "" || ref.is(t.Target)) }
	var pending []task
	for _, id := range ids {
		c.tasksMu.Lock()
		t, known := c.tasks[taskKey{ref.VRack, id}]
		c.tasksMu.Unlock()
		if id <= 0 || known && !matters(t) {
			continue
		}
		t, err := c.fetchTask(ctx, ref.VRack, id)
		if err != nil {
			return nil, err
		}
		if matters(t) {
			pending = append(pending, t)
		}
	}
	return pending, nil
}

// taskWaiter waits for a task to end and then confirms its effect.
type taskWaiter struct {
	client   *Client
	ref      Ref
	attaches bool
	task     task      // With no ID, the task is looked for among the pending ones.
	endedAt  time.Time // When the task was first seen to have ended.
	seen     string
}

// follow waits until the member is in the vRack or, unless attaches, out of it.
func (c *Client) follow(ctx context.Context, ref Ref, t task, attaches bool) (Membership, error) {
	f := taskWaiter{client: c, ref: ref, attaches: attaches, task: t}
	conf := wait.StateChangeConf[Membership, string]{
		Pending:     []string{statusInit, statusTodo, statusDoing, stateConfirming},
		Target:      []string{stateConfirmed},
		Failed:      []string{statusCancelled, stateUnconfirmed},
		Refresh:     f.refresh,
		Describe:    func(Membership) string { return f.seen },
		MaxInterval: longestPoll,
	}
	return conf.WaitForStateContext(ctx)
}

func (f *taskWaiter) refresh(ctx context.Context) (Membership, string, error) {
	if f.task.ID > 0 && f.endedAt.IsZero() {
		t, err := f.client.fetchTask(ctx, f.ref.VRack, f.task.ID)
		if err != nil {
			return Membership{}, "", err
		}
		if t.Status != statusDone {
			return f.running(t)
		}
	}
	m, err := f.client.observe(ctx, f.ref)
	switch {
	case err != nil:
		return m, "", err
	case f.attaches && m.task.adds(), !f.attaches && m.task.removes():
		return f.running(m.task) // The reply named no task, or the 404 was not its end.
	case f.attaches && m.listed && !m.task.removes(), !f.attaches && (!m.listed || m.task.adds()):
		if f.task.ID > 0 || len(m.otherTasks) == 0 {
			m.confirmed = true
			return m, stateConfirmed, nil
		}
	}
	return f.confirming(m)
}

func (f *taskWaiter) running(t task) (Membership, string, error) {
	f.task, f.endedAt = t, time.Time{}
	f.seen = fmt.Sprintf("task %d (%s) of vRack %s is %s", t.ID, t.Function, f.ref.VRack, t.Status)
	if t.Status == statusCancelled {
		f.seen = fmt.Sprintf("OVHcloud cancelled task %d (%s) of vRack %s and gives no reason. "+
			"If that happens again, give the task's number to OVHcloud support", t.ID, t.Function, f.ref.VRack)
	}
	return Membership{Ref: f.ref}, t.Status, nil
}

func (f *taskWaiter) confirming(m Membership) (Membership, string, error) {
	if f.task.ID <= 0 && len(m.otherTasks) > 0 { // Ours may be any of them.
		f.endedAt = time.Time{}
		f.seen = fmt.Sprintf("task %d of vRack %s is %s", m.otherTasks[0].ID, f.ref.VRack, m.otherTasks[0].Status)
		return m, stateConfirming, nil
	}
	if f.endedAt.IsZero() {
		f.endedAt = time.Now()
	}
	which, where := "the task", "still in"
	if f.task.ID > 0 {
		which = fmt.Sprintf("task %d", f.task.ID)
	}
	if f.attaches {
		where = "not in"
	}
	f.seen = fmt.Sprintf("%s has ended, but %s is %s vRack %s", which, f.ref.Service(), where, f.ref.VRack)
	if time.Since(f.endedAt) < confirmTimeout {
		return m, stateConfirming, nil
	}
	f.seen += ". The task was probably cancelled. If that happens again, ask OVHcloud support"
	return m, stateUnconfirmed, nil
}

// awaitOtherTasks waits for the tasks that may be in the way of a write.
func (c *Client) awaitOtherTasks(ctx context.Context, ref Ref, tasks []task) error {
	for _, other := range tasks {
		conf := wait.StateChangeConf[task, string]{
			Target:      []string{statusDone, statusCancelled},
			MaxInterval: longestPoll,
			Refresh: func(ctx context.Context) (task, string, error) {
				t, err := c.fetchTask(ctx, ref.VRack, other.ID)
				return t, t.Status, err
			},
			Describe: func(t task) string {
				return fmt.Sprintf("task %d (%s) of vRack %s is %s, and must end first", t.ID, t.Function, ref.VRack, t.Status)
			},
		}
		if _, err := conf.WaitForStateContext(ctx); err != nil {
			return err
		}
	}
	return nil
}
