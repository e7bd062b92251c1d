package api

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// columnCache saves reading a CRD, which may be large, for each of its objects.
type columnCache struct {
	mu    sync.Mutex
	known map[Kind][]string
}

func (c *columnCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.known = nil
}

func definitionOf(name string) object.Ref {
	return object.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

// PrinterColumns returns the JSON path of each column that a custom kind's CRD gives it.
// It returns none if there is no CRD, or no permission to read it.
func (c *Client) PrinterColumns(ctx context.Context, ref object.Ref) ([]string, error) {
	k, err := c.ExactKind(ctx, ref)
	if err != nil {
		return nil, err
	}
	c.columns.mu.Lock()
	defer c.columns.mu.Unlock()
	if paths, ok := c.columns.known[k]; ok {
		return paths, nil
	}
	var paths []string
	crd, err := c.Get(ctx, definitionOf(k.Resource+"."+ref.Group()))
	switch {
	case err == nil:
		paths = columnsIn(crd.Object, ref)
	case !errors.Is(err, wait.ErrNotFound) && !apierrors.IsForbidden(err):
		return nil, err
	}
	if c.columns.known == nil {
		c.columns.known = map[Kind][]string{}
	}
	c.columns.known[k] = paths
	return paths, nil
}

func columnsIn(crd map[string]any, ref object.Ref) (paths []string) {
	for _, version := range object.MapsIn(object.Get(crd, "spec", "versions")) {
		if ref.Group()+"/"+object.String(version, "name") != ref.APIVersion {
			continue
		}
		for _, column := range object.MapsIn(version["additionalPrinterColumns"]) {
			paths = append(paths, object.String(column, "jsonPath"))
		}
	}
	return paths
}
