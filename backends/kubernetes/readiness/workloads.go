package readiness

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// podCounts is what the status of any workload comes down to.
type podCounts struct {
	wanted, all, ready int64
	old                int64 // Pods of an earlier template, which are still to be replaced.
}

func (c podCounts) status() Status {
	if c.old > 0 {
		// The status does not say which pods are the ready ones. The old ones usually are.
		return Status{Pending, fmt.Sprintf("%d of %d new pods are ready; %s still running",
			max(c.ready-c.old, 0), c.wanted, count(c.old, "old pod is", "old pods are"))}
	}
	text := fmt.Sprintf("%d of %d pods are ready", min(c.ready, c.wanted), c.wanted)
	switch {
	case c.all > c.wanted:
		return Status{Pending, fmt.Sprintf("%s; %s still running", text, count(c.all-c.wanted, "extra pod is", "extra pods are"))}
	case c.all < c.wanted || c.ready < c.wanted:
		return Status{Pending, text}
	}
	return Status{Ready, text}
}

func count(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func countsOf(o *unstructured.Unstructured, ready string) podCounts {
	return podCounts{
		wanted: object.Int(o.Object, "spec", "replicas"),
		all:    object.Int(o.Object, "status", "replicas"),
		ready:  object.Int(o.Object, "status", ready),
	}
}

func deploymentStatus(o *unstructured.Unstructured) Status {
	if object.Get(o.Object, "spec", "paused") == true {
		return Status{Ready, "it is paused"}
	}
	c := countsOf(o, "availableReplicas")
	c.old = c.all - object.Int(o.Object, "status", "updatedReplicas")
	return c.status()
}

func replicaSetStatus(o *unstructured.Unstructured) Status {
	return countsOf(o, "availableReplicas").status()
}

func statefulSetStatus(o *unstructured.Unstructured) Status {
	c := countsOf(o, "readyReplicas")
	notUpdated := min(c.all, c.wanted) - object.Int(o.Object, "status", "updatedReplicas")
	// Pods below the partition keep their template.
	c.old = notUpdated - object.Int(o.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
	return rollingStatus(o, c)
}

func daemonSetStatus(o *unstructured.Unstructured) Status {
	c := podCounts{
		wanted: object.Int(o.Object, "status", "desiredNumberScheduled"),
		all:    object.Int(o.Object, "status", "currentNumberScheduled"),
		ready:  object.Int(o.Object, "status", "numberAvailable"),
	}
	c.old = c.all - object.Int(o.Object, "status", "updatedNumberScheduled")
	return rollingStatus(o, c)
}

// rollingStatus does not wait for a rollout that Kubernetes will not start.
func rollingStatus(o *unstructured.Unstructured, c podCounts) Status {
	if c.old > 0 && object.String(o.Object, "spec", "updateStrategy", "type") == "OnDelete" {
		return Status{Ready, "its pods are replaced only when someone deletes them"}
	}
	return c.status()
}
