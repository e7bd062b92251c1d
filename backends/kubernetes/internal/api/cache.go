package api

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// readCacheTTL covers the moment between Terraform's refresh and plan of a
// resource, or between its last plan and its apply.
const readCacheTTL = 5 * time.Second

// readCache passes what one step saw of an object on to the next, which saves a
// request. It is only for steps that write under a precondition or that write
// nothing: if the read is stale, the write is refused and followed by a real one.
type readCache struct{ reads sync.Map }

type cachedRead struct {
	at     time.Time
	object *unstructured.Unstructured
}

// Remember keeps an object, or nil for its absence, for the next [Client.Recall].
func (c *Client) Remember(ref object.Ref, o *unstructured.Unstructured) {
	c.cache.reads.Store(ref, cachedRead{time.Now(), o})
}

// Recall returns what was remembered a moment ago, once.
func (c *Client) Recall(ref object.Ref) (o *unstructured.Unstructured, ok bool) {
	stored, _ := c.cache.reads.LoadAndDelete(ref)
	read, ok := stored.(cachedRead)
	return read.object, ok && time.Since(read.at) < readCacheTTL
}
