package bundle_test

import (
	"strings"
	"testing"
)

// named is a bundle whose content is the file NAME.yaml.
func named(name string) string {
	return strings.NewReplacer(`"addon"`, `"`+name+`"`, "content.yaml", name+".yaml").Replace(block(name))
}

func TestTwoBundlesShareWhatTheyDeclareAlike(t *testing.T) {
	f := setup(t)
	f.NS += "-own"
	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: $NS}}\n"
	f.write("main.tf", named("one")+named("two"))
	f.write("one.yaml", namespace+configMaps("first", "shared=a"))
	f.write("two.yaml", namespace+configMaps("second", "shared=a"))
	f.Apply()
	f.ExpectEmptyPlan()

	f.Edit("two.yaml", `"a"`, `"b"`)
	f.PlanFails().Expect(f.Expand("Two resources disagree about ConfigMap $NS/shared"))
	f.write("two.yaml", namespace+configMaps("second", "shared=a"))
	f.write("absent.tf", "resource \"ensure_kubernetes_absent\" \"first\" {\n"+
		"api_version = \"v1\"\nkind = \"ConfigMap\"\nnamespace = \"$NS\"\nname = \"first\"\n}")
	f.PlanFails().Expect("Two resources disagree about", "must not exist")
}

func TestAMemberMovesInTwoApplies(t *testing.T) {
	f := setup(t)
	f.write("main.tf", named("one")+named("two"))
	f.write("one.yaml", configMaps("first")+deployment("nginx:1"))
	f.write("two.yaml", configMaps("second"))
	f.Apply()
	pods := f.Pods()

	f.write("one.yaml", configMaps("first"))
	f.write("two.yaml", configMaps("second")+deployment("nginx:1"))
	f.PlanFails().Expect("use two applies").ExpectNot("moved {")
	f.write("one.yaml", configMaps("first")+deployment("nginx:1"))
	f.Apply()
	f.write("one.yaml", configMaps("first"))
	f.Apply()
	f.ExpectEmptyPlan()
	f.expectSamePods(pods)
}

func TestContentThatIsNeverKnownAtPlanIsPrunedToo(t *testing.T) {
	f := setup(t)
	f.write("main.tf", strings.Replace(block("addon"), `file("content.yaml")`, `"# ${timestamp()}\n${file("content.yaml")}"`, 1))
	f.write("content.yaml", configMaps("stays", "goes"))
	f.Apply()
	f.write("content.yaml", configMaps("stays"))
	f.Apply()
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/stays", "configmap/goes")
	f.Apply().Expect(f.Expand("$NS/goes"))
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/stays")
}

func TestDestroyAfterAFailedFirstApply(t *testing.T) {
	f := setup(t)
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("theirs")))
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("theirs", "ours")+deployment("invalid"))
	f.ApplyFails().Expect("InvalidImageName")
	f.Destroy()
	f.ExpectObjects("configmaps,deployments", "configmap/theirs")
}

func TestADefaultDestroyGivesTheReleaseBackToHelm(t *testing.T) {
	f := setup(t, newest)
	helm := func(args ...string) string { return f.Cluster.Helm(t, append(args, "--namespace", f.NS)...) }
	helm("install", "web", chart, "--wait")
	f.write("main.tf", block("addon", `helm_release = "web"`))
	f.write("content.yaml", helm("template", "web", chart))
	f.Apply()
	f.Destroy()
	helm("upgrade", "web", chart, "--set", "image=nginx:3", "--wait")
	helm("uninstall", "web", "--wait")
	f.ExpectObjects("deployments")
}
