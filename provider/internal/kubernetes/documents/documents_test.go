package documents

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func split(t *testing.T, namespace string, documents ...string) (objects, manifests map[string]any, problems diag.Diagnostics) {
	t.Helper()
	d := schema.TestResourceDataRaw(t, DataSource().Schema, map[string]any{
		"content": strings.Join(documents, "\n---\n"), "namespace": namespace,
	})
	problems = read(t.Context(), d, nil)
	return d.Get("objects").(map[string]any), d.Get("manifests").(map[string]any), problems
}

func expectKeys(t *testing.T, got map[string]any, want ...string) {
	t.Helper()
	if keys := slices.Sorted(maps.Keys(got)); !slices.Equal(keys, want) {
		t.Errorf("the keys are %q, want %q", keys, want)
	}
}

func TestKeysHaveNoVersionAndTheRealNamespace(t *testing.T) {
	objects, manifests, problems := split(t, "",
		"{apiVersion: a.io/v2, kind: Global, metadata: {name: a}}", // Before its CRD.
		"{apiVersion: b.io/v1, kind: Global, metadata: {name: a}}",
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: globals.a.io},"+
			" spec: {group: a.io, scope: Cluster, names: {kind: Global}}}",
		"{apiVersion: v1, kind: Service, metadata: {name: a}}",
		"{apiVersion: v1, kind: Service, metadata: {name: b, namespace: default}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: unused}}",
	)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	expectKeys(t, objects, "a.io/Global/a", "apiextensions.k8s.io/CustomResourceDefinition/globals.a.io", "b.io/Global/default/a",
		"core/Namespace/a", "core/Service/default/a", "core/Service/default/b")
	expectKeys(t, manifests, "a.io/v2/Global/a", "apiextensions.k8s.io/v1/CustomResourceDefinition/globals.a.io", "b.io/v1/Global/a",
		"v1/Namespace/unused/a", "v1/Service/a", "v1/Service/default/b")
}

func TestNamespaceIsWrittenOnlyWhereOneIsMissing(t *testing.T) {
	const (
		service   = "# Kept.\napiVersion: v1\nkind: Service\nmetadata:\n  name: a\n"
		elsewhere = "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}}\n"
		global    = "{apiVersion: v1, kind: Namespace, metadata: {name: a}}\n"
	)
	objects, manifests, problems := split(t, "no", service, strings.TrimSpace(elsewhere), global)
	want := map[string]any{
		"core/Service/no/a": service + "  namespace: \"no\"\n", "core/Service/default/a": elsewhere, "core/Namespace/a": global,
	}
	if len(problems) > 0 || !maps.Equal(objects, want) || manifests["v1/Service/no/a"] != want["core/Service/no/a"] {
		t.Errorf("got %q, %q and %v", objects, manifests, problems)
	}
}

func TestOneObjectUnderTwoNamespacesIsAWarning(t *testing.T) {
	const later = "{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: two}}"
	objects, manifests, problems := split(t, "", "{apiVersion: v1, kind: Namespace, metadata: {name: a, namespace: one}}", later)
	if len(problems) != 1 || problems.HasError() || !strings.Contains(problems[0].Detail, "line 3") {
		t.Errorf("the problems are %v", problems)
	}
	if len(manifests) != 2 || !maps.Equal(objects, map[string]any{"core/Namespace/a": later}) {
		t.Errorf("got %q and %q", objects, manifests)
	}
}
