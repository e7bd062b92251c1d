package lifecycle

import (
	"cmp"
	"context"
	"slices"
)

// Private is what the lifecycle keeps in Terraform's private data. That passes from a
// state to its plan, from the first half of a replacement's plan to the second, and from
// a plan to its apply. Both halves of a replacement are applied with the second half's.
type Private struct {
	// Server is where the object is. It is the only part that a state keeps.
	Server *Sighting `json:"server,omitempty"`
	// Replaces is the instance that a planned create replaces. A tainted one is not known.
	Replaces *PriorInstance `json:"replaces,omitempty"`
	// Successor is the planned create, for the delete that comes with it.
	Successor *Successor `json:"successor,omitempty"`
}

// Successor is the create half of a replacement.
type Successor struct {
	// Keys name its object. There are none if that was not known at plan.
	Keys []string `json:"keys,omitempty"`
	// NeedsNewObject says that it cannot continue with the object that is there.
	NeedsNewObject bool `json:"needsNewObject,omitempty"`
}

// MayContinue reports whether the successor, which may be nil, may go on with an object.
func (s *Successor) MayContinue(key string) bool {
	return s != nil && !s.NeedsNewObject && (len(s.Keys) == 0 || slices.Contains(s.Keys, key))
}

func (s *Successor) addKey(key string) {
	if key != "" && !slices.Contains(s.Keys, key) {
		s.Keys = append(s.Keys, key)
	}
}

// instance names one resource in a state.
type instance struct{ typeName, id, claim string }

// successorOf returns the create that comes with the delete of an instance, or nil. Pulumi's
// bridge passes no private data, but it plans and applies in one process.
func (def *Definition) successorOf(ctx context.Context, s *Session, prior PriorInstance) *Successor {
	stored, _ := s.successors.Load(instance{def.Name, prior.ID, prior.Record.Claim})
	planned, _ := stored.(*Successor)
	return cmp.Or(privateOf(ctx).Successor, planned)
}

type privateKey struct{}

// WithPrivate gives a call its private data, which the call may change.
func WithPrivate(ctx context.Context, p *Private) context.Context {
	return context.WithValue(ctx, privateKey{}, p)
}

func privateOf(ctx context.Context) *Private {
	p, _ := ctx.Value(privateKey{}).(*Private)
	return cmp.Or(p, &Private{})
}
