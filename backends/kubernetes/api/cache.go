package api

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// readCacheTTL covers the moment between Terraform's refresh and plan of a
// resource, or between its last plan and its apply.
const readCacheTTL = 5 * time.Second

// readCache passes what one step saw of an object on to the next, which saves a
// request. It is only for steps that write under a precondition or that write
// nothing: if the read is stale, the write is refused and followed by a real one.
type readCache struct{ reads sync.Map }

// cachedRead is a pointer of its own for each read, so that a timer removes only that one.
type cachedRead struct{ object *unstructured.Unstructured }

// Remember keeps an object, or nil for its absence, for the next [Client.Recall].
// It is dropped after a few seconds: it may be large, or a Secret.
func (c *Client) Remember(ref object.Ref, o *unstructured.Unstructured) {
	read := &cachedRead{o}
	c.cache.reads.Store(ref, read)
	time.AfterFunc(readCacheTTL, func() { c.cache.reads.CompareAndDelete(ref, read) })
}

// Recall returns what was remembered a moment ago, once.
func (c *Client) Recall(ref object.Ref) (o *unstructured.Unstructured, ok bool) {
	stored, _ := c.cache.reads.LoadAndDelete(ref)
	read, ok := stored.(*cachedRead)
	if !ok {
		return nil, false
	}
	return read.object, true
}
