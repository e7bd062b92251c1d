// Package rancher takes named etcd backups of the clusters that Rancher manages.
//
// Rancher has three ways to ask for one, each a [Mechanism]. [Client.Backup]
// hides them behind the verbs of package adopt.
package rancher

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"terraform-provider-ensure/backends/rancher/internal/api"
)

// Config says how to reach Rancher.
type Config = api.Config

// Client is a connection to one Rancher. It is safe for concurrent use.
type Client struct {
	api    *api.Client
	shared sync.Map // A *clusterMemory for each cluster ID.
}

// clusterMemory is what the backups of one cluster share within a run.
type clusterMemory struct {
	// saveTurn is held from the look for other saves until ours is created.
	saveTurn *semaphore.Weighted
	// initial is the provisioning Cluster before this run's first request of a
	// snapshot. It is nil until then.
	initial atomic.Pointer[provisioningCluster]
}

func (c *Client) memoryOf(clusterID string) *clusterMemory {
	stored, _ := c.shared.LoadOrStore(clusterID, &clusterMemory{saveTurn: semaphore.NewWeighted(1)})
	memory, _ := stored.(*clusterMemory)
	return memory
}

// NewClient checks the configuration. It contacts nothing.
func NewClient(config Config) (*Client, error) {
	client, err := api.New(config)
	if err != nil {
		return nil, err
	}
	return &Client{api: client}, nil
}
