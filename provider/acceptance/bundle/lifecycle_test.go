package bundle_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

func TestMatrixInstallUpgradeAndDestroy(t *testing.T) {
	const address, example = "ensure_kubernetes_bundle.greeter", "resources/ensure_kubernetes_bundle/"
	f := setup(t)
	f.NS += "-own"
	f.copyExample(example+"resource.tf", example+"install.yaml")
	private := []string{"replaced-at-first-start", "Good morning", "example.com/greeter"}

	// A failed first apply is stored, so that destroy can clean up. The next one continues.
	f.Edit("install.yaml", "greeter:1.0\n          envFrom", "invalid\n          envFrom")
	f.ApplyFails().ExpectNot(private...).Expect(f.Expand("Deployment $NS/greeter (line 32)"), "its apply deletes nothing")
	f.ExpectState(address)
	uid := f.Kubectl("get", "deployment/greeter", "-o", "jsonpath={.metadata.uid}")
	f.copyExample(example + "install.yaml")
	f.Apply().ExpectNot(private...)
	if now := f.Kubectl("get", "deployment/greeter", "-o", "jsonpath={.metadata.uid}"); now != uid {
		t.Error("the second apply recreated the Deployment")
	}
	f.ExpectAttr(address, "id", f.NS+"/greeter")
	f.ExpectAttr(address, "objects.core/Namespace/"+f.NS, "revision 1")
	f.Kubectl("patch", "secret/greeter", "-p", `{"stringData":{"token":"the add-on's own"}}`)
	f.ExpectEmptyPlan()

	// A failed upgrade taints and prunes nothing.
	f.Edit("install.yaml", "greeter:1.0", "greeter:2.0", "greeter-v1", "greeter-v2")
	f.Edit("resource.tf", "  member {", "  member {\nkind = \"ConfigMap\"\nname = \"greeter-v2\"\n}\nmember {")
	f.Proxy.Once(faults.All(faults.Writes, faults.PathContains("configmaps/greeter-v2")), faults.Status(403))
	f.ApplyFails().Expect("greeter-v2 (line 13)", "The next apply continues").ExpectNot("dentity")
	f.ExpectAttr(address, f.Expand("objects.core/ConfigMap/$NS/greeter-v1"), "revision 1")

	f.Plan("-out=saved").ExpectNot(private...)
	f.Run("show", "saved").ExpectNot(private...).Expect(f.Expand(`"apps/Deployment/$NS/greeter" = "revision 1" -> "revision 2"`),
		f.Expand(`"core/ConfigMap/$NS/greeter-v2" = "create or adopt"`), f.Expand(`"core/ConfigMap/$NS/greeter-v1" = "delete"`),
		"spec.template.spec.containers[name=greeter].image pods restart", "replace because its manifest changed")
	f.Apply("saved")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-greeter", "configmap/greeter-v2")

	f.Kubectl("patch", "configmap/greeter-v2", "-p", `{"data":{"greeting":"Go away"}}`)
	f.Plan("-out=saved").Expect(`"revision 1, changed in the cluster" -> "revision 2"`).ExpectNot("Go away")
	f.Apply("saved")

	f.Destroy().ExpectNot("wait_for_rollout = false") // The member block leaves it unset.
	if left := f.Kubectl("get", "namespace", f.NS, "--ignore-not-found"); left != "" {
		t.Errorf("destroy left %s", left)
	}
}

func TestBadInputIsRefusedAtPlan(t *testing.T) {
	f := setup(t)
	var config strings.Builder
	for name, arguments := range map[string]string{
		"broken":    "content = <<YAML\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  password: hunter2\n   b: c\nYAML",
		"duplicate": fmt.Sprintf("content = %q", configMaps("a")+strings.Replace(configMaps("a"), ", namespace: $NS", "", 1)),
		"unmatched": fmt.Sprintf("content = %q\nmember {\nkind = \"Secret\"\nname = \"a\"\n}", configMaps("a")),
		"empty":     `content = "# nothing"`,
		"invalid":   fmt.Sprintf("content = %q", strings.Replace(configMaps("a", "b"), "\ndata:", "\ndta:", 1)),
	} {
		fmt.Fprintf(&config, "resource \"ensure_kubernetes_bundle\" %[1]q {\nname = %[1]q\nnamespace = \"$NS\"\n%s\n}\n", name, arguments)
	}
	f.write("main.tf", config.String())
	f.PlanFails().ExpectNot("hunter2").Expect("Line 6", f.Expand("ConfigMap $NS/a (line 7) is a duplicate of the object on line 2"),
		"The member block for Secret a matches no object", "allow_empty = true", f.Expand("ConfigMap $NS/a (line 2)"), "dta")

	// What depends on the cluster is a warning at plan, and an error at apply.
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("theirs")))
	f.Kubectl("label", "configmap/theirs", "terraform-provider-ensure/owner=bank")
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("good", "theirs")+"---\n{apiVersion: example.com/v1, kind: Unknown, metadata: {name: a}}\n")
	refusals := []string{`theirs (line 7): it is owned by "bank"`, "a (line 12): the cluster does not serve", "take_over"}
	f.Plan("-out=saved").Expect("Apply will refuse").Expect(refusals...)
	f.ApplyFails("saved").Expect("refused before any write").Expect(refusals...)
	if n := f.Proxy.Count(faults.Writes); n > 0 {
		t.Errorf("%d writes were made", n)
	}
}

