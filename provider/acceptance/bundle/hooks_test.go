package bundle_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

func hookJob(name, times, image string) string {
	return fmt.Sprintf(`---
apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: {helm.sh/hook: %q, helm.sh/hook-delete-policy: hook-succeeded}}
spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: app, image: %q}]}}}
`, name, times, image)
}

func TestHooks(t *testing.T) {
	f := setup(t)
	write := func(name string) faults.Match {
		return func(r faults.Request) bool { return faults.Writes(r) && strings.HasSuffix(r.Path, "/jobs/"+name) }
	}
	// Each run of these hooks ends with its delete.
	expectRuns := func(want int, name string) {
		t.Helper()
		if got := f.Proxy.Count(func(r faults.Request) bool { return write(name)(r) && r.Method == http.MethodDelete }); got != want {
			t.Errorf("%s ran %d times, want %d", name, got, want)
		}
	}
	hooks := hookJob("migrate", "pre-install,pre-upgrade", "slow:1s") + hookJob("seed", "post-install,post-upgrade", "busybox")
	f.write("main.tf", block("addon"))
	f.write("content.yaml", deployment("nginx:1")+hooks+hookJob("drain", "pre-delete", "crash"))

	gate := faults.NewGate()
	defer gate.Release()
	f.Proxy.Once(write("migrate"), gate.HoldReply())
	killed := f.Start("apply", "-auto-approve")
	killed.Await(gate.Arrived())
	killed.Kill()
	f.Apply().Expect("These hooks will run, in this order", f.Expand("post-install: Job $NS/seed (deleted afterwards)"))
	expectRuns(1, "migrate")
	f.ExpectObjects("jobs")
	f.ExpectEmptyPlan()

	f.DestroyFails().Expect("the Job failed", f.Expand("To destroy without the hooks, delete Secret $NS/ensure-hooks-addon"))
	f.ExpectObjects("deployments", "deployment.apps/web")

	// A timeout names the hooks that it held back.
	f.write("main.tf", block("addon", `timeouts { update = "10s" }`))
	f.write("content.yaml", deployment("never")+hookJob("seed", "post-upgrade", "busybox"))
	f.ApplyFails().Expect("have not run", "seed (post-upgrade)", "waiting longer will not help")

	f.write("main.tf", block("addon"))
	f.write("content.yaml", deployment("nginx:2")+hooks+hookJob("drain", "pre-delete", "busybox"))
	f.Apply().Expect(f.Expand(`"batch/Job/$NS/migrate" = <<-EOT create or adopt hook runs EOT`))
	expectRuns(2, "migrate")
	f.Destroy().Expect(f.Expand("pre-delete: Job $NS/drain"))
	expectRuns(2, "drain")
	f.ExpectObjects("jobs,deployments,secrets,configmaps")
}
