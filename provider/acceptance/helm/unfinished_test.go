package helm_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
)

// backdate makes the first record of a release one that Helm left long ago, with a status.
func (f *fixture) backdate(name, status string) {
	f.T.Helper()
	secret, coding := "secret/sh.helm.release.v1."+name+".v1", base64.StdEncoding
	packed, err := gzip.NewReader(base64.NewDecoder(coding, base64.NewDecoder(coding, strings.NewReader(f.get(secret, ".data.release")))))
	f.must(err)
	text, err := io.ReadAll(packed)
	f.must(err)
	var repacked bytes.Buffer
	zipper := gzip.NewWriter(&repacked)
	_, err = zipper.Write(regexp.MustCompile(`"last_deployed":"\d{4}`).ReplaceAll(text, []byte(`"last_deployed":"2020`)))
	f.must(errors.Join(err, zipper.Close()))
	f.Kubectl("patch", secret, "-p", fmt.Sprintf(`{"metadata": {"labels": {"status": %q}}, "stringData": {"release": %q}}`, status, coding.EncodeToString(repacked.Bytes())))
}

func TestAReleaseThatHelmDidNotFinishIsAdopted(t *testing.T) {
	f := setup(t)
	files := small("1.0.0")
	files["templates/hook.yaml"] = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: post-install}}}"
	files["templates/hash.yaml"] = configMap(`"{{ .Release.Name }}-hash"`, "{{ randAlpha 16 | sha256sum }}")
	folder := files.Folder(t)
	for name, status := range map[string]string{"web": "failed", "stuck": "pending-install"} {
		f.helm("install", name, folder, "--no-hooks")
		f.backdate(name, status)
	}
	hashes := func() string {
		return f.Kubectl("get", "configmaps", "web-hash", "stuck-hash", "-o", "jsonpath={.items[*].data.key}")
	}
	before := hashes()

	f.Write("main.tf", f.Expand(block("web", at(folder), `on_destroy = "restore"`)+block("stuck", at(folder))))
	f.Apply()
	f.expect("what cannot be recovered", hashes(), before)
	f.expect("the install hook", f.Kubectl("get", "configmap", "hook", "--ignore-not-found"), "")
	f.Destroy()
	f.expect("Helm's list", strings.Join(strings.Fields(f.helm("list", "--short", "--deployed")), " "), "stuck web")
}
