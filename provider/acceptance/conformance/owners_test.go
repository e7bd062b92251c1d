package conformance_test

import (
	"cmp"
	"slices"
	"strconv"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func TestTwoOwnersInTurn(t *testing.T) {
	shop := setupFor(t, marked)
	shop.settings = `owner = "shop"`
	bank := shop.rival("")
	bank.Setenv("ENSURE_OWNER", "bank")
	web := block{name: "web", needs: marked}
	shop.apply(web)

	unchanged := shop.watch(web)
	bank.write(web)
	bank.expectSaid(bank.ApplyFails(wide), web, "Error: Cannot create or adopt", `owned by "shop"`)
	unchanged()

	bank.apply(web.with(`if_exists = "take_over"`))
	bank.expectHeld(adopt.Adopted, web)
	bank.expectOwner("bank", web)

	unchanged, before := shop.watch(web), shop.State()
	shop.write(web.shaped(shape{revision: "2"}).with(`on_destroy = "release"`))
	result := shop.ApplyFails(wide)
	shop.expectSaid(result, web, "Warning: Claimed by another resource", `"bank"`)
	shop.expectSaid(result, web, "Error: Cannot update", `owned by "bank"`)
	shop.check([]block{web}, func(i instance) string {
		return unless(shop.Attr(i.address(), "on_destroy") == before.Instances[i.address()].Attributes["on_destroy"], "the state has what a failed update planned")
	})
	shop.expectSaid(shop.Destroy(wide), web.needing(whole), "Warning: Will stay", "another resource has claimed it")
	shop.ExpectState()
	unchanged()
}

// Both owners have looked, and decided to write, before either write is let through.
func TestTwoOwnersRacing(t *testing.T) {
	shop := setupFor(t, marked)
	shop.settings = `owner = "shop"`
	owners := map[string]*fixture{"shop": shop, "bank": shop.rival(`owner = "bank"`)}
	absent, present := block{name: "absent", needs: marked}, block{name: "present", needs: marked | guarded}
	shop.put("", present)

	gate := faults.NewGate()
	shop.eachProxy(func(p *faults.Proxy) {
		p.Always(writesTo(absent.name), gate.Hold())
		p.Always(writesTo(present.name), gate.Hold()).Optional() // Some subjects have no such block.
	})
	jobs := map[string]*tfcli.Job{}
	for owner, f := range owners {
		f.write(absent, present)
		jobs[owner] = f.StartApply(wide)
	}
	jobs["shop"].Until(func() bool {
		return !slices.ContainsFunc(shop.instances(absent, present), func(i instance) bool {
			return i.proxy().Count(writesTo(i.block.name)) < len(owners)
		})
	})
	gate.Release()

	results := map[string]tfcli.Result{"shop": jobs["shop"].Wait(), "bank": jobs["bank"].Wait()}
	shop.check([]block{absent, present}, func(i instance) string {
		labels := i.object().labels
		winner := labels[adopt.OwnerLabel]
		loser := map[string]string{"shop": "bank", "bank": "shop"}[winner]
		return cmp.Or(
			unless(owners[winner].Attr(i.address(), "claim") == labels[adopt.ClaimLabel], "the winner's state lacks the claim"),
			unless(!owners[loser].Has(i.address()), "the loser has it in state too"),
			unsaid(results[loser], i, "Error: Cannot create or adopt", "owned by "+strconv.Quote(winner)),
		)
	})
	shop.expectMadeOnce(absent, present)
}
