package bundle_test

import (
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

func dryRuns(r faults.Request) bool { return r.Query.Has("dryRun") }

func TestApplyRepeatsFewDryRuns(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("a", "b", "c", "d")+login("password"))
	f.Apply()
	// The plan has one for each member. Apply has one for the ConfigMaps, and the Secret's.
	if n := f.Proxy.Count(dryRuns); n != 5+2 {
		t.Errorf("there were %d dry runs", n)
	}

	// An edited member is checked again.
	f.write("content.yaml", configMaps("a", "b", "c", "d", "e", "f", "g")+login("password"))
	f.Plan()
	f.Edit("content.yaml", "name: g,", "name: g, labels: {bad: 'no spaces'},")
	f.PlanFails().Expect("metadata.labels")

	// So is every member, if the server no longer accepts the first.
	f.Edit("content.yaml", "'no spaces'", "fine")
	f.Plan("-out=saved")
	f.Proxy.ClearLog()
	f.Proxy.Always(dryRuns, faults.Reply(http.StatusUnprocessableEntity, "application/json",
		`{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Invalid", "code": 422, "message": "a new policy forbids it"}`))
	f.ApplyFails("saved").Expect("a new policy forbids it", f.NS+"/e", f.NS+"/f", f.NS+"/g")
	if writes := f.Proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
}

func TestLongValuesStayOutOfTheState(t *testing.T) {
	f := setup(t)
	var random strings.Builder
	for random.Len() < 100_000 {
		random.WriteString(rand.Text())
	}
	long := random.String()
	expectSmallState := func() {
		t.Helper()
		if size := len(f.Read("terraform.tfstate")); size > len(long)/10 {
			t.Errorf("the state has %d bytes", size)
		}
	}
	expectValue := func(want string) {
		t.Helper()
		if f.Kubectl("get", "configmap/large", "-o", "jsonpath={.data.key}") != want {
			t.Error("the ConfigMap has another value")
		}
		f.ExpectEmptyPlan()
		expectSmallState()
	}
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("large="+long))
	f.Apply()
	expectValue(long)

	f.Kubectl("patch", "configmap/large", "-p", `{"data":{"key":"theirs`+long+`"}}`)
	f.Apply("-refresh-only")
	expectSmallState()
	f.expectChanges(map[string]string{"core/ConfigMap/large": "change\ndata.key (drift)"})
	f.Apply("saved")
	expectValue(long)

	f.write("content.yaml", configMaps("large=edited"+long))
	f.expectChanges(map[string]string{"core/ConfigMap/large": "change\ndata.key"})
	f.Apply("saved")
	expectValue("edited" + long)
}
