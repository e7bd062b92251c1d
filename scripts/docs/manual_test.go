package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var project = os.DirFS("../..")

// filesUnder returns the text of every file under the roots, by path.
func filesUnder(t *testing.T, roots ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, root := range roots {
		err := fs.WalkDir(project, root, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			text, err := fs.ReadFile(project, name)
			files[name] = string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestEveryExampleInTheManualIsFromAFile(t *testing.T) {
	var examples []string
	for _, text := range filesUnder(t, "examples") {
		examples = append(examples, squeezed(text))
	}
	quotation := regexp.MustCompile("(?s)```(?:hcl|terraform|yaml|go)\n(.*?)```")
	for name, page := range filesUnder(t, "README.md", "website/docs/guides") {
		for _, quoted := range quotation.FindAllStringSubmatch(page, -1) {
			if !slices.ContainsFunc(examples, func(example string) bool { return strings.Contains(example, squeezed(quoted[1])) }) {
				t.Errorf("%s quotes what no file under examples has:\n%s", name, quoted[1])
			}
		}
	}
}

func TestEveryLinkInTheManualLeadsToAFile(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
	for name, page := range filesUnder(t, "README.md", "CONTRIBUTING.md", "website/docs") {
		for _, target := range link.FindAllStringSubmatch(page, -1) {
			if _, err := fs.Stat(project, path.Join(path.Dir(name), target[1])); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
