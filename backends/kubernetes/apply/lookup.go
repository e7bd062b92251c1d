package apply

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// Query asks for an object that the caller does not manage.
type Query struct {
	Ref object.Ref
	// WaitFor and WaitForFields are as Condition and Fields in [Goal]. The rule for the object's kind
	// does not apply: with neither, the object only has to exist.
	WaitFor       string
	WaitForFields map[string]string
	// WaitForObject waits for an object that is absent.
	WaitForObject bool
}

// Found is the answer to a [Query].
type Found struct {
	Object *unstructured.Unstructured // Whole, even if it is a Secret.
	Fields map[string]string          // As [Item.Values] gives them.
}

// Lookup reads an object, and waits for what the query asks until ctx is done. If
// the object is absent, or the cluster does not serve its kind, and the query does
// not wait for it, the error is wait.ErrNotFound.
func (c *Client) Lookup(ctx context.Context, q Query) (Found, error) {
	goal, err := readiness.ParseGoal(q.WaitFor, q.WaitForFields)
	if err != nil {
		return Found{}, err
	}
	const absent readiness.State = "absent"
	var status readiness.Status
	conf := wait.StateChangeConf[*unstructured.Unstructured, readiness.State]{
		Target: []readiness.State{readiness.Ready, absent}, Failed: []readiness.State{readiness.Failed},
		MaxInterval: time.Second,
		Describe:    func(*unstructured.Unstructured) string { return status.Text },
		Refresh: func(ctx context.Context) (*unstructured.Unstructured, readiness.State, error) {
			live, err := c.Observe(ctx, q.Ref)
			o := live.Object
			switch {
			case err != nil:
				return nil, "", err
			case o == nil && q.WaitForObject:
				status = readiness.Status{State: readiness.Pending, Text: "it does not exist"}
			case o == nil:
				status = readiness.Status{State: absent}
			case q.WaitForObject && o.GetDeletionTimestamp() != nil:
				status = readiness.Status{State: readiness.Pending, Text: "it is being deleted"}
			default:
				status = goal.Check(o)
				status.Text = Item{Live: live}.redactor().Text(status.Text)
			}
			return o, status.State, nil
		},
	}
	if goal.IsZero() && !q.WaitForObject {
		conf.Patience = transport.ReadRetryLimit
	}
	o, err := conf.WaitForStateContext(ctx)
	switch {
	case err != nil:
		return Found{}, err
	case o == nil:
		return Found{}, wait.ErrNotFound
	}
	return Found{Object: o, Fields: goal.Values(o)}, nil
}

// List returns the objects of a kind that a label selector picks, in one
// namespace or, if that is empty, in all.
func (c *Client) List(ctx context.Context, of object.Ref, selector string) ([]object.Ref, error) {
	return wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) ([]object.Ref, error) {
		k, err := c.API.ExactKind(ctx, of)
		if err != nil {
			return nil, err
		}
		listing, err := c.API.ListWith(ctx, k, api.ListOptions{Namespace: of.Namespace, Selector: selector, MetadataOnly: true})
		refs := make([]object.Ref, len(listing.Items))
		for i, item := range listing.Items {
			refs[i] = object.RefOf(item.Object)
		}
		return refs, err
	})
}
