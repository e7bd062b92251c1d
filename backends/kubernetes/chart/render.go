package chart

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/chart/internal/generated"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Release is what a template sees as .Release.
type Release struct {
	Name, Namespace string
	Revision        int // Zero means 1.
	IsUpgrade       bool
}

// Input is all that a render depends on, beside the chart.
type Input struct {
	Release  Release
	Values   map[string]any
	Cluster  Cluster
	SkipCRDs bool
	// HasSecrets says that some of the values are sensitive.
	HasSecrets bool

	// Draws is the [Output.Draws] of the last apply, or nil. A generated value that it
	// lacks is recovered from the live objects, and is drawn only if it is new.
	Draws []byte
	// Regenerate ignores Draws and the live objects, so that every value is drawn again.
	Regenerate bool
	// Installed is the objects and hooks of Helm's last record, when a release is adopted.
	// They stand in for objects that are gone, or that have generated names.
	Installed []Document
	// AsInstalled says that the live objects came from this very chart and these values,
	// so that no generated field may change, not even a checksum. It counts only while
	// Draws is nil.
	AsInstalled bool
}

// Output is a rendered release.
type Output struct {
	Objects []Document // In Helm's order, each object once.
	Hooks   []Document // In the order in which they run. One may also be in Objects.
	CRDs    []Document // From crds/.
	Notes   string     // It may hold secrets, and in a preview placeholders.
	// PublicNotes is Notes without each line that depends on a secret.
	PublicNotes string

	// Draws is the record of generated values, or nil if there are none. Store it in a
	// Secret before any object is written. It is always nil in a preview.
	Draws []byte
	// Secrets is the generated values and those of the Secrets that the chart looked up,
	// plain and in base64, and each hash of them that fills a field. Hide them in messages.
	Secrets []string
	// Names is what depends on those, and may show in a path or a message.
	Names []secret.Name
	// Certificates is the generated certificates in the objects, the first to expire first.
	Certificates []Certificate
	// Lookups is what the chart looked up. An empty name is a list.
	Lookups []object.Ref
}

// Certificate is a generated certificate. Replay never renews it.
type Certificate struct {
	Ref     object.Ref
	Field   object.Path
	Expires time.Time
}

// Preview renders for a plan. It draws nothing: a field that needs a new value holds a
// placeholder, and is listed in [Document.Unknown]. Never write its objects.
func (c *Chart) Preview(ctx context.Context, in Input) (*Output, error) {
	return interruptible(ctx, func() (*Output, error) { return c.render(ctx, in, false) })
}

// Render renders for an apply, and draws the values that are new.
func (c *Chart) Render(ctx context.Context, in Input) (*Output, error) {
	return interruptible(ctx, func() (*Output, error) { return c.render(ctx, in, true) })
}

// interruptible returns as soon as ctx ends. A running template cannot be stopped, so it
// is left to finish the file that it is in.
func interruptible(ctx context.Context, render func() (*Output, error)) (*Output, error) {
	var out *Output
	done := make(chan error, 1)
	go func() {
		var err error
		out, err = render()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("rendering the chart: %w", ctx.Err())
	case err := <-done:
		return out, err
	}
}

func (c *Chart) render(ctx context.Context, in Input, draw bool) (*Output, error) {
	t, err := c.prepare(ctx, in)
	if err != nil {
		return nil, c.failure(err, in, nil)
	}
	options := generated.Options{Record: in.Draws, Draw: draw, Regenerate: in.Regenerate, AsInstalled: in.AsInstalled}
	options.Namespace, options.Lookup = in.Release.Namespace, in.Cluster.Lookup
	options.Installed = generatedObjects(in.Installed)
	result, err := generated.Render(ctx, t.execute, options)
	if err != nil {
		return nil, c.failure(err, in, result.Secrets)
	}

	out := &Output{CRDs: t.crds, Notes: result.Notes, PublicNotes: result.PublicNotes, Draws: result.Record, Secrets: result.Secrets, Lookups: result.Lookups}
	out.Names = result.Names
	for _, o := range result.Objects {
		d := Document{Template: o.Template, Ref: object.RefOf(o.Content), Content: o.Content, Sensitive: o.Sensitive, Unknown: o.Unknown, Kept: o.Kept}
		d.Hook, _ = hookOf(o.Content)
		for _, e := range o.Expiries {
			out.Certificates = append(out.Certificates, Certificate{d.Ref, e.Field, e.Time})
		}
		if d.Hook != nil {
			out.Hooks = append(out.Hooks, d)
			continue
		}
		// Helm adds this label to all that it installs. It fails only where the server would.
		_ = unstructured.SetNestedField(d.Content, "Helm", "metadata", "labels", "app.kubernetes.io/managed-by")
		out.Objects = append(out.Objects, d)
	}
	slices.SortStableFunc(out.Hooks, byWeight)
	slices.SortStableFunc(out.Certificates, func(a, b Certificate) int { return a.Expires.Compare(b.Expires) })
	return out, nil
}

// MarkDifferences counts as sensitive whatever a render with other secrets does not have.
func (o *Output) MarkDifferences(other *Output, secrets []string) {
	o.PublicNotes = generated.CommonLines(o.PublicNotes, other.Notes)
	for _, pair := range [][2][]Document{{o.Objects, other.Objects}, {o.Hooks, other.Hooks}} {
		compared := generated.Comparison{Objects: generatedObjects(pair[0]), Others: generatedObjects(pair[1]), Secrets: secrets}
		o.Names = append(o.Names, compared.Names()...)
		for at, paths := range compared.Sensitive() {
			pair[0][at].Sensitive = append(pair[0][at].Sensitive, paths...)
		}
	}
}

// Fields returns the path of each value in an object, apart from the names.
func Fields(content map[string]any) []object.Path {
	return generated.Comparison{Objects: []generated.Object{{Content: content}}}.Sensitive()[0]
}

func generatedObjects(documents []Document) []generated.Object {
	objects := make([]generated.Object, len(documents))
	for i, d := range documents {
		objects[i] = generated.Object{Template: d.Template, Content: d.Content}
	}
	return objects
}
