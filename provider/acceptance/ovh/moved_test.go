package ovh_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/tfcli"
)

type attributes = map[string]string

// oldResource is a resource of ovh/ovh as some release of it left it in state.
type oldResource struct {
	typeName, name string
	state          attributes
}

var oldResources = map[member]oldResource{
	project: {"ovh_vrack_cloudproject", "project", attributes{
		"id": "vrack_pn-1000-cloudproject_" + project.ID, "service_name": vrack, "project_id": project.ID}},
	server: {"ovh_vrack_dedicated_server", "server", attributes{
		"id": "vrack_pn-1000-dedicatedserver_" + server.ID, "vrack_id": vrack, "server_id": server.ID}},
	nic: {"ovh_vrack_dedicated_server_interface", "nic", attributes{
		"id": "vrack_pn-1000-dedicatedserver_" + nic.ID, "service_name": vrack, "interface_id": nic.ID}},
	block: {"ovh_vrack_ip", "block", attributes{
		"id": "vrack_pn-1000-dedicatedserver_" + block.ID, "service_name": vrack, "block": block.ID, "gateway": "192.0.2.14"}},
	block6: {"ovh_vrack_ipv6", "block6", attributes{
		"id": "vrack_pn-1000-block_" + block6.ID, "service_name": vrack, "block": "2001:0db8:0:0100::/56"}},
	balancer: {"ovh_vrack_iploadbalancing", "balancer", attributes{
		"id": "pn-1000-" + balancer.ID, "service_name": vrack, "ip_loadbalancing": balancer.ID}},
	cloud: {"ovh_vrack_dedicated_cloud", "cloud", attributes{
		"id": "pn-1000/" + cloud.ID, "service_name": vrack, "dedicated_cloud": cloud.ID}},
	connect: {"ovh_vrack_ovhcloudconnect", "connect", attributes{
		"id": "pn-1000/" + connect.ID, "service_name": vrack, "ovh_cloud_connect": connect.ID}},
	services: {"ovh_vrack_vrackservices", "services", attributes{
		"id": "vrack_pn-1000-vrackServices_" + services.ID, "service_name": vrack, "vrack_services": services.ID}},

	{"project_id", ovhtest.Project("oldest")}: {"ovh_vrack_publiccloud_attachment", "oldest", attributes{
		"id": "vrack_pn-1000-cloudproject_oldest-attach", "vrack_id": vrack, "project_id": "oldest"}},
	{"project_id", ovhtest.Project("both")}: {"ovh_vrack_cloudproject", "both_spellings", attributes{
		"id": "vrack_pn-1000-cloudproject_both", "service_name": "", "vrack_id": vrack, "project_id": "both"}},
	{"project_id", ovhtest.Project("true")}: {"ovh_vrack_cloudproject", "misleading_id", attributes{
		"id": "vrack_pn-2000-cloudproject_false", "service_name": vrack, "project_id": "true"}},
	{"project_id", ovhtest.Project("bare")}: {"ovh_vrack_cloudproject", "only_an_id", attributes{
		"id": "vrack_pn-1000-cloudproject_bare-attach"}},
}

// serveOldProvider stands in for ovh/ovh, which the CLI starts for its schemas
// although a move asks nothing else of it. It can neither read nor delete.
func serveOldProvider() {
	types := map[string]*schema.Resource{"ovh_vrack_ipv6_routed_subrange": {Schema: map[string]*schema.Schema{}}}
	for _, old := range oldResources {
		if types[old.typeName] == nil {
			types[old.typeName] = &schema.Resource{Schema: map[string]*schema.Schema{}}
		}
		for name := range old.state {
			types[old.typeName].Schema[name] = &schema.Schema{Type: schema.TypeString, Computed: true}
		}
	}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider { return &schema.Provider{ResourcesMap: types} }})
}

