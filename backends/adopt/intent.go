package adopt

// Want is what a resource's plan wants of an object.
type Want int

// The values of [Want].
const (
	WantPresent Want = iota // It declares the object.
	WantAbsent              // It declares that the object must not exist.
	WantDeleted             // It stops managing the object, and deletes it though nobody asked for that.
)

// Intent is one resource's part in a plan, for one object.
type Intent struct {
	Want Want
	// Subject names the object in words, and Type the kind of resource.
	Subject, Type string
	// Member says that the object is one of several that the resource manages.
	Member bool
	// WasUnknown says that the last plan of the resource did not know its objects.
	WasUnknown bool
	// Claim tells the resource from others. It is empty for one that is new.
	Claim string
	// Content is what is declared. It is nil if that is not known, or cannot differ.
	Content Content
}

// Content is a declaration of an object.
type Content interface {
	// Same reports whether two declarations ask for the same thing.
	Same(Content) bool
}

// ConflictError says that two resources of one plan would work against each other.
type ConflictError struct {
	Present Intent // One that declares the object.
	Other   Intent
}

func (e *ConflictError) Error() string {
	switch e.Other.Want {
	case WantAbsent:
		return "one resource declares this object, and another declares that it must not exist"
	case WantDeleted:
		return "one resource would delete this object, and another would create or adopt it"
	}
	return "two resources declare this object differently, so each apply of one would undo the other"
}

// Intend records a resource's plan for the object that has these keys, of which some may
// be empty. Terraform plans resources in any order, so the second of a pair gets the
// [ConflictError].
func (l *Ledger) Intend(intent Intent, keys ...string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, key := range keys {
		if key == "" {
			continue
		}
		e := l.entry(key)
		for _, earlier := range e.intents {
			conflict := &ConflictError{Present: earlier, Other: intent}
			if earlier.Want != WantPresent {
				conflict.Present, conflict.Other = intent, earlier
			}
			if conflict.holds() && !l.isSettled(conflict) {
				return conflict
			}
		}
		e.intents = append(e.intents, intent)
	}
	return nil
}

// isSettled reports whether the conflict is with a delete that the reviewed plan announced,
// and that may be done by now. Terraform may plan both again before it applies either.
func (l *Ledger) isSettled(e *ConflictError) bool {
	return e.Other.Want == WantDeleted && (l.applying || e.Present.WasUnknown && e.Other.Member && !l.refreshed)
}

func (e *ConflictError) holds() bool {
	a, b := e.Present, e.Other
	switch {
	case a.Want != WantPresent, a.Claim != "" && a.Claim == b.Claim:
		return false
	case b.Want != WantPresent:
		return true
	}
	return a.Content != nil && b.Content != nil && !a.Content.Same(b.Content)
}
