//go:build pulumi

package pulumi_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

// The provider plans and stores other text than these arguments have.
const secrets = `
  own:
    type: ensure:KubernetesManifest
    properties:
      manifest: "{apiVersion: v1, kind: Secret, metadata: {name: own, namespace: ${namespace}}, stringData: {key: ${release}}}"
  addon:
    type: ensure:KubernetesBundle
    properties:
      name: addon
      namespace: ${namespace}
      content: "{apiVersion: v1, kind: Secret, metadata: {name: member}, stringData: {key: ${release}}}"
`

func TestSecrets(t *testing.T) {
	t.Parallel()
	kube := kubetest.Shared(t)
	namespace := kube.Namespace(t)
	s := newStack(t, kube.Env(), map[string]string{"namespace": namespace})
	text, err := os.ReadFile(filepath.Join(s.dir, "Pulumi.yaml"))
	check(t, err)
	program := string(text)
	head, _, _ := strings.Cut(program, "\nresources:")
	_, packages, _ := strings.Cut(program, "\npackages:")
	s.write(head + "\nresources:" + secrets + "packages:" + packages)
	for _, value := range []string{"first", "second"} {
		s.configure(map[string]string{"release": value})
		s.up()
		for _, name := range []string{"own", "member"} {
			if got := kube.Kubectl(t, "get", "secret", name, "-n", namespace, "-o", "go-template={{.data.key | base64decode}}"); got != value {
				t.Errorf("the Secret %s has %q, want %q", name, got, value)
			}
		}
		s.wantSettled()
	}
	s.destroy()
}
