package rancher

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/wait"
)

// overtakenWindow is how long after an overtaken request a file still counts as
// its own. Past that, the file may well be from after the change that the backup
// was to guard.
const overtakenWindow = time.Hour

// counter is the SnapshotGeneration mechanism. Every write is a patch of the
// provisioning Cluster under its resourceVersion.
type counter struct{ *handle }

// counterMemory is what one handle has seen of the counter over time.
type counterMemory struct {
	endedAt     map[string]time.Time // By record UID. Rancher keeps no such time.
	recentFiles []string
}

type controlPlane struct {
	Status struct {
		EtcdSnapshotCreate      struct{ Generation int64 }
		EtcdSnapshotCreatePhase string
		Conditions              conditions
	}
}

// stage describes the latest request that the control plane has taken up.
func (cp controlPlane) stage() string {
	s := cp.Status
	return withMessage(fmt.Sprintf("snapshot generation %d is in phase %s", s.EtcdSnapshotCreate.Generation, s.EtcdSnapshotCreatePhase),
		cmp.Or(s.Conditions.get("Ready").Message, s.Conditions.get("Reconciled").Message))
}

// busy says what the counter is in the middle of, or "".
func (cp controlPlane) busy(requested int64) string {
	switch phase := cp.Status.EtcdSnapshotCreatePhase; {
	case requested != 0 && (requested != cp.Status.EtcdSnapshotCreate.Generation || phase == ""):
		return fmt.Sprintf("Rancher has not started snapshot generation %d", requested)
	case phase != "" && phase != "Finished" && phase != "Failed":
		return cp.stage()
	}
	return ""
}

func (p *provisioningCluster) path() string {
	return api.Path(provisioningClusters.In(p.Metadata.Namespace), p.Metadata.Name)
}

func (p *provisioningCluster) generation() int64 {
	return p.Spec.RKEConfig.EtcdSnapshotCreate.Generation
}

func (m counter) controlPlane(ctx context.Context) (cp controlPlane, err error) {
	meta := m.cluster.provisioned.Metadata
	if err := m.client.api.Get(ctx, api.Path(controlPlanes.In(meta.Namespace), meta.Name), &cp); err != nil {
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
	case found && r.Verdict == "" && r.UID != prior.UID:
		b, err := m.computeStatus(ctx, r)
		return m.object(r, b), err
	case r.Verdict == Failed:
		return m.object(r, Backup{Progress: Failed, Detail: r.Reason, ended: true}), nil
	case r.Verdict == "":
		// A tool that writes the whole Cluster has dropped the record, or put back
		// an older one. The files are the backup, and Update writes the record anew.
		r.UID = prior.UID
		r.Verdict, r.CompletedAt, r.Files = Finished, prior.CompletedAt, prior.FileNames
	}

	all, err := m.results(ctx)
	if err != nil {
		return object{}, err
	}
	var b Backup
	b.fillFromKnownFiles(all, r.Files, r.CompletedAt)
	switch {
	case len(b.Files) > 0:
	case !found:
		return object{}, wait.ErrNotFound
	case r.UID != prior.UID:
		b.setProgress(Failed, "it once finished, but Rancher no longer lists any of its files")
	}
	return m.object(r, b), nil
}

