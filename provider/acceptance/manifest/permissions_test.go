package manifest_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/internal/tfcli"
)

// useRole lets Terraform do only what one role of the permissions guide allows.
func (f *fixture) useRole(name string) {
	f.T.Helper()
	for text := range strings.SplitSeq(f.example("kubernetes/least-privilege/roles.yaml"), "---\n") {
		var role rbacv1.Role
		if err := yaml.UnmarshalStrict([]byte(text), &role); err != nil {
			f.T.Fatal(err)
		}
		if role.Name == name {
			f.Use(tfcli.Env(f.Cluster.User(f.T, f.NS, role.Rules...).Env()...))
			return
		}
	}
	f.T.Fatalf("the guide has no role %q", name)
}

// example returns an example's file, set in the test's namespace.
func (f *fixture) example(name string) string {
	f.T.Helper()
	text, err := os.ReadFile(examples + name)
	if err != nil {
		f.T.Fatal(err)
	}
	return strings.NewReplacer(`"shop"`, `"`+f.NS+`"`, "kube-system", f.NS).Replace(string(text))
}

// names returns the objects in the test's namespace that the examples work on.
func (f *fixture) names() []string {
	f.T.Helper()
	all := strings.Fields(f.Kubectl("get", "configmaps,secrets,deployments,daemonsets,jobs", "-o", "name"))
	return slices.DeleteFunc(all, func(name string) bool { return name == "configmap/kube-root-ca.crt" })
}

func TestEachRoleInTheGuideIsEnoughForItsResource(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, role     string // The role has the resource's name, unless it is given.
		prepare        func(*fixture)
		old, edited    string // An update of the configuration.
		applied, after string // What exists after that, and after destroy.
	}{
		{
			name: "deployment", old: "nginx:1.27", edited: "nginx:1.28", applied: "deployment.apps/web",
			prepare: func(f *fixture) { f.Config(f.example("resources/ensure_kubernetes_deployment/resource.tf")) },
		},
		{
			name: "manifest", old: "a: b", edited: "c: d", applied: "configmap/settings",
			prepare: func(f *fixture) { f.write(block("settings", object("v1", "ConfigMap", "settings", "data: {a: b}"))) },
		},
		{
			name: "bundle", old: "install.yaml", edited: "upgrade.yaml",
			applied: "configmap/ensure-bundle-greeter configmap/greeter-v2 secret/greeter deployment.apps/greeter job.batch/greeter-setup",
			prepare: func(f *fixture) {
				f.Config(f.example("resources/ensure_kubernetes_bundle/resource.tf"))
				// No Role can allow the first member, which is the Namespace.
				_, members, _ := strings.Cut(f.example("resources/ensure_kubernetes_bundle/install.yaml"), "---\n")
				f.Write("install.yaml", members)
				f.Write("upgrade.yaml", strings.NewReplacer("greeter-v1", "greeter-v2", "greeter:1.0", "greeter:2.0").Replace(members))
			},
		},
		{
			name: "release", role: "bundle", old: "var.image", edited: `"nginx:1.28"`,
			applied: "configmap/ensure-bundle-helm.web secret/ensure-record-web secret/ensure-release-web secret/web deployment.apps/web",
			prepare: func(f *fixture) {
				f.Copy(examples + "helm/adopt")
				f.edit(`"shop"`, `"$NS"`)
			},
		},
		{
			name: "patch", old: "replicas: 3", edited: "replicas: 2", applied: "deployment.apps/coredns", after: "deployment.apps/coredns",
			prepare: func(f *fixture) {
				f.deploy(workload("Deployment", "coredns"))
				first, _, _ := strings.Cut(f.example("resources/ensure_kubernetes_patch/resource.tf"), "\n}\n")
				f.Config(first + "\n}\n")
			},
		},
		{
			name: "absent", old: `"kube_proxy"`, edited: `"proxy"`,
			prepare: func(f *fixture) {
				f.deploy(workload("DaemonSet", "kube-proxy"))
				f.Config(f.example("resources/ensure_kubernetes_absent/resource.tf"))
			},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := setup(t)
			tt.prepare(f)
			f.useRole(cmp.Or(tt.role, tt.name))
			f.Apply().ExpectNot("forbidden")
			f.edit(tt.old, tt.edited)
			f.Apply().ExpectNot("forbidden", "No changes")
			if got := strings.Join(f.names(), " "); got != tt.applied {
				t.Errorf("apply left %q, want %q", got, tt.applied)
			}
			f.Destroy().ExpectNot("forbidden")
			if got := strings.Join(f.names(), " "); got != tt.after {
				t.Errorf("destroy left %q, want %q", got, tt.after)
			}
		})
	}
}
