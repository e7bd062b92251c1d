package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// supply gives the bundle the documents of a render. It returns what Helm declared of the
// objects that the render lacks.
func (r *Release) supply(ctx context.Context, out *chart.Output, c Config, certainty Certainty) ([]chart.Document, error) {
	rendered := out.Objects
	if !c.SkipHooks {
		rendered = slices.Concat(out.Objects, r.named(out.Hooks))
	}
	for _, d := range slices.Concat(out.Objects, out.CRDs) {
		if d.Ref.Name == "" {
			return nil, fmt.Errorf("%s has a %s with no name", d.Template, d.Ref.Kind)
		}
	}
	documents, listed := documentsOf(rendered, certainty), r.keysOf(rendered)
	for _, crd := range out.CRDs {
		if listed[r.keyOf(crd.Ref)] {
			continue
		}
		listed[r.keyOf(crd.Ref)] = true
		adopts, err := r.mayAdopt(ctx, crd.Ref, c)
		if err != nil {
			return nil, err
		}
		documents = append(documents, bundle.Document{Content: crd.Content, OnlyIfAbsent: !adopts, Shared: true})
	}
	r.bundle.Release.LookedUp = out.Lookups
	dropped, err := r.takeInstalled(ctx, listed)
	for _, d := range dropped {
		documents = append(documents, bundle.Document{Content: d.Ref.Stub(), Departing: true})
	}
	r.bundle.Config.Documents = documents
	return dropped, err
}

// named gives each hook that has only a generateName a name that stays the same, as a member needs.
func (r *Release) named(hooks []chart.Document) []chart.Document {
	const maxPrefix, suffix = 58, 5 // As in the API server.
	named, seen := slices.Clone(hooks), map[string]int{}
	for i, d := range named {
		if prefix := object.String(d.Content, "metadata", "generateName"); d.Ref.Name == "" {
			seen[prefix]++
			named[i].Ref.Name = prefix[:min(len(prefix), maxPrefix)] + digestOf(r.bundle.Release.Name, seen[prefix])[:suffix]
			named[i].Content = runtime.DeepCopyJSON(d.Content)
			_ = unstructured.SetNestedField(named[i].Content, named[i].Ref.Name, "metadata", "name")
		}
	}
	return named
}

func documentsOf(rendered []chart.Document, certainty Certainty) []bundle.Document {
	documents := make([]bundle.Document, len(rendered))
	for i, d := range rendered {
		// An empty map would count as drift once Helm's annotations have left it.
		if len(object.Map(d.Content, "metadata", "annotations")) == 0 {
			unstructured.RemoveNestedField(d.Content, "metadata", "annotations")
		}
		documents[i] = bundle.Document{Content: d.Content, Sensitive: d.Sensitive}
		if certainty == SameMembers {
			documents[i].Unknown = toBeDrawn(d)
		}
	}
	return documents
}

// keyOf gives every kind the release's namespace by default, so it is only for comparing documents.
func (r *Release) keyOf(ref object.Ref) string { return r.placed(ref).Key() }

func (r *Release) placed(ref object.Ref) object.Ref {
	ref.Namespace = cmp.Or(ref.Namespace, r.bundle.Namespace)
	return ref
}

func (r *Release) keysOf(documents []chart.Document) map[string]bool {
	keys := make(map[string]bool, len(documents))
	for _, d := range documents {
		keys[r.keyOf(d.Ref)] = true
	}
	return keys
}

// mayAdopt reports whether an object of crds/ is written even if someone else created it.
func (r *Release) mayAdopt(ctx context.Context, ref object.Ref, c Config) (bool, error) {
	if !c.UpgradeCRDs {
		return false, nil
	}
	live, err := chart.ClusterOf(r.client).Lookup(ctx, r.placed(ref))
	claim := object.String(live, "metadata", "labels", object.Marks{}.ClaimLabel())
	return claim == "" || claim == r.bundle.State.Claim, err
}

// takeInstalled tells the bundle what Helm declared. It returns the objects of Helm's that
// are not listed. This apply only claims those, so that the next plan can show their removal.
func (r *Release) takeInstalled(ctx context.Context, listed map[string]bool) (dropped []chart.Document, _ error) {
	for _, revision := range r.installed {
		for _, d := range revision.Objects {
			key := r.keyOf(d.Ref)
			if isListed, seen := listed[key]; seen {
				if isListed {
					r.bundle.Release.Installed = append(r.bundle.Release.Installed, bundle.Document{Content: d.Content})
				}
				continue
			}
			listed[key] = false
			live, err := chart.ClusterOf(r.client).Lookup(ctx, r.placed(d.Ref))
			if err != nil {
				return nil, fmt.Errorf("reading %s, which Helm installed: %w", d.Ref, err)
			}
			if r.bundle.Owns(live) {
				dropped = append(dropped, d)
			}
		}
	}
	return dropped, nil
}

// keepLookedUp keeps an object that the chart renders only while it cannot find it. With
// the same chart and values, it would otherwise be pruned and created by turns.
func (r *Release) keepLookedUp(ctx context.Context, out *chart.Output) error {
	foreign := r.foreignLookups(out)
	if len(foreign) == 0 {
		return nil
	}
	last, err := r.lastRecord(ctx)
	if last == nil {
		return err
	}
	for _, d := range last.Objects {
		if foreign[r.keyOf(d.Ref)] {
			d.Sensitive = chart.Fields(d.Content) // A record does not say which are.
			out.Objects = append(out.Objects, d)
		}
	}
	return nil
}

// foreignLookups returns the keys of what the chart looked up, apart from its own objects.
func (r *Release) foreignLookups(out *chart.Output) map[string]bool {
	own, foreign := r.keysOf(slices.Concat(out.Objects, out.Hooks)), map[string]bool{}
	for _, ref := range out.Lookups {
		if key := r.keyOf(ref); !own[key] {
			foreign[key] = true
		}
	}
	return foreign
}

// watchedCluster notes whether a lookup has found nothing.
type watchedCluster struct {
	chart.Cluster
	missed atomic.Bool
}

func (c *watchedCluster) Lookup(ctx context.Context, ref object.Ref) (map[string]any, error) {
	found, err := c.Cluster.Lookup(ctx, ref)
	if found == nil && err == nil {
		c.missed.Store(true)
	}
	return found, err
}
