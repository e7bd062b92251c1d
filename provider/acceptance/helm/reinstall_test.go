package helm_test

import "testing"

func TestAReleaseIsInstalledAgainAfterItsNamespaceWasDeleted(t *testing.T) {
	f := setup(t)
	f.NS += "-own"
	files := small("1.0.0")
	files["templates/rest.yaml"] = configMap("flags", "{{ .Release.IsInstall }} {{ .Release.Revision }}") + `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "{{ .Release.Namespace }}"}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}}}`
	common := at(files.Folder(t)) + "\ncreate_namespace = true"
	f.release(common)
	f.Apply()
	f.release(common, `values = ["extra: more"]`)
	f.Apply()
	f.expect("the flags", f.get("configmap/flags", ".data.key"), "false 2")

	f.Kubectl("delete", "namespace", f.NS)
	f.Apply().Expect("apply will install them again", f.Expand("pre-install: ConfigMap $NS/hook"))
	f.expect("the flags", f.get("configmap/flags", ".data.key"), "true 1")
	f.ExpectEmptyPlan()
	f.Destroy()
	f.expect("what is left", f.Kubectl("get", "clusterrole/"+f.NS, "namespace/"+f.NS, "--ignore-not-found"), "")
}
