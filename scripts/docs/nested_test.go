package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestARepeatedBlockLinksToTheFirst(t *testing.T) {
	anchor := func(path string) string { return "nestedblock--" + strings.ReplaceAll(path, ".", "--") }
	link := func(path string) string { return "(see [below for nested schema](#" + anchor(path) + "))\n" }
	section := func(path, body string) string {
		return fmt.Sprintf("<a id=%q></a>\n### Nested Schema for `%s`\n%s", anchor(path), path, body)
	}
	probe := func(name, argument string) string {
		return section(name, "- `http` "+link(name+".http")) + section(name+".http", "- `"+argument+"`\n")
	}
	// The third differs only in the block that it holds.
	page := link("live") + link("ready") + link("start") + probe("live", "port") + probe("ready", "port") + probe("start", "path")
	want := link("live") + "(as [`live`](#nestedblock--live))\n" + link("start") + probe("live", "port") + probe("start", "path")
	want = strings.NewReplacer("Nested Schema for ", "", "see [below for nested schema]", "[details]").Replace(want)
	if got := withoutRepeats(page); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
