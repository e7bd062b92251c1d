package api

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// PollInterval paces a wait that has no watch. With one, a poll costs no request.
	PollInterval = 500 * time.Millisecond
	// resyncAfter is how long a watch may be silent before a read checks on it.
	resyncAfter = 15 * time.Second
	// rewatchAfter keeps a watch that breaks at once from doubling the requests.
	rewatchAfter = 5 * time.Second

	// ownWatches is how many waits of a series, on one kind and namespace, each watch their own
	// object. The rest share one watch, which costs a list and also hears of all other objects.
	ownWatches = 4
	// seriesGap is how long after the last wait a series ends, and its shared watch with it.
	seriesGap = 2 * time.Second
)

// watchTable knows the waits on each kind and namespace.
type watchTable struct {
	mu     sync.Mutex
	groups map[object.Ref]*watchGroup // The Ref has no name.
}

type watchGroup struct {
	open, begun int     // Waits of this series.
	shared      *stream // The latest, which may have ended.
}

// Watcher keeps up with one object: by a watch while it can, by reading if not.
type Watcher struct {
	client *Client
	ref    object.Ref
	group  *watchGroup
	wake   chan struct{}

	last   *unstructured.Unstructured
	stream *stream
}

// Watch starts from an object that was just seen. The caller must close the watcher.
func (c *Client) Watch(ctx context.Context, from *unstructured.Unstructured) *Watcher {
	w := &Watcher{client: c, ref: object.RefOf(from.Object), wake: make(chan struct{}, 1), last: from}
	key := w.ref
	key.Name = ""

	c.watches.mu.Lock()
	if c.watches.groups == nil {
		c.watches.groups = map[object.Ref]*watchGroup{}
	}
	if c.watches.groups[key] == nil {
		c.watches.groups[key] = &watchGroup{}
	}
	w.group = c.watches.groups[key]
	w.group.open++
	w.group.begun++
	c.watches.mu.Unlock()

	w.follow(ctx)
	return w
}

// Wake gets a value whenever [Watcher.Next] has news.
func (w *Watcher) Wake() <-chan struct{} { return w.wake }

// Close ends the watch.
func (w *Watcher) Close() {
	w.stream.leave(w)
	table, group := &w.client.watches, w.group
	table.mu.Lock()
	defer table.mu.Unlock()
	if group.open--; group.open > 0 {
		return
	}
	begun := group.begun
	time.AfterFunc(seriesGap, func() {
		table.mu.Lock()
		defer table.mu.Unlock()
		if group.open > 0 || group.begun != begun {
			return
		}
		if group.shared != nil {
			group.shared.stop()
		}
		*group = watchGroup{}
	})
}

// Next returns the object as it is now, or wait.ErrNotFound once it is gone,
// with its final content if that is known.
func (w *Watcher) Next(ctx context.Context) (*unstructured.Unstructured, error) {
	o, gone := w.stream.lookup(w.last)
	if gone {
		return o, wait.ErrNotFound
	}
	w.last = o
	health := w.stream.health()
	if health.current {
		return o, nil
	}
	if w.stream.isShared() { // One new list serves every wait. If that cannot work, each watches alone.
		w.follow(ctx)
		return o, nil
	}

	read, err := w.client.Get(ctx, w.ref)
	if err != nil {
		return nil, err
	}
	if read.GetUID() != o.GetUID() {
		return nil, wait.ErrNotFound
	}
	w.last = read
	switch {
	case !health.ended && read.GetResourceVersion() == o.GetResourceVersion():
		w.stream.confirm()
	case !health.forbidden && health.age > rewatchAfter:
		w.follow(ctx)
	}
	return read, nil
}

// follow moves to a new stream, which opens in the background so that a server that
// never answers it holds nothing up.
func (w *Watcher) follow(ctx context.Context) {
	if w.stream != nil {
		w.stream.leave(w)
	}
	w.stream = w.sharedStream(ctx)
	if w.stream == nil {
		w.stream = w.client.watchObject(ctx, w.last)
	}
	w.stream.join(w)
}

// sharedStream returns the watch of the whole kind and namespace, or nil if this
// wait should have its own.
func (w *Watcher) sharedStream(ctx context.Context) *stream {
	// A Job with a time to live may be gone before a list. Only its own watch tells how it ended.
	if object.Get(w.last.Object, "spec", "ttlSecondsAfterFinished") != nil || !hasOrderedVersion(w.last) {
		return nil
	}
	w.client.watches.mu.Lock()
	defer w.client.watches.mu.Unlock()
	group := w.group
	if group.shared != nil {
		switch health := group.shared.health(); {
		case health.current:
			return group.shared
		case health.failed:
			return nil
		}
		group.shared.stop()
	}
	group.shared = nil
	if group.begun > ownWatches {
		group.shared = w.client.watchCollection(context.WithoutCancel(ctx), w.ref)
	}
	return group.shared
}

func (w *Watcher) notify() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
