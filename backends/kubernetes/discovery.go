package kubernetes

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
)

// errNotServed says that the cluster definitely has no such kind.
var errNotServed = errors.New("the cluster does not serve it")

// kind is where the objects of one kind and version are.
type kind struct {
	apiVersion, resource string
	namespaced           bool
}

var (
	deployments = kind{"apps/v1", "deployments", true}
	replicaSets = kind{"apps/v1", "replicasets", true}
	pods        = kind{"v1", "pods", true}
)

// kindCache remembers discovery by "apiVersion Kind". It remembers only what was
// found, since a CRD may arrive at any moment. client-go's discovery client would
// bring every API type into the binary.
type kindCache struct {
	asking sync.Mutex // Lets parallel resources share one request.
	found  sync.Map
}

func (k *kindCache) get(ref Ref) (kind, bool) {
	stored, _ := k.found.Load(ref.APIVersion + " " + ref.Kind)
	found, ok := stored.(kind)
	return found, ok
}

func (k *kindCache) forget(ref Ref) { k.found.Delete(ref.APIVersion + " " + ref.Kind) }

func apiPath(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// exactKind finds a kind in the very version that ref names.
func (c *Client) exactKind(ctx context.Context, ref Ref) (kind, error) {
	if err := ref.Validate(); err != nil {
		return kind{}, err
	}
	if ref.isDeployment() && ref.APIVersion == deployments.apiVersion {
		return deployments, nil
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
		return kind{}, err
	}
	for _, r := range served.APIResources {
		if !strings.Contains(r.Name, "/") {
			c.kinds.found.Store(ref.APIVersion+" "+r.Kind, kind{ref.APIVersion, r.Name, r.Namespaced})
		}
	}
	if k, ok := c.kinds.get(ref); ok {
		return k, nil
	}
	return kind{}, c.failure(fmt.Errorf("kind %s in %s: %w", ref.Kind, ref.APIVersion, errNotServed))
}

// anyKind falls back on another version of the group, for an object outlives the
// version that it was written in.
func (c *Client) anyKind(ctx context.Context, ref Ref) (kind, error) {
	k, err := c.exactKind(ctx, ref)
	if !errors.Is(err, errNotServed) {
		return k, err
	}
	if ref.APIVersion, err = c.PreferredVersion(ctx, ref.Group(), ref.Kind); err != nil {
		return kind{}, err
	}
	return c.exactKind(ctx, ref)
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
			if _, err := c.exactKind(ctx, Ref{APIVersion: v.GroupVersion, Kind: kindName}); !errors.Is(err, errNotServed) {
				return v.GroupVersion, err
			}
		}
	}
	return "", c.failure(fmt.Errorf("kind %s in the API group %q: %w", kindName, group, errNotServed))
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
