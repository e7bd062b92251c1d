package kustomize

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

// folder writes files, given as names and texts in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for i := 0; i < len(files); i += 2 {
		tree[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

const (
	web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - {name: app, image: web, envFrom: [{secretRef: {name: login}}]}
      - {name: proxy, image: proxy}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
`
	widget       = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec: {parts: [{name: a}]}\n"
	patchWidget  = "resources: [widget.yaml]\npatches:\n- patch: '{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {parts: [{name: b}]}}'\n"
	widgetSchema = `{"definitions": {"w": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
"properties": {"spec": {"properties": {"parts": {"type": "array", "items": {"type": "object"},
"x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}}}`
)

func TestOutputEqualsKustomizeBuild(t *testing.T) {
	tfcli.SkipIfShort(t)
	kustomize, err := tools.Path("kustomize")
	if err != nil {
		t.Fatal(err)
	}
	dir := folder(t,
		"base/web.yaml", web, "base/kustomization.yaml", "resources: [web.yaml]",
		"overlay/login.env", "\uFEFFUSER=shop\r\nPASSWORD=é\r\n",
		"overlay/kustomization.yaml", `resources: [../base]
namespace: shop
namePrefix: live-
buildMetadata: [managedByLabel, originAnnotations]
images: [{name: web, newTag: "2"}]
secretGenerator: [{name: login, envs: [login.env]}]
patches:
- patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: proxy, args: [-v]}]}}}}'
`,
		"ordered/kustomization.yaml", "resources: [../base]\nsortOptions: {order: fifo}",
		"empty/kustomization.yaml", "resources: []",
		"merged/widget.yaml", widget, "merged/schema.json", widgetSchema, "merged/kustomization.yaml", patchWidget+"openapi: {path: schema.json}",
		"replaced/widget.yaml", widget, "replaced/kustomization.yaml", patchWidget,
	)
	want := map[string]string{}
	for _, name := range []string{"base", "overlay", "ordered", "empty", "merged", "replaced"} {
		out, err := exec.Command(kustomize, "build", filepath.Join(dir, name)).Output()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want[name] = string(out)
	}
	if want["merged"] == want["replaced"] {
		t.Fatal("the schema has no effect, so the test cannot see it leak into another build")
	}
	check := func(name string) {
		if got, err := Build(t.Context(), filepath.Join(dir, name)); err != nil || got != want[name] {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", name, err, got, want[name])
		}
	}
	check("merged")
	check("replaced")
	var builds sync.WaitGroup
	for name := range want {
		builds.Go(func() { check(name) })
	}
	builds.Wait()
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	const (
		hidden = "may quote a Secret's value"
		// With these two, the library exits the process.
		emptyKey     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata: {'': x}\n"
		mergeOntoMap = "resources: [map.yaml]\nconfigMapGenerator: [{name: c, behavior: merge, literals: [a=b]}]\n"
	)
	dir := folder(t,
		"outside.yaml", web,
		"function/f.yaml", "apiVersion: example.com/v1\nkind: Stamp\nmetadata:\n  name: f\n  annotations:\n"+
			"    config.kubernetes.io/function: 'exec: {path: ./stamp.sh}'\n",
		"function/kustomization.yaml", "transformers: [f.yaml]",
		"plugin/kustomization.yaml", "generators: ['{apiVersion: example.com/v1, kind: Vault, metadata: {name: v}}']",
		"helm/kustomization.yaml", "helmCharts: [{name: web}]",
		"missing/kustomization.yaml", "resources: [absent.yaml]\nsecretGenerator: [{name: s}]",
		"escaping/kustomization.yaml", "resources: [../outside.yaml]",
		"bare/web.yaml", web,
		"misspelled/kustomization.yaml", "resource: [web.yaml]",
		"crash/web.yaml", web,
		"crash/kustomization.yaml", "resources: [web.yaml]\nreplacements: [{source: {kind: ServiceAccount}, targets: [null]}]",
		"exit/map.yaml", emptyKey, "exit/kustomization.yaml", mergeOntoMap,
		"exit-secret/map.yaml", emptyKey, "exit-secret/kustomization.yaml", mergeOntoMap+"secretGenerator: [{name: s}]",
		"literal/kustomization.yaml", "secretGenerator: [{name: s, literals: [hunter2]}]",
		"patch/kustomization.yaml", "patches: [{target: {kind: Secret}, patch: 'password: hunter2'}]",
	)
	for name, want := range map[string]string{
		"function": "the plugin Stamp, and this provider runs no plugins", "plugin": "the plugin Vault", "helm": "does not run Helm",
		"missing": "absent.yaml does not exist", "absent": "absent does not exist", "escaping": "outside.yaml' is not in or below",
		"bare": "unable to find one of 'kustomization.yaml'", "misspelled": `unknown field "resource"`, "crash": "kustomize crashed",
		"exit": "kustomize crashed", "exit-secret": hidden, "literal": hidden, "patch": hidden,
	} {
		_, err := Build(t.Context(), filepath.Join(dir, name))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: the error is %v, want %q", name, err, want)
		}
	}
}

func TestARemoteFileThatNeverAnswers(t *testing.T) {
	asked, hungUp := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
		close(hungUp)
	}))
	defer server.Close()
	dir := folder(t, "remote/kustomization.yaml", "resources: ["+server.URL+"/web.yaml]", "local/kustomization.yaml", "resources: []")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := Build(ctx, filepath.Join(dir, "remote"))
		ended <- err
	}()
	select {
	case <-asked:
	case err := <-ended:
		t.Fatalf("the build asked for nothing: %v", err)
	}

	if _, err := Build(t.Context(), filepath.Join(dir, "local")); err != nil {
		t.Errorf("another build failed meanwhile: %v", err)
	}
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	<-hungUp
}
