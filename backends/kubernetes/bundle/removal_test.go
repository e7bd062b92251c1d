package bundle

import (
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
)

func TestRemoval(t *testing.T) {
	created := adopt.Record{Claim: "c", Origin: adopt.Created}
	adopted := adopt.Record{Claim: "c", Origin: adopt.Adopted}
	taken := adopt.Record{Claim: "c", Origin: adopt.Created, Seen: adopt.Taken}
	for name, c := range map[string]struct {
		removal
		action apply.Action
		reason string
	}{
		"destroy deletes what was created":   {removal{last: adopt.Auto, record: created}, apply.Delete, ""},
		"destroy releases what was adopted":  {removal{last: adopt.Auto, record: adopted}, apply.Release, ""},
		"delete covers what was adopted":     {removal{last: adopt.Delete, record: adopted}, apply.Delete, ""},
		"restore puts back what was adopted": {removal{last: adopt.Restore, record: adopted}, apply.Restore, ""},
		"restore deletes what was created":   {removal{last: adopt.Restore, record: created}, apply.Delete, ""},
		"nothing deletes another's":          {removal{prune: PruneAll, last: adopt.Delete, record: taken}, apply.Leave, takenReason},

		"prune does not follow delete":   {removal{prune: PruneCreated, last: adopt.Delete, record: adopted}, apply.Release, ""},
		"prune all deletes the adopted":  {removal{prune: PruneAll, last: adopt.Auto, record: adopted}, apply.Delete, ""},
		"prune none releases":            {removal{prune: PruneNone, last: adopt.Auto, record: created}, apply.Release, `prune is "none"`},
		"prune none still restores":      {removal{prune: PruneNone, last: adopt.Restore, record: adopted}, apply.Restore, `prune is "none"`},
		"the last release beats all":     {removal{prune: PruneAll, last: adopt.Release, record: created}, apply.Release, `on_destroy is "release"`},
		"this apply's release beats all": {removal{prune: PruneAll, next: adopt.Release, record: created}, apply.Release, `on_destroy is "release"`},

		"data stays":                    {removal{prune: PruneAll, last: adopt.Auto, record: created, protected: "data"}, apply.Release, "data"},
		"an applied delete takes data":  {removal{last: adopt.Delete, record: created, protected: "data"}, apply.Delete, ""},
		"a new delete does not yet":     {removal{prune: PruneCreated, next: adopt.Delete, record: created, protected: "data"}, apply.Release, "data"},
		"what is needed stays, however": {removal{prune: PruneAll, last: adopt.Delete, record: created, needed: "needed"}, apply.Release, "needed"},
	} {
		if _, action, reason := c.decide(); action != c.action || reason != c.reason {
			t.Errorf("%s: got %s (%q), want %s (%q)", name, action, reason, c.action, c.reason)
		}
	}
}
