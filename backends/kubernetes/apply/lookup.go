package apply

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/wait"
)

// Query asks for an object that the caller does not manage.
type Query struct {
	Ref object.Ref
	// WaitFor and WaitForFields are as in [Desired]. The rule for the object's kind
	// does not apply: with neither, the object only has to exist.
	WaitFor       string
	WaitForFields map[string]string
	// WaitForObject waits for an object that is absent.
	WaitForObject bool
}

// Found is the answer to a [Query].
type Found struct {
	Object *unstructured.Unstructured // Whole, even if it is a Secret.
	Fields map[string]string          // As [Live.Fields] gives them.
}

// Lookup reads an object, and waits for what the query asks until ctx is done. If
// the object is absent, or the cluster does not serve its kind, and the query does
// not wait for it, the error is wait.ErrNotFound.
func (c *Client) Lookup(ctx context.Context, q Query) (Found, error) {
	goal, err := readiness.ParseGoal(q.WaitFor, q.WaitForFields)
	if err != nil {
		return Found{}, err
	}
	t, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (*Target, error) { return c.targetFor(ctx, q.Ref) })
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
			o, err := t.get(ctx)
			switch {
			case errors.Is(err, wait.ErrNotFound) && q.WaitForObject:
				status = readiness.Status{State: readiness.Pending, Text: "it does not exist"}
			case errors.Is(err, wait.ErrNotFound):
				status = readiness.Status{State: absent}
			case err != nil:
				return nil, "", err
			case q.WaitForObject && o.GetDeletionTimestamp() != nil:
				status = readiness.Status{State: readiness.Pending, Text: "it is being deleted"}
			default:
				status = goal.Check(o)
				status.Text = t.scrubber(o.Object).Text(status.Text)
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

// targetFor binds the verbs to an object of which only the name is known.
func (c *Client) targetFor(ctx context.Context, ref object.Ref) (*Target, error) {
	if ref.Name == "" {
		return nil, errors.New("the name is empty")
	}
	o := unstructured.Unstructured{}
	o.SetAPIVersion(ref.APIVersion)
	o.SetKind(ref.Kind)
	o.SetNamespace(ref.Namespace)
	o.SetName(ref.Name)
	return c.Target(ctx, Desired{Content: o.Object})
}
