package manifest_test

import (
	"fmt"
	"strings"
	"testing"
)

func fromFile(name string) string {
	return fmt.Sprintf("resource %q %q { manifest = file(\"%[2]s.yaml\") }\n", resourceType, name)
}

func TestPlanNeedsNoCluster(t *testing.T) {
	f := setup(t)
	f.write(`resource "terraform_data" "cluster" { input = "`+f.Access.Host+`" }
provider "ensure" {
  kubernetes { host = terraform_data.cluster.output }
}`,
		block("crd", crd("Cluster")),
		block("widget", "{apiVersion: $NS.example.com/v1, kind: Widget, metadata: {name: w, namespace: unused}}", after("crd")))
	f.Plan("-out=plan").Expect("3 to add").ExpectNot("Warning")
	if requests := f.Proxy.Requests(); len(requests) != 0 {
		t.Errorf("the plan sent %v", requests)
	}
	f.Apply("plan")
	f.expectAttr("widget", "id", "$NS.example.com/v1/Widget/w")
}

func TestMistakesHaveACauseAndALine(t *testing.T) {
	f := setup(t)
	f.Write("secret.yaml", f.Expand(object("v1", "Secret", "s", "stringData:", "  pin: 48151623")))
	f.write(
		fromFile("secret"),
		block("twice", object("v1", "ConfigMap", "c", "kind: Secret")),
		block("kindless", "apiVersion: v1\nmetadata: {name: a}"),
		block("several", object("v1", "ConfigMap", "c", "---", object("v1", "ConfigMap", "d"))),
	)
	f.Fails("validate").Expect("Line 7: a value in stringData is a number where a string is needed", "Line 1: kind is missing",
		"Line 6: this key is a duplicate of the one on line 2", "Line 7: a second document", "ensure_kubernetes_documents").
		ExpectNot("48151623")

	// The rest only the server can know: for a new object, and for one that exists.
	f.deployCRD()
	f.deploy(object("v1", "Service", "old", "spec: {ports: [{port: 80}]}"))
	f.write(
		block("new", object("v1", "Service", "new", "spec:", "  ports:", "  - port: 80", "    title: http")),
		block("old", object("v1", "Service", "old", "spec:", "  selectr: {app: web}")),
		block("field", object("$NS.example.com/v1", "Widget", "a", "spec:", "  size: 1", "  color: red")),
		block("type", object("$NS.example.com/v1", "Widget", "b", "spec:", "  colour: no")),
	)
	f.PlanFails().Expect(`unknown field "spec.ports[0].title" (line 9)`, `unknown field "spec.selectr" (line 7)`, `unknown field "spec.color" (line 8)`).
		ExpectMatch(`spec\.colour.{0,80}must be of type string.{0,20}\(line 7\)`)
}

// Each form creates the same object as a clean file, which then changes nothing.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	f := setup(t)
	clean := object("v1", "ConfigMap", "$NAME", "data:", "  one: |", "    x/é", "  two: |", "    x/é", "")
	forms := map[string]string{
		"windows":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"separated": "# Top.\n---\n" + strings.Replace(clean, "data:", "data: # Why.", 1) + "---\n# The end.\n",
		"anchors":   object("v1", "ConfigMap", "$NAME", "data:", `  <<: {one: &text "x/é\n"}`, "  two: *text"),
		"json": "{\n\t\"apiVersion\": \"v1\",\n\t\"kind\": \"ConfigMap\",\n" +
			"\t\"metadata\": {\n\t\t\"name\": \"$NAME\",\n\t\t\"namespace\": \"$NS\"\n\t},\n" +
			"\t\"data\": " + `{"two": "x\/\u00e9\n", "one": "x/é\n"}` + "\n}\n",
	}
	save := func(name, text string) { f.Write(name+".yaml", f.Expand(strings.ReplaceAll(text, "$NAME", name))) }
	var blocks []string
	for name, text := range forms {
		save(name, text)
		blocks = append(blocks, fromFile(name))
	}
	f.write(blocks...)
	f.Apply().ExpectNot("Warning")
	for name := range forms {
		f.expectLive("configmap/"+name, "{.data}", `{"one":"x/é\n","two":"x/é\n"}`)
		save(name, clean)
	}
	f.ExpectEmptyPlan()
}

func TestLimits(t *testing.T) {
	f := setup(t)
	const limit = 3 << 20
	padded := func(size int) string {
		text := f.Expand(object("v1", "ConfigMap", "large", "data: {k: "+strings.Repeat("v", 1_000_000)+"}", "#"))
		return text + strings.Repeat("x", size-len(text))
	}
	f.Write("large.yaml", padded(limit))
	f.write(fromFile("large"))
	f.Apply()
	f.ExpectEmptyPlan()

	bomb := []string{"a0: &a0 [x]"}
	for i := range 30 {
		bomb = append(bomb, fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]", i+1, i))
	}
	f.Write("large.yaml", padded(limit+1))
	f.write(
		fromFile("large"),
		block("deep", object("example.com/v1", "Widget", "deep", "spec: "+strings.Repeat("[", 200)+strings.Repeat("]", 200))),
		block("bomb", object("example.com/v1", "Widget", "bomb", bomb...)),
	)
	f.Fails("validate").Expect("the limit for an object is 3 MiB", "Line 6: the nesting is deeper than the limit of 200",
		"aliases expand to more than the limit of 100000 values")
}

// What kubectl prints of an object, marker and all, declares that same object
// where it exists, and makes a new one where it does not.
func TestOutputOfKubectlGet(t *testing.T) {
	f := setup(t)
	objects := map[string]string{
		"configmap":  object("v1", "ConfigMap", "web", "data: {k: v}"),
		"deployment": workload("Deployment", "web"),
		"job":        job("web", "migrate"),
	}
	var clean, saved []string
	for kind, text := range objects {
		clean, saved = append(clean, block(kind, text)), append(saved, fromFile(kind))
	}
	f.write(clean...)
	f.Apply()
	for kind := range objects {
		text := f.Kubectl("get", kind, "web", "-o", "yaml", "--show-managed-fields")
		f.Write(kind+".yaml", "\uFEFF---\r\n"+strings.ReplaceAll(text, "\n", "\r\n")+"\r\n---\r\n")
	}
	f.write(saved...)
	f.Apply().Expect("0 added").Expect("0 destroyed").ExpectNot("configmap will be updated")
	f.expectLive("deployment/web", "{.metadata.generation}", "1")

	f.Kubectl("delete", "configmap/web", "deployment/web", "job/web")
	f.Apply().Expect("3 added")
	f.ExpectEmptyPlan().ExpectNot("Warning")
}
