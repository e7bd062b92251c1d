package conformance_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// writeSecrets adds a Kubernetes Secret, which only the manifest can describe.
func (f *fixture) writeSecrets(value string) {
	for _, s := range f.targets {
		if c, ok := s.server.(manifestCluster); ok {
			f.Write("secret.tf", fmt.Sprintf("resource %q \"secret\" {\nprovider = ensure.%s\nmanifest = sensitive(%q)\n}", s.resourceType, s.name,
				fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: %s}, stringData: {key: %s}}", c.namespace, value)))
		}
	}
}

func TestTraceLogHoldsNoSecret(t *testing.T) {
	f := setup(t)
	created, adopted := block{name: "fresh", shape: shape{secret: "canary-1"}}, block{name: "found", shape: shape{secret: "canary-2"}}
	f.put("", adopted.shaped(shape{secret: "canary-3"}))
	f.Use(tfcli.Env("TF_LOG=TRACE", "TF_LOG_PATH=trace.log", "SOME_PASSWORD=canary-4"))
	f.eachProxy(func(p *faults.Proxy) { p.Once(faults.Writes, faults.Status(503)) })
	f.writeSecrets("canary-5")
	f.apply(created, adopted)
	f.writeSecrets("canary-6")
	f.apply(created.shaped(shape{secret: "canary-7", revision: "2"}))

	log := f.Read("trace.log")
	if !strings.Contains(log, "trying again in") {
		t.Fatal("the log lacks the provider's own lines")
	}
	secrets := []string{"canary-", base64.StdEncoding.EncodeToString([]byte("canary"))}
	for _, s := range f.targets {
		secrets = append(secrets, s.secret())
	}
	for line := range strings.Lines(log) {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(line, secret) }) {
			t.Errorf("a secret is in the log: %.400s", line)
		}
	}
}

// A name that a URL would read as syntax is refused, or stands for itself.
func TestNamesStayData(t *testing.T) {
	f := setup(t)
	f.settings = `on_destroy = "delete"`
	neighbour := block{name: "web"}
	f.put("", neighbour)
	unchanged := f.watch(neighbour)

	blocks := []block{
		{name: "x/../web", label: "slash"}, {name: "..", label: "dots"}, {name: "web?odd=1", label: "query"},
		{name: "%77eb", label: "percent"}, {name: "web #", label: "space"},
	}
	// An error at validation or plan hides the later ones, so drop what is refused and go on.
	for done := false; !done; {
		f.write(blocks...)
		result := f.StartApply(wide).Wait()
		before := len(f.instances(blocks...))
		for n, b := range blocks {
			for _, i := range f.instances(b) {
				if unsaid(result, i, "Error: ", "with "+i.address()) == "" {
					blocks[n].except = append(blocks[n].except, i.name)
				}
			}
		}
		if done = len(f.instances(blocks...)) == before; done {
			result.ExpectSuccess()
		}
	}
	f.expectPresent(blocks...)
	f.Destroy(wide)
	f.expectGone(blocks...)
	unchanged()
	f.expectNoRequest(func(r faults.Request) bool {
		return r.Query.Has("odd") || slices.ContainsFunc(strings.Split(r.Path, "/"), func(segment string) bool {
			return segment == ".." || strings.HasSuffix(segment, "web") && !strings.Contains(segment, "%2F")
		})
	})
}
