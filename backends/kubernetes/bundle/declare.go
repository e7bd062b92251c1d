package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/overlay"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/wait"
)

// declaration is a document once its namespace and its settings are known.
type declaration struct {
	ref      object.Ref
	content  map[string]any
	line     int
	hook     *helm.Hook
	settings Settings
	// alsoHooks are further documents for the same object, each a hook for an install or an upgrade.
	alsoHooks []*declaration
	// sensitive and unknown are those of the [Document].
	sensitive, unknown []object.Path
	// unknownKind says that nothing tells whether the kind has namespaces.
	unknownKind bool
	// configDigest is what [addConfigDigests] has added, if anything, to the content undigested.
	configDigest string
	undigested   map[string]any
	// onlyIfAbsent and shared are those of the [Document]. The Namespace that
	// [Config.CreateNamespace] adds is wanted only if absent too.
	onlyIfAbsent, shared bool
}

// scopes says which kinds have namespaces.
type scopes map[schema.GroupKind]bool

func scopesIn(state State) scopes {
	s := scopes{}
	for key := range state.Members {
		ref := object.RefOfKey(key)
		s[ref.GroupKind()] = ref.Namespace != ""
	}
	return s
}

// learn adds the kinds of the wanted documents. It asks the cluster only about those
// that neither the state nor a CRD among them tells of.
func (s scopes) learn(ctx context.Context, b Bundle, retryLimit time.Duration) error {
	for _, d := range b.Config.Documents {
		if kind, isCRD := kinds.DefinedBy(d.Content); isCRD && kind.Scope != "" {
			s[kind.GroupKind] = kind.Scope == "Namespaced"
		}
	}
	asked := map[schema.GroupKind]bool{}
	for _, d := range b.Config.Documents {
		ref := object.RefOf(d.Content)
		if _, known := s[ref.GroupKind()]; known || asked[ref.GroupKind()] || b.Client == nil {
			continue
		}
		asked[ref.GroupKind()] = true
		k, err := wait.Retry(ctx, retryLimit, func(ctx context.Context) (api.Kind, error) { return b.Client.API.AnyKind(ctx, ref) })
		if err == nil {
			s[ref.GroupKind()] = k.Namespaced
		} else if !errors.Is(err, api.ErrNotServed) {
			return err
		}
	}
	return nil
}

// declared is a configuration's documents, by their use.
type declared struct {
	members     []*declaration // In order, one for each object.
	deleteHooks []*declaration // Those that also run at apply are members too.
	skipped     []*declaration // The hooks that never run.
}

// declare sorts a configuration's documents. As in a chart, an object may be a hook several
// times, and an ordinary member once.
func (b Bundle) declare(c Config, s scopes) (all declared, err error) {
	byKey := make(map[string]*declaration, len(c.Documents))
	inventoryKey := inventory.RefOf(b.Namespace, b.Name).Key()
	for _, document := range c.Documents {
		d := b.place(document, s)
		key := d.ref.Key()
		if d.hook.RunsAt(helm.Delete) {
			all.deleteHooks = append(all.deleteHooks, d)
		}
		switch first := byKey[key]; {
		case key == inventoryKey:
			return declared{}, contentError("%s (line %d) has the name of the bundle's inventory", d.ref, d.line)
		case d.hook != nil && !d.hook.RunsAtApply():
			if !d.hook.RunsAt(helm.Delete) {
				all.skipped = append(all.skipped, d)
			}
		case first == nil:
			byKey[key], all.members = d, append(all.members, d)
		case d.hook != nil:
			first.alsoHooks = append(first.alsoHooks, d)
		case first.hook != nil:
			d.alsoHooks = append([]*declaration{first}, first.alsoHooks...)
			byKey[key], all.members[slices.Index(all.members, first)] = d, d
		default:
			return declared{}, contentError("%s (line %d) is a duplicate of the object on line %d", d.ref, d.line, first.line)
		}
	}
	if c.CreateNamespace {
		all.members = b.withNamespace(all.members)
	}
	err = assignSettings(all.members, c.Members)
	leaveReplicasToAutoscalers(all.members)
	if c.RestartOnChange {
		addConfigDigests(all.members, b.State, c.KeepDocuments)
	}
	return all, err
}

var replicasPath, _ = object.ParsePath("spec.replicas")

// leaveReplicasToAutoscalers makes the replicas of a member that another one scales create-only.
func leaveReplicasToAutoscalers(members []*declaration) {
	scaled, names := map[string]bool{}, []map[string]any{}
	for _, d := range members {
		if replicasPath.In(d.content) != nil {
			names = append(names, d.ref.Stub())
		}
	}
	for _, d := range members {
		if d.ref.Is("autoscaling", "HorizontalPodAutoscaler") {
			target := secret.Unseal(object.Map(d.content, "spec", "scaleTargetRef"), names...) // The state may have a seal for it.
			scaled[object.Ref{
				APIVersion: cmp.Or(object.String(target, "apiVersion"), "apps/v1"), Kind: object.String(target, "kind"),
				Namespace: d.ref.Namespace, Name: object.String(target, "name"),
			}.Key()] = true
		}
	}
	for _, d := range members {
		listed := slices.ContainsFunc(d.settings.CreateOnly, func(p object.Path) bool { return p.String() == replicasPath.String() })
		if len(scaled) > 0 && !listed && scaled[d.ref.Key()] && replicasPath.In(d.content) != nil {
			d.settings.CreateOnly = append(slices.Clone(d.settings.CreateOnly), replicasPath)
		}
	}
}

// place gives a document the bundle's namespace if it needs one, and none if it cannot have one.
func (b Bundle) place(document Document, s scopes) *declaration {
	d := &declaration{ref: object.RefOf(document.Content), content: document.Content, line: document.Line, hook: helm.HookOf(document.Content)}
	namespaced, known := s[d.ref.GroupKind()]
	d.unknownKind, d.sensitive, d.unknown = !known, document.Sensitive, document.Unknown
	d.onlyIfAbsent, d.shared = document.OnlyIfAbsent, document.Shared
	if document.Departing {
		d.settings.Wait = new(false)
	}
	namespace := ""
	if namespaced || !known {
		namespace = cmp.Or(d.ref.Namespace, b.Namespace)
	}
	if namespace != d.ref.Namespace {
		d.ref.Namespace, d.content = namespace, object.InNamespace(d.content, namespace)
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
	if s.Patch != "" {
		content, err := overlay.Apply(d.content, s.Patch)
		if err != nil {
			return fmt.Errorf("the patch of %s: %w", d.ref, err)
		}
		d.content, d.hook, d.onlyIfAbsent = content, helm.HookOf(content), false
		if d.hook != nil && !d.hook.RunsAtApply() {
			return fmt.Errorf("the patch of %s makes it a hook that never runs", d.ref)
		}
	}
	if err := apply.CheckCreateOnly(d.content, s.CreateOnly); err != nil {
		return fmt.Errorf("create_only of %s (line %d): %w", d.ref, d.line, err)
	}
	d.settings = s
	for _, hook := range d.alsoHooks {
		hook.settings = s
	}
	return nil
}
