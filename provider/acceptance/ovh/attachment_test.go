package ovh_test

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

func TestAbsentPresentOrAppearingInAModule(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, ovhtest.Options{}, cli)
		r.Write("child/main.tf", readFile(t, examples+"resources/"+resourceType+"/resource.tf"))
		r.Config(`module "m" { source = "./child" }`, `output "gateway" { value = module.m.gateway }`)
		r.attach(vrack, project)
		if plan := r.Plan("-out=plan"); r.AtLeast("1.5") { // Terraform 0.13 drops a plan's warnings.
			plan.Expect("Will adopt the attachment of cloud project " + project.ID).ExpectNot("Will adopt the attachment of server")
		}
		r.expectWrites(0)
		r.attach(vrack, nic)
		r.Apply("plan").ExpectMatch(`gateway = "?192\.0\.2\.14`)

		const in = "module.m." + resourceType
		r.ExpectAttr(in+".project", "origin", "adopted")
		r.ExpectAttr(in+".server", "origin", "adopted")
		r.ExpectAttr(in+".block", "origin", "created")
		r.ExpectAttr(in+".block", "region", "eu-west-rbx")
		r.ExpectAttr(in+".block", "zone", ovhtest.Zone)
		r.ExpectEmptyPlan()
		r.Destroy()
		r.expectIn(vrack, project, nic)
		r.expectIn("", block)
		r.expectWrites(2)
	})
}

func TestInvalidArguments(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.Config(
		attachment("two", inVRack(vrack), project.argument(), server.argument()),
		attachment("both", inVRack(vrack), `service_name = "pn-2"`, project.argument()),
		attachment("host", inVRack(vrack), `ip_block = "192.0.2.1/28"`),
		attachment("family", inVRack(vrack), `ipv6_block = "192.0.2.0/28"`),
		attachment("uuid", inVRack(vrack), `ovh_cloud_connect = "paris"`),
		attachment("empty", inVRack(""), `project_id = ""`),
		attachment("dots", inVRack(vrack), `server_id = ".."`),
	)
	r.Fails("validate").Expect(
		`"server_id": conflicts with project_id`, `"vrack_id": conflicts with service_name`,
		"The block is 192.0.2.0/28", "is not an IPv6 block", `"paris" is not a UUID`,
		"invalid vrack_id: it must not be empty", "invalid project_id: it must not be empty", `".." is not a name`)

	r.Setenv("OVH_VRACK_ID", "")
	r.Setenv("OVH_PROJECT_ID", "")
	r.Config(
		attachment("no_vrack", project.argument()),
		attachment("no_member", inVRack(vrack)),
		attachment("region", inVRack(vrack), block6.argument(), `region = "eu-west-gra"`),
	)
	r.PlanFails().Expect("OVH_VRACK_ID or OVH_VRACK_SERVICE", "Set exactly one of project_id, server_id", "only for an ip_block")
	r.expectNoContact()
}

func TestEnvironmentSuppliesTheVRackAndProject(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{}, tfcli.Env("OVH_VRACK_ID="+vrack, "OVH_PROJECT_ID="+project.ID))
	r.Config(attachment("x"), attachment("server", server.argument()))
	r.Apply()
	r.ExpectAttr(address, "vrack_id", vrack)
	r.ExpectAttr(address, "project_id", project.ID)
	r.ExpectAttr(resourceType+".server", "project_id", "")
	r.expectIn(vrack, project, server)

	r.Unsetenv("OVH_VRACK_ID")
	r.Unsetenv("OVH_PROJECT_ID")
	r.Use(tfcli.Env("OVH_VRACK_SERVICE="+vrack, "OVH_CLOUD_PROJECT_SERVICE="+project.ID))
	r.ExpectEmptyPlan()

	r.Setenv("OVH_PROJECT_ID", "next")
	r.Apply().Expect("1 added, 0 changed, 1 destroyed")
	r.expectIn("", project)
	r.ExpectAttr(address, "id", vrack+"/cloudProject/next")
}

func TestWritingANameDifferentlyReplacesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	upper := `ovh_cloud_connect = "` + strings.ToUpper(connect.ID) + `"`
	r.Config(
		attachment("x", inVRack(vrack), `ipv6_block = "2001:0DB8:0000:0100::/56"`),
		attachment("uuid", `service_name = "pn-1000"`, upper),
		attachment("vlan", inVRack(vrack), legacy.argument()),
	)
	r.Apply()
	r.ExpectAttr(address, "id", block6.id())
	r.ExpectAttr(address, "region", ovhtest.DefaultRegion)
	r.ExpectAttr(resourceType+".vlan", "vlan_id", "42")
	r.ExpectEmptyPlan()

	r.Config(
		attachment("x", `service_name = "pn-1000"`, block6.argument()),
		attachment("uuid", inVRack(vrack), connect.argument()),
		attachment("vlan", inVRack(vrack), legacy.argument()),
	)
	r.Apply().Expect("0 added, 2 changed, 0 destroyed")
	r.ExpectEmptyPlan()
	r.expectWrites(3)
}

