package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

var versionNumber = regexp.MustCompile(`\bv?\d+\.\d+\.\d+(-(alpha|beta|rc|dev))?`)

func (i installer) fromPath(ctx context.Context, tool tools.Tool, r recipe) error {
	if r.versionArgs == "" {
		return errNotOffered
	}
	path, err := exec.LookPath(tool.Name)
	if err != nil {
		return err
	}
	// Ask as the tests will run it, so that a version manager's shim that
	// needs the user's HOME is passed over.
	home, err := os.MkdirTemp("", "tools")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	cmd := exec.CommandContext(ctx, path, strings.Fields(r.versionArgs)...)
	cmd.Dir, cmd.Env = home, tfcli.CleanEnv(home)
	out, err := output(cmd)
	if err != nil {
		return err
	}
	if found := strings.TrimPrefix(versionNumber.FindString(out), "v"); found != tool.Version {
		return fmt.Errorf("%s is version %q", path, found)
	}
	// PATH may hold our own bin, whose link is about to be pointed here.
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return link(path, tool.In(i.dir))
}

func (i installer) fromConda(ctx context.Context, tool tools.Tool, r recipe) error {
	if r.conda == "" {
		return errNotOffered
	}
	prefix := filepath.Join(i.dir, "conda", r.conda+"-"+tool.Version)
	// One package can hold several tools. The stamp tells it from half a package.
	stamp := filepath.Join(prefix, ".complete")
	if _, err := os.Stat(stamp); err != nil {
		if err := createPrefix(ctx, prefix, r.conda+"=="+tool.Version, r.linked); err != nil {
			return err
		}
		if err := os.WriteFile(stamp, nil, 0o600); err != nil {
			return err
		}
	}
	var program string
	err := fs.WalkDir(os.DirFS(prefix), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isProgram(path, tool) {
			program = path
			return fs.SkipAll
		}
		return err
	})
	if err != nil {
		return err
	}
	if program == "" {
		return fmt.Errorf("the package %s has no %s", r.conda, tool.Name)
	}
	return link(filepath.Join("..", "conda", filepath.Base(prefix), program), tool.In(i.dir))
}

func createPrefix(ctx context.Context, prefix, spec string, withDependencies bool) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", spec}
	if !withDependencies {
		args = append(args, "--no-deps")
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		client, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if err := os.RemoveAll(prefix); err != nil {
			return err
		}
		_, err = output(exec.CommandContext(ctx, client, args...))
		return err
	}
	return errors.New("none of micromamba, mamba and conda is on PATH")
}

func (i installer) fromGo(ctx context.Context, tool tools.Tool, r recipe) error {
	if r.goPackage == "" {
		return errNotOffered
	}
	if r.goModule != "" {
		return i.fromModule(ctx, tool, r)
	}
	cmd := exec.CommandContext(ctx, "go", "install", r.goPackage+"@v"+tool.Version)
	cmd.Env = append(os.Environ(), "GOBIN="+filepath.Dir(tool.In(i.dir)))
	_, err := output(cmd)
	return err
}

// fromModule builds a tool that a module of its own pins.
func (i installer) fromModule(ctx context.Context, tool tools.Tool, r recipe) error {
	root, err := tools.ModuleRoot()
	if err != nil {
		return err
	}
	module := filepath.Join(root, "scripts", "tools", "modules", r.goModule)
	out, err := output(exec.CommandContext(ctx, "go", "list", "-C", module, "-find", "-f", "pinned={{.Module.Version}};", r.goPackage))
	if err != nil {
		return err
	}
	if !strings.Contains(out, "pinned=v"+tool.Version+";") {
		return fmt.Errorf("%s pins another version of %s", filepath.Join(module, "go.mod"), r.goPackage)
	}
	// Unoptimized, because these take far longer to compile than to run.
	_, err = output(exec.CommandContext(ctx, "go", "build", "-C", module, "-gcflags=all=-N -l -dwarf=false",
		"-ldflags=-s -w -X "+r.goVersion+"=v"+tool.Version, "-o", tool.In(i.dir), r.goPackage))
	return err
}

// isProgram recognizes a tool in a package. Providers carry their version in their name.
func isProgram(path string, tool tools.Tool) bool {
	name := filepath.Base(path)
	return name == tool.Name || strings.HasPrefix(name, tool.Name+"_v"+tool.Version)
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return string(out), nil
}
