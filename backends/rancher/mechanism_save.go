package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher/internal/api"
)

const (
	// prefixAnnotation says that no other save's files start as this one's do.
	prefixAnnotation = "terraform-provider-ensure/file-prefix"
	// failureAnnotation keeps the reason for a failure, since a node's bad result
	// goes with the node, and the rest would then pass for a success.
	failureAnnotation = "terraform-provider-ensure/failure"
	// keepForever is the ttl without which Rancher deletes a save as it ends.
	keepForever = -1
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
	if err := m.client.api.Get(ctx, m.path(), &save); err != nil {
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

func (m saves) computeStatus(ctx context.Context, save snapshotSave) (b Backup, err error) {
	status := save.Status
	message := status.Conditions.get(status.Phase).Message
	if status.Phase == "" || status.Phase == "Pending" {
		b.setProgress(Running, withMessage(save.stage(), message))
		return b, nil
	}
	all, err := m.results(ctx)
	if err != nil {
		return b, err
	}
	own := all.firstOfEachNode(save.made)
	if prior := m.spec.Prior; prior.UID == save.Metadata.UID {
		// A file that was unlisted for a while is not among the prior ones.
		b.fillFromKnownFiles(all, append(fileNames(own.files()), prior.FileNames...), prior.CompletedAt)
		return b, nil
	}
	b.ended = status.Phase == "Succeeded" || status.Phase == "Failed" || status.Phase == "Canceled"
	switch failure := own.failure(); {
	case save.Metadata.Annotations[failureAnnotation] != "":
		b.setProgress(Failed, save.Metadata.Annotations[failureAnnotation])
	case status.Phase == "Failed" || status.Phase == "Canceled":
		b.setProgress(Failed, withMessage(withMessage(save.stage(), message), failure))
	case failure != "":
		b.setProgress(Failed, failure)
	case status.Phase == "Succeeded":
		b.CompletedAt = cmp.Or(status.LastUpdated, save.Metadata.CreationTimestamp)
		err = m.checkFiles(ctx, &b, own, save.Metadata.CreationTimestamp, b.CompletedAt)
	default:
		b.setProgress(Running, withMessage(save.stage(), message))
	}
	return b, err
}

func (s snapshotSave) stage() string {
	stage := "the ETCDSnapshotSave is in phase " + cmp.Or(s.Status.Phase, "Pending")
	if s.Status.Step != "" {
		stage += ", step " + s.Status.Step
	}
	if s.Spec.Paused {
		stage += ", and is paused"
	}
	return stage
}

// made reports whether a local file can be this save's. Someone else's save may
// share its prefix with others, so there the time must fit as well.
func (s snapshotSave) made(r result) bool {
	prefix := cmp.Or(s.Spec.Args.Name, defaultPrefix)
	switch {
	case !r.hasPrefix(prefix):
		return false
	case s.Metadata.Annotations[prefixAnnotation] == prefix:
		return true
	}
	tooLate := s.Status.Phase != "InProgress" && r.CreatedAt.After(s.Status.LastUpdated.Add(clockSlack))
	return !r.CreatedAt.Before(s.Metadata.CreationTimestamp) && !tooLate
}

func (m saves) create(ctx context.Context, metadata Metadata) (object, error) {
	// A backup that could never be judged is not worth disturbing the cluster for.
	if _, err := m.results(ctx); err != nil {
		return object{}, err
	}
	// With a part of the claim, a second try does not meet the files of the first.
	prefix := fmt.Sprintf("%s-%.8s", m.ref.Name, metadata.Labels[adopt.ClaimLabel])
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

func (m saves) write(ctx context.Context, found object, metadata Metadata, keep bool) (object, error) {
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
	b := seen.Value
	if b.Progress != Failed || b.stored.Annotations[failureAnnotation] != "" {
		return seen, nil
	}
	failure := Metadata{Annotations: map[string]string{failureAnnotation: b.Detail}}
	return m.write(ctx, seen, b.stored.edited(Metadata{}, failure), true)
}

func (m saves) remove(ctx context.Context, found object) error {
	options := fields{"preconditions": fields{"uid": found.UID, "resourceVersion": found.Value.version}}
	return m.client.api.Send(ctx, http.MethodDelete, m.path(), options, nil)
}

func (m saves) finished(ctx context.Context) ([]string, error) {
	all, err := api.ListKube[snapshotSave](ctx, m.client.api, snapshotSaves.In(m.ref.ClusterID), url.Values{})
	if err != nil {
		return nil, fmt.Errorf("listing the ETCDSnapshotSaves of %s: %w", m.ref.ClusterID, err)
	}
	var names []string
	for _, save := range all {
		if save.Status.Phase == "Succeeded" {
			names = append(names, save.Metadata.Name)
		}
	}
	return m.finishedAmong(ctx, SnapshotSave, names)
}
