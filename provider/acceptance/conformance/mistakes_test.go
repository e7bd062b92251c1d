package conformance_test

import (
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
)

const (
	createFirst = "lifecycle { create_before_destroy = true }"
	// impatient is long enough for the write, even on a busy machine.
	impatient = "timeouts {\ncreate = \"10s\"\nupdate = \"10s\"\n}"
)

func TestDuplicateAddedLaterAndRemoved(t *testing.T) {
	f := setupFor(t, whole)
	original := block{name: "web"}
	duplicate := original.labelled("duplicate")
	f.apply(original)
	f.apply(original, duplicate)
	f.expectHeld(adopt.Adopted, duplicate)

	result := f.apply(original)
	f.expectSaid(result, block{name: "web", needs: marked}, "Warning: Claimed by another resource")
	f.expectReleased(original)

	f.Apply(wide) // The marker was stripped, which is drift.
	f.expectHeld(adopt.Created, original)
	f.expectMadeOnce(original)
}

// The duplicate goes first and takes the marker with it, which would leave the
// original free to delete.
func TestDestroyKeepsThePromiseOfItsPlan(t *testing.T) {
	f := setupFor(t, marked|whole)
	original := block{name: "web", needs: marked}
	f.apply(original)
	f.apply(original, original.labelled("duplicate").with("depends_on = [@web]"))
	result := f.Destroy(wide)
	f.expectSaid(result, original, "Warning: Will stay", "another resource has claimed it")
	f.expectReleased(original)
}

func TestDuplicateInOneRun(t *testing.T) {
	f := setup(t)
	first := block{name: "web"}
	second := first.labelled("second").with("depends_on = [@web]")
	f.write(first, second)
	f.expectSaid(f.ApplyFails(wide), second, "Error: Cannot create or adopt", "Two resources describe one")
	f.expectHeld(adopt.Created, first)
	f.expectUnrecorded(second)
}

func TestImportThenDestroy(t *testing.T) {
	f := setupFor(t, importable)
	web := block{name: "web", extra: `on_destroy = "delete"`}
	f.put("", web)
	unchanged := f.watch(web)
	f.write(web)
	f.importAll(web)
	f.expectSaid(f.Destroy(wide), web, "Warning: Will stay", "it was imported")
	f.ExpectState()
	f.expectNoRequest(faults.Writes)
	unchanged()
}

func TestImmutableField(t *testing.T) {
	f := setupFor(t, immutable)
	matching := block{name: fixedName, needs: immutable}
	differing := matching.shaped(shape{variant: 1})
	f.put("", matching)

	f.write(differing)
	result := f.ApplyFails(wide)
	f.check([]block{differing}, func(i instance) string {
		return unsaid(result, i, append([]string{"Error: Cannot create or adopt", i.immutableField}, i.immutableValues...)...)
	})
	f.expectNoRequest(faults.Writes)
	f.ExpectState()

	f.apply(matching)
	unchanged := f.watch(matching)
	f.write(differing)
	result = f.ApplyFails(wide)
	f.check([]block{differing}, func(i instance) string {
		return unsaid(result, i, "Error: Cannot plan", i.immutableField, "Undo the edit", `on_destroy = "delete"`)
	})
	f.expectSaid(result, differing.needing(single), "Error: Cannot plan", "it was adopted") // A bundle replaces no Deployment by default.
	f.expectHeld(adopt.Adopted, matching)
	unchanged()

	// The way forward that the error gives.
	const replace = `member {
  kind         = "Deployment"
  name         = "` + fixedName + `"
  if_immutable = "replace"
}`
	f.apply(matching.needing(single).with(`on_destroy = "delete"`), matching.lacking(single))
	f.apply(differing.needing(single).with(`on_destroy = "delete"`), differing.lacking(single).with(replace))
	f.expectHeld(adopt.Created, differing)
}

func TestReplaceUnderCreateBeforeDestroy(t *testing.T) {
	f := setup(t)
	auto, deleting := block{name: "auto", extra: createFirst}, block{name: "deleting", extra: createFirst + "\non_destroy = \"delete\"", needs: whole}
	f.apply(auto, deleting)

	// The new instances cannot so much as look.
	f.Plan(append(f.flags("-replace", auto, deleting), "-out=plan")...)
	f.eachProxy(func(p *faults.Proxy) { p.Always(faults.Any, faults.Status(403)) })
	f.ApplyFails(wide, "plan")
	f.eachProxy((*faults.Proxy).Clear)
	f.expectHeld(adopt.Created, auto, deleting)

	f.Apply(f.flags("-replace", auto, deleting)...)
	f.expectHeld(adopt.Adopted, auto, deleting)
	f.expectMadeOnce(auto, deleting)
	f.ExpectEmptyPlan()
}

