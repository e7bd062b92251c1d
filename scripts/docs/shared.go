package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const manifestPage = "resources/kubernetes_manifest.md"

// basePages gives, for a page, those that describe the attributes that it shares with them.
var basePages = map[string][]string{
	"resources/kubernetes_bundle.md":           {manifestPage},
	"resources/kubernetes_deployment.md":       {manifestPage},
	"resources/kubernetes_patch.md":            {manifestPage},
	"resources/ovh_vrack_attachment.md":        {manifestPage},
	"resources/rancher_etcd_backup.md":         {manifestPage},
	"resources/helm_release.md":                {manifestPage, "resources/kubernetes_bundle.md"},
	"list-resources/kubernetes_deployment.md":  {"list-resources/kubernetes_manifest.md"},
	"ephemeral-resources/kubernetes_object.md": {"data-sources/kubernetes_object.md"},
}

var (
	attributeLine = regexp.MustCompile("^- (`\\w+`) ")
	attributeList = regexp.MustCompile("(?m)(^- `\\w+` \\(.*\n)+")
	writeOnlyNote = regexp.MustCompile(`> \*\*NOTE\*\*: \[Write-only.*\n\n`) // Each such argument says it too.
	timeoutsBlock = regexp.MustCompile("<a id=\"nestedblock--timeouts\"></a>\n.*\n\nOptional:\n\n((?:- .*\n)+)\n*")
)

// shorten makes each page say a thing once.
func shorten(all pages) pages {
	short := pages{}
	for name, page := range all {
		page = withSpecAsTree(withTimeoutsInLine(withoutRepeats(writeOnlyNote.ReplaceAllString(page, ""))))
		for _, base := range basePages[name] {
			page = withoutShared(page, all[base], base)
		}
		short[name] = page
	}
	return short
}

// withoutShared replaces the attributes that the base page describes in the same words with
// their names and a link.
func withoutShared(page, base, basePath string) string {
	described := slices.Collect(strings.Lines(base))
	link := fmt.Sprintf("[`ensure_%s`](../%s#schema)", strings.TrimSuffix(path.Base(basePath), ".md"), basePath)
	return attributeList.ReplaceAllStringFunc(page, func(list string) string {
		var own string
		var shared []string
		for line := range strings.Lines(list) {
			if slices.Contains(described, line) {
				shared = append(shared, attributeLine.FindStringSubmatch(line)[1])
			} else {
				own += line
			}
		}
		if len(shared) < 2 { // One is quicker to read in place.
			return list
		}
		return fmt.Sprintf("%s- As in %s: %s.\n", own, link, strings.Join(shared, ", "))
	})
}

// withTimeoutsInLine names the arguments of the block timeouts, in place of a section for it.
func withTimeoutsInLine(page string) string {
	found := timeoutsBlock.FindStringSubmatch(page)
	if found == nil {
		return page
	}
	var names []string
	for line := range strings.Lines(found[1]) {
		names = append(names, attributeLine.FindStringSubmatch(line)[1])
	}
	sentence := "A duration, such as `20m`, for each of " + strings.Join(names, ", ") + "."
	return strings.NewReplacer(found[0], "", "([details](#nestedblock--timeouts))", sentence).Replace(page)
}
