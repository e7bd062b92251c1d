// Package snapshots reads what Rancher's ETCDSnapshots say about files: which are
// good, which belong together, and which are missing. It makes no request.
package snapshots

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Copy is what an ETCDSnapshot says of one copy of one file.
type Copy struct {
	Name, NodeName, Location string
	Status, Message          string
	Size                     int64
	CreatedAt                time.Time
	S3                       *struct{}

	Snapshot string    `json:"-"` // The ETCDSnapshot's own name, which cannot be computed.
	Listed   time.Time `json:"-"` // When Rancher made that ETCDSnapshot.
}

func (r Copy) isUpload() bool { return r.S3 != nil || strings.HasPrefix(r.Location, "s3://") }

// HasPrefix reads a local file's name, <prefix>-<node>-<time>, exactly, so that
// "pre" does not claim the files of "pre-upgrade".
func (r Copy) HasPrefix(prefix string) bool {
	rest, ok := strings.CutPrefix(r.Name, prefix+"-"+r.NodeName+"-")
	return ok && rest != "" && strings.Trim(strings.TrimSuffix(rest, ".zip"), "0123456789") == ""
}

// failure says what is wrong with a copy, or "". For an upload, NodeName is that
// of the node that made the file.
func (r Copy) failure() string {
	reason := strings.TrimSuffix(": "+readable(r.Message), ": ")
	switch {
	case r.Status == "failed" && r.isUpload():
		return "the S3 upload from node " + r.NodeName + " failed" + reason
	case r.Status == "failed":
		return "the snapshot of node " + r.NodeName + " failed" + reason
	case r.Status == "successful" && r.Size <= 0:
		return fmt.Sprintf("the file %s from node %s is empty", r.Name, r.NodeName)
	}
	return ""
}

// IsGood reports a successful copy that is not empty.
func (r Copy) IsGood() bool { return r.Status == "successful" && r.Size > 0 }

// readable decodes a message that a node passed on in base64.
func readable(message string) string {
	raw, err := base64.StdEncoding.DecodeString(message)
	if text := string(raw); err == nil && utf8.ValidString(text) && strings.Contains(text, " ") &&
		!strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && !unicode.IsSpace(r) }) {
		return text
	}
	return message
}

// List is the copies of a cluster's files, oldest first.
type List []Copy

// FirstOfEachNode picks each node's oldest file that is eligible, and its upload.
func (all List) FirstOfEachNode(eligible func(Copy) bool) List {
	var names []string
	seen := map[string]bool{}
	for _, r := range all {
		if !r.isUpload() && !seen[r.NodeName] && eligible(r) {
			seen[r.NodeName] = true
			names = append(names, r.Name)
		}
	}
	return all.Named(names)
}

// Named picks every copy of the files, and credits an upload to its node.
func (all List) Named(names []string) List {
	var picked List
	for _, r := range all {
		if !slices.Contains(names, r.Name) {
			continue
		}
		if i := slices.IndexFunc(all, func(o Copy) bool { return o.Name == r.Name && !o.isUpload() }); i >= 0 {
			r.NodeName = all[i].NodeName
		}
		picked = append(picked, r)
	}
	slices.SortFunc(picked, func(a, b Copy) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Location, b.Location)) })
	return picked
}

// Failure says what is wrong with the copies, or "".
func (all List) Failure() string {
	var failures []string
	for _, r := range all {
		if failure := r.failure(); failure != "" {
			failures = append(failures, failure)
		}
	}
	return strings.Join(slices.Compact(failures), "; ")
}

// HasUpload reports whether any copy is in S3.
func (all List) HasUpload() bool { return slices.ContainsFunc(all, Copy.isUpload) }

// Missing says which good files are not listed, or "". Every node needs a local one.
// It needs an S3 copy too, unless that many uploads are there.
func (all List) Missing(nodes []string, uploads int) string {
	has := func(node string, upload bool) bool {
		return slices.ContainsFunc(all, func(r Copy) bool { return r.NodeName == node && r.isUpload() == upload && r.IsGood() })
	}
	for _, node := range nodes {
		if has(node, true) {
			uploads--
		}
	}
	var missing []string
	for _, node := range nodes {
		if !has(node, false) {
			missing = append(missing, "no file from node "+node)
		} else if uploads > 0 && !has(node, true) {
			missing = append(missing, "no S3 copy from node "+node)
		}
	}
	if len(nodes) == 0 && !slices.ContainsFunc(all, Copy.IsGood) {
		return "no file"
	}
	return strings.Join(missing, ", ")
}
