package deployment_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-ensure/internal/tfcli"
)

// fragment is a piece of configuration, with what it must put in the live spec.
type fragment struct{ hcl, json string }

// choice is a fragment with %[1]v for one of its values. If the server spells a
// value differently, the value is "written=stored".
type choice struct {
	fragment
	values []string
}

var (
	booleans = []string{"true", "false"}
	counts   = []string{"0", "1", "86400"}
	texts    = []string{`"a"`, `"a b: [c]"`, `"héllo"`, `"0"`, `"two\nlines"`}
	amounts  = []string{`"0.5"="500m"`, `"1024Mi"="1Gi"`, `2="2"`, `"1.0001"="1001m"`, `"1e3"`}
	modes    = []string{`"0"=0`, `"0400"=256`, `"0644"=420`}
	ports    = []string{`80`, `"8080"=8080`, `"http"`}
)

// Each inner list holds alternatives, of which at most one is drawn.
var (
	specChoices = [][]choice{
		{{fragment{"revision_history_limit = %[1]v", `"revisionHistoryLimit":%[1]v`}, counts}},
		{{fragment{"paused = %[1]v", ""}, booleans}},
		{
			{fragment{"strategy { type = %[1]v }", `"type":%[1]v`}, []string{`"Recreate"`, `"RollingUpdate"`}},
			{fragment{"strategy {\nrolling_update { max_surge = %[1]v }\n}", `"maxSurge":%[1]v`}, []string{"0", `"2"=2`, `"50%"`}},
		},
	}
	podChoices = [][]choice{
		{{fragment{"automount_service_account_token = %[1]v", `"automountServiceAccountToken":%[1]v`}, booleans}},
		{{fragment{"host_users = %[1]v", `"hostUsers":%[1]v`}, booleans}},
		{{fragment{"service_account_name = %[1]v", ""}, []string{`""`, `"a"`, `"b"`}}},
		{{fragment{"dns_policy = %[1]v", ""}, []string{`""`, `"Default"`, `"ClusterFirst"`}}},
		{{fragment{"termination_grace_period_seconds = %[1]v", `"terminationGracePeriodSeconds":%[1]v`}, counts}},
		{{fragment{"node_selector = %[1]v", ""}, []string{"{}", `{ a = "" }`, `{ a = "1", "b.c/d" = "2" }`}}},
		{{fragment{"image_pull_secrets { name = %[1]v }", `"imagePullSecrets":[{"name":%[1]v}]`}, []string{`"a"`, `"b"`}}},
		{
			{fragment{"security_context { fs_group = %[1]v }", `"fsGroup":%[1]v`}, counts},
			{fragment{"security_context { supplemental_groups = %[1]v }", ""}, []string{"[]", "[10, 9, 0]"}},
			{fragment{"security_context {\nseccomp_profile {%[1]v}\n}", `"seccompProfile":{"type":"Unconfined"}%.0[1]s`}, []string{""}},
		},
		{
			{fragment{"toleration {\noperator = \"Exists\"\neffect = \"NoExecute\"\ntoleration_seconds = %[1]v\n}", `"tolerationSeconds":%[1]v`}, counts},
			{fragment{"toleration {\noperator = \"Exists\"\neffect = %[1]v\n}", ""}, []string{`""`, `"NoExecute"`}},
		},
		{{fragment{"topology_spread_constraint { topology_key = %[1]v }", `"maxSkew":1,"topologyKey":%[1]v`}, []string{`"zone"`, `"rack"`}}},
		{{fragment{"affinity {\nnode_affinity {\nrequired_during_scheduling_ignored_during_execution {\nnode_selector_term {\n" +
			"match_expressions {\nkey = \"k\"\noperator = \"In\"\nvalues = %[1]v\n}\n}\n}\n}\n}", `"values":%[1]v`},
			[]string{`["a"]`, `["b","a"]=["a","b"]`}}},
		{
			{fragment{"volume {\nname = %[1]v\n}", `"name":%[1]v,"emptyDir":{}`}, []string{`"v"`}},
			{fragment{"volume {\nname = \"v\"\nempty_dir { size_limit = %[1]v }\n}", `"sizeLimit":%[1]v`}, amounts[:3]},
			{fragment{"volume {\nname = \"v\"\nconfig_map {\nname = \"c\"\ndefault_mode = %[1]v\n}\n}", `"defaultMode":%[1]v`}, modes},
			{fragment{"volume {\nname = \"v\"\nsecret {\nsecret_name = \"s\"\noptional = %[1]v\n}\n}", `"optional":%[1]v`}, booleans},
			{fragment{"volume {\nname = \"v\"\nprojected {\nsources {\nservice_account_token { path = %[1]v }\nsecret { name = \"s\" }\n}\n}\n}",
				`"path":%[1]v`}, []string{`"a"`, `"b"`}},
		},
		{{fragment{"init_container {\nname = %[1]v\nimage = \"busybox:1\"\n}", `"initContainers":[{"name":%[1]v`}, []string{`"a"`, `"b"`}}},
	}
	containerChoices = [][]choice{
		{{fragment{"args = %[1]v", ""}, []string{"[]", `[""]`, `["a", "a"]`}}},
		{{fragment{"tty = %[1]v", ""}, booleans}},
		{
			{fragment{"env {\nname = \"A\"\nvalue = %[1]v\n}", `{"name":"A","value":%[1]v}`}, texts},
			{fragment{"env {\nname = \"A\"\nvalue = %[1]v\n}", `{"name":"A"}%.0[1]s`}, []string{`""`, "null"}},
			{fragment{"env {\nname = \"A\"\nvalue_from {\nfield_ref { field_path = %[1]v }\n}\n}", `"fieldPath":%[1]v`}, []string{`"metadata.name"`}},
			{fragment{"env {\nname = \"A\"\nvalue_from {\nsecret_key_ref {\nname = \"s\"\nkey = \"k\"\noptional = %[1]v\n}\n}\n}", ""},
				[]string{"true", "false", "null"}},
		},
		{{fragment{"env_from {\nconfig_map_ref {\nname = \"c\"\noptional = %[1]v\n}\n}", ""}, []string{"true", "false", "null"}}},
		{
			{fragment{"resources { limits = { cpu = %[1]v } }", `"limits":{"cpu":%[1]v}`}, amounts},
			{fragment{"resources { requests = %[1]v }", ""}, []string{"{}", "null", `{ cpu = 0, memory = "1.1Gi" }`}},
		},
		{
			{fragment{"port {\nname = \"http\"\ncontainer_port = %[1]v\n}", `"containerPort":%[1]v`}, []string{"80", "8080"}},
			{fragment{"port {\ncontainer_port = 80\nprotocol = %[1]v\n}", `"protocol":%[1]v`}, []string{`"TCP"`, `"UDP"`}},
		},
		{
			{fragment{"liveness_probe {\nhttp_get { port = %[1]v }\n}", `"port":%[1]v`}, ports},
			{fragment{"liveness_probe {\nperiod_seconds = 3\ninitial_delay_seconds = 0\ntcp_socket { port = %[1]v }\n}", `"tcpSocket":{"port":%[1]v}`}, ports},
		},
		{
			{fragment{"security_context { run_as_non_root = %[1]v }", `"securityContext":{"runAsNonRoot":%[1]v}`}, booleans},
			{fragment{"security_context { run_as_user = %[1]v }", `"securityContext":{"runAsUser":%[1]v}`}, counts},
			{fragment{"security_context {%[1]v}", ""}, []string{""}},
		},
	}
)

