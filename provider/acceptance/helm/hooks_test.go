package helm_test

import (
	"fmt"
	"testing"
	"time"
)

func TestHooksOfAChart(t *testing.T) {
	f := setup(t)
	pod := func(name, annotations, image string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {name: %s, annotations: {%s}}, "+
			"spec: {restartPolicy: Never, containers: [{name: hook, image: %q}]}}\n", name, annotations, image)
	}
	files := small("1.0.0")
	files["templates/hooks.yaml"] = `{apiVersion: v1, kind: Secret, metadata: {name: stays, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-1"}},
  stringData: {key: "{{ .Values.extra }}"}}
` + pod("a-last", `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "1"`, "{{ .Values.image | default `busybox` }}") +
		pod("b-first", "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded", "busybox") +
		pod("later", "helm.sh/hook: post-upgrade", "busybox") + pod("never", `helm.sh/hook: "test,pre-rollback"`, "busybox") +
		pod("farewell", "helm.sh/hook: post-delete", "busybox")
	folder := files.Folder(t)
	f.release(at(folder))
	f.Apply().Expect(f.Expand("pre-install: Secret $NS/stays pre-install: Pod $NS/b-first (deleted afterwards) pre-install: Pod $NS/a-last"))
	f.ExpectObjects("pods", "pod/a-last")
	first := f.get("pod/a-last", ".metadata.uid")

	f.Kubectl("delete", "secret", "stays")
	f.Apply()
	f.Kubectl("get", "secret", "stays")
	f.expect("the Pod", f.get("pod/a-last", ".metadata.uid"), first)

	f.ApplyTimesOut(func(limit string) {
		seconds, err := time.ParseDuration(limit)
		f.must(err)
		f.release(at(folder), fmt.Sprint("timeout = ", seconds.Seconds()), `values = ["{extra: edited, image: unschedulable}"]`)
	}).Expect("will not run in this apply", "raise timeout").ExpectMatch("have not run: Pod [^ ]*/later")
	f.expect("the member", f.get("configmap/web", ".data.key"), "1.0.0")

	f.release(at(folder), `values = ["extra: edited"]`)
	f.Apply()
	f.ExpectObjects("pods", "pod/a-last", "pod/later")
	f.Destroy().Expect(f.Expand("post-delete: Pod $NS/farewell"))
}
