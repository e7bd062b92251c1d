package protocol_test

import (
	"bytes"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
)

func TestADestroySaysWhatStays(t *testing.T) {
	const left = "Left in place: thing "
	for block, want := range map[string]struct{ plan, planDetail, apply, applyDetail, writes string }{
		"new":                          {writes: "create delete"},
		"new on_destroy=restore":       {writes: "create delete"},
		"new on_destroy=release":       {`Will stay: ensure_thing "new"`, `on_destroy is "release"`, left + "new", `on_destroy is "release"`, "create release"},
		"old":                          {`Will stay: ensure_thing "old"`, `apply on_destroy = "delete"`, left + "old", "it was adopted", "adopt release"},
		"old on_destroy=restore":       {`Will restore ensure_thing "old"`, "The colour of thing old", left + "old", "It was restored", "adopt restore"},
		"unchanged on_destroy=restore": {`Will stay: ensure_thing "unchanged"`, "it was adopted", left + "unchanged", "It was restored", "adopt restore"},
		"full":                         {"", "", left + "full", "not deleted, because it holds a volume.", "create release"},
	} {
		t.Run(block, func(t *testing.T) {
			a := newAPI("old", "unchanged")
			state, r := a.run(t).create(block), a.run(t)
			planned := r.plan(state, "")
			r.expect(want.plan, want.planDetail)
			r.apply(state, planned, "")
			r.expect(want.apply, want.applyDetail)
			a.expectWrites(t, want.writes)
		})
	}
}

// replace applies both halves of a replacement. A tainted resource is planned with no prior state.
func (r *run) replace(prior, planFrom instance, block string) instance {
	planned := r.plan(planFrom, block)
	r.apply(prior, instance{none.value, planned.private}, "")
	return r.apply(none, planned, block)
}

func TestAStateKeepsNothingOfItsPlan(t *testing.T) {
	a := newAPI()
	state := a.run(t).create("web")
	for _, state := range []instance{state, a.run(t).replace(state, state, "db")} {
		if bytes.Contains(state.private, []byte("ensure")) {
			t.Errorf("a state has the private data %s", state.private)
		}
	}
}

func TestWhatOutlivesItsReplacement(t *testing.T) {
	for name, row := range map[string]struct{ old, next, plan, writes string }{
		"another name":  {"one", "two", `Will stay: ensure_thing "one"`, "create release create"},
		"the same name": {"one", "one size=large", "", "create delete create"},
		"delete":        {"one on_destroy=delete", "two", "", "create delete create"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAPI()
			a.keepsReplaced = true
			state, r := a.run(t).create(row.old), a.run(t)
			r.plan(state, row.next)
			r.expect(row.plan)
			a.run(t).replace(state, state, row.next)
			a.expectWrites(t, row.writes)
		})
	}
}

func TestOnDestroyCountsOnceApplied(t *testing.T) {
	a := newAPI("old")
	state, r := a.run(t).create("old on_destroy=delete"), a.run(t)
	r.plan(state, "new on_destroy=restore")
	r.expect(`Will delete, not restore, ensure_thing "old"`, `first apply on_destroy = "restore"`)
}

func TestAFailedCreateIsContinued(t *testing.T) {
	a := newAPI()
	r := a.run(t)
	tainted := r.create("slow")
	r.expect("!Cannot create or adopt thing slow", "tainted", "continues with this object", "timeouts")

	r = a.run(t)
	r.plan(none, "slow if_exists=fail")
	r.expect("Will continue with thing slow", "still counts as created")
	tainted = a.run(t).replace(tainted, none, "slow if_exists=fail")
	a.expectWrites(t, "create update")
	a.run(t).replace(tainted, none, "other")
	a.expectWrites(t, "create update delete create")

	a = newAPI("slow")
	r = a.run(t)
	r.create("slow")
	r.expect("Will adopt thing slow; !Cannot create or adopt thing slow", "Apply again to continue")
	r = a.run(t)
	r.plan(none, "slow")
	r.expect("Will continue with thing slow", "still counts as adopted")
}

func TestARenameInEitherOrder(t *testing.T) {
	const refused, maybe = `!This plan would delete and recreate ensure_thing "web"`, "Will adopt thing web, or recreate it"
	const stays = `Will stay: ensure_thing "web"`
	for name, row := range map[string]struct {
		old, renamed              string
		markerless                bool
		destroyFirst, createFirst string
	}{
		"defaults":   {"web", "web", false, refused, maybe + "; " + refused},
		"restore":    {"web on_destroy=restore", "web", false, refused, maybe + "; " + refused},
		"fail":       {"web", "web if_exists=fail", false, refused, "Apply will refuse thing web; " + refused},
		"unreadable": {"web", "web fail=bind", false, refused, "Cannot tell whether it exists: ensure_thing; " + refused},
		"delete":     {"web on_destroy=delete", "web", false, maybe, maybe},
		"release":    {"web on_destroy=release", "web", false, stays + "; " + maybe, maybe + "; " + stays},
		"another":    {"web", "web2", false, "", ""},
		"no marker":  {"web", "web", true, refused, "Will adopt thing web; " + refused},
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
	r.expect(refused, "moved {", "removed block", `on_destroy = "delete"`)

	r = a.run(t)
	r.plan(first, "data2")
	r.plan(second, "")
	r.expect("Will adopt thing data2; " + refused)
}

// Pulumi's bridge plans the create half of a replacement without the private data of the first.
func TestAReplacementInPlaceIsNoRenameUnderPulumi(t *testing.T) {
	a := newAPI()
	state, r := a.run(t).create("data"), a.run(t)
	r.plan(state, "data size=large")
	r.plan(none, "data size=large")
	r.expect("Will adopt thing data, or recreate it")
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
