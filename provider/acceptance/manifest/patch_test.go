package manifest_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/internal/tfcli"
)

const patchType = "ensure_kubernetes_patch"

func patch(label, name, manifest string, lines ...string) string {
	return strings.Replace(block(label, manifest, append(lines, fmt.Sprintf("name = %q", name))...), resourceType, patchType, 1)
}

// snapshot returns objects as text, without their status and the server's counters. It
// has the names of their field managers, but not the fields.
func (f *fixture) snapshot(objects ...string) string {
	f.T.Helper()
	var list struct{ Items []map[string]any }
	text := f.Kubectl(slices.Concat([]string{"get", "-o", "json", "--show-managed-fields"}, objects, objects[:1])...)
	if err := json.Unmarshal([]byte(text), &list); err != nil {
		f.T.Fatal(err)
	}
	var lines []string
	for _, content := range list.Items {
		o := unstructured.Unstructured{Object: content}
		for _, entry := range o.GetManagedFields() {
			lines = append(lines, o.GetName()+" is managed by "+entry.Manager)
		}
		delete(content, "status")
		for _, name := range []string{"resourceVersion", "generation", "managedFields"} {
			unstructured.RemoveNestedField(content, "metadata", name)
		}
		for _, name := range []string{"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"} {
			unstructured.RemoveNestedField(content, "metadata", "annotations", name)
		}
		line, _ := json.Marshal(content)
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

func (f *fixture) expectAsFound(found string, objects ...string) {
	f.T.Helper()
	if now := f.snapshot(objects...); now != found {
		f.T.Errorf("it was found as\n%s\nand is left as\n%s", found, now)
	}
}

func TestMatrixManagedCluster(t *testing.T) {
	f := setup(t)
	f.Kubectl("apply", "-f", examples+"managed-cluster/cluster.yaml")
	f.Cluster.AwaitRollout(t, f.NS, "coredns")
	f.Kubectl("rollout", "status", "daemonset/aws-node")
	f.Kubectl("rollout", "status", "daemonset/ebs-csi-node")
	patched := []string{"deployment/coredns", "daemonset/aws-node", "daemonset/ebs-csi-node", "configmap/aws-auth", "configmap/coredns",
		"storageclass/gp2", "serviceaccount/default", "node/kubetest"}
	found := f.snapshot(patched...)

	team := tfcli.New(t, tfcli.Env(append(f.Access.Env(), "TF_VAR_namespace="+f.NS, "ENSURE_OWNER=team")...))
	team.Copy(examples + "managed-cluster/team")
	f.copyExample("managed-cluster", "main.tf")
	f.Setenv("TF_VAR_namespace", f.NS)
	f.Setenv("TF_VAR_node", "kubetest")
	other := team.StartApply()
	f.Apply()
	other.Wait().ExpectSuccess()
	f.ExpectEmptyPlan()
	f.expectLive("deployment/coredns", "{.status.readyReplicas} {..tolerations[*].key} {.spec.template.metadata.annotations}", "3 CriticalAddonsOnly dedicated")
	f.expectLive("daemonset/aws-node", "{..containers[*].name} {..env[*].value}", "aws-node node-agent true 1")
	f.expectLive("serviceaccount/default", "{.imagePullSecrets[*].name}", "existing registry")
	f.expectLive("storageclass", `{.items[*].metadata.annotations.storageclass\.kubernetes\.io/is-default-class}`, "false true")
	f.expectLive("node/kubetest", `{.metadata.labels.example\.com/pool}`, "batch")
	f.expectLive("daemonsets", "{.items[*].metadata.name} {..tolerations[*].key}", "aws-node ebs-csi-node dedicated dedicated")
	if text := f.get("configmap/coredns", "{.data.Corefile}"); !strings.Contains(text, ".svc.cluster.local\n    # END ensure_kubernetes_patch rewrite\n    forward") {
		t.Errorf("the Corefile is\n%s", text)
	}
	if text := f.get("configmap/aws-auth", "{.data.mapRoles}"); !strings.Contains(text, "role/admin") || !strings.Contains(text, "role/team") {
		t.Errorf("the roles are\n%s", text)
	}

	destroyed := f.Destroy()
	if f.AtLeast("1.3") {
		destroyed.Expect("Will restore", "spec.template.spec.tolerations", "Its pods will restart", "data.Corefile > the block rewrite (removed)")
	}
	f.expectLive("configmap/aws-auth", "{.data.mapRoles}{.data.mapAccounts}", `# Without this role, no node can join.
- rolearn: arn:aws:iam::111122223333:role/nodes
  groups: [system:nodes]
- rolearn: arn:aws:iam::111122223333:role/team
  groups:
    - developers
- "444455556666"`)
	team.Destroy()
	f.expectAsFound(found, patched...)
}

func TestAPatchFollowsItsObject(t *testing.T) {
	f := setup(t)
	settings := object("v1", "ConfigMap", "settings", "data: {a: theirs, old: theirs}")
	ours := object("v1", "ConfigMap", "settings", "data: {a: ours}")
	f.write(patch("p", "p", ours, `remove = ["data.old"]`, `if_absent = "fail"`))
	f.ApplyFails().Expect("Nothing to patch yet", "Cannot patch", "never creates")
	f.expectLive("configmap/settings", "{.metadata.name}", "")

	f.edit(`if_absent = "fail"`, "lifecycle { create_before_destroy = true }")
	waiting := f.StartApply()
	waiting.AwaitOutput("Creating...")
	f.deploy(settings)
	waiting.Wait().ExpectSuccess()

	f.Kubectl("patch", "configmap/settings", "-p", `{"data":{"a":"changed","old":"back"}}`)
	f.Apply().Expect("data: {a: changed}", `+ "data.old"`)
	f.expectLive("configmap/settings", "{.data}", `{"a":"ours"}`)

	f.Kubectl("delete", "configmap/settings")
	f.deploy(strings.ReplaceAll(settings, "theirs", "second"))
	found := f.snapshot("configmap/settings")
	f.Apply().Expect("will be created", "Will patch ConfigMap", "data.a data.old (removed)")

	f.Apply("-replace=" + patchType + ".p")
	f.edit(`" "p" {`, `" "renamed" {`)
	f.Write("other.tf", f.Expand(patch("other", "other", ours, "depends_on = ["+patchType+".renamed]")))
	f.ApplyFails().Expect(`data.a is already set by the ensure_kubernetes_patch named "p"`)
	f.ExpectState(patchType + ".renamed")
	f.expectLive("configmap/settings", "{.data}", `{"a":"ours"}`)

	f.Destroy()
	f.expectAsFound(found, "configmap/settings")
}

func TestRestoreAfterAKillAndAFailedRollout(t *testing.T) {
	f := setup(t)
	f.deploy(workload("Deployment", "patched"), workload("Deployment", "typed"))
	f.Cluster.AwaitRollout(t, f.NS, "patched")
	f.Cluster.AwaitRollout(t, f.NS, "typed")
	found := f.snapshot("deployment/patched", "deployment/typed")
	write := func(patched, typed string) {
		f.write(`provider "ensure" { on_destroy = "restore" }`,
			patch("p", "p", object("apps/v1", "Deployment", "patched", "spec: {template: {spec: {containers: [{name: app, image: "+patched+"}]}}}")), `
resource "ensure_kubernetes_deployment" "typed" {
  metadata {
    name      = "typed"
    namespace = "$NS"
  }
  spec {
    replicas = 2
    template {
      spec {
        container {
          name  = "app"
          image = "`+typed+`"
        }
      }
    }
  }
}`)
	}
	write("never", "never")
	job := f.StartApply()
	job.Until(func() bool { return f.get("deployments", "{.items[*]..image}") == "never never" })
	job.Kill()
	f.Remove(".terraform.tfstate.lock.info")

	write("invalid", "healthy")
	f.ApplyFails().Expect("InvalidImageName", "The patch was written", "If you remove the block")
	f.ExpectState("ensure_kubernetes_deployment.typed", patchType+".p")
	f.Config("")
	f.Apply().Expect("Will restore", "containers[name=app].image")
	f.expectAsFound(found, "deployment/patched", "deployment/typed")
}

func TestHelmUpgradesWhatWasReleasedOrRestored(t *testing.T) {
	f := setup(t)
	f.Write("chart/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	for _, name := range []string{"released", "restored"} {
		f.Write("chart/templates/"+name+".yaml", f.Expand(object("v1", "ConfigMap", name, `data: {a: "{{ .Release.Revision }}", same: "{{ .Release.Revision }}"}`)))
	}
	helm := func(verb string) { f.Cluster.Helm(t, verb, "app", filepath.Join(f.Dir, "chart"), "--namespace="+f.NS) }
	helm("install")
	f.write(
		block("released", object("v1", "ConfigMap", "released", `data: {a: ours, same: "1"}`)),
		block("restored", object("v1", "ConfigMap", "restored", `data: {a: ours, same: "1"}`), `on_destroy = "restore"`),
	)
	f.Apply()
	f.Destroy()
	f.expectLive("configmaps", "{.items[*].data.a}", "ours 1")
	helm("upgrade")
	f.expectLive("configmaps", "{.items[*].data.a} {.items[*].data.same}", "2 2 2 2")
}
