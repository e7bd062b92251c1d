// Package tfcli runs the real Terraform or OpenTofu CLI against the built
// provider, in a temporary folder, with no network and none of the user's
// settings or credentials.
//
//	w := tfcli.New(t)
//	w.Config(`resource "ensure_..." "x" { ... }`)
//	w.Plan().Expect("will be adopted")
//	w.Apply()
//	w.ExpectAttr("ensure_....x", "origin", "adopted")
//	w.ExpectEmptyPlan()
//
// Tests use a Workspace, which fails the test when anything goes wrong.
// Scripts use the Runner beneath it, which returns errors.
package tfcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"terraform-provider-ensure/internal/tools"
)

// Option configures a Runner or a Workspace.
type Option func(*Runner) error

// CLI picks "terraform", "tofu" or a version such as "terraform@1.5.7" in place
// of DefaultCLI.
func CLI(spec string) Option {
	return func(r *Runner) (err error) {
		if r.path, err = tools.Path(spec); err != nil {
			return err
		}
		r.tool, err = tools.Parse(spec)
		return err
	}
}

// Mirror installs providers with a real init from a filesystem mirror. The
// default, dev_overrides, saves the init and a hash of each binary on every
// command. Terraform 0.13 always uses the mirror.
func Mirror() Option {
	return func(r *Runner) error {
		r.mirror = true
		return nil
	}
}

// Provider offers a provider binary, in place of any other from that source.
func Provider(source, release, binary string) Option {
	return func(r *Runner) error {
		r.plugins = slices.DeleteFunc(r.plugins, func(p plugin) bool { return p.source == source })
		r.plugins = append(r.plugins, plugin{source, release, binary})
		return nil
	}
}

// KubernetesProvider offers a release of hashicorp/kubernetes.
func KubernetesProvider(release string) Option {
	return func(r *Runner) error {
		binary, err := tools.Path("terraform-provider-kubernetes@" + release)
		if err != nil {
			return err
		}
		return Provider("hashicorp/kubernetes", release, binary)(r)
	}
}

// Env sets variables, each as "NAME=value".
func Env(pairs ...string) Option {
	return func(r *Runner) error {
		r.env = append(r.env, pairs...)
		return nil
	}
}

// Runner is a working directory with a CLI set up to run in it.
type Runner struct {
	// Dir is the root module's folder.
	Dir string

	root    string
	tool    tools.Tool
	path    string
	mirror  bool
	plugins []plugin
	env     []string
}

// Open makes an empty Runner. Close removes it.
func Open(options ...Option) (*Runner, error) {
	// Not t.TempDir: plugins' socket paths must stay short.
	root, err := os.MkdirTemp("", "tfcli")
	if err != nil {
		return nil, err
	}
	r := &Runner{Dir: filepath.Join(root, "work"), root: root}
	if err = errors.Join(os.Mkdir(r.Dir, 0o750), os.Mkdir(r.Home(), 0o750)); err == nil {
		err = r.Configure(options...)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Configure applies more options, keeping the files and the state.
func (r *Runner) Configure(options ...Option) error {
	for _, option := range options {
		if err := option(r); err != nil {
			return err
		}
	}
	if r.path == "" {
		if err := CLI(DefaultCLI())(r); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(r.plugins, func(p plugin) bool { return p.source == Source }) {
		binary, err := ProviderBinary()
		if err != nil {
			return err
		}
		r.plugins = append(r.plugins, plugin{Source, "0.0.1", binary})
	}
	return r.install()
}

// Close removes every file.
func (r *Runner) Close() { _ = os.RemoveAll(r.root) }

// Home is the CLI's HOME, empty to begin with.
func (r *Runner) Home() string { return filepath.Join(r.root, "home") }

// IsTofu reports whether the CLI is OpenTofu.
func (r *Runner) IsTofu() bool { return r.tool.Name == "tofu" }

// AtLeast reports whether the CLI's own version is release or later.
func (r *Runner) AtLeast(release string) bool {
	return version.Must(version.NewVersion(r.tool.Version)).GreaterThanOrEqual(version.Must(version.NewVersion(release)))
}

func (r *Runner) needsInit() bool { return r.mirror || !r.AtLeast("0.14") }

// Command prepares the CLI with exactly these arguments.
func (r *Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.path, args...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Concat(CleanEnv(r.Home()), []string{
		"TF_CLI_CONFIG_FILE=" + filepath.Join(r.root, "cli.tfrc"),
		"TF_IN_AUTOMATION=1", "TF_INPUT=0", "TMPDIR=" + r.root,
	}, r.env)
	return cmd
}

func (r *Runner) describe(args []string) string {
	return fmt.Sprintf("%s %s", r.tool, strings.Join(args, " "))
}
