package generated

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// reader reads each object once, so that every run of the templates sees the same cluster.
type reader struct {
	lookup func(context.Context, object.Ref) (map[string]any, error)
	found  map[object.Ref]map[string]any
}

func (r *reader) read(ctx context.Context, ref object.Ref) (map[string]any, error) {
	if content, ok := r.found[ref]; ok {
		return content, nil
	}
	content, err := r.lookup(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("looking up %s: %w", ref, err)
	}
	r.found[ref] = content
	return content, nil
}

// lookups follows the calls of lookup in one run of the templates.
type lookups struct {
	reader    *reader
	scrambled bool // Whether Secrets get other values.

	refs    []object.Ref
	secrets []string // Decoded.
	err     error    // Helm's engine passes on only its text.
}

func (l *lookups) lookup(ctx context.Context, ref object.Ref) (map[string]any, error) {
	if !slices.Contains(l.refs, ref) {
		l.refs = append(l.refs, ref)
	}
	content, err := l.reader.read(ctx, ref)
	if content == nil || err != nil {
		l.err = err
		return map[string]any{}, err
	}
	content = runtime.DeepCopyJSON(content) // A template may change it.
	if ref.IsSecret() {
		for _, s := range append(object.MapsIn(content["items"]), content) {
			l.readSecret(s)
		}
	}
	return content, nil
}

func (l *lookups) readSecret(content map[string]any) {
	annotations, data := object.Map(content, "metadata", "annotations"), object.Map(content, "data")
	for name := range annotations {
		if text := object.String(annotations, name); secret.CopiesValue(content, text) {
			annotations[name] = l.seen(text)
		}
	}
	for name := range data {
		if text, ok := decode(object.String(data, name)); ok {
			data[name] = encode(l.seen(text))
		}
	}
}

// seen notes a secret, and returns what the template gets for it.
func (l *lookups) seen(text string) string {
	l.secrets = append(l.secrets, text)
	if l.scrambled {
		return scramble(text)
	}
	return text
}
