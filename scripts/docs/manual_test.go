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
	for name, page := range filesUnder(t, "README.md", "website/docs/guides", "website/templates") {
		for _, quoted := range quotation.FindAllStringSubmatch(page, -1) {
			if !slices.ContainsFunc(examples, func(example string) bool { return strings.Contains(example, squeezed(quoted[1])) }) {
				t.Errorf("%s quotes what no file under examples has:\n%s", name, quoted[1])
			}
		}
	}
}

// anchorsOf returns the anchors that GitHub gives a page's headings, and those that it sets itself.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, found := range regexp.MustCompile(`(?m)^#+ (.*)|<a id="(.*?)"`).FindAllStringSubmatch(page, -1) {
		heading := punctuation.ReplaceAllString(strings.ToLower(found[1]), "")
		anchors = append(anchors, strings.ReplaceAll(heading, " ", "-")+found[2])
	}
	return anchors
}

func TestEveryLinkInTheManualWorks(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	pages := filesUnder(t, "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "website/docs")
	anchors := map[string][]string{}
	for name, page := range pages {
		anchors[name] = anchorsOf(page)
	}
	for name, page := range pages {
		for _, found := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := name, found[2]
			if found[1] != "" {
				target = path.Join(path.Dir(name), found[1])
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s: %s has no anchor #%s", name, target, anchor)
			}
		}
	}
}
