package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/rancher/internal/snapshots"
	"terraform-provider-ensure/backends/wait"
)

const (
	// prefixAnnotation says that no other save's files start as this one's do.
	prefixAnnotation = "terraform-provider-ensure/file-prefix"
	// failureAnnotation keeps the reason for a failure, since a node's bad result
	// is deleted with the node, and the rest would then look like a success.
	failureAnnotation = "terraform-provider-ensure/failure"
	// filesAnnotation keeps the file names of a success, so that a later change to
	// the nodes or to S3 does not make it a failure.
	filesAnnotation = "terraform-provider-ensure/files"
	// keepForever is the ttl without which Rancher deletes a save as it ends.
	keepForever = -1
	// filePrefix starts the names of our files. The nodes prune by a plain prefix, so a
	// name that began as scheduled snapshots do would be deleted with them.
	filePrefix = "ensure-"
	// agentWait is how long a save may wait for the nodes' agents before it counts as stuck.
	agentWait = 5 * time.Minute
)

var errOtherCluster = errors.New("an ETCDSnapshotSave of this name is for another cluster")

// saves is the SnapshotSave mechanism.
type saves struct{ *handle }

type snapshotSave struct {
	Metadata kubeMetadata
	Spec     struct {
		ClusterRef struct{ Name string }
		Args       struct{ Name string }
		Paused     bool
	}
	Status struct {
		Phase, Step string
		LastUpdated time.Time
		Conditions  conditions
	}
}

func (m saves) path() string { return api.Path(snapshotSaves.In(m.ref.ClusterID), m.ref.Name) }

func (m saves) object(save snapshotSave, b Backup) (object, error) {
	if save.Metadata.Name != m.ref.Name {
		return object{}, errNotTheBackup
	}
	b.Ref, b.Mechanism, b.version = m.ref, SnapshotSave, save.Metadata.ResourceVersion
	return b.object(save.Metadata.UID, save.Metadata.Metadata, save.Metadata.DeletionTimestamp != nil), nil
}

func (m saves) find(ctx context.Context) (object, error) {
	var save snapshotSave
	err := m.client.api.Get(ctx, m.path(), &save)
	if errors.Is(err, wait.ErrNotFound) && m.spec.Prior.UID != "" {
		return m.findByFiles(ctx)
	} else if err != nil {
		return object{}, err
	}
	if save.Metadata.Name != m.ref.Name {
		return object{}, errNotTheBackup
	}
	// A CAPI Cluster, which may also be named, is called as the provisioning one is.
	if name, p := save.Spec.ClusterRef.Name, m.cluster.provisioned; name != m.ref.ClusterID && (p == nil || name != p.Metadata.Name) {
		return object{}, fmt.Errorf("%w: its spec.clusterRef.name is %q, not %q", errOtherCluster, name, m.ref.ClusterID)
	}
	b, err := m.computeStatus(ctx, save)
	if err != nil {
		return object{}, err
	}
	return m.object(save, b)
}

// findByFiles finds the prior backup after its save was deleted, as Rancher does
// when operations are turned off. Writing the save again would take a snapshot.
func (m saves) findByFiles(ctx context.Context) (object, error) {
	all, err := m.listSnapshots(ctx)
	if err != nil {
		return object{}, err
	}
	prior := m.spec.Prior
	b := Backup{Ref: m.ref, Mechanism: SnapshotSave, SaveDeleted: true}
	m.fillFromKnownFiles(&b, prior.UID, all, prior.FileNames, prior.CompletedAt)
	if len(b.Files) == 0 {
		return object{}, wait.ErrNotFound
	}
	return b.object(prior.UID, m.spec.Metadata.marked(prior.Marker), false), nil
}

