package export

import (
	"cmp"
	"fmt"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestDeclaration(t *testing.T) {
	decode := func(text string) (content map[string]any) {
		converted, err := yaml.YAMLToJSON([]byte("---\n" + text))
		if err := cmp.Or(err, utiljson.Unmarshal(converted, &content)); err != nil {
			t.Fatal(err)
		}
		return content
	}
	const scaled = `{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 4},
	  metadata: {name: x, managedFields: [{manager: %s, subresource: scale, fieldsV1: {f:spec: {f:replicas: {}}}}]}}`
	for live, want := range map[string]string{
		`{apiVersion: v1, kind: Secret, type: Opaque, data: {k: bmV3}, metadata: {name: x, uid: u, ownerReferences: [{uid: o}],
		  labels: {patch.terraform-provider-ensure/p: t}, annotations: {note: kept, copy: '{"data":{"k":"b2xk"}}'}}}`: `{
		  apiVersion: v1, kind: Secret, metadata: {name: x, annotations: {note: kept}}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: x}, status: {}, spec: {type: NodePort, clusterIP: 127.0.0.9,
		  ports: [{port: 80, protocol: TCP, targetPort: 80, nodePort: 30000}]}}`: `{
		  apiVersion: v1, kind: Service, metadata: {name: x}, spec: {type: NodePort, ports: [{port: 80}]}}`,
		`{apiVersion: example.com/v1, kind: Service, metadata: {name: x}, spec: {type: ClusterIP, resources: {}}}`: `{
		  apiVersion: example.com/v1, kind: Service, metadata: {name: x}, spec: {type: ClusterIP, resources: {}}}`,
		fmt.Sprintf(scaled, "kube-controller-manager"): `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {}}`,
		fmt.Sprintf(scaled, "kubectl"):                 `{apiVersion: apps/v1, kind: Deployment, metadata: {name: x}, spec: {replicas: 4}}`,
	} {
		if got := Declaration(&unstructured.Unstructured{Object: decode(live)}); !reflect.DeepEqual(got, decode(want)) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
