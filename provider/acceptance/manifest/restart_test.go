package manifest_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const restartedAt = `{.spec.template.metadata.annotations.terraform-provider-ensure/restarted-at}`

// restart is an action that is called as its workload is.
func restart(kind, name string, lines ...string) string {
	return fmt.Sprintf("action \"ensure_kubernetes_restart\" %[2]q {\nconfig {\nkind = %[1]q\nnamespace = \"$NS\"\nname = %[2]q\n%[3]s\n}\n}\n",
		kind, name, strings.Join(lines, "\n"))
}

func invoke(name string) string { return "-invoke=action.ensure_kubernetes_restart." + name }

// runningPods returns the UID of each pod that is not being deleted.
func (f *fixture) runningPods() (uids []string) {
	for _, p := range f.Cluster.Pods(f.T, f.NS) {
		if p.DeletionTimestamp == nil {
			uids = append(uids, string(p.UID))
		}
	}
	return uids
}

func (f *fixture) expectSurvivors(before []string, want int) {
	f.T.Helper()
	now := f.runningPods()
	if old := slices.DeleteFunc(slices.Clone(now), func(uid string) bool { return !slices.Contains(before, uid) }); len(old) != want || len(now) != len(before) {
		f.T.Fatalf("%d of %d pods are among the %d old ones, want %d", len(old), len(now), len(before), want)
	}
}

func TestRestartReplacesEveryPodAndIsNoDrift(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("DaemonSet", "patched"))
	f.copyExample("actions/ensure_kubernetes_restart", "action.tf")
	f.Write("action.tf", strings.NewReplacer(`"shop"`, `"`+f.NS+`"`, "restart.web]", "restart.web, action.ensure_kubernetes_restart.member, "+
		"action.ensure_kubernetes_restart.patched, action.ensure_kubernetes_restart.typed]").Replace(f.Read("action.tf")))
	f.write(
		restart("StatefulSet", "member"), restart("DaemonSet", "patched"), restart("Deployment", "typed"),
		// As kubectl get prints a workload that has been restarted before.
		block("web", strings.Replace(workload("Deployment", "web"), "{metadata: {",
			"{metadata: {annotations: {kubectl.kubernetes.io/restartedAt: old, terraform-provider-ensure/restarted-at: old}, ", 1), "prevent_restart = true"),
		patch("patched", "p", object("apps/v1", "DaemonSet", "patched", "spec: {template: {metadata: {annotations: {team: shop}}}}")),
		`resource "ensure_kubernetes_bundle" "b" {
		  name      = "b"
		  namespace = "$NS"
		  content   = <<YAML
`+workload("StatefulSet", "member")+`
YAML
		}
		resource "ensure_kubernetes_deployment" "typed" {
		  metadata {
		    name      = "typed"
		    namespace = "$NS"
		  }
		  spec {
		    selector { match_labels = { app = "typed" } }
		    template {
		      metadata { labels = { app = "typed" } }
		      spec {
		        container {
		          name  = "app"
		          image = "typed"
		        }
		      }
		    }
		  }
		}`,
	)
	f.Apply().ExpectNot("restarting")
	before := f.runningPods()

	f.Write("action.tf", strings.Replace(f.Read("action.tf"), `"info"`, `"debug"`, 1))
	f.Apply().Expect("waiting: ", f.Expand("restarted StatefulSet $NS/member: 1 of 1 pods are ready"))
	f.expectSurvivors(before, 0)
	f.ExpectEmptyPlan().ExpectNot("Warning")

	// An update keeps the annotation, so it restarts nothing again.
	before = f.runningPods()
	f.edit("  name: web\n", "  name: web\n  labels: {a: b}\n", "  name: member\n", "  name: member\n  labels: {a: b}\n")
	f.Apply().Expect("2 changed")
	f.expectSurvivors(before, len(before))
}

func TestRestartThatWouldDoNothingIsRefused(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("Deployment", "paused", "  paused: true"), workload("DaemonSet", "manual", "  updateStrategy: {type: OnDelete}"),
		workload("StatefulSet", "held", "  updateStrategy: {rollingUpdate: {partition: 1}}"))
	f.write(restart("Deployment", "paused"), restart("DaemonSet", "manual"), restart("StatefulSet", "held"), restart("Deployment", "absent"))
	f.ApplyFails(invoke("paused")).Expect("Apply will refuse to restart", f.Expand("Cannot restart Deployment $NS/paused"), "kubectl rollout resume")
	f.ApplyFails(invoke("manual")).Expect("strategy is OnDelete")
	f.ApplyFails(invoke("held")).Expect("partition is 1")
	f.ApplyFails(invoke("absent")).Expect("It does not exist")
	f.write(restart("Job", "job"))
	f.PlanFails(invoke("job")).Expect("expected kind to be one of")
	if writes := f.Proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("wrote %v", writes)
	}
}

func TestRestartKeepsToAPartitionAndSurvivesALostReply(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("StatefulSet", "db", "  replicas: 2", "  updateStrategy: {rollingUpdate: {partition: 1}}"))
	f.Kubectl("wait", "statefulset/db", "--for=jsonpath={.status.readyReplicas}=2", "--timeout=2m")
	before := f.runningPods()
	f.Proxy.Once(faults.Method(http.MethodPatch), faults.LoseReply())
	f.write(restart("StatefulSet", "db"))
	f.Apply(invoke("db")).Expect("except the pods below its partition of 1")
	f.expectSurvivors(before, 1)
	f.expectLive("statefulset/db", "{.metadata.generation}", "2")
}

func TestRestartFailsUnlessTheNewPodsAreReady(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("Deployment", "web"))
	f.Cluster.AwaitRollout(t, f.NS, "web")
	f.Cluster.Kubelet.Treat(f.NS, "web", "never")
	f.write(restart("Deployment", "web"))
	for _, c := range []struct{ verb, want string }{{"undo", "someone undid the restart"}, {"pause", "it is paused"}} {
		job := f.StartApply(invoke("web"))
		job.AwaitOutput("old pod is still running")
		f.Kubectl("rollout", c.verb, "deployment/web")
		f.Cluster.Kubelet.Heal(f.NS, "web")
		job.Wait().ExpectFailure().Expect(c.want, "-invoke=ADDRESS")
		f.Cluster.Kubelet.Treat(f.NS, "web", "never")
	}
	f.Kubectl("rollout", "resume", "deployment/web")
	f.ApplyTimesOut(func(limit string) { f.write(restart("Deployment", "web", `timeout = "`+limit+`"`)) }, invoke("web")).
		Expect("new pods are ready", "raise timeout")
}

func TestRestartNeedsOnlyGetAndPatch(t *testing.T) {
	f := setup(t, newest)
	f.deploy(workload("Deployment", "web"))
	f.write(restart("Deployment", "web"))
	allow := func(verbs ...string) {
		f.Use(tfcli.Env(f.Cluster.User(t, f.NS, rbacv1.PolicyRule{APIGroups: []string{"apps"}, Resources: []string{"deployments"}, Verbs: verbs}).Env()...))
	}
	allow("get")
	f.ApplyFails(invoke("web")).Expect(`cannot patch resource "deployments"`, "needs the permissions get and patch")
	f.expectLive("deployment/web", restartedAt, "")
	allow("get", "patch")
	f.Apply(invoke("web")).Expect("1 of 1 pods are ready")
}
