package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/rancher/internal/snapshots"
	"terraform-provider-ensure/backends/wait"
)

// overtakenWindow is how long after an overtaken request a file still counts as
// its own. A later file may be from after the change that the backup was meant to
// protect against.
const overtakenWindow = time.Hour

// counter is the SnapshotGeneration mechanism. Every write is a patch of the
// provisioning Cluster under its resourceVersion.
type counter struct{ *handle }

// counterMemory is what one handle has seen of the counter over time.
type counterMemory struct {
	endedAt     map[string]time.Time // By record UID. Rancher keeps no such time.
	recentFiles []string
}

// request is an etcdSnapshotCreate. Nil is none. One with no generation counts
// like any other: any change to it starts a snapshot, except its removal.
type request struct{ Generation int64 }

func (r *request) is(generation int64) bool { return r != nil && r.Generation == generation }

func (r *request) generation() int64 {
	if r == nil {
		return 0
	}
	return r.Generation
}

// patch returns the part of a Cluster's merge patch that makes the request, or removes it.
func (r *request) patch() fields {
	var value fields
	switch {
	case r.is(0):
		value = fields{"generation": nil}
	case r != nil:
		value = fields{"generation": r.Generation}
	}
	return fields{"rkeConfig": fields{"etcdSnapshotCreate": value}}
}

// noRequest removes a request, which starts nothing.
var noRequest *request

type controlPlane struct {
	Status struct {
		EtcdSnapshotCreate      *request
		EtcdSnapshotCreatePhase string
		Conditions              conditions
	}
}

// stage describes the latest request that the control plane has taken up.
func (cp controlPlane) stage() string {
	s := cp.Status
	return withMessage(fmt.Sprintf("snapshot generation %d is in phase %s", s.EtcdSnapshotCreate.generation(), s.EtcdSnapshotCreatePhase),
		cmp.Or(s.Conditions.get("Ready").Message, s.Conditions.get("Reconciled").Message))
}

// busy says what the counter is in the middle of, or "".
func (cp controlPlane) busy(requested *request) string {
	switch phase := cp.Status.EtcdSnapshotCreatePhase; {
	case requested != nil && (!cp.Status.EtcdSnapshotCreate.is(requested.Generation) || phase == ""):
		return fmt.Sprintf("Rancher has not started snapshot generation %d", requested.Generation)
	case phase != "" && phase != "Finished" && phase != "Failed":
		return cp.stage()
	}
	return ""
}

func (p *provisioningCluster) path() string {
	return api.Path(provisioningClusters.In(p.Metadata.Namespace), p.Metadata.Name)
}

func (p *provisioningCluster) request() *request { return p.Spec.RKEConfig.EtcdSnapshotCreate }

func (m counter) controlPlane(ctx context.Context) (cp controlPlane, err error) {
	meta := m.cluster.provisioned.Metadata
	if err := m.client.api.Get(ctx, api.Path(controlPlanes.In(meta.Namespace), meta.Name), &cp); err != nil {
		err = needsPermission(err, "get", controlPlanes, meta.Namespace)
		return cp, fmt.Errorf("reading the RKEControlPlane of %s: %w", m.ref.ClusterID, api.NotAbsence(err))
	}
	return cp, nil
}

func (m counter) object(r record, b Backup) object {
	b.Ref, b.Mechanism, b.record = m.ref, SnapshotGeneration, r
	return b.object(r.UID, r.Metadata, false)
}

// exchange reads or patches the provisioning Cluster, and keeps the reply.
func (m counter) exchange(ctx context.Context, patch fields) error {
	var fresh provisioningCluster
	var err error
	if path := m.cluster.provisioned.path(); patch == nil {
		err = m.client.api.Get(ctx, path, &fresh)
	} else {
		err = m.client.api.Send(ctx, http.MethodPatch, path, patch, &fresh)
	}
	if err != nil {
		return err
	}
	if fresh.Spec.RKEConfig == nil || fresh.Metadata.ResourceVersion == "" {
		return errNotTheBackup
	}
	m.cluster.provisioned = &fresh
	return nil
}

