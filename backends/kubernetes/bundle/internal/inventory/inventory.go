// Package inventory keeps a bundle's inventory in a ConfigMap, as compressed JSON, and its
// delete hooks in a Secret.
package inventory

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// NamePrefix comes before the bundle's name in the ConfigMap's.
	NamePrefix = "ensure-bundle-"

	dataKey     = "inventory.v1.json.gz"
	maxStored   = 1 << 20 // What a ConfigMap can hold.
	maxExpanded = 64 << 20
)

var writeOptions = api.WriteOptions{Manager: "terraform-provider-ensure"}

// Store is the [adopt.InventoryStore] of one bundle.
type Store struct {
	client *api.Client
	ref    object.Ref
	last   *unstructured.Unstructured // As last read or written; nil if absent.
}

// RefOf names the inventory of a bundle.
func RefOf(namespace, bundle string) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: namespace, Name: NamePrefix + bundle}
}

// New contacts nothing.
func New(client *api.Client, namespace, bundle string) *Store {
	return &Store{client: client, ref: RefOf(namespace, bundle)}
}

// Key implements [adopt.InventoryStore].
func (s *Store) Key() string { return s.ref.Key() }

func (s *Store) String() string { return s.ref.String() }

// Load implements [adopt.InventoryStore].
func (s *Store) Load(ctx context.Context) (adopt.Inventory, error) {
	found, err := s.client.Get(ctx, s.ref)
	if errors.Is(err, wait.ErrNotFound) {
		s.last = nil
		return adopt.Inventory{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the inventory, %s: %w", s.ref, err)
	}
	inventory, err := decode(object.String(found.Object, "binaryData", dataKey))
	if err != nil {
		return nil, fmt.Errorf("%s does not hold a bundle's inventory (%w). If it was damaged, delete it and apply again", s.ref, err)
	}
	s.last = found
	return inventory, nil
}

// Save implements [adopt.InventoryStore].
func (s *Store) Save(ctx context.Context, inventory adopt.Inventory) error {
	existed := s.last != nil
	err := s.write(ctx, inventory)
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err), existed && apierrors.IsNotFound(err):
		return fmt.Errorf("%w: %w", adopt.ErrConflict, err)
	case api.IsAbsence(err, s.ref.Namespace):
		return fmt.Errorf("the namespace %q does not exist. Create it first, or add it to the content", s.ref.Namespace)
	}
	return err
}

func (s *Store) write(ctx context.Context, inventory adopt.Inventory) error {
	if len(inventory) == 0 {
		return s.delete(ctx)
	}
	data, err := encode(inventory)
	if err != nil {
		return err
	}
	content := unstructured.Unstructured{Object: map[string]any{
		"apiVersion": s.ref.APIVersion, "kind": s.ref.Kind, "binaryData": map[string]any{dataKey: data},
	}}
	content.SetName(s.ref.Name)
	content.SetLabels(map[string]string{object.InventoryLabel: strings.TrimPrefix(s.ref.Name, NamePrefix)})
	var stored api.Stored
	if s.last == nil {
		stored, err = s.client.Create(ctx, s.ref, content.Object, writeOptions)
	} else {
		content.SetResourceVersion(s.last.GetResourceVersion())
		stored, err = s.client.Patch(ctx, s.ref, types.MergePatchType, content.Object, writeOptions)
	}
	s.last = stored.Object
	return err
}

func (s *Store) delete(ctx context.Context) error {
	if s.last == nil {
		return nil
	}
	preconditions := metav1.Preconditions{UID: new(s.last.GetUID()), ResourceVersion: new(s.last.GetResourceVersion())}
	s.last = nil
	_, err := s.client.Delete(ctx, s.ref, metav1.DeleteOptions{Preconditions: &preconditions})
	return err
}

func encode(inventory adopt.Inventory) (string, error) {
	data, size, err := pack(inventory)
	if size > maxStored {
		return "", fmt.Errorf("it needs %d bytes, and a ConfigMap holds 1 MiB. Split the content into several bundles", size)
	}
	return data, err
}

func decode(data string) (adopt.Inventory, error) {
	if data == "" {
		return nil, errors.New("it has no key " + dataKey)
	}
	inventory := adopt.Inventory{}
	err := unpack(data, &inventory)
	return inventory, err
}

// pack returns a value as compressed JSON in base64, and its size as the server counts it.
func pack[T any](value T) (data string, size int, err error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	err = errors.Join(json.NewEncoder(zip).Encode(value), zip.Close())
	return base64.StdEncoding.EncodeToString(packed.Bytes()), packed.Len(), err
}

func unpack[T any](data string, value *T) error {
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(zip, maxExpanded))
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(text, value) // It keeps whole numbers whole.
}