// withOldState offers the old provider and writes a state that holds its
// resources, under field: "attributes", or "attributes_flat" for a flatmap.
func (r *rig) withOldState(field string, resources ...oldResource) {
	r.t.Helper()
	self, err := os.Executable()
	if err != nil {
		r.t.Fatal(err)
	}
	r.Use(tfcli.Provider("ovh/ovh", "2.19.0", self), tfcli.Env("GORACE=atexit_sleep_ms=0"))
	host := "registry.terraform.io"
	if r.IsTofu() {
		host = "registry.opentofu.org"
	}
	var stored []map[string]any
	for _, old := range resources {
		stored = append(stored, map[string]any{
			"mode": "managed", "type": old.typeName, "name": old.name, "provider": `provider["` + host + `/ovh/ovh"]`,
			"instances": []map[string]any{{"schema_version": 0, field: old.state}},
		})
	}
	state, err := json.Marshal(map[string]any{
		"version": 4, "terraform_version": "0.13.7", "serial": 1, "lineage": "old", "resources": stored,
	})
	if err != nil {
		r.t.Fatal(err)
	}
	r.Write("terraform.tfstate", string(state))
}

func (old oldResource) movedTo(m member) string {
	return fmt.Sprintf("moved {\nfrom = %s.%s\nto = %s.%[2]s\n}\n", old.typeName, old.name, resourceType) +
		attachment(old.name, inVRack(vrack), m.argument())
}

func TestMovedFromEveryType(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, ovhtest.Options{}, cli)
		config := []string{readFile(t, examples+"migration/ovh/moved/main.tf")}
		var resources []oldResource
		for m, old := range oldResources {
			r.attach(vrack, m)
			resources = append(resources, old)
			if m != project && m != block { // The example moves those.
				config = append(config, old.movedTo(m))
			}
		}
		r.withOldState("attributes", resources...)
		r.Config(config...)
		r.Apply().Expect(fmt.Sprintf("0 added, %d changed, 0 destroyed", len(resources)))
		r.ExpectEmptyPlan()
		r.expectWrites(0)
		for m, old := range oldResources {
			r.ExpectAttr(resourceType+"."+old.name, "id", m.id())
			r.ExpectAttr(resourceType+"."+old.name, "origin", "imported")
		}
		r.Destroy()
		r.expectWrites(len(resources))
	})
}

func TestMovesThatCannotBeMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	subrange := oldResource{"ovh_vrack_ipv6_routed_subrange", "subrange", attributes{"id": "x"}}
	nameless := oldResource{"ovh_vrack_cloudproject", "nameless", attributes{"id": "x"}}
	r.withOldState("attributes", subrange, nameless)
	r.Config(subrange.movedTo(block6), nameless.movedTo(project))
	r.PlanFails().Expect("from these types only: ovh_vrack_cloudproject,", "does not say which object it manages", "terraform state rm")
	r.expectNoContact()
}

func TestFlatmapStateIsForgottenAndAdopted(t *testing.T) {
	t.Parallel()
	r := newRig(t, ovhtest.Options{})
	r.attach(vrack, project)
	old := oldResource{"ovh_vrack_publiccloud_attachment", "project", attributes{
		"id": "vrack_pn-1000-cloudproject_" + project.ID + "-attach", "vrack_id": vrack, "project_id": project.ID,
	}}
	r.withOldState("attributes_flat", old)
	if r.IsTofu() || r.AtLeast("1.8") {
		r.Config(old.movedTo(project))
		r.PlanFails().Expect("flatmap", "terraform state rm")
	}

	const dir = examples + "migration/ovh/forget-and-adopt"
	r.Copy(dir)
	r.runScript(dir + "/forget.sh")
	r.Apply()
	r.ExpectAttr(resourceType+".project", "origin", "adopted")
	r.ExpectState(resourceType + ".project")
	r.ExpectEmptyPlan()
	r.expectWrites(0)
	r.Destroy()
	r.expectIn("", project)
}
