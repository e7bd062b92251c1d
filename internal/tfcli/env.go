package tfcli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/internal/tools"
)

// ambient reports whether a variable could steer the CLI or the provider to
// something of the user's.
func ambient(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "ENSURE_TEST_") || name == "ENSURE_TOOLS_DIR" {
		return false
	}
	prefixes := []string{"KUBE", "OVH_", "RANCHER_", "ENSURE_", "TF_", "TOFU_", "TERRAFORM_", "XDG_", "OTEL_"}
	return strings.HasSuffix(name, "_PROXY") ||
		slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// CleanEnv returns this process's environment without credentials, proxies and
// CLI settings, and with home as HOME.
func CleanEnv(home string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return ambient(name) || name == "HOME"
	})
	return append(env, "HOME="+home, "CHECKPOINT_DISABLE=1")
}

// DefaultCLI is $ENSURE_TEST_CLI, such as "tofu" or "terraform@1.5.7", or else
// "terraform".
func DefaultCLI() string {
	if cli := os.Getenv("ENSURE_TEST_CLI"); cli != "" {
		return cli
	}
	return "terraform"
}

// IsolateProcess readies this process for terraform-plugin-testing, whose
// provider runs in-process and whose CLI inherits the environment. Call it in
// TestMain, and start each step's Config with RequiredProviders. With -short it
// leaves TF_ACC unset, so that terraform-plugin-testing skips its tests.
func IsolateProcess() (cleanup func(), err error) {
	var acceptance []string
	flag.Parse()
	if !testing.Short() {
		cli, err := tools.Path(DefaultCLI())
		if err != nil {
			return nil, err
		}
		acceptance = []string{"TF_ACC=1", "TF_ACC_TERRAFORM_PATH=" + cli}
	}
	home, err := os.MkdirTemp("", "tfcli")
	if err != nil {
		return nil, err
	}
	cleanup = func() { _ = os.RemoveAll(home) }
	// An empty mirror as the only source keeps init off the network.
	config := filepath.Join(home, "cli.tfrc")
	if err := writeFile(config, installation(home, "")); err != nil {
		cleanup()
		return nil, err
	}
	env := append(CleanEnv(home),
		"TF_CLI_CONFIG_FILE="+config, "TF_ACC_PROVIDER_HOST=terraform.local", "TF_ACC_PROVIDER_NAMESPACE=local")
	os.Clearenv()
	for _, pair := range append(env, acceptance...) {
		name, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(name, value); err != nil {
			cleanup()
			return nil, fmt.Errorf("setting %s: %w", name, err)
		}
	}
	return cleanup, nil
}
