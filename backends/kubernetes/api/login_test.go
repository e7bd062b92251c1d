package api

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func kubeconfig(t *testing.T, user string) []string {
	t.Helper()
	return []string{writeFile(t, `{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
  clusters: [{name: c, cluster: {server: "https://127.0.0.1:1"}}], users: [{name: u, user: {`+user+`}}]}`)}
}

const execVersion = "client.authentication.k8s.io/v1"

func shell(script string, args ...string) *Exec {
	return &Exec{APIVersion: execVersion, Command: "sh", Args: append([]string{"-c", script, "plugin"}, args...)}
}

// printToken takes a word for the shell to expand.
func printToken(word string) string {
	return `printf '{"apiVersion":"` + execVersion + `","kind":"ExecCredential","status":{"token":"%s"}}' ` + word
}

func TestGivenCredentialsWinOverTheKubeconfigs(t *testing.T) {
	server := serve(t)
	for _, user := range []string{
		"token: theirs", "tokenFile: " + writeFile(t, "theirs"), "username: they, password: theirs",
		"client-certificate-data: dGhlaXJz, client-key-data: dGhlaXJz", "auth-provider: {name: oidc}",
		"exec: {apiVersion: " + execVersion + ", command: sh, args: [-c, exit 1], env: [{name: WHO, value: theirs}], interactiveMode: Never}",
	} {
		for _, c := range []Config{{Token: "ours"}, {Exec: shell(printToken("${WHO:-ours}"))}} {
			c.Paths = kubeconfig(t, user)
			server.ClearLog()
			_, err := connect(t, server, c).Get(t.Context(), web)
			must(t, err)
			if got := server.Requests()[0].Header.Get("Authorization"); got != "Bearer ours" {
				t.Errorf("with %s, it sent %q", user, got)
			}
		}
	}
	config, err := Config{Paths: kubeconfig(t, "username: me, token: theirs"), Password: "ours"}.rest()
	if err != nil || config.Username != "me" || config.BearerToken != "" {
		t.Errorf("a password must go with the kubeconfig's user name: %v, %v", config, err)
	}
}

func TestRefreshedOIDCTokensAreSaved(t *testing.T) {
	server := serve(t)
	idToken := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":4102444800}`)) + ".e30"
	issuer := faults.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer(fmt.Sprintf(`{"token_endpoint":"http://%s/token","access_token":"a","id_token":%q,"refresh_token":"second"}`, r.Host, idToken))(w, r, nil)
	}))
	for _, locked := range []bool{false, true} {
		paths := kubeconfig(t, fmt.Sprintf(`auth-provider: {name: oidc, config: {idp-issuer-url: %q, client-id: id-%t, refresh-token: first}}`, issuer.URL, locked))
		if locked {
			must(t, os.WriteFile(paths[0]+".lock", nil, 0o600))
		}
		_, err := connect(t, server, Config{Paths: paths}).Get(t.Context(), web)
		must(t, err)
		saved, err := os.ReadFile(paths[0])
		must(t, err)
		if strings.Contains(string(saved), "refresh-token: second") == locked || strings.Contains(string(saved), server.URL) {
			t.Errorf("locked %t, and the kubeconfig is:\n%s", locked, saved)
		}
	}
}

func TestAnExpiredExecTokenIsReplacedOnce(t *testing.T) {
	server := serve(t)
	client := connect(t, server, Config{Exec: shell(printToken("$$"))}) // A new one for each process.
	server.Once(faults.Writes, faults.Status(http.StatusUnauthorized))
	_, err := client.Create(t.Context(), web, map[string]any{"kind": "Deployment"}, WriteOptions{})
	must(t, err)
	sent := server.Requests()
	if len(sent) != 2 || sent[0].Header.Get("Authorization") == sent[1].Header.Get("Authorization") || string(sent[0].Body) != string(sent[1].Body) {
		t.Errorf("want the same write with another token: %v", sent)
	}

	server.Always(faults.Any, faults.Status(http.StatusUnauthorized))
	_, err = client.Get(t.Context(), web)
	if !strings.Contains(fmt.Sprint(err), "(401)") || server.Count() != 4 {
		t.Errorf("got %v after %d requests", err, server.Count())
	}
}

func TestAFailedExecPluginIsQuotedWithoutSecrets(t *testing.T) {
	server := serve(t)
	for script, want := range map[string]string{
		`echo "Your session has expired. Log in again." >&2; exit 3`:                                   "exit code 3. It said: Your session has expired. Log in again.",
		`echo "bad login: $PIN $*" >&2; exit 1`:                                                        "bad login: (hidden) get token --password (hidden) --api-key=(hidden)",
		`echo "sent Bearer hunter4, got" eyJhbGciOiJSUzI1NiIsImtpZCI6Imh1bnRlciJ9.hunter5 >&2; exit 1`: "sent Bearer (hidden) got (hidden)",
		printToken("hunter6") + "; exit 2":                                                             "exit code 2",
		`echo '{"apiVersion":"a/b/hunter7"}'`:                                                          "did not print an ExecCredential",
	} {
		plugin := shell(script, "get", "token", "--password", "hunter2", "--api-key=hunter3")
		plugin.Env = map[string]string{"PIN": "hunter1"}
		_, err := connect(t, server, Config{Exec: plugin}).Get(t.Context(), web)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "hunter") {
			t.Errorf("%s:\n got %s\nwant %s", script, text, want)
		}
	}
}

// refusingSOCKS returns the address of a SOCKS5 proxy that refuses every password.
func refusingSOCKS(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		_, _ = conn.Write([]byte{5, 2, 1, 1}) // It wants a password, and that is wrong.
		_, _ = io.Copy(io.Discard, conn)
		_ = conn.Close()
	}()
	return listener.Addr().String()
}

func TestAWrongProxyPasswordFailsAtOnce(t *testing.T) {
	server := serve(t)
	proxy := faults.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }))
	httpProxy := strings.Replace(proxy.URL, "//", "//me:hunter2@", 1)
	for _, c := range []Config{
		{Host: server.URL, ProxyURL: httpProxy},
		{Host: strings.Replace(server.URL, "https", "http", 1), ProxyURL: httpProxy},
		{Host: server.URL, ProxyURL: "socks5://me:hunter2@" + refusingSOCKS(t)},
	} {
		client, err := New(c)
		must(t, err)
		_, err = client.Get(t.Context(), web)
		if text := fmt.Sprint(err); wait.IsTransient(err) || !strings.Contains(text, "proxy_url") || strings.Contains(text, "hunter2") {
			t.Errorf("%s through %s: transient %t: %v", c.Host, c.ProxyURL, wait.IsTransient(err), err)
		}
	}
}
