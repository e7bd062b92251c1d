package deployment_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/tfcli"
)

// connectProxy tunnels to one address, and counts the tunnels.
func connectProxy(t *testing.T, to string) (url string, tunnels *atomic.Int32) {
	t.Helper()
	tunnels = &atomic.Int32{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upstream, err := (&net.Dialer{}).DialContext(r.Context(), "tcp", to)
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = upstream.Close() }()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = client.Close() }()
		tunnels.Add(1)
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, client)
	}))
	t.Cleanup(server.Close)
	return server.URL, tunnels
}

// aliased gives a Deployment a provider configuration of its own.
func aliased(name, block, namespace string) string {
	resource := strings.NewReplacer(`" "web"`, `" "`+name+`"`, `name      = "web"`, `name = "`+name+`"`).
		Replace(web{resource: "provider = ensure." + name, spec: "replicas = 0"}.hcl(namespace))
	return fmt.Sprintf("provider \"ensure\" {\nalias = %q\nkubernetes {\n%s\n}\n}\n%s", name, block, resource)
}

func TestEveryWayToConnect(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	w, ns := tfcli.New(t), c.Namespace(t)
	user := c.CertificateUser(t, ns, kubetest.Rule("apps", "deployments", "*"))
	proxyURL, tunnels := connectProxy(t, strings.TrimPrefix(c.Host, "https://"))
	server := fmt.Sprintf("host = %q\ncluster_ca_certificate = %q\n", c.Host, c.CACert)
	token := fmt.Sprintf("token = %q\n", c.Token)
	noContext := w.Write("no-context", strings.Replace(c.KubeconfigText(), "current-context", "x", 1))
	if err := os.WriteFile(w.Home()+"/kubeconfig", []byte(c.KubeconfigText()), 0o600); err != nil {
		t.Fatal(err)
	}
	ways := map[string]string{
		"home":        `config_path = "~/kubeconfig"`,
		"context":     fmt.Sprintf("config_paths = [\"absent\", %q]\nconfig_context = \"kubetest\"", noContext),
		"certificate": server + fmt.Sprintf("client_certificate = %q\nclient_key = %q", user.ClientCert, user.ClientKey),
		"insecure":    fmt.Sprintf("host = %q\ninsecure = true\nqps = 5\n", strings.TrimPrefix(c.Host, "https://")) + token,
		"proxy":       server + token + fmt.Sprintf("proxy_url = %q\ntls_server_name = \"localhost\"", proxyURL),
		"exec": server + fmt.Sprintf(`exec {
  api_version = "client.authentication.k8s.io/v1"
  command     = "printenv"
  args        = ["REPLY"]
  env         = { REPLY = jsonencode({ apiVersion = "client.authentication.k8s.io/v1", kind = "ExecCredential", status = { token = %q } }) }
}`, c.Token),
	}
	var config []string
	for name, block := range ways {
		config = append(config, aliased(name, block, ns))
	}
	w.Config(config...)
	w.Apply()
	if len(w.Addresses()) != len(ways) || tunnels.Load() == 0 {
		t.Errorf("applied %v, through %d tunnels", w.Addresses(), tunnels.Load())
	}
}

func TestAConnectionThatIsWrongSaysWhy(t *testing.T) {
	t.Parallel()
	c := kubetest.Shared(t)
	// An ambient kubeconfig is not a configuration.
	w, ns := tfcli.New(t, tfcli.Env("KUBECONFIG="+c.Kubeconfig)), c.Namespace(t)
	server := fmt.Sprintf("host = %q\ncluster_ca_certificate = %q\n", c.Host, c.CACert)
	var config, want []string
	for name, way := range map[string][2]string{
		"nothing": {"", "no cluster is configured"},
		"token":   {server + `token = "hunter2"`, "at " + c.Host + ": Unauthorized (401): check token"},
		"name":    {server + `tls_server_name = "other.test"`, "not other.test: check host, cluster_ca_certificate and tls_server_name"},
		"file":    {`config_path = "absent"`, "config_path: stat absent"},
		"garbage": {fmt.Sprintf("config_path = %q", w.Write("garbage", "users: hunter2")), "as a kubeconfig"},
		"context": {fmt.Sprintf("config_path = %q\nconfig_context = \"nope\"", c.Kubeconfig), `context "nope" does not exist`},
		"proxy":   {server + `proxy_url = "ftp://me:hunter2@127.0.0.1"`, "proxy_url is not a URL"},
		"pod":     {"in_cluster = true", "in_cluster: unable to load in-cluster configuration"},
	} {
		config, want = append(config, aliased(name, way[0], ns)), append(want, way[1])
	}
	w.Config(config...)
	w.ApplyFails().Expect(want...).ExpectNot("hunter2")
	w.ExpectState()
}
