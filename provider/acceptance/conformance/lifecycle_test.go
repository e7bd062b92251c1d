package conformance_test

import (
	"bytes"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// TestPortable uses nothing that Terraform 0.13 lacks. make test-matrix runs it
// under every supported CLI.
func TestPortable(t *testing.T) {
	f := setup(t)
	created, adopted, imported := block{name: "created"}, block{name: "adopted"}, block{name: "imported", needs: importable}
	f.put("", adopted, imported)
	f.write(created, adopted, imported)
	f.importAll(imported)
	f.expectNoRequest(faults.Writes)

	first := f.Apply(wide)
	if f.AtLeast("1.5.0") {
		f.expectSaid(first, adopted, "Warning: Will adopt")
	}
	f.expectHeld(adopt.Created, created)
	f.expectHeld(adopt.Adopted, adopted)
	f.expectHeld(adopt.Imported, imported)
	f.ExpectEmptyPlan()

	created.revision, adopted.revision, imported.revision = "2", "2", "2"
	f.apply(created, adopted, imported)
	f.expectHeld(adopt.Created, created)
	f.expectHeld(adopt.Adopted, adopted)
	f.expectHeld(adopt.Imported, imported)
	f.expectMadeOnce(created, adopted, imported)
	f.ExpectEmptyPlan()

	last := f.Destroy(wide)
	if f.AtLeast("1.5.0") {
		f.expectSaid(last, adopted.needing(whole), "Warning: Will stay")
	}
	f.expectSaid(last, adopted.needing(whole), "Warning: Left in place")
	f.expectGone(created, imported)
	f.expectReleased(adopted)
	f.ExpectState()
}

func TestAbsentPresentOrAppearing(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		f := newFixture(t, cli)
		twice := func(name string) []block { return []block{{name: name}, {name: "child" + name, child: true}} }
		absent, present, appearing := twice("absent"), twice("present"), twice("appearing")
		all, adopted := slices.Concat(absent, present, appearing), slices.Concat(present, appearing)

		f.put("", present...)
		f.write(all...)
		plan := f.Plan("-out=plan")
		f.expectNoRequest(faults.Writes)
		for n := range 2 {
			f.expectSaid(plan, present[n], "Warning: Will adopt", "Destroy will leave it in place")
			f.expectSilence(plan, absent[n], "adopt")
		}
		f.put("", appearing...)
		f.Apply(wide, "plan")
		f.expectHeld(adopt.Created, absent...)
		f.expectHeld(adopt.Adopted, adopted...)
		f.expectMadeOnce(all...)
		f.ExpectEmptyPlan().ExpectNot("Warning:")

		plan = f.Plan("-destroy", "-out=plan")
		for n := range 2 {
			f.expectSaid(plan, present[n].needing(whole), "Warning: Will stay", "it was adopted")
			f.expectSilence(plan, absent[n].needing(whole), "Will stay")
		}
		f.Apply(wide, "plan")
		f.expectGone(absent...)
		f.expectReleased(adopted...)
		f.expectMadeOnce(adopted...)
		f.ExpectState()
	})
}

// onlyCreates matches a Kubernetes write that the server refuses if the object exists.
func onlyCreates(r faults.Request) bool {
	return r.Method == http.MethodPost && strings.HasPrefix(r.Path, "/apis/apps/") || bytes.Contains(r.Body, []byte(`"resourceVersion":"1"`))
}

func TestMissingOrWrongCredential(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		f := newFixture(t, cli)
		absent, present := block{name: "absent"}, block{name: "present"}
		f.put("", present)
		unchanged := f.watch(absent, present)
		for _, credential := range []string{"null", `"token-wrong:not-the-secret"`} {
			f.credentialOf = func(target) string { return credential }
			f.write(absent, present)
			result := f.ApplyFails(wide).ExpectNot("not-the-secret")
			f.check([]block{absent, present}, func(i instance) string {
				return unsaid(result, i, "Error: Cannot create or adopt", i.backend, i.credential)
			})
			f.expectNoRequest(faults.All(faults.Writes, faults.Not(onlyCreates)))
			f.ExpectState()
		}
		unchanged()
	})
}

func TestPlanSaysWhatAdoptionWillDo(t *testing.T) {
	f := setup(t)
	f.settings = `owner = "shop"`
	before := shape{revision: "earlier", secret: "old-password", foreign: true}
	foreign := block{name: "foreign", shape: shape{revision: "later", secret: "new-password"}}
	ours := block{name: "ours", extra: `on_destroy = "delete"`, needs: marked | whole}
	theirs := block{name: "theirs", needs: marked}
	taken := block{name: "taken", extra: `if_exists = "take_over"`, needs: marked}
	f.put("", foreign.shaped(before))
	f.put("shop", ours)
	f.put("bank", theirs, taken)

	f.write(foreign, ours, theirs, taken)
	plan := f.Plan()
	f.expectNoRequest(faults.Writes)
	f.check([]block{foreign}, func(i instance) string {
		return unsaid(plan, i, append([]string{"Warning: Will adopt", "Destroy will leave it in place"}, i.foresees...)...)
	})
	for _, value := range []string{"earlier", "later", "-password"} {
		f.expectSilence(plan, foreign, value)
	}
	f.expectSaid(plan, ours, "Warning: Will adopt", `Its current owner is "shop"`, "Destroy will delete it")
	f.expectSaid(plan, theirs, "Warning: Apply will refuse", `owned by "bank"`)
	f.expectSaid(plan, taken, "Warning: Will adopt", `Its current owner is "bank"`)
}

func TestUnknownProviderConfiguration(t *testing.T) {
	f := setup(t)
	f.credentialOf = func(s target) string { return `terraform_data.cluster.output["` + s.name + `"]` }
	cluster := func(generation string) {
		var secrets strings.Builder
		for _, s := range f.targets {
			secrets.WriteString(s.name + ` = "` + s.secret() + "\"\n")
		}
		f.Write("cluster.tf", "resource \"terraform_data\" \"cluster\" {\ntriggers_replace = "+generation+"\ninput = {\n"+secrets.String()+"}\n}")
	}
	absent, present := block{name: "absent"}, block{name: "present"}
	f.put("", present)
	cluster("1")
	f.write(absent, present)
	f.Plan("-out=plan")
	f.expectNoRequest(faults.Any)
	f.Apply(wide, "plan")
	f.expectHeld(adopt.Created, absent)
	f.expectHeld(adopt.Adopted, present)

	cluster("2")
	absent.revision = "2"
	f.write(absent, present)
	f.eachProxy((*faults.Proxy).ClearLog)
	plan := f.Plan("-out=plan")
	f.expectNoRequest(faults.Any)
	f.expectSaid(plan, present, "Warning: Not refreshed", "the state is kept")
	f.Apply(wide, "plan")
	f.expectHeld(adopt.Created, absent)
	f.expectHeld(adopt.Adopted, present)
	f.expectMadeOnce(absent, present)
}
