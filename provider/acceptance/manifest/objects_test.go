package manifest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

const ownNamespace = `namespace = "$NS"`

// listing is an ensure_kubernetes_objects block, with an output of its keys.
func listing(name, apiVersion, kind string, lines ...string) string {
	return fmt.Sprintf(`data "ensure_kubernetes_objects" %[1]q {
		api_version = %[2]q
		kind        = %[3]q
		%[4]s
	}
	output %[1]q { value = "%[1]s:[${join(" ", keys(data.ensure_kubernetes_objects.%[1]s.objects))}]" }`,
		name, apiVersion, kind, strings.Join(lines, "\n"))
}

func TestMatrixListIsWholeAndHasNoSecrets(t *testing.T) {
	f := setup(t)
	const password = "listed-password"
	for _, name := range []string{"a.b", "c", "d"} {
		f.deploy(object("v1", "Secret", name, "  labels: {test: $NS}", "stringData: {password: "+password+"}"))
	}
	f.deploy(object("v1", "Secret", "unlabelled"))
	continued := func(req faults.Request) bool { return strings.Contains(req.Query.Encode(), "continue=") }
	f.Proxy.Once(continued, faults.Status(http.StatusServiceUnavailable))
	f.Proxy.Always(faults.PathContains("/secrets"), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "limit=500", "limit=1", 1)
		next.ServeHTTP(w, req)
	})
	f.write(
		listing("everywhere", "v1", "Secret", `label_selector = "test in ($NS)"`),
		listing("named", "v1", "Secret", ownNamespace, `field_selector = "metadata.name!=c,metadata.name!=d"`),
		listing("none", "v1", "Service", ownNamespace),
		listing("unscoped", "v1", "Namespace", `field_selector = "metadata.name=$NS"`),
		`output "data" { value = jsonencode(jsondecode(data.ensure_kubernetes_objects.named.objects["core/Secret/$NS/a.b"]).data) }`,
	)
	f.Apply().ExpectMatch(`password\\?":null`).Expect("none:[]", f.Expand("unscoped:[core/Namespace/$NS]"),
		f.Expand("everywhere:[core/Secret/$NS/a.b core/Secret/$NS/c core/Secret/$NS/d]"),
		f.Expand("named:[core/Secret/$NS/a.b core/Secret/$NS/unlabelled]"))
	expectHidden(t, []string{password}, map[string]string{"state": f.Read("terraform.tfstate")})
}

func TestOneForEachPatchesEveryListedDaemonSet(t *testing.T) {
	f := setup(t)
	const tolerations = "{.spec.template.spec.tolerations[*].key}"
	f.deploy(workload("DaemonSet", "logs"), workload("DaemonSet", "metrics"), workload("DaemonSet", "other"))
	f.Kubectl("label", "daemonset", "logs", "metrics", "tier=agent")
	f.copyExample("data-sources/ensure_kubernetes_objects", "data-source.tf")
	f.Write("data-source.tf", strings.Replace(f.Read("data-source.tf"), `"shop"`, `"`+f.NS+`"`, 1))
	f.Apply().Expect("2 added")
	f.expectLive("daemonset/metrics", tolerations, "dedicated")
	f.expectLive("daemonset/other", tolerations, "")
	f.ExpectEmptyPlan()

	f.Kubectl("label", "daemonset", "logs", "metrics", "tier-")
	f.Apply().Expect("2 destroyed")
	f.expectLive("daemonset/metrics", tolerations, "")
}

func TestListThatCannotBeMadeIsAnErrorAndNotEmpty(t *testing.T) {
	f := setup(t)
	f.write(listing("labels", "v1", "Pod", `label_selector = "a in b"`), listing("fields", "v1", "Pod", `field_selector = "phase"`),
		listing("empty", "v1", "Pod", `namespace = ""`))
	f.PlanFails().Expect("invalid label_selector", "invalid field_selector", `"namespace" to not be an empty string`)

	f.Proxy.Always(faults.PathContains("/api/v1/services"), func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		req.Header.Set("Impersonate-User", "nobody")
		next.ServeHTTP(w, req)
	})
	f.write(listing("typo", "apps/v1", "Daemonset", ownNamespace), listing("denied", "v1", "Service"),
		listing("unknown", "v1", "ConfigMap", ownNamespace, `field_selector = "data.a=b"`))
	f.PlanFails().Expect(f.Expand("Cannot list Daemonset objects in $NS"), "Check api_version and kind",
		"Cannot list Service objects in the cluster", "Set namespace", `"data.a" is not a known field selector`)
}
