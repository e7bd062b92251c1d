package ranchertest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Kind is the way a cluster came to be in Rancher.
type Kind int

// The kinds of cluster.
const (
	RKE1        Kind = iota
	Provisioned      // RKE2, provisioned by Rancher
	Imported         // K3s, imported
	Hosted           // EKS, whose etcd is out of reach
)

// S3SecretKey and S3AccessKey are the S3 credentials of an RKE1 cluster that
// has ClusterSpec.S3.
const (
	S3SecretKey = "stand-in-s3-secret-key"
	S3AccessKey = "stand-in-s3-access-key"
)

// ClusterSpec describes a cluster. The zero value is a ready RKE1 cluster.
type ClusterSpec struct {
	Kind Kind
	// ID is the management cluster ID. The default is random.
	ID string
	// Nodes is the number of etcd nodes. The default is 1. There is always a
	// worker as well.
	Nodes int
	// S3 makes every snapshot be uploaded too.
	S3 bool
	// S3Retention, if set, is how many S3 copies RKE2 and K3s keep of files whose
	// names start alike. Each upload prunes the rest. Only a provisioned cluster
	// tells Rancher the number.
	S3Retention int
	// Provisioning keeps the cluster unready until SetReady.
	Provisioning bool
	// Owner names a user from AddUser who may reach the cluster under /v3.
	Owner string
	// NoBackupConfig leaves an RKE1 cluster without backup configuration:
	// its backups stay "active" and are never taken.
	NoBackupConfig bool
	// NoRecurring turns off an RKE1 cluster's recurring backups: a backup
	// that has to queue never starts.
	NoRecurring bool
}

// Stage is a point at which HoldAt can stall backups.
type Stage int

// The stages of a backup, in order.
const (
	Unprocessed Stage = iota + 1 // requested, but the controller has not looked
	Saving                       // running, with no file yet
	Restarting                   // RKE2/K3s: saved, and restarting the servers
	Reporting                    // RKE2/K3s: finished, but the last result is not listed yet
	Removing                     // RKE1: deleted, but the finalizer remains
)

// Failure is a way for a backup to go wrong. On RKE1 each sets Completed=False.
type Failure int

// The failures. NodeFails, EmptyFile and UploadFails leave an RKE2/K3s operation's
// phase successful.
const (
	OperationFails    Failure = iota + 1 // a node's command fails; a save stays InProgress and keeps the lock
	OperationCanceled                    // the generation counter reports this as Failed
	NodeFails                            // the last node's result is "failed"
	EmptyFile                            // the last node's file has no bytes
	UploadFails                          // its S3 copy is "failed"; on RKE1, state stays "activating"
	OperationAborted                     // a save ends in phase Failed, as when it loses the lock
)

// takesNoSnapshot reports a failure that comes before any file is made.
func (f Failure) takesNoSnapshot() bool {
	return f == OperationFails || f == OperationCanceled || f == OperationAborted
}

type outcome struct {
	failure Failure
	message string
}

// Cluster is a cluster in a Server, and the handle by which a test steers it.
type Cluster struct {
	// ID is the value for cluster_id.
	ID string
	// Name is the display name, and the name of a provisioning Cluster.
	Name string

	server *Server
	spec   ClusterSpec
	wake   chan struct{}

	// Guarded by server.mu.
	ready         bool
	updating      bool
	operationsOff bool
	tokenMissing  bool
	agentMissing  bool
	skipsSaves    bool
	allListed     bool
	lock          types.UID // The save that holds the cluster's Beacon.
	hold          Stage
	next          outcome
	taken         int
	backups       map[string]*etcdBackup
	err           error

	// Owned by the controller's goroutine.
	run         *snapshotRun
	unreported  []object
	failingSave types.UID
	lastFile    int64
}

// AddCluster adds a cluster and starts its controller.
func (s *Server) AddCluster(ctx context.Context, spec ClusterSpec) (*Cluster, error) {
	spec.Nodes = max(spec.Nodes, 1)
	if spec.ID == "" {
		spec.ID = "c-" + randomName(8)
		if spec.Kind == Provisioned {
			spec.ID = "c-m-" + randomName(8)
		}
	}
	c := &Cluster{
		ID: spec.ID, Name: "shop-" + randomName(8),
		server: s, spec: spec, wake: make(chan struct{}, 1),
		ready: !spec.Provisioning, backups: map[string]*etcdBackup{},
	}
	c.notePlannerWrite()
	if c.onKube() {
		if s.kube == nil {
			return nil, errors.New("an RKE2 or K3s cluster needs Options.Kube")
		}
		if err := c.createKubeObjects(ctx); err != nil {
			return nil, fmt.Errorf("adding cluster %s: %w", c.ID, err)
		}
	}
	s.mu.Lock()
	s.clusters[c.ID] = c
	s.mu.Unlock()
	s.controllers.Go(func() { c.control(s.ctx) })
	return c, nil
}

// Remove deletes the cluster from /v3. Its owner gets 403 from then on, and an
// administrator 404.
func (c *Cluster) Remove() { c.change(func() { delete(c.server.clusters, c.ID) }) }

// SetReady ends provisioning.
func (c *Cluster) SetReady() { c.change(func() { c.ready = true }) }

// SetUpdating starts or ends an update, during which the cluster stays Ready.
func (c *Cluster) SetUpdating(updating bool) { c.change(func() { c.updating = updating }) }

// Locked reports whether a save holds the cluster's lock. While one does, no other
// snapshot starts and no new file is listed. Deleting the save does not free the lock.
func (c *Cluster) Locked() (locked bool) {
	c.locked(func() { locked = c.lock != "" })
	return locked
}

// AllListed reports whether every file so far has been listed, and pruned if it is to be.
func (c *Cluster) AllListed() (all bool) {
	c.locked(func() { all = c.allListed })
	return all
}

// HoldAt stalls every backup that reaches the stage, until Resume.
func (c *Cluster) HoldAt(stage Stage) { c.change(func() { c.hold = stage }) }

// Resume undoes HoldAt.
func (c *Cluster) Resume() { c.HoldAt(0) }

// FailNext makes the next backup that is saved go wrong with the message.
func (c *Cluster) FailNext(failure Failure, message string) {
	c.change(func() { c.next = outcome{failure, message} })
}

// Taken counts the backups that the controller has started.
func (c *Cluster) Taken() int {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	return c.taken
}

// Err returns the controller's error, if its latest step failed.
func (c *Cluster) Err() error {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	return c.err
}

func (c *Cluster) onKube() bool { return c.spec.Kind == Provisioned || c.spec.Kind == Imported }

func (c *Cluster) nodeName(i int) string { return fmt.Sprintf("%s-etcd-%d", c.Name, i+1) }

func (c *Cluster) locked(f func()) {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	f()
}

func (c *Cluster) change(f func()) {
	c.locked(f)
	c.poke()
}

func (c *Cluster) poke() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// control takes one step per Options.Step while there is progress to make, and
// otherwise sleeps until poked, so that idle clusters cost nothing.
func (c *Cluster) control(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.wake:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.server.opts.Step):
		}
		var moved bool
		var err error
		if c.onKube() {
			moved, err = c.stepSnapshots(ctx)
		} else {
			c.locked(func() { moved = c.stepEtcdBackups() })
		}
		c.locked(func() { c.err, c.allListed = err, len(c.unreported) == 0 })
		if moved || err != nil {
			c.poke()
		}
	}
}
