package protocol_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

func TestADestroyGivesOneMessage(t *testing.T) {
	for block, want := range map[string]struct{ plan, apply, detail, writes string }{
		"new":                          {writes: "create delete"},
		"new on_destroy=restore":       {writes: "create delete"},
		"new on_destroy=release":       {`Will stay: ensure_thing "new"`, "", `on_destroy is "release"`, "create release"},
		"old":                          {`Will stay: ensure_thing "old"`, "", `apply on_destroy = "delete"`, "adopt release"},
		"old on_destroy=restore":       {`Will restore ensure_thing "old"`, "", "The colour of thing old", "adopt restore"},
		"unchanged on_destroy=restore": {`Will stay: ensure_thing "unchanged"`, "", "it was adopted", "adopt restore"},
		"full":                         {"", "Left in place: thing full", "not deleted, because it holds a volume.", "create release"},
	} {
		t.Run(block, func(t *testing.T) {
			a := newAPI("old", "unchanged")
			state := a.run(t).create(block)
			r := a.run(t)
			planned := r.plan(state, "")
			if got := r.summaries(); got != want.plan {
				t.Errorf("the plan says %q, want %q", got, want.plan)
			}
			r.apply(state, planned, "")
			r.expect(want.plan+want.apply, strings.FieldsFunc(want.detail, func(c rune) bool { return c == '\n' })...)
			a.expectWrites(t, want.writes)
		})
	}
}

func TestApplySaysWhatThePlanCouldNot(t *testing.T) {
	a := newAPI("old", "other")
	released, restored := a.run(t).create("old"), a.run(t).create("other on_destroy=restore")
	r := a.run(t)
	r.apply(released, none, "")
	r.expect("Left in place: thing old", "it was adopted")
	r.apply(restored, none, "")
	r.expect("Left in place: thing other", "It was restored")
}

func TestAReplacementSaysOnceThatTheOldObjectStays(t *testing.T) {
	a := newAPI("old")
	state, r := a.run(t).create("old"), a.run(t)
	planned := r.plan(state, "new")
	r.apply(state, instance{none.value, planned.private}, "")
	next := r.apply(none, planned, "new")
	r.expect(`Will stay: ensure_thing "old"`)
	if bytes.Contains(next.private, []byte("said")) {
		t.Errorf("the new state has the private data %s", next.private)
	}
}

func TestOnDestroyCountsOnceApplied(t *testing.T) {
	a := newAPI("old")
	state, r := a.run(t).create("old on_destroy=delete"), a.run(t)
	r.plan(state, "new on_destroy=restore")
	r.expect(`Will delete, not restore, ensure_thing "old"`, `first apply on_destroy = "restore"`)
}

func TestAFailedCreateSaysThatItIsTainted(t *testing.T) {
	a := newAPI()
	r := a.run(t)
	r.create("slow")
	r.expect("!Cannot create or adopt thing slow", "tainted", "will delete the object and recreate it", "terraform untaint", "timeouts")

	r = a.run(t)
	r.plan(none, "slow") // How Terraform plans a tainted resource.
	if detail := r.said[0].Detail; !strings.HasPrefix(detail, "It may be deleted and recreated.") {
		t.Errorf("the plan says %q", detail)
	}
	r.expect("Will adopt thing slow, or recreate it", "terraform untaint")

	r = newAPI().run(t)
	r.create("slow on_destroy=release")
	r.expect("!Cannot create or adopt thing slow", "tainted", "will not delete the object")

	r = newAPI("slow").run(t)
	r.create("slow")
	r.expect("Will adopt thing slow; !Cannot create or adopt thing slow", "Apply again to continue")
}

