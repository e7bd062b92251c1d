package cascade

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
)

const (
	// indexLifetime is how long deletes share a search.
	indexLifetime = time.Minute
	// mostNamespaces is how many are searched one by one. After that, one search covers all.
	mostNamespaces = 3
)

// subject is what a search looks for.
type subject int

const (
	data     subject = iota // Every object of the dataKinds.
	settings                // Objects of the settingKinds that have a claim.
	others                  // Objects of all other kinds that have a claim.
)

var dataKinds = []Kind{
	{APIVersion: "v1", Name: "PersistentVolumeClaim", Resource: "persistentvolumeclaims", Namespaced: true},
	{APIVersion: "v1", Name: "Namespace", Resource: "namespaces"},
	{APIVersion: "apiextensions.k8s.io/v1", Name: "CustomResourceDefinition", Resource: "customresourcedefinitions"},
}

var settingKinds = []Kind{
	{APIVersion: "v1", Name: "ConfigMap", Resource: "configmaps", Namespaced: true},
	{APIVersion: "v1", Name: "Secret", Resource: "secrets", Namespaced: true},
}

// search stands in for what the API lacks: a list of what an object owns.
type search struct {
	subject   subject
	namespace string // Empty for the whole cluster.
}

// index is the result of a search.
type index struct {
	byOwner    map[types.UID][]string // The keys under each owner, direct or not.
	hiddenData []string               // The missing permissions that may hide whose a volume claim is.
	complete   bool                   // Whether no permission was missing.
	made       time.Time
}

// indexFor returns a recent index that covers a namespace, or the cluster.
func (g *Guard) indexFor(ctx context.Context, what subject, namespace string) (*index, error) {
	searched := 0
	for s, found := range g.searches {
		if time.Since(found.made) > indexLifetime {
			delete(g.searches, s)
		} else if s.subject == what {
			searched++
		}
	}
	own, all := search{what, namespace}, search{what, ""}
	if g.searches[own] == nil && (searched >= mostNamespaces || g.searches[all] != nil) {
		// The credentials may allow more in one namespace than in all.
		if found, err := g.search(ctx, all); err != nil || found.complete {
			return found, err
		}
	}
	return g.search(ctx, own)
}

// search keeps no result of a search that failed.
func (g *Guard) search(ctx context.Context, s search) (*index, error) {
	if g.searches[s] != nil {
		return g.searches[s], nil
	}
	listed := g.list(ctx, s)
	if listed.err != nil {
		return nil, listed.err
	}
	result := &index{byOwner: map[types.UID][]string{}}
	if slices.Contains(listed.forbidden, dataKinds[0]) {
		result.hiddenData = []string{mayNot("list", dataKinds[0].Resource, "", s.namespace)}
	}
	owners := newOwners(g.cluster)
	owners.learn(listed.objects...)
	for _, o := range listed.objects {
		if !holdsData(&o) && !hasContents(object.RefOf(o.Object)) && !owners.hasOwnClaim(ctx, &o) {
			continue
		}
		for _, uid := range owners.above(ctx, &o) {
			result.byOwner[uid] = append(result.byOwner[uid], object.RefOf(o.Object).Key())
			if missing := owners.known[uid].missingPermission; missing != "" && holdsData(&o) {
				result.hiddenData = append(result.hiddenData, missing)
			}
		}
	}
	if owners.err != nil {
		return nil, owners.err
	}
	result.complete, result.made = len(listed.forbidden)+len(result.hiddenData) == 0, time.Now()
	g.searches[s] = result
	return result, nil
}

func (g *Guard) list(ctx context.Context, s search) found {
	var kinds []Kind
	selector := adopt.ClaimLabel
	switch s.subject {
	case data:
		kinds, selector = slices.Clone(dataKinds), ""
	case settings:
		kinds = slices.Clone(settingKinds)
	case others:
		all, err := g.cluster.Kinds(ctx)
		if errors.Is(err, ErrExtensionDown) {
			// If it stays down, go on without it. Otherwise nothing could be deleted
			// while a metrics server is broken, not even that server.
			all, err = g.cluster.Kinds(ctx)
		}
		if apierrors.IsForbidden(err) {
			return found{forbidden: []Kind{{Name: "any"}}}
		}
		if err != nil && !errors.Is(err, ErrExtensionDown) {
			return found{err: err}
		}
		searched := slices.Concat(dataKinds, settingKinds)
		kinds = slices.DeleteFunc(all, func(k Kind) bool { return isEvent(k.ref()) || slices.Contains(searched, k) })
	}
	kinds = slices.DeleteFunc(kinds, func(k Kind) bool { return s.namespace != "" && !k.Namespaced })
	listed := listEach(ctx, g.cluster, kinds, s.namespace, selector)
	if errors.Is(listed.err, ErrExtensionDown) { // As above. No data kind is an extension.
		listed.err = nil
	}
	return listed
}
