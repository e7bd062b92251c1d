package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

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
			Etcd struct{ BackupConfig *struct{ Enabled *bool } }
		}
	} `json:"rancherKubernetesEngineConfig"`

	provisioned *provisioningCluster
	offersSaves *bool // Once asked.
}

type provisioningCluster struct {
	Metadata kubeMetadata
	Spec     struct {
		RKEConfig *struct {
			Etcd               struct{ S3 *struct{} }
			EtcdSnapshotCreate struct{ Generation int64 }
		}
	}
	Status struct{ ClusterName string }
}

func (c *cluster) isRKE1() bool { return c.RKE1 != nil || c.Driver == "rancherKubernetesEngine" }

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
	administrated := found.Annotations["provisioning.cattle.io/administrated"] == "true"
	if administrated || !found.isRKE1() && !found.isForeign() && (found.Driver == "" || found.Driver == "imported") {
		var err error
		if found.provisioned, err = c.provisioningOf(ctx, found); err != nil {
			return nil, fmt.Errorf("finding the provisioning Cluster of %s: %w", id, err)
		}
	}
	return found, nil
}

// provisioningOf returns nil for a cluster that Rancher did not provision. It
// tries the likely name first, since a cluster's owner may not list.
func (c *Client) provisioningOf(ctx context.Context, management *cluster) (*provisioningCluster, error) {
	collection := provisioningClusters.In(cmp.Or(management.FleetWorkspaceName, "fleet-default"))
	name := cmp.Or(management.Annotations["objectset.rio.cattle.io/owner-name"], management.Name, management.ID)
	candidates := make([]provisioningCluster, 1)
	err := c.api.Get(ctx, api.Path(collection, name), &candidates[0])
	if errors.Is(err, wait.ErrNotFound) || errors.Is(err, ErrDenied) || err == nil && candidates[0].Status.ClusterName != management.ID {
		candidates, err = api.ListKube[provisioningCluster](ctx, c.api, collection, url.Values{})
	}
	for _, candidate := range candidates {
		if candidate.Status.ClusterName == management.ID && candidate.Spec.RKEConfig != nil {
			return &candidate, nil
		}
	}
	return nil, err
}

// mechanisms returns those that the cluster offers, the best first.
func (c *Client) mechanisms(ctx context.Context, target *cluster) ([]Mechanism, error) {
	if target.isRKE1() {
		return []Mechanism{EtcdBackup}, nil
	}
	if !target.runsRKE2OrK3s() {
		return nil, nil
	}
	if target.offersSaves == nil {
		served, err := c.api.Serves(ctx, snapshotSaves)
		if err != nil {
			return nil, err
		}
		target.offersSaves = &served
	}
	var offered []Mechanism
	if *target.offersSaves {
		offered = append(offered, SnapshotSave)
	}
	if target.provisioned != nil {
		offered = append(offered, SnapshotGeneration)
	}
	return offered, nil
}

// MechanismFor looks once at how a new backup of the cluster would be taken. Its
// error has [ErrUnsupported] if that is certain to be refused.
func (c *Client) MechanismFor(ctx context.Context, clusterID string) (Mechanism, error) {
	target, err := c.cluster(ctx, clusterID)
	if errors.Is(err, wait.ErrNotFound) {
		return "", errNoCluster(clusterID)
	} else if err != nil {
		return "", err
	}
	return c.choose(ctx, target)
}

func errNoCluster(id string) error { return unsupported("Rancher has no cluster %s", id) }

// choose returns the mechanism for a new backup, or why there can be none, or
// none yet.
func (c *Client) choose(ctx context.Context, target *cluster) (Mechanism, error) {
	offered, err := c.mechanisms(ctx, target)
	ready := target.Conditions.get("Ready")
	switch {
	case err != nil:
		return "", err
	case target.isForeign(), ready.Status == "True" && !target.isRKE1() && !target.runsRKE2OrK3s():
		return "", unsupported("Rancher backs up etcd only for RKE1, RKE2 and K3s, and %s is of kind %q",
			target.ID, cmp.Or(target.Provider, target.Driver))
	case target.RKE1 != nil && target.RKE1.Services.Etcd.BackupConfig == nil:
		return "", unsupported("RKE1 cluster %s has no backup configuration (services.etcd.backup_config), "+
			"so Rancher would accept a backup and never take it", target.ID)
	case ready.Status != "True":
		return "", notYetError(withMessage("cluster "+target.ID+" is not ready", ready.Message))
	case len(offered) == 0:
		return "", unsupported("%s is imported, and Rancher backs up imported RKE2 and K3s clusters only from 2.15 on, "+
			"with the feature imported-day-2-ops", target.ID)
	case offered[0] == EtcdBackup && target.Actions["backupEtcd"] == "":
		return "", unsupported("Rancher does not offer this user the backupEtcd action on %s", target.ID)
	case offered[0] == EtcdBackup:
		return EtcdBackup, nil
	}

	nodes, err := c.nodes(ctx, target.ID)
	switch {
	case err != nil:
		return "", err
	case len(nodes) == 0:
		return "", notYetError("Rancher shows this user no node of cluster " + target.ID)
	case len(etcdNodes(nodes, c.api.Now())) == 0:
		return "", unsupported("%s has no etcd node, as when K3s runs on SQLite or an external database", target.ID)
	}
	return offered[0], nil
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
