package rancher

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/url"
	"path"
	"slices"
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/rancher/internal/snapshots"
)

const (
	// defaultPrefix starts the names of files that were given none.
	defaultPrefix = "on-demand"
	// clockSlack is how far a node's clock may be from Rancher's.
	clockSlack = 5 * time.Minute
	// Rancher lists no file while any operation holds the cluster's lock, so files
	// can be very late. The next backup of the cluster waits lateFilesWait for them.
	// The backup that they belong to waits lateFilesTimeout.
	lateFilesWait    = 5 * time.Minute
	lateFilesTimeout = time.Hour
	// uploadLag is how long after a file Rancher may list its upload. Nothing else says
	// whether an imported cluster uploads.
	uploadLag = 2 * time.Second
)

// listSnapshots returns the copies of all the cluster's files.
func (h *handle) listSnapshots(ctx context.Context) (snapshots.List, error) {
	namespace, name := h.ref.ClusterID, h.ref.ClusterID
	if p := h.cluster.provisioned; p != nil {
		namespace, name = p.Metadata.Namespace, p.Metadata.Name
	}
	type snapshot struct {
		Metadata struct {
			Name              string
			CreationTimestamp time.Time
		}
		SnapshotFile snapshots.Copy
	}
	query := url.Values{"labelSelector": {"rke.cattle.io/cluster-name=" + name}}
	listed, err := api.ListKube[snapshot](ctx, h.client.api, etcdSnapshots.In(namespace), query)
	if err != nil {
		return nil, fmt.Errorf("listing the snapshots of %s: %w", h.ref.ClusterID, needsPermission(err, "list", etcdSnapshots, namespace))
	}
	all := make(snapshots.List, len(listed))
	for i, s := range listed {
		all[i] = s.SnapshotFile
		all[i].Snapshot, all[i].Listed = s.Metadata.Name, s.Metadata.CreationTimestamp
	}
	slices.SortFunc(all, func(a, b snapshots.Copy) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

func goodFiles(all snapshots.List) []File {
	var files []File
	for _, r := range all {
		if r.IsGood() {
			files = append(files, File{
				Name: r.Name, Node: r.NodeName, Location: r.Location, Size: r.Size, CreatedAt: r.CreatedAt, Snapshot: r.Snapshot,
			})
		}
	}
	return files
}

// checkFiles sets the progress of an operation that reported success at ended.
// The backup is finished only when every etcd node has a good file.
func (h *handle) checkFiles(ctx context.Context, b *Backup, own snapshots.List, requested, ended time.Time) error {
	nodes, err := h.client.nodes(ctx, h.ref.ClusterID)
	if err != nil {
		return err
	}
	waited := h.client.api.Now().Sub(ended)
	missing := own.Missing(etcdNodes(nodes, requested), h.uploadsNeeded(own, waited))
	if missing == "" {
		b.setProgress(Finished, "finished")
		b.Files = goodFiles(own)
		return nil
	}
	b.filesAwaitedFor = waited
	b.setProgress(Running, "the operation has ended, but so far Rancher lists "+missing)
	if b.filesAwaitedFor > lateFilesTimeout {
		b.filesMissing = true
		b.setProgress(Failed, "the operation ended over an hour ago, but Rancher lists "+missing)
	}
	return nil
}

// uploadsNeeded is the most S3 copies that a backup must have. Each upload prunes
// those of all nodes down to the retention, the same backup's included.
func (h *handle) uploadsNeeded(own snapshots.List, waited time.Duration) int {
	p := h.cluster.provisioned
	justListed := func(c snapshots.Copy) bool { return h.client.api.Now().Sub(c.Listed) < uploadLag }
	switch {
	case p == nil && !own.HasUpload() && slices.ContainsFunc(own, justListed):
		return math.MaxInt
	case !own.HasUpload() && (p == nil || p.Spec.RKEConfig.Etcd.S3 == nil):
		return 0
	case p != nil:
		return p.s3Retention()
	case waited > lateFilesWait: // Rancher does not know an imported cluster's retention. A failed upload would be listed by now.
		return 1
	}
	return math.MaxInt
}

// fillFromKnownFiles describes a backup that is known to have finished with the
// named files. Unless it is the prior one, it must have a file left.
func (h *handle) fillFromKnownFiles(b *Backup, uid string, all snapshots.List, names []string, completed time.Time) {
	b.setProgress(Finished, "finished")
	own := all.Named(names)
	b.Files, b.CompletedAt, b.ended = goodFiles(own), completed, true
	for _, name := range names {
		copies := own.Named([]string{name})
		if (len(copies) == 0 || copies.Failure() != "") && !slices.Contains(b.Lost, name) {
			b.Lost = append(b.Lost, name)
		}
	}
	if uid == h.spec.Prior.UID {
		b.Lost = append(b.Lost, lostCopies(*b, h.spec.Prior.Locations)...)
	} else if len(b.Files) == 0 {
		b.filesMissing = true
		b.setProgress(Failed, "it once finished, but Rancher no longer lists any of its files")
	}
}

// lostCopies returns the locations that are gone while their file is not lost, as
// after the S3 retention has pruned a copy.
func lostCopies(b Backup, locations []string) []string {
	return slices.DeleteFunc(slices.Clone(locations), func(location string) bool {
		return slices.Contains(b.Lost, path.Base(location)) ||
			slices.ContainsFunc(b.Files, func(f File) bool { return f.Location == location })
	})
}

func fileNames(files []File) []string {
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	return slices.Compact(names)
}
