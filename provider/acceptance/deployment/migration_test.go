package deployment_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tfcli"
)

const bothProviders = `terraform {
  required_providers {
    ensure     = { source = "` + tfcli.Source + `" }
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}
`

func (f *fixture) peerHead() string {
	return bothProviders + fmt.Sprintf("provider \"kubernetes\" { config_path = %q }\n", f.Cluster.Kubeconfig)
}

func moved(from, to string) string { return fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", from, to) }

func TestMovedFromTheRealProvider(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ release, typeName, cli string }{
		{"1.13.3", "kubernetes_deployment", tfcli.DefaultCLI()},
		{"2.38.0", "kubernetes_deployment", "tofu"},
		{"3.1.0", "kubernetes_deployment_v1", tfcli.DefaultCLI()},
	} {
		t.Run(c.release, func(t *testing.T) {
			tfcli.RepeatIf(t, c.release != "3.1.0")
			f := setup(t, tfcli.KubernetesProvider(c.release), tfcli.CLI(c.cli))
			w := web{
				head: f.peerHead(), pod: "service_account_name = \"default\"\ntoleration { key = \"a\" }",
				container: "env {\nname = \"A\"\nvalue = \"a\"\n}\nresources {\n}\nenv_from {\nsecret_ref { name = \"s\" }\n}",
			}
			f.Config(strings.Replace(w.hcl(f.NS), "ensure_kubernetes_deployment", c.typeName, 1))
			f.Apply()
			f.Cluster.AwaitRollout(t, f.NS, "web")
			check := f.undisturbed()

			w.head += moved(c.typeName+".web", address)
			f.converge(w).Expect("No field will change", "Its pods will not restart", "0 to add, 1 to change, 0 to destroy")
			f.ExpectAttr(address, "origin", "imported")
			check()

			w.pod, w.container = "", ""
			f.write(w)
			f.Apply()
			f.expectLive(`!"env"`, "!serviceAccount")
		})
	}
}

func TestThePeersRichDeploymentMovesUntouched(t *testing.T) {
	f := setup(t, tfcli.KubernetesProvider("3.1.0"))
	f.Kubectl("create", "serviceaccount", "rich")
	head := f.peerHead()
	f.Config(head, peerConfig(t, f.NS, "kubernetes_deployment_v1"))
	f.Apply()
	check := f.undisturbed()

	ours := peerConfig(t, f.NS, "ensure_kubernetes_deployment")
	f.Config(head, ours)
	f.Plan().Expect("Another Terraform provider wrote it", "from = kubernetes_deployment_v1.<old name>")
	f.Config(head, ours, moved("kubernetes_deployment_v1.rich", "ensure_kubernetes_deployment.rich"))
	f.Apply().Expect("No field will change")
	f.ExpectEmptyPlan()
	check()
}

func TestMigrationExamples(t *testing.T) {
	t.Parallel()
	for file, origin := range map[string]string{"moved.tf": "imported", "removed.tf": "adopted", "": "adopted"} {
		t.Run(file, func(t *testing.T) {
			tfcli.RepeatIf(t, file != "removed.tf")
			f := setup(t, tfcli.KubernetesProvider("3.1.0"))
			head, ours := f.peerHead(), f.example("resources/ensure_kubernetes_deployment/resource.tf")
			f.Config(head, strings.Replace(ours, "ensure_kubernetes_deployment", "kubernetes_deployment_v1", 1))
			f.Apply()
			check := f.undisturbed()
			if f.Config(head, ours); file == "" {
				f.Run("state", "rm", "kubernetes_deployment_v1.web")
			} else {
				f.Write(file, f.example("migration/kubernetes/"+file))
			}
			f.Apply()
			f.ExpectState(address)
			f.ExpectAttr(address, "origin", origin)
			check()
		})
	}
}

