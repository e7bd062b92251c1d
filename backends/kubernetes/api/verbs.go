package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// Get reads an object, in another version if its own is not served. Only a
// definite absence is wait.ErrNotFound.
func (c *Client) Get(ctx context.Context, ref object.Ref) (*unstructured.Unstructured, error) {
	k, err := c.AnyKind(ctx, ref)
	if errors.Is(err, ErrNotServed) {
		return nil, wait.ErrNotFound
	}
	if err != nil {
		return nil, err
	}
	o, err := c.fetch(ctx, c.collection(http.MethodGet, k, ref.Namespace).Name(ref.Name))
	switch {
	case IsAbsence(err, ref.Name):
		return nil, wait.ErrNotFound
	case apierrors.IsNotFound(err) && !slices.Contains(alwaysServed, k):
		// The route is gone, with its CRD perhaps. Discovery decides that.
		c.ForgetKind(object.Ref{APIVersion: k.APIVersion, Kind: ref.Kind})
		return nil, wait.Transient(err, 0)
	}
	return o, err
}

// GetNamespace reads a Namespace with no discovery. It returns the server's error as it is.
func (c *Client) GetNamespace(ctx context.Context, name string) (*unstructured.Unstructured, error) {
	return c.fetch(ctx, c.collection(http.MethodGet, Kind{APIVersion: "v1", Resource: "namespaces"}, "").Name(name))
}

// IsAbsence tells the API's answer that the named object is absent from any other 404.
func IsAbsence(err error, name string) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// WriteOptions are those of a create or a patch.
type WriteOptions struct {
	Manager string // The field manager.
	DryRun  bool
	Force   bool // Whether an apply takes fields from other managers.
}

// Stored is the server's answer to a write.
type Stored struct {
	Object   *unstructured.Unstructured
	Warnings []string
}

// Create makes an object, and fails if one of that name exists.
func (c *Client) Create(ctx context.Context, ref object.Ref, content map[string]any, options WriteOptions) (Stored, error) {
	return c.write(ctx, http.MethodPost, ref, "application/json", content, options)
}

// Patch changes an object. The patch is sent as JSON.
func (c *Client) Patch(ctx context.Context, ref object.Ref, as types.PatchType, patch any, options WriteOptions) (Stored, error) {
	return c.write(ctx, http.MethodPatch, ref, string(as), patch, options)
}

// Delete starts to delete an object, and reports whether it is gone already.
func (c *Client) Delete(ctx context.Context, ref object.Ref, options metav1.DeleteOptions) (gone bool, err error) {
	answer, err := c.write(ctx, http.MethodDelete, ref, "application/json", options, WriteOptions{})
	return err == nil && answer.Object.GetKind() == "Status", err
}

func (c *Client) write(ctx context.Context, method string, ref object.Ref, contentType string, content any, options WriteOptions) (Stored, error) {
	k, err := c.ExactKind(ctx, ref)
	if err != nil {
		return Stored{}, err
	}
	body, err := json.Marshal(content)
	if err != nil {
		return Stored{}, err
	}
	if !options.DryRun && ref == definitionOf(ref.Name) {
		defer c.columns.clear()
	}
	req := c.collection(method, k, ref.Namespace).SetHeader("Content-Type", contentType).Body(body)
	if method != http.MethodPost {
		req.Name(ref.Name)
	}
	options.addTo(req)
	r, err := c.send(ctx, req)
	if err != nil {
		return Stored{}, err
	}
	o, err := r.object()
	return Stored{Object: o, Warnings: r.warnings}, err
}

func (o WriteOptions) addTo(req *rest.Request) {
	if o.Manager != "" {
		req.Param("fieldManager", o.Manager).Param("fieldValidation", metav1.FieldValidationStrict)
	}
	if o.DryRun {
		req.Param("dryRun", metav1.DryRunAll)
	}
	if o.Force {
		req.Param("force", "true")
	}
}