// The names come from another resource, as an interface's UUID does from a new server.
func TestNamesUnknownAtPlan(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	config := func(vrack, suffix string) {
		r.Config(
			`resource "terraform_data" "v" { input = "`+vrack+`" }`,
			`resource "terraform_data" "m" { input = "`+suffix+`" }`,
			attachment("x", inVRack(ovhtest.VRack), `project_id = "p${terraform_data.m.output}"`),
			attachment("nic", "service_name = terraform_data.v.output", nic.argument(), `if_exists = "take_over"`),
			attachment("server", inVRack(ovhtest.VRack), `server_id = "s${terraform_data.m.output}"`),
		)
	}
	config(vrack, "1")
	r.Plan("-out=plan").Expect("May move a service from another vRack")
	r.expectNoContact()
	r.Apply("plan")
	r.expectIn(vrack, nic)

	config(otherVRack, "2")
	r.Apply().Expect("3 added, 2 changed, 3 destroyed")
	r.expectIn(otherVRack, nic)
	r.ExpectAttr(address, "id", vrack+"/cloudProject/p2")
	r.ExpectAttr(resourceType+".server", "id", vrack+"/dedicatedServer/s2")
	r.ExpectEmptyPlan()
}

func TestReplacementDetachesFirst(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{TaskDuration: 100 * time.Millisecond})
	r.Config(
		attachment("x", inVRack(vrack), nic.argument()),
		attachment("block", inVRack(vrack), block.argument()),
		attachment("kind", inVRack(vrack), project.argument()),
	)
	r.Apply()
	r.Config(
		attachment("x", inVRack(otherVRack), nic.argument()),
		attachment("block", inVRack(vrack), block.argument(), `region = "eu-west-rbx"`),
		attachment("kind", inVRack(vrack), server.argument()),
	)
	r.Apply().Expect("3 added, 0 changed, 3 destroyed").ExpectNot("Warning")
	r.expectIn(otherVRack, nic)
	r.expectIn(vrack, block, server)
	r.expectIn("", project)
	r.expectWrites(9) // None was refused and sent again.
	r.ExpectAttr(resourceType+".block", "region", "eu-west-rbx")
	r.ExpectAttr(resourceType+".kind", "project_id", "")
	r.ExpectEmptyPlan()
}

func TestAdoptedAttachmentInTheWayOfItsReplacement(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.attach(vrack, project, block)
	r.Config(attachment("block", inVRack(vrack), block.argument(), `region = "eu-west-rbx"`))
	r.ApplyFails().Expect("Apply will refuse", `in region "eu-west-gra", but the configuration has "eu-west-rbx"`)
	r.ExpectState()

	r.Config(attachment("x", inVRack(vrack), project.argument()), attachment("block", inVRack(vrack), block.argument()))
	r.Apply()
	r.Config(
		attachment("x", inVRack(otherVRack), project.argument()),
		attachment("block", inVRack(vrack), block.argument(), `region = "eu-west-rbx"`),
	)
	r.PlanFails().Expect("vRack changes from pn-1000 to pn-2000", `changes from "eu-west-gra" to "eu-west-rbx"`, `on_destroy = "delete"`)
	r.expectWrites(0)
}

func TestMemberOfAnotherVRack(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{TaskDuration: 50 * time.Millisecond})
	r.attach(otherVRack, project, balancer)
	r.Config(`provider "ensure" { if_exists = "take_over" }`, attachments(vrack, []member{project, balancer}))
	r.ApplyFails().Expect("Apply will refuse", "It is attached to vRack pn-2000", "on this resource, not on the provider").ExpectNot("owned by").
		ExpectMatch(`Cannot create or adopt the attachment of cloud project [^|]*?Detach it from vRack pn-2000`).
		ExpectMatch(`Cannot create or adopt the attachment of load balancer [^|]*?Detach it from vRack pn-2000`)
	r.expectIn(otherVRack, project, balancer)
	r.ExpectState()

	r.Config(readFile(t, examples+"ovh/take-over/main.tf"), attachment("x", inVRack(vrack), balancer.argument(), `if_exists = "take_over"`))
	r.Apply().Expect(
		"Will move cloud project "+project.ID+" from vRack pn-2000 to vRack pn-1000",
		"Will move load balancer "+balancer.ID+" from vRack pn-2000", "no private network during the move",
		"Destroy will move it back to vRack pn-2000", "Destroy will leave it in vRack pn-1000")
	r.ExpectAttr(address, "origin", "adopted")
	r.ExpectAttr(resourceType+".project", "previous_vrack_id", otherVRack)
	r.Destroy().Expect("Will restore", "from vRack pn-1000 back to vRack pn-2000")
	r.expectIn(otherVRack, project)
	r.expectIn(vrack, balancer)
}

