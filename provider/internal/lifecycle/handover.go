package lifecycle

import "time"

// handoverTTL covers the moment between Terraform's refresh and plan of a resource, or
// between its last plan and its apply.
const handoverTTL = 5 * time.Second

// handover is a pointer of its own for each value, so that a timer removes only that one.
type handover struct{ value any }

// Hand passes what one step has learned on to the resource's next step, which saves
// requests. It is only for steps that write nothing, or write under a precondition. The
// value is dropped after a few seconds: it may be large, or a Secret.
func Hand[V any](s *Session, key string, value V) {
	h := &handover{value}
	s.handovers.Store(key, h)
	time.AfterFunc(handoverTTL, func() { s.handovers.CompareAndDelete(key, h) })
}

// Take returns what was handed over a moment ago, once.
func Take[V any](s *Session, key string) (value V, ok bool) {
	if stored, found := s.handovers.LoadAndDelete(key); found {
		value, ok = stored.(*handover).value.(V)
	}
	return value, ok
}