func (m saves) computeStatus(ctx context.Context, save snapshotSave) (b Backup, err error) {
	status, meta := save.Status, save.Metadata
	switch b.lock = m.stuck(save); {
	case b.lock != nil:
		b.setProgress(Failed, b.lock.Reason)
		return b, nil
	case save.awaitsAgents():
		b.setProgress(Running, save.stage()+". It holds the cluster's lock while it waits")
		return b, nil
	case save.isPending():
		b.setProgress(Running, save.stage())
		return b, nil
	}
	all, err := m.listSnapshots(ctx)
	if err != nil {
		return b, err
	}
	own := all.FirstOfEachNode(save.made)
	completed := cmp.Or(status.LastUpdated, meta.CreationTimestamp)
	failure := own.Failure()
	b.ended = save.hasEnded()
	switch prior := m.spec.Prior; {
	case prior.UID == meta.UID:
		// A file that was unlisted for a while is not among the prior ones.
		m.fillFromKnownFiles(&b, meta.UID, all, append(fileNames(goodFiles(own)), prior.FileNames...), prior.CompletedAt)
	case meta.Annotations[filesAnnotation] != "":
		m.fillFromKnownFiles(&b, meta.UID, all, strings.Split(meta.Annotations[filesAnnotation], ","), completed)
	case meta.Annotations[failureAnnotation] != "":
		b.setProgress(Failed, meta.Annotations[failureAnnotation])
	case status.Phase == "Failed" || status.Phase == "Canceled":
		b.setProgress(Failed, withMessage(save.stage(), cmp.Or(failure, save.failingPlan())))
	case failure != "":
		b.setProgress(Failed, failure)
	case status.Phase == "Succeeded" && len(own) == 0 && m.cluster.provisioned != nil && m.client.api.Now().Sub(completed) > lateFilesWait:
		b.filesMissing = true
		b.setProgress(Failed, "its ETCDSnapshotSave succeeded, but Rancher lists no file of it. Rancher 2.15 often skips the saves of a provisioned cluster")
	case status.Phase == "Succeeded":
		b.CompletedAt = completed
		err = m.checkFiles(ctx, &b, own, meta.CreationTimestamp, completed)
	default:
		b.setProgress(Running, save.stage())
	}
	return b, err
}

func (s snapshotSave) isPending() bool { return s.Status.Phase == "" || s.Status.Phase == "Pending" }

func (s snapshotSave) hasEnded() bool {
	return s.Status.Phase == "Succeeded" || s.Status.Phase == "Failed" || s.Status.Phase == "Canceled"
}

// failingPlan returns the one sign that a command failed on a node, or "". The
// node does not try again, but Rancher waits for it for ever.
func (s snapshotSave) failingPlan() string {
	if message := s.Status.Conditions.get("InProgress").Message; strings.Contains(message, "failing plan") {
		return message
	}
	return ""
}

// awaitsAgents reports a save that has taken the lock, but that some node cannot run.
func (s snapshotSave) awaitsAgents() bool {
	return s.isPending() && s.Status.Conditions.get("Pending").Reason == "WaitingForRegistration"
}

// stuck returns nil, unless the save holds the cluster's lock and will not end by itself.
func (m saves) stuck(s snapshotSave) *LockError {
	locked := &LockError{Save: Ref{m.ref.ClusterID, s.Metadata.Name}, Cause: FailedCommand, Reason: redact.Truncate(s.failingPlan())}
	switch {
	case s.awaitsAgents() && m.client.api.Now().Sub(s.Metadata.CreationTimestamp) > agentWait:
		locked.Cause, locked.Reason = MissingAgent, redact.Truncate(s.Status.Conditions.get("Pending").Message)
	case s.Status.Phase != "InProgress" || locked.Reason == "":
		return nil
	case s.Status.Step == "Preflight" && m.cluster.provisioned == nil: // The planner replaces a provisioned node's failed plan.
		locked.Cause = FailedPreflight
	}
	return locked
}

func (s snapshotSave) stage() string {
	stage := "the ETCDSnapshotSave is in phase " + cmp.Or(s.Status.Phase, "Pending")
	if s.Status.Step != "" {
		stage += ", step " + s.Status.Step
	}
	if s.Spec.Paused {
		stage += ", and is paused"
	}
	return withMessage(stage, s.Status.Conditions.get(s.Status.Phase).Message)
}

// made reports whether a local file can be this save's. Someone else's save may
// share its prefix with others, so there the time must fit as well.
func (s snapshotSave) made(r snapshots.Copy) bool {
	prefix := cmp.Or(s.Spec.Args.Name, defaultPrefix)
	switch {
	case !r.HasPrefix(prefix):
		return false
	case s.Metadata.Annotations[prefixAnnotation] == prefix:
		return true
	}
	tooLate := s.Status.Phase != "InProgress" && r.CreatedAt.After(s.Status.LastUpdated.Add(clockSlack))
	return !r.CreatedAt.Before(s.Metadata.CreationTimestamp) && !tooLate
}

