package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// declaration is a document once its namespace and its settings are known.
type declaration struct {
	ref      object.Ref
	content  map[string]any
	line     int
	hook     *helm.Hook
	settings Settings
	// unknownKind says that nothing tells whether the kind has namespaces.
	unknownKind bool
}

// groupKind names a kind in all its versions.
type groupKind struct{ group, kind string }

func kindOf(ref object.Ref) groupKind { return groupKind{ref.Group(), ref.Kind} }

// definedBy returns the kind that a CRD defines, if the content is one.
func definedBy(content map[string]any) (groupKind, bool) {
	kind := groupKind{object.String(content, "spec", "group"), object.String(content, "spec", "names", "kind")}
	return kind, object.RefOf(content).Is("apiextensions.k8s.io", "CustomResourceDefinition") && kind.kind != ""
}

// refOfKey reverses [object.Ref.Key]. A key has no version, so that is a guess.
func refOfKey(key string) object.Ref {
	group, rest, _ := strings.Cut(key, "/")
	kind, rest, _ := strings.Cut(rest, "/")
	ref := object.Ref{APIVersion: strings.TrimPrefix(group+"/v1", "core/"), Kind: kind, Name: rest}
	if namespace, name, ok := strings.Cut(rest, "/"); ok {
		ref.Namespace, ref.Name = namespace, name
	}
	return ref
}

// scopes says which kinds have namespaces.
type scopes map[groupKind]bool

func scopesIn(state State) scopes {
	s := scopes{}
	for key := range state.Members {
		ref := refOfKey(key)
		s[kindOf(ref)] = ref.Namespace != ""
	}
	return s
}

// learnScopes adds the kinds of the wanted documents. It asks the cluster only about
// those that neither the state nor a CRD among them tells of.
func (r *run) learnScopes(ctx context.Context, s scopes) error {
	for _, d := range r.Config.Documents {
		kind, isCRD := definedBy(d.Content)
		if scope := object.String(d.Content, "spec", "scope"); isCRD && scope != "" {
			s[kind] = scope == "Namespaced"
		}
	}
	asked := map[groupKind]bool{}
	for _, d := range r.Config.Documents {
		ref := object.RefOf(d.Content)
		if _, known := s[kindOf(ref)]; known || asked[kindOf(ref)] || r.Client == nil {
			continue
		}
		asked[kindOf(ref)] = true
		k, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (api.Kind, error) { return r.Client.API().AnyKind(ctx, ref) })
		if err == nil {
			s[kindOf(ref)] = k.Namespaced
		} else if !errors.Is(err, api.ErrNotServed) {
			return err
		}
	}
	return nil
}

// declare returns a configuration's members in order, and the hooks that it skips.
func (b Bundle) declare(c Config, s scopes) (members, skipped []*declaration, err error) {
	lines := make(map[string]int, len(c.Documents))
	inventoryKey := inventory.RefOf(b.Namespace, b.Name).Key()
	for _, document := range c.Documents {
		d := b.place(document, s)
		key := d.ref.Key()
		first, duplicate := lines[key]
		switch {
		case d.hook.IsSkipped():
			skipped = append(skipped, d)
			continue
		case duplicate:
			return nil, nil, contentError("%s (line %d) is a duplicate of the object on line %d", d.ref, d.line, first)
		case key == inventoryKey:
			return nil, nil, contentError("%s (line %d) has the name of the bundle's inventory", d.ref, d.line)
		}
		lines[key], members = d.line, append(members, d)
	}
	return members, skipped, assignSettings(members, c.Members)
}

// place gives a document the bundle's namespace if it needs one, and none if it cannot have one.
func (b Bundle) place(document Document, s scopes) *declaration {
	d := &declaration{ref: object.RefOf(document.Content), content: document.Content, line: document.Line, hook: helm.HookOf(document.Content)}
	namespaced, known := s[kindOf(d.ref)]
	d.unknownKind = !known
	namespace := ""
	if namespaced || !known {
		namespace = cmp.Or(d.ref.Namespace, b.Namespace)
	}
	if namespace != d.ref.Namespace {
		placed := unstructured.Unstructured{Object: maps.Clone(d.content)}
		placed.Object["metadata"] = maps.Clone(object.Map(d.content, "metadata"))
		placed.SetNamespace(namespace)
		d.ref.Namespace, d.content = namespace, placed.Object
	}
	return d
}

func assignSettings(members []*declaration, all []Settings) error {
	if len(all) == 0 {
		return nil
	}
	byName := map[[2]string][]*declaration{}
	for _, d := range members {
		name := [2]string{d.ref.Kind, d.ref.Name}
		byName[name] = append(byName[name], d)
	}
	for i, settings := range all {
		if err := settings.assign(byName[[2]string{settings.Kind, settings.Name}]); err != nil {
			return &ConfigError{Err: err, Settings: i}
		}
	}
	return nil
}

func (s Settings) assign(candidates []*declaration) error {
	var matches []*declaration
	for _, d := range candidates {
		if s.Namespace == "" || s.Namespace == d.ref.Namespace {
			matches = append(matches, d)
		}
	}
	name := object.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
	switch {
	case len(matches) == 0:
		return fmt.Errorf("the member block for %s matches no object in the content", name)
	case len(matches) > 1:
		return fmt.Errorf("the member block for %s matches the objects on lines %d and %d: set its namespace", name, matches[0].line, matches[1].line)
	}
	d := matches[0]
	if d.settings.Kind != "" {
		return fmt.Errorf("%s (line %d) has two member blocks", d.ref, d.line)
	}
	if err := apply.CheckCreateOnly(d.content, s.CreateOnly); err != nil {
		return fmt.Errorf("create_only of %s (line %d): %w", d.ref, d.line, err)
	}
	d.settings = s
	return nil
}
