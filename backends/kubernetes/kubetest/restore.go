package kubetest

import (
	"bytes"
	"encoding/json"
	"net/http"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Restore puts a saved object of a common built-in kind into etcd, as restoring a
// backup would. Unlike a create, that keeps its UID and its managedFields.
func (c *Cluster) Restore(t testing.TB, saved *unstructured.Unstructured) {
	t.Helper()
	o := saved.DeepCopy()
	o.SetResourceVersion("")
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	folder := resource.Resource
	if folder == "services" {
		folder = "services/specs"
	}
	value, err := o.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	key := path.Join("/registry", folder, o.GetNamespace(), o.GetName())
	body, err := json.Marshal(map[string][]byte{"key": []byte(key), "value": value})
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, c.etcdURL+"/v3/kv/put", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if live := c.Get(t, resource, o.GetNamespace(), o.GetName()); live == nil || live.GetUID() != o.GetUID() {
		t.Fatalf("the API server does not find %s. etcd answered %s", key, response.Status)
	}
}