func TestKilledRestoreIsContinued(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.api.AddVRack("pn-3000")
	r.attach(otherVRack, block)
	config := func(vrack string) {
		r.Config(attachment("x", inVRack(vrack), block.argument(), `if_exists = "take_over"`, `on_destroy = "restore"`))
	}
	config("pn-3000")
	r.Apply()
	config(vrack)
	r.Apply().Expect("Will restore", "from vRack pn-2000 to vRack pn-1000")
	r.ExpectAttr(address, "previous_vrack_id", otherVRack)

	r.api.NextTasks(ovhtest.Stuck)
	r.faults.ClearLog()
	destroy := r.Start("destroy", "-auto-approve")
	destroy.Until(func() bool { return r.faults.Count(faults.On("GET", "/task/")) > 0 })
	destroy.Kill()
	r.api.Unstick()
	r.expectIn("", block)
	r.Apply().Expect("In no vRack", "0 added, 1 changed")
	r.expectIn(vrack, block)
	r.ExpectEmptyPlan().ExpectNot("Warning")

	r.api.Detach(block.Member)
	r.Destroy().Expect("attach the member to its old vRack pn-2000")
	r.expectIn(otherVRack, block)
}

func TestOneMemberInTwoVRacks(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.Config(
		attachment("a", inVRack(vrack), project.argument(), `if_exists = "take_over"`),
		attachment("b", inVRack(otherVRack), project.argument(), `if_exists = "take_over"`),
	)
	r.ApplyFails().Expect("Another resource in this run attaches cloud project")
	r.expectWrites(1)
}

func TestTimedOutTasksAreJoined(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	config := func(limit string) {
		r.Config(attachment("x", inVRack(vrack), project.argument(), `on_destroy = "delete"`,
			"timeouts {", `create = "`+limit+`"`, "}"))
	}
	r.api.NextTasks(ovhtest.Stuck, ovhtest.Stuck)
	r.ApplyTimesOut(config).Expect("task 7001 (addCloudProject) of vRack pn-1000 is doing", "This waits for the same task")
	r.ExpectState()

	config("1m")
	r.Plan("-out=plan").Expect("A task is still attaching it")
	poll := r.faults.Once(faults.Skip(2, faults.On("GET", "/task/7001")), faults.Before(r.api.Unstick))
	r.Apply("plan")
	if poll.Hits() != 1 {
		t.Fatal("apply did not follow the task")
	}
	r.expectWrites(1)

	destroy := r.Start("destroy", "-auto-approve")
	destroy.Until(func() bool { return r.faults.Count(faults.On("GET", "/task/7002")) > 1 })
	destroy.Interrupt()
	destroy.Wait().ExpectFailure().Expect("task 7002 (removeCloudProject)")
	r.Plan().Expect("Being deleted")
	r.faults.Once(faults.Skip(2, faults.On("GET", "/task/7002")), faults.Before(r.api.Unstick))
	r.Destroy()
	r.expectIn("", project)
	r.expectWrites(2)
}

func TestEachRefusalHasItsOwnMessage(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{KeepFinished: time.Minute})
	r.api.Expire(server.ID)
	r.api.Deny("publicCloudProject:apiovh:vrack/attach")
	r.api.NextTasks(ovhtest.Cancelled)
	r.Config(attachments(vrack, []member{project, server, block}), attachment("x", inVRack("pn-404"), nic.argument()))
	r.ApplyFails().
		ExpectMatch(`has no such vRack: GET /vrack/pn-404/task answered 404 "[^"]*" \(query ID EU\.ovhtest\.\d+\)`).
		ExpectMatch(`has expired: POST \S+ answered 460 "[^"]*" \(query ID EU\.ovhtest\.\d+\)\. Renew`).
		ExpectMatch(`\(query ID EU\.ovhtest\.\d+\)\. Allow publicCloudProject:apiovh:vrack/attach in an IAM policy`).
		Expect("OVHcloud cancelled task 7001 (addIp)")
	r.ExpectState()
	r.expectWrites(3)
}
