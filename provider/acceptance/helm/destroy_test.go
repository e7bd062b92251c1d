package helm_test

import (
	"strings"
	"testing"
)

func TestAReleaseThatWasTakenBackIsGivenToHelm(t *testing.T) {
	f := setup(t)
	common := at(web("1.0.0").Folder(t)) + "\ndisable_webhooks = true"
	f.release(common)
	f.Apply()
	f.Apply("-state=second.tfstate")
	// This edits every member, so it takes all of them back, and adds one.
	f.release(common, `set = [{ name = "debug", value = true }]
member {
  kind  = "Secret"
  name  = "web"
  patch = "metadata: {labels: {edited: again}}"
}`)
	f.Apply()
	pods := f.Pods()

	f.Destroy()
	f.expect("the pods", f.Pods(), pods)
	f.expect("Helm's list", strings.TrimSpace(f.helm("list", "--short")), "web")
	f.helm("uninstall", "web", "--no-hooks")
	f.ExpectObjects("deployments,configmaps,secrets", "configmap/ensure-bundle-helm.web") // The second state still has its part.
}

func TestDestroyOfAFailedInstallLeavesWhatHelmInstalledSince(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.release(at(folder), "disable_webhooks = true", `set = [{ name = "image", value = "invalid" }]`)
	f.ApplyFails()
	f.Kubectl("delete", "deployment/web", "configmap/web", "secret/web")
	f.helm("install", "web", folder, "--no-hooks")
	password := f.password()

	f.Destroy()
	f.expect("the password", f.password(), password)
	f.expect("Helm's list", strings.TrimSpace(f.helm("list", "--short")), "web")
}
