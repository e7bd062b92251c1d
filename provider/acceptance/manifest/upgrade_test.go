package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/internal/tfcli"
)

// version is one version of the CRD that widgetsWith defines.
func version(name string, storage bool, properties string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {
    spec: {type: object, properties: {%s}}}}}}`, name, storage, properties)
}

func widgetsWith(more string, versions ...string) string {
	return `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.$NS.example.com}, spec: {
  group: $NS.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [` + strings.Join(versions, ", ") + `], ` + more + `}}`
}

// Each upgrade changes a CRD and its object in one apply, and works with kubectl apply.
func TestAnUpgradeChangesTheShapeOfACRD(t *testing.T) {
	t.Parallel()
	const number = "size: {type: integer}"
	v1 := version("v1", true, number)
	for name, c := range map[string]struct {
		crd, version, spec, want string
	}{
		"a new version has a default": {
			crd:     widgetsWith("", version("v1", false, number), version("v2", true, number+", mode: {type: string, default: fast}")),
			version: "v2", spec: "size: 2", want: `{"mode":"fast","size":2}`,
		},
		"a field gets another type": {
			crd:     widgetsWith("", version("v1", true, "size: {type: object, properties: {min: {type: integer}}}")),
			version: "v1", spec: "size: {min: 2}", want: `{"size":{"min":2}}`,
		},
		"a webhook renames a field": {
			crd:     widgetsWith("$CONVERSION", v1, version("v2", false, "count: {type: integer}")),
			version: "v2", spec: "count: 2", want: `{"count":2}`,
		},
	} {
		for _, resource := range []string{"manifest", "bundle"} {
			t.Run(name+" in a "+resource, func(t *testing.T) {
				tfcli.RepeatIf(t, (resource == "bundle") != (name == "a webhook renames a field"))
				f := setup(t)
				webhook := f.Cluster.ConversionWebhook(t, func(o *unstructured.Unstructured, apiVersion string) error {
					spec, _ := o.Object["spec"].(map[string]any)
					from, to := "count", "size"
					if strings.HasSuffix(apiVersion, "/v2") {
						from, to = to, from
					}
					o.Object["spec"] = map[string]any{to: spec[from]}
					return nil
				})
				apply := func(crd, version, spec string) {
					crd = strings.ReplaceAll(crd, "$CONVERSION",
						"conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+webhook.ClientConfig()+"}}")
					widget := object("$NS.example.com/"+version, "Widget", "w", "spec: {"+spec+"}")
					if resource == "manifest" {
						f.write(block("crd", crd), block("w", widget, after("crd"), `timeouts { update = "20s" }`))
					} else {
						f.write(bundle(crd, widget))
					}
					f.Apply()
				}
				apply(widgetsWith("", v1), "v1", "size: 1")
				uid := f.get("widgets.$NS.example.com/w", "{.metadata.uid}")
				apply(c.crd, c.version, c.spec)
				f.ExpectEmptyPlan()
				apply(c.crd, c.version, strings.ReplaceAll(c.spec, "2", "3"))
				f.expectLive("widgets."+c.version+".$NS.example.com/w", "{.metadata.uid} {.spec}", uid+" "+strings.ReplaceAll(c.want, "2", "3"))

				// A conversion webhook that is down stops no delete of something else.
				f.Write("other.tf", block("other", f.Expand("{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: $NS}}")))
				f.Apply()
				webhook.Stop()
				f.Destroy("-refresh=false", "-target="+resourceType+".other")
				webhook.Start()
				f.Destroy()
			})
		}
	}
}

func bundle(members ...string) string {
	return fmt.Sprintf("resource \"ensure_kubernetes_bundle\" \"b\" {\nname = \"b\"\nnamespace = \"$NS\"\ncontent = <<YAML\n%s\nYAML\n}\n",
		strings.Join(members, "\n---\n"))
}

func TestADroppedFieldIsFollowedOrRefused(t *testing.T) {
	f := setup(t)
	app := func(account string) string {
		return object("apps/v1", "Deployment", "web", "spec:", "  replicas: 0", "  selector: {matchLabels: {app: web}}", pod("web", account))
	}
	service := func(fields string) string {
		return object("v1", "Service", "web", "spec: {ports: [{port: 80}], "+fields+"}")
	}
	v1 := version("v1", true, "")
	webhook := f.Cluster.ConversionWebhook(t, func(*unstructured.Unstructured, string) error { return nil })
	address, ca, _ := strings.Cut(webhook.ClientConfig(), ", ")
	converted := widgetsWith("conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: "+address+"}}}", v1)

	f.write(bundle(app("serviceAccount: admin"), service("clusterIP: None"), converted))
	f.Apply()
	f.Kubectl("patch", f.Expand("crd/widgets.$NS.example.com"), "--type=merge", "-p", "spec: {conversion: {webhook: {clientConfig: {"+ca+"}}}")
	f.write(bundle(app("serviceAccount: reader"), service("clusterIP: None"), widgetsWith("", v1)))
	f.Apply()
	f.expectLive("deployment/web", "{..serviceAccountName}", "reader")
	f.expectLive("crd/widgets.$NS.example.com", "{.spec.conversion}", `{"strategy":"None"}`)

	f.write(bundle(app(""), service(""), widgetsWith("", v1)))
	f.PlanFails().Expect("spec.clusterIP is immutable")
	f.write(bundle(app(""), service("clusterIP: None"), widgetsWith("", v1)))
	f.Apply()
	f.expectLive("deployment/web", "{..serviceAccountName}", "")
}
