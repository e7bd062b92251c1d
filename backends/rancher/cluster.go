package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"terraform-provider-ensure/backends/rancher/internal/api"
	"terraform-provider-ensure/backends/wait"
)

// cluster is a management cluster, with its provisioning Cluster if Rancher
// provisioned it as RKE2 or K3s.
type cluster struct {
	ID, Name           string
	Driver, Provider   string
	FleetWorkspaceName string
	Annotations        map[string]string
	Actions            map[string]string
	Conditions         conditions
	RKE1               *struct {
		Services struct {
			Etcd struct{ BackupConfig *BackupConfig }
		}
	} `json:"rancherKubernetesEngineConfig"`

	provisioned *provisioningCluster
	offersSaves *bool // Once asked.
}

type provisioningCluster struct {
	Metadata kubeMetadata
	Spec     struct {
		RKEConfig *struct {
			Etcd struct {
				SnapshotRetention int
				S3                *struct{ Retention int }
			}
			MachineGlobalConfig struct {
				S3Retention intstr.IntOrString `json:"etcd-s3-retention"`
			}
			EtcdSnapshotCreate *request
		}
	}
	Status struct{ ClusterName string }
}

// s3Retention is how many uploads of one backup the nodes keep, all counted together.
func (p *provisioningCluster) s3Retention() int {
	const defaultRetention = 5
	config, stated := p.Spec.RKEConfig, 0
	if config.Etcd.S3 != nil {
		stated = config.Etcd.S3.Retention
	}
	return cmp.Or(stated, config.MachineGlobalConfig.S3Retention.IntValue(), config.Etcd.SnapshotRetention, defaultRetention)
}

func (c *cluster) isRKE1() bool { return c.RKE1 != nil || c.Driver == "rancherKubernetesEngine" }

// isAdministrated reports a cluster that a provisioning Cluster controls.
func (c *cluster) isAdministrated() bool {
	return c.Annotations["provisioning.cattle.io/administrated"] == "true"
}

// isForeign reports a cluster that is known to be neither RKE1, RKE2 nor K3s.
func (c *cluster) isForeign() bool {
	return !c.isRKE1() && c.provisioned == nil &&
		(!slices.Contains([]string{"", "imported", "rke2", "k3s"}, c.Driver) || c.Provider != "" && !c.runsRKE2OrK3s())
}

func (c *cluster) runsRKE2OrK3s() bool {
	return c.provisioned != nil || slices.ContainsFunc([]string{c.Driver, c.Provider}, func(s string) bool { return s == "rke2" || s == "k3s" })
}

func (c *Client) cluster(ctx context.Context, id string) (*cluster, error) {
	found := new(cluster)
	if err := c.api.Get(ctx, api.Path("/v3/clusters", id), found); err != nil {
		return nil, fmt.Errorf("reading cluster %s: %w", id, err)
	}
	if found.ID != id {
		return nil, fmt.Errorf("reading cluster %s: the reply is not that cluster; check that api_url is Rancher's", id)
	}
	if found.isAdministrated() || !found.isRKE1() && !found.isForeign() && (found.Driver == "" || found.Driver == "imported") {
		var err error
		found.provisioned, err = c.provisioningOf(ctx, found)
		if err != nil {
			return nil, fmt.Errorf("finding the provisioning Cluster of %s: %w", id, err)
		}
	}
	return found, nil
}

// provisioningOf returns nil for a cluster that Rancher did not provision. It
// tries the likely names first, since a cluster's owner may not list.
func (c *Client) provisioningOf(ctx context.Context, management *cluster) (*provisioningCluster, error) {
	collection := provisioningClusters.In(cmp.Or(management.FleetWorkspaceName, "fleet-default"))
	candidates, err := c.likelyProvisioningClusters(ctx, collection, management)
	if err == nil && len(candidates) == 0 {
		candidates, err = api.ListKube[provisioningCluster](ctx, c.api, collection, url.Values{})
	}
	for _, candidate := range candidates {
		if candidate.Status.ClusterName == management.ID && candidate.Spec.RKEConfig != nil {
			return &candidate, nil
		}
	}
	return nil, err
}

// likelyProvisioningClusters returns the cluster's own, or none. That of a
// provisioned cluster has its display name, and that of an imported one its ID.
func (c *Client) likelyProvisioningClusters(ctx context.Context, collection string, management *cluster) ([]provisioningCluster, error) {
	name := cmp.Or(management.Annotations["objectset.rio.cattle.io/owner-name"], management.Name, management.ID)
	for _, name := range slices.Compact([]string{name, management.ID}) {
		var found provisioningCluster
		err := c.api.Get(ctx, api.Path(collection, name), &found)
		switch {
		case errors.Is(err, wait.ErrNotFound), errors.Is(err, ErrDenied):
		case err != nil:
			return nil, err
		case found.Status.ClusterName == management.ID:
			return []provisioningCluster{found}, nil
		}
	}
	return nil, nil
}

type node struct {
	ID, ClusterID     string
	NodeName, Created string
	Etcd              bool
}

func (c *Client) nodes(ctx context.Context, clusterID string) ([]node, error) {
	nodes, err := api.ListNorman[node](ctx, c.api, "/v3/nodes", clusterID)
	if err != nil {
		return nil, fmt.Errorf("listing the nodes of %s: %w", clusterID, err)
	}
	// Norman ignores a filter that it does not know.
	return slices.DeleteFunc(nodes, func(n node) bool { return n.ClusterID != clusterID }), nil
}

// etcdNodes names the nodes that a backup requested at the given time covers.
func etcdNodes(nodes []node, requested time.Time) []string {
	var names []string
	for _, n := range nodes {
		if n.Etcd && n.NodeName != "" && !parseTime(n.Created).After(requested) {
			names = append(names, n.NodeName)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
