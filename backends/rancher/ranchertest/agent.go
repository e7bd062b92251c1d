package ranchertest

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file is the system agent, which runs Rancher's plans on each node.

// SetTokenMissing says whether the first etcd node of an imported cluster lacks the
// token that a save's preflight plan looks for.
func (c *Cluster) SetTokenMissing(missing bool) { c.change(func() { c.tokenMissing = missing }) }

// SetAgentMissing says whether a node has no agent. A save then takes the cluster's
// lock and stays Pending.
func (c *Cluster) SetAgentMissing(missing bool) { c.change(func() { c.agentMissing = missing }) }

func (c *Cluster) planSecret() string { return c.nodeName(0) + "-machine-plan" }

func (c *Cluster) createPlanSecret(ctx context.Context) error {
	return c.server.create(ctx, secrets, c.ID, object{
		"metadata": object{"name": c.planSecret(), "labels": object{"rke.cattle.io/etcd-role": "true"}},
		"type":     "rke.cattle.io/machine-plan",
	})
}

// passesPreflight runs the preflight plan, unless the node's Secret says that it has
// failed before. Every save has the same plan, so a failure outlives its save.
func (c *Cluster) passesPreflight(ctx context.Context) (bool, error) {
	if c.spec.Kind != Imported {
		return true, nil
	}
	secret, err := c.server.client(secrets, c.ID).Get(ctx, c.planSecret(), metav1.GetOptions{})
	if err != nil || text(secret, "data", "failure-count") != "" && text(secret, "data", "failed-checksum") != "" {
		return false, err
	}
	var tokenMissing bool
	c.locked(func() { tokenMissing = c.tokenMissing })
	if !tokenMissing {
		return true, nil
	}
	failure := object{"failure-count": []byte("1"), "failed-checksum": []byte("preflight")}
	return false, c.server.patch(ctx, secrets, c.ID, c.planSecret(), object{"data": failure})
}

// notePlannerWrite is for each plan that Rancher's planner gives a provisioned
// cluster. From 2.15 it sets plan-state, and the agent then runs a plan only while
// that is pending. A save never sets it, so its commands are skipped, and succeed.
func (c *Cluster) notePlannerWrite() {
	c.locked(func() { c.skipsSaves = c.spec.Kind == Provisioned && c.server.version >= V2_15 })
}
