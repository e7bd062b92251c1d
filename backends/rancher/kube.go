package rancher

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// kubeAPIs is the plain Kubernetes API of the cluster that Rancher runs on.
const kubeAPIs = "/k8s/clusters/local/apis"

type kubeResource struct{ groupVersion, plural string }

var (
	provisioningClusters = kubeResource{"provisioning.cattle.io/v1", "clusters"}
	controlPlanes        = kubeResource{"rke.cattle.io/v1", "rkecontrolplanes"}
	etcdSnapshots        = kubeResource{"rke.cattle.io/v1", "etcdsnapshots"}
	snapshotSaves        = kubeResource{"operation.cattle.io/v1alpha1", "etcdsnapshotsaves"}
)

// in returns the path of the resource's collection in a namespace.
func (r kubeResource) in(namespace string) string {
	return pathOf(kubeAPIs+"/"+r.groupVersion+"/namespaces", namespace, r.plural)
}

type kubeMetadata struct {
	Metadata
	Name, Namespace      string
	UID, ResourceVersion string
	CreationTimestamp    time.Time
	DeletionTimestamp    *time.Time
}

// fields is a JSON object in a request.
type fields = map[string]any

// mergePatch turns from into to.
func mergePatch(from, to map[string]string) fields {
	patch := fields{}
	for key := range from {
		patch[key] = nil
	}
	for key, value := range to {
		patch[key] = value
	}
	return patch
}

// serves asks discovery, because a 403 or a bare 404 from the resource's own
// path would not tell an older Rancher from a missing permission or a bad route.
func (c *Client) serves(ctx context.Context, r kubeResource) (bool, error) {
	var discovery struct {
		Groups []struct {
			Versions []struct{ GroupVersion string }
		}
	}
	err := c.get(ctx, kubeAPIs, &discovery)
	if err == nil && len(discovery.Groups) == 0 {
		err = errors.New("the reply lists none")
	}
	if err != nil {
		return false, fmt.Errorf("asking which APIs Rancher serves: %w", notAbsence(err))
	}
	for _, group := range discovery.Groups {
		for _, version := range group.Versions {
			if version.GroupVersion == r.groupVersion {
				return true, nil
			}
		}
	}
	return false, nil
}
