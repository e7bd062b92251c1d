package main

import (
	"fmt"
	"strings"
	"testing"
)

// markdown lets a test write ' for a backquote.
func markdown(lines ...string) string {
	return strings.ReplaceAll(strings.Join(lines, "\n")+"\n", "'", "`")
}

func nestedSection(path string, lines ...string) string {
	heading := fmt.Sprintf("<a id=%q></a>\n### '%s'\n\nOptional:\n", "nestedblock--"+strings.ReplaceAll(path, ".", "--"), path)
	return markdown(append([]string{heading}, lines...)...) + "\n"
}

func TestShorterPages(t *testing.T) {
	base := markdown("- 'a' (String) A.", "- 'b' (String) B.", "- 'c' (String) C.", "- 'd' (String) D.")
	for name, c := range map[string]struct{ got, want string }{
		"only equal attributes are shared": {
			withoutShared(strings.Replace(base, "B.", "Other.", 1), base, "resources/thing.md"),
			markdown("- 'b' (String) Other.", "- As in ['ensure_thing'](../resources/thing.md#schema): 'a', 'c', 'd'."),
		},
		"timeouts": {
			withTimeoutsInLine(markdown("- 'timeouts' ([details](#nestedblock--timeouts))") +
				nestedSection("timeouts", "- 'create' (String)", "- 'read' (String)") + "Next"),
			markdown("- 'timeouts' A duration, such as '20m', for each of 'create', 'read'.") + "Next",
		},
		"the spec": {
			strings.SplitN(withSpecAsTree(nestedSection("spec",
				"- 'init' (Block List) 'Spec.init'. (as ['spec.port'](#nestedblock--spec--port))",
				"- 'min_ready' (Number) 'Spec.minReady'.",
				"- 'port' (Block List, Max: 1) 'Spec.ports'. ([details](#nestedblock--spec--port))",
				"- 'rados_user' (String) 'Spec.user'. A whole number.",
			)+nestedSection("spec.port", "- 'local' (String) Cannot be set: a reason.")+"Next"), "\n\n", 3)[2],
			markdown(
				"- 'spec': 'min_ready', 'rados_user' ('user'; a whole number)",
				"  - 'init[]': as 'spec.port'",
				"  - 'port': 'local' (cannot be set)",
			) + "\nNext",
		},
	} {
		if c.got != c.want {
			t.Errorf("%s: got:\n%s\nwant:\n%s", name, c.got, c.want)
		}
	}
}
