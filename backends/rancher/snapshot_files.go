package rancher

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"terraform-provider-ensure/backends/rancher/internal/api"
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
)

// result is what an ETCDSnapshot says of one copy of one file.
type result struct {
	Name, NodeName, Location string
	Status, Message          string
	Size                     int64
	CreatedAt                time.Time
	S3                       *struct{}

	snapshot string // The ETCDSnapshot's own name, which cannot be computed.
}

func (r result) isUpload() bool { return r.S3 != nil || strings.HasPrefix(r.Location, "s3://") }

// hasPrefix reads a local file's name, <prefix>-<node>-<time>, exactly, so that
// "pre" does not claim the files of "pre-upgrade".
func (r result) hasPrefix(prefix string) bool {
	rest, ok := strings.CutPrefix(r.Name, prefix+"-"+r.NodeName+"-")
	return ok && rest != "" && strings.Trim(strings.TrimSuffix(rest, ".zip"), "0123456789") == ""
}

// failure says what is wrong with a result, or "". For an upload, NodeName is that
// of the node that made the file.
func (r result) failure() string {
	switch {
	case r.Status == "failed" && r.isUpload():
		return withMessage("the S3 upload from node "+r.NodeName+" failed", readable(r.Message))
	case r.Status == "failed":
		return withMessage("the snapshot of node "+r.NodeName+" failed", readable(r.Message))
	case r.Status == "successful" && r.Size <= 0:
		return fmt.Sprintf("the file %s from node %s is empty", r.Name, r.NodeName)
	}
	return ""
}

func (r result) isGood() bool { return r.Status == "successful" && r.Size > 0 }

// readable decodes a message that a node passed on in base64.
func readable(message string) string {
	raw, err := base64.StdEncoding.DecodeString(message)
	if text := string(raw); err == nil && utf8.ValidString(text) && strings.Contains(text, " ") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return text
	}
	return message
}

// results are the files of a cluster, oldest first.
type results []result

func (h *handle) results(ctx context.Context) (results, error) {
	namespace, name := h.ref.ClusterID, h.ref.ClusterID
	if p := h.cluster.provisioned; p != nil {
		namespace, name = p.Metadata.Namespace, p.Metadata.Name
	}
	type snapshot struct {
		Metadata     struct{ Name string }
		SnapshotFile result
	}
	query := url.Values{"labelSelector": {"rke.cattle.io/cluster-name=" + name}}
	snapshots, err := api.ListKube[snapshot](ctx, h.client.api, etcdSnapshots.In(namespace), query)
	if err != nil {
		return nil, fmt.Errorf("listing the snapshots of %s: %w", h.ref.ClusterID, needsPermission(err, "list", etcdSnapshots, namespace))
	}
	all := make(results, len(snapshots))
	for i, s := range snapshots {
		all[i] = s.SnapshotFile
		all[i].snapshot = s.Metadata.Name
	}
	slices.SortFunc(all, func(a, b result) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.Name, b.Name)) })
	return all, nil
}

// firstOfEachNode picks each node's oldest file that is eligible, and its upload.
func (all results) firstOfEachNode(eligible func(result) bool) results {
	var names []string
	seen := map[string]bool{}
	for _, r := range all {
		if !r.isUpload() && !seen[r.NodeName] && eligible(r) {
			seen[r.NodeName] = true
			names = append(names, r.Name)
		}
	}
	return all.named(names)
}

// named picks every copy of the files, and credits an upload to its node.
func (all results) named(names []string) results {
	var picked results
	for _, r := range all {
		if !slices.Contains(names, r.Name) {
			continue
		}
		if i := slices.IndexFunc(all, func(o result) bool { return o.Name == r.Name && !o.isUpload() }); i >= 0 {
			r.NodeName = all[i].NodeName
		}
		picked = append(picked, r)
	}
	slices.SortFunc(picked, func(a, b result) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location)) })
	return picked
}

func (all results) failure() string {
	var failures []string
	for _, r := range all {
		if failure := r.failure(); failure != "" {
			failures = append(failures, failure)
		}
	}
	return strings.Join(slices.Compact(failures), "; ")
}

// missingFiles says which good files are not listed, or "".
func (all results) missingFiles(nodes []string, uploads bool) string {
	uploads = uploads || slices.ContainsFunc(all, result.isUpload)
	has := func(node string, upload bool) bool {
		return slices.ContainsFunc(all, func(r result) bool { return r.NodeName == node && r.isUpload() == upload && r.isGood() })
	}
	var missing []string
	for _, node := range nodes {
		if !has(node, false) {
			missing = append(missing, "no file from node "+node)
		} else if uploads && !has(node, true) {
			missing = append(missing, "no S3 copy from node "+node)
		}
	}
	if len(nodes) == 0 && !slices.ContainsFunc(all, result.isGood) {
		return "no file"
	}
	return strings.Join(missing, ", ")
}

func (all results) files() []File {
	var files []File
	for _, r := range all {
		if r.isGood() {
			files = append(files, File{
				Name: r.Name, Node: r.NodeName, Location: r.Location, Size: r.Size, CreatedAt: r.CreatedAt, Snapshot: r.snapshot,
			})
		}
	}
	return files
}

// checkFiles sets the progress of an operation that reported success at ended.
// The backup is finished only when every etcd node has a good file.
func (h *handle) checkFiles(ctx context.Context, b *Backup, own results, requested, ended time.Time) error {
	nodes, err := h.client.nodes(ctx, h.ref.ClusterID)
	if err != nil {
		return err
	}
	p := h.cluster.provisioned
	missing := own.missingFiles(etcdNodes(nodes, requested), p != nil && p.Spec.RKEConfig.Etcd.S3 != nil)
	if missing == "" {
		b.setProgress(Finished, "finished")
		b.Files = own.files()
		return nil
	}
	b.filesAwaitedFor = h.client.api.Now().Sub(ended)
	b.setProgress(Running, "the operation has ended, but so far Rancher lists "+missing)
	if b.filesAwaitedFor > lateFilesTimeout {
		b.filesMissing = true
		b.setProgress(Failed, "the operation ended over an hour ago, but Rancher lists "+missing)
	}
	return nil
}

// fillFromKnownFiles describes a backup that is known to have finished with the
// named files. Unless it is the prior one, it must have a file left.
func (h *handle) fillFromKnownFiles(b *Backup, uid string, all results, names []string, completed time.Time) {
	b.setProgress(Finished, "finished")
	own := all.named(names)
	b.Files, b.CompletedAt, b.ended = own.files(), completed, true
	for _, name := range names {
		copies := own.named([]string{name})
		if (len(copies) == 0 || copies.failure() != "") && !slices.Contains(b.Lost, name) {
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
