package rancher

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher/internal/snapshots"
)

// recordPrefix and a backup's name make the key of its record, an annotation of
// the provisioning Cluster.
const recordPrefix = "backup.terraform-provider-ensure/"

// oneOffRecordsKept bounds the records that nothing else removes. Kubernetes limits
// the size of all an object's annotations.
const oneOffRecordsKept = 20

// record is a request under the generation counter, which by itself has no
// name, no marker and no memory. Later versions of the provider must read it.
type record struct {
	Metadata
	UID         string    `json:"uid"`
	Generation  int64     `json:"generation,omitempty"`
	RequestedAt time.Time `json:"requestedAt,omitzero"`
	// Earlier names the files that were there already, but are too recent to be
	// ruled out by their time.
	Earlier []string `json:"earlier,omitempty"`

	// OvertakenAt is when we made the next request while this one had no result.
	OvertakenAt time.Time `json:"overtakenAt,omitzero"`

	// The result, written as soon as it is known, since Rancher reports on the
	// latest request alone.
	Result      Progress  `json:"verdict,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	CompletedAt time.Time `json:"completedAt,omitzero"`
	Files       []string  `json:"files,omitempty"`
}

// with returns the record with the backup's result, if that is new and final.
func (r record) with(b Backup) record {
	if r.Result != "" || !b.isFinal() {
		return r
	}
	r.Result, r.Earlier = b.Progress, nil
	if b.Progress == Failed {
		r.Reason = b.Detail
	} else {
		r.CompletedAt, r.Files = b.CompletedAt, fileNames(b.Files)
	}
	return r
}

// deadline is the time after which a file is not this request's, once another
// request has overtaken it.
func (r record) deadline() time.Time {
	return cmp.Or(r.OvertakenAt, r.RequestedAt.Add(overtakenWindow))
}

// follows reports whether a local file can be from this request or a later one.
func (r record) follows(file snapshots.Copy) bool {
	return file.HasPrefix(defaultPrefix) && !file.CreatedAt.Before(r.RequestedAt.Add(-clockSlack)) &&
		!slices.Contains(r.Earlier, file.Name)
}

func (p *provisioningCluster) recordNames() []string {
	var names []string
	for key := range p.Metadata.Annotations {
		if name, ok := strings.CutPrefix(key, recordPrefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (p *provisioningCluster) record(name string) (r record, found bool, err error) {
	text, found := p.Metadata.Annotations[recordPrefix+name]
	if found && (json.Unmarshal([]byte(text), &r) != nil || r.UID == "" || !slices.Contains([]Progress{"", Finished, Failed}, r.Result)) {
		return r, true, fmt.Errorf("the annotation %s of Cluster %s/%s is not a backup's record. Restore it or remove it",
			recordPrefix+name, p.Metadata.Namespace, p.Metadata.Name)
	}
	return r, found, nil
}

// oldOneOffRecords names the records from [Client.Take] that must make room for a
// new one. One that a resource has claimed stays.
func (p *provisioningCluster) oldOneOffRecords() []string {
	requested := map[string]time.Time{}
	for _, name := range p.recordNames() {
		if r, _, err := p.record(name); err == nil && r.Annotations[oneOffAnnotation] != "" && r.Labels[adopt.ClaimLabel] == "" {
			requested[name] = r.RequestedAt
		}
	}
	oldestFirst := slices.SortedFunc(maps.Keys(requested), func(a, b string) int { return requested[a].Compare(requested[b]) })
	return oldestFirst[:max(0, len(oldestFirst)-oneOffRecordsKept+1)]
}
