package api

import (
	"context"
	"errors"
	"fmt"
)

// kubeAPIs is the plain Kubernetes API of the cluster that Rancher runs on.
const kubeAPIs = "/k8s/clusters/local/apis"

// Resource is a kind of object in that API.
type Resource struct{ GroupVersion, Plural string }

// In returns the path of the resource's collection in a namespace.
func (r Resource) In(namespace string) string {
	return Path(kubeAPIs+"/"+r.GroupVersion+"/namespaces", namespace, r.Plural)
}

// Serves reports whether Rancher has a resource. It asks discovery,
// because a 403 or a bare 404 from the resource's own
// path would not tell an older Rancher from a missing permission or a bad route.
func (c *Client) Serves(ctx context.Context, r Resource) (bool, error) {
	var discovery struct {
		Groups []struct {
			Versions []struct{ GroupVersion string }
		}
	}
	err := c.Get(ctx, kubeAPIs, &discovery)
	if err == nil && len(discovery.Groups) == 0 {
		err = errors.New("the reply lists none")
	}
	if err != nil {
		return false, fmt.Errorf("asking which APIs Rancher serves: %w", NotAbsence(err))
	}
	for _, group := range discovery.Groups {
		for _, version := range group.Versions {
			if version.GroupVersion == r.GroupVersion {
				return true, nil
			}
		}
	}
	return false, nil
}