func TestImportGeneratesCleanConfiguration(t *testing.T) {
	t.Parallel()
	tfcli.EachCLI(t, func(t *testing.T, cli tfcli.Option) {
		t.Helper()
		f := newFixture(t, cli)
		f.deploy(existing("replicas: 2", "hostUsers: false, volumes: [{name: a, emptyDir: {}}, {name: b, secret: {secretName: s, defaultMode: 256}}]",
			"ports: [{containerPort: 80}], readinessProbe: {httpGet: {port: 80}}"))
		f.Kubectl("rollout", "restart", "deployment/web")
		f.Kubectl("rollout", "status", "deployment/web")
		check := f.specJSON()

		f.Config(f.example("resources/ensure_kubernetes_deployment/import-by-string-id.tf"))
		f.Plan("-generate-config-out=generated.tf")
		generated := strings.Join(strings.Fields(f.Read("generated.tf")), " ")
		for _, part := range []string{"host_users = false", `default_mode = "0400"`, "empty_dir {"} {
			if !strings.Contains(generated, part) {
				t.Errorf("no %s in %s", part, generated)
			}
		}
		for _, noise := range []string{"ClusterFirst", "termination-log", "kubernetes.io/", "TCP", "IfNotPresent", "25%", "uid"} {
			if strings.Contains(generated, noise) {
				t.Errorf("%s in %s", noise, generated)
			}
		}
		f.Apply().Expect("No field will change")
		f.ExpectEmptyPlan()
		if after := f.specJSON(); after != check {
			t.Errorf("before %s\n after %s", check, after)
		}
	})
}

func TestImportByIdentityKeepsWhatIsNotDeclared(t *testing.T) {
	f := setup(t, tfcli.CLI("terraform")) // Older CLIs have no resource identity.
	f.deploy(existing("replicas: 2", "hostUsers: false", "args: [a]"))
	check := f.undisturbed()
	f.write(web{})
	f.ImportFails(address, "web").Expect("not of the form namespace/name")
	f.ImportFails(address, f.NS+"/../web").Expect("not of the form namespace/name")

	// The name was once generated, which must not make this a replacement.
	f.Config(strings.Replace(web{}.hcl(f.NS), `name      = "web"`, `generate_name = "we"`, 1),
		f.example("resources/ensure_kubernetes_deployment/import-by-identity.tf"))
	f.Apply().Expect("1 to import, 0 to add, 1 to change, 0 to destroy")
	f.ExpectEmptyPlan()
	check()
}

func TestQuery(t *testing.T) {
	f := setup(t, tfcli.CLI("terraform")) // Older CLIs have no resource identity.
	var manifests strings.Builder
	for name, tier := range map[string]string{"a": "web", "b": "web", "c": "db"} {
		manifests.WriteString("---\n" + strings.Replace(existing("replicas: 0", "", ""), "{name: web}", "{name: "+name+", labels: {tier: "+tier+"}}", 1) + "\n")
	}
	f.Cluster.Apply(t, f.NS, manifests.String())
	f.Config()
	f.Write("find.tfquery.hcl", f.example("list-resources/ensure_kubernetes_deployment/list-resource.tfquery.hcl"))
	f.Run("query", "-generate-config-out=generated.tf").Expect(f.NS+"/a", f.NS+"/b").ExpectNot(f.NS + "/c")
	check := f.undisturbed()
	f.Apply().Expect("2 to import")
	check()
}

// The fixture was written by the first release. Never regenerate it: add another.
func TestAReleasedStatePlansAsEmpty(t *testing.T) {
	f := setup(t)
	f.Kubectl("create", "serviceaccount", "rich")
	f.Config(peerConfig(t, f.NS, "ensure_kubernetes_deployment"))
	f.Apply()
	const rich = "ensure_kubernetes_deployment.rich"
	uid, claim := f.Attr(rich, "uid"), f.Attr(rich, "claim")

	frozen, err := os.ReadFile("testdata/v0.tfstate")
	if err != nil {
		t.Fatal(err)
	}
	f.Write("terraform.tfstate", string(frozen))
	f.Write("terraform.tfstate", strings.NewReplacer(
		f.Attr(rich, "metadata.0.namespace"), f.NS, f.Attr(rich, "uid"), uid, f.Attr(rich, "claim"), claim,
	).Replace(string(frozen)))
	f.ExpectEmptyPlan().ExpectNot("Warning")
}
