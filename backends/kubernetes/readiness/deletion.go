package readiness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Deletion says why an object that is being deleted is still there.
type Deletion struct {
	listPods Lister
	checks   podChecks
	pods     string
}

// NewDeletion starts with the request to delete.
func NewDeletion(listPods Lister) *Deletion {
	return &Deletion{listPods: listPods, checks: podChecks{started: time.Now()}}
}

// Describe names what the deletion waits for.
func (d *Deletion) Describe(ctx context.Context, o *unstructured.Unstructured) string {
	if runsPods(object.RefOf(o.Object)) && d.checks.due() {
		d.checkPods(ctx, o)
	}
	return join("; ", "it is being deleted", d.pods, deletionConditions(o), finalizersOf(o))
}

func (d *Deletion) checkPods(ctx context.Context, o *unstructured.Unstructured) {
	selector, err := selectorOf(o)
	if err != nil {
		return
	}
	pods, err := d.listPods(ctx, selector)
	if err != nil { // Without permission to list pods, the wait goes on.
		return
	}
	d.pods = ""
	if len(pods) > 0 {
		pod := &pods[0]
		d.pods = count(int64(len(pods)), "pod is", "pods are") + " still there: " + join(", ",
			"pod "+pod.GetName(), prefixed("on node ", object.String(pod.Object, "spec", "nodeName")), prefixed("and ", finalizersOf(pod)))
	}
}

// deletionConditions returns what the controller of a Namespace or CRD says is left.
func deletionConditions(o *unstructured.Unstructured) string {
	ref := object.RefOf(o.Object)
	if ref.IsCRD() {
		return conditionOf(o, "Terminating").message
	}
	var messages []string
	for _, c := range object.MapsIn(object.Get(o.Object, "status", "conditions")) {
		if ref.IsNamespace() && c["status"] == "True" {
			messages = append(messages, object.String(c, "message"))
		}
	}
	return join("; ", messages...)
}

var finalizerMeanings = map[string]string{
	metav1.FinalizerDeleteDependents: "it waits for the objects that it owns",
	"kubernetes.io/pvc-protection":   "a pod still uses it",
	"kubernetes.io/pv-protection":    "a PersistentVolumeClaim still uses it",
}

func finalizersOf(o *unstructured.Unstructured) string {
	var meanings, names []string
	// A Namespace has finalizers in its spec too. "kubernetes" stands for its contents.
	inSpec, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "finalizers")
	if !object.RefOf(o.Object).IsNamespace() {
		inSpec = nil
	}
	for _, name := range slices.Concat(o.GetFinalizers(), inSpec) {
		if meaning, ok := finalizerMeanings[name]; ok {
			meanings = append(meanings, meaning)
		} else if name != "kubernetes" {
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	return join("; ", append(meanings, prefixed("it waits for the finalizer ", strings.Join(names, ", ")))...)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
