package ranchertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// snapshotRun is what the planner remembers of the generation counter.
type snapshotRun struct {
	generation int64
	phase      string
}

// stepSnapshots moves an RKE2/K3s cluster's operations on by one state each.
func (c *Cluster) stepSnapshots(ctx context.Context) (moved bool, err error) {
	var ready bool
	var hold Stage
	c.locked(func() { ready, hold = c.ready, c.hold })
	if !ready { // requests are deferred without a word
		return false, nil
	}
	steps := []func(context.Context, Stage) (bool, error){c.stepResults, c.stepSaves}
	if c.spec.Kind == Provisioned && !c.Locked() { // The planner needs the lock too.
		steps = append(steps, c.stepCounter)
	}
	for _, step := range steps {
		stepped, err := step(ctx, hold)
		if err != nil {
			return false, err
		}
		moved = moved || stepped
	}
	return moved, nil
}

// stepSaves runs ETCDSnapshotSaves, one at a time.
func (c *Cluster) stepSaves(ctx context.Context, hold Stage) (bool, error) {
	list, err := c.server.client(saves, c.ID).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, err
	}
	var current *unstructured.Unstructured
	for i := range list.Items {
		save := &list.Items[i]
		if paused, _, _ := unstructured.NestedBool(save.Object, "spec", "paused"); paused {
			continue
		}
		switch text(save, "status", "phase") {
		case "InProgress":
			current = save
		case "", "Pending":
			current = cmp.Or(current, save)
		default:
			c.unlock(save)
			if ttl, _, _ := unstructured.NestedInt64(save.Object, "spec", "ttl"); ttl == 0 {
				return true, c.server.client(saves, c.ID).Delete(ctx, save.GetName(), metav1.DeleteOptions{})
			}
		}
	}
	if current == nil {
		return false, nil
	}
	return c.stepSave(ctx, current, hold)
}

// tryLock takes the cluster's Beacon for a save. The local cluster has none, and
// neither has an imported one whose operations are off.
func (c *Cluster) tryLock(save *unstructured.Unstructured) (ok bool) {
	c.locked(func() {
		off := c.spec.Kind == Imported && (c.operationsOff || c.server.opts.OperationsOff)
		ok = c.ID != "local" && !off && (c.lock == "" || c.lock == save.GetUID())
		if ok {
			c.lock = save.GetUID()
		}
	})
	return ok
}

func (c *Cluster) unlock(save *unstructured.Unstructured) {
	c.locked(func() {
		if c.lock == save.GetUID() {
			c.lock = ""
		}
	})
}

// setSaveStatus reports whether the status is new.
func (c *Cluster) setSaveStatus(ctx context.Context, save *unstructured.Unstructured, step string, phase condition) (bool, error) {
	if conditions, _, _ := unstructured.NestedSlice(save.Object, "status", "conditions"); phase.Message != "" &&
		strings.Contains(fmt.Sprint(conditions), phase.Message) {
		return false, nil
	}
	phase.Status, phase.LastUpdateTime = "True", timestamp()
	status := object{"phase": phase.Type, "step": nil, "lastUpdated": timestamp(), "conditions": []condition{phase}}
	if step != "" {
		status["step"] = step
	}
	if phase.Type != "Pending" && phase.Type != "InProgress" {
		c.unlock(save)
	}
	err := c.server.setStatus(ctx, saves, c.ID, save.GetName(), status)
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return true, err
}

// startSave takes the lock first, and then waits for the agents.
func (c *Cluster) startSave(ctx context.Context, save *unstructured.Unstructured) (bool, error) {
	if text(save, "spec", "clusterRef", "apiVersion") != "management.cattle.io/v3" ||
		text(save, "spec", "clusterRef", "kind") != "Cluster" || text(save, "spec", "clusterRef", "name") != c.ID {
		return c.setSaveStatus(ctx, save, "", condition{Type: "Failed", Message: "unsupported clusterRef"})
	}
	if !c.tryLock(save) {
		return false, nil
	}
	var agentMissing bool
	c.locked(func() { agentMissing = c.agentMissing })
	if agentMissing {
		return c.setSaveStatus(ctx, save, "", condition{Type: "Pending", Reason: "WaitingForRegistration", Message: "waiting for system-agents to connect"})
	}
	c.locked(func() { c.taken++ })
	return c.setSaveStatus(ctx, save, "Preflight", condition{Type: "InProgress"})
}

