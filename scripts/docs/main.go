// Command docs renders the manual's reference pages from the provider's schema,
// website/templates and examples. With -check it only reports stale pages.
//
// tfplugindocs empties the folder that it renders into, so it works elsewhere
// and website/docs/guides, which is written by hand, is never touched.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

func main() {
	check := flag.Bool("check", false, "fail if a page is stale, and write nothing")
	flag.Parse()
	if err := run(context.Background(), *check); err != nil {
		fmt.Fprintln(os.Stderr, "docs:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, check bool) error {
	root, err := tools.ModuleRoot()
	if err != nil {
		return err
	}
	fresh, err := render(ctx, root)
	if err != nil {
		return err
	}
	return update(filepath.Join(root, "website", "docs"), fresh, check)
}

// pages holds content by path within the manual.
type pages map[string]string

func render(ctx context.Context, root string) (pages, error) {
	generator, err := tools.Path("tfplugindocs")
	if err != nil {
		return nil, err
	}
	cli, err := tfcli.Open(tfcli.CLI("terraform"))
	if err != nil {
		return nil, err
	}
	defer cli.Close()
	if err := os.WriteFile(filepath.Join(cli.Dir, "main.tf"), []byte(tfcli.RequiredProviders), 0o600); err != nil {
		return nil, err
	}
	dump := cli.Command(ctx, "providers", "schema", "-json")
	dump.Stderr = os.Stderr
	schema, err := dump.Output()
	if err != nil {
		return nil, fmt.Errorf("reading the provider's schema: %w", err)
	}
	// tfplugindocs looks a provider up by its short name.
	schema = bytes.Replace(schema, []byte(`"`+tfcli.Source+`"`), []byte(`"ensure"`), 1)
	schemaFile, rendered := filepath.Join(cli.Dir, "schema.json"), filepath.Join(cli.Dir, "docs")
	if err := os.WriteFile(schemaFile, schema, 0o600); err != nil {
		return nil, err
	}
	relative, err := filepath.Rel(root, rendered)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, generator, "generate", "--provider-name=ensure", "--providers-schema="+schemaFile,
		"--website-source-dir=website/templates", "--rendered-website-dir="+relative)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("tfplugindocs: %w\n%s", err, out)
	}
	fresh, err := read(rendered)
	return shorten(fresh), err
}

// read returns the generated pages under dir.
func read(dir string) (pages, error) {
	found := pages{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case name == "guides":
			return fs.SkipDir
		case entry.IsDir():
			return nil
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		found[name] = string(content)
		return err
	})
	return found, err
}

// update makes dir's generated pages the fresh ones or, with check, says where they are not.
func update(dir string, fresh pages, check bool) error {
	current, err := read(dir)
	if err != nil {
		return err
	}
	all := maps.Clone(current)
	maps.Copy(all, fresh)
	stale := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return current[name] == fresh[name] })
	if check && len(stale) > 0 {
		return fmt.Errorf("stale in website/docs: %s; run make docs and commit the result", strings.Join(stale, ", "))
	}
	for _, name := range stale {
		path := filepath.Join(dir, name)
		if content, ok := fresh[name]; ok {
			err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(content), 0o644))
		} else {
			err = os.Remove(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
