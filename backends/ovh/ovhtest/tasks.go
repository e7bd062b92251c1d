package ovhtest

import (
	"slices"
	"strings"
	"time"
)

// Outcome is how a task ends.
type Outcome int

const (
	// Done tasks have their effect.
	Done Outcome = iota
	// Cancelled tasks end as "cancelled", with no effect.
	Cancelled
	// Vanished tasks answer 404 when they end, like done ones, but have no effect.
	Vanished
	// Stuck tasks run until Unstick.
	Stuck
)

type task struct {
	id      int64
	vrack   string
	member  Member
	region  string
	adds    bool
	outcome Outcome
	start   time.Time
	end     time.Time
	lag     time.Duration
	settled bool // its effect, if it has one, has been applied
}

// NextTasks sets the outcomes of the next tasks, in order. Later ones are Done.
func (s *Simulator) NextTasks(outcomes ...Outcome) {
	s.locked(func() { s.outcomes = slices.Clone(outcomes) })
}

// Unstick ends every Stuck task now, as Done.
func (s *Simulator) Unstick() {
	s.locked(func() {
		for _, t := range s.tasks {
			if t.outcome == Stuck {
				t.outcome, t.end = Done, time.Now()
			}
		}
	})
}

// StartAttach starts a task that attaches m, as another client would.
func (s *Simulator) StartAttach(vrack string, m Member) {
	s.locked(func() { s.submit(vrack, m.canonical(), "", true) })
}

// StartDetach starts a task that detaches m, as another client would.
func (s *Simulator) StartDetach(vrack string, m Member) {
	s.locked(func() { s.submit(vrack, m.canonical(), "", false) })
}

func (s *Simulator) submit(vrack string, m Member, region string, adds bool) *task {
	now := time.Now()
	s.lastTaskID++
	t := &task{
		id: s.lastTaskID, vrack: vrack, member: m, region: region, adds: adds,
		start: now, end: now.Add(s.opts.TaskDuration), lag: s.opts.MembershipLag,
	}
	if len(s.outcomes) > 0 {
		t.outcome, s.outcomes = s.outcomes[0], s.outcomes[1:]
	}
	s.tasks = append(s.tasks, t)
	return t
}

// advance applies the tasks that have ended and forgets those no longer shown.
func (s *Simulator) advance(now time.Time) {
	for _, t := range s.tasks {
		if t.settled || !t.ended(now.Add(-t.lag)) {
			continue
		}
		t.settled = true
		switch {
		case t.outcome != Done:
		case t.adds:
			s.members[t.member] = membership{vrack: t.vrack, region: t.region}
		case s.members[t.member].vrack == t.vrack:
			delete(s.members, t.member)
		}
	}
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool { return t.settled && !s.shown(t, now) })
}

func (t *task) ended(now time.Time) bool { return t.outcome != Stuck && !now.Before(t.end) }

func (s *Simulator) shown(t *task, now time.Time) bool {
	return !t.ended(now) || t.outcome != Vanished && now.Before(t.end.Add(s.opts.KeepFinished))
}

// busy returns the unsettled task about m, in any vRack, or nil.
func (s *Simulator) busy(m Member) *task {
	for _, t := range s.tasks {
		if t.member == m && !t.settled {
			return t
		}
	}
	return nil
}

// visible is m's membership as the API shows it.
func (s *Simulator) visible(m Member) membership {
	t := s.busy(m)
	switch {
	case t == nil || !s.opts.EarlyMembership:
		return s.members[m]
	case t.adds:
		return membership{vrack: t.vrack, region: t.region}
	default:
		return membership{}
	}
}

func (t *task) status(now time.Time) string {
	elapsed, total := now.Sub(t.start), t.end.Sub(t.start)
	switch {
	case t.ended(now) && t.outcome == Cancelled:
		return "cancelled"
	case t.ended(now):
		return "done"
	case elapsed < total/10:
		return "init"
	case elapsed < total/4:
		return "todo"
	default:
		return "doing"
	}
}

type taskBody struct {
	ID           int64   `json:"id"`
	Function     string  `json:"function"`
	Status       string  `json:"status"`
	ServiceName  *string `json:"serviceName"`
	TargetDomain *string `json:"targetDomain"`
	OrderID      *int64  `json:"orderId"`
	TodoDate     string  `json:"todoDate"`
	LastUpdate   string  `json:"lastUpdate"`
}

func (s *Simulator) describeTask(t *task, status string) taskBody {
	verb, noun := "remove", s.opts.TaskNoun
	if t.adds {
		verb = "add"
	}
	if noun == "" {
		noun = strings.ToUpper(t.member.Kind[:1]) + t.member.Kind[1:]
	}
	date := t.start.Add(s.opts.ClockSkew).Format(time.RFC3339)
	body := taskBody{ID: t.id, Function: verb + noun, Status: status, TodoDate: date, LastUpdate: date}
	if !s.opts.NullServiceName {
		body.ServiceName = &t.vrack
	}
	if !s.opts.NullTargetDomain {
		body.TargetDomain = &t.member.ID
	}
	return body
}
