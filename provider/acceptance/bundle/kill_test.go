package bundle_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

var kills = flag.Int("kills", 1, "how many seeds TestMatrixKilledRuns tries")

func TestMatrixKilledRuns(t *testing.T) {
	for seed := range uint64(*kills) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, random := setup(t), rand.New(rand.NewPCG(seed, 2))
			// killAndRepeat kills a command at one of its first writes, before or after the server has it.
			killAndRepeat := func(writes int, command string) tfcli.Result {
				gate := faults.NewGate()
				defer gate.Release()
				hold := []faults.Fault{gate.Hold(), gate.HoldReply()}[random.IntN(2)]
				f.Proxy.Once(faults.Skip(random.IntN(writes), faults.Writes), hold)
				job := f.Start(command, "-auto-approve")
				job.Await(gate.Arrived())
				job.Kill()
				return f.Run(command, "-auto-approve")
			}
			f.Cluster.Apply(t, f.NS, f.Expand(configMaps("adopted=theirs", "leaves=theirs")))
			f.write("main.tf", block("addon"))

			// The eighth write ends the install. After it, only the saving of the state is left.
			f.write("content.yaml", configMaps("adopted", "leaves", "changed", "pruned", "same")+deployment("nginx:1"))
			killAndRepeat(7, "apply")
			f.write("content.yaml", configMaps("adopted", "changed=new", "added", "same")+deployment("nginx:2"))
			killAndRepeat(7, "apply")
			f.ExpectEmptyPlan()
			f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon",
				"configmap/adopted", "configmap/leaves", "configmap/changed", "configmap/added", "configmap/same")

			destroy := killAndRepeat(6, "destroy")
			if destroy.Contains("1 destroyed") { // The killed one may have done all.
				destroy.Expect(f.Expand("ConfigMap $NS/adopted, because it was adopted"))
			}
			f.ExpectObjects("configmaps,deployments", "configmap/adopted", "configmap/leaves")
			if labels := f.Kubectl("get", "configmaps", "--show-labels"); strings.Contains(labels, "claim") {
				t.Errorf("a claim is left:\n%s", labels)
			}
		})
	}
}
