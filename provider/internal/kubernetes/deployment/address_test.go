package deployment

import (
	"strings"
	"testing"
)

func FuzzDeploymentID(f *testing.F) {
	for _, id := range []string{"default/web", "web", "/web", "a/b/c", "a/..", "a/b%2f", "a/b?watch=true"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		parsed, err := parseDeploymentID(id)
		if err != nil {
			return
		}
		namespace, name := parsed.Identity["namespace"], parsed.Identity["name"]
		if parsed.ID != id || namespace+"/"+name != id {
			t.Errorf("%q reads as %+v", id, parsed)
		}
		if name == "" || name == "." || name == ".." || strings.ContainsAny(namespace+name, "/%") {
			t.Errorf("%q is more or less than one segment of a URL", id)
		}
	})
}
