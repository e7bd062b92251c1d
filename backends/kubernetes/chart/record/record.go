// Package record reads and writes the Secrets in which Helm records a release. A record
// holds the release's values and Secrets, so no error quotes one.
package record

import (
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
)

const maxUnpacked = 256 << 20

// Status is the state of one revision.
type Status string

// Some values of [Status]. See also [Status.IsBusy].
const (
	Deployed    Status = "deployed"
	Failed      Status = "failed"
	Superseded  Status = "superseded"
	Uninstalled Status = "uninstalled" // With --keep-history. Its objects are gone.
)

// IsBusy reports whether Helm is working on the revision, or was killed while it did.
func (s Status) IsBusy() bool { return strings.HasPrefix(string(s), "pending-") || s == "uninstalling" }

// Record is one revision of a release.
type Record struct {
	Release             chart.Release // What its templates saw.
	Status              Status
	Hidden              bool // Whether [History.Hide] has hidden it from Helm.
	FirstDeployed, Time time.Time

	ChartName, ChartVersion, AppVersion string
	Values                              map[string]any // The user's, without the chart's own.
	Objects                             []chart.Document
	Hooks                               []Hook
	Notes                               string

	chart storedChart
}

// Hook is a hook, and how its last run in this revision ended.
type Hook struct {
	chart.Document
	Phase string // "Succeeded", "Failed", "Running" or "Unknown". It is empty if it did not run.
}

// Documents returns the objects and the hooks, for [chart.Input.Installed].
func (r *Record) Documents() []chart.Document {
	documents := slices.Clone(r.Objects)
	for _, h := range r.Hooks {
		documents = append(documents, h.Document)
	}
	return documents
}

// stored is a record as Helm 3 and 4 write it.
type stored struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	Version   int             `json:"version"`
	Info      storedInfo      `json:"info"`
	Chart     json.RawMessage `json:"chart"`
	Config    map[string]any  `json:"config,omitempty"`
	Manifest  string          `json:"manifest"`
	Hooks     []storedHook    `json:"hooks,omitempty"`
	// RenderedAs is only in a record that was given back, whose version may be a later one. Helm ignores it.
	RenderedAs *chart.Release `json:"rendered_as,omitempty"`
}

type storedInfo struct {
	// Helm 3 writes "" for no time.
	FirstDeployed string `json:"first_deployed"`
	LastDeployed  string `json:"last_deployed"`
	Description   string `json:"description"`
	Status        Status `json:"status"`
	Notes         string `json:"notes,omitempty"`
}

type storedHook struct {
	Name           string   `json:"name"`
	Kind           string   `json:"kind"`
	Path           string   `json:"path"`
	Manifest       string   `json:"manifest"`
	Events         []string `json:"events"`
	Weight         int      `json:"weight,omitempty"`
	DeletePolicies []string `json:"delete_policies,omitempty"`
	LastRun        struct {
		Phase string `json:"phase"`
	} `json:"last_run"`
}

type storedChart struct {
	Metadata         struct{ Name, Version, AppVersion string }
	Templates, Files []storedFile
	Values           map[string]any
}

type storedFile struct{ Name, Data string }

// Decode reads the content of one of Helm's Secrets.
func Decode(secret map[string]any) (*Record, error) {
	r, err := decode(object.String(secret, "data", "release"))
	if err != nil {
		return nil, fmt.Errorf("%s does not hold a Helm release that can be read", object.RefOf(secret))
	}
	r.Status = cmp.Or(Status(object.String(secret, "metadata", "labels", "status")), r.Status) // Helm selects by the label.
	r.Hidden = object.String(secret, "metadata", "labels", "owner") == hiddenOwner
	return r, nil
}

// unpack reads JSON, compressed, in Helm's base64 and then the Secret's.
func unpack(data string) (s stored, err error) {
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(text, maxUnpacked)).Decode(&s)
	}
	return s, err
}

func decode(data string) (*Record, error) {
	s, err := unpack(data)
	if err != nil {
		return nil, err
	}
	r := &Record{Status: s.Info.Status, Values: s.Config, Notes: s.Info.Notes}
	r.Release = *cmp.Or(s.RenderedAs, &chart.Release{Name: s.Name, Namespace: s.Namespace, Revision: s.Version, IsUpgrade: s.Version > 1})
	r.FirstDeployed, _ = time.Parse(time.RFC3339Nano, s.Info.FirstDeployed)
	r.Time, _ = time.Parse(time.RFC3339Nano, s.Info.LastDeployed)
	if err := json.Unmarshal(s.Chart, &r.chart); err != nil {
		return nil, err
	}
	r.ChartName, r.ChartVersion, r.AppVersion = r.chart.Metadata.Name, r.chart.Metadata.Version, r.chart.Metadata.AppVersion
	if r.Objects, err = parseManifest(s.Manifest); err != nil {
		return nil, err
	}
	for _, h := range s.Hooks {
		documents, err := chart.Parse(h.Path, h.Manifest)
		if err != nil {
			return nil, err
		}
		for _, d := range documents {
			r.Hooks = append(r.Hooks, Hook{d, h.LastRun.Phase})
		}
	}
	return r, nil
}

var (
	separator = regexp.MustCompile(`(?m)^---`)
	source    = regexp.MustCompile(`\A\s*# Source: (.*)`)
)

func parseManifest(manifest string) (documents []chart.Document, err error) {
	for _, part := range separator.Split(manifest, -1) {
		template := ""
		if m := source.FindStringSubmatch(part); m != nil {
			template = m[1]
		}
		found, err := chart.Parse(template, part)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// Matches reports whether the revision came from this chart and these values. A record
// holds no subcharts, so it trusts that those are the same in the same version.
func (r *Record) Matches(c *chart.Chart, values map[string]any) bool {
	var ours storedChart
	var ourValues map[string]any
	if errors.Join(throughJSON(c, &ours), throughJSON(values, &ourValues)) != nil {
		return false
	}
	theirs := r.chart
	// Packaging adds and drops files that no template reads, so only those in both count.
	return ours.Metadata == theirs.Metadata && len(ours.Templates) == len(theirs.Templates) &&
		agree(ours.Templates, theirs.Templates) == len(ours.Templates) && agree(ours.Files, theirs.Files) >= 0 &&
		contains(theirs.Values, ours.Values) && // Helm adds the values of subcharts.
		(len(ourValues)+len(r.Values) == 0 || reflect.DeepEqual(ourValues, r.Values))
}

func throughJSON(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// agree counts the files that both lists have. It returns -1 if one of those differs.
func agree(a, b []storedFile) (count int) {
	for _, f := range a {
		if i := slices.IndexFunc(b, func(other storedFile) bool { return other.Name == f.Name }); i >= 0 {
			if b[i] != f {
				return -1
			}
			count++
		}
	}
	return count
}

func contains(whole, part any) bool {
	fields, isMap := part.(map[string]any)
	if !isMap {
		return part == nil || reflect.DeepEqual(whole, part)
	}
	wholeFields, _ := whole.(map[string]any)
	for name, field := range fields {
		if !contains(wholeFields[name], field) {
			return false
		}
	}
	return true
}
