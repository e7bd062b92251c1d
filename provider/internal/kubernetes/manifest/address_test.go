package manifest

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// manifestIDs gives each ID's canonical spelling, or "" if it is malformed.
var manifestIDs = map[string]string{
	"v1/Namespace/shop":           "v1/Namespace/shop",
	"v1/Secret/shop/db":           "v1/Secret/shop/db",
	"apps/v1/Deployment/shop/web": "apps/v1/Deployment/shop/web",
	"rbac.authorization.k8s.io/v1/ClusterRole/system:a,kind=b": "rbac.authorization.k8s.io/v1/ClusterRole/system:a,kind=b",
	"v1//Namespace//shop":                                  "v1/Namespace/shop",
	"apps/v1//Deployment//web//shop":                       "apps/v1/Deployment/shop/web",
	"apiVersion=v1,kind=Namespace,name=shop":               "v1/Namespace/shop",
	"name=web,namespace=shop,kind=Job,apiVersion=batch/v1": "batch/v1/Job/shop/web",

	"": "", "shop/web": "", "v1/Secret/shop/": "", "v1/Secret//db": "", "v1/Secret/shop/db/x": "", "v1/Secret/shop/..": "",
	"v1/Secret/shop/a%2Fb": "", "v1/Secret/Shop/db": "", "v1/Secret/\xff": "", "v2//A//b": "", "v1/v1//A//b": "", "v1//A//b/c": "",
	"apiVersion=v1,kind=A,name=b,name=c": "", "apiVersion=v1,kind=A": "", "kind=A,name=b,uid=c": "",
}

func TestManifestIDs(t *testing.T) {
	for id, want := range manifestIDs {
		got, err := parseManifestID(id)
		if got.ID != want || want == "" && (err == nil || !strings.Contains(err.Error(), "apiVersion/kind/namespace/name")) {
			t.Errorf("%q: got %q and %v, want %q", id, got.ID, err, want)
		}
	}
}

// expectCanonical requires that an ID's canonical spelling says the same, and
// that its name stays one segment of a URL.
func expectCanonical(t *testing.T, parse func(string) (lifecycle.Address, error), first lifecycle.Address) {
	t.Helper()
	again, err := parse(first.ID)
	if err != nil || again.ID != first.ID || !maps.Equal(again.Identity, first.Identity) {
		t.Errorf("%+v reads back as %+v and %v", first, again, err)
	}
	if name := first.Identity["name"]; name == "" || name == "." || name == ".." || strings.ContainsAny(name+first.Identity["namespace"], "/%") {
		t.Errorf("%v was accepted", first.Identity)
	}
}

func FuzzManifestID(f *testing.F) {
	for id := range manifestIDs {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		parsed, err := parseManifestID(id)
		if err != nil {
			return
		}
		expectCanonical(t, parseManifestID, parsed)
		source, _ := parsed.Attributes["manifest"].(string)
		content, err := text.Parse(source)
		if got := object.RefOf(content).ID(); got != parsed.ID && !errors.Is(err, text.ErrSeveral) {
			t.Errorf("the manifest for %q names %q: %v", id, got, err)
		}
	})
}
