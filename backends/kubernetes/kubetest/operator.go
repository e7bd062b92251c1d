package kubetest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	operatorManager = "operator"
	operatorPause   = 200 * time.Millisecond
)

// Operator describes a controller for some objects. Their CRD and namespace
// need not exist yet.
type Operator struct {
	Resource  schema.GroupVersionResource
	Namespace string
	// Name chooses one object. By default it looks after all.
	Name string

	// Deployment, if set, names the operator's own Deployment in Namespace. The
	// operator works only while that has a ready pod and is not being deleted.
	Deployment string
	// Delay is how long it takes to react to a new generation, or to a delete.
	Delay time.Duration

	// Finalizer, if set, is added to each object, and removed once that is being deleted.
	Finalizer string
	// Status, if set, returns an object's status, or nil to leave it as it is.
	Status func(*unstructured.Unstructured) map[string]any
}

// Condition returns a status with one condition, such as Ready True, that is
// about the object's present generation.
func Condition(object *unstructured.Unstructured, kind, status, message string) map[string]any {
	return fields{
		"observedGeneration": object.GetGeneration(),
		"conditions":         []any{fields{"type": kind, "status": status, "reason": "Operator", "message": message}},
	}
}

// Operate runs an operator until the test ends, or until stop is called.
func (c *Cluster) Operate(t testing.TB, operator Operator) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	o := &operation{Operator: operator, client: c.Dynamic, firstSeen: map[string]time.Time{}}
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			o.pass(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(operatorPause):
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// operation is a running Operator.
type operation struct {
	Operator
	client    dynamic.Interface
	firstSeen map[string]time.Time
}

// pass looks at each object once. What fails is tried again in the next pass.
func (o *operation) pass(ctx context.Context) {
	list, err := o.client.Resource(o.Resource).Namespace(o.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil || !o.isDeployed(ctx) {
		return
	}
	for _, object := range list.Items {
		if (o.Name == "" || o.Name == object.GetName()) && o.isDue(&object) {
			_ = o.reconcile(ctx, &object)
		}
	}
}

func (o *operation) isDeployed(ctx context.Context) bool {
	if o.Deployment == "" {
		return true
	}
	deployment, err := o.client.Resource(Deployments).Namespace(o.Namespace).Get(ctx, o.Deployment, metav1.GetOptions{})
	if err != nil {
		return false
	}
	ready, _, _ := unstructured.NestedInt64(deployment.Object, "status", "readyReplicas")
	return ready > 0 && deployment.GetDeletionTimestamp() == nil
}

func (o *operation) isDue(object *unstructured.Unstructured) bool {
	event := fmt.Sprint(object.GetUID(), object.GetGeneration(), object.GetDeletionTimestamp() != nil)
	if _, seen := o.firstSeen[event]; !seen {
		o.firstSeen[event] = time.Now()
	}
	return time.Since(o.firstSeen[event]) >= o.Delay
}

// reconcile makes at most one write.
func (o *operation) reconcile(ctx context.Context, object *unstructured.Unstructured) error {
	objects := o.client.Resource(o.Resource).Namespace(object.GetNamespace())
	deleting, finalizers := object.GetDeletionTimestamp() != nil, object.GetFinalizers()
	if o.Finalizer != "" && deleting == slices.Contains(finalizers, o.Finalizer) {
		if deleting {
			object.SetFinalizers(slices.DeleteFunc(finalizers, func(f string) bool { return f == o.Finalizer }))
		} else {
			object.SetFinalizers(append(finalizers, o.Finalizer))
		}
		_, err := objects.Update(ctx, object, metav1.UpdateOptions{FieldManager: operatorManager})
		return err
	}
	if deleting || o.Status == nil {
		return nil
	}
	status := o.Status(object)
	if status == nil || fmt.Sprint(status) == fmt.Sprint(object.Object["status"]) {
		return nil
	}
	patch, err := json.Marshal([]fields{
		{"op": "test", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
		{"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{FieldManager: operatorManager}
	_, err = objects.Patch(ctx, object.GetName(), types.JSONPatchType, patch, options, "status")
	if apierrors.IsNotFound(err) { // The CRD has no status subresource.
		_, err = objects.Patch(ctx, object.GetName(), types.JSONPatchType, patch, options)
	}
	return err
}
