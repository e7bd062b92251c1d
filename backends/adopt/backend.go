// Package adopt makes sure that an object exists: it adopts one that is there
// and creates one that is not. Backends supply the verbs; all policy is here.
// It needs only the standard library and its sibling, package wait.
//
// The invariant: unless told [Delete], a resource deletes only an object that it
// created itself or was told to import, and only while nobody else has claimed it.
package adopt

import "context"

// Object is a backend's object, with what policy needs to know of it.
type Object[T any] struct {
	Value    T
	UID      string // Tells it from another of the same name. Optional.
	Marker   Marker
	Deleting bool
}

// Backend is the verbs for one object, bound to its name and desired content.
//
// A write makes one attempt, under whatever preconditions the API offers. If the
// object has changed, appeared or gone, it returns [ErrConflict]; if the outcome
// is unknown, an error marked by wait.Transient. Either is followed by a new
// Find before the next write. Any other error is final.
type Backend[T any] interface {
	// Key names the object in the [Ledger], uniquely among all backends.
	Key() string
	// String names the object in a message.
	String() string
	// Find looks once. Only a definite absence is wait.ErrNotFound.
	Find(ctx context.Context) (Object[T], error)
	// Create makes the object with the marker, and never overwrites one.
	Create(ctx context.Context, m Marker) (Object[T], error)
	// Adopt marks an existing object and brings it to the desired content.
	Adopt(ctx context.Context, found Object[T], m Marker) (Object[T], error)
	// Update does the same for an object that the resource already manages.
	Update(ctx context.Context, found Object[T], m Marker) (Object[T], error)
	// Ready waits until the object is really ready, and retries transient errors.
	Ready(ctx context.Context, written Object[T]) (Object[T], error)
	// Release removes the marker and any other sign that the resource managed the
	// object, and changes no value. It is called even if the marker is already gone.
	Release(ctx context.Context, found Object[T]) error
	// Delete deletes the object, unless it is Deleting, and waits until it is gone.
	// It may refuse with a [KeptError]. The object is then released.
	Delete(ctx context.Context, found Object[T]) error
}

// Restorer is a [Backend] that can undo an adoption. Under [Restore], an object
// whose backend lacks it is released.
type Restorer[T any] interface {
	// Restore puts the object back as it was found, and releases it. Keeping the old
	// values is the backend's job. It is a write like any other, so it may be called
	// again after a lost reply, but only if Find still finds the object.
	Restore(ctx context.Context, found Object[T]) error
}

// Traits are the ways in which backends differ that matter to policy.
type Traits struct {
	// Markerless says that objects have no room for a marker. Find leaves it
	// empty, or names an Owner alone, and the [Ledger] takes its place within one run.
	Markerless bool
	// RecordUnready says that a newly created object is worth recording even if it
	// never becomes ready, so that Destroy cleans it up. Otherwise it is left for
	// the next Create to join.
	RecordUnready bool
	// RecordUnreadyAdoption says the same of an adopted object, so that Destroy restores it.
	RecordUnreadyAdoption bool
	// Resumable says that a Create passes [Marker.Unfinished] to its write. The backend
	// stores that if it has to wait, and its Ready removes it.
	Resumable bool
}
