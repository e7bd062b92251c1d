package conformance_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
)

// writesTo matches the writes to an object, whose name must be part of no other's.
func writesTo(name string) faults.Match {
	return func(r faults.Request) bool {
		return faults.Writes(r) && (strings.Contains(r.Path, name) || bytes.Contains(r.Body, []byte(name)))
	}
}

func TestFaultsAreRiddenOut(t *testing.T) {
	f := setup(t)
	passing := map[string]faults.Fault{
		"xlost": faults.LoseReply(), "xgateway": faults.Served(faults.HTML(504)), "xbusy": faults.Status(429),
		"xlater": faults.RetryAfter(429, 1), "xdown": faults.Status(503), "xreset": faults.Reset(), "xpage": faults.HTML(404),
	}
	var created []block
	for name := range passing {
		// A Create that took its own object for another's would fail.
		created = append(created, block{name: name, strict: true})
	}
	adopted := []block{{name: "yfound", needs: marked}}
	all := slices.Concat(created, adopted)

	// step puts each object's fault on its next write, and every fault on some read.
	step := func(needs trait, run func()) {
		t.Helper()
		rules := map[string]*faults.Rule{}
		for _, i := range f.instances(all...) {
			fault, ok := passing[i.block.name]
			if !ok {
				fault = faults.LoseReply()
			}
			rules["a read of "+i.address()] = i.proxy().Once(faults.Skip(1, faults.All(faults.Method("GET"), faults.Not(faults.Watches))), fault)
			if i.has(needs) {
				rules["a write of "+i.address()] = i.proxy().Once(writesTo(i.block.name), fault)
			}
		}
		run()
		for what, rule := range rules {
			if rule.Hits() != 1 {
				t.Errorf("the fault on %s was never met", what)
			}
		}
	}
	expectHeld := func() {
		t.Helper()
		f.expectHeld(adopt.Created, created...)
		f.expectHeld(adopt.Adopted, adopted...)
		f.expectMadeOnce(all...)
	}

	f.put("", adopted...)
	f.write(all...)
	f.Plan(wide, "-out=plan")
	step(0, func() { f.Apply(wide, "plan") })
	expectHeld()

	for _, blocks := range [][]block{created, adopted, all} {
		for n := range blocks {
			blocks[n].revision = "2"
		}
	}
	step(marked, func() { f.apply(all...) })
	expectHeld()

	step(0, func() { f.Destroy(wide) })
	f.expectGone(created...)
	f.expectReleased(adopted...)
}

func TestServerRestartsDuringAWait(t *testing.T) {
	f := setup(t)
	web := block{name: "web"}
	resume := f.hold(server.stall, web)
	f.write(web)
	job := f.startWaiting(web)

	var ups []func()
	f.eachProxy(func(p *faults.Proxy) {
		p.ClearLog()
		ups = append(ups, p.Down())
	})
	// Each subject meets the outage twice, and so cannot have seen the object get ready.
	job.Until(func() bool {
		return !slices.ContainsFunc(f.targets, func(s target) bool { return s.proxy().Count() < 2 })
	})
	resume()
	for _, up := range ups {
		up()
	}
	job.Wait().ExpectSuccess()
	f.expectHeld(adopt.Created, web)
	f.expectMadeOnce(web)
}

func TestRefreshThatFailsKeepsTheState(t *testing.T) {
	f := setup(t)
	web := block{name: "web"}
	f.apply(web)
	elsewhere := faults.Serve(t, http.NotFoundHandler())
	for _, failure := range []struct {
		fault faults.Fault
		says  string
	}{
		{faults.Status(401), "401"},
		{faults.Status(403), ""},
		{faults.Reply(404, "text/plain", "404 page not found"), ""}, // An ingress, not the API.
		{faults.Redirect(307, elsewhere.URL), "credentials go only to the configured"},
		{faults.Oversized(32 << 20), "over the limit of 32 MiB"},
	} {
		f.eachProxy(func(p *faults.Proxy) {
			p.Clear()
			p.ClearLog()
			p.Always(faults.Any, failure.fault)
		})
		f.expectSaid(f.ApplyFails(wide), web, "Error: Cannot read", failure.says, "The state is kept")
		f.expectNoRequest(faults.Writes)
		f.expectHeld(adopt.Created, web)
	}
	if requests := elsewhere.Requests(); len(requests) > 0 {
		t.Errorf("a redirect to another host was followed: %v", requests)
	}
}

