package manifest_test

import (
	"strings"
	"testing"
)

// ownedBy is the line of a manifest that names the object of another block as its owner.
func ownedBy(apiVersion, kind, name string) string {
	return "  ownerReferences: [{apiVersion: " + apiVersion + ", kind: " + kind + ", name: " + name + ", uid: ${" + resourceType + "." + name + ".uid}}]"
}

func TestAReleasedObjectDoesNotGoWithItsOwner(t *testing.T) {
	f := setup(t)
	const release = `on_destroy = "release"`
	blocks := []string{
		block("settings", object("v1", "ConfigMap", "settings")), block("web", workload("Deployment", "web")),
		block("password", object("v1", "Secret", "password", ownedBy("v1", "ConfigMap", "settings")), release),
		block("whole", object("v1", "ConfigMap", "whole")), block("part", object("v1", "Secret", "part", ownedBy("v1", "ConfigMap", "whole"))),
	}
	f.write(append(blocks, block("account", object("v1", "ServiceAccount", "account", ownedBy("apps/v1", "Deployment", "web")), release))...)
	f.Apply()
	f.write(blocks...) // One is released by an earlier run, and one by the destroy itself.
	f.Apply().Expect("0 added, 0 changed, 1 destroyed")
	f.ExpectEmptyPlan()

	f.Destroy().Expect(f.Expand("Secret $NS/password (Terraform released it)"), f.Expand("ServiceAccount $NS/account (Terraform released it)"))
	f.expectLive("configmaps,deployments,secrets", "{.items[*].metadata.name}", "settings web password")
	f.expectLive("serviceaccount/account", "{.metadata.ownerReferences[*].name}", "web")
	if all := f.Kubectl("get", "configmaps,deployments,secrets,serviceaccounts", "-o", "yaml", "--show-managed-fields"); strings.Contains(all, "terraform-provider-ensure") {
		t.Errorf("the provider has left a trace:\n%s", all)
	}
}
