package adopt

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"terraform-provider-ensure/backends/wait"
)

// How long a server may fail continuously before an operation gives up. A write waits
// longer, as its server may have been made moments ago.
const (
	readRetryLimit  = 30 * time.Second
	writeRetryLimit = 2 * time.Minute
)

// Resource is the lifecycle of one object under one policy.
type Resource[T any] struct {
	Backend Backend[T]
	Traits  Traits
	Policy  Policy
	Ledger  *Ledger // Shared by every resource of a run.
}

// Result is an object and the record to keep of it.
type Result[T any] struct {
	Object   Object[T]
	Record   Record
	Standing Standing
	// Keep says that the record must be stored, even if an error came with it.
	Keep bool
}

// Create creates or adopts the object, and waits until it is ready.
func (r Resource[T]) Create(ctx context.Context) (Result[T], error) {
	return r.create(ctx, newClaim(), false)
}

// create is Create under a given claim. An object that is shared may be declared by other
// resources of the run too. The last one holds it.
func (r Resource[T]) create(ctx context.Context, claim string, shared bool) (Result[T], error) {
	e, err := r.Ledger.lock(ctx, r.Backend.Key())
	if err != nil {
		return Result[T]{}, err
	}
	defer e.unlock()
	if e.created && !shared {
		return Result[T]{}, ErrDuplicate
	}

	c := creation[T]{Resource: r, marker: Marker{Owner: r.Policy.Owner, Claim: claim}}
	written, err := Converge(ctx, c.attempt)
	if err != nil {
		e.createFailed.Store(true)
		return c.unfinished, err
	}
	e.marker, e.created = c.marker, e.created || !shared

	result, err := r.ready(ctx, written, Record{Claim: c.marker.Claim, Origin: c.origin})
	result.Keep = err == nil || c.origin == Created && r.Traits.RecordUnready || c.origin == Adopted && r.Traits.RecordUnreadyAdoption
	return result, err
}

// creation is one Create, across its attempts.
type creation[T any] struct {
	Resource[T]
	marker Marker
	origin Origin // What the object is if it turns out to have the marker.
	// createOutcomeUnknown says that a create was sent, and may have succeeded.
	createOutcomeUnknown bool
	// unfinished is an object that an earlier Create made. It stays on record even if this
	// one cannot write it.
	unfinished Result[T]
}

func (c *creation[T]) attempt(ctx context.Context) (Object[T], error) {
	found, err := c.Backend.Find(ctx)
	switch {
	case errors.Is(err, wait.ErrNotFound):
		found, err = c.Backend.Create(ctx, c.markAs(Created))
		c.createOutcomeUnknown = c.createOutcomeUnknown || wait.IsTransient(err) && !wait.IsThrottled(err)
		return found, err
	case err != nil:
		return found, err
	case found.Deleting:
		c.createOutcomeUnknown = false
		return found, errDeleting
	case found.Marker.Claim == c.marker.Claim:
		return found, nil
	case c.Traits.Markerless && c.createOutcomeUnknown && found.Marker == (Marker{}):
		// Our create may have succeeded and there is no marker to check, so treat it as ours.
		return found, nil
	case c.Traits.Resumable && c.Policy.Continues(found.Marker):
		if found.Marker.Unfinished == Created {
			c.unfinished = Result[T]{Object: found, Record: Record{Claim: found.Marker.Claim, Origin: Created, UID: found.UID}, Standing: Missing, Keep: true}
		}
		return c.Backend.Update(ctx, found, c.markAs(found.Marker.Unfinished))
	}
	if err := c.Policy.Admit(found.Marker); err != nil {
		return found, err
	}
	c.createOutcomeUnknown = false
	return c.Backend.Adopt(ctx, found, c.markAs(Adopted))
}

// markAs notes the origin that the next write gives, and returns its marker.
func (c *creation[T]) markAs(origin Origin) Marker {
	marker := c.marker
	if c.origin = origin; c.Traits.Resumable {
		marker.Unfinished = origin
	}
	return marker
}

