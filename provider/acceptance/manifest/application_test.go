package manifest_test

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestMatrixApplication(t *testing.T) {
	f := setup(t)
	if !f.AtLeast("1.11") {
		t.Skip("write-only arguments need 1.11")
	}
	f.copyExample("application", "main.tf")
	f.Setenv("TF_VAR_namespace", f.NS)
	output := f.Apply().ExpectMatch(`address = "127\.78\.\d+\.\d+"`).Text
	stored, firstJob := f.get("secret/shop", "{.data.DATABASE_PASSWORD}"), f.get("job/shop-migration", "{.metadata.uid}")
	password, _ := base64.StdEncoding.DecodeString(stored)
	if len(password) != 36 {
		t.Fatalf("the password is %q", password)
	}

	f.Setenv("TF_VAR_release", "2.0")
	output += f.Apply().Expect("migration must be replaced", "Will replace Job", "1 added, 1 changed, 1 destroyed").Text
	f.expectLive("job/shop-migration", "{.spec.template.spec.containers[0].image} {.status.succeeded}", "example.com/app:2.0 1")
	if f.get("job/shop-migration", "{.metadata.uid}") == firstJob {
		t.Error("the Job did not run again")
	}

	f.Kubectl("delete", "job/shop-migration")
	output += f.ExpectEmptyPlan().Text

	f.Setenv("TF_VAR_release", "3.0")
	output += f.Apply().Expect("Will run a new Job").Text
	f.expectLive("job/shop-migration", "{.spec.template.spec.containers[0].image}", "example.com/app:3.0")
	f.expectLive("secret/shop", "{.data.DATABASE_PASSWORD}", stored)
	expectHidden(t, []string{string(password)}, map[string]string{"the output": output, "state": f.Read("terraform.tfstate")})
}

func TestMatrixFieldWaitsAndReruns(t *testing.T) {
	f := setup(t)
	const ip = "status.loadBalancer.ingress[0].ip"
	service := object("v1", "Service", "web", "  labels: {release: one}", "spec: {type: LoadBalancer, ports: [{port: 80}]}")
	f.write(
		block("web", service, `wait_for_fields = { "`+ip+`" = "^127\\." }`),
		block("dns", object("v1", "ConfigMap", "dns", `data: {ip: "${`+resourceType+`.web.fields["`+ip+`"]}"}`)),
		block("replaced", job("replaced", "one"), `if_immutable = "replace"`),
		block("once", job("once", "app")+"\n  ttlSecondsAfterFinished: 0", "run_once = true"),
	)
	f.Apply()
	f.expectLive("configmap/dns", "{.data.ip}", f.get("service/web", "{."+ip+"}"))
	f.Kubectl("wait", "--for=delete", "job/once")

	// fields stays known, so what uses it has no change. The removed Job only gets a new setting.
	f.edit("release: one", "release: two", `image: "one"`, `image: "two"`, "run_once = true", "run_once = true\non_destroy = \"delete\"")
	f.Plan("-out=plan").Expect("1 to add, 2 to change, 1 to destroy")
	f.Apply("plan")
	f.expectAttr("once", "claim_status", "removed")
	f.expectLive("job/once", "{.metadata.name}", "")
	f.expectLive("job/replaced", "{.spec.template.spec.containers[0].image}", "two")
	f.ExpectEmptyPlan()
}

func TestOnlyImmutabilityReplaces(t *testing.T) {
	f := setup(t)
	const replace = `if_immutable = "replace"`
	frozen := func(name string) string { return object("v1", "ConfigMap", name, "immutable: true", "data: {k: one}") }
	f.deploy(frozen("adopted"))
	f.write(
		block("adopted", frozen("adopted"), replace),
		block("invalid", job("invalid", "one"), replace),
		block("wording", object("v1", "Service", "wording", "spec: {sessionAffinity: None, ports: [{port: 80}]}"), replace),
	)
	f.Apply()

	f.edit("k: one", "k: two", "restartPolicy: Never", "restartPolicy: Sometimes", "sessionAffinity: None", "sessionAffinity: immutable")
	result := f.PlanFails().Expect("it was adopted", `"Sometimes"`, "sessionAffinity").ExpectNot("must be replaced")
	if errors := strings.Count(result.Text, "Error: "); errors != 3 {
		t.Errorf("got %d errors, want one for each object:\n%s", errors, result.Text)
	}
}

func TestMistakesInTheNewArguments(t *testing.T) {
	f := setup(t, newest)
	settings := func(name string) string { return object("v1", "ConfigMap", name) }
	f.write(
		block("path", settings("path"), `wait_for_fields = { "status..ip" = ".+" }`),
		block("pattern", settings("pattern"), `wait_for_fields = { "status.ip" = "(" }`),
		block("condition", settings("condition"), `wait_for = "status.phase"`),
		lookup("ephemeral", "timeout", "ConfigMap", `timeout = "soon"`),
	)
	f.Fails("validate").Expect("status..ip", "is not a regular expression", "is a path, not a condition", `"soon" is not a duration`)

	f.write(
		block("kind", settings("kind"), `data_wo = { k = "a-hidden-value" }`),
		block("twice", object("v1", "Secret", "twice", "stringData: {k: v}"), `data_wo = { k = "v" }`),
		block("once", settings("once"), "run_once = true"),
	)
	f.PlanFails().Expect("data_wo works only for a Secret", `"k" is in data_wo and in the manifest's stringData`, "run_once works only for a Job")
}
