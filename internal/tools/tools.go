// Package tools finds the pinned programs that "make tools" installs.
//
// They live in .tools at the module root, or in $ENSURE_TOOLS_DIR, as
// <name>-<version>/<name>. Nothing is ever taken from PATH at run time, so a
// test always runs the version that it names.
package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// pins holds the version that a bare name stands for.
var pins = map[string]string{
	"terraform":                     "1.15.5",
	"tofu":                          "1.11.5",
	"etcd":                          "3.4.16",
	"kube-apiserver":                "1.34.3",
	"kube-controller-manager":       "1.34.3",
	"kubectl":                       "1.34.3",
	"helm":                          "4.2.0",
	"jq":                            "1.8.1",
	"kustomize":                     "5.8.1",
	"terraform-provider-helm":       "3.1.2",
	"terraform-provider-kubernetes": "3.1.0",
	"golangci-lint":                 "2.12.2",
	"goreleaser":                    "2.11.2",
	"actionlint":                    "1.7.12",
	"tfplugindocs":                  "0.25.0",

	// These three are pinned in scripts/tools/modules as well.
	"pulumi":                             "3.218.0",
	"pulumi-language-yaml":               "1.25.0",
	"pulumi-resource-terraform-provider": "3.120.0",
}

// Tool is one version of one program.
type Tool struct {
	Name    string
	Version string
}

// Parse reads "name", which means the pinned version, or "name@version".
func Parse(spec string) (Tool, error) {
	name, version, explicit := strings.Cut(spec, "@")
	pinned, ok := pins[name]
	if !ok {
		return Tool{}, fmt.Errorf("unknown tool %q: the pinned ones are listed in internal/tools", name)
	}
	if !explicit {
		return Tool{name, pinned}, nil
	}
	if version == "" || strings.Trim(version, "0123456789.") != "" {
		return Tool{}, fmt.Errorf("tool %q: write the version in digits, as in %s@%s", spec, name, pinned)
	}
	return Tool{name, version}, nil
}

// String gives the form that Parse reads.
func (t Tool) String() string { return t.Name + "@" + t.Version }

// Default reports whether t is the version that its bare name stands for.
func (t Tool) Default() bool { return pins[t.Name] == t.Version }

// In gives t's place in the tool folder dir, whether or not it is installed.
func (t Tool) In(dir string) string {
	return filepath.Join(dir, t.Name+"-"+t.Version, t.Name)
}

// Path returns the absolute path of an installed tool, named as for Parse.
func Path(spec string) (string, error) {
	tool, err := Parse(spec)
	if err != nil {
		return "", err
	}
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(tool.In(dir)); err != nil {
		return "", fmt.Errorf("%s %s is not installed: run make tools TOOLS=%s (%w)", tool.Name, tool.Version, tool, err)
	}
	return tool.In(dir), nil
}

// Dir returns the absolute path of the tool folder.
func Dir() (string, error) {
	if dir := os.Getenv("ENSURE_TOOLS_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	root, err := ModuleRoot()
	if err != nil {
		return "", fmt.Errorf("finding the tool folder: %w; run inside the checkout or set ENSURE_TOOLS_DIR", err)
	}
	return filepath.Join(root, ".tools"), nil
}

// ModuleRoot returns the nearest folder, from the working directory up, that
// holds a go.mod.
func ModuleRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the module root: %w", err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod in or above the working directory")
		}
		dir = parent
	}
}
