package apply_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func TestObserveMany(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		verbs         []string
		others, reads int
	}{
		"one list":              {[]string{"get", "list"}, 0, 0},
		"listing is forbidden":  {[]string{"get"}, 0, 3},
		"the namespace is full": {[]string{"get", "list"}, 100, 2}, // The list ends after "a".
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.ensure("v1 ConfigMap a data: {k: v}")
			s.ensure("v1 ConfigMap z")
			for i := range c.others {
				s.ensure(fmt.Sprintf("v1 ConfigMap other-%d", i))
			}
			s.connect(s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", c.verbs...)))
			var refs []object.Ref
			for _, name := range []string{"a", "z", "absent"} {
				refs = append(refs, object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: name})
			}
			listed := s.client.ObserveMany(t.Context(), refs)
			var found []string
			for _, ref := range refs {
				live, ok := listed[ref]
				if !ok {
					var err error
					live, err = s.client.Observe(t.Context(), ref)
					s.must(err)
				}
				if live.Exists() {
					found = append(found, fmt.Sprint(live.Object.GetKind(), " ", live.Content()["data"]))
				}
			}
			reads := faults.On("GET", "/configmaps/")
			if got := strings.Join(found, ", "); got != "ConfigMap map[k:v], ConfigMap <nil>" || s.proxy.Count(reads) != c.reads {
				t.Errorf("found %s with %v", got, s.proxy.Requests())
			}
		})
	}
}

func TestManyWaitsShareAWatch(t *testing.T) {
	t.Parallel()
	const waits = 20
	for name, c := range map[string]struct {
		verbs       []string
		mostWatches int
	}{
		"shared":               {[]string{"*"}, 5},
		"listing is forbidden": {[]string{"get", "create", "watch"}, waits},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSubject(t)
			s.connect(s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", c.verbs...)))
			s.options.Goal.Fields = map[string]string{"metadata.labels.done": "yes"}
			var all errgroup.Group
			start := time.Now()
			for i := range waits {
				ctx, waiting := context.WithCancel(t.Context())
				resource := s.resource(s.declare(fmt.Sprintf("v1 ConfigMap c%d", i)).content)
				all.Go(func() error {
					defer waiting()
					_, err := resource.Create(wait.WithProgress(t.Context(), func(string) { waiting() }))
					return err
				})
				<-ctx.Done()
			}
			s.kubectl("delete", "configmap/c19")
			s.kubectl("label", "configmaps", "--all", "done=yes")
			expectError(t, all.Wait(), "someone deleted it")
			rounds := 1 + int(time.Since(start)/(15*time.Second)) // A watch that is silent for this long is checked.
			watches, reads := s.proxy.Count(faults.Watches), s.proxy.Count(faults.On("GET", "/configmaps/"))
			if watches > rounds*c.mostWatches || reads > rounds*waits {
				t.Errorf("%d watches and %d reads", watches, reads)
			}
		})
	}
}

func TestWaitsInASeriesShareAWatch(t *testing.T) {
	s := newSubject(t)
	configMaps := s.cluster.Dynamic.Resource(schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}).Namespace(s.ns)
	for i := range 20 {
		content := s.declare(fmt.Sprintf("v1 ConfigMap c%d", i)).content
		o, err := configMaps.Create(t.Context(), &unstructured.Unstructured{Object: content}, metav1.CreateOptions{})
		if err != nil {
			t.Fatal(err)
		}
		watcher := s.client.API.Watch(t.Context(), o)
		if err := configMaps.Delete(t.Context(), o.GetName(), metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		for _, err := watcher.Next(t.Context()); !errors.Is(err, wait.ErrNotFound); _, err = watcher.Next(t.Context()) {
			<-watcher.Wake()
		}
		watcher.Close()
	}
	if watches := s.proxy.Count(faults.Watches); watches > 5 {
		t.Errorf("%d watches", watches)
	}
}

func TestLookup(t *testing.T) {
	s := newSubject(t)
	ref := object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns, Name: "late"}
	for _, absent := range []object.Ref{ref, {APIVersion: "none.example.com/v1", Kind: "Widget", Name: "w"}} {
		if _, err := s.client.Lookup(t.Context(), apply.Query{Ref: absent, WaitFor: "Ready"}); !errors.Is(err, wait.ErrNotFound) {
			t.Errorf("%s: got %v", absent, err)
		}
	}

	query := apply.Query{Ref: ref, WaitForObject: true, WaitForFields: map[string]string{"data.phase": "^up$"}}
	found, err := s.client.Lookup(wait.WithProgress(t.Context(), func(line string) {
		phase := map[bool]string{true: "starting", false: "up"}[strings.Contains(line, "does not exist")]
		s.cluster.Apply(t, s.ns, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: late}, data: {phase: "+phase+"}}")
	}), query)
	if err != nil || found.Fields["data.phase"] != "up" {
		t.Errorf("got %v, %v", found.Fields, err)
	}

	s.connect(s.cluster.User(t, s.ns))
	_, err = s.client.Lookup(t.Context(), query)
	expectError(t, err, "forbidden")
}

// Otherwise a few large objects would be over the limit for one reply.
func TestListDoesNotReadTheObjectsContent(t *testing.T) {
	s := newSubject(t)
	listed := s.declare("v1 ConfigMap listed")
	listed.content["data"] = map[string]any{"k": "the content"}
	s.must(listed.create(t.Context()))
	s.proxy.ClearLog()
	s.proxy.Always(faults.Any, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reply := httptest.NewRecorder()
		r.Header.Del("Accept-Encoding")
		next.ServeHTTP(reply, r)
		expectText(t, reply.Body.String(), "listed", "!the content")
		faults.Reply(reply.Code, reply.Header().Get("Content-Type"), reply.Body.String())(w, r, nil)
	})
	refs, err := s.client.List(t.Context(), object.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: s.ns}, "")
	if err != nil || len(refs) != 1 || refs[0].String() != "ConfigMap "+s.ns+"/listed" || s.proxy.Count() != 1 {
		t.Errorf("got %v, %v, with %d requests", refs, err, s.proxy.Count())
	}
}