// computeStatus gives the verdict on a request that has none yet.
func (m counter) computeStatus(ctx context.Context, r record) (b Backup, err error) {
	cp, err := m.controlPlane(ctx)
	if err != nil {
		return b, err
	}
	requested, phase := m.cluster.provisioned.generation(), cp.Status.EtcdSnapshotCreatePhase
	current := cp.Status.EtcdSnapshotCreate.Generation == r.Generation
	busy := cp.busy(requested)
	if requested == r.Generation && !current {
		b.setProgress(Running, busy)
		return b, nil
	}
	all, err := m.results(ctx)
	if err != nil {
		return b, err
	}
	own := all.firstOfEachNode(func(file result) bool {
		return r.follows(file) && (current || file.CreatedAt.Before(r.RequestedAt.Add(overtakenWindow)))
	})
	b.ended = true // Whatever follows waits for its turn.
	switch failure := own.failure(); {
	case current && phase == "Failed":
		b.setProgress(Failed, withMessage(cp.stage(), failure))
	case failure != "":
		b.setProgress(Failed, failure)
	case busy != "" && (!current || phase != "Finished"):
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
	if limit := r.RequestedAt.Add(overtakenWindow); !current && now.After(limit) {
		return limit
	}
	if m.counter.endedAt == nil {
		m.counter.endedAt = map[string]time.Time{}
	}
	m.counter.endedAt[r.UID] = cmp.Or(m.counter.endedAt[r.UID], now)
	return m.counter.endedAt[r.UID]
}

func (m counter) persistResult(ctx context.Context, seen object) (object, error) {
	if seen.Value.record.Verdict != "" {
		return seen, nil
	}
	return m.write(ctx, seen, seen.Value.stored, true)
}

// put writes records by name, or removes those that are nil. A generation other
// than zero requests a snapshot in the same write.
func (m counter) put(ctx context.Context, records map[string]*record, generation int64) error {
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
	if generation != 0 {
		patch["spec"] = fields{"rkeConfig": fields{"etcdSnapshotCreate": fields{"generation": generation}}}
	}
	return m.exchange(ctx, patch)
}

// create waits its turn: a new generation would abandon the one in progress, and
// wipe out Rancher's report on it.
func (m counter) create(ctx context.Context, metadata Metadata) (object, error) {
	p := m.cluster.provisioned
	cp, err := m.controlPlane(ctx)
	if err != nil {
		return object{}, err
	}
	if busy := cp.busy(p.generation()); busy != "" {
		return object{}, notYetError("another snapshot of this cluster comes first; " + busy)
	}

	r := record{
		Metadata: metadata, UID: strings.ToLower(rand.Text()), RequestedAt: m.client.api.Now().UTC().Truncate(time.Second),
		Generation: max(p.generation(), cp.Status.EtcdSnapshotCreate.Generation, 0) + 1,
	}
	records := map[string]*record{m.ref.Name: &r}
	for _, name := range p.recordNames() {
		other, _, err := p.record(name)
		r.Generation = max(r.Generation, other.Generation+1)
		if err != nil || other.Verdict != "" { // A damaged record is its own backup's trouble.
			continue
		}
		b, err := m.computeStatus(ctx, other)
		if err != nil {
			return object{}, err
		}
		if b.Progress == Running {
			return object{}, notYetError("backup " + name + " of this cluster comes first; " + b.Detail)
		}
		records[name] = new(other.with(b))
	}
	if r.Earlier, err = m.settledFiles(ctx, r); err != nil {
		return object{}, err
	}
	if err := m.put(ctx, records, r.Generation); err != nil {
		return object{}, err
	}
	return m.object(r, Backup{Progress: Running}), nil
}

// settledFiles names the files that could pass for the request's, once two looks
// agree on them: an earlier request's results may still be coming in.
func (m counter) settledFiles(ctx context.Context, r record) ([]string, error) {
	all, err := m.results(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range all {
		if r.follows(file) {
			names = append(names, file.Name)
		}
	}
	if !slices.Equal(names, m.counter.recentFiles) {
		m.counter.recentFiles = names
		return nil, notYetError("the files of an earlier snapshot are still being listed")
	}
	return names, nil
}

func (m counter) write(ctx context.Context, found object, metadata Metadata, _ bool) (object, error) {
	r := found.Value.record.with(found.Value)
	r.Metadata = metadata
	return m.object(r, found.Value), m.put(ctx, map[string]*record{m.ref.Name: &r}, 0)
}

// remove leaves the generation as it is, since any change takes a snapshot.
func (m counter) remove(ctx context.Context, _ object) error {
	return m.put(ctx, map[string]*record{m.ref.Name: nil}, 0)
}

func (m counter) finished(ctx context.Context) ([]string, error) {
	return m.finishedAmong(ctx, SnapshotGeneration, m.cluster.provisioned.recordNames())
}
