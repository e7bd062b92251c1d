package manifest_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
)

func TestAnObjectThatWasSlowToStartIsKept(t *testing.T) {
	f := setup(t)
	f.deployCRD()
	database := func(spec, limit string) {
		f.write(block("db", object("$NS.example.com/v1", "Widget", "db", "spec: "+spec),
			`wait_for_fields = { "status.phase" = "Running" }`, `timeouts { create = "`+limit+`" }`))
	}
	const db = "widgets.$NS.example.com/db"
	f.ApplyTimesOut(func(limit string) { database("{size: 1, values: [a]}", limit) }).Expect("continues with this object")
	uid := f.get(db, "{.metadata.uid}")
	f.Kubectl("patch", f.Expand(db), "--type=merge", "-p", `{"status":{"phase":"Running"}}`)

	database("{size: 1}", "1m")
	f.Apply().Expect("is tainted", "Will continue with")
	f.expectLive(db, "{.metadata.uid} {.spec.values}", uid)
	f.expectAttr("db", "origin", "created")
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expectLive(db, "{.metadata.name}", "")
}

func TestAFailedJobIsReplaced(t *testing.T) {
	f := setup(t)
	f.write(block("job", job("migrate", "crash")))
	f.ApplyFails().Expect("Job failed")
	f.write(block("job", job("migrate", "busybox")))
	f.Apply().Expect("Will replace")
	f.expectLive("job/migrate", "{.status.succeeded}", "1")
}

func TestAnOldStateStillRemovesAField(t *testing.T) {
	f := setup(t)
	settings := func(data string) { f.write(block("settings", object("v1", "ConfigMap", "settings", "data: "+data))) }
	settings("{a: one}")
	f.Apply()
	old := f.Read("terraform.tfstate")
	settings("{a: one, b: two}")
	f.Apply()

	f.Write("terraform.tfstate", old)
	settings("{a: one}")
	f.ExpectChanges()
	f.Apply()
	f.expectLive("configmap/settings", "{.data}", `{"a":"one"}`)
}

func TestARenameDeletesNothingOfAnyKind(t *testing.T) {
	f := setup(t, newest)
	service := object("v1", "Service", "web", "spec: {ports: [{port: 80}]}")
	f.write(block("old", service))
	f.Apply()
	uid := f.get("service/web", "{.metadata.uid}")

	f.write(block("new", service))
	f.ApplyFails().Expect("This plan would delete and recreate", "moved {", "removed block")
	f.write(block("new", service), "moved {\nfrom = "+resourceType+".old\nto = "+resourceType+".new\n}")
	f.Apply()
	f.expectLive("service/web", "{.metadata.uid}", uid)
}

func TestAStateIsNotAppliedToAnotherClusterByAccident(t *testing.T) {
	f := setup(t)
	production := kubetest.New(t, kubetest.Options{}) // It is older than the state, so it is no rebuild.
	use := func(a kubetest.Access) {
		for _, variable := range a.Env() {
			name, value, _ := strings.Cut(variable, "=")
			f.Setenv(name, value)
		}
	}
	settings := block("settings", "{apiVersion: v1, kind: ConfigMap, metadata: {name: $NS, namespace: default}, data: {for: staging}}")
	f.write(settings)
	f.Apply()
	f.write(strings.Replace(settings, "staging", "later", 1))
	f.Plan("-out=saved")

	proxy, access := production.Proxy(t)
	use(access)
	uid := production.Kubectl(t, "get", "namespace/kube-system", "-o", "jsonpath={.metadata.uid}")
	for _, command := range [][]string{{"plan"}, {"destroy", "-auto-approve", "-refresh=false"}, {"apply", "-auto-approve", "-refresh=false"}} {
		f.Fails(command...).Expect("state belongs to the cluster", `accept_cluster = "`+uid+`"`)
	}
	f.ApplyFails("saved")
	if writes := proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("the other cluster got %v", writes)
	}
	f.ExpectState(resourceType + ".settings")

	f.write(settings, `provider "ensure" {`+"\n"+`kubernetes { accept_cluster = "`+uid+`" }`+"\n}")
	f.Apply().Expect("1 added")
	f.write(settings)
	f.ExpectEmptyPlan()
}

func TestAbsentRefusesAKindThatIsWrittenWrongly(t *testing.T) {
	f := setup(t)
	f.write(absent("case", "apps/v1", "Daemonset", "a"), absent("plural", "apps/v1", "daemonsets", "b"), absent("group", "v1", "DaemonSet", "c"))
	f.PlanFails().Expect("no kind Daemonset in apps/v1", "no kind daemonsets in apps/v1", "no kind DaemonSet in v1",
		`Set api_version = "apps/v1" and kind = "DaemonSet"`)
}

func TestImportOfAnotherOwnersObjectWarns(t *testing.T) {
	f := setup(t)
	f.deploy(object("v1", "ConfigMap", "theirs", "  labels: {terraform-provider-ensure/claim: c, terraform-provider-ensure/owner: bank}"))
	f.write(block("theirs", object("v1", "ConfigMap", "theirs", "data: {a: b}")))
	f.Import(resourceType+".theirs", f.Expand("v1/ConfigMap/$NS/theirs"))
	f.Plan().Expect("Apply will refuse", `owned by "bank"`)
}
