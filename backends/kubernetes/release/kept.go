package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// The names of a release's two Secrets start with these. The second holds the record that
// Helm gets when the release is given back.
const (
	memoryPrefix = "ensure-release-"
	recordPrefix = "ensure-record-"

	dataKey     = "release" // As in Helm's records.
	nameLabel   = "terraform-provider-ensure/release"
	holderLabel = "terraform-provider-ensure/release-holder"
)

var secrets = api.Kind{APIVersion: "v1", Name: "Secret", Resource: "secrets", Namespaced: true}

// kept is one of a release's Secrets. It is that of the state that applied last, which is
// where a new state or an import starts from. What it held for another state that still has
// members is set aside, under a longer name.
type kept struct {
	release record.History
	prefix  string
}

func (k kept) ref() object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: k.release.Namespace, Name: k.prefix + k.release.Name}
}

func (k kept) aside(claim string) object.Ref {
	ref := k.ref()
	ref.Name += "." + digestOf(claim)[:10]
	return ref
}

func dataOf(secret map[string]any) string { return object.String(secret, "data", dataKey) }

// holderOf returns "" for a Secret of an older provider.
func holderOf(secret map[string]any) string {
	return object.String(secret, "metadata", "labels", holderLabel)
}

// read returns the Secret that counts for a state, or nil.
func (k kept) read(ctx context.Context, h bundle.Holders) (map[string]any, error) {
	latest, err := k.get(ctx, k.ref())
	if err != nil || h.Own == "" || holderOf(latest) == h.Own {
		return latest, err
	}
	own, err := k.get(ctx, k.aside(h.Own))
	if err != nil || own != nil || slices.Contains(h.Others, holderOf(latest)) {
		return own, err
	}
	return latest, nil
}

// setAside comes before a state overwrites the Secret.
func (k kept) setAside(ctx context.Context, h bundle.Holders) error {
	if len(h.Others) == 0 {
		return nil
	}
	latest, err := k.get(ctx, k.ref())
	holder := cmp.Or(holderOf(latest), h.Others[0])
	if latest == nil || !slices.Contains(h.Others, holder) {
		return err
	}
	return k.put(ctx, k.aside(holder), holder, dataOf(latest))
}

// leave deletes what a state has, and gives its place to another. The last one deletes all.
func (k kept) leave(ctx context.Context, h bundle.Holders) error {
	if len(h.Others) == 0 {
		return k.removeAll(ctx)
	}
	latest, err := k.get(ctx, k.ref())
	if holderOf(latest) == h.Own {
		err = k.bringBack(ctx, h.Others[0])
	}
	if err != nil {
		return err
	}
	return k.remove(ctx, k.aside(h.Own))
}

func (k kept) bringBack(ctx context.Context, claim string) error {
	aside, err := k.get(ctx, k.aside(claim))
	switch {
	case err != nil:
		return err
	case aside == nil:
		return k.remove(ctx, k.ref())
	}
	if err := k.put(ctx, k.ref(), claim, dataOf(aside)); err != nil {
		return err
	}
	return k.remove(ctx, k.aside(claim))
}

func (k kept) removeAll(ctx context.Context) error {
	options := api.ListOptions{Namespace: k.release.Namespace, Selector: nameLabel + "=" + k.release.Name, MetadataOnly: true}
	found, err := k.release.Client.ListWith(ctx, secrets, options)
	if err != nil {
		return fmt.Errorf("looking for %s: %w", k.ref(), err)
	}
	for _, secret := range found.Items {
		ref := k.ref()
		if ref.Name = secret.GetName(); strings.HasPrefix(ref.Name, k.prefix) {
			err = errors.Join(err, k.remove(ctx, ref))
		}
	}
	return err
}

// get returns nil if the Secret is absent.
func (k kept) get(ctx context.Context, ref object.Ref) (map[string]any, error) {
	found, err := k.release.Client.Get(ctx, ref)
	if errors.Is(err, wait.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", ref, err)
	}
	return found.Object, nil
}

func (k kept) put(ctx context.Context, ref object.Ref, holder, data string) error {
	secret := map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind, "type": nameLabel, "data": map[string]any{dataKey: data},
		"metadata": map[string]any{
			"name": ref.Name, "namespace": ref.Namespace,
			"labels": map[string]any{nameLabel: k.release.Name, holderLabel: holder, object.InventoryLabel: bundle.ReleasePrefix + k.release.Name},
		},
	}
	options := api.WriteOptions{Manager: "terraform-provider-ensure", Force: true}
	if _, err := k.release.Client.Patch(ctx, ref, types.ApplyPatchType, secret, options); err != nil {
		return redact.New(data).Error(fmt.Errorf("writing %s: %w", ref, err))
	}
	return nil
}

func (k kept) remove(ctx context.Context, ref object.Ref) error {
	if _, err := k.release.Client.Delete(ctx, ref, metav1.DeleteOptions{}); err != nil && !api.IsAbsence(err, ref.Name) {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	return nil
}