func (c *Cluster) stepSave(ctx context.Context, save *unstructured.Unstructured, hold Stage) (bool, error) {
	set := func(phase, step, message string) (bool, error) {
		return c.setSaveStatus(ctx, save, step, condition{Type: phase, Message: message})
	}
	failing := func(step string) (bool, error) {
		return set("InProgress", step, "Waiting in step "+step+": failing plan for "+c.nodeName(0))
	}
	var skipped bool
	c.locked(func() { skipped = c.skipsSaves })
	stage := cmp.Or(text(save, "status", "step"), text(save, "status", "phase"))
	switch {
	case c.failingSave == save.GetUID(): // The node's plan is not tried again, and never counts as failed.
	case stage == "" && hold != Unprocessed:
		return set("Pending", "", "")
	case stage == "Pending":
		return c.startSave(ctx, save)
	case stage == "Preflight":
		if passes, err := c.passesPreflight(ctx); err != nil {
			return false, err
		} else if !passes {
			return failing(stage)
		}
		return set("InProgress", "Save", "")
	case stage == "Save" && skipped:
		return set("InProgress", "Restart", "")
	case stage == "Save" && hold != Saving:
		result := c.save(cmp.Or(text(save, "spec", "args", "name"), "on-demand"))
		switch result.failure {
		case OperationFails:
			c.failingSave = save.GetUID()
			return failing(stage)
		case OperationAborted:
			return set("Failed", "", result.message)
		case OperationCanceled:
			return set("Canceled", "", result.message)
		default:
			return set("InProgress", "Restart", "")
		}
	case stage == "Restart" && hold != Restarting:
		return set("Succeeded", "", "")
	}
	return false, nil
}

// stepCounter follows spec.rkeConfig.etcdSnapshotCreate. Any change starts a
// snapshot and abandons the one before, even to a request with no generation.
// Removing the request clears the status.
func (c *Cluster) stepCounter(ctx context.Context, hold Stage) (bool, error) {
	cluster, err := c.server.client(clusters, workspace).Get(ctx, c.Name, metav1.GetOptions{})
	if err != nil {
		return false, err
	}
	set := func(run *snapshotRun, message string) (bool, error) {
		ready := condition{Type: "Ready", Status: "True"}
		if message != "" {
			ready = condition{Type: "Ready", Status: "Unknown", Reason: "Waiting", Message: message}
		}
		status := object{"observedGeneration": 1, "conditions": []condition{ready}, "etcdSnapshotCreate": nil, "etcdSnapshotCreatePhase": nil}
		if run != nil {
			status["etcdSnapshotCreate"], status["etcdSnapshotCreatePhase"] = request(run.generation), run.phase
		}
		c.run = run
		return true, c.server.setStatus(ctx, controlPlanes, workspace, c.Name, status)
	}
	asked, requested, _ := unstructured.NestedMap(cluster.Object, "spec", "rkeConfig", "etcdSnapshotCreate")
	generation, _ := asked["generation"].(int64)
	switch {
	case !requested:
		if c.run != nil {
			return set(nil, "")
		}
	case c.run == nil || c.run.generation != generation:
		if hold != Unprocessed {
			c.locked(func() { c.taken++ })
			c.notePlannerWrite()
			return set(&snapshotRun{generation, "Started"}, "waiting for etcd snapshot")
		}
	case c.run.phase == "Started" && hold != Saving:
		result := c.save("on-demand")
		if result.failure.takesNoSnapshot() {
			return set(&snapshotRun{generation, "Failed"}, result.message)
		}
		return set(&snapshotRun{generation, "RestartCluster"}, "waiting for etcd snapshot creation management plane restart")
	case c.run.phase == "RestartCluster" && hold != Restarting:
		return set(&snapshotRun{generation, "Finished"}, "")
	}
	return false, nil
}

// request is a merge patch for an etcdSnapshotCreate. Rancher omits a generation of zero.
func request(generation int64) object {
	if generation == 0 {
		return object{"generation": nil}
	}
	return object{"generation": generation}
}

// snapshotHome returns the namespace of the cluster's ETCDSnapshots and the
// cluster name that they carry.
func (c *Cluster) snapshotHome() (namespace, clusterName string) {
	if c.spec.Kind == Provisioned {
		return workspace, c.Name
	}
	return c.ID, c.ID
}

