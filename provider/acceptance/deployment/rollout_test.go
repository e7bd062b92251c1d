package deployment_test

import (
	"testing"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

const impatient = `backoff_grace = "0s"`

func TestAFailedUpdateStaysRedUntilItHeals(t *testing.T) {
	f := setup(t)
	f.write(web{resource: impatient})
	f.Apply()
	uid := f.live().UID

	f.write(web{image: "missing:2", resource: impatient})
	f.ApplyFails().ExpectMatch(`pod web-\S+, container app: (ImagePullBackOff|ErrImagePull)`)
	f.ApplyFails().Expect("ready = false -> true", "ImagePullBackOff")

	f.Cluster.Kubelet.Treat(f.NS, "missing:2", "slow:2s")
	f.write(web{image: "missing:2"})
	f.Apply()
	f.ExpectAttr(address, "ready", "true")
	if f.live().UID != uid || f.Tainted(address) {
		t.Error("it was replaced or tainted")
	}

	f.Cluster.Kubelet.Treat(f.NS, "missing:2", "crash")
	f.Kubectl("wait", "--for=condition=Available=false", "deployment/web")
	f.ExpectEmptyPlan()
}

func TestAKilledUpdateIsNotGreenAfterwards(t *testing.T) {
	t.Parallel()
	for name, broken := range map[string]web{
		"a changed field": {image: "invalid"},
		"an added field":  {pod: "init_container {\nname = \"init\"\nimage = \"invalid\"\n}"},
	} {
		t.Run(name, func(t *testing.T) {
			tfcli.RepeatIf(t, name != "an added field")
			f := setup(t)
			f.write(web{})
			f.Apply()
			f.write(broken)
			gate := faults.NewGate()
			f.Proxy.Once(faults.Writes, gate.HoldReply())
			job := f.StartApply()
			job.Await(gate.Arrived())
			job.Kill()
			f.ApplyFails().Expect("InvalidImageName")
		})
	}
}

func TestAFailedCreateCanBePlannedAndMended(t *testing.T) {
	f := setup(t, tfcli.CLI("terraform")) // Older CLIs have no resource identity.
	f.write(web{image: "invalid"})
	f.ApplyFails().Expect("InvalidImageName")
	if !f.Tainted(address) || f.Instance(address).Identity["name"] != "web" {
		t.Fatalf("want it tainted, with its identity: %+v", f.Instance(address))
	}
	f.converge(web{})
	f.ExpectAttr(address, "origin", "created")
}

func TestNotWaiting(t *testing.T) {
	f := setup(t)
	f.converge(web{image: "never", resource: "wait_for_rollout = false"})
	f.ExpectAttr(address, "ready", "false")
}

func TestWaitsThatMustNotHang(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"paused = true", "replicas = 0"} {
		t.Run(spec, func(t *testing.T) {
			f := setup(t)
			f.converge(web{image: "never", spec: spec, resource: `timeouts { create = "1m" }`})
			if pods := f.Cluster.Pods(t, f.NS); len(pods) > 0 {
				t.Errorf("want no pods, got %d", len(pods))
			}
		})
	}
}
