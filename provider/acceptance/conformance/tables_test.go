package conformance_test

import (
	"slices"
	"strconv"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/tfcli"
)

// choices returns how a resource comes by two of the values: by saying nothing,
// for the provider's default, and as its own, for the next one.
func choices(attribute, providerDefault string, values ...string) map[string]string {
	override := values[(slices.Index(values, providerDefault)+1)%len(values)]
	return map[string]string{providerDefault: "", override: attribute + " = " + strconv.Quote(override)}
}

// Each cell is met as the provider's default once, and as an override once. The
// row for a lost reply is in TestFaultsAreRiddenOut.
func TestWhatCreateFinds(t *testing.T) {
	t.Parallel()
	for _, providerDefault := range []string{"adopt", "fail", "take_over"} {
		t.Run(providerDefault, func(t *testing.T) {
			tfcli.RepeatIf(t, providerDefault != "adopt")
			f := setupFor(t, whole)
			if f.settings = "owner = \"shop\"\n"; providerDefault != "adopt" {
				f.settings += "if_exists = " + strconv.Quote(providerDefault)
			}
			var all, created, adopted, exists, owned []block
			for policy, line := range choices("if_exists", providerDefault, "adopt", "fail", "take_over") {
				cell := func(row string, needs trait) block { return block{name: row + policy[:4], extra: line, needs: needs} }
				nothing, unowned, ours, theirs := cell("nothing", 0), cell("unowned", 0), cell("ours", marked), cell("theirs", marked)
				all, created = append(all, nothing, unowned, ours, theirs), append(created, nothing)
				f.start("shop", ours)
				f.start("bank", theirs)
				f.put("", unowned)
				switch policy {
				case "fail":
					exists, owned = append(exists, unowned, ours), append(owned, theirs)
				case "adopt":
					adopted, owned = append(adopted, unowned, ours), append(owned, theirs)
				case "take_over":
					adopted = append(adopted, unowned, ours, theirs)
				}
			}
			refused := slices.Concat(exists, owned)
			f.awaitReady(refused...)
			unchanged := f.watch(refused...)

			f.write(all...)
			result := f.StartApply(wide).Wait()
			if len(f.instances(refused...)) > 0 {
				result.ExpectFailure()
			}
			f.expectHeld(adopt.Created, created...)
			f.expectHeld(adopt.Adopted, adopted...)
			f.expectOwner("shop", slices.Concat(created, adopted)...)
			f.expectMadeOnce(all...)
			f.expectUnrecorded(refused...)
			unchanged()
			for _, b := range exists {
				// Terraform quotes the line that an error points at.
				f.expectSaid(result, b, "Error: Cannot create or adopt", "It already exists", `set if_exists = "adopt"`, ": "+b.extra)
			}
			for _, b := range owned {
				f.expectSaid(result, b, "Error: Cannot create or adopt", `It is owned by "bank"`, `set if_exists = "take_over"`)
			}
		})
	}
}

func TestCreateWaitsForADeletionToEnd(t *testing.T) {
	f := setupFor(t, lingering)
	var blocks []block
	for _, policy := range []string{"adopt", "fail", "take_over"} {
		blocks = append(blocks, block{name: policy[:4], extra: "if_exists = " + strconv.Quote(policy), needs: lingering})
	}
	f.put("bank", blocks...)
	finish := f.hold(server.linger, blocks...)
	f.write(blocks...)
	job := f.startWaiting(blocks...)
	finish()
	result := job.Wait().ExpectSuccess()
	f.expectSaid(result, blocks[0], "Warning: Being deleted")
	f.expectHeld(adopt.Created, blocks...)
}

func TestWhatDestroyDoes(t *testing.T) {
	t.Parallel()
	for _, providerDefault := range []string{"auto", "delete", "release"} {
		t.Run(providerDefault, func(t *testing.T) {
			tfcli.RepeatIf(t, providerDefault != "auto")
			f := setupFor(t, whole)
			if f.settings = "owner = \"shop\"\n"; providerDefault != "auto" {
				f.settings += "on_destroy = " + strconv.Quote(providerDefault)
			}
			var all, imports, deleted, released []block
			for policy, line := range choices("on_destroy", providerDefault, "auto", "delete", "release") {
				created, adopted := block{name: "created" + policy, extra: line}, block{name: "adopted" + policy, extra: line}
				imported := block{name: "imported" + policy, extra: line, needs: importable}
				all, imports = append(all, created, adopted, imported), append(imports, imported)
				f.put("", adopted, imported)
				switch policy {
				case "auto":
					deleted, released = append(deleted, created, imported), append(released, adopted)
				case "delete":
					deleted = append(deleted, created, adopted, imported)
				case "release":
					released = append(released, created, adopted, imported)
				}
			}
			f.Write("imports.tf", f.importBlocks(imports...))
			f.apply(all...)
			f.expectHeld(adopt.Imported, imports...)

			result := f.Destroy(wide)
			f.ExpectState()
			f.expectGone(deleted...)
			f.expectReleased(released...)
			f.expectMadeOnce(released...)
			for _, b := range released {
				f.expectSaid(result, b, "Warning: Will stay")
				f.expectSaid(result, b, "Warning: Left in place")
			}
			for _, b := range deleted {
				f.expectSilence(result, b, "Will stay")
			}
		})
	}
}

func TestOnDestroyCountsOnceApplied(t *testing.T) {
	f := setupFor(t, whole)
	applied, unapplied, adopted := block{name: "applied"}, block{name: "unapplied"}, block{name: "adopted"}
	f.put("", adopted)
	f.apply(applied, unapplied, adopted)

	f.settings = `on_destroy = "release"`
	f.write(applied, unapplied, adopted.with(`on_destroy = "delete"`))
	f.Apply(f.flags("-target", applied)...)
	result := f.Destroy(wide)
	f.expectReleased(applied, adopted)
	f.expectSaid(result, unapplied, "Warning: Will delete, not release", `first apply on_destroy = "release"`)
	f.expectGone(unapplied)
}
