package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// restartManager is no resource's field manager, so none takes the annotation for its own.
const restartManager = "ensure-restart"

// NoRestartError says that Kubernetes would not restart a workload's pods.
type NoRestartError struct{ Reason, Advice string }

func (e *NoRestartError) Error() string { return e.Reason }

// CheckRestart returns a [NoRestartError] for a workload that would ignore a restart.
func CheckRestart(o *unstructured.Unstructured) error {
	replicas, kept := object.Int(o.Object, "spec", "replicas"), Partition(o)
	switch {
	case o.GetDeletionTimestamp() != nil:
		return &NoRestartError{"it is being deleted", "Create it again."}
	case object.Get(o.Object, "spec", "paused") == true:
		return &NoRestartError{"it is paused, so Kubernetes replaces none of its pods", "Resume it with `kubectl rollout resume`."}
	case object.String(o.Object, "spec", "updateStrategy", "type") == "OnDelete":
		return &NoRestartError{"its update strategy is OnDelete, so Kubernetes replaces none of its pods",
			"Delete the pods yourself, or change the strategy to RollingUpdate."}
	case replicas > 0 && kept >= replicas:
		return &NoRestartError{fmt.Sprintf("its partition is %d, so Kubernetes replaces none of its pods", kept), "Lower the partition."}
	}
	return nil
}

// Partition returns how many of a StatefulSet's first pods a rollout leaves alone.
func Partition(o *unstructured.Unstructured) int64 {
	return object.Int(o.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
}

// Restart replaces a workload's pods, waits for the rollout, and returns the workload as
// it then is. An absent one is wait.ErrNotFound. Any error after the write is a
// [NotReadyError].
func (c *Client) Restart(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error) {
	// Each try writes the same value, so a lost reply restarts nothing twice.
	now := time.Now().UTC().Format(time.RFC3339Nano)
	before, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (Live, error) { return c.Observe(ctx, ref) })
	if err != nil {
		return nil, err
	}
	if before.Object == nil {
		return nil, wait.ErrNotFound
	}
	if err := CheckRestart(before.Object); err != nil {
		return nil, err
	}
	patch := map[string]any{
		"metadata": map[string]any{"uid": before.Object.GetUID()},
		"spec":     map[string]any{"template": map[string]any{"metadata": map[string]any{"annotations": map[string]any{object.RestartAnnotation: now}}}},
	}
	it := Item{Spec: Spec{Goal: Goal{Wait: true, Grace: DefaultGrace}}, Live: before}
	stored, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (api.Stored, error) {
		stored, err := c.API.Patch(ctx, before.Ref, types.MergePatchType, patch, api.WriteOptions{Manager: restartManager})
		return stored, it.redactor().Error(err)
	})
	if err != nil {
		return nil, err
	}
	it.Live.Object = stored.Object
	if it, err = c.Await(ctx, it); err != nil {
		return nil, err
	}
	// A workload also counts as ready if its rollout was stopped or undone.
	after := it.Live.Object
	if err = CheckRestart(after); err == nil && object.RestartOf(after.Object) == object.RestartOf(before.Content()) {
		err = errors.New("someone undid the restart")
	}
	if err != nil {
		return nil, &NotReadyError{Err: err}
	}
	return after, nil
}
