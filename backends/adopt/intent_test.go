package adopt_test

import (
	"errors"
	"testing"

	"terraform-provider-ensure/backends/adopt"
)

type declared string

func (d declared) Same(other adopt.Content) bool { return d == other }

func TestIntentsThatConflict(t *testing.T) {
	one := adopt.Intent{Claim: "a", Content: declared("one")}
	for name, c := range map[string]struct {
		other                     adopt.Intent
		atPlan, whileBeingApplied bool
	}{
		"declared alike":          {other: adopt.Intent{Claim: "b", Content: declared("one")}},
		"content that is unknown": {other: adopt.Intent{Claim: "b"}},
		"the same resource again": {other: adopt.Intent{Claim: "a", Want: adopt.WantDeleted}},
		"declared differently":    {adopt.Intent{Content: declared("two")}, true, true},
		"declared absent":         {adopt.Intent{Want: adopt.WantAbsent}, true, true},
		"deleted by another":      {adopt.Intent{Claim: "b", Want: adopt.WantDeleted}, true, false},
	} {
		for _, order := range [][2]adopt.Intent{{one, c.other}, {c.other, one}} {
			for applying, want := range map[bool]bool{false: c.atPlan, true: c.whileBeingApplied} {
				var ledger adopt.Ledger
				if applying {
					ledger.NoteApply()
				}
				err := errors.Join(ledger.Intend(order[0], "", "name", "uid"), ledger.Intend(order[1], "", "another name"), ledger.Intend(order[1], "uid"))
				if _, got := errors.AsType[*adopt.ConflictError](err); got != want {
					t.Errorf("%s, applying %t: got %v", name, applying, err)
				}
			}
		}
	}
}

func TestContentThatWasUnknownConflictsWithAPruneOnlyInANewPlan(t *testing.T) {
	for _, refreshed := range []bool{false, true} {
		var ledger adopt.Ledger
		if refreshed {
			ledger.NoteGroupRefresh()
		}
		err := errors.Join(ledger.Intend(adopt.Intent{Member: true, WasUnknown: true}, "name"),
			ledger.Intend(adopt.Intent{Member: true, Claim: "old", Want: adopt.WantDeleted}, "name"))
		if (err != nil) != refreshed {
			t.Errorf("refreshed %t: got %v", refreshed, err)
		}
	}
}
