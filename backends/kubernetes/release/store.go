package release

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// The names of a release's two Secrets start with these. The second holds the record that
// Helm gets when the release is given back.
const (
	memoryPrefix = "ensure-release-"
	recordPrefix = "ensure-record-"

	dataKey   = "release" // As in Helm's records.
	nameLabel = "terraform-provider-ensure/release"
)

var secrets = api.Kind{APIVersion: "v1", Name: "Secret", Resource: "secrets", Namespaced: true}

// memory is what the next render needs. It holds secrets.
type memory struct {
	Draws []byte `json:"draws,omitempty"`
	// Regenerate is the argument of that name, as it was when Draws was written.
	Regenerate string   `json:"regenerate,omitempty"`
	Applied    *applied `json:"applied,omitempty"` // Nil until an apply has finished.
}

// applied describes the last apply that finished.
type applied struct {
	Inputs            string        `json:"inputs"` // A digest of the chart and the values.
	Release           chart.Release `json:"release"`
	Sensitive         []values.Set  `json:"sensitive,omitempty"`
	WriteOnly         []values.Set  `json:"writeOnly,omitempty"`
	WriteOnlyRevision string        `json:"writeOnlyRevision,omitempty"`
}

// store is a release's [bundle.ReleaseStore].
type store struct {
	record.History
	memory memory // As it was read.
	begun  bool

	// A render sets these.

	next    memory
	current record.Current
	record  map[string]any // It is current, encoded. It is nil if that is too large.
}

func (s *store) ref(prefix string) object.Ref {
	return object.Ref{APIVersion: "v1", Kind: "Secret", Namespace: s.Namespace, Name: prefix + s.Name}
}

// get returns nil if the Secret is absent.
func (s *store) get(ctx context.Context, prefix string) (map[string]any, error) {
	found, err := s.Client.Get(ctx, s.ref(prefix))
	if errors.Is(err, wait.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.ref(prefix), err)
	}
	return found.Object, nil
}

func (s *store) load(ctx context.Context) error {
	secret, err := s.get(ctx, memoryPrefix)
	if secret == nil {
		return err
	}
	text, err := base64.StdEncoding.DecodeString(object.String(secret, "data", dataKey))
	if err != nil || json.Unmarshal(text, &s.memory) != nil {
		return fmt.Errorf("%s is damaged. Delete it, and the next apply recovers the generated values from the live objects", s.ref(memoryPrefix))
	}
	return nil
}

func (s *store) loadRecord(ctx context.Context) (map[string]any, error) {
	return s.get(ctx, recordPrefix)
}

// Begin stores what was drawn, so that an apply that fails draws nothing twice.
func (s *store) Begin(ctx context.Context) error {
	if s.begun || s.next.Draws == nil {
		return nil
	}
	err := s.save(ctx, memory{Draws: s.next.Draws, Regenerate: s.next.Regenerate, Applied: s.memory.Applied})
	s.begun = err == nil
	return err
}

// Finish stores what was applied.
func (s *store) Finish(ctx context.Context) (err error) {
	if s.record == nil {
		err = s.remove(ctx, recordPrefix)
	} else {
		err = s.put(ctx, recordPrefix, object.String(s.record, "data", dataKey))
	}
	if err != nil {
		return err
	}
	return s.save(ctx, s.next)
}

// End deletes the release's Secrets, and leaves Helm either one record or none.
func (s *store) End(ctx context.Context, giveBack bool) error {
	last, err := s.loadRecord(ctx)
	switch {
	case err != nil:
	case !giveBack:
		err = s.Delete(ctx)
	case last == nil:
		err = s.Show(ctx)
	default:
		err = s.GiveBack(ctx, last)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.remove(ctx, recordPrefix), s.remove(ctx, memoryPrefix))
}

func (s *store) save(ctx context.Context, m memory) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return s.put(ctx, memoryPrefix, base64.StdEncoding.EncodeToString(text))
}

func (s *store) put(ctx context.Context, prefix, data string) error {
	ref := s.ref(prefix)
	secret := map[string]any{
		"apiVersion": ref.APIVersion, "kind": ref.Kind, "type": nameLabel, "data": map[string]any{dataKey: data},
		"metadata": map[string]any{
			"name": ref.Name, "namespace": ref.Namespace,
			"labels": map[string]any{nameLabel: s.Name, object.InventoryLabel: bundle.ReleasePrefix + s.Name},
		},
	}
	if _, err := s.Client.Patch(ctx, ref, types.ApplyPatchType, secret, api.WriteOptions{Manager: "terraform-provider-ensure", Force: true}); err != nil {
		return redact.New(data).Error(fmt.Errorf("writing %s: %w", ref, err))
	}
	return nil
}

func (s *store) remove(ctx context.Context, prefix string) error {
	ref := s.ref(prefix)
	if _, err := s.Client.Delete(ctx, ref, metav1.DeleteOptions{}); err != nil && !api.IsAbsence(err, ref.Name) {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	return nil
}