// generated is a valid Deployment, and what its live spec must hold.
type generated struct {
	web
	want []string
}

var deployments = rapid.Custom(func(t *rapid.T) generated {
	var g generated
	draw := func(groups [][]choice) (hcl string) {
		for _, alternatives := range groups {
			if rapid.Bool().Draw(t, "set") {
				c := rapid.SampledFrom(alternatives).Draw(t, "choice")
				written := rapid.SampledFrom(c.values).Draw(t, "value")
				stored := written
				if before, after, ok := strings.Cut(written, "="); ok && !strings.HasSuffix(before, " ") {
					written, stored = before, after
				}
				if hcl += fmt.Sprintf(c.hcl, written) + "\n"; c.json != "" {
					g.want = append(g.want, fmt.Sprintf(c.json, stored))
				}
			}
		}
		return hcl
	}
	g.spec, g.pod, g.container = "replicas = 0\n"+draw(specChoices), draw(podChoices), draw(containerChoices)
	return g
})

// Each Deployment is created, and then updated to its neighbour's configuration,
// which must give exactly what creating the neighbour gave.
func TestGeneratedDeploymentsSurviveTheRoundTrip(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		// Each one is slow to plan, so most are left to the repeat under OpenTofu.
		f, count := newFixture(t, cli), 3
		if f.IsTofu() {
			count = 30
		}
		roundTrip(t, f, count)
	})
}

func roundTrip(t *testing.T, f *fixture, count int) {
	const seed = 1
	name := func(i int) string { return fmt.Sprint("d", i%count) }
	round := func(shift int) {
		var config []string
		for i := range count {
			config = append(config, strings.NewReplacer(`" "web"`, `" "`+name(i)+`"`, `name      = "web"`, `name = "`+name(i)+`"`).
				Replace(deployments.Example(seed+(i+shift)%count).hcl(f.NS)))
		}
		f.Config(config...)
		f.Apply().ExpectNot("Warning: The server")
		f.ExpectEmptyPlan()
	}

	spec := func(i int) string {
		text, err := json.Marshal(f.named(name(i)).Spec)
		if err != nil {
			t.Fatal(err)
		}
		// The server drops this map when an apply takes its last field. It means the same.
		return strings.ReplaceAll(string(text), `,"securityContext":{}`, "")
	}

	round(0)
	fresh := map[string]string{}
	for i := range count {
		fresh[name(i)] = spec(i)
		for _, part := range deployments.Example(seed + i).want {
			if !strings.Contains(fresh[name(i)], part) {
				t.Errorf("%s lacks %s: %s", name(i), part, fresh[name(i)])
			}
		}
	}
	round(1)
	for i := range count {
		if got := spec(i); got != fresh[name(i+1)] {
			t.Errorf("%s was %s\n    is now %s\n      want %s", name(i), fresh[name(i)], got, fresh[name(i+1)])
		}
	}
}
