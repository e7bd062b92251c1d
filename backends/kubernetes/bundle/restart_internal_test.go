package bundle

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/text"
)

// digestOf returns the digest that the first of some manifests gets, or "". The second may have create-only paths.
func digestOf(t *testing.T, salt string, createOnly []string, manifests ...string) string {
	t.Helper()
	var members []*declaration
	for _, manifest := range manifests {
		content, err := text.Parse(manifest)
		if err != nil {
			t.Fatal(err)
		}
		members = append(members, Bundle{Namespace: "shop"}.place(Document{Content: content}, scopes{}))
	}
	for _, path := range createOnly {
		p, _ := object.ParsePath(path)
		members[1].settings.CreateOnly = append(members[1].settings.CreateOnly, p)
	}
	document := members[0].content
	addConfigDigests(members, State{Salt: salt}, false)
	if strings.Contains(fmt.Sprint(document), digestAnnotation) {
		t.Error("the document was changed")
	}
	spec := object.Map(members[0].content, "spec")
	if job := object.Map(spec, "jobTemplate", "spec"); job != nil {
		spec = job
	}
	return object.String(spec, "template", "metadata", "annotations", digestAnnotation)
}

func sourceOf(kind, metadata, body string) string {
	return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + metadata + "}, " + body + "}"
}

func TestEveryUseInEveryWorkloadCounts(t *testing.T) {
	uses := map[string]string{
		"volumes: [{configMap: {name: a}}]":                           "ConfigMap",
		"volumes: [{secret: {secretName: a}}]":                        "Secret",
		"volumes: [{projected: {sources: [{configMap: {name: a}}]}}]": "ConfigMap",
		"volumes: [{projected: {sources: [{secret: {name: a}}]}}]":    "Secret",
	}
	for _, list := range []string{"containers", "initContainers"} {
		uses[list+": [{}, {env: [{valueFrom: {configMapKeyRef: {name: a}}}]}]"] = "ConfigMap"
		uses[list+": [{}, {env: [{valueFrom: {secretKeyRef: {name: a}}}]}]"] = "Secret"
		uses[list+": [{}, {envFrom: [{configMapRef: {name: a}}]}]"] = "ConfigMap"
		uses[list+": [{}, {envFrom: [{secretRef: {name: a}}]}]"] = "Secret"
	}
	for kind, apiVersion := range map[string]string{
		"Deployment": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "ReplicaSet": "apps/v1",
		"ReplicationController": "v1", "Job": "batch/v1", "CronJob": "batch/v1",
	} {
		for use, source := range uses {
			spec := "spec: {template: {spec: {" + use + "}}}"
			if kind == "CronJob" {
				spec = "spec: {jobTemplate: {" + spec + "}}"
			}
			workload := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, %s}", apiVersion, kind, spec)
			before := digestOf(t, "salt", nil, workload, sourceOf(source, "a", "data: {k: b2xk}"))
			if before == "" || before == digestOf(t, "salt", nil, workload, sourceOf(source, "a", "data: {k: bmV3}")) {
				t.Errorf("a %s with %s does not follow its %s", kind, use, source)
			}
		}
	}
}

func TestWhatAConfigDigestFollows(t *testing.T) {
	const workload = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, " +
		"spec: {template: {spec: {volumes: [{secret: {secretName: a}}, {configMap: {name: c}}]}}}}"
	login := sourceOf("Secret", "a", "stringData: {k: old, l: old}")
	for name, c := range map[string]struct {
		before, after string
		createOnly    []string
		restarts      bool
	}{
		"a key goes":            {login, sourceOf("Secret", "a", "stringData: {k: old}"), nil, true},
		"binary data":           {sourceOf("ConfigMap", "c", "binaryData: {k: b2xk}"), sourceOf("ConfigMap", "c", "binaryData: {k: bmV3}"), nil, true},
		"another spelling":      {login, sourceOf("Secret", "a", "data: {k: b2xk, l: b2xk}"), nil, false},
		"a label":               {login, sourceOf("Secret", "a, labels: {a: b}", "stringData: {k: old, l: old}"), nil, false},
		"a create-only section": {login, sourceOf("Secret", "a", "stringData: {k: new}"), []string{"stringData"}, false},
		"a create-only key":     {login, sourceOf("Secret", "a", "stringData: {k: new, l: old}"), []string{"stringData.k"}, false},
		"the key beside it":     {login, sourceOf("Secret", "a", "stringData: {k: old, l: new}"), []string{"stringData.k"}, true},
	} {
		if got := digestOf(t, "salt", c.createOnly, workload, c.before) != digestOf(t, "salt", c.createOnly, workload, c.after); got != c.restarts {
			t.Errorf("%s: the digest changes: %t", name, got)
		}
	}
	if digestOf(t, "salt", nil, workload, login) == digestOf(t, "pepper", nil, workload, login) {
		t.Error("the digest is not salted")
	}
	for name, manifests := range map[string][]string{
		"another name":      {workload, sourceOf("Secret", "b", "")},
		"another kind":      {workload, sourceOf("ConfigMap", "a", "")},
		"another namespace": {workload, sourceOf("Secret", "a, namespace: bank", "")},
		"a custom resource": {strings.Replace(workload, "apps/v1", "example.com/v1", 1), login},
		"a hook":            {strings.Replace(workload, "name: web", "name: web, annotations: {helm.sh/hook: pre-install}", 1), login},
	} {
		if got := digestOf(t, "salt", nil, manifests...); got != "" {
			t.Errorf("%s: got the digest %s", name, got)
		}
	}
}
