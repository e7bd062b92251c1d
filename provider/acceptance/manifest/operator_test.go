package manifest_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

// promisingCRD has a printer column for the Ready condition.
var promisingCRD = widgetsWith("", `{name: v1, served: true, storage: true, subresources: {status: {}},
  additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}],
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`)

func widgetOf(name, size string) string {
	return object("$NS.example.com/v1", "Widget", name, "spec: {size: "+size+"}")
}

// operate runs an operator for the Widget "w", which answers late and refuses the size "huge".
func (f *fixture) operate(deployment string) {
	f.Cluster.Operate(f.T, kubetest.Operator{
		Resource:  schema.GroupVersionResource{Group: f.NS + ".example.com", Version: "v1", Resource: "widgets"},
		Namespace: f.NS, Name: "w", Deployment: deployment, Delay: 2 * time.Second,
		Status: func(w *unstructured.Unstructured) map[string]any {
			if size, _, _ := unstructured.NestedString(w.Object, "spec", "size"); size == "huge" {
				return kubetest.Condition(w, "Stalled", "True", "no room")
			}
			return kubetest.Condition(w, "Ready", "True", "")
		},
	})
}

func TestACustomResourceWaitsForItsOperator(t *testing.T) {
	t.Parallel()
	for name, configure := range map[string]func(f *fixture, size string){
		"manifest": func(f *fixture, size string) {
			f.write(block("crd", promisingCRD), block("operator", workload("Deployment", "operator")), block("w", widgetOf("w", size), after("crd")))
		},
		"bundle": func(f *fixture, size string) {
			f.write(bundle(promisingCRD, workload("Deployment", "operator"), widgetOf("w", size)))
		},
		"patch": func(f *fixture, size string) {
			f.write(block("crd", promisingCRD), block("operator", workload("Deployment", "operator")),
				block("w", object("$NS.example.com/v1", "Widget", "w"), after("crd"), "wait_for_rollout = false"),
				patch("p", "p", widgetOf("w", size), after("w")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			tfcli.RepeatIf(t, name != "bundle")
			f := setup(t)
			f.operate("operator")
			configure(f, "huge")
			f.ApplyFails().Expect("Stalled: Operator: no room")
			configure(f, "small")
			f.Apply().ExpectNot("No controller has answered")
			f.expectLive("widgets.$NS.example.com/w", "{.status.conditions[0].type}", "Ready")
		})
	}
}

func TestACustomResourceThatNobodyAnswersIsAWarning(t *testing.T) {
	f := setup(t)
	f.write(bundle(promisingCRD, widgetOf("a", "small"), widgetOf("b", "small")),
		strings.ReplaceAll(block("c", widgetOf("c", "small")), "example.com", "other.example.com"))
	f.deploy(strings.ReplaceAll(promisingCRD, "example.com", "other.example.com"))
	f.Apply().Expect("No controller has answered for 2 objects", f.Expand("$NS/a Widget.$NS.example.com $NS/b"),
		f.Expand("No controller has answered for Widget.$NS.other.example.com $NS/c"))
	f.ExpectEmptyPlan()
}

func TestWithoutPermissionToReadTheCRDNoStatusIsReady(t *testing.T) {
	f := setup(t)
	f.deploy(promisingCRD)
	f.Kubectl("wait", "--for=condition=Established", f.Expand("crd/widgets.$NS.example.com"))
	f.Use(tfcli.Env(f.Cluster.User(t, f.NS, kubetest.Rule(f.NS+".example.com", "widgets", "*")).Env()...))
	f.write(block("w", widgetOf("w", "small")))
	f.Apply().ExpectNot("No controller has answered")
}
