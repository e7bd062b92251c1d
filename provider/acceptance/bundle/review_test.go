package bundle_test

import (
	"archive/zip"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-ensure/internal/tools"

	"terraform-provider-ensure/internal/faults"
)

const addon = "ensure_kubernetes_bundle.addon"

// save writes the plan "saved", and returns the entries of changes in all its resources.
func (f *fixture) save() map[string]string {
	f.T.Helper()
	f.Plan("-out=saved")
	var plan struct {
		Resources []struct {
			Change struct {
				After struct{ Changes map[string]string }
			}
		} `json:"resource_changes"`
	}
	if err := json.Unmarshal([]byte(f.Run("show", "-json", "saved").Stdout), &plan); err != nil {
		f.T.Fatal(err)
	}
	all := map[string]string{}
	for _, r := range plan.Resources {
		for key, entry := range r.Change.After.Changes {
			all[strings.Replace(key, "/"+f.NS+"/", "/", 1)] = entry
		}
	}
	return all
}

func (f *fixture) expectChanges(want map[string]string) {
	f.T.Helper()
	if diff := cmp.Diff(want, f.save()); diff != "" {
		f.T.Errorf("changes (-want +got):\n%s", diff)
	}
}

// checkPolicy runs the manual's check on the saved plan.
func (f *fixture) checkPolicy() (output string, passed bool) {
	f.T.Helper()
	path, err := tools.Path("jq")
	if err != nil {
		f.T.Fatal(err)
	}
	jq := exec.CommandContext(f.T.Context(), path, "-r", "-f", examples+"review/policy.jq")
	jq.Stdin = strings.NewReader(f.Run("show", "-json", "saved").Stdout)
	text, err := jq.CombinedOutput()
	return string(text), err == nil
}

// stored returns all that the state and the saved plan hold, unpacked.
func (f *fixture) stored() string {
	f.T.Helper()
	read := func(r io.Reader, err error) string {
		if err != nil {
			f.T.Fatal(err)
		}
		text, err := io.ReadAll(r)
		if err != nil {
			f.T.Fatal(err)
		}
		return string(text)
	}
	all := f.Read("terraform.tfstate") + read(gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(f.Attr(addon, "record")))))
	plan, err := zip.OpenReader(filepath.Join(f.Dir, "saved"))
	if err != nil {
		f.T.Fatal(err)
	}
	defer plan.Close()
	for _, file := range plan.File {
		all += read(file.Open())
	}
	return all
}

func (f *fixture) expectNotStored(values ...string) {
	f.T.Helper()
	stored := f.stored()
	for _, value := range values {
		if strings.Contains(stored, value) || strings.Contains(stored, base64.StdEncoding.EncodeToString([]byte(value))) {
			f.T.Errorf("the state or the saved plan has %q", value)
		}
	}
}

func (f *fixture) expectPassword(want string) {
	f.T.Helper()
	if got := f.Kubectl("get", "secret/login", "-o", "go-template={{.data.password | base64decode}}"); got != want {
		f.T.Errorf("the password is %q, want %q", got, want)
	}
}

func login(password string) string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: login, labels: {a: b}}, stringData: {user: first-user, password: " + password + "}}\n"
}

func TestMatrixReviewOfASavedPlan(t *testing.T) {
	f := setup(t)
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("theirs")))
	f.write("main.tf", block("addon"))
	f.write("content.yaml", configMaps("ours", "theirs", "same")+deployment("web:1")+login("first-password"))
	const added = "create or adopt"
	f.expectChanges(map[string]string{
		"core/ConfigMap/ours": added, "core/ConfigMap/theirs": added, "core/ConfigMap/same": added,
		"apps/Deployment/web": added, "core/Secret/login": added,
	})
	if output, passed := f.checkPolicy(); !passed {
		t.Errorf("the policy refused an install: %s", output)
	}
	f.Apply("saved")
	f.expectNotStored("first-password", "first-user")
	f.ExpectEmptyPlan()

	f.Kubectl("patch", "secret/login", "-p", `{"stringData":{"user":"their-user"}}`)
	f.write("content.yaml", configMaps("same", "new")+deployment("web:2")+login("second-password"))
	f.write("absent.tf", `resource "ensure_kubernetes_absent" "old" {
  api_version = "v1"
  kind        = "ConfigMap"
  namespace   = "$NS"
  name        = "old"
}`)
	f.expectChanges(map[string]string{
		"core/ConfigMap/new": added, "core/ConfigMap/ours": "delete", "core/ConfigMap/theirs": "release\nbecause it was adopted",
		"apps/Deployment/web": "change\nspec.template.spec.containers[name=app].image\npods restart",
		"core/Secret/login":   "change\ndata.password\ndata.user (drift)",
		"core/ConfigMap/old":  "delete\nbecause it must not exist",
	})
	f.Run("show", "saved").Expect("data.user (drift)", "pods restart")
	if output, passed := f.checkPolicy(); passed || !strings.Contains(output, f.Expand(addon+": delete core/ConfigMap/$NS/ours")) {
		t.Errorf("the policy did not refuse the delete: %s", output)
	}

	// The plan holds even if objects come and go before it is applied.
	f.Cluster.Apply(t, f.NS, f.Expand(configMaps("new", "old")))
	f.Kubectl("delete", "configmap/ours")
	f.Apply("saved")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon", "configmap/same", "configmap/new", "configmap/theirs")
	f.expectPassword("second-password")
	f.expectNotStored("first-password", "second-password", "first-user", "their-user")
	f.ExpectEmptyPlan()

	// No entry of that plan shows again.
	f.write("main.tf", block("addon", "prevent_restart = true"))
	f.expectChanges(map[string]string{})
}

func TestIgnoredContentWritesNoSeal(t *testing.T) {
	f := setup(t)
	f.write("main.tf", block("addon", "lifecycle { ignore_changes = [content] }"))
	f.write("content.yaml", login("first-password"))
	f.Apply()

	// The values that are still in the content can be written again, and the rest of the edit is ignored.
	f.write("content.yaml", login("first-password")+configMaps("ignored"))
	f.Kubectl("delete", "secret/login")
	f.Apply()
	f.expectPassword("first-password")
	f.ExpectObjects("configmaps", "configmap/ensure-bundle-addon")

	// So can those that the object still has.
	f.write("content.yaml", login("second-password"))
	f.Kubectl("label", "secret/login", "a-")
	f.Apply()
	f.expectPassword("first-password")

	f.Kubectl("patch", "secret/login", "-p", `{"stringData":{"password":"their-password"}}`)
	f.Proxy.ClearLog()
	f.ApplyFails().Expect("the state does not keep its secret or very long values")
	if writes := f.Proxy.Requests(faults.Writes); len(writes) > 0 {
		t.Errorf("it wrote: %v", writes)
	}
}
