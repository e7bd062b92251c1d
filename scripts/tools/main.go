// Command tools installs the pinned programs that tests and scripts run.
//
//	go run ./scripts/tools [group | name | name@version]...
//
// Each comes from the first source that has it: PATH, if the version is the
// pinned one; conda-forge; its makers' release, checked against their published
// checksums; "go install". ENSURE_TOOLS_FROM narrows or reorders the sources.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"terraform-provider-ensure/internal/tools"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "tools:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	wanted, err := expand(args)
	if err != nil {
		return err
	}
	dir, err := tools.Dir()
	if err != nil {
		return err
	}
	i := installer{
		dir: dir, client: &http.Client{Timeout: 15 * time.Minute}, platform: platform{runtime.GOOS, runtime.GOARCH},
		from: strings.Split(cmp.Or(os.Getenv("ENSURE_TOOLS_FROM"), "path,conda,release,go"), ","),
	}
	for _, tool := range wanted {
		if err := i.ensure(ctx, tool, recipes[tool.Name]); err != nil {
			return err
		}
	}
	return nil
}

type installer struct {
	dir      string
	from     []string
	client   *http.Client
	platform platform
}

// errNotOffered means that a source never has the tool.
var errNotOffered = errors.New("not offered")

// ensure installs tool unless it is there. Default versions are also linked
// into bin, for people to put on their PATH.
func (i installer) ensure(ctx context.Context, tool tools.Tool, r recipe) error {
	if _, err := os.Stat(tool.In(i.dir)); err != nil {
		if err := i.install(ctx, tool, r); err != nil {
			return err
		}
	}
	shortcut := filepath.Join(i.dir, "bin", tool.Name)
	if target, _ := os.Readlink(shortcut); !tool.Default() || target == tool.In("..") {
		return nil
	}
	return link(tool.In(".."), shortcut)
}

func (i installer) install(ctx context.Context, tool tools.Tool, r recipe) error {
	sources := map[string]func(context.Context, tools.Tool, recipe) error{
		"path": i.fromPath, "conda": i.fromConda, "release": i.fromRelease, "go": i.fromGo,
	}
	fmt.Fprintf(os.Stderr, "Installing %s %s\n", tool.Name, tool.Version)
	var reasons strings.Builder
	for _, name := range i.from {
		source, ok := sources[name]
		if !ok {
			return fmt.Errorf("ENSURE_TOOLS_FROM has %q: choose among path, conda, release and go", name)
		}
		switch err := source(ctx, tool, r); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !errors.Is(err, errNotOffered):
			fmt.Fprintf(&reasons, "\n  %s: %v", name, err)
		}
	}
	return fmt.Errorf("cannot install %s %s:%s\nPut that program at %s and try again", tool.Name, tool.Version, &reasons, tool.In(i.dir))
}

// link makes name a symbolic link to target, in place of whatever was there.
func link(target, name string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	if err := os.Remove(name); err != nil && !os.IsNotExist(err) {
		return err
	}
	return os.Symlink(target, name)
}