// save snapshots every etcd node. The results are listed later, by stepResults.
func (c *Cluster) save(prefix string) (result outcome) {
	c.locked(func() { result, c.next = c.next, outcome{} })
	if result.failure.takesNoSnapshot() {
		return result
	}
	// File names hold a time in seconds, and these backups take less than one.
	c.lastFile = max(c.lastFile+1, time.Now().Unix())
	for i := range c.spec.Nodes {
		node := c.nodeName(i)
		name := fmt.Sprintf("%s-%s-%d", prefix, node, c.lastFile)
		local := object{
			"name": name, "nodeName": node, "createdAt": timestamp(), "size": int64(8 << 20), "status": "successful",
			"location": "file:///var/lib/rancher/rke2/server/db/snapshots/" + name,
		}
		upload := object{
			"name": name, "nodeName": "s3", "createdAt": timestamp(), "size": int64(8 << 20), "status": "successful",
			"location": "s3://backups/" + name, "s3": object{"bucket": "backups", "endpoint": "s3.example"},
		}
		if i == c.spec.Nodes-1 {
			switch result.failure {
			case NodeFails:
				local["status"], local["message"], local["size"], upload = "failed", result.message, int64(0), nil
			case EmptyFile:
				local["size"], upload["size"] = int64(0), int64(0)
			case UploadFails:
				upload["status"], upload["message"], upload["size"] = "failed", result.message, int64(0)
			default:
			}
		}
		c.unreported = append(c.unreported, c.snapshotObject(local, "local"))
		if c.spec.S3 && upload != nil {
			c.unreported = append(c.unreported, c.snapshotObject(upload, "s3"))
		}
	}
	return result
}

func (c *Cluster) snapshotObject(file object, storage string) object {
	_, clusterName := c.snapshotHome()
	labels := object{"rke.cattle.io/cluster-name": clusterName}
	if storage == "local" {
		labels["rke.cattle.io/node-name"] = file["nodeName"]
	}
	return object{
		"metadata": object{
			"name":        clusterName + "-" + randomName(10), // real names cannot be parsed either
			"labels":      labels,
			"annotations": object{"etcdsnapshot.rke.io/storage": storage},
		},
		"spec":         object{"clusterName": clusterName},
		"snapshotFile": file,
	}
}

// stepResults lists one result a step, so that results trail the phase.
func (c *Cluster) stepResults(ctx context.Context, hold Stage) (bool, error) {
	if c.Locked() || len(c.unreported) == 0 || len(c.unreported) == 1 && hold == Reporting {
		return false, nil
	}
	namespace, _ := c.snapshotHome()
	if err := c.server.create(ctx, snapshots, namespace, c.unreported[0]); err != nil {
		return false, err
	}
	listed := &unstructured.Unstructured{Object: c.unreported[0]}
	c.unreported = c.unreported[1:]
	return true, c.pruneUploads(ctx, text(listed, "snapshotFile", "name"))
}

// pruneUploads applies the S3 retention to the copies whose names start like
// this file's, from all nodes.
func (c *Cluster) pruneUploads(ctx context.Context, file string) error {
	if c.spec.S3Retention == 0 {
		return nil
	}
	prefix, _, _ := strings.Cut(file, c.Name)
	var uploads []*unstructured.Unstructured
	err := c.eachSnapshot(ctx, func(u *unstructured.Unstructured) error {
		if strings.HasPrefix(text(u, "snapshotFile", "location"), "s3://backups/"+prefix) {
			uploads = append(uploads, u)
		}
		return nil
	})
	takenAt := func(u *unstructured.Unstructured) string {
		name := text(u, "snapshotFile", "name")
		return name[strings.LastIndex(name, "-"):]
	}
	slices.SortFunc(uploads, func(a, b *unstructured.Unstructured) int { return cmp.Compare(takenAt(b), takenAt(a)) })
	for _, u := range uploads[min(c.spec.S3Retention, len(uploads)):] {
		err = errors.Join(err, c.server.client(snapshots, u.GetNamespace()).Delete(ctx, u.GetName(), metav1.DeleteOptions{}))
	}
	return err
}

func text(u *unstructured.Unstructured, path ...string) string {
	s, _, _ := unstructured.NestedString(u.Object, path...)
	return s
}
