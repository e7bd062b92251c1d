// Command imports checks that imports run one way: main, provider, a backend,
// then adopt and wait, and likewise within the provider and the Kubernetes backend.
// It also keeps test equipment out of the binary.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const module = "terraform-provider-ensure"

// format lists a package with all its dependencies, then its own imports, then its tests'.
const format = `{{.ImportPath}} {{join .Deps " "}}
{{.ImportPath}}/_imports {{join .Imports " "}}
{{.ImportPath}}/_test {{join .TestImports " "}} {{join .XTestImports " "}}`

func main() {
	cmd := exec.CommandContext(context.Background(), "go", "list", "-f", format, "./...")
	cmd.Stderr = os.Stderr
	listing, err := cmd.Output()
	if err != nil {
		fmt.Fprintln(os.Stderr, "imports: listing packages:", err)
		os.Exit(1)
	}
	if problems := check(string(listing)); len(problems) > 0 {
		fmt.Fprintln(os.Stderr, strings.Join(problems, "\n"))
		os.Exit(1)
	}
}

// check reads lines of a package and all that it depends on, directly or not.
// It reports each rule once for a package.
func check(listing string) (problems []string) {
	for line := range strings.Lines(listing) {
		paths := strings.Fields(line)
		var reported []string
		for _, dependency := range paths[1:] {
			if rule := broken(paths[0], dependency); rule != "" && !slices.Contains(reported, rule) {
				reported = append(reported, rule)
				problems = append(problems, fmt.Sprintf("%s depends on %s: %s", paths[0], dependency, rule))
			}
		}
	}
	return problems
}

// broken names the rule that forbids from to depend on to, if there is one.
func broken(from, to string) string {
	if importer, ok := strings.CutSuffix(from, "/_imports"); ok {
		return brokenImport(importer, to)
	}
	owner, used := backend(from), backend(to)
	switch {
	case standard(to):
	case slices.Contains(heavyHelm, folderIn(helm+"/pkg", to)):
		return "Helm only loads and renders charts"
	case from == module+"/backends/wait/_test" && to == "github.com/hashicorp/terraform-plugin-sdk/v2/helper/retry":
		// The poller is proved against the SDK's.
	case strings.HasSuffix(from, "/_test") && !terraform(to):
	case owner == "wait" && used != "wait":
		return "wait uses the standard library only"
	case owner == "adopt" && used != "adopt" && used != "wait":
		return "adopt uses wait and the standard library only"
	case owner != "" && terraform(to):
		return "backends know nothing of Terraform"
	case owner != "" && !slices.Contains([]string{"", owner, "adopt", "wait", "internal"}, used):
		return "backends do not use one another"
	case from == module && equipment(to):
		return "test equipment stays out of the binary"
	case from == module && (under(to, "github.com/hashicorp/terraform-plugin-framework") || under(to, "github.com/hashicorp/terraform-plugin-mux")):
		return "the provider is SDKv2 alone"
	case !strings.HasSuffix(from, "/_test"):
		return brokenLayer(from, to)
	}
	return ""
}

// backend returns the folder of backends/ that holds a package, or "".
func backend(path string) string { return folderIn(module+"/backends", path) }

// folderIn returns the folder of root that holds a package, or "".
func folderIn(root, path string) string {
	rest, ok := strings.CutPrefix(path, root+"/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func standard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return first != module && !strings.Contains(first, ".")
}

func terraform(path string) bool {
	return under(path, module+"/provider") || strings.HasPrefix(path, "github.com/hashicorp/terraform") || strings.Contains(path, "/go-cty")
}

func equipment(path string) bool {
	// Each backend's test server is a subpackage such as ovh/ovhtest.
	return backend(path) != "" && strings.HasSuffix(path, "test") ||
		slices.ContainsFunc([]string{"faults", "proc", "tfcli", "tools"}, func(name string) bool { return under(path, module+"/internal/"+name) }) ||
		under(path, module+"/scripts") || under(path, module+"/provider/acceptance") ||
		under(path, "github.com/hashicorp/terraform-plugin-testing")
}

func under(path, root string) bool { return path == root || strings.HasPrefix(path, root+"/") }