// A replacement's create is announced like any other, though Terraform plans it
// in a call whose warnings it drops.
func TestBlockPointedAtAnotherObject(t *testing.T) {
	f := setupFor(t, single)
	first, second := block{name: "first", label: "web"}, block{name: "second", label: "web", extra: `on_destroy = "release"`}
	f.put("", second)
	f.apply(first)
	result := f.apply(second)
	f.expectSaid(result, second, "Warning: Will adopt", "Destroy will leave it in place")
	f.expectSaid(result, first.needing(whole).lacking(irreplaceable), "Warning: Will delete, not release")
	f.expectSaid(result, first.needing(irreplaceable), "Warning: Will stay", "may still be needed")
	f.expectHeld(adopt.Adopted, second)
	f.expectGone(first.lacking(irreplaceable))
	f.expectReleased(first.needing(irreplaceable))
}

// The new instance has written its claim and its content when it fails.
func TestReplacementThatNeverBecomesReady(t *testing.T) {
	f := setupFor(t, keepsFailed|whole)
	web := block{name: "web", extra: createFirst, needs: keepsFailed}
	f.apply(web)

	resume := f.hold(server.stall, web)
	web.secret = "rolls-out"
	f.write(web.with(impatient))
	f.expectSaid(f.ApplyFails(f.flags("-replace", web)...), web, "Error: Cannot create or adopt", "imed out")
	f.expectSaid(f.ApplyFails(wide), web, "Error: Cannot update", "imed out")

	resume()
	f.apply(web)
	f.expectHeld(adopt.Adopted, web) // The old instance has taken it back from the new one's claim.
	f.ExpectEmptyPlan()
}

// Terraform updates a dependant after it has destroyed what that depended on or,
// under create_before_destroy, before. That fixes the order here.
func TestRenameWithoutMoved(t *testing.T) {
	f := setupFor(t, whole)
	link := func(name, input string) string {
		return `resource "terraform_data" "` + name + `_@@" { input = ` + input + ` }`
	}
	const recreate = `on_destroy = "delete"` // Otherwise the rename is an error.
	f.apply(
		block{name: "early", label: "old_early", extra: recreate, beside: link("early", "@old_early.claim")},
		block{name: "late", label: "old_late", extra: createFirst + "\n" + recreate, beside: link("late", "@old_late.claim")},
	)
	deleteFirst := block{name: "early", extra: "depends_on = [terraform_data.early_@@]", beside: link("early", `"none"`)}
	deleteLast := block{name: "late", beside: link("late", "@late.claim")}
	result := f.apply(deleteFirst, deleteLast)
	for _, b := range []block{deleteFirst, deleteLast} {
		f.expectSaid(result, b, "Warning: ", "may be deleted and recreated")
	}
	f.expectHeld(adopt.Created, deleteFirst)
	f.expectHeld(adopt.Adopted, deleteLast)
	f.expectMadeOnce(deleteLast)

	f.write(deleteFirst, block{name: "late", label: "strict", extra: `if_exists = "fail"`})
	f.expectSaid(f.Plan(), deleteLast, "Warning: Apply will refuse", "It already exists")
}

func TestDeletedOrRecreatedBySomeoneElse(t *testing.T) {
	f := setup(t)
	deleted, recreated := block{name: "deleted"}, block{name: "recreated", needs: marked}
	going, stripped := block{name: "going", needs: lingering}, block{name: "stripped", needs: marked}
	all := []block{deleted, recreated, going, stripped}
	f.apply(all...)

	f.remove(deleted, recreated)
	f.put("", recreated)
	for _, i := range f.instances(stripped) {
		i.relabel("stripped", map[string]string{"revision": "r"})
	}
	finish := f.hold(server.linger, going)
	f.expectSaid(f.Plan("-out=plan"), going, "Warning: Being deleted")
	job := f.StartApply(wide, "plan")
	for _, i := range f.instances(going) {
		job.AwaitOutput(i.address() + ": ") // Terraform has begun on it.
	}
	finish()
	job.Wait().ExpectSuccess()
	f.expectHeld(adopt.Created, deleted, going, stripped)
	f.expectHeld(adopt.Adopted, recreated)
	f.expectMadeOnce(stripped)
}

func TestObjectReplacedAfterThePlan(t *testing.T) {
	f := setup(t)
	updated, destroyed := block{name: "updated", needs: marked | pinned}, block{name: "destroyed", needs: marked}
	claimed, missing := block{name: "claimed", needs: marked}, block{name: "missing", needs: pinned | single}
	all := []block{updated, destroyed, claimed, missing}
	f.apply(all...)
	f.write(updated.shaped(shape{revision: "2"}), missing.with(`on_destroy = "release"`))
	f.Plan("-out=plan")

	f.remove(updated, destroyed, missing)
	f.put("", updated, destroyed)
	for _, i := range f.instances(claimed) {
		i.relabel("claimed", map[string]string{adopt.ClaimLabel: "another"})
	}
	unchanged := f.watch(all...)
	result := f.StartApply(wide, "plan").Wait()
	if len(f.instances(missing)) > 0 {
		result.ExpectFailure()
	}
	unchanged()
	for _, b := range []block{updated, missing} {
		f.expectSaid(result, b, "Error: Cannot update", "deleted or replaced", "Plan and apply again")
	}
	f.expectSaid(result, destroyed.needing(pinned), "Warning: Left in place", "another of the same name")
	f.expectSaid(result, claimed.needing(pinned), "Warning: Left in place", "Another resource has claimed it")
}