func TestARenameInEitherOrder(t *testing.T) {
	const refused, maybe = `!This plan would delete and recreate ensure_thing "data"`, "Will adopt thing data, or recreate it"
	const stays = `Will stay: ensure_thing "data"`
	for name, row := range map[string]struct {
		old, renamed              string
		markerless                bool
		destroyFirst, createFirst string
	}{
		"data":       {"data", "data", false, refused, maybe + "; " + refused},
		"restore":    {"data on_destroy=restore", "data", false, refused, maybe + "; " + refused},
		"fail":       {"data", "data if_exists=fail", false, refused, "Apply will refuse thing data; " + refused},
		"unreadable": {"data", "data fail=bind", false, refused, "Cannot tell whether it exists: ensure_thing; " + refused},
		"delete":     {"data on_destroy=delete", "data", false, maybe, maybe},
		"release":    {"data on_destroy=release", "data", false, stays + "; " + maybe, maybe + "; " + stays},
		"another":    {"data", "data2", false, "", ""},
		"no data":    {"web", "web", false, "Will adopt thing web, or recreate it", "Will adopt thing web, or recreate it"},
		"no marker":  {"web", "web", true, "Will adopt thing web, or recreate it", `Will adopt thing web; May recreate ensure_thing "web"`},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAPI()
			a.markerless = row.markerless
			state := a.run(t).create(row.old)

			r := a.run(t)
			r.plan(state, "")
			r.plan(none, row.renamed)
			r.expect(row.destroyFirst)

			r = a.run(t)
			r.plan(none, row.renamed)
			r.plan(state, "")
			r.expect(row.createFirst)
		})
	}
}

func TestReplacementsThatMeetAtOneObject(t *testing.T) {
	a := newAPI()
	first, second := a.run(t).create("data1"), a.run(t).create("data2")

	r := a.run(t)
	r.plan(first, "data1 size=large")
	r.expect("") // One resource replaces its own object.

	// The first item of a list with count is removed.
	const refused = `!This plan would delete and recreate ensure_thing "data2"`
	r = a.run(t)
	r.plan(second, "")
	r.plan(first, "data2")
	r.expect(refused, "moved {", `on_destroy = "release"`, `on_destroy = "delete"`)

	r = a.run(t)
	r.plan(first, "data2")
	r.plan(second, "")
	r.expect("Will adopt thing data2; " + refused)
}

func TestAnImportOfWhatThePlanDeletes(t *testing.T) {
	a := newAPI()
	state, r := a.run(t).create("data"), a.run(t)
	resp, err := r.server.ImportResourceState(t.Context(), &tfprotov5.ImportResourceStateRequest{TypeName: typeName, ID: "data"})
	r.must(err)
	r.plan(instance{value: resp.ImportedResources[0].State}, "data")
	r.plan(state, "")
	r.expect(`!This plan would delete and recreate ensure_thing "data"`)
}

func TestARenameWhoseNewBlockFailsEarlyDeletesNothing(t *testing.T) {
	for step, fail := range map[string]func(*run){
		"validate": func(r *run) {
			_, err := r.server.ValidateResourceTypeConfig(r.Context(), &tfprotov5.ValidateResourceTypeConfigRequest{
				TypeName: typeName, Config: r.config("web fail=validate", none),
			})
			r.must(err)
		},
		"plan": func(r *run) { r.plan(none, "web fail=plan") },
		"bind": func(r *run) { r.create("web fail=bind") },
	} {
		t.Run(step, func(t *testing.T) {
			a := newAPI()
			renamed, unrelated, r := a.run(t).create("web"), a.run(t).create("db"), a.run(t)
			fail(r)
			r.said = nil
			r.apply(unrelated, none, "")
			r.apply(renamed, none, "")
			r.expect(`!Cannot destroy ensure_thing "web"`, "has failed to adopt it", "moved block")
			a.expectWrites(t, "create create delete")
		})
	}
}

func TestOnlyAFinishedObjectStaysInStateAfterItsRemoval(t *testing.T) {
	for name, want := range map[string][2]string{"job": {"removed", "removed"}, "web": {"deleting", ""}} {
		a := newAPI()
		state, r := a.run(t).create(name), a.run(t)
		going := a.things[name]
		going.deleting = true
		a.things[name] = going
		during := r.claimStatus(state)
		delete(a.things, name)
		if got := [2]string{during, r.claimStatus(state)}; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		r.expect("")
	}
}
