package apply

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

func isAggregate(o *unstructured.Unstructured) bool {
	return object.RefOf(o.Object).Is("rbac.authorization.k8s.io", "ClusterRole") && o.Object["aggregationRule"] != nil
}

// keepAggregateGone watches a deleted ClusterRole for a second. When one of its parts goes,
// the controller applies its new rules, and an apply that comes after the delete creates it again.
func (s sender) keepAggregateGone(ctx context.Context) error {
	conf := wait.StateChangeConf[*unstructured.Unstructured, bool]{
		Target: []bool{true}, ContinuousTargetOccurence: 5, PollInterval: 250 * time.Millisecond,
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, bool, error) {
			o, err := s.api.Get(ctx, s.ref)
			if errors.Is(err, wait.ErrNotFound) || err == nil && !hasOnlyAggregatedRules(o) {
				return o, true, nil
			}
			if err == nil {
				same := &metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}
				_, err = s.api.Delete(ctx, s.ref, metav1.DeleteOptions{Preconditions: same})
			}
			if api.IsAbsence(err, s.ref.Name) || apierrors.IsConflict(err) {
				err = nil
			}
			return o, false, err
		},
	}
	_, err := conf.WaitForStateContext(ctx)
	return err
}

// hasOnlyAggregatedRules reports whether nobody but the controller has written a ClusterRole.
// If it had no rules to write, it has no manager.
func hasOnlyAggregatedRules(o *unstructured.Unstructured) bool {
	managers := o.GetManagedFields()
	if len(managers) == 0 {
		return o.Object["rules"] == nil && !isAggregate(o) && len(o.GetLabels())+len(o.GetAnnotations()) == 0
	}
	return len(managers) == 1 && managers[0].Manager == "clusterrole-aggregation-controller"
}
