package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// ErrNotServed says that the cluster definitely has no such kind.
var ErrNotServed = errors.New("the cluster does not serve it")

// Kind is where the objects of one kind and version are.
type Kind struct {
	APIVersion, Name, Resource string
	Namespaced                 bool
}

// The kinds that need no discovery.
var (
	ConfigMaps  = Kind{"v1", "ConfigMap", "configmaps", true}
	Secrets     = Kind{"v1", "Secret", "secrets", true}
	Deployments = Kind{"apps/v1", "Deployment", "deployments", true}
	ReplicaSets = Kind{"apps/v1", "ReplicaSet", "replicasets", true}
	Pods        = Kind{"v1", "Pod", "pods", true}

	alwaysServed = []Kind{
		ConfigMaps, Secrets, Deployments, ReplicaSets, Pods,
		{"v1", "Namespace", "namespaces", false}, {"v1", "Service", "services", true}, {"v1", "ServiceAccount", "serviceaccounts", true},
	}
)

// kindCache remembers discovery by "apiVersion Kind". It remembers only what was
// found, since a CRD may arrive at any moment. client-go's discovery client would
// bring every API type into the binary.
type kindCache struct {
	asking singleflight.Group // By path: parallel resources share a request, and wait for no other.
	found  sync.Map
}

func (k *kindCache) get(ref object.Ref) (Kind, bool) {
	stored, _ := k.found.Load(ref.APIVersion + " " + ref.Kind)
	found, ok := stored.(Kind)
	return found, ok
}

// ForgetKind makes the next lookup of a kind ask the server again.
func (c *Client) ForgetKind(ref object.Ref) { c.kinds.found.Delete(ref.APIVersion + " " + ref.Kind) }

func apiPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// ExactKind finds a kind in the very version that ref names.
func (c *Client) ExactKind(ctx context.Context, ref object.Ref) (Kind, error) {
	if err := ref.Validate(); err != nil {
		return Kind{}, err
	}
	if i := slices.IndexFunc(alwaysServed, func(k Kind) bool { return k.APIVersion == ref.APIVersion && k.Name == ref.Kind }); i >= 0 {
		return alwaysServed[i], nil
	}
	if k, ok := c.kinds.get(ref); ok {
		return k, nil
	}
	served, err := c.resources(ctx, ref.APIVersion)
	if err != nil {
		return Kind{}, err
	}
	for _, r := range served {
		if r.Kind == ref.Kind && isStored(r) {
			return kindOf(ref.APIVersion, r), nil
		}
	}
	return Kind{}, c.failure(fmt.Errorf("kind %s in %s: %w", ref.Kind, ref.APIVersion, ErrNotServed))
}

// isStored leaves out a resource that only answers a create, though it may have the
// kind of another, as OpenShift's processedtemplates have.
func isStored(r metav1.APIResource) bool { return slices.Contains(r.Verbs, "get") }

func kindOf(apiVersion string, r metav1.APIResource) Kind {
	return Kind{apiVersion, r.Kind, r.Name, r.Namespaced}
}

// resources asks what one API version serves, and remembers the kinds.
func (c *Client) resources(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	var served metav1.APIResourceList
	if err := c.discover(ctx, apiPath(apiVersion), &served); err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	isSubresource := func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") }
	resources := slices.DeleteFunc(served.APIResources, isSubresource)
	for _, r := range resources {
		if isStored(r) {
			c.kinds.found.Store(apiVersion+" "+r.Kind, kindOf(apiVersion, r))
		}
	}
	return resources, nil
}

// AnyKind falls back on another version of the group, for an object outlives the
// version that it was written in.
func (c *Client) AnyKind(ctx context.Context, ref object.Ref) (Kind, error) {
	k, err := c.ExactKind(ctx, ref)
	if !errors.Is(err, ErrNotServed) {
		return k, err
	}
	if ref.APIVersion, err = c.PreferredVersion(ctx, ref.Group(), ref.Kind); err != nil {
		return Kind{}, err
	}
	return c.ExactKind(ctx, ref)
}

// PreferredVersion returns the API version in which the cluster prefers a kind.
func (c *Client) PreferredVersion(ctx context.Context, group, kindName string) (string, error) {
	groups, err := c.groups(ctx)
	if err != nil {
		return "", err
	}
	for _, version := range groups[group] {
		if _, err := c.ExactKind(ctx, object.Ref{APIVersion: version, Kind: kindName}); !errors.Is(err, ErrNotServed) {
			return version, err
		}
	}
	return "", c.failure(fmt.Errorf("kind %s in the API group %q: %w", kindName, group, ErrNotServed))
}

// groups returns the API versions of each group, the preferred one first.
func (c *Client) groups(ctx context.Context) (map[string][]string, error) {
	// A 404 for a group proves little, as any wrong server gives one. This list does.
	var list metav1.APIGroupList
	if err := c.discover(ctx, "/apis", &list); err != nil {
		return nil, err
	}
	if len(list.Groups) == 0 {
		return nil, c.failure(errors.New("it lists no API groups: check host"))
	}
	groups := map[string][]string{"": {"v1"}}
	for _, g := range list.Groups {
		for _, v := range append([]metav1.GroupVersionForDiscovery{g.PreferredVersion}, g.Versions...) {
			if v.GroupVersion != "" && !slices.Contains(groups[g.Name], v.GroupVersion) {
				groups[g.Name] = append(groups[g.Name], v.GroupVersion)
			}
		}
	}
	return groups, nil
}

// deletableKinds returns each kind of a group that can be listed and deleted, in one version.
func (c *Client) deletableKinds(ctx context.Context, versions []string) ([]Kind, error) {
	var kinds []Kind
	for _, version := range versions {
		served, err := c.resources(ctx, version)
		if err != nil {
			return kinds, fmt.Errorf("asking which kinds %s has: %w", version, err)
		}
		for _, r := range served {
			known := slices.ContainsFunc(kinds, func(k Kind) bool { return k.Name == r.Kind })
			if !known && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
				kinds = append(kinds, kindOf(version, r))
			}
		}
	}
	return kinds, nil
}

func (c *Client) discover(ctx context.Context, path string, into any) error {
	answer := c.kinds.asking.DoChan(path, func() (any, error) {
		// Others may be waiting for it, so it outlives its caller. The transport ends it.
		return c.read(context.WithoutCancel(ctx), c.request(http.MethodGet).AbsPath(path))
	})
	select {
	case <-ctx.Done():
		c.kinds.asking.Forget(path) // It may hang. The next caller starts another.
		return c.failure(ctx.Err())
	case result := <-answer:
		r, _ := result.Val.(reply)
		if result.Err == nil && json.Unmarshal(r.body, into) != nil {
			return c.failure(fmt.Errorf("the reply to %s is not the API's", path))
		}
		return result.Err
	}
}
