package rancher

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"
)

// create requests a snapshot when no other is running: a new generation would
// abandon that one, and erase Rancher's report on it.
//
// The generation must end as this run found it. rancher2_cluster_v2 writes back
// the one that it read at plan, and any difference starts a snapshot. In the write
// that raises the version, that snapshot upgrades etcd nodes without draining them.
// So where there was none, write removes ours. Where there was one, we remove it
// and request the same number again.
func (m counter) create(ctx context.Context, metadata Metadata) (object, error) {
	p := m.cluster.provisioned
	first := &m.client.memoryOf(m.ref.ClusterID).initial
	first.CompareAndSwap(nil, p)
	initial := first.Load().request()

	if *m.cluster.offersSaves { // Behind a save that holds the lock, the request would start at some later time.
		if err := saves(m).waitForOtherSaves(ctx); err != nil {
			return object{}, err
		}
	}
	cp, err := m.controlPlane(ctx)
	if err != nil {
		return object{}, err
	}
	if busy := cp.busy(p.request()); busy != "" {
		return object{}, notYetError("another snapshot of this cluster must finish first: " + busy)
	}
	r := record{
		Metadata: metadata, UID: strings.ToLower(rand.Text()), RequestedAt: m.client.api.Now().UTC().Truncate(time.Second),
		Generation: initial.generation(),
	}
	if initial == nil {
		r.Generation = m.unusedGeneration(cp)
	}
	records, err := m.closeEarlierRecords(ctx, r.RequestedAt)
	if err != nil {
		return object{}, err
	}
	r.Earlier, err = m.recentFiles(ctx, r)
	if err != nil {
		return object{}, err
	}

	if p.request().is(r.Generation) {
		if err := m.put(ctx, records, noRequest.patch()); err != nil {
			return object{}, err
		}
	}
	if cp.Status.EtcdSnapshotCreate.is(r.Generation) {
		return object{}, notYetError("Rancher has not cleared its report on the previous snapshot")
	}
	for _, name := range p.oldOneOffRecords() {
		records[name] = nil
	}
	records[m.ref.Name] = &r
	if err := m.put(ctx, records, (&request{r.Generation}).patch()); err != nil {
		return object{}, err
	}
	return m.object(r, Backup{Progress: Running}), nil
}

func (m counter) unusedGeneration(cp controlPlane) int64 {
	p := m.cluster.provisioned
	highest := max(p.request().generation(), cp.Status.EtcdSnapshotCreate.generation(), 0)
	for _, name := range p.recordNames() {
		other, _, _ := p.record(name) // A damaged record has no generation.
		highest = max(highest, other.Generation)
	}
	return highest + 1
}

// closeEarlierRecords returns the records that must be written before Rancher's
// report on them is erased: each with its result, or marked as overtaken.
func (m counter) closeEarlierRecords(ctx context.Context, now time.Time) (map[string]*record, error) {
	p := m.cluster.provisioned
	records := map[string]*record{}
	for _, name := range p.recordNames() {
		other, _, err := p.record(name)
		if err != nil || other.Result != "" || !other.OvertakenAt.IsZero() { // A damaged record stops only its own backup.
			continue
		}
		b, err := m.computeStatus(ctx, other)
		if err != nil {
			return nil, err
		}
		if b.Progress == Running && b.filesAwaitedFor < lateFilesWait {
			return nil, notYetError("backup " + name + " of this cluster must finish first: " + b.Detail)
		}
		other = other.with(b)
		if other.Result == "" {
			other.OvertakenAt = slices.MinFunc([]time.Time{now, other.deadline()}, time.Time.Compare)
		}
		records[name] = &other
	}
	return records, nil
}

// recentFiles names the files that could be taken for the request's, once two looks
// agree on them: Rancher may still be listing those of an earlier request.
func (m counter) recentFiles(ctx context.Context, r record) ([]string, error) {
	all, err := m.listSnapshots(ctx)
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
