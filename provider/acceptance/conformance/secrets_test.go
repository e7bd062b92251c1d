package conformance_test

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// encodings returns a secret, and the part of its base64 that does not depend on
// the text around it, for each of the three positions that it can start at.
func encodings(secret string) []string {
	all := []string{secret}
	for skip := range 3 {
		rest := secret[skip:]
		all = append(all, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
	}
	return all
}

func TestTraceLogHoldsNoSecret(t *testing.T) {
	f := setup(t)
	created, adopted := block{name: "fresh", shape: shape{secret: "canary-secret-1"}}, block{name: "found", shape: shape{secret: "canary-secret-2"}}
	f.put("", adopted.shaped(shape{secret: "canary-secret-3"}))
	f.Use(tfcli.Env("TF_LOG=TRACE", "TF_LOG_PATH=trace.log", "SOME_PASSWORD=canary-secret-4"))
	f.eachProxy(func(p *faults.Proxy) { p.Once(faults.Writes, faults.Status(503)) })
	f.apply(created, adopted)
	f.apply(created.shaped(shape{secret: "canary-secret-7", revision: "2"}))

	log := f.Read("trace.log")
	if !strings.Contains(log, "trying again in") {
		t.Fatal("the log lacks the provider's own lines")
	}
	secrets := encodings("canary-secret")
	for _, s := range f.targets {
		secrets = append(secrets, encodings(s.secret())...)
	}
	for line := range strings.Lines(log) {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(line, secret) }) {
			t.Errorf("a secret is in the log: %.400s", line)
		}
	}
}

var refusesName = regexp.MustCompile(`(valid |backup |metadata\.)name`)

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
				if unsaid(result, i, "Error: ", "with "+i.address()) != "" {
					continue
				}
				notFound := !i.has(whole) && unsaid(result, i, "Error: ", i.mention(b.name), "does not exist") == ""
				if !notFound && !slices.ContainsFunc(said(result, i), refusesName.MatchString) {
					t.Fatalf("%s failed, but not because of its name: %q", i.address(), said(result, i))
				}
				blocks[n].except = append(blocks[n].except, i.name)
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