func (m counter) find(ctx context.Context) (object, error) {
	if m.cluster.provisioned == nil {
		return object{}, fmt.Errorf("cluster %s has no provisioning Cluster, which held the backup's record", m.ref.ClusterID)
	}
	if err := m.exchange(ctx, nil); err != nil {
		return object{}, err
	}
	r, found, err := m.cluster.provisioned.record(m.ref.Name)
	prior := m.spec.Prior
	switch {
	case err != nil:
		return object{}, err
	case !found && prior.UID == "":
		return object{}, wait.ErrNotFound
	case found && r.Result == "" && r.UID != prior.UID:
		b, err := m.computeStatus(ctx, r)
		return m.object(r, b), err
	case r.Result == Failed:
		return m.object(r, Backup{Progress: Failed, Detail: r.Reason, ended: true}), nil
	case r.Result == "":
		// A tool that writes the whole Cluster has dropped the record, or put back
		// an older one. The files are the backup, and Update writes the record again.
		r.UID = prior.UID
		r.Result, r.CompletedAt, r.Files = Finished, prior.CompletedAt, prior.FileNames
	}

	all, err := m.listSnapshots(ctx)
	if err != nil {
		return object{}, err
	}
	var b Backup
	m.fillFromKnownFiles(&b, r.UID, all, r.Files, r.CompletedAt)
	if !found && len(b.Files) == 0 {
		return object{}, wait.ErrNotFound
	}
	return m.object(r, b), nil
}

// computeStatus works out the progress of a request that has no recorded result.
func (m counter) computeStatus(ctx context.Context, r record) (b Backup, err error) {
	cp, err := m.controlPlane(ctx)
	if err != nil {
		return b, err
	}
	requested, phase := m.cluster.provisioned.request(), cp.Status.EtcdSnapshotCreatePhase
	latest := r.OvertakenAt.IsZero() // A later request may have the same generation.
	current := latest && cp.Status.EtcdSnapshotCreate.is(r.Generation)
	busy := cp.busy(requested)
	b.counterIdle = busy == ""
	if latest && requested.is(r.Generation) && !current {
		b.setProgress(Running, busy)
		return b, nil
	}
	all, err := m.listSnapshots(ctx)
	if err != nil {
		return b, err
	}
	own := all.FirstOfEachNode(func(file snapshots.Copy) bool {
		return r.follows(file) && (current || file.CreatedAt.Before(r.deadline()))
	})
	b.ended = true // Whatever follows waits for its turn.
	failure := own.Failure()
	switch {
	case current && phase == "Failed":
		b.setProgress(Failed, withMessage(cp.stage(), failure))
	case failure != "":
		b.setProgress(Failed, failure)
	case latest && busy != "" && (!current || phase != "Finished"):
		b.setProgress(Running, busy)
	default:
		err = m.checkFiles(ctx, &b, own, r.RequestedAt, m.endedAt(r, current))
		for _, file := range b.Files {
			if file.CreatedAt.After(b.CompletedAt) {
				b.CompletedAt = file.CreatedAt
			}
		}
	}
	return b, err
}

// endedAt returns when the request was first seen to be over.
func (m counter) endedAt(r record, current bool) time.Time {
	now := m.client.api.Now()
	if limit := r.deadline(); !current && now.After(limit) {
		return limit
	}
	if m.counter.endedAt == nil {
		m.counter.endedAt = map[string]time.Time{}
	}
	m.counter.endedAt[r.UID] = cmp.Or(m.counter.endedAt[r.UID], now)
	return m.counter.endedAt[r.UID]
}

func (m counter) persistResult(ctx context.Context, seen object) (object, error) {
	if seen.Value.record.Result != "" {
		return seen, nil
	}
	return m.write(ctx, seen, seen.Value.stored, true)
}

// put writes records by name, or removes those that are nil. The same write has
// the spec, unless that is nil.
func (m counter) put(ctx context.Context, records map[string]*record, spec fields) error {
	annotations := fields{}
	for name, r := range records {
		annotations[recordPrefix+name] = nil
		if r != nil {
			text, err := json.Marshal(r)
			if err != nil {
				return err
			}
			annotations[recordPrefix+name] = string(text)
		}
	}
	patch := fields{"metadata": fields{"resourceVersion": m.cluster.provisioned.Metadata.ResourceVersion, "annotations": annotations}}
	if spec != nil {
		patch["spec"] = spec
	}
	return m.exchange(ctx, patch)
}

// write also removes a generation that this run added, together with its result.
func (m counter) write(ctx context.Context, found object, metadata Metadata, _ bool) (object, error) {
	b := found.Value
	r := b.record.with(b)
	r.Metadata = metadata
	var spec fields
	initial := m.client.memoryOf(m.ref.ClusterID).initial.Load()
	if initial != nil && initial.request() == nil && r.Result != "" && b.counterIdle && m.cluster.provisioned.request().is(r.Generation) {
		spec = noRequest.patch()
	}
	return m.object(r, b), m.put(ctx, map[string]*record{m.ref.Name: &r}, spec)
}

func (m counter) remove(ctx context.Context, _ object) error {
	return m.put(ctx, map[string]*record{m.ref.Name: nil}, nil)
}

func (m counter) finished(ctx context.Context) ([]string, error) {
	return m.finishedAmong(ctx, SnapshotGeneration, m.cluster.provisioned.recordNames())
}
