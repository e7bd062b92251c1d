package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/wait"
)

// mechanisms returns those that the cluster offers, the best first. For a provisioned
// cluster that is the counter. Rancher 2.15 accepts its saves too, but its nodes can
// skip their commands, so that they succeed with no file.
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
	if target.provisioned != nil {
		offered = append(offered, SnapshotGeneration)
	}
	if *target.offersSaves {
		offered = append(offered, SnapshotSave)
	}
	return offered, nil
}

// MechanismFor looks once at how a new backup of the cluster would be taken. Its
// error has [ErrUnsupported] or a [PermissionError] if that is certain to be refused.
// If the cluster is only being updated, the mechanism comes with the error.
func (c *Client) MechanismFor(ctx context.Context, clusterID string) (Mechanism, error) {
	target, err := c.cluster(ctx, clusterID)
	if errors.Is(err, wait.ErrNotFound) {
		return "", errNoCluster(clusterID)
	} else if err != nil {
		return "", err
	}
	mechanism, err := c.choose(ctx, target)
	if err == nil && mechanism != EtcdBackup {
		h := &handle{client: c, ref: Ref{ClusterID: clusterID}, cluster: target}
		_, err = h.listSnapshots(ctx)
	}
	return mechanism, err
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
		return "", unsupported("Rancher backs up etcd only for RKE2 and K3s clusters, and for RKE1 clusters that it provisioned. "+
			"%s has the driver %q and the provider %q", target.ID, target.Driver, target.Provider)
	case target.ID == "local" && !target.isRKE1():
		return "", unsupported("Rancher takes no etcd snapshots of its own local cluster. Take them on that cluster's nodes")
	case target.RKE1 != nil && target.RKE1.Services.Etcd.BackupConfig == nil:
		return "", unsupported("RKE1 cluster %s has no backup configuration (services.etcd.backup_config), "+
			"so Rancher would accept a backup and never take it", target.ID)
	case ready.Status != "True":
		return "", notYetError(withMessage("cluster "+target.ID+" is not ready", ready.Message))
	case len(offered) == 0:
		return "", unsupported("%s is imported, and Rancher backs up imported RKE2 and K3s clusters only from 2.15 on, "+
			"with the feature imported-day-2-ops", target.ID)
	case offered[0] == EtcdBackup && target.Actions["backupEtcd"] == "":
		return "", unsupported("this Rancher user has no permission for the backupEtcd action on %s", target.ID)
	case offered[0] == EtcdBackup:
		return EtcdBackup, nil
	}

	if err := c.checkOperationsEnabled(ctx, target); err != nil {
		return "", err
	}
	if err := c.checkEtcdNodes(ctx, target); err != nil {
		return "", err
	}
	// Ready stays true during an upgrade. A snapshot would go ahead of it, and install
	// the new version on etcd nodes without draining them.
	if updated := target.Conditions.get("Updated"); target.provisioned != nil && updated.Status != "" && updated.Status != "True" {
		return offered[0], notYetError(withMessage("cluster "+target.ID+" is being updated", updated.Message))
	}
	return offered[0], nil
}

// checkOperationsEnabled refuses an imported cluster whose saves Rancher would delete.
func (c *Client) checkOperationsEnabled(ctx context.Context, target *cluster) error {
	const annotation, settingName = "rancher.io/operations-enabled", "imported-cluster-day2-ops-enabled"
	switch value := target.Annotations[annotation]; {
	case target.provisioned != nil, value == "true":
		return nil
	case value == "false":
		return unsupported("operations are turned off for imported cluster %s. Set its annotation %s to true", target.ID, annotation)
	}
	var setting struct{ Value, Default string }
	err := c.api.Get(ctx, "/v3/settings/"+settingName, &setting)
	switch {
	case errors.Is(err, wait.ErrNotFound), errors.Is(err, ErrDenied): // Then assume the default, which is on.
		return nil
	case err != nil:
		return fmt.Errorf("reading the setting %s: %w", settingName, err)
	case cmp.Or(setting.Value, setting.Default) != "true":
		return unsupported("Rancher's setting %s turns off operations for imported clusters. "+
			"Set it, or the annotation %s of cluster %s, to true", settingName, annotation, target.ID)
	}
	return nil
}

func (c *Client) checkEtcdNodes(ctx context.Context, target *cluster) error {
	nodes, err := c.nodes(ctx, target.ID)
	switch {
	case err != nil:
		return err
	case len(nodes) == 0:
		return notYetError("this Rancher user sees no node of cluster " + target.ID)
	case len(etcdNodes(nodes, c.api.Now())) == 0:
		return unsupported("%s has no etcd node. It may be K3s with SQLite or an external database", target.ID)
	}
	return nil
}
