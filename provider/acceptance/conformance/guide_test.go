package conformance_test

import (
	"os"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

func TestExampleInTheGuide(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	namespace := c.Namespace(t)
	c.Apply(t, namespace, `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {currency: USD}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: scratch, labels: {`+adopt.OwnerLabel+`: bank}}}`)
	w := tfcli.New(t, tfcli.Env(append(c.Env(), "TF_VAR_namespace="+namespace)...))
	w.Copy("../../../examples/adoption")
	applied := w.Apply()
	w.Destroy()
	left := c.Kubectl(t, "-n", namespace, "get", "configmaps", "settings", "scratch", "--ignore-not-found",
		"-o", "jsonpath={range .items[*]}{.metadata.name}={.data.currency}{end}")
	if left != "settings=EUR" {
		t.Errorf("destroy left %q", left)
	}

	guide, err := os.ReadFile("../../../website/docs/guides/adoption.md")
	must(t, err)
	if !strings.Contains(string(guide), w.Read("main.tf")) {
		t.Error("the guide does not quote the example as it is")
	}
	_, after, found := strings.Cut(string(guide), "```text\nWarning: ")
	if !found {
		t.Fatal("the guide shows no warning")
	}
	shown, _, _ := strings.Cut(after, "```")
	applied.Expect(strings.Split(strings.Replace(shown, "default/", namespace+"/", 1), "\n\n")...)
}
