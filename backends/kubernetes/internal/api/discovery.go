package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// ErrNotServed says that the cluster definitely has no such kind.
var ErrNotServed = errors.New("the cluster does not serve it")

// Kind is where the objects of one kind and version are.
type Kind struct {
	APIVersion, Resource string
	Namespaced           bool
}

// The kinds that need no discovery.
var (
	Deployments = Kind{"apps/v1", "deployments", true}
	ReplicaSets = Kind{"apps/v1", "replicasets", true}
	Pods        = Kind{"v1", "pods", true}
)

// kindCache remembers discovery by "apiVersion Kind". It remembers only what was
// found, since a CRD may arrive at any moment. client-go's discovery client would
// bring every API type into the binary.
type kindCache struct {
	asking sync.Mutex // Lets parallel resources share one request.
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
	if ref.IsDeployment() && ref.APIVersion == Deployments.APIVersion {
		return Deployments, nil
	}
	if k, ok := c.kinds.get(ref); ok {
		return k, nil
	}
	c.kinds.asking.Lock()
	defer c.kinds.asking.Unlock()
	if k, ok := c.kinds.get(ref); ok {
		return k, nil
	}
	var served metav1.APIResourceList
	if err := c.discover(ctx, apiPath(ref.APIVersion), &served); err != nil && !apierrors.IsNotFound(err) {
		return Kind{}, err
	}
	for _, r := range served.APIResources {
		if !strings.Contains(r.Name, "/") {
			c.kinds.found.Store(ref.APIVersion+" "+r.Kind, Kind{ref.APIVersion, r.Name, r.Namespaced})
		}
	}
	if k, ok := c.kinds.get(ref); ok {
		return k, nil
	}
	return Kind{}, c.failure(fmt.Errorf("kind %s in %s: %w", ref.Kind, ref.APIVersion, ErrNotServed))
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
	// A 404 for a group proves little, as any wrong server gives one. This list does.
	var groups metav1.APIGroupList
	if err := c.discover(ctx, "/apis", &groups); err != nil {
		return "", err
	}
	if len(groups.Groups) == 0 {
		return "", c.failure(errors.New("it lists no API groups: check host"))
	}
	core := metav1.APIGroup{PreferredVersion: metav1.GroupVersionForDiscovery{GroupVersion: "v1"}}
	for _, g := range append(groups.Groups, core) {
		if g.Name != group {
			continue
		}
		for _, v := range append([]metav1.GroupVersionForDiscovery{g.PreferredVersion}, g.Versions...) {
			if _, err := c.ExactKind(ctx, object.Ref{APIVersion: v.GroupVersion, Kind: kindName}); !errors.Is(err, ErrNotServed) {
				return v.GroupVersion, err
			}
		}
	}
	return "", c.failure(fmt.Errorf("kind %s in the API group %q: %w", kindName, group, ErrNotServed))
}

func (c *Client) discover(ctx context.Context, path string, into any) error {
	r, err := c.send(ctx, c.request(http.MethodGet).AbsPath(path))
	if err != nil {
		return err
	}
	if json.Unmarshal(r.body, into) != nil {
		return c.failure(fmt.Errorf("the reply to %s is not the API's", path))
	}
	return nil
}
