package rancher_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

// Rancher's agent copies the annotation's second half to a label if they differ, and
// never removes that label. So the patch must keep them alike, and remove both.
func TestNamespaceJoinsAProjectAndLeavesIt(t *testing.T) {
	t.Parallel()
	const key = "field.cattle.io/projectId"
	for name, before := range map[string]struct{ annotation, label string }{"none": {}, "another": {"c-m-1:p-old", "p-old"}} {
		t.Run(name, func(t *testing.T) {
			tfcli.RepeatIf(t, name != "another")
			t.Parallel()
			cluster := kubetest.Shared(t)
			_, access := cluster.Proxy(t)
			w, namespace := tfcli.New(t, tfcli.Env(access.Env()...)), cluster.Namespace(t)
			expectProject := func(want string) {
				t.Helper()
				got := cluster.Kubectl(t, "get", "namespace", namespace, "-o",
					`jsonpath={.metadata.annotations.field\.cattle\.io/projectId},{.metadata.labels.field\.cattle\.io/projectId},{.status.phase}`)
				if strings.TrimSpace(got) != want+",Active" {
					t.Fatalf("the namespace has %q, want %q", got, want)
				}
			}
			if before.annotation != "" {
				cluster.Kubectl(t, "annotate", "namespace", namespace, key+"="+before.annotation)
				cluster.Kubectl(t, "label", "namespace", namespace, key+"="+before.label)
			}
			w.Config(strings.ReplaceAll(readFile(t, examples+"rancher/project/main.tf"), `"shop"`, `"`+namespace+`"`))
			w.Setenv("TF_VAR_project_id", "c-m-1:p-new")
			w.Apply()
			expectProject("c-m-1:p-new,p-new")

			cluster.Kubectl(t, "annotate", "namespace", namespace, "cattle.io/status={}") // Rancher's own are no drift.
			w.ExpectEmptyPlan()
			w.Destroy()
			expectProject(before.annotation + "," + before.label)
		})
	}
}
