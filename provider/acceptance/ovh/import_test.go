package ovh_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/tfcli"
)

// newest runs what only recent Terraform has, whichever CLI is under test.
var newest = tfcli.CLI("terraform")

func importBlock(to, id string) string { return fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", to, id) }

// expectImported applies, and requires that the members came over untouched.
func (r *rig) expectImported(members ...member) {
	r.t.Helper()
	r.Apply().Expect("0 added").Expect("0 destroyed")
	for _, m := range members {
		r.ExpectAttr(m.address(), "id", m.id())
		r.ExpectAttr(m.address(), "origin", "imported")
	}
	r.ExpectEmptyPlan()
	r.expectWrites(0)
}

func TestImportExamples(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{}, newest)
	dir := examples + "resources/" + resourceType
	r.attach(vrack, project, nic, block)
	r.Copy(dir)
	r.Write("resource.tf", strings.Replace(r.Read("resource.tf"), "eu-west-rbx", ovhtest.DefaultRegion, 1))
	r.runScript(dir + "/import.sh")
	r.Apply().Expect("2 imported, 0 added, 3 changed, 0 destroyed")
	r.ExpectEmptyPlan()
	r.expectWrites(0)
	if got := r.Instance(resourceType + ".project").Identity; got["vrack_id"] != vrack || got["kind"] != project.Kind || got["member"] != project.ID {
		t.Errorf("the identity is %v", got)
	}
	r.Destroy()
	r.expectIn("", project, nic, block)
}

func TestLegacyIDsGenerateConfiguration(t *testing.T) {
	t.Parallel()
	ids := map[member]string{
		project:  "vrack_pn-1000-cloudproject_" + project.ID + "-attach",
		server:   "pn-1000/" + server.ID,
		nic:      "vrack_pn-1000-dedicatedserver_" + nic.ID,
		block:    "vrack_pn-1000-dedicatedserver_" + block.ID,
		block6:   "pn-1000," + block6.ID,
		balancer: "pn-1000-" + balancer.ID,
		cloud:    "pn-1000/" + cloud.ID,
		connect:  "pn-1000/" + connect.ID,
		services: "vrack_pn-1000-vrackServices_" + services.ID,
		legacy:   legacy.id(),
	}
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, ovhtest.Options{}, cli)
		r.attach(vrack, everyKind...)
		var imports []string
		for m, id := range ids {
			imports = append(imports, importBlock(m.address(), id))
		}
		// The provider block tells the CLI whose type this is.
		r.Config(`provider "ensure" {}`, strings.Join(imports, ""))
		r.Plan("-generate-config-out=generated.tf")
		if generated := r.Read("generated.tf"); strings.Contains(generated, `""`) {
			t.Errorf("the generated configuration has empty values:\n%s", generated)
		}
		r.expectImported(everyKind...)
	})
}

func TestImportRefusals(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.Config(
		attachments(vrack, []member{project, server, nic, block}),
		importBlock(project.address(), project.ID),
		importBlock(server.address(), "pn-1000/servers/ns1"),
		importBlock(nic.address(), "pn-1000/"+nic.ID),
		importBlock(block.address(), block.id()),
	)
	r.PlanFails().Expect("Expected vrack/kind/member", `"servers" is not a kind of vRack member`,
		"the vRack has no member of that name", "Cannot import non-existent remote object")
}

func TestQuery(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{}, newest, tfcli.Env("OVH_VRACK_ID="+otherVRack))
	r.attach(vrack, everyKind...)
	r.api.Attach(otherVRack, ovhtest.Project("elsewhere"))
	r.api.Attach(otherVRack, ovhtest.Member{Kind: server.Kind, ID: "filtered"})
	r.Config(`provider "ensure" {}`)
	r.Write("all.tfquery.hcl", readFile(t, examples+"list-resources/"+resourceType+"/list-resource.tfquery.hcl"))
	r.Write("some.tfquery.hcl", `list "`+resourceType+`" "projects" {
  provider = ensure
  config { kind = "cloudProject" }
}`)
	listed := r.Run("query", "-generate-config-out=generated.tf").Expect("pn-2000/cloudProject/elsewhere").ExpectNot("filtered")
	for _, m := range everyKind {
		listed.Expect(m.id())
	}
	r.Apply().Expect("11 imported, 0 added").Expect("0 destroyed")
	r.ExpectEmptyPlan()
	r.expectWrites(0)

	r.Remove("generated.tf")
	r.api.Deny("vrack:apiovh:ip/get")
	r.Fails("query").Expect("Allow vrack:apiovh:ip/get", "set kind")
}

// testdata/v0.tfstate was written by the first release. Never regenerate it: add
// a file for each new schema version.
func TestFrozenState(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, ovhtest.Options{}, cli)
		r.attach(vrack, everyKind...)
		r.Config(attachments(vrack, everyKind))
		r.Write("terraform.tfstate", readFile(t, "testdata/v0.tfstate"))
		r.ExpectEmptyPlan().ExpectNot("Warning")
		r.Destroy()
		r.expectIn(vrack, everyKind[:2]...) // These two were adopted.
		r.expectIn("", everyKind[2:]...)
	})
}