func (m saves) create(ctx context.Context, metadata Metadata) (object, error) {
	// Do not disturb the cluster for a backup whose files could not be checked.
	if _, err := m.listSnapshots(ctx); err != nil {
		return object{}, err
	}
	turn := m.client.memoryOf(m.ref.ClusterID).saveTurn
	if err := turn.Acquire(ctx, 1); err != nil {
		return object{}, err
	}
	defer turn.Release(1)
	if err := m.waitForOtherSaves(ctx); err != nil {
		return object{}, err
	}
	// With a random part, a second try has other file names than the first.
	prefix := filePrefix + m.ref.Name + "-" + randomText(8)
	metadata.Annotations[prefixAnnotation] = prefix
	var save snapshotSave
	err := m.client.api.Send(ctx, http.MethodPost, snapshotSaves.In(m.ref.ClusterID), fields{
		"apiVersion": snapshotSaves.GroupVersion, "kind": "ETCDSnapshotSave",
		"metadata": fields{"name": m.ref.Name, "labels": metadata.Labels, "annotations": metadata.Annotations},
		"spec": fields{
			"clusterRef": fields{"apiVersion": "management.cattle.io/v3", "kind": "Cluster", "name": m.ref.ClusterID},
			"args":       fields{"name": prefix},
			"ttl":        keepForever,
		},
	}, &save)
	if err != nil {
		return object{}, err
	}
	return m.object(save, Backup{Progress: Running})
}

// waitForOtherSaves delays a snapshot that would take the cluster's lock from under
// another: that one's files would not be listed until ours has ended.
func (m saves) waitForOtherSaves(ctx context.Context) error {
	others, err := m.list(ctx)
	if errors.Is(err, ErrDenied) { // The permission is optional. Rancher queues saves anyway.
		return nil
	}
	for _, other := range others {
		if locked := m.stuck(other); locked != nil {
			return locked
		}
	}
	for _, other := range others {
		if other.isPending() && other.Spec.Paused || other.hasEnded() && m.client.api.Now().Sub(other.Status.LastUpdated) > lateFilesWait {
			continue
		}
		b, err := m.computeStatus(ctx, other)
		if err != nil {
			return err
		}
		if b.Progress == Running || !b.ended {
			return notYetError("backup " + other.Metadata.Name + " of this cluster must finish first: " + b.Detail)
		}
	}
	return err
}

func (m saves) write(ctx context.Context, found object, metadata Metadata, keep bool) (object, error) {
	if found.Value.SaveDeleted {
		return found, nil
	}
	if keep {
		metadata = metadata.edited(Metadata{}, Metadata{Annotations: unrecordedResult(found.Value)})
	}
	patch := fields{"metadata": fields{
		"resourceVersion": found.Value.version,
		"labels":          mergePatch(found.Value.stored.Labels, metadata.Labels),
		"annotations":     mergePatch(found.Value.stored.Annotations, metadata.Annotations),
	}}
	if keep {
		patch["spec"] = fields{"ttl": keepForever}
	}
	var save snapshotSave
	if err := m.client.api.Send(ctx, http.MethodPatch, m.path(), patch, &save); err != nil {
		return object{}, err
	}
	return m.object(save, found.Value)
}

func (m saves) persistResult(ctx context.Context, seen object) (object, error) {
	if unrecordedResult(seen.Value) == nil {
		return seen, nil
	}
	return m.write(ctx, seen, seen.Value.stored, true)
}

// unrecordedResult returns the annotation that a save with a final result lacks.
func unrecordedResult(b Backup) map[string]string {
	key, value := failureAnnotation, b.Detail
	if b.Progress == Finished {
		key, value = filesAnnotation, strings.Join(fileNames(b.Files), ",")
	}
	if !b.isFinal() || value == "" || b.stored.Annotations[key] != "" {
		return nil
	}
	return map[string]string{key: value}
}

func (m saves) remove(ctx context.Context, found object) error {
	options := fields{"preconditions": fields{"uid": found.UID, "resourceVersion": found.Value.version}}
	return m.client.api.Send(ctx, http.MethodDelete, m.path(), options, nil)
}

func (m saves) list(ctx context.Context) ([]snapshotSave, error) {
	all, err := api.ListKube[snapshotSave](ctx, m.client.api, snapshotSaves.In(m.ref.ClusterID), url.Values{})
	if err != nil {
		return nil, fmt.Errorf("listing the ETCDSnapshotSaves of %s: %w", m.ref.ClusterID, err)
	}
	return all, nil
}

func (m saves) finished(ctx context.Context) ([]string, error) {
	all, err := m.list(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, save := range all {
		if save.Status.Phase == "Succeeded" {
			names = append(names, save.Metadata.Name)
		}
	}
	return m.finishedAmong(ctx, SnapshotSave, names)
}
