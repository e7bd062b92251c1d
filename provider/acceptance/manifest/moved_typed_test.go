package manifest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/vmihailenco/msgpack/v5"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider"
)

// typedManifests declares the objects of testdata/typed.tf, by address there. The
// Service is in the example.
var typedManifests = map[string]string{
	"kubernetes_namespace.namespace":     "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-other}}",
	"kubernetes_service_account.account": "{apiVersion: v1, kind: ServiceAccount, metadata: {name: $NS}}",
	"kubernetes_config_map.settings":     object("v1", "ConfigMap", "settings", "data: {currency: EUR, theme: dark}"),
	"kubernetes_secret_v1.login":         object("v1", "Secret", "login", "stringData: {password: not-a-real-one}"),
	"kubernetes_cluster_role_v1.role": `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "$NS:reader"},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`,
	"kubernetes_ingress_v1.ingress": object("networking.k8s.io/v1", "Ingress", "web", "spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}"),
	"kubernetes_stateful_set_v1.db": workload("StatefulSet", "db", "  serviceName: db",
		"  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]"),
	"kubernetes_cron_job_v1.report": object("batch/v1", "CronJob", "report",
		`spec: {schedule: "0 3 * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: report}]}}}}}`),
	"kubernetes_job.migrate": object("batch/v1", "Job", "migrate",
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: migrate}]}}}"),
	"kubernetes_horizontal_pod_autoscaler_v2.scaler": object("autoscaling/v2", "HorizontalPodAutoscaler", "db",
		"spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}}"),
	"kubernetes_horizontal_pod_autoscaler_v1.old_scaler": object("autoscaling/v1", "HorizontalPodAutoscaler", "old",
		"spec: {maxReplicas: 3, targetCPUUtilizationPercentage: 50, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: old}}"),
	"kubernetes_validating_admission_policy_v1.policy": `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy,
  metadata: {name: $NS}, spec: {failurePolicy: Ignore}}`,
}

func TestMatrixMovedFromTypedResources(t *testing.T) {
	f := setup(t, tfcli.KubernetesProvider("3.1.0"))
	if !f.AtLeast("1.8") {
		t.Skip("this CLI cannot move between types")
	}
	before, err := os.ReadFile("testdata/typed.tf")
	if err != nil {
		t.Fatal(err)
	}
	f.write(string(before))
	f.Apply("-parallelism=20")
	f.Kubectl("wait", "statefulset/db", "--for=jsonpath={.status.readyReplicas}=1", "--timeout=2m")
	f.Kubectl("wait", "job/migrate", "--for=condition=Complete", "--timeout=2m")
	check := f.unchanged("namespace/$NS-other", "configmap/settings", "secret/login", "service/web", "clusterrole/$NS:reader", "ingress/web",
		"statefulset/db", "pod/db-0", "cronjob/report", "job/migrate", "hpa/db", "hpa/old", "validatingadmissionpolicy/$NS")

	f.copyExample("migration/manifest/typed", "main.tf")
	blocks := []string{f.Read("main.tf")}
	for address, manifest := range typedManifests {
		from, name, _ := strings.Cut(address, ".")
		blocks = append(blocks, moved(from, name, manifest))
	}
	f.write(blocks...)
	f.Apply().Expect("0 added, 13 changed, 0 destroyed")
	f.ExpectEmptyPlan()
	check()
	f.expectAttr("login", "origin", "imported")
	f.expectAttr("account", "id", "v1/ServiceAccount/default/$NS")

	// What the old provider wrote is ours to remove.
	f.edit(", theme: dark", "")
	f.Apply().Expect("0 added, 1 changed, 0 destroyed")
	f.expectLive("configmap/settings", "{.data}", `{"currency":"EUR"}`)
}

var versionSuffix = regexp.MustCompile(`_v\d\w*$`)

// The list of types is the real provider's, and the list of kinds the real server's.
func TestEveryTypedResourceMovesOrSaysWhyNot(t *testing.T) {
	f := setup(t, tfcli.KubernetesProvider("3.1.0"))
	f.Config(`provider "kubernetes" {}`)
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal([]byte(f.Run("providers", "schema", "-json").Stdout), &schemas); err != nil {
		t.Fatal(err)
	}
	served := map[string][]string{} // The API versions of each kind, in lower case.
	for line := range strings.Lines(f.Kubectl("api-resources", "--no-headers")) {
		columns := strings.Fields(line)
		version, kind := columns[len(columns)-3], columns[len(columns)-1]
		served[strings.ToLower(kind)] = append(served[strings.ToLower(kind)], version+"/"+kind+"/a")
	}
	refused := map[string]string{"token_request": "keep the old resource", "certificate_signing_request": "keep the old resource"}
	for _, name := range []string{"annotations", "labels", "env", "node_taint", "config_map_v1_data", "secret_v1_data"} {
		refused[name] = "Use ensure_kubernetes_patch"
	}

	count := 0
	for address, p := range schemas.Schemas {
		for typeName := range p.ResourceSchemas {
			if address == tfcli.Source || typeName == "kubernetes_manifest" {
				continue
			}
			count++
			name := strings.TrimPrefix(typeName, "kubernetes_")
			base := versionSuffix.ReplaceAllString(name, "")
			got := moveInProcess(t, typeName)
			want := cmp.Or(refused[name], refused[base])
			if want != "" && strings.Contains(got, want) {
				continue
			}
			kind := strings.ReplaceAll(strings.TrimPrefix(base, "default_"), "_", "")
			if want != "" || !slices.Contains(served[kind], got) {
				t.Errorf("%s: got %q, want %q", typeName, got, cmp.Or(want, fmt.Sprint(served[kind])))
			}
		}
	}
	if count < 80 {
		t.Errorf("only %d types were found", count)
	}
}

// moveInProcess returns the ID that an object named "a" gets, or the error.
func moveInProcess(t *testing.T, from string) string {
	t.Helper()
	reply, err := provider.New("test").MoveResourceState(t.Context(), &tfprotov5.MoveResourceStateRequest{
		SourceTypeName: from, TargetTypeName: resourceType, SourceState: &tfprotov5.RawState{JSON: []byte(`{"metadata": [{"name": "a"}]}`)},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(reply.Diagnostics) > 0 {
		return reply.Diagnostics[0].Detail
	}
	var state struct {
		ID string `msgpack:"id"`
	}
	if err := msgpack.Unmarshal(reply.TargetState.MsgPack, &state); err != nil {
		t.Fatal(err)
	}
	return state.ID
}
