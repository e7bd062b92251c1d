package kubernetes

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

	"terraform-provider-ensure/backends/wait"
)

const (
	// pollInterval paces a wait that has no watch. With one, a poll costs no request.
	pollInterval = 500 * time.Millisecond
	// distrustAfter is how long a watch may be silent before a read checks on it.
	distrustAfter = 15 * time.Second
	// rewatchAfter keeps a watch that breaks at once from doubling the requests.
	rewatchAfter = 5 * time.Second
	maxEvent     = 32 << 20
)

// follower keeps up with one object: by a watch while it can, by reading if not.
type follower struct {
	target *Target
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

// follow starts from an object that was just seen. The caller must close it.
func (t *Target) follow(ctx context.Context, from *unstructured.Unstructured) *follower {
	f := &follower{target: t, uid: string(from.GetUID()), wake: make(chan struct{}, 1), stop: func() {}}
	f.watch(ctx, from)
	return f
}

func (f *follower) close() { f.stop() }

// next returns the object as it is now, or wait.ErrNotFound once it is gone,
// with its final content if that is known.
func (f *follower) next(ctx context.Context) (*unstructured.Unstructured, error) {
	f.mu.Lock()
	w := *f.current
	f.mu.Unlock()
	switch {
	case w.latest == nil:
		return w.final, wait.ErrNotFound
	case !w.broken && time.Since(w.at) < distrustAfter:
		return w.latest, nil
	}

	body, err := f.target.get(ctx)
	if err != nil {
		return nil, err
	}
	object, err := reply{body: body}.object()
	switch {
	case err != nil:
		return nil, err
	case string(object.GetUID()) != f.uid:
		return nil, wait.ErrNotFound
	case !w.broken && object.GetResourceVersion() == w.latest.GetResourceVersion():
		f.update(f.current, func(w *watched) { w.at = time.Now() })
	case !w.forbidden && time.Since(f.watchedAt) > rewatchAfter:
		f.watch(ctx, object)
	}
	return object, nil
}

func (f *follower) update(w *watched, change func(*watched)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(w)
}

// watch replaces the watch by one that starts at an object's version. It opens in
// the background, so that a server that never answers it holds nothing up.
func (f *follower) watch(ctx context.Context, from *unstructured.Unstructured) {
	f.stop()
	ctx, f.stop = context.WithCancel(ctx)
	w := &watched{latest: from, at: time.Now()}
	f.update(w, func(w *watched) { f.current = w })
	f.watchedAt = time.Now()

	client, ref := f.target.client, f.target.ref
	go func() {
		var stream io.ReadCloser
		k, err := client.anyKind(ctx, ref)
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
		f.nudge()
	}()
}

func (f *follower) read(stream io.Reader, w *watched) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxEvent)
	for lines.Scan() {
		var event map[string]any
		if utiljson.Unmarshal(lines.Bytes(), &event) != nil || event["type"] == "ERROR" {
			return
		}
		content, _ := event["object"].(map[string]any)
		object := &unstructured.Unstructured{Object: content}
		if event["type"] == "DELETED" || string(object.GetUID()) != f.uid {
			f.update(w, func(w *watched) {
				if w.latest = nil; string(object.GetUID()) == f.uid {
					w.final = object
				}
			})
			return
		}
		f.update(w, func(w *watched) { w.latest, w.at = object, time.Now() })
		f.nudge()
	}
}

func (f *follower) nudge() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}
