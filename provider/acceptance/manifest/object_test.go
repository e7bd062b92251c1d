package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/faults"
)

// lookup is a data or an ephemeral block for an object of the core group.
func lookup(mode, name, kind string, lines ...string) string {
	return fmt.Sprintf("%s \"ensure_kubernetes_object\" %[2]q {\napi_version = \"v1\"\nkind = %q\nnamespace = \"$NS\"\nname = %[2]q\n%[4]s\n}\n",
		mode, name, kind, strings.Join(lines, "\n"))
}

func TestMatrixDataSource(t *testing.T) {
	f := setup(t)
	const password = "looked-up-password"
	f.deploy(
		object("v1", "Service", "ingress", "spec: {type: LoadBalancer, ports: [{port: 8443}]}"),
		object("v1", "Secret", "database", "  annotations: {team: shop, url: 'db://shop:"+password+"@db'}", "stringData: {password: "+password+"}"),
	)
	f.copyExample("data-sources/ensure_kubernetes_object", "data-source.tf")
	f.write(
		lookup("data", "database", "Secret"), lookup("data", "absent", "ConfigMap", `if_absent = "ignore"`),
		block("made", object("v1", "ConfigMap", "made", "data: {k: made-here}")), lookup("data", "made", "ConfigMap", after("made")),
		`locals { secret = jsondecode(data.ensure_kubernetes_object.database.object) }
		output "all" {
		  value = join(" ", concat(keys(local.secret.data), keys(local.secret.metadata.annotations), [
		    data.ensure_kubernetes_object.absent.exists, jsondecode(data.ensure_kubernetes_object.made.object).data.k]))
		}`,
	)
	f.Apply().ExpectMatch(`address = "?127\.78\.`).Expect("port = 8443", "password team false made-here")
	expectHidden(t, []string{password}, map[string]string{"state": f.Read("terraform.tfstate")})
}

func TestMatrixEphemeralResource(t *testing.T) {
	f := setup(t)
	if !f.AtLeast("1.11") {
		f.expectEphemeralWithoutWriteOnly()
		return
	}
	const existing, made = "existing-password", "password-made-here"
	f.deploy(object("v1", "Secret", "database", "stringData: {password: "+existing+"}"))
	f.copyExample("ephemeral-resources/ensure_kubernetes_object", "ephemeral-resource.tf")
	f.Setenv("TF_VAR_password", made)
	f.write(
		"variable \"password\" { ephemeral = true }",
		block("made", object("v1", "Secret", "made"), "data_wo = { password = var.password }"),
		lookup("ephemeral", "made", "Secret", after("made")),
		block("copy", object("v1", "Secret", "copy"), "data_wo = ephemeral.ensure_kubernetes_object.made.data"),
	)
	output := f.Plan("-out=plan").Text + f.unzipped("plan")
	if len(f.Proxy.Requests(faults.Writes)) > 0 {
		t.Error("the plan wrote")
	}
	output += f.Apply("plan").Text + f.ExpectEmptyPlan().Text
	f.expectLive("secret/reports", "{.data.password}", encoded(existing))
	f.expectLive("secret/copy", "{.data.password}", encoded(made))
	expectHidden(t, []string{existing, made}, map[string]string{"the output or the plan": output, "state": f.Read("terraform.tfstate")})
}

// expectEphemeralWithoutWriteOnly checks the one release that has the first and not the second.
func (f *fixture) expectEphemeralWithoutWriteOnly() {
	if !f.AtLeast("1.10") {
		f.T.Skip("ephemeral resources need 1.10")
	}
	f.deploy(object("v1", "Secret", "database", "stringData: {password: its-password}"))
	f.write(lookup("ephemeral", "database", "Secret", `lifecycle {
	  postcondition {
	    condition     = self.data.password == "its-password"
	    error_message = "The password differs."
	  }
	}`))
	f.Apply().Expect("Opening complete")
}

func TestALookupThatFails(t *testing.T) {
	f := setup(t, newest)
	const password = "a-password-that-differs"
	f.deploy(object("v1", "ConfigMap", "phase", "data: {k: starting}"), object("v1", "Secret", "hidden", "stringData: {k: "+password+"}"))
	const never = "wait_for_fields = { \"data.k\" = \"^done$\" }\ntimeout = \"2s\""
	f.write(
		lookup("data", "absent", "ConfigMap"), lookup("ephemeral", "missing", "Secret"),
		lookup("data", "phase", "ConfigMap", never), lookup("ephemeral", "hidden", "Secret", never),
	)
	f.PlanFails().Expect(f.Expand("Cannot read ConfigMap $NS/absent"), f.Expand("Cannot read Secret $NS/missing"), `if_absent = "wait"`,
		`data.k is "starting"`, "data.k does not match", "raise timeout").ExpectNot(password, encoded(password))
}

func TestLookupsWithAnUnknownConnection(t *testing.T) {
	f := setup(t, newest)
	f.deploy(object("v1", "Secret", "database", "stringData: {password: its-password}"))
	f.write(`
		resource "terraform_data" "cluster" { input = 50 }
		provider "ensure" {
		  kubernetes { qps = terraform_data.cluster.output }
		}`,
		lookup("data", "database", "Secret", "# depends_on"), lookup("ephemeral", "database", "Secret"),
		block("copy", object("v1", "Secret", "copy"), "data_wo = { password = ephemeral.ensure_kubernetes_object.database.data.password }"),
	)
	f.PlanFails().Expect("not known until apply", "Add the resource that creates the cluster to this block's depends_on")
	if requests := f.Proxy.Requests(); len(requests) > 0 {
		t.Errorf("the plan made requests: %v", requests)
	}
	f.edit("# depends_on", "depends_on = [terraform_data.cluster]")
	f.Apply()
	f.expectLive("secret/copy", "{.data.password}", encoded("its-password"))
}
