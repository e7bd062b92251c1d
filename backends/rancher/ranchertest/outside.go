package ranchertest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
)

// This file is what somebody other than the provider can do to a cluster.

// Backup is an etcdBackup or an ETCDSnapshotSave as the server holds it.
type Backup struct {
	UID         string
	Labels      map[string]string
	Annotations map[string]string
	// Manual is an etcdBackup's field of that name.
	Manual bool
	// Ended reports that the operation is over, well or badly.
	Ended bool
}

// Request asks for a named backup as another tool would: an etcdBackup that is
// not manual, or a kept ETCDSnapshotSave whose files start with the name.
func (c *Cluster) Request(ctx context.Context, name string, labels map[string]string) error {
	if !c.onKube() {
		var err error
		c.locked(func() {
			if c.backups[name] != nil {
				err = fmt.Errorf("backup %s exists", name)
				return
			}
			c.addBackup(&etcdBackup{Name: name, Labels: maps.Clone(labels)}, admin)
		})
		return err
	}
	defer c.poke()
	return c.server.create(ctx, saves, c.ID, object{
		"metadata": object{"name": name, "labels": labels},
		"spec": object{
			"clusterRef": object{"apiVersion": "management.cattle.io/v3", "kind": "Cluster", "name": c.ID},
			"args":       object{"name": name},
			"ttl":        int64(-1),
		},
	})
}

// Take is Request followed by a wait for the operation to end.
func (c *Cluster) Take(ctx context.Context, name string, labels map[string]string) error {
	if err := c.Request(ctx, name, labels); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, c.server.opts.Step, time.Minute, false, func(ctx context.Context) (bool, error) {
		all, err := c.Backups(ctx)
		return all[name].Ended, err
	})
}

// Backups returns the cluster's etcdBackups or ETCDSnapshotSaves by name.
func (c *Cluster) Backups(ctx context.Context) (map[string]Backup, error) {
	all := map[string]Backup{}
	if !c.onKube() {
		c.locked(func() {
			for name, b := range c.backups {
				all[name] = Backup{
					UID: b.UUID, Labels: maps.Clone(b.Labels), Annotations: maps.Clone(b.Annotations),
					Manual: b.Manual, Ended: b.completed() == "True" || b.completed() == "False",
				}
			}
		})
		return all, nil
	}
	list, err := c.server.client(saves, c.ID).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		save := &list.Items[i]
		phase := text(save, "status", "phase")
		all[save.GetName()] = Backup{
			UID: string(save.GetUID()), Labels: save.GetLabels(), Annotations: save.GetAnnotations(),
			Ended: phase == "Succeeded" || phase == "Failed" || phase == "Canceled",
		}
	}
	return all, nil
}

// SetLabels replaces the labels of an etcdBackup or ETCDSnapshotSave.
func (c *Cluster) SetLabels(ctx context.Context, name string, labels map[string]string) error {
	if !c.onKube() {
		err := fmt.Errorf("backup %s does not exist", name)
		c.locked(func() {
			if b := c.backups[name]; b != nil {
				b.Labels, err = maps.Clone(labels), nil
			}
		})
		return err
	}
	save, err := c.server.client(saves, c.ID).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	save.SetLabels(labels)
	_, err = c.server.client(saves, c.ID).Update(ctx, save, metav1.UpdateOptions{})
	return err
}

// Delete removes an etcdBackup or ETCDSnapshotSave at once.
func (c *Cluster) Delete(ctx context.Context, name string) error {
	if !c.onKube() {
		c.change(func() { delete(c.backups, name) })
		return nil
	}
	return c.server.client(saves, c.ID).Delete(ctx, name, metav1.DeleteOptions{})
}

// DisableOperations sets an imported cluster's annotation
// rancher.io/operations-enabled to false. Rancher then deletes all its saves.
func (c *Cluster) DisableOperations(ctx context.Context) error {
	c.change(func() { c.operationsOff = true })
	return c.server.client(saves, c.ID).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
}

// Files returns the name of the file in each of the cluster's ETCDSnapshots.
func (c *Cluster) Files(ctx context.Context) ([]string, error) {
	var names []string
	err := c.eachSnapshot(ctx, func(u *unstructured.Unstructured) error {
		names = append(names, text(u, "snapshotFile", "name"))
		return nil
	})
	return names, err
}

// DeleteFiles deletes the snapshot files whose names start with prefix, as
// `rke2 etcd-snapshot delete` on each node would.
func (c *Cluster) DeleteFiles(ctx context.Context, prefix string) error {
	return c.eachSnapshot(ctx, func(u *unstructured.Unstructured) error {
		if !strings.HasPrefix(text(u, "snapshotFile", "name"), prefix) {
			return nil
		}
		return c.server.client(snapshots, u.GetNamespace()).Delete(ctx, u.GetName(), metav1.DeleteOptions{})
	})
}

// PruneBySchedule leaves what is left of today's files after enough scheduled
// snapshots. Their retention goes by a plain prefix, so it takes other files too.
func (c *Cluster) PruneBySchedule(ctx context.Context) error {
	return c.DeleteFiles(ctx, "etcd-snapshot")
}

func (c *Cluster) eachSnapshot(ctx context.Context, f func(*unstructured.Unstructured) error) error {
	if !c.onKube() {
		return errors.New("only RKE2 and K3s clusters have ETCDSnapshots")
	}
	namespace, clusterName := c.snapshotHome()
	list, err := c.server.client(snapshots, namespace).List(ctx, metav1.ListOptions{LabelSelector: "rke.cattle.io/cluster-name=" + clusterName})
	if err != nil {
		return err
	}
	for i := range list.Items {
		if err := f(&list.Items[i]); err != nil {
			return err
		}
	}
	return nil
}

// Counter returns a provisioned cluster's snapshot generation (0 if unset) and
// the annotations of its provisioning Cluster.
func (c *Cluster) Counter(ctx context.Context) (generation int64, annotations map[string]string, err error) {
	u, err := c.server.client(clusters, workspace).Get(ctx, c.Name, metav1.GetOptions{})
	if err != nil {
		return 0, nil, err
	}
	generation, _, _ = unstructured.NestedInt64(u.Object, "spec", "rkeConfig", "etcdSnapshotCreate", "generation")
	return generation, u.GetAnnotations(), nil
}

// SetGeneration sets the snapshot generation as Rancher's UI does. Zero removes
// it, as rancher2_cluster_v2 does without ignore_changes.
func (c *Cluster) SetGeneration(ctx context.Context, generation int64) error {
	defer c.poke()
	config := object{"etcdSnapshotCreate": nil}
	if generation != 0 {
		config["etcdSnapshotCreate"] = object{"generation": generation}
	}
	return c.server.patch(ctx, clusters, workspace, c.Name, object{"spec": object{"rkeConfig": config}})
}

// SetEmptyRequest writes a request with no generation, as rancher2_cluster_v2 does
// for generation = 0.
func (c *Cluster) SetEmptyRequest(ctx context.Context) error {
	defer c.poke()
	return c.server.patch(ctx, clusters, workspace, c.Name, object{"spec": object{"rkeConfig": object{"etcdSnapshotCreate": request(0)}}})
}

// SetAnnotations replaces the annotations of the provisioning Cluster, as a
// tool that writes the whole object does.
func (c *Cluster) SetAnnotations(ctx context.Context, annotations map[string]string) error {
	u, err := c.server.client(clusters, workspace).Get(ctx, c.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	u.SetAnnotations(annotations)
	_, err = c.server.client(clusters, workspace).Update(ctx, u, metav1.UpdateOptions{})
	return err
}
