package generated

import (
	"encoding/json"
	"errors"
	"slices"
)

const (
	recordFormat = 1
	// Unused draws are kept up to this size, so that a password is still the same when
	// a feature is turned off and on, or when its Secret is deleted.
	maxRecord = 512 << 10
)

// record is what is stored between runs.
type record struct {
	Format int     `json:"format"`
	Draws  []*draw `json:"draws,omitempty"`
	Pins   []pin   `json:"pins,omitempty"`
}

// slot names one call of a function, in a way that other templates cannot disturb.
type slot struct {
	File  string `json:"file"`
	Call  string `json:"call"`  // The function, and a hash of its arguments.
	Count int    `json:"count"` // Of the equal calls before it in the file.
}

// value is the result of a call. Only a certificate has a key.
type value struct {
	Text string `json:"text"`
	Key  string `json:"key,omitempty"`
}

// draw is a call and its result.
type draw struct {
	slot
	value
	Place place `json:"place,omitzero"`
	// KeyLost says that only the certificate was recovered. Key is then another key.
	KeyLost bool `json:"keyLost,omitempty"`
}

func decodeRecord(stored []byte) (*record, error) {
	r := &record{Format: recordFormat}
	if len(stored) == 0 {
		return r, nil
	}
	if json.Unmarshal(stored, r) != nil || slices.Contains(r.Draws, nil) {
		return nil, errors.New("the record of generated values is damaged. Delete its Secret, and the values are recovered from the live objects")
	}
	if r.Format != recordFormat {
		return nil, errors.New("a newer version of the provider wrote the record of generated values. Upgrade the provider")
	}
	return r, nil
}

// encode returns nil if there is nothing to store.
func (r *record) encode(used []*call) []byte {
	if len(r.Draws)+len(r.Pins) == 0 {
		return nil
	}
	stored, _ := json.Marshal(r)
	if len(stored) > maxRecord {
		r.Draws = slices.DeleteFunc(r.Draws, func(d *draw) bool { return !hasSlot(used, d.slot) })
		stored, _ = json.Marshal(r)
	}
	return stored
}

func (r *record) find(s slot) *draw {
	if i := slices.IndexFunc(r.Draws, func(d *draw) bool { return d.slot == s }); i >= 0 {
		return r.Draws[i]
	}
	return nil
}
