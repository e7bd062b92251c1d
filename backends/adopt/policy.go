package adopt

import "maps"

// IfExists says what Create does with an object that is already there.
type IfExists string

// The values of [IfExists].
const (
	Fail     IfExists = "fail"      // Refuse it.
	Adopt    IfExists = "adopt"     // Adopt it, unless it has another owner.
	TakeOver IfExists = "take_over" // Adopt it, whoever owns it.
)

// OnDestroy says what Destroy does with the object.
type OnDestroy string

// The values of [OnDestroy].
const (
	Auto    OnDestroy = "auto"    // Delete what was created or imported, release the rest.
	Delete  OnDestroy = "delete"  // Delete it.
	Release OnDestroy = "release" // Remove the marker and change nothing else.
	Restore OnDestroy = "restore" // Like Auto, but put what was adopted back as it was found.
)

// Origin says how a resource got its object.
type Origin string

// The values of [Origin].
const (
	Created  Origin = "created"
	Adopted  Origin = "adopted"
	Imported Origin = "imported"
)

// The labels in which backends keep a [Marker].
const (
	OwnerLabel = "terraform-provider-ensure/owner"
	ClaimLabel = "terraform-provider-ensure/claim"
)

// Marker is what the write that creates or adopts an object leaves on it.
type Marker struct {
	Owner string // Who manages the object. Optional.
	Claim string // A random token, new on every Create.
	// Relation completes "it is", where "owned by" would be the wrong words for the Owner.
	Relation string
	// Unfinished is the origin of an object whose Create has not yet seen it ready. The
	// next Create continues that one.
	Unfinished Origin
}

// MarkerOf reads the marker in an object's labels.
func MarkerOf(labels map[string]string) Marker {
	return Marker{Owner: labels[OwnerLabel], Claim: labels[ClaimLabel]}
}

// Labels returns the labels that hold the marker. An empty part has no label.
func (m Marker) Labels() map[string]string {
	labels := map[string]string{OwnerLabel: m.Owner, ClaimLabel: m.Claim}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	return labels
}

// Record is what a resource remembers of its object between runs.
type Record struct {
	Claim  string // Empty from an import until the first Update.
	Origin Origin
	UID    string // Empty where the backend has none.
	// Seen is the Standing of the last Read, if the caller kept it. A plan was made
	// from that, so Destroy deletes no more than it led the plan to say.
	Seen Standing
	// Continued says that a Create follows this Destroy, and continues with the object if
	// that is unfinished.
	Continued bool
}

// Standing is how an object's marker relates to a [Record].
type Standing string

// The values of [Standing].
const (
	Held     Standing = "held"     // The marker is the record's.
	Missing  Standing = "missing"  // It was removed, is out of date, or is not yet written.
	Taken    Standing = "taken"    // Another claim is there.
	Deleting Standing = "deleting" // The object is being deleted, whatever its marker.
)

// Policy is a user's choices for one resource.
type Policy struct {
	Owner     string
	IfExists  IfExists
	OnDestroy OnDestroy
}

// Admit returns nil if Create may adopt an object with the marker m, and otherwise
// [ErrExists] or an [OwnerError].
func (p Policy) Admit(m Marker) error {
	if err := p.CheckOwner(m); err != nil {
		return err
	}
	if p.IfExists == Fail {
		return ErrExists
	}
	return nil
}

// Continues reports whether Create goes on with an object that an earlier Create left
// unfinished, and keeps its origin.
func (p Policy) Continues(m Marker) bool {
	ours := m.Owner == "" || m.Owner == p.Owner
	return ours && (m.Unfinished == Created || m.Unfinished == Adopted && p.IfExists != Fail)
}

// CheckOwner refuses an object that another owner holds.
func (p Policy) CheckOwner(m Marker) error {
	if m.Owner != "" && m.Owner != p.Owner && p.IfExists != TakeOver {
		return &OwnerError{Owner: m.Owner, Relation: m.Relation}
	}
	return nil
}

// Deletes reports whether Destroy deletes, rather than releases, an object that
// nobody else has claimed.
func (p Policy) Deletes(r Record) bool {
	if r.Claim == "" || r.Seen == Taken {
		return false
	}
	ours := r.Origin == Created || r.Origin == Imported
	return p.OnDestroy == Delete || ours && (p.OnDestroy == Auto || p.OnDestroy == Restore)
}

// Restores reports whether Destroy restores an object that nobody else has
// claimed, if its backend is a [Restorer].
func (p Policy) Restores(r Record) bool {
	return p.OnDestroy == Restore && r.Origin == Adopted && r.Claim != "" && r.Seen != Taken
}

func (p Policy) standing(r Record, m Marker) Standing {
	switch {
	case r.Claim == "" || m.Claim == "":
		return Missing
	case m.Claim != r.Claim:
		return Taken
	case m.Owner != p.Owner, m.Unfinished != "":
		return Missing
	}
	return Held
}
