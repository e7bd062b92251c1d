package apply

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/undo"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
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
	// Claim is that of the last write. With it, what a killed update added is drift.
	Claim string

	// CreateOnly paths are written only where the object has no value yet.
	CreateOnly, PriorCreateOnly []object.Path
	// Prune removes, at adoption, what the previous deployer set.
	Prune bool
	// PreventRestart refuses a write that would replace running pods.
	PreventRestart bool
	// ShowValues lets previews and errors quote values, except a Secret's.
	// ShowSelector lets them quote only a workload's selector.
	ShowValues, ShowSelector bool

	// Restore makes an adoption or update record the values that it replaces, for
	// [Target.Restore]. RestoreRecord is the last [Live.RestoreRecord].
	Restore       bool
	RestoreRecord string
	// Patch, if set, makes the target change a part of an object that it does not claim.
	Patch *Patch

	// Wait says whether Ready waits. WaitFor, if set, is the condition that it waits for.
	Wait    bool
	WaitFor string
	// WaitForFields maps a path to a regular expression that its value must match
	// before the object is ready.
	WaitForFields map[string]string
	// Grace is how long a pod may back off before the wait fails.
	Grace time.Duration
	// WasReady says that Prior was seen ready, so that an update that leaves the
	// spec alone need not wait.
	WasReady bool

	// DeleteContents lets Delete remove an object even if others go with it, such as
	// the contents of a Namespace.
	DeleteContents bool

	// Hurried lets the first Find use what a plan or refresh saw a moment ago. It is
	// for a target that goes on to write, or to preview.
	Hurried bool
	// Warn, if set, receives the server's warnings and ours.
	Warn func(summary, detail string)
	// Line, if set, returns the line of the user's text that declares a field, or 0.
	// The path is in any form that the server writes.
	Line func(path string) int
}

// Target is the verbs for one object. It serves one operation of one resource.
type Target struct {
	client          *Client
	ref             object.Ref
	key             string
	desired         Desired
	marks           object.Marks
	declared, prior map[string]any // As the server would read them.

	edit      *merge.Edit                // The last write to an object that existed.
	stored    *unstructured.Unstructured // The object as the write left it.
	sentClaim string                     // The claim of a create that may have got through.
	settled   int64                      // The generation that an update found, if it has no need to wait.
	updates   int
	record    *undo.Record // What the last write left to restore, if anything.
	conflicts int          // How many writes the server has refused as out of date.

	prefetched *prefetched // What the next Find returns, without a request.
}

var (
	_ adopt.Backend[Live]  = (*Target)(nil)
	_ adopt.Restorer[Live] = (*Target)(nil)
)

// Target binds the verbs to an object. It asks once whether the kind has namespaces.
func (c *Client) Target(ctx context.Context, d Desired) (*Target, error) {
	t := &Target{client: c, ref: object.RefOf(d.Content), desired: d}
	k, err := c.api.AnyKind(ctx, t.ref)
	if err != nil && !errors.Is(err, api.ErrNotServed) {
		return nil, err
	}
	if err != nil { // Its CRD may be on the way.
		k.Namespaced = t.ref.Namespace != ""
	}
	t.scope(k)
	t.key = t.ref.String()
	if d.Patch != nil {
		t.marks.Patch = d.Patch.Name
		t.key += fmt.Sprintf(" (patch %q)", d.Patch.Name)
	}
	if t.ref.Name == "" { // Never the same object as another resource's.
		t.key += object.String(d.Content, "metadata", "generateName") + "* (" + rand.Text()[:6] + ")"
	}
	return t, nil
}

// scope settles the namespace, once it is known whether the kind has one.
func (t *Target) scope(k api.Kind) {
	t.ref.Namespace = ""
	if k.Namespaced {
		t.ref.Namespace = cmp.Or(object.RefOf(t.desired.Content).Namespace, "default")
	}
	scoped := func(content map[string]any) map[string]any {
		metadata, ok := content["metadata"].(map[string]any)
		if !ok {
			return content
		}
		o := unstructured.Unstructured{Object: maps.Clone(content)}
		o.Object["metadata"] = maps.Clone(metadata)
		o.SetNamespace(t.ref.Namespace)
		return secret.FoldStringData(o.Object)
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
	live, err := t.read(ctx)
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	found := t.wrap(live)
	if t.hasLostRecord(live) {
		found.Marker = adopt.Marker{}
	}
	return found, nil
}

func (t *Target) get(ctx context.Context) (*unstructured.Unstructured, error) {
	k, err := t.client.api.AnyKind(ctx, t.ref)
	if t.ref.Name == "" || errors.Is(err, api.ErrNotServed) {
		return nil, wait.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	t.scope(k)
	return t.client.api.Get(ctx, t.ref)
}

// findGenerated finds an object whose name the server chose, by its claim. So it
// finds only this very Create's, and nothing is ever adopted.
func (t *Target) findGenerated(ctx context.Context) (adopt.Object[Live], error) {
	if t.sentClaim == "" {
		return adopt.Object[Live]{}, wait.ErrNotFound
	}
	k, err := t.client.api.ExactKind(ctx, t.ref)
	if err != nil {
		return adopt.Object[Live]{}, err
	}
	items, err := t.client.api.List(ctx, k, t.ref.Namespace, labels.Set{adopt.ClaimLabel: t.sentClaim}.String())
	if err != nil || len(items) == 0 {
		return adopt.Object[Live]{}, cmp.Or(err, wait.ErrNotFound)
	}
	t.ref.Name = items[0].GetName()
	return t.Find(ctx)
}

func (t *Target) wrap(o *unstructured.Unstructured) adopt.Object[Live] {
	return adopt.Object[Live]{
		Value:    Live{object: o, target: t, Ready: t.isReady(o)},
		UID:      string(o.GetUID()),
		Marker:   t.marks.Marker(o.GetLabels()),
		Deleting: o.GetDeletionTimestamp() != nil,
	}
}