func TestAdoptionThatTimesOut(t *testing.T) {
	f := setupFor(t, whole)
	// Were it tainted, the next apply would delete it.
	web := block{name: "web", extra: `on_destroy = "delete"`}
	resume := f.hold(server.stall, web)
	f.start("", web)
	result := f.ApplyTimesOut(func(limit string) { f.write(web.with(`timeouts { create = "` + limit + `" }`)) }, wide)
	f.expectSaid(result, web, "Error: Cannot create or adopt", "imed out after", "last seen: ", "Apply again")
	f.ExpectState()

	resume()
	f.apply(web)
	f.expectHeld(adopt.Adopted, web)
	f.expectMadeOnce(web)
}

// After Ctrl-C no server answers, and nothing ever becomes ready, so the apply
// ends only if it waits for neither. BenchmarkInterrupt times it.
func TestInterruptDuringAWait(t *testing.T) {
	f := setup(t)
	created, adopted := block{name: "fresh"}, block{name: "found", needs: whole} // A patch that changes nothing does not wait.
	resume := f.hold(server.stall, created, adopted)
	f.start("", adopted)
	f.write(created, adopted)
	job := f.startWaiting(created, adopted)

	silence := faults.NewGate()
	f.eachProxy(func(p *faults.Proxy) { p.Always(faults.Any, silence.Hold()).Optional() })
	job.Interrupt()
	result := job.Wait().ExpectFailure()
	f.eachProxy((*faults.Proxy).Clear)
	for _, b := range []block{created, adopted} {
		f.check([]block{b}, func(i instance) string {
			next := "Apply again"
			if f.Has(i.address()) {
				next = "marked the resource as tainted"
			}
			return unsaid(result, i, "Error: Cannot create or adopt", "nterrupted after", "last seen: ", next)
		})
	}
	f.expectUnrecorded(adopted)
	f.check([]block{created}, func(i instance) string {
		return unless(f.Has(i.address()) == i.has(keepsFailed), "in state: %t", f.Has(i.address()))
	})

	resume()
	f.Apply(wide)
	f.expectHeld(adopt.Adopted, adopted)
	f.expectHeld(adopt.Created, created.needing(resumes))
	f.expectPresent(created)
	f.expectMadeOnce(created.needing(whole), adopted) // A tainted patch is restored, and applied again.
}

// At the kill, a third of the creates have been answered, a third carried out
// but not answered, and a third not carried out.
func TestKilledDuringTwentyCreates(t *testing.T) {
	f := setup(t)
	f.settings = `on_destroy = "delete"`
	gate := faults.NewGate()
	var all []block
	for n := range 20 {
		b := block{name: fmt.Sprintf("web%02d", n)}
		all = append(all, b)
		if fault := []faults.Fault{nil, gate.HoldReply(), gate.Hold()}[n%3]; fault != nil {
			f.eachProxy(func(p *faults.Proxy) { p.Always(writesTo(b.name), fault) })
		}
	}
	f.write(all...)
	job := f.StartApply(wide)
	job.Until(func() bool {
		return !slices.ContainsFunc(f.instances(all...), func(i instance) bool { return i.proxy().Count(writesTo(i.block.name)) == 0 })
	})
	// A write that has reached the proxy has not yet been carried out.
	job.Until(func() bool {
		return !slices.ContainsFunc(f.instances(all[1]), func(i instance) bool { return !i.object().exists })
	})
	job.Kill()
	f.eachProxy((*faults.Proxy).Clear)
	f.expectGone(all[2])

	f.Apply(wide)
	f.expectHeld(adopt.Adopted, all[1].lacking(resumes))
	f.expectHeld(adopt.Created, all[1].needing(resumes))
	f.expectHeld(adopt.Created, all[2])
	f.expectPresent(all...)
	f.expectMadeOnce(all...)

	f.Destroy(wide)
	f.expectGone(all...)
}

// The object already matches the configuration, but nobody has seen it get ready.
func TestKilledDuringAnUpdate(t *testing.T) {
	f := setupFor(t, rolling)
	web := block{name: "web"}
	f.apply(web)
	resume := f.hold(server.stall, web)
	web.secret = "rolls-out"
	f.write(web)
	f.startWaiting(web).Kill()

	job := f.startWaiting(web)
	resume()
	job.Wait().ExpectSuccess()
	f.expectHeld(adopt.Created, web)
}
