package conformance_test

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
)

// bundle is a bundle with one member, which follows the rules by itself.
var bundle = func() subject {
	s := kubernetesSubject("bundle", "ensure_kubernetes_bundle", "", nil, func(c *cluster) server { return bundleCluster{c} })
	s.traits = marked | guarded | immutable | lingering | rolling | whole | resumes | keepsFailed | pinned
	s.foresees = []string{`Helm (release "shop")`, "revision", "env[name=PASSWORD]", "The pods of these will restart"}
	const stays = `(Release \(not deleted\)|Leave as it is) \(1\)`
	s.wording = map[string]string{
		"Warning: Will adopt":               `Adopt \(1\)`,
		"Warning: Being deleted":            "once the one that is being deleted is gone",
		"adopt":                             "Adopt",
		"Warning: Will stay":                stays,
		"Will stay":                         stays,
		"Warning: Will delete, not release": `Delete \(1\).* the on_destroy that was last applied`,
		"may be deleted and recreated":      "Unless this plan destroys it first",
		"continues with this object":        "its apply deletes nothing",
		"Another resource has claimed it":   "another resource has claimed it",
		"Error: Cannot create or adopt":     "Error: Cannot install",
		"It already exists":                 "it already exists",
		`It is owned by "bank"`:             `it is owned by "bank"`,
		"Apply again":                       "The next apply continues",
		"Undo the edit":                     "Use the value that is in the cluster",
		`on_destroy = "delete"`:             `if_immutable = "replace"`,
	}
	s.omits = []string{
		"Destroy will leave it in place", "Destroy will delete it", "The state is kept",
		`Its current owner is "shop"`, `Its current owner is "bank"`, `"bank"`, `: if_exists = "fail"`,
	}
	return s
}()

// bundleCluster spells each Deployment as the content of a bundle of its own.
type bundleCluster struct{ *cluster }

// bundleName is valid for any object's name, and does not contain it, so that a
// fault for an object does not hit the inventory.
func bundleName(name string) string { return fmt.Sprintf("b%x", name) }

func (c bundleCluster) id(name string) string { return c.namespace + "/" + bundleName(name) }

func (c bundleCluster) arguments(name string, s shape) string {
	return fmt.Sprintf("name = %q\nnamespace = %q\ncontent = %q", bundleName(name), c.namespace, c.manifest(name, s))
}

// origin reads the inventory, as the state has only the origin of the bundle itself.
func (c bundleCluster) origin(name, claim string) adopt.Origin {
	stored := c.Get(c.t, schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, c.namespace, "ensure-bundle-"+bundleName(name))
	if stored == nil {
		return ""
	}
	packed, _, _ := unstructured.NestedString(stored.Object, "binaryData", "inventory.v1.json.gz")
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(packed)))
	must(c.t, err)
	var byClaim map[string]struct {
		Members map[string]struct{ Origin adopt.Origin }
	}
	must(c.t, json.NewDecoder(text).Decode(&byClaim))
	return byClaim[claim].Members["apps/Deployment/"+c.mention(name)].Origin
}