// Read finds the recorded object. It returns wait.ErrNotFound if that is gone,
// even where another has taken its name. A copy from a backup counts only for a restore.
func (r Resource[T]) Read(ctx context.Context, record Record) (Result[T], error) {
	found, err := wait.Retry(ctx, readRetryLimit, r.Backend.Find)
	if err != nil {
		return Result[T]{}, err
	}
	// An object that came from a backup with our claim still has our values to undo.
	if isAnother(record, found) && (found.Marker.Claim != record.Claim || !r.Policy.Restores(record)) {
		return Result[T]{}, wait.ErrNotFound
	}
	record.UID = found.UID
	standing := r.Policy.standing(record, r.markerOf(found, record, Marker{}))
	if record.Seen == Taken && standing == Held { // An Update took it back, and was then stopped.
		record.Origin = Adopted
	}
	if found.Deleting {
		standing = Deleting
	}
	return Result[T]{Object: found, Record: record, Standing: standing, Keep: true}, nil
}

// Update writes the recorded object, marker included, and waits until it is
// ready. It takes back another's claim, unless another owner holds it. The other resource
// may need the object, so that then counts as adopted.
func (r Resource[T]) Update(ctx context.Context, record Record) (Result[T], error) {
	e, err := r.Ledger.lock(ctx, r.Backend.Key())
	if err != nil {
		return Result[T]{}, err
	}
	defer e.unlock()

	imported := record.Claim == ""
	if imported {
		record.Claim = newClaim()
	} else if record.Seen == Taken { // As its plan said.
		record.Origin = Adopted
	}
	marker := Marker{Owner: r.Policy.Owner, Claim: record.Claim}
	written, err := Converge(ctx, func(ctx context.Context) (Object[T], error) {
		found, err := r.Backend.Find(ctx)
		switch {
		case errors.Is(err, wait.ErrNotFound), err == nil && (found.Deleting || isAnother(record, found)):
			return found, ErrGone
		case err != nil:
			return found, err
		case found.Marker.Claim != record.Claim:
			if err := r.Policy.CheckOwner(found.Marker); err != nil {
				return found, err
			}
			if found.Marker.Claim != "" && !imported {
				record.Origin = Adopted
			}
		}
		return r.Backend.Update(ctx, found, marker)
	})
	if err != nil {
		return Result[T]{}, err
	}
	e.marker = marker
	return r.ready(ctx, written, record)
}

// Retain notes that this run leaves the recorded object as it is. Where there is
// no marker to say so, that stops another record's Destroy in this run.
func (r Resource[T]) Retain(ctx context.Context, record Record) error {
	e, err := r.Ledger.lock(ctx, r.Backend.Key())
	if err != nil {
		return err
	}
	defer e.unlock()
	if e.marker.Claim == "" {
		e.marker = Marker{Owner: r.Policy.Owner, Claim: record.Claim}
	}
	return nil
}

func (r Resource[T]) ready(ctx context.Context, written Object[T], record Record) (Result[T], error) {
	record.UID = written.UID
	result := Result[T]{Object: written, Record: record, Standing: Held, Keep: true}
	ready, err := r.Backend.Ready(ctx, written)
	if err == nil {
		result.Object = ready
	}
	return result, err
}

// markerOf returns the object's marker or, if it has none, the last one of this
// run. An object with no room for one otherwise counts as the record's own.
func (r Resource[T]) markerOf(found Object[T], record Record, thisRun Marker) Marker {
	switch {
	case found.Marker != (Marker{}):
		return found.Marker
	case thisRun.Claim != "" || !r.Traits.Markerless:
		return thisRun
	}
	return Marker{Owner: r.Policy.Owner, Claim: record.Claim}
}

func isAnother[T any](record Record, found Object[T]) bool {
	return record.UID != "" && found.UID != record.UID
}

// newClaim returns 128 random bits as a valid Kubernetes label value.
func newClaim() string { return strings.ToLower(rand.Text()) }
