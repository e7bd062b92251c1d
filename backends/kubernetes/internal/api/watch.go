package api

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
	"terraform-provider-ensure/backends/wait"
)

const (
	// PollInterval paces a wait that has no watch. With one, a poll costs no request.
	PollInterval = 500 * time.Millisecond
	// resyncAfter is how long a watch may be silent before a read checks on it.
	resyncAfter = 15 * time.Second
	// rewatchAfter keeps a watch that breaks at once from doubling the requests.
	rewatchAfter = 5 * time.Second
	maxEvent     = 32 << 20
)

// Watcher keeps up with one object: by a watch while it can, by reading if not.
type Watcher struct {
	client *Client
	ref    object.Ref
	uid    string
	wake   chan struct{}

	watchedAt time.Time
	stop      context.CancelFunc

	mu      sync.Mutex
	current *watched
}

// watched is what one watch has told.
type watched struct {
	latest    *unstructured.Unstructured // Nil once the object is gone.
	final     *unstructured.Unstructured // As it was when it went, if the watch saw that.
	at        time.Time
	broken    bool
	forbidden bool
}

// Watch starts from an object that was just seen. The caller must close the watcher.
func (c *Client) Watch(ctx context.Context, from *unstructured.Unstructured) *Watcher {
	f := &Watcher{client: c, ref: object.RefOf(from.Object), uid: string(from.GetUID()), wake: make(chan struct{}, 1), stop: func() {}}
	f.watch(ctx, from)
	return f
}

// Wake gets a value whenever [Watcher.Next] has news.
func (f *Watcher) Wake() <-chan struct{} { return f.wake }

// Close ends the watch.
func (f *Watcher) Close() { f.stop() }

// Next returns the object as it is now, or wait.ErrNotFound once it is gone,
// with its final content if that is known.
func (f *Watcher) Next(ctx context.Context) (*unstructured.Unstructured, error) {
	f.mu.Lock()
	w := *f.current
	f.mu.Unlock()
	switch {
	case w.latest == nil:
		return w.final, wait.ErrNotFound
	case !w.broken && time.Since(w.at) < resyncAfter:
		return w.latest, nil
	}

	o, err := f.client.Get(ctx, f.ref)
	switch {
	case err != nil:
		return nil, err
	case string(o.GetUID()) != f.uid:
		return nil, wait.ErrNotFound
	case !w.broken && o.GetResourceVersion() == w.latest.GetResourceVersion():
		f.update(f.current, func(w *watched) { w.at = time.Now() })
	case !w.forbidden && time.Since(f.watchedAt) > rewatchAfter:
		f.watch(ctx, o)
	}
	return o, nil
}

func (f *Watcher) update(w *watched, change func(*watched)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(w)
}

// watch replaces the watch by one that starts at an object's version. It opens in
// the background, so that a server that never answers it holds nothing up.
func (f *Watcher) watch(ctx context.Context, from *unstructured.Unstructured) {
	f.stop()
	ctx, f.stop = context.WithCancel(ctx)
	w := &watched{latest: from, at: time.Now()}
	f.update(w, func(w *watched) { f.current = w })
	f.watchedAt = time.Now()

	client, ref := f.client, f.ref
	go func() {
		var stream io.ReadCloser
		k, err := client.AnyKind(ctx, ref)
		if err == nil {
			stream, err = client.collection(http.MethodGet, k, ref.Namespace).Param("watch", "true").
				Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", ref.Name).String()).
				Param("resourceVersion", from.GetResourceVersion()).Stream(ctx)
		}
		if err == nil {
			f.read(stream, w)
			_ = stream.Close()
		}
		f.update(w, func(w *watched) { w.broken, w.forbidden = true, apierrors.IsForbidden(err) })
		f.notify()
	}()
}

func (f *Watcher) read(stream io.Reader, w *watched) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEvent)
	for lines.Scan() {
		var event map[string]any
		if utiljson.Unmarshal(lines.Bytes(), &event) != nil || event["type"] == "ERROR" {
			return
		}
		content, _ := event["object"].(map[string]any)
		o := &unstructured.Unstructured{Object: content}
		if event["type"] == "DELETED" || string(o.GetUID()) != f.uid {
			f.update(w, func(w *watched) {
				if w.latest = nil; string(o.GetUID()) == f.uid {
					w.final = o
				}
			})
			return
		}
		f.update(w, func(w *watched) { w.latest, w.at = o, time.Now() })
		f.notify()
	}
}

func (f *Watcher) notify() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}
