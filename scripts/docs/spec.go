package main

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	specSection = regexp.MustCompile("<a id=\"nestedblock--spec(?:--.*)?\"></a>\n### `(.*)`\n((?:(?:- .*|Optional:|Required:|Read-Only:)?\n)*)")
	// specLine has an attribute's name, type and API field, a note, and the block that it equals.
	specLine = regexp.MustCompile("(?m)^- `(\\w+)` \\((.*?)\\) (?:`\\w+\\.(\\w+)`\\. ?)?(.*?) ?(?:\\(\\[details\\].*|\\(as \\[`(.*?)`.*)?$")
)

// withSpecAsTree replaces the sections of the Deployment's spec with one nested list. They only
// name fields of the Kubernetes API, which has its own reference.
func withSpecAsTree(page string) string {
	first := specSection.FindStringIndex(page)
	if first == nil {
		return page
	}
	bodies := map[string]string{}
	for _, found := range specSection.FindAllStringSubmatch(page, -1) {
		bodies[found[1]] = found[2]
	}
	const heading = "<a id=\"nestedblock--spec\"></a>\n### `spec`\n\n" +
		"Each line is a block, followed by its arguments. The blocks inside it are indented. A block with `[]` can be repeated.\n\n"
	return page[:first[0]] + heading + specTree(bodies, "spec", "`spec`", "") + "\n" + specSection.ReplaceAllString(page[first[0]:], "")
}

// specTree returns the line of one block, and those of the blocks in it.
func specTree(bodies map[string]string, path, title, indent string) string {
	var arguments []string
	var blocks string
	for _, found := range specLine.FindAllStringSubmatch(bodies[path], -1) {
		name, kind, field, note, same := found[1], found[2], found[3], found[4], found[5]
		label := specLabel(name, kind, field, note)
		switch {
		case !strings.HasPrefix(kind, "Block"):
			arguments = append(arguments, label)
		case same != "":
			blocks += fmt.Sprintf("%s  - %s: as `%s`\n", indent, label, strings.TrimPrefix(same, "spec.template.spec."))
		default:
			blocks += specTree(bodies, path+"."+name, label, indent+"  ")
		}
	}
	if len(arguments) > 0 {
		title += ": " + strings.Join(arguments, ", ")
	}
	return indent + "- " + title + "\n" + blocks
}

// specLabel is an attribute's name, with what the API's reference does not tell of it.
func specLabel(name, kind, field, note string) string {
	label := "`" + name + "`"
	if kind == "Block List" {
		label = "`" + name + "[]`"
	}
	var notes []string
	if field != "" && !strings.HasPrefix(strings.ToLower(field), strings.ReplaceAll(name, "_", "")) {
		notes = append(notes, "`"+field+"`")
	}
	if note != "" {
		clause, _, _ := strings.Cut(strings.TrimSuffix(note, "."), ": ")
		notes = append(notes, strings.ToLower(clause[:1])+clause[1:])
	}
	if len(notes) > 0 {
		label += " (" + strings.Join(notes, "; ") + ")"
	}
	return label
}
