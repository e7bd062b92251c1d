//go:build pulumi

// These tests need Pulumi, which is slow to build, so "make test-pulumi" runs
// them and "make test" does not.
package pulumi_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/proc"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

const example = "../../../examples/pulumi/Pulumi.yaml"

func TestMain(m *testing.M) { kubetest.Main(m) }

func TestGuideQuotesTheExample(t *testing.T) {
	program, err := os.ReadFile(example)
	check(t, err)
	guide, err := os.ReadFile("../../../website/docs/guides/pulumi.md")
	check(t, err)
	if !bytes.Contains(guide, program) {
		t.Errorf("the guide's program differs from %s", example)
	}
}

func toolPath(t *testing.T, name string) string {
	t.Helper()
	path, err := tools.Path(name)
	check(t, err)
	return path
}

// stack is a copy of examples/pulumi, with its own Pulumi home and state.
type stack struct {
	t   *testing.T
	dir string
	env []string
}

// newStack sets the example up as the guide does.
func newStack(t *testing.T, backends []string, config map[string]string) *stack {
	t.Helper()
	// Go never sends loopback traffic to a proxy, so only a look-up ends here.
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("Pulumi tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)

	home := t.TempDir()
	env := slices.DeleteFunc(tfcli.CleanEnv(home), func(pair string) bool { return strings.HasPrefix(pair, "PULUMI_") })
	s := &stack{t: t, dir: t.TempDir(), env: slices.Concat(env, backends, []string{
		"PATH=" + filepath.Dir(toolPath(t, "pulumi-language-yaml")),
		"HTTP_PROXY=" + outside.URL, "HTTPS_PROXY=" + outside.URL,
		"PULUMI_BACKEND_URL=file://" + home, "PULUMI_CONFIG_PASSPHRASE=test",
		"PULUMI_SKIP_UPDATE_CHECK=true", "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		"PULUMI_DISABLE_REGISTRY_RESOLVE=true", "PULUMI_SKIP_CONFIRMATIONS=true",
	})}
	t.Cleanup(s.wantNoProcess)
	program, err := os.ReadFile(example)
	check(t, err)
	s.write(string(program))

	bridge, err := tools.Parse("pulumi-resource-terraform-provider")
	check(t, err)
	provider, err := tfcli.ProviderBinary()
	check(t, err)
	s.run("plugin", "install", "resource", "terraform-provider", bridge.Version, "--file", toolPath(t, bridge.Name))
	s.run("package", "add", "terraform-provider@"+bridge.Version, provider)
	s.run("stack", "init", "dev")
	s.configure(config)
	return s
}

// wantNoProcess checks that all that Pulumi started ends by itself, and ends what does not.
func (s *stack) wantNoProcess() {
	// Pulumi's own fault: pulumi import does not stop its language host.
	host := toolPath(s.t, "pulumi-language-yaml")
	for _, id := range s.processes() {
		if sameFile(fmt.Sprintf("/proc/%d/exe", id), host) {
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
	}
	left := s.processes()
	for limit := time.Now().Add(30 * time.Second); len(left) > 0 && time.Now().Before(limit); left = s.processes() {
		time.Sleep(100 * time.Millisecond)
	}
	if len(left) > 0 {
		s.t.Errorf("Pulumi has left %d processes running", len(left))
	}
	for _, id := range left {
		_ = syscall.Kill(id, syscall.SIGKILL) // It may just have ended.
	}
}

// processes returns the IDs of those that run in the stack's own folder.
func (s *stack) processes() (ids []int) {
	entries, err := os.ReadDir("/proc")
	check(s.t, err)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil && sameFile("/proc/"+entry.Name()+"/cwd", s.dir) {
			ids = append(ids, id)
		}
	}
	return ids
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}

func (s *stack) try(args ...string) (string, error) {
	s.t.Helper()
	var out bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), toolPath(s.t, "pulumi"), append([]string{"--non-interactive", "--color=never"}, args...)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.dir, s.env, &out, &out
	process, err := proc.Start(cmd)
	check(s.t, err)
	err = process.Wait()
	s.t.Logf("pulumi %s\n%s", strings.Join(args, " "), &out)
	return out.String(), err
}

func (s *stack) run(args ...string) string {
	s.t.Helper()
	out, err := s.try(args...)
	check(s.t, err)
	return out
}

func (s *stack) up() string {
	s.t.Helper()
	return s.run("up", "--skip-preview", "--diff")
}

func (s *stack) upFails(reason string) {
	s.t.Helper()
	if out, err := s.try("up", "--skip-preview"); err == nil || !strings.Contains(out, reason) {
		s.t.Fatalf("up ended with %v; want a failure that mentions %q", err, reason)
	}
}

func (s *stack) destroy() string {
	s.t.Helper()
	return s.run("destroy", "--skip-preview")
}

// wantSettled checks that up has nothing to do, with or without a refresh.
func (s *stack) wantSettled() {
	s.t.Helper()
	s.run("preview", "--diff", "--expect-no-changes")
	s.run("refresh", "--skip-preview", "--diff")
	s.run("preview", "--diff", "--expect-no-changes")
}

func (s *stack) wantOrigins(origin string) {
	s.t.Helper()
	var origins map[string]string
	check(s.t, json.Unmarshal([]byte(s.run("stack", "output", "origins", "--json")), &origins))
	for name := range types {
		if origins[name] != origin {
			s.t.Errorf("the origin of %s is %q, want %q", name, origins[name], origin)
		}
	}
}

func (s *stack) configure(config map[string]string) {
	s.t.Helper()
	args := []string{"config", "set-all"}
	for key, value := range config {
		args = append(args, "--plaintext", key+"="+value)
	}
	s.run(args...)
}

func (s *stack) write(program string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.dir, "Pulumi.yaml"), []byte(program), 0o600))
}

// edit replaces text that the program must have.
func (s *stack) edit(old, replacement string) {
	s.t.Helper()
	program, err := os.ReadFile(filepath.Join(s.dir, "Pulumi.yaml"))
	check(s.t, err)
	if !bytes.Contains(program, []byte(old)) {
		s.t.Fatalf("the program has no %q:\n%s", old, program)
	}
	s.write(strings.ReplaceAll(string(program), old, replacement))
}

// prepend puts a line first in a resource's declaration.
func (s *stack) prepend(resource, line string) {
	s.t.Helper()
	s.edit(fmt.Sprintf("\n  %s:\n", resource), fmt.Sprintf("\n  %s:\n    %s\n", resource, line))
}
