package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

// credentials starts the names of the variables that could reach a real backend.
const credentials = "(KUBE|OVH_|RANCHER_)"

// openCLI offers the built provider under its own version, so that a lock file
// written in the sandbox also fits "make install".
func openCLI(ctx context.Context, spec string) (*tfcli.Runner, error) {
	binary, err := tfcli.ProviderBinary()
	if err != nil {
		return nil, err
	}
	out, err := exec.CommandContext(ctx, binary, "-version").Output()
	if err != nil {
		return nil, fmt.Errorf("asking %s for its version: %w", binary, err)
	}
	version := cmp.Or(regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(string(out)), "0.0.1")
	return tfcli.Open(tfcli.CLI(spec), tfcli.Mirror(), tfcli.Provider(tfcli.Source, version, binary))
}

// environment is what a user's shell or command needs.
type environment struct {
	variables []string // NAME=value
	bin       string   // Goes first on PATH.
}

// userEnv lets init find the built provider, and every other one as usual.
func userEnv(b *backends, cli *tfcli.Runner) (environment, error) {
	dir, err := tools.Dir()
	if err != nil {
		return environment{}, err
	}
	config := filepath.Join(cli.Home(), "sandbox.tfrc")
	text := fmt.Sprintf(`provider_installation {
  filesystem_mirror {
    path = %q
  }
  direct {
    exclude = [%q]
  }
}
`, cli.MirrorDir(), tfcli.Source)
	env := environment{append(b.env(), "TF_CLI_CONFIG_FILE="+config), filepath.Join(dir, "bin")}
	return env, os.WriteFile(config, []byte(text), 0o600)
}

// script sets the environment up in any POSIX shell.
func (e environment) script() string {
	quote := func(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }
	lines := []string{`unset KUBECONFIG $(env | grep -Eo '^` + credentials + `[A-Z0-9_]*=' | tr -d =)`}
	for _, pair := range e.variables {
		name, value, _ := strings.Cut(pair, "=")
		lines = append(lines, "export "+name+"="+quote(value))
	}
	return strings.Join(append(lines, "export PATH="+quote(e.bin)+`:"$PATH"`), "\n") + "\n"
}

// offer prints the environment and waits for Ctrl-C.
func offer(ctx context.Context, env environment, file string) error {
	advice := "Paste those lines into another shell."
	if file != "" {
		path, err := filepath.Abs(file)
		if err != nil {
			return err
		}
		// The file outlives the sandbox: sourcing it late gives dead endpoints,
		// where a missing file would leave the real ones in force.
		if err := os.WriteFile(path, []byte(env.script()), 0o600); err != nil {
			return err
		}
		advice = "In another shell, paste those lines or run:\n\n  . " + path + "\n"
	}
	fmt.Print("\n" + env.script())
	fmt.Fprintf(os.Stderr, "\n%s\nCtrl-C stops the sandbox and discards all that is in it.\n", advice)
	<-ctx.Done()
	return nil
}

// runCommand goes through the same script that a user would source.
func runCommand(ctx context.Context, env environment, command []string) error {
	cmd := exec.CommandContext(ctx, "sh", slices.Concat([]string{"-c", env.script() + `exec "$@"`, "sandbox"}, command)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Ctrl-C reaches the command by itself, and a second one would make
	// Terraform abandon its state. So it only gets time to finish.
	cmd.Cancel, cmd.WaitDelay = nil, 10*time.Second
	return cmd.Run()
}
