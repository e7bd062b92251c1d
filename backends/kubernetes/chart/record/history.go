package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Helm finds its records by the label "owner". Another value hides them.
const (
	helmOwner   = "helm"
	hiddenOwner = "terraform-provider-ensure"
	secretType  = "helm.sh/release.v1"
)

var secrets = api.Kind{APIVersion: "v1", Name: "Secret", Resource: "secrets", Namespaced: true}

// History is the records of one release, hidden or not. Each method makes one attempt,
// and may be repeated.
type History struct {
	Client          *api.Client
	Namespace, Name string
}

// Read returns the revisions whose objects may be in the cluster, the last one first: back
// to the newest that was deployed or uninstalled. It returns none if there is no such
// release. If Helm can see any records, hidden ones are from an earlier release, and do not count.
func (h History) Read(ctx context.Context) ([]*Record, error) {
	all, err := h.list(ctx)
	if err != nil {
		return nil, err
	}
	if visible := slices.DeleteFunc(slices.Clone(all), isHidden); len(visible) > 0 {
		all = visible
	}
	var records []*Record
	for _, secret := range all {
		r, err := Decode(secret.Object)
		if err != nil {
			return nil, err
		}
		if records = append(records, r); r.Status == Deployed || r.Status == Uninstalled {
			break
		}
	}
	return records, nil
}

// IsVisible reports whether Helm finds the release.
func (h History) IsVisible(ctx context.Context) (bool, error) {
	if err := chart.CheckName(h.Name); err != nil { // It goes into the selector.
		return false, err
	}
	found, err := h.Client.ListWith(ctx, secrets, api.ListOptions{Namespace: h.Namespace, Selector: "owner=helm,name=" + h.Name, MetadataOnly: true, Limit: 1})
	if err != nil {
		return false, fmt.Errorf("reading the records of the Helm release %q: %w", h.Name, err)
	}
	return len(found.Items) > 0, nil
}

// Hide hides the records from Helm. It fails on one that Helm changes meanwhile.
func (h History) Hide(ctx context.Context) error {
	all, err := h.list(ctx)
	slices.Reverse(all) // The newest is hidden last, so that Helm never takes an old one for it.
	return cmp.Or(err, h.relabel(ctx, all, hiddenOwner))
}

// Show undoes Hide.
func (h History) Show(ctx context.Context) error {
	all, err := h.list(ctx)
	return cmp.Or(err, h.relabel(ctx, all, helmOwner))
}

// Delete removes the hidden records, so that `helm install` works again. Call Hide first
// if the visible ones must go too.
func (h History) Delete(ctx context.Context) error {
	all, err := h.list(ctx)
	if err != nil {
		return err
	}
	for _, secret := range slices.Backward(all) {
		if !isHidden(secret) {
			continue
		}
		options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(secret.GetUID())}}
		if _, err := h.Client.Delete(ctx, object.RefOf(secret.Object), options); err != nil && !api.IsAbsence(err, secret.GetName()) {
			return fmt.Errorf("deleting the records of the Helm release %q: %w", h.Name, err)
		}
	}
	return nil
}

// GiveBack leaves Helm with one record: a Secret from [Encode], under a revision that is
// later than any other. If Helm already sees the release, its records stay as they are.
func (h History) GiveBack(ctx context.Context, encoded map[string]any) error {
	if err := h.Add(ctx, encoded); err != nil {
		return err
	}
	return h.Delete(ctx)
}

// Add is GiveBack, but it keeps the hidden records.
func (h History) Add(ctx context.Context, encoded map[string]any) error {
	all, err := h.list(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(all, func(secret unstructured.Unstructured) bool { return !isHidden(secret) }) {
		if err := h.create(ctx, encoded, all); err != nil {
			return fmt.Errorf("writing the record of the Helm release %q: %w", h.Name, err)
		}
	}
	return nil
}

func (h History) create(ctx context.Context, encoded map[string]any, older []unstructured.Unstructured) error {
	s, err := unpack(object.String(encoded, "data", "release"))
	if err != nil || s.Name != h.Name || s.Namespace != h.Namespace {
		return errors.New("the stored record is damaged, or is of another release")
	}
	if len(older) > 0 {
		s.RenderedAs = &chart.Release{Name: s.Name, Namespace: s.Namespace, Revision: s.Version, IsUpgrade: s.Version > 1}
		s.Version = max(s.Version, revision(older[0])+1)
		if last, err := unpack(object.String(older[0].Object, "data", "release")); err == nil {
			s.Info.FirstDeployed = last.Info.FirstDeployed
		}
	}
	secret, err := s.secret()
	if err != nil {
		return err
	}
	_, err = h.Client.Create(ctx, object.RefOf(secret), secret, api.WriteOptions{Manager: helmOwner})
	return redact.New(object.String(secret, "data", "release")).Error(err)
}

func (h History) relabel(ctx context.Context, all []unstructured.Unstructured, owner string) error {
	for _, secret := range all {
		if secret.GetLabels()["owner"] == owner {
			continue
		}
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": secret.GetResourceVersion(), "labels": map[string]any{"owner": owner}}}
		if _, err := h.Client.Patch(ctx, object.RefOf(secret.Object), types.MergePatchType, patch, api.WriteOptions{Manager: helmOwner}); err != nil {
			return fmt.Errorf("changing the records of the Helm release %q: %w", h.Name, err)
		}
	}
	return nil
}

// list returns the newest first.
func (h History) list(ctx context.Context) ([]unstructured.Unstructured, error) {
	if err := chart.CheckName(h.Name); err != nil { // It goes into the selector.
		return nil, err
	}
	all, err := h.Client.List(ctx, secrets, cmp.Or(h.Namespace, "default"), fmt.Sprintf("name=%s,owner in (%s,%s)", h.Name, helmOwner, hiddenOwner))
	if err != nil {
		return nil, fmt.Errorf("reading the records of the Helm release %q: %w", h.Name, err)
	}
	all = slices.DeleteFunc(all, func(secret unstructured.Unstructured) bool { return secret.Object["type"] != secretType })
	slices.SortFunc(all, func(a, b unstructured.Unstructured) int { return cmp.Compare(revision(b), revision(a)) })
	return all, nil
}

func isHidden(secret unstructured.Unstructured) bool {
	return secret.GetLabels()["owner"] == hiddenOwner
}

func revision(secret unstructured.Unstructured) int {
	n, _ := strconv.Atoi(secret.GetLabels()["version"])
	return n
}
