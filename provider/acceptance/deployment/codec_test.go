package deployment_test

import (
	"strings"
	"testing"
)

func TestUnsetAndZeroAreDifferent(t *testing.T) {
	f := setup(t)
	security := func(more string) string {
		return "security_context {\nread_only_root_filesystem = true\n" + more + "\n}\n"
	}
	pod := "security_context { run_as_non_root = true }\n"
	unset := web{pod: pod, container: security("")}
	f.converge(unset)
	before := f.specJSON()
	f.expectLive(`"securityContext":{"readOnlyRootFilesystem":true}`, "!automount", "!enableServiceLinks", "!shareProcess")

	f.converge(web{
		spec:      "revision_history_limit = 0",
		pod:       pod + "automount_service_account_token = false\ntermination_grace_period_seconds = 0\ndns_config {\noption {\nname = \"a\"\nvalue = \"\"\n}\n}",
		container: security("allow_privilege_escalation = false\nrun_as_group = 0"),
	})
	f.expectLive(`"revisionHistoryLimit":0`, `"automountServiceAccountToken":false`, `"terminationGracePeriodSeconds":0`,
		`{"name":"a","value":""}`, `"allowPrivilegeEscalation":false`, `"runAsGroup":0`)

	f.converge(unset)
	if after := f.specJSON(); after != before {
		t.Errorf("removing left something:\nbefore %s\n after %s", before, after)
	}
}

func TestAZeroOverridesWhatAdoptionFinds(t *testing.T) {
	f := setup(t)
	f.deploy(existing("minReadySeconds: 1", "", "tty: true, workingDir: /old"))
	f.converge(web{spec: "min_ready_seconds = 0", container: "tty = false\nworking_dir = \"\""})
	f.expectLive("!minReadySeconds", "!tty", "!/old")
}

func TestAnotherSpellingIsNoDiffAndDriftIs(t *testing.T) {
	f := setup(t)
	limits := func(cpu, memory string) web {
		return web{
			container: `resources { limits = { cpu = "` + cpu + `", memory = "` + memory + `" } }`,
			metadata:  `labels = { team = "a", empty = "" }`,
		}
	}
	f.converge(limits("0.5", "1024Mi"))
	f.write(limits("500m", "1Gi"))
	f.ExpectEmptyPlan()

	f.write(limits("0.5", "1024Mi"))
	f.Kubectl("set", "resources", "deployment/web", "--limits=cpu=2")
	f.Kubectl("label", "deployment/web", "--overwrite", "team=b", "theirs=x")
	f.Apply().Expect(`"cpu" = "2" -> "0.5"`, `"team" = "b" -> "a"`).ExpectNot("theirs", `"memory" =`)
	f.expectLive(`"cpu":"500m"`)
	if labels := f.live().Labels; labels["team"] != "a" || labels["theirs"] != "x" {
		t.Errorf("labels: %v", labels)
	}
}

func TestFieldsThatThePeerLacksOrMangles(t *testing.T) {
	f := setup(t)
	f.converge(web{
		pod: `host_users = false
set_hostname_as_fqdn = true
os { name = "linux" }
security_context {
  app_armor_profile { type = "RuntimeDefault" }
}
volume {
  name = "ceph"
  ceph_fs { monitors = ["b:6789", "a:6789"] }
}
volume {
  name = "mixed"
  projected {
    sources {
      config_map { name = "c" }
      secret { name = "s1" }
      secret { name = "s2" }
    }
  }
}`,
		container: `resize_policy {
  resource_name  = "cpu"
  restart_policy = "NotRequired"
}
lifecycle {
  stop_signal = "SIGUSR1"
  pre_stop {
    sleep { seconds = 1 }
  }
}`,
	}).Expect("The server dropped fields of Deployment", "containers[name=app].lifecycle.stopSignal")
	f.expectLive(`"hostUsers":false`, "appArmorProfile", "resizePolicy", `"sleep"`, `"cephfs"`,
		`[{"secret":{"name":"s1"}},{"secret":{"name":"s2"}},{"configMap":{"name":"c"}}]`)
}

func TestBadInputIsExplainedAtItsLine(t *testing.T) {
	f := setup(t)
	var config strings.Builder
	var want []string
	for name, c := range map[string]struct {
		web
		want string
	}{
		"local":     {web{pod: "volume {\nlocal { path = \"/x\" }\n}"}, "only a PersistentVolume can be local"},
		"azure":     {web{pod: "volume {\nazure_file { secret_namespace = \"x\" }\n}"}, "secret_namespace cannot be set: a pod can use only Secrets of its own namespace"},
		"rbd":       {web{pod: "volume {\nrbd {\nsecret_ref { namespace = \"x\" }\n}\n}"}, "amespace cannot be set"},
		"mode":      {web{pod: "volume {\nsecret { default_mode = 420 }\n}"}, `secret { default_mode = 420 } default_mode is invalid: it must be an octal mode`},
		"quantity":  {web{container: `resources { limits = { cpu = "lots" } }`}, "it must be a quantity"},
		"fraction":  {web{spec: "min_ready_seconds = 1.5"}, "whole number that fits in 32 bits"},
		"marker":    {web{metadata: `labels = { "terraform-provider-ensure/claim" = "x" }`}, "the provider's own marker"},
		"path":      {web{resource: `create_only = ["spec..replicas"]`}, "cannot read the path"},
		"duration":  {web{resource: `backoff_grace = "soon"`}, "not a duration"},
		"null_item": {web{container: `args = ["a", null]`}, "cannot hold a null"},
	} {
		config.WriteString(strings.Replace(c.hcl(f.NS), `" "web"`, `" "`+name+`"`, 1))
		want = append(want, c.want)
	}
	f.Config(config.String())
	f.Fails("validate").Expect(want...)
}