func TestContentThatIsUnknownAtPlanPrunesLater(t *testing.T) {
	f := setup(t, newest)
	f.write("main.tf", `resource "terraform_data" "content" { input = file("content.yaml") }`+"\n"+
		strings.Replace(block("addon"), `file("content.yaml")`, "terraform_data.content.output", 1))
	f.write("content.yaml", configMaps("first", "second", "stays"))
	f.Apply()

	f.write("content.yaml", configMaps("second", "stays", "new"))
	f.Apply().Expect("It will prune nothing")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/first", "configmap/second", "configmap/stays", "configmap/new")
	f.Apply().Expect(f.Expand(`"core/ConfigMap/$NS/first" = "delete"`))

	// Without the plan's folder, apply cannot tell what the plan showed. It then writes nothing.
	f.write("content.yaml", configMaps("stays", "new"))
	f.Plan("-out=saved")
	f.Remove(".terraform/ensure")
	f.ApplyFails("saved").Expect("inconsistent final plan")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/second", "configmap/stays", "configmap/new")
}

func TestRenamesAndImport(t *testing.T) {
	const address = "ensure_kubernetes_bundle.greeter"
	f := setup(t, newest)
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("theirs")))
	named := func(label string) string { return strings.Replace(block(label), `"addon"`, `"greeter"`, 1) }
	f.write("main.tf", named("greeter"))
	f.write("content.yaml", configMaps("theirs", "ours"))
	f.Apply().Expect(f.Expand("Adopt (1): ConfigMap $NS/theirs"))

	f.write("main.tf", block("greeter"))
	f.PlanFails().Expect("cannot be changed")
	f.write("main.tf", strings.Replace(named("renamed"), `file("content.yaml")`, "timestamp()", 1)) // Even with unknown content.
	f.PlanFails().Expect(f.Expand("This plan would delete and recreate bundle $NS/greeter"), "moved {")
	// The same goes for a member that moves to another bundle.
	f.write("main.tf", strings.Replace(named("greeter"), "content.yaml", "rest.yaml", 1)+block("receiver"))
	f.write("rest.yaml", configMaps("theirs"))
	f.PlanFails().Expect(f.Expand("This plan would delete and recreate ConfigMap $NS/ours"))

	f.write("main.tf", named("greeter"))
	f.Remove("terraform.tfstate")
	f.copyExample("list-resources/ensure_kubernetes_bundle/list-resource.tfquery.hcl", "resources/ensure_kubernetes_bundle/import-by-identity.tf")
	f.Run("query").Expect(f.Expand("$NS/greeter"))
	f.Apply().Expect("1 imported")
	f.ExpectAttr(address, "origin", "imported")
	f.ExpectEmptyPlan()
	f.Destroy().Expect(f.Expand("ConfigMap $NS/theirs, because it was adopted"), f.Expand("Delete (1): ConfigMap $NS/ours"))
	f.ExpectObjects("configmaps", "configmap/theirs")
}

func TestTheClusterMayBeUnknownAtPlan(t *testing.T) {
	f := setup(t, newest)
	f.write("main.tf", `resource "terraform_data" "cluster" { input = "`+f.Proxy.URL+`" }
provider "ensure" {
  kubernetes { host = terraform_data.cluster.output }
}
`+block("addon"))
	f.write("content.yaml", configMaps("settings"))
	f.Plan("-out=saved")
	if n := f.Proxy.Count(); n > 0 {
		t.Errorf("the plan made %d requests", n)
	}
	f.Apply("saved")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/settings")
}
