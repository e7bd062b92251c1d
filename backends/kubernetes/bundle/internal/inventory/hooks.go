package inventory

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const hooksKey = "hooks.v1.json.gz"

// DeleteHooks is what a destroy needs to run a bundle's delete hooks, since it has no content.
type DeleteHooks struct {
	Documents []map[string]any `json:"documents"`
	// Claim is that of the state that stored them.
	Claim string `json:"claim,omitempty"`
	// PreDeleteDone says that a destroy has run the pre-delete hooks.
	PreDeleteDone bool `json:"preDeleteDone,omitempty"`
}

// HookStore keeps [DeleteHooks] in a Secret, because a hook may hold secret values. Each
// method makes one attempt, and may be repeated.
type HookStore struct {
	Client            *api.Client
	Namespace, Bundle string
}

// Ref names the Secret.
func (s HookStore) Ref() object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: s.Namespace, Name: "ensure-hooks-" + s.Bundle}
}

// Load returns no documents if there is no Secret.
func (s HookStore) Load(ctx context.Context) (hooks DeleteHooks, _ error) {
	found, err := s.find(ctx)
	if found == nil {
		return hooks, err
	}
	if unpack(object.String(found.Object, "data", hooksKey), &hooks) != nil { // That error may quote the data.
		return hooks, fmt.Errorf("%s does not hold delete hooks that can be read. Delete it", s.Ref())
	}
	return hooks, nil
}

// Check returns why Save would fail, as far as reading tells.
func (s HookStore) Check(ctx context.Context, hooks DeleteHooks) error {
	_, err := s.content(hooks)
	if err == nil {
		_, err = s.find(ctx)
	}
	return err
}

// Save replaces what is stored.
func (s HookStore) Save(ctx context.Context, hooks DeleteHooks) error {
	content, err := s.content(hooks)
	if err != nil {
		return err
	}
	switch found, findErr := s.find(ctx); {
	case findErr != nil:
		return findErr
	case found == nil:
		_, err = s.Client.Create(ctx, s.Ref(), content, writeOptions)
	case object.String(found.Object, "data", hooksKey) != object.String(content, "data", hooksKey):
		_, err = s.Client.Patch(ctx, s.Ref(), types.MergePatchType, content, writeOptions)
	}
	if err != nil {
		return fmt.Errorf("storing the delete hooks in %s: %w", s.Ref(), err)
	}
	return nil
}

// Delete deletes the Secret, if it is there.
func (s HookStore) Delete(ctx context.Context) error {
	found, err := s.find(ctx)
	if found == nil {
		return err
	}
	_, err = s.Client.Delete(ctx, s.Ref(), metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(found.GetUID())}})
	if err != nil && !api.IsAbsence(err, found.GetName()) {
		return fmt.Errorf("deleting %s, which holds the delete hooks: %w", s.Ref(), err)
	}
	return nil
}

func (s HookStore) find(ctx context.Context) (*unstructured.Unstructured, error) {
	found, err := s.Client.Get(ctx, s.Ref())
	switch {
	case errors.Is(err, wait.ErrNotFound):
		return nil, nil //nolint:nilnil // Absence is no error.
	case err != nil:
		return nil, fmt.Errorf("reading %s, in which the bundle keeps its delete hooks: %w", s.Ref(), err)
	case found.GetLabels()[object.InventoryLabel] != s.Bundle || found.GetLabels()[adopt.ClaimLabel] != "":
		return nil, fmt.Errorf("the bundle keeps its delete hooks in %s, but another Secret has that name. Rename one of them", s.Ref())
	}
	return found, nil
}

func (s HookStore) content(hooks DeleteHooks) (map[string]any, error) {
	data, size, err := pack(hooks)
	if size > maxStored {
		return nil, fmt.Errorf("the delete hooks need %d bytes, and a Secret holds 1 MiB. Make them smaller", size)
	}
	secret := unstructured.Unstructured{Object: s.Ref().Stub()}
	secret.SetLabels(map[string]string{object.InventoryLabel: s.Bundle})
	secret.Object["data"] = map[string]any{hooksKey: data}
	return secret.Object, err
}
