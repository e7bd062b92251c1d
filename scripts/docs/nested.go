package main

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	nestedHeading = regexp.MustCompile("(?m)^<a id=\"(nested.*)\"></a>\n### Nested Schema for `(.*)`\n")
	nestedLink    = regexp.MustCompile(`\(see \[below for nested schema\]\(#(.*?)\)\)`)
)

// nestedBlock is the section of a page about one block.
type nestedBlock struct{ anchor, path, body string }

// withoutRepeats keeps only the first of the nested blocks that have the same arguments,
// such as a container's three probes. The others link to it. It also shortens the
// headings and links.
func withoutRepeats(page string) string {
	bodies := nestedHeading.Split(page, -1)
	var blocks []nestedBlock
	byAnchor := map[string]nestedBlock{}
	for i, found := range nestedHeading.FindAllStringSubmatch(page, -1) {
		block := nestedBlock{anchor: found[1], path: found[2], body: bodies[i+1]}
		blocks, byAnchor[block.anchor] = append(blocks, block), block
	}
	target := func(link string) nestedBlock { return byAnchor[nestedLink.FindStringSubmatch(link)[1]] }

	// shape is a block's text, with that of each block in it in place of the link.
	var shape func(nestedBlock) string
	shape = func(block nestedBlock) string {
		return nestedLink.ReplaceAllStringFunc(strings.TrimSpace(block.body), func(link string) string { return "{" + shape(target(link)) + "}" })
	}
	first := map[string]nestedBlock{}
	var kept strings.Builder
	kept.WriteString(bodies[0])
	for _, block := range blocks {
		if _, seen := first[shape(block)]; !seen {
			first[shape(block)] = block
			fmt.Fprintf(&kept, "<a id=%q></a>\n### `%s`\n%s", block.anchor, block.path, block.body)
		}
	}
	return nestedLink.ReplaceAllStringFunc(kept.String(), func(link string) string {
		if same := first[shape(target(link))]; same != target(link) {
			return fmt.Sprintf("(as [`%s`](#%s))", same.path, same.anchor)
		}
		return "([details](#" + target(link).anchor + "))"
	})
}
