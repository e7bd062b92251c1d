package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// Desired is what a resource wants of its object.
type Desired struct {
	// Content is the declared object, as decoded JSON. It needs an apiVersion, a
	// kind, and a name or generateName; the rest may be partial.
	Content map[string]any
	// Prior is Content as it was last applied or refreshed. What it has and Content
	// lacks is removed. With none, an update keeps such fields, as an adoption does.
	Prior       map[string]any
	Adjustments Adjustments // From the last write.

	// CreateOnly paths are written only where the object has no value yet.
	CreateOnly, PriorCreateOnly []Path
	// Prune removes, at adoption, what the previous deployer set.
	Prune bool
	// PreventRestart refuses a write that would replace running pods.
	PreventRestart bool

	// Wait says whether Ready waits. WaitFor, if set, is the condition that it waits for.
	Wait    bool
	WaitFor string
	// Grace is how long a pod may back off before the wait fails.
	Grace time.Duration
	// WasReady says that Prior was seen ready, so that an update that leaves the
	// spec alone need not wait.
	WasReady bool

	// Hurried lets the first Find use what a plan or refresh saw a moment ago. It is
	// for a target that goes on to write, or to preview.
	Hurried bool
	// Warn, if set, receives the server's warnings and ours.
	Warn func(summary, detail string)
	// Line, if set, returns the line of the user's text that declares a field, or 0.
	// The path is in any of the server's spellings.
	Line func(path string) int
}

// Live is an object as it was found or written.
type Live struct {
	object *unstructured.Unstructured
	target *Target
	// Ready says that the object is ready, or that a write had no reason to ask.
	Ready bool
}

// Ref returns the object's name.
func (l Live) Ref() Ref { return RefOf(l.object.Object) }

// Object returns the whole object, which must not be changed.
func (l Live) Object() *unstructured.Unstructured { return l.object }

// Drift compares the object with [Desired.Content].
func (l Live) Drift() Drift {
	t := l.target
	d := drift(t.declared, l.object, t.desired.CreateOnly, t.desired.Adjustments)
	// The namespace goes back to how it was declared: perhaps not at all.
	if metadata, ok := d.Content["metadata"].(map[string]any); ok {
		if metadata["namespace"] = RefOf(t.desired.Content).Namespace; metadata["namespace"] == "" {
			delete(metadata, "namespace")
		}
	}
	d.Content = maskSecret(t.ref, t.desired.Content, d.Content)
	return d
}

// Target is the verbs for one object. It serves one operation of one resource.
type Target struct {
	client          *Client
	ref             Ref
	key             string
	desired         Desired
	declared, prior map[string]any // As the server would read them.

	sent      map[string]any             // What the last apply sent.
	stored    *unstructured.Unstructured // The object as the write left it.
	sentClaim string                     // The claim of a create that may have got through.
	settled   int64                      // The generation that an update found, if it has no need to wait.
	updates   int
}

var _ adopt.Backend[Live] = (*Target)(nil)

// Target binds the verbs to an object. It asks once whether the kind has namespaces.
func (c *Client) Target(ctx context.Context, d Desired) (*Target, error) {
	t := &Target{client: c, ref: RefOf(d.Content), desired: d}
	k, err := c.anyKind(ctx, t.ref)
	if err != nil && !errors.Is(err, errNotServed) {
		return nil, err
	}
	if err != nil { // Its CRD may be on the way.
		k.namespaced = t.ref.Namespace != ""
	}
	t.scope(k)
	if t.key = t.ref.String(); t.ref.Name == "" { // Never the same object as another resource's.
		prefix, _, _ := unstructured.NestedString(d.Content, "metadata", "generateName")
		t.key += prefix + "* (" + rand.Text()[:6] + ")"
	}
	return t, nil
}

// scope settles the namespace, once it is known whether the kind has one.
func (t *Target) scope(k kind) {
	t.ref.Namespace = ""
	if k.namespaced {
		t.ref.Namespace = cmp.Or(RefOf(t.desired.Content).Namespace, "default")
	}
	scoped := func(content map[string]any) map[string]any {
		metadata, ok := content["metadata"].(map[string]any)
		if !ok {
			return content
		}
		o := unstructured.Unstructured{Object: maps.Clone(content)}
		o.Object["metadata"] = maps.Clone(metadata)
		o.SetNamespace(t.ref.Namespace)
		return withoutStringData(t.ref, o.Object)
	}
	t.declared, t.prior = scoped(t.desired.Content), scoped(t.desired.Prior)
}

// Key implements [adopt.Backend].
func (t *Target) Key() string { return t.key }

// Find implements [adopt.Backend].
func (t *Target) Find(ctx context.Context) (adopt.Object[Live], error) {
	if t.ref.Name == "" {
		return t.findGenerated(ctx)
	}
	body, err := t.look(ctx)
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	if !t.desired.Hurried {
		t.client.recent.put(t.ref, body)
	}
	return t.found(body)
}

// look returns the object's JSON.
func (t *Target) look(ctx context.Context) ([]byte, error) {
	if body, ok := t.client.recent.take(t.ref); ok && t.desired.Hurried {
		if body == nil {
			return nil, wait.ErrNotFound
		}
		return body, nil
	}
	return t.get(ctx)
}

func (t *Target) get(ctx context.Context) ([]byte, error) {
	if t.ref.Name == "" {
		return nil, wait.ErrNotFound
	}
	k, err := t.client.anyKind(ctx, t.ref)
	if errors.Is(err, errNotServed) {
		return nil, wait.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	t.scope(k)
	r, err := t.client.send(ctx, t.client.collection(http.MethodGet, k, t.ref.Namespace).Name(t.ref.Name))
	switch {
	case isAbsence(err, t.ref.Name):
		return nil, wait.ErrNotFound
	case apierrors.IsNotFound(err) && k != deployments:
		// The route is gone, with its CRD perhaps. Discovery will tell.
		t.client.kinds.forget(Ref{APIVersion: k.apiVersion, Kind: t.ref.Kind})
		return nil, wait.Transient(err, 0)
	}
	return r.body, err
}

// isAbsence tells the API's word that this very object is absent from any other 404.
func isAbsence(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// findGenerated finds an object whose name the server chose, by its claim. So it
// finds only this very Create's, and nothing is ever adopted.
func (t *Target) findGenerated(ctx context.Context) (adopt.Object[Live], error) {
	if t.sentClaim == "" {
		return adopt.Object[Live]{}, wait.ErrNotFound
	}
	k, err := t.client.exactKind(ctx, t.ref)
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	items, err := t.client.list(ctx, k, t.ref.Namespace, labels.Set{adopt.ClaimLabel: t.sentClaim}.String())
	if err != nil || len(items) == 0 {
		return adopt.Object[Live]{}, cmp.Or(err, wait.ErrNotFound)
	}
	t.ref.Name = items[0].GetName()
	return t.Find(ctx)
}

func (t *Target) found(body []byte) (adopt.Object[Live], error) {
	object, err := reply{body: body}.object()
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	return t.wrap(object), nil
}

func (t *Target) wrap(o *unstructured.Unstructured) adopt.Object[Live] {
	return adopt.Object[Live]{
		Value:    Live{object: o, target: t, Ready: t.judge(o).state == ready},
		UID:      string(o.GetUID()),
		Marker:   adopt.MarkerOf(o.GetLabels()),
		Deleting: o.GetDeletionTimestamp() != nil,
	}
}
