package api

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// stream is one watch request, and what it has told. It watches one object, or all
// of a kind and namespace.
type stream struct {
	ref    object.Ref // With no name if it is shared.
	stop   context.CancelFunc
	opened time.Time

	mu       sync.Mutex
	objects  map[string]*unstructured.Unstructured // By name. Nil until it has listed.
	version  string                                // The resourceVersion that objects is from.
	deleted  *unstructured.Unstructured            // The last object that went, as it was then.
	watchers map[string][]*Watcher                 // By name.
	heard    time.Time
	ended    time.Time
	err      error
}

func newStream(ctx context.Context, ref object.Ref) (*stream, context.Context) {
	ctx, stop := context.WithCancel(ctx)
	return &stream{ref: ref, stop: stop, opened: time.Now(), heard: time.Now(), watchers: map[string][]*Watcher{}}, ctx
}

func (c *Client) watchObject(ctx context.Context, from *unstructured.Unstructured) *stream {
	s, ctx := newStream(ctx, object.RefOf(from.Object))
	s.start(Listing{Items: []unstructured.Unstructured{*from}, version: from.GetResourceVersion()})
	go func() { s.end(s.run(ctx, c, from.GetResourceVersion())) }()
	return s
}

func (c *Client) watchCollection(ctx context.Context, of object.Ref) *stream {
	of.Name = ""
	s, ctx := newStream(ctx, of)
	go func() { s.end(s.run(ctx, c, "")) }()
	return s
}

func (s *stream) isShared() bool { return s.ref.Name == "" }

// run takes in events until the watch ends, or sends something that is not an event.
func (s *stream) run(ctx context.Context, c *Client, version string) error {
	k, err := c.AnyKind(ctx, s.ref)
	if err != nil {
		return err
	}
	req := c.collection(http.MethodGet, k, s.ref.Namespace).Param("watch", "true")
	if s.isShared() {
		listing, err := c.ListWith(ctx, k, ListOptions{Namespace: s.ref.Namespace})
		if err != nil {
			return err
		}
		s.start(listing)
		version = listing.version
	} else {
		req.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", s.ref.Name).String())
	}
	events, err := req.Param("resourceVersion", version).Watch(ctx)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		o, ok := event.Object.(*unstructured.Unstructured)
		if !ok || event.Type == watch.Error || o.GetUID() == "" {
			break
		}
		s.record(event.Type, o)
	}
	return nil
}

func (s *stream) start(listing Listing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects, s.version, s.heard = map[string]*unstructured.Unstructured{}, listing.version, time.Now()
	for i := range listing.Items {
		s.objects[listing.Items[i].GetName()] = &listing.Items[i]
	}
	s.notifyAll()
}

func (s *stream) record(event watch.EventType, o *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[o.GetName()], s.version, s.heard = o, o.GetResourceVersion(), time.Now()
	if event == watch.Deleted {
		delete(s.objects, o.GetName())
		s.deleted = o
	}
	for _, w := range s.watchers[o.GetName()] {
		w.notify()
	}
}

func (s *stream) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended, s.err = time.Now(), err
	s.notifyAll()
}

func (s *stream) notifyAll() {
	for _, watchers := range s.watchers {
		for _, w := range watchers {
			w.notify()
		}
	}
}

func (s *stream) join(w *Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[w.ref.Name] = append(s.watchers[w.ref.Name], w)
	if s.isShared() { // It may know more already.
		w.notify()
	}
}

func (s *stream) leave(w *Watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[w.ref.Name] = slices.DeleteFunc(s.watchers[w.ref.Name], func(other *Watcher) bool { return other == w })
	if !s.isShared() {
		s.stop()
	}
}

// lookup returns the newer of known and what the stream has. For an object that is
// gone, it returns the final content or nil.
func (s *stream) lookup(known *unstructured.Unstructured) (o *unstructured.Unstructured, gone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	order, err := resourceversion.CompareResourceVersion(s.version, known.GetResourceVersion())
	o = s.objects[known.GetName()]
	switch {
	case order < 0 || err != nil && s.isShared(): // The stream is behind.
		return known, false
	case o != nil && o.GetUID() == known.GetUID():
		return o, false
	case s.deleted != nil && s.deleted.GetUID() == known.GetUID():
		return s.deleted, true
	}
	return nil, true
}

// hasOrderedVersion is false for an extension server whose versions are not numbers.
func hasOrderedVersion(o *unstructured.Unstructured) bool {
	_, err := resourceversion.CompareResourceVersion(o.GetResourceVersion(), o.GetResourceVersion())
	return err == nil
}

// confirm notes that a read agreed with a silent stream.
func (s *stream) confirm() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = time.Now()
}

type health struct {
	current   bool // It can be trusted without a read.
	ended     bool
	failed    bool // It never worked, so another like it would not either.
	forbidden bool
	age       time.Duration
}

func (s *stream) health() health {
	s.mu.Lock()
	defer s.mu.Unlock()
	ended := !s.ended.IsZero()
	return health{
		current:   !ended && time.Since(s.heard) < resyncAfter,
		ended:     ended,
		failed:    s.objects == nil || s.err != nil || ended && s.ended.Sub(s.opened) < rewatchAfter,
		forbidden: apierrors.IsForbidden(s.err),
		age:       time.Since(s.opened),
	}
}
