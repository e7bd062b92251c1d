package rancher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/wait"
)

const (
	// pollLimit bounds how long the end of a backup goes unnoticed.
	pollLimit = 2 * time.Second
	// outageRetryLimit outlasts the restart of a Rancher that runs on the very
	// cluster being backed up.
	outageRetryLimit = 10 * time.Minute
)

// Spec is what is wanted of a backup, and what is known of it already.
type Spec struct {
	// Metadata is written to the backup. Its other keys are left as they are,
	// but for those of Prior.Metadata.
	Metadata Metadata
	// RetryFailed makes Adopt delete a failed backup, so that Create follows.
	RetryFailed bool
	// MaxAge, if set, makes Adopt refuse an older backup with an [AgeError].
	MaxAge time.Duration
	Prior  Prior
}

// Prior is a finished backup as an earlier run left it. With one, only its
// mechanism is consulted, and the loss of a file does not make it fail.
type Prior struct {
	Mechanism   Mechanism
	UID         string
	Metadata    Metadata
	CompletedAt time.Time
	FileNames   []string
	Locations   []string     // Of every copy of those files.
	Marker      adopt.Marker // Reported for a backup that is [Backup.SaveDeleted].
}

// mechanism is the part of the verbs that depends on how backups are asked for.
type mechanism interface {
	find(ctx context.Context) (object, error)
	// create runs on a ready cluster. The metadata includes the marker.
	create(ctx context.Context, metadata Metadata) (object, error)
	// write replaces the metadata. With keep, it also exempts the backup from
	// Rancher's own clean-up.
	write(ctx context.Context, found object, metadata Metadata, keep bool) (object, error)
	// persistResult records a final result, which Rancher's own objects may not keep.
	persistResult(ctx context.Context, seen object) (object, error)
	remove(ctx context.Context, found object) error
	// finished names all of the cluster's finished backups.
	finished(ctx context.Context) ([]string, error)
}

// handle is the verbs for one backup. Each write follows a Find, which leaves
// the cluster and its mechanisms here.
type handle struct {
	client *Client
	ref    Ref
	spec   Spec

	cluster *cluster
	counter counterMemory
	// confirm is set after a write that had no precondition, and so may be
	// overwritten by another owner's.
	confirm bool
	// joined is set once Adopt has waited for a running backup without claiming it.
	joined bool
}

// Backup returns the verbs for one backup. They are for one goroutine.
func (c *Client) Backup(ref Ref, spec Spec) adopt.Backend[Backup] {
	return &handle{client: c, ref: ref, spec: spec}
}

func (h *handle) Key() string { return h.String() }

func (h *handle) String() string { return h.ref.String() }

func (h *handle) using(m Mechanism) mechanism {
	switch m {
	case SnapshotSave:
		return saves{h}
	case SnapshotGeneration:
		return counter{h}
	default:
		return etcdBackups{h}
	}
}

// Find looks under every mechanism that the cluster has had, so that upgrading
// Rancher does not take a backup again.
func (h *handle) Find(ctx context.Context) (object, error) {
	var err error
	h.cluster, err = h.client.cluster(ctx, h.ref.ClusterID)
	if err != nil {
		return object{}, err
	}
	candidates := []Mechanism{h.spec.Prior.Mechanism}
	if h.spec.Prior.Mechanism == "" {
		candidates, err = h.client.mechanisms(ctx, h.cluster)
		if err != nil {
			return object{}, err
		}
	}
	for _, m := range candidates {
		found, err := h.using(m).find(ctx)
		if !errors.Is(err, wait.ErrNotFound) {
			found.Value.seenAt = h.client.api.Now()
			return found, err
		}
	}
	return object{}, wait.ErrNotFound
}

func (h *handle) Create(ctx context.Context, marker adopt.Marker) (object, error) {
	if h.joined {
		return object{}, errDeletedUnfinished
	}
	if h.cluster == nil {
		return object{}, errNoCluster(h.ref.ClusterID)
	}
	m, err := h.client.choose(ctx, h.cluster)
	if err != nil {
		return object{}, err
	}
	return h.using(m).create(ctx, h.spec.Metadata.marked(marker))
}

func (h *handle) Adopt(ctx context.Context, found object, marker adopt.Marker) (object, error) {
	b := found.Value
	if err := b.CheckAdoption(h.spec); err != nil {
		return found, err
	}
	switch {
	case b.Progress == Failed && h.joined: // A failure during this run is not retried.
		return found, b.failure()
	case b.Progress == Failed:
		return found, h.removeFailed(ctx, found)
	case b.Progress == Running && (b.Mechanism == EtcdBackup || h.spec.MaxAge > 0):
		return found, h.waitUnclaimed(ctx, b)
	}
	h.confirm = b.Mechanism == EtcdBackup
	return h.Update(ctx, found, marker)
}

