package rancher

import (
	"time"

	"terraform-provider-ensure/backends/rancher/internal/api"
)

var (
	provisioningClusters = api.Resource{GroupVersion: "provisioning.cattle.io/v1", Plural: "clusters"}
	controlPlanes        = api.Resource{GroupVersion: "rke.cattle.io/v1", Plural: "rkecontrolplanes"}
	etcdSnapshots        = api.Resource{GroupVersion: "rke.cattle.io/v1", Plural: "etcdsnapshots"}
	snapshotSaves        = api.Resource{GroupVersion: "operation.cattle.io/v1alpha1", Plural: "etcdsnapshotsaves"}
)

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
