package record

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/chart"
)

// maxSecret is the API server's limit on the data of a Secret.
const maxSecret = 1 << 20

// Current is a release as it is now, to be given back to Helm.
type Current struct {
	Release chart.Release
	Chart   *chart.Chart
	Values  map[string]any
	Output  *chart.Output // From Render, and not from Preview.
	// Dropped have left the chart and are not yet pruned. If Helm gets the release back, it removes them.
	Dropped []chart.Document
}

// Encode returns the Secret that records a release as deployed. It needs no cluster, so
// an apply can store it, and a later destroy needs no chart.
//
// The record does not ask for server-side apply. Helm then upgrades by comparing
// manifests, which works whichever manager owns the fields.
func Encode(c Current) (map[string]any, error) {
	now := time.Now().UTC().Format(time.RFC3339)
	s := stored{Name: c.Release.Name, Namespace: c.Release.Namespace, Version: max(c.Release.Revision, 1), Config: c.Values}
	s.Info = storedInfo{FirstDeployed: now, LastDeployed: now, Description: "Given back by Terraform", Status: Deployed, Notes: c.Output.Notes}
	var manifest bytes.Buffer
	for _, d := range slices.Concat(c.Output.Objects, c.Dropped, c.Output.Hooks) {
		text, err := yaml.Marshal(d.Content)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be written as YAML", d.Ref)
		}
		if d.Hook == nil {
			fmt.Fprintf(&manifest, "---\n# Source: %s\n%s", d.Template, text)
			continue
		}
		s.Hooks = append(s.Hooks, storedHook{
			Name: d.Ref.Name, Kind: d.Ref.Kind, Path: d.Template, Manifest: string(text),
			Events: d.Hook.Events, Weight: d.Hook.Weight, DeletePolicies: d.Hook.DeletePolicies,
		})
	}
	s.Manifest = manifest.String()
	var whole map[string]json.RawMessage
	if err := throughJSON(c.Chart, &whole); err != nil {
		return nil, err
	}
	// Upgrade and uninstall need none of the chart's files, so a large chart leaves them out.
	for _, parts := range []map[string]json.RawMessage{whole, {"metadata": whole["metadata"], "values": whole["values"]}} {
		s.Chart, _ = json.Marshal(parts)
		if secret, err := s.secret(); !errors.Is(err, ErrTooLarge) {
			return secret, err
		}
	}
	return nil, ErrTooLarge
}

// ErrTooLarge says that Helm could not have installed the release either.
var ErrTooLarge = errors.New("the release is too large for Helm, whose record must fit in a Secret of 1 MiB")

func (s stored) secret() (map[string]any, error) {
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if cmp.Or(json.NewEncoder(zipper).Encode(s), zipper.Close()) != nil {
		return nil, errors.New("the release's values cannot be written as JSON")
	}
	data := base64.StdEncoding.AppendEncode(nil, packed.Bytes())
	if len(data) > maxSecret {
		return nil, ErrTooLarge
	}
	return map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": secretType,
		"metadata": map[string]any{
			"name": fmt.Sprintf("sh.helm.release.v1.%s.v%d", s.Name, s.Version), "namespace": s.Namespace,
			"labels": map[string]any{"owner": helmOwner, "name": s.Name, "status": string(s.Info.Status), "version": strconv.Itoa(s.Version)},
		},
		"data": map[string]any{"release": base64.StdEncoding.EncodeToString(data)},
	}, nil
}

// Ownership returns the annotations by which Helm knows a release's objects. Remove them
// while Terraform manages the release. Put them on its objects, but not on its hooks or
// crds/, when it is given back.
func Ownership(namespace, name string) map[string]string {
	return map[string]string{"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace}
}
