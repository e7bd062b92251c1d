package kinds_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/kubernetes/kinds"
)

func TestLostByCRD(t *testing.T) {
	version := func(name, spec string) string {
		return "{name: " + name + ", schema: {openAPIV3Schema: {properties: {spec: " + spec + "}}}}"
	}
	crd := func(versions string) (content map[string]any) {
		if err := yaml.Unmarshal([]byte("spec: {versions: ["+versions+"]}"), &content); err != nil {
			t.Fatal(err)
		}
		return content
	}
	const spec = "{properties: {size: {}, ports: {items: {properties: {name: {}, number: {}}}}}}"
	live := crd(version("v1", spec) + ", " + version("v2", "{}"))
	for _, test := range []struct{ versions, want string }{
		{"", ""},
		{version("v2", spec) + ", " + version("v1", spec), ""},
		{version("v1", spec), "v2"},
		{version("v1", "{properties: {ports: {items: {properties: {name: {}}}}}}"), "v1 spec.ports[*].number, v1 spec.size, v2"},
		{version("v1", "{x-kubernetes-preserve-unknown-fields: true}"), "v2"},
	} {
		if got := strings.Join(kinds.LostByCRD(live, crd(test.versions)), ", "); got != test.want {
			t.Errorf("%s loses %q, want %q", test.versions, got, test.want)
		}
	}
}
