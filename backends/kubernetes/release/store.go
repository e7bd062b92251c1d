package release

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// memory is what the next render needs. It holds secrets.
type memory struct {
	Draws []byte `json:"draws,omitempty"`
	// Regenerate is the argument of that name, as it was when Draws was written.
	Regenerate string         `json:"regenerate,omitempty"`
	Aliases    secret.Aliases `json:"aliases,omitempty"`
	Applied    *applied       `json:"applied,omitempty"` // Nil until an apply has finished.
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
	history        record.History
	memories, last kept
	memory         memory // As it was read.
	holders        bundle.Holders
	begun          bool

	// A render sets these.

	next    memory
	current record.Current
	record  map[string]any // It is current, encoded. It is nil if that is too large.
}

func newStore(history record.History, claim string) *store {
	return &store{
		history: history, holders: bundle.Holders{Own: claim},
		memories: kept{history, memoryPrefix}, last: kept{history, recordPrefix},
	}
}

func (s *store) load(ctx context.Context) error {
	found, err := s.memories.read(ctx, s.holders)
	if found == nil {
		return err
	}
	text, err := base64.StdEncoding.DecodeString(dataOf(found))
	if err != nil || json.Unmarshal(text, &s.memory) != nil {
		return fmt.Errorf("%s is damaged. Delete it, and the next apply recovers the generated values from the live objects", object.RefOf(found))
	}
	return nil
}

func (s *store) loadRecord(ctx context.Context) (map[string]any, error) {
	return s.last.read(ctx, s.holders)
}

// Begin stores the draws and the aliases, which still count after an apply that fails.
func (s *store) Begin(ctx context.Context, holders bundle.Holders) error {
	if s.begun {
		return nil
	}
	s.holders = holders
	err := errors.Join(s.memories.setAside(ctx, holders), s.last.setAside(ctx, holders))
	if err == nil && (s.next.Draws != nil || len(s.next.Aliases) > len(s.memory.Aliases)) {
		begun := s.next
		begun.Applied = s.memory.Applied
		err = s.save(ctx, begun)
	}
	s.begun = err == nil
	return err
}

// Finish stores what was applied.
func (s *store) Finish(ctx context.Context) (err error) {
	if s.record == nil {
		err = s.last.remove(ctx, s.last.ref())
	} else {
		err = s.last.put(ctx, s.last.ref(), s.holders.Own, dataOf(s.record))
	}
	if err != nil {
		return err
	}
	return s.save(ctx, s.next)
}

// End leaves Helm either one record or none, and deletes the release's Secrets. It keeps
// what the other holders need.
func (s *store) End(ctx context.Context, holders bundle.Holders, giveBack bool) error {
	s.holders = holders
	last, err := s.loadRecord(ctx)
	switch alone := len(holders.Others) == 0; {
	case err != nil:
	case alone && !giveBack:
		err = s.history.Delete(ctx)
	case alone && last == nil:
		err = s.history.Show(ctx)
	case alone:
		err = s.history.GiveBack(ctx, last)
	case giveBack && last != nil:
		err = s.history.Add(ctx, last)
	}
	if err != nil {
		return err
	}
	return errors.Join(s.last.leave(ctx, holders), s.memories.leave(ctx, holders))
}

func (s *store) save(ctx context.Context, m memory) error {
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return s.memories.put(ctx, s.memories.ref(), s.holders.Own, base64.StdEncoding.EncodeToString(text))
}
