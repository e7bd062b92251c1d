package helm

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Helm finds its records by the label "owner". Another value hides them.
const (
	helmOwner   = "helm"
	hiddenOwner = "terraform-provider-ensure"
	maxRecord   = 256 << 20
)

var secrets = api.Kind{APIVersion: "v1", Resource: "secrets", Namespaced: true}

// Release is the Secrets in which Helm records the revisions of one release. Each
// method makes one attempt, and may be repeated.
type Release struct {
	Client          *api.Client
	Namespace, Name string
}

// IsActive reports whether Helm finds the release.
func (r Release) IsActive(ctx context.Context) (bool, error) {
	records, err := r.records(ctx, helmOwner)
	return len(records) > 0, err
}

// Objects returns what the release may have in the cluster, as its manifests name
// it: the last revision that was deployed, and any later ones. It refuses a release
// that Helm is working on.
func (r Release) Objects(ctx context.Context) (refs []object.Ref, active bool, err error) {
	records, err := r.records(ctx, helmOwner)
	if err != nil {
		return nil, false, err
	}
	for i, record := range records {
		status := record.GetLabels()["status"]
		if i == 0 && (strings.HasPrefix(status, "pending-") || status == "uninstalling") {
			return nil, true, fmt.Errorf("the Helm release %q has the status %s. Wait until Helm has finished, or run helm rollback", r.Name, status)
		}
		listed, err := objectsIn(object.String(record.Object, "data", "release"))
		if err != nil { // Its text may quote a Secret of the chart.
			return nil, true, fmt.Errorf("the Secret %s/%s does not hold a Helm release that can be read", r.Namespace, record.GetName())
		}
		refs = append(refs, listed...)
		if status == "deployed" {
			break
		}
	}
	return refs, len(records) > 0, nil
}

// Hide hides the records from Helm.
func (r Release) Hide(ctx context.Context) error { return r.relabel(ctx, helmOwner, hiddenOwner) }

// GiveBack undoes Hide.
func (r Release) GiveBack(ctx context.Context) error { return r.relabel(ctx, hiddenOwner, helmOwner) }

// Delete deletes the hidden records, so that Helm can install a release of this name again.
func (r Release) Delete(ctx context.Context) error {
	records, err := r.records(ctx, hiddenOwner)
	for _, record := range records {
		ref := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: r.Namespace, Name: record.GetName()}
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: new(record.GetResourceVersion())}}
		if _, err := r.Client.Delete(ctx, ref, options); err != nil && !api.IsAbsence(err, ref.Name) {
			return fmt.Errorf("deleting the records of the Helm release %q: %w", r.Name, err)
		}
	}
	return err
}

func (r Release) relabel(ctx context.Context, from, to string) error {
	records, err := r.records(ctx, from)
	if to == hiddenOwner { // The newest is hidden last, so that Helm never takes an old one for it.
		slices.Reverse(records)
	}
	for _, record := range records {
		ref := object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: r.Namespace, Name: record.GetName()}
		patch := map[string]any{"metadata": map[string]any{"labels": map[string]any{"owner": to}}}
		if _, err := r.Client.Patch(ctx, ref, types.MergePatchType, patch, api.WriteOptions{Manager: helmOwner}); err != nil {
			return fmt.Errorf("changing the records of the Helm release %q: %w", r.Name, err)
		}
	}
	return err
}

// records returns the newest first.
func (r Release) records(ctx context.Context, owner string) ([]unstructured.Unstructured, error) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": owner, "name": r.Name})
	if err != nil {
		return nil, fmt.Errorf("%q is not the name of a Helm release", r.Name)
	}
	records, err := r.Client.List(ctx, secrets, r.Namespace, selector.String())
	if err != nil {
		return nil, fmt.Errorf("reading the records of the Helm release %q: %w", r.Name, err)
	}
	revision := func(record unstructured.Unstructured) int {
		n, _ := strconv.Atoi(record.GetLabels()["version"])
		return n
	}
	slices.SortFunc(records, func(a, b unstructured.Unstructured) int { return cmp.Compare(revision(b), revision(a)) })
	return records, nil
}

// objectsIn reads a record: JSON, compressed, in Helm's base64 and then the Secret's.
func objectsIn(data string) ([]object.Ref, error) {
	decoded := base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, bytes.NewBufferString(data)))
	text, err := gzip.NewReader(decoded)
	if err != nil {
		return nil, err
	}
	var record struct{ Manifest string }
	if err := json.NewDecoder(io.LimitReader(text, maxRecord)).Decode(&record); err != nil {
		return nil, err
	}
	var refs []object.Ref
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(record.Manifest)); ; {
		var content map[string]any
		err := documents.Decode(&content)
		if errors.Is(err, io.EOF) {
			return refs, nil
		}
		if err != nil {
			return nil, err
		}
		if ref := object.RefOf(content); ref.Name != "" {
			refs = append(refs, ref)
		}
	}
}
