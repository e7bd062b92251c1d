package lifecycle

import (
	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
)

// Removed is the claim_status of a finished object that is gone.
const Removed adopt.Standing = "removed"

// PriorInstance is what the prior state says of how a resource holds its object.
type PriorInstance struct {
	ID        string
	Record    adopt.Record
	OnDestroy adopt.OnDestroy
}

// PriorOf reads the prior state. What a resource has no attribute for is empty.
func PriorOf(d attr.Values) PriorInstance {
	get := func(name string) string { return attr.GetPrior[string](d, name) }
	return PriorInstance{
		ID:        d.Id(),
		Record:    adopt.Record{Claim: get("claim"), Origin: adopt.Origin(get("origin")), UID: get("uid"), Seen: adopt.Standing(get("claim_status"))},
		OnDestroy: adopt.OnDestroy(get("on_destroy")),
	}
}

// Deletes reports whether destroying the instance deletes its object.
func (p PriorInstance) Deletes() bool { return adopt.Policy{OnDestroy: p.OnDestroy}.Deletes(p.Record) }

// Restores reports whether destroying the instance restores its object, if its
// backend can.
func (p PriorInstance) Restores() bool {
	return adopt.Policy{OnDestroy: p.OnDestroy}.Restores(p.Record)
}

// whyReleased completes "it is not deleted, because".
func whyReleased(p PriorInstance) string {
	switch {
	case p.Record.Seen == adopt.Taken:
		return "another resource has claimed it"
	case p.Record.Claim == "":
		return "it was imported, and no apply has claimed it yet"
	case p.OnDestroy == adopt.Release:
		return `on_destroy is "release"`
	case p.Record.Seen == adopt.Deleting && p.Deletes():
		return "something else began to delete it, and then stopped"
	case p.Deletes():
		return "the resource now names a new one, and this one may still be needed"
	}
	return "it was adopted, not created by this resource"
}
