// Package ovh_test runs ensure_ovh_vrack_attachment through the real CLI. What
// holds for every resource is in the conformance suite.
package ovh_test

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const (
	resourceType = "ensure_ovh_vrack_attachment"
	address      = resourceType + ".x"
	examples     = "../../../examples/"

	vrack      = ovhtest.VRack
	otherVRack = ovhtest.OtherVRack
)

// member is a service, with the attribute that names it.
type member struct {
	attribute string
	ovhtest.Member
}

func (m member) argument() string { return fmt.Sprintf("%s = %q", m.attribute, m.ID) }
func (m member) id() string       { return vrack + "/" + m.Kind + "/" + m.ID }
func (m member) address() string  { return resourceType + "." + m.attribute }

// The examples use the project, the interface and the IPv4 block.
var (
	project  = member{"project_id", ovhtest.Project("0123456789abcdef0123456789abcdef")}
	server   = member{"server_id", ovhtest.Member{Kind: "dedicatedServer", ID: "ns1.ip-192-0-2.eu"}}
	nic      = member{"interface_id", ovhtest.Member{Kind: "dedicatedServerInterface", ID: "6f1c2b1e-8d0a-4c57-9a53-2f6e7b0c9d41"}}
	block    = member{"ip_block", ovhtest.Member{Kind: "ip", ID: "192.0.2.0/28"}}
	block6   = member{"ipv6_block", ovhtest.Member{Kind: "ipv6", ID: "2001:db8:0:100::/56"}}
	balancer = member{"ip_loadbalancing", ovhtest.Member{Kind: "ipLoadbalancing", ID: "loadbalancer-1a2b"}}
	cloud    = member{"dedicated_cloud", ovhtest.Member{Kind: "dedicatedCloud", ID: "pcc-192-0-2-1"}}
	connect  = member{"ovh_cloud_connect", ovhtest.Member{Kind: "ovhCloudConnect", ID: "0b7e6a52-3c1d-4f8e-b2a9-5d4c3e2f1a0b"}}
	services = member{"vrack_services", ovhtest.Member{Kind: "vrackServices", ID: "vrs-a1b-c2d-e3f-g4h"}}
	legacy   = member{"legacy_vrack", ovhtest.Member{Kind: "legacyVrack", ID: "vrack1234"}}

	everyKind = []member{project, server, nic, block, block6, balancer, cloud, connect, services, legacy}
)

func TestMain(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		serveOldProvider()
		return
	}
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	m.Run()
}

// attachment writes one resource block.
func attachment(name string, lines ...string) string {
	return fmt.Sprintf("resource %q %q {\n%s\n}\n", resourceType, name, strings.Join(lines, "\n"))
}

func inVRack(name string) string { return fmt.Sprintf("vrack_id = %q", name) }

// attachments writes a block for each member, named after its attribute.
func attachments(vrack string, members []member) string {
	var config strings.Builder
	for _, m := range members {
		config.WriteString(attachment(m.attribute, inVRack(vrack), m.argument()))
	}
	return config.String()
}

// rig is a workspace whose environment points at a simulator of its own.
type rig struct {
	*tfcli.Workspace
	api    *ovhtest.Server
	faults *faults.Injector
	t      testing.TB
}

func newRig(t testing.TB, opts ovhtest.Options, options ...tfcli.Option) *rig {
	t.Helper()
	r := &rig{t: t}
	opts.Middleware = func(next http.Handler) http.Handler {
		r.faults = faults.New(t, next)
		return r.faults
	}
	r.api = ovhtest.Start(opts)
	t.Cleanup(r.api.Close)
	r.Workspace = tfcli.New(t, append(options, tfcli.Env(r.api.Env()...))...)
	return r
}

// forgetKey leaves only the endpoint in the environment.
func (r *rig) forgetKey() {
	for _, name := range []string{"OVH_APPLICATION_KEY", "OVH_APPLICATION_SECRET", "OVH_CONSUMER_KEY"} {
		r.Unsetenv(name)
	}
}

func (r *rig) attach(vrack string, members ...member) {
	for _, m := range members {
		r.api.Attach(vrack, m.Member)
	}
}

// expectIn requires the members to be in a vRack or, with "", in none.
func (r *rig) expectIn(vrack string, members ...member) {
	r.t.Helper()
	for _, m := range members {
		if got := r.api.Holder(m.Member); got != vrack {
			r.t.Fatalf("%s is in vRack %q, want %q", m.ID, got, vrack)
		}
	}
}

func (r *rig) expectWrites(want int) {
	r.t.Helper()
	if got := r.api.Writes(); len(got) != want {
		r.t.Fatalf("%d writes, want %d: %v", len(got), want, got)
	}
}

func (r *rig) expectNoContact() {
	r.t.Helper()
	if got := r.faults.Requests(); len(got) != 0 {
		r.t.Fatalf("the API was contacted: %v", got)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// runScript runs an example's terraform commands, one a line.
func (r *rig) runScript(path string) {
	r.t.Helper()
	for line := range strings.Lines(readFile(r.t, path)) {
		r.Run(strings.Fields(strings.TrimPrefix(line, "terraform "))...)
	}
}
