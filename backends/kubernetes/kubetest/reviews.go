package kubetest

import (
	"encoding/json"
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Request is what an admission webhook is asked to allow.
type Request struct {
	// Operation is CREATE, UPDATE or DELETE.
	Operation string
	Name      string
	Namespace string
	DryRun    bool
	// Object is nil in a delete, and OldObject in a create.
	Object, OldObject *unstructured.Unstructured
}

// ValidatingWebhook starts a webhook that refuses a request if check returns an error.
func (c *Cluster) ValidatingWebhook(t testing.TB, check func(Request) error) *Webhook {
	t.Helper()
	return c.serveWebhook(t, "ValidatingWebhookConfiguration", admit(func(r Request) ([]fields, error) { return nil, check(r) }))
}

// MutatingWebhook starts a webhook that lets mutate edit the request's Object,
// or refuse the request with an error.
func (c *Cluster) MutatingWebhook(t testing.TB, mutate func(Request) error) *Webhook {
	t.Helper()
	return c.serveWebhook(t, "MutatingWebhookConfiguration", admit(func(r Request) ([]fields, error) {
		if err := mutate(r); err != nil || r.Object == nil {
			return nil, err
		}
		return []fields{{"op": "replace", "path": "", "value": r.Object}}, nil
	}))
}

// admit answers an AdmissionReview with the JSON patch or the refusal from decide.
func admit(decide func(Request) (patch []fields, refusal error)) func([]byte) (fields, error) {
	return func(body []byte) (fields, error) {
		var review struct {
			Request struct {
				UID string
				Request
			}
		}
		err := json.Unmarshal(body, &review)
		if err != nil {
			return nil, err
		}
		patch, refusal := decide(review.Request.Request)
		response := fields{"uid": review.Request.UID, "allowed": refusal == nil}
		switch {
		case refusal != nil:
			response["status"] = fields{"code": http.StatusForbidden, "message": refusal.Error()}
		case patch != nil:
			response["patchType"] = "JSONPatch"
			response["patch"], err = json.Marshal(patch)
		}
		return fields{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}, err
	}
}

// ConversionWebhook starts a webhook for a CRD's spec.conversion. convert edits
// an object's fields to fit another apiVersion, which the webhook then sets.
func (c *Cluster) ConversionWebhook(t testing.TB, convert func(object *unstructured.Unstructured, apiVersion string) error) *Webhook {
	t.Helper()
	return c.serveWebhook(t, "", func(body []byte) (fields, error) {
		var review struct {
			Request struct {
				UID, DesiredAPIVersion string
				Objects                []*unstructured.Unstructured
			}
		}
		if err := json.Unmarshal(body, &review); err != nil {
			return nil, err
		}
		request, result := review.Request, fields{"status": "Success"}
		for _, object := range request.Objects {
			if err := convert(object, request.DesiredAPIVersion); err != nil {
				result = fields{"status": "Failure", "message": err.Error()}
			}
			object.SetAPIVersion(request.DesiredAPIVersion)
		}
		response := fields{"uid": request.UID, "convertedObjects": request.Objects, "result": result}
		return fields{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": response}, nil
	})
}
