package rancher_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

var teamLabel = map[string]string{"team": "platform"}

func TestImportExamples(t *testing.T) {
	t.Parallel()
	const dir = "resources/" + resourceType + "/"
	r := newRig(t, rke1, plain, newest)
	r.take("baseline", teamLabel)
	r.Config(r.example(resourceExample))
	r.ImportFails(address, "baseline").Expect("Expected cluster:name")
	r.runScript(dir + "import.sh")
	r.ExpectAttr(address, "labels.team", "platform")
	r.expectNo(faults.Writes)

	r.Remove("terraform.tfstate")
	r.Config(r.example(resourceExample), r.example(dir+"import-by-identity.tf"))
	r.Apply().Expect("1 imported, 0 added, 1 changed, 0 destroyed")
	r.ExpectAttr(address, "origin", "imported")
	r.ExpectEmptyPlan()
	r.expectTaken(1)
}

func TestGeneratedConfiguration(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		r := newRig(t, rke1, ranchertest.ClusterSpec{S3: true}, cli)
		r.take("baseline", teamLabel)
		// The provider block tells the CLI whose type this is.
		r.Config(`provider "ensure" {}`, r.example("resources/"+resourceType+"/import-by-string-id.tf"))
		r.Plan("-generate-config-out=generated.tf")
		generated := r.Read("generated.tf")
		if !strings.Contains(generated, `team = "platform"`) || strings.Contains(generated, "cattle.io") || strings.Contains(generated, "backup_config") {
			t.Errorf("the generated configuration is:\n%s", generated)
		}
		r.Apply().Expect("1 imported, 0 added").Expect("0 destroyed")
		r.ExpectEmptyPlan()
		r.expectTaken(1)
	})
}

func TestQuery(t *testing.T) {
	t.Parallel()
	const query = "list-resources/" + resourceType + "/list-resource.tfquery.hcl"
	t.Run("RKE1", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, rke1, plain, newest)
		for i := range 5 { // Three pages.
			r.take(fmt.Sprint("b", i), nil)
		}
		r.cluster.FailNext(ranchertest.OperationFails, "no")
		r.take("broken", nil)
		r.Config(`provider "ensure" {}`)
		r.Write("all.tfquery.hcl", r.example(query))
		r.Run("query").Expect(":b0", ":b1", ":b2", ":b3", ":b4").ExpectNot("broken")
	})
	t.Run("RKE2 across an upgrade", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, counter, plain, newest)
		r.Config(r.backup("counted", `annotations = { why = "test" }`))
		r.Apply()
		r.Remove("terraform.tfstate")
		r.server.Upgrade(ranchertest.V2_15)
		for i := range 3 {
			r.take(fmt.Sprint("saved-", i), nil)
		}
		r.Config(`provider "ensure" {}`)
		r.Write("all.tfquery.hcl", r.example(query))
		r.Run("query", "-generate-config-out=generated.tf").Expect(":counted", ":saved-0", ":saved-1", ":saved-2")
		r.Apply().Expect("4 imported, 0 added", `"why" = "test"`).Expect("0 destroyed")
		r.ExpectEmptyPlan()
		r.expectTaken(4)
	})
}

// testdata/v0 holds a state that the first release wrote, with a backup under
// each mechanism, and the simulator's replies to a refresh of it. Never regenerate
// it: add a folder for each new schema version.
func TestFrozenState(t *testing.T) {
	t.Parallel()
	var replies map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(readFile(t, "testdata/v0/replies.json")), &replies))
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		frozen := faults.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if reply, ok := replies[req.URL.Path]; ok && req.Method == http.MethodGet {
				_, _ = w.Write(reply)
				return
			}
			http.Error(w, "not recorded", http.StatusBadRequest)
		}))
		w := tfcli.New(t, cli, tfcli.Env("RANCHER_URL="+frozen.URL, "RANCHER_TOKEN_KEY=any"))
		w.Config(readFile(t, "testdata/v0/main.tf"))
		w.Write("terraform.tfstate", readFile(t, "testdata/v0/state.json"))
		w.ExpectEmptyPlan().ExpectNot("Warning").Expect(":etcd-backup]", ":snapshot-save]", ":snapshot-generation]")
	})
}
