package adopt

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
)

// Origin says how a resource came by its object.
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
}

// MarkerOf reads the marker in an object's labels.
func MarkerOf(labels map[string]string) Marker {
	return Marker{Owner: labels[OwnerLabel], Claim: labels[ClaimLabel]}
}

// Record is what a resource remembers of its object between runs.
type Record struct {
	Claim  string // Empty from an import until the first Update.
	Origin Origin
	UID    string // Empty where the backend has none.
	// Seen is the Standing of the last Read, if the caller kept it. A plan was made
	// from that, so Destroy deletes no more than it led the plan to say.
	Seen Standing
}

// Standing is how an object's marker relates to a [Record].
type Standing string

// The values of [Standing].
const (
	Held     Standing = "held"     // The marker is the record's.
	Missing  Standing = "missing"  // It was stripped, is out of date, or is not yet written.
	Taken    Standing = "taken"    // Another claim is there.
	Deleting Standing = "deleting" // The object is on its way out, whatever its marker.
)

// Policy is a user's choices for one resource.
type Policy struct {
	Owner     string
	IfExists  IfExists
	OnDestroy OnDestroy
}

// Admit returns nil if Create may adopt an object that bears m, and otherwise
// [ErrExists] or an [OwnerError].
func (p Policy) Admit(m Marker) error {
	if err := p.yield(m); err != nil {
		return err
	}
	if p.IfExists == Fail {
		return ErrExists
	}
	return nil
}

// yield refuses an object that another owner holds.
func (p Policy) yield(m Marker) error {
	if m.Owner != "" && m.Owner != p.Owner && p.IfExists != TakeOver {
		return &OwnerError{Owner: m.Owner}
	}
	return nil
}

// Deletes reports whether Destroy deletes, rather than releases, an object that
// nobody else has claimed.
func (p Policy) Deletes(r Record) bool {
	if r.Claim == "" || r.Seen == Taken {
		return false
	}
	return p.OnDestroy == Delete || p.OnDestroy == Auto && (r.Origin == Created || r.Origin == Imported)
}

func (p Policy) standing(r Record, m Marker) Standing {
	switch {
	case r.Claim == "" || m.Claim == "":
		return Missing
	case m.Claim != r.Claim:
		return Taken
	case m.Owner != p.Owner:
		return Missing
	}
	return Held
}
