package helm_test

import (
	"strings"
	"testing"
)

func TestASecondStateWithOtherMembersLeavesTheFirstItsSecrets(t *testing.T) {
	f := setup(t)
	folder := web("1.0.0").Folder(t)
	f.helm("install", "web", folder, "--no-hooks", "--set", "token=first")
	pods, password := f.Pods(), f.password()
	first := func(token string) {
		f.release(at(folder), "disable_webhooks = true", `regenerate = "1"`, `set_wo = [{ name = "token", value = "`+token+`" }]`)
	}
	other := small("1.0.0")
	other["templates/a.yaml"] = configMap("other", "{{ randAlpha 8 }}")
	second := func() { f.release(at(other.Folder(t)), `on_destroy = "delete"`) }

	first("first")
	f.Apply()
	second()
	f.Apply("-state=second.tfstate")
	first("ignored")
	f.ExpectEmptyPlan()

	second()
	f.Destroy("-state=second.tfstate")
	f.ExpectObjects("secrets", "secret/web", "secret/ensure-release-web", "secret/ensure-record-web", "secret/sh.helm.release.v1.web.v1")
	first("ignored")
	f.ExpectEmptyPlan()

	f.Destroy()
	f.expect("the pods", f.Pods(), pods)
	f.expect("the password", f.password(), password)
	f.expect("Helm's values", strings.TrimSpace(f.helm("get", "values", "web", "-o", "json")), `{"token":"first"}`)
	f.ExpectObjects("secrets", "secret/web", "secret/sh.helm.release.v1.web.v2")
}

func TestCreateBeforeDestroyKeepsTheRelease(t *testing.T) {
	f := setup(t)
	f.release(at(web("1.0.0").Folder(t)), "lifecycle { create_before_destroy = true }")
	f.Apply()
	password, pods := f.password(), f.Pods()
	f.Apply("-replace=" + address).Expect("Adopt (3)").ExpectNot("managed by Helm")
	f.expect("the password", f.password(), password)
	f.expect("the pods", f.Pods(), pods)
	f.ExpectEmptyPlan()
}