// removeFailed makes room for a retry. It always returns an error, so that Find follows.
func (h *handle) removeFailed(ctx context.Context, found object) error {
	if !found.Value.ended {
		return notYetError("the operation of the failed backup has not ended")
	}
	// The failed backup is deleted only if another can be taken.
	if _, err := h.client.choose(ctx, h.cluster); err != nil {
		return err
	}
	if err := h.using(found.Value.Mechanism).remove(ctx, found); err != nil {
		return goneIsConflict(err)
	}
	return notYetError("the failed backup is being deleted")
}

// waitUnclaimed delays an adoption until the backup has ended. A write to a running
// RKE1 backup makes Rancher lose its result, and no backup's age is known sooner.
func (h *handle) waitUnclaimed(ctx context.Context, b Backup) error {
	if b.Mechanism == EtcdBackup {
		// Without backup configuration it would look "active" and never start.
		if _, err := h.client.choose(ctx, h.cluster); errors.Is(err, ErrUnsupported) {
			return err
		}
	}
	h.joined = true
	return notYetError(b.Detail)
}

func (h *handle) Update(ctx context.Context, found object, marker adopt.Marker) (object, error) {
	metadata := found.Value.stored.edited(h.spec.Prior.Metadata, h.spec.Metadata).marked(marker)
	written, err := h.using(found.Value.Mechanism).write(ctx, found, metadata, true)
	return written, goneIsConflict(err)
}

func (h *handle) Release(ctx context.Context, found object) error {
	if found.Marker == (adopt.Marker{}) {
		return nil
	}
	_, err := h.using(found.Value.Mechanism).write(ctx, found, found.Value.stored.marked(adopt.Marker{}), false)
	return goneIsConflict(err)
}

// Ready waits for the result. Nothing here can start a second backup.
func (h *handle) Ready(ctx context.Context, written object) (object, error) {
	m := h.using(written.Value.Mechanism)
	conf := wait.StateChangeConf[object, Progress]{
		Pending: []Progress{Running}, Target: []Progress{Finished}, Failed: []Progress{Failed},
		MaxInterval: pollLimit, Patience: outageRetryLimit,
		Describe: func(o object) string { return o.Value.Detail },
		Refresh: func(ctx context.Context) (object, Progress, error) {
			seen, err := m.find(ctx)
			owner := seen.Marker.Owner
			switch {
			case errors.Is(err, wait.ErrNotFound), err == nil && (seen.Deleting || seen.UID != written.UID):
				return seen, "", errDeletedUnfinished
			case err != nil:
				return seen, "", err
			case owner != "" && owner != written.Marker.Owner:
				return seen, "", &adopt.OwnerError{Owner: owner}
			case seen.Value.isFinal():
				seen, err = m.persistResult(ctx, seen)
				if errors.Is(err, adopt.ErrConflict) {
					err = wait.Transient(err, 0)
				}
			}
			return seen, seen.Value.Progress, err
		},
	}
	if h.confirm {
		conf.ContinuousTargetOccurence = 2
	}
	last, err := conf.WaitForStateContext(ctx)
	if _, failed := errors.AsType[*wait.StateError](err); failed {
		err = last.Value.failure()
	}
	return last, err
}

func (h *handle) Delete(ctx context.Context, found object) error {
	m := h.using(found.Value.Mechanism)
	if found.Value.SaveDeleted {
		return nil
	}
	if !found.Deleting {
		if err := m.remove(ctx, found); err != nil {
			return goneIsConflict(err)
		}
	}
	if found.Value.Mechanism == SnapshotGeneration { // One write, with nothing to finalize.
		return nil
	}
	conf := wait.StateChangeConf[object, bool]{
		MaxInterval: pollLimit, Patience: outageRetryLimit,
		Describe: func(object) string { return "Rancher is still removing it" },
		Refresh: func(ctx context.Context) (object, bool, error) {
			seen, err := m.find(ctx)
			// A cluster that goes at the same time takes the user's permissions with it.
			lostAccess := api.HasStatus(err, http.StatusForbidden) && !found.Deleting
			if lostAccess || err == nil && (seen.UID != found.UID || seen.Value.SaveDeleted) {
				err = wait.ErrNotFound
			}
			return seen, true, err
		},
	}
	if _, err := conf.WaitForStateContext(ctx); err != nil {
		return fmt.Errorf("waiting for it to be gone: %w", err)
	}
	return nil
}
