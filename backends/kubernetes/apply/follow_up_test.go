package apply_test

import (
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

// A write that removes a field is followed by requests that only edit managedFields.
func TestAFailureToUpdateTheManagersIsAWarning(t *testing.T) {
	for name, followUp := range map[string]faults.Match{
		"recording what is ours": func(r faults.Request) bool { return strings.Contains(r.Header.Get("Content-Type"), "apply-patch") },
		"giving a field back":    faults.Skip(1, func(r faults.Request) bool { return strings.Contains(r.Header.Get("Content-Type"), "json-patch") }),
	} {
		t.Run(name, func(t *testing.T) {
			p, s := play(t, "v1", "ConfigMap", "configmaps")
			s.cluster.Apply(t, s.ns, p.text("", "data: {a: theirs, b: theirs}"), "--server-side", "--field-manager=helm")
			p = p.asPatch("p")
			p.converge("", "data: {a: ours, b: ours}")
			fault := s.proxy.Always(faults.All(faults.Writes, followUp), faults.Status(http.StatusForbidden))
			p.declare("", "data: {b: ours}")
			p.refresh()
			p.must(p.write(false))
			expectText(t, strings.Join(p.warnings, ""), "Field managers not updated")
			p.expect(`"data":{"a":"theirs","b":"ours"}`)

			fault.Clear()
			p.converge("", "data: {b: ours}")
			p.expect(`"data":{"a":"theirs","b":"ours"}`)
		})
	}
}
