package embedded_test

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// shared is a string with the records of its patches. They are kept as JSON, as on an object.
type shared struct {
	embedded.String
	t       *testing.T
	records map[string]string
}

func newShared(t *testing.T, text string) *shared {
	return &shared{String: embedded.String{Text: text, Exists: true, Salt: "uid"}, t: t, records: map[string]string{}}
}

func (s *shared) seenBy(name string) (embedded.String, embedded.Record) {
	view := s.String
	view.Others = map[string]embedded.Record{}
	for patch, text := range s.records {
		var r embedded.Record
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			s.t.Fatal(err)
		}
		view.Others[patch] = r
	}
	own := view.Others[name]
	delete(view.Others, name)
	return view, own
}

func (s *shared) try(name string, part embedded.Part) (embedded.Result, error) {
	view, own := s.seenBy(name)
	result, err := view.Apply(part, own)
	if err == nil {
		text, _ := json.Marshal(result.Record)
		s.Text, s.Exists, s.records[name] = result.Text, result.Exists, string(text)
	}
	return result, err
}

func (s *shared) apply(name string, part embedded.Part) embedded.Result {
	s.t.Helper()
	result, err := s.try(name, part)
	if err != nil {
		s.t.Fatalf("applying %+v to %q: %v", part, s.Text, err)
	}
	return result
}

func (s *shared) undo(name string) embedded.Result {
	s.t.Helper()
	view, own := s.seenBy(name)
	result, err := view.Undo(own)
	if err != nil {
		s.t.Fatalf("undoing %s in %q: %v", name, s.Text, err)
	}
	s.Text, s.Exists = result.Text, result.Exists
	delete(s.records, name)
	return result
}

func (s *shared) drift(name string) []string {
	view, own := s.seenBy(name)
	return view.Drift(own)
}

// edit is another writer.
func (s *shared) edit(old, text string) {
	s.t.Helper()
	if !strings.Contains(s.Text, old) {
		s.t.Fatalf("%q does not have %q", s.Text, old)
	}
	s.Text = strings.Replace(s.Text, old, text, 1)
}

func (s *shared) want(text string) {
	s.t.Helper()
	if s.Text != text {
		s.t.Fatalf("the text is\n%q, not\n%q", s.Text, text)
	}
}

func set(text string) embedded.Values { return embedded.Values{Set: text} }

func keyed(key, text string) embedded.Values { return embedded.Values{Key: key, Set: text} }

func remove(paths ...string) embedded.Values { return andRemove(embedded.Values{}, paths...) }

func andRemove(v embedded.Values, paths ...string) embedded.Values {
	for _, text := range paths {
		p, err := object.ParseInnerPath(text)
		if err != nil {
			panic(err)
		}
		v.Remove = append(v.Remove, p)
	}
	return v
}

func paths(changes []embedded.Change) []string {
	var names []string
	for _, c := range changes {
		names = append(names, c.Path)
	}
	return names
}

const (
	nodes    = "# Nodes\n- rolearn: arn:nodes # EKS\n  groups:\n  - system:nodes\n"
	admin    = "- \"groups\":\n  - \"system:masters\"\n  \"rolearn\": \"arn:admin\"\n" // From yamlencode.
	added    = "- rolearn: arn:admin\n  groups:\n    - system:masters\n"
	corefile = ".:53 {\n    errors\n    forward . /etc/resolv.conf\n}\n"
	begin    = "# BEGIN ensure_kubernetes_patch p\n"
	end      = "# END ensure_kubernetes_patch p\n"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func open(text string) string { return strings.TrimRight(text, "\r\n") }

func TestApplyChangesOnlyItsPartAndUndoGivesEveryByteBack(t *testing.T) {
	rewrite := embedded.Block{Name: "p", Text: "    rewrite name a b", Before: "forward"}
	rewritten := ".:53 {\n    errors\n    " + begin + "    rewrite name a b\n    " + end + "    forward . /etc/resolv.conf\n}\n"
	for name, c := range map[string]struct {
		text string
		part embedded.Part
		want string
	}{
		"an item":               {nodes, keyed("rolearn", admin), nodes + added},
		"CRLF":                  {crlf(nodes), keyed("rolearn", admin), crlf(nodes + added)},
		"no final newline":      {open(nodes), keyed("rolearn", admin), open(nodes + added)},
		"CRLF, and none":        {open(crlf(nodes)), keyed("rolearn", admin), open(crlf(nodes + added))},
		"an empty string":       {"", keyed("rolearn", admin), added},
		"only a newline":        {"\n", set("a: 1"), "a: 1\n\n"},
		"only comments":         {"# None yet", keyed("rolearn", admin), "# None yet\n" + open(added)},
		"document markers":      {"%YAML 1.1\n---\na: 1\n...\n", set("b: 2"), "%YAML 1.1\n---\na: 1\nb: 2\n...\n"},
		"only a marker":         {"---\n", set("b: 2"), "---\nb: 2\n"},
		"a byte order mark":     {"\uFEFFa: 1\nb: 2\n", remove("a"), "\uFEFFb: 2\n"},
		"an empty list":         {"[]\n", keyed("rolearn", admin), `[{"rolearn": "arn:admin", "groups": ["system:masters"]}]` + "\n"},
		"null":                  {"null\n", set("a: b"), `{"a": "b"}` + "\n"},
		"JSON into nothing":     {"", set(`{"a":{"b":1,"c":"d"}}`), `{"a": {"b": 1, "c": "d"}}` + "\n"},
		"an indented list":      {"  - a\n  - b\n", set("[b, c]"), "  - a\n  - b\n  - c\n"},
		"a field of an item":    {nodes, keyed("rolearn", "[{rolearn: 'arn:nodes', username: x}]"), nodes + "  username: x\n"},
		"a list in an item":     {nodes, keyed("rolearn", "[{rolearn: 'arn:nodes', groups: [a, b]}]"), strings.Replace(nodes, "system:nodes", "a\n  - b", 1)},
		"an emptied list":       {"a:\n- x\nb: 1\n", set("a: []"), "a: []\nb: 1\n"},
		"no items to add":       {"a:\n- name: x\n", keyed("name", "a: []"), "a:\n- name: x\n"},
		"an item with no key":   {"a:\n- x: 1\n", set("a: [{x: 2}, {x: 1}]"), "a:\n- x: 1\n- x: 2\n"},
		"only a key":            {"- name: a\n", keyed("name", "[{name: b}]"), "- name: a\n- name: b\n"},
		"an empty map":          {"a: 1\n", set("b: {}"), "a: 1\nb: {}\n"},
		"a value":               {"a:   'x'  # Why\nb: 2\n", set(`{"a": "yes"}`), "a:   \"yes\"  # Why\nb: 2\n"},
		"the same value":        {"a: 0x10\nb: 'c'\n", set("{a: 16, b: c}"), "a: 0x10\nb: 'c'\n"},
		"as it was written":     {"a: 1\n", set("b: on\nc: 0644\nd: 1.10\ne: '012'"), "a: 1\nb: on\nc: 0644\nd: 1.10\ne: \"012\"\n"},
		"a null asks nothing":   {"a: 1\n", set("a: null\nb: 2"), "a: 1\nb: 2\n"},
		"into a blank value":    {"a: # None\nb:\n", set("{a: {x: 1}, b: 2}"), "a: # None\n  x: 1\nb: 2\n"},
		"into a null":           {"a: ~\n", set("a: {x: 1, z: 2}"), "a: {x: 1, z: 2}\n"},
		"after its comments":    {"a:\n  x: 1\n  # y: 2\n# End\n", set("b: 1"), "a:\n  x: 1\n  # y: 2\nb: 1\n# End\n"},
		"after a block of text": {"a: |+\n  x\n  # y\n\n", set("b: |\n  1\n  2\n"), "a: |+\n  x\n  # y\n\nb: \"1\\n2\\n\"\n"},
		"an open block of text": {"a: |\n  x", set("b: 1"), "b: 1\na: |\n  x"},
		"over a block of text":  {"a: >- # Why\n  x\n  y\nb: 1\n", set("a: z"), "a: z\nb: 1\n"},
		"over a tag":            {"a: !!str 1\n", set("a: 2"), "a: 2\n"},
		"beside anchors":        {"a: &x {p: 1}\nb:\n  <<: *x\n", set("b: {p: 1, q: é}"), "a: &x {p: 1}\nb:\n  <<: *x\n  q: é\n"},
		"flow style":            {"a: { é: 1, y: [b] } # Why\n", set("a: {z: 'p, q'}"), "a: { é: 1, y: [b], z: \"p, q\" } # Why\n"},
		"flow style, in lines":  {"[\n  a, # One\n  b # Two\n]\n", set("[c]"), "[\n  a, # One\n  b, # Two\n  c\n]\n"},
		"compact JSON":          {`{"a":"\/\ud83d\ude00","b":1}`, set("c: on"), `{"a":"\/\ud83d\ude00","b":1,"c": "on"}`},
		"JSON with tabs":        {"{\n\t\"a\": 1\n}\n", set("b: [c]"), "{\n\t\"a\": 1,\n\t\"b\": [\"c\"]\n}\n"},

		"remove a field":       {"# A\na: 1 # One\n\n# B\nb:\n  # C\n  c: 2\n\nd: 3\n", remove("b"), "# A\na: 1 # One\n\n# B\n\nd: 3\n"},
		"remove an item":       {nodes + added, remove(`[rolearn=arn:nodes]`), "# Nodes\n" + added},
		"remove all":           {"a: 1", remove("a"), ""},
		"remove after a gap":   {"a: 1\n\nb: 2", remove("b"), "a: 1\n\n"},
		"remove the only item": {"a:\n- x: 1\nb: 2\n", remove("a[x=1]"), "a:\nb: 2\n"},
		"remove beside a dash": {"- a: 1 # One\n  b: 2\n", remove("[b=2].a"), "-\n  b: 2\n"},
		"remove in brackets":   {"{ a: 1, b: 2, c: 3 }", remove("a", "c"), "{ b: 2 }"},
		"remove a last line":   {"{\n  \"a\": 1,\n  \"b\": {\n    \"c\": 2\n  }\n}", remove("b"), "{\n  \"a\": 1\n}"},
		"remove nothing":       {"a: 1\n", remove("b.c"), "a: 1\n"},

		"a block":                 {corefile, rewrite, rewritten},
		"a block, CRLF":           {open(crlf(corefile)), rewrite, open(crlf(rewritten))},
		"a block at the end":      {"a", embedded.Block{Name: "p", Text: "b\r\nc\r\n"}, "a\n" + begin + "b\nc\n" + open(end)},
		"a block in nothing":      {"", embedded.Block{Name: "p", Text: "b"}, begin + "b\n" + end},
		"a block with no text":    {"a\n\n", embedded.Block{Name: "p"}, "a\n\n" + begin + end},
		"a block, other comments": {"\uFEFFa\n", embedded.Block{Name: "p", Text: "b", Before: "a", Comment: "//"}, "\uFEFF//" + begin[1:] + "b\n//" + end[1:] + "a\n"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShared(t, c.text)
			if changes := s.apply("p", c.part).Changes; (len(changes) == 0) != (c.text == c.want) {
				t.Errorf("the changes are %v", changes)
			}
			s.want(c.want)
			record := s.records["p"]
			if again := s.apply("p", c.part); len(again.Changes) > 0 || len(s.drift("p")) > 0 || s.records["p"] != record {
				t.Errorf("a second apply has the changes %v, the drift %v and the record\n%s, not\n%s", again.Changes, s.drift("p"), s.records["p"], record)
			}
			s.want(c.want)
			if undone := s.undo("p"); len(undone.Kept) > 0 || !undone.Exists {
				t.Errorf("undo gives %+v", undone)
			}
			s.want(c.text)
		})
	}
}

func TestBadInputIsRefusedWithoutQuotingTheText(t *testing.T) {
	for want, c := range map[string]struct {
		text string
		part embedded.Part
	}{
		"not valid YAML or JSON, near line":    {"a: 1\nb: [hunter2\n", set("a: 2")},
		"it is not valid YAML or JSON":         {"a: *hunter2\n", set("a: 2")},
		"more than one YAML document":          {"a: 1\n---\nb: 2\n", set("a: 2")},
		"line 2 has a key that its map has":    {"hunter2: 1\nhunter2: 2\n", set("a: 2")},
		"an alias inside its own anchor":       {"a: &x [*x]\n", set("b: 2")},
		"it is plain text":                     {"hunter2\n", set("a: 2")},
		"the text is a list, but set has a":    {nodes, set("a: 2")},
		"a is a single value, but set has a":   {"a: hunter2\n", set("a: {b: 1}")},
		"at a, it is a map, but set has a sin": {"a: {b: hunter2}\n", set("a: 1")},
		"at a.p, it cannot be changed without": {"a: &x {p: 1}\nb: *x\n", set("a: {p: 2}")},
		"at b.q, it cannot be changed without": {"a: &x {p: 1}\nb: *x\n", set("b: {q: 2}")},
		"more than one item has that key":      {added + added, keyed("rolearn", admin)},
		"set cannot be read":                   {"", set("a: [hunter2")},
		"set must be a map or a list":          {"", set("hunter2")},
		"set has a merge key":                  {"", set("a: &x {p: 1}\nb: {<<: *x}")},
		"item 1 of set has no value for that":  {"", keyed("roleARN", admin)},
		"no item in set has that field":        {"", keyed("nam", "a: [{name: b}]")},
		"more than once":                       {"", keyed("rolearn", admin+admin)},
		"by its position":                      {"", remove("a[0]")},
		"the field that selects its item":      {"", remove("[name=a].name")},
		"but set also has it":                  {"", andRemove(set("a: {b: 1}"), "a")},
		"one inside or around it":              {"", remove("a", "a.b")},
		"no line contains the text that the":   {corefile, embedded.Block{Name: "p", Before: "hunter2"}},
		"one BEGIN line and then one END":      {begin + "hunter2\n", embedded.Block{Name: "p"}},
		"no other block between them":          {begin + "# END ensure_kubernetes_patch q\n" + end, embedded.Block{Name: "p"}},
		"begins or ends a block":               {"", embedded.Block{Name: "p", Text: end}},
		"before must be a part of one line":    {"", embedded.Block{Name: "p", Before: "a\n"}},
		"comment must be":                      {"", embedded.Block{Name: "p", Comment: " "}},
	} {
		_, err := newShared(t, c.text).try("p", c.part)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives the error %v, not %q", c, err, want)
		}
	}
}

func TestTwoPatchesOfOneInnerPathAreRefused(t *testing.T) {
	const text = "a: {b: 1}\nl:\n- {name: x, id: 1, v: 1}\n"
	for name, parts := range map[string][2]embedded.Part{
		"one value":            {set("c: 1"), set("c: 2")},
		"the value it had":     {set("a: {b: 1}"), set("a: {b: 1}")},
		"set and remove":       {set("a: {c: 1}"), remove("a")},
		"both remove":          {remove("a.b"), remove("a.b")},
		"an item by two keys":  {keyed("name", "l: [{name: x, v: 2}]"), keyed("id", "l: [{id: 1, v: 3}]")},
		"a removed item":       {remove("l[id=1]"), keyed("name", "l: [{name: x, id: 1}]")},
		"values and a block":   {set("c: 1"), embedded.Block{Name: "p", Text: "d: 1"}},
		"an item with no keys": {set("l: [{z: 1}]"), set("l: [{z: 1}]")},
	} {
		for first := range 2 {
			s := newShared(t, text)
			s.apply("first", parts[first])
			_, err := s.try("second", parts[1-first])
			if overlap, ok := errors.AsType[*embedded.OverlapError](err); !ok || overlap.Patch != "first" {
				t.Errorf("%s, with part %d first: the error is %v", name, first, err)
			}
		}
	}
}

func TestWhatPatchesCreatedGoesWithTheLast(t *testing.T) {
	for name, parts := range map[string][2]embedded.Part{
		"an item":      {keyed("name", "l: [{name: x, a: 1}]"), keyed("name", "l: [{name: x, b: 1}]")},
		"a needed one": {keyed("name", "l: [{name: x, a: 1}]"), keyed("name", "l: [{name: x}]")},
		"JSON":         {set(`{"a": {"b": 1}}`), set(`{"a": {"c": 1}}`)},
		"blocks":       {embedded.Block{Name: "0", Text: "a"}, embedded.Block{Name: "1", Text: "b"}},
	} {
		for _, order := range [][2]string{{"0", "1"}, {"1", "0"}} {
			s := newShared(t, "")
			s.Exists = false
			s.apply("0", parts[0])
			s.apply("1", parts[1])
			if s.undo(order[0]); len(s.drift(order[1])) > 0 {
				t.Errorf("%s: undoing %s leaves %q", name, order[0], s.Text)
			}
			if s.undo(order[1]); s.Exists {
				t.Errorf("%s: undoing %v leaves %q", name, order, s.Text)
			}
		}
	}
}

func TestAChangedPartUndoesOnlyWhatItDropped(t *testing.T) {
	s := newShared(t, "a: 1 # One\nb: 2\n")
	s.apply("p", andRemove(set("{a: 5, c: 3, d: {e: 4}}"), "b"))
	s.Text += "theirs: 1\n"
	changes := s.apply("p", set("c: 6")).Changes
	s.want("a: 1 # One\nb: 2\nc: 6\ntheirs: 1\n")
	want := []embedded.Change{
		{Path: "b", After: "2"}, {Path: "a", Before: "5", After: "1"}, {Path: "d", Before: "{e: 4}", Removed: true}, {Path: "c", Before: "3", After: "6"},
	}
	if !slices.Equal(changes, want) {
		t.Errorf("the changes are %+v", changes)
	}
	s.apply("p", embedded.Block{Name: "p", Text: "f: 7"})
	s.want("a: 1 # One\nb: 2\ntheirs: 1\n" + begin + "f: 7\n" + end)
	s.apply("p", embedded.Block{Name: "p", Text: "f: 8", Before: "b:"})
	s.want("a: 1 # One\n" + begin + "f: 8\n" + end + "b: 2\ntheirs: 1\n")
	s.edit("b: 2\n", "") // A block that is there needs no line to go before.
	s.apply("p", embedded.Block{Name: "p", Text: "f: 9", Before: "b:", Comment: "##"})
	s.want("a: 1 # One\n#" + begin + "f: 9\n#" + end + "theirs: 1\n")
}

func TestSomeoneElseChangesOurPart(t *testing.T) {
	block := embedded.Block{Name: "p", Text: "ours"}
	for name, c := range map[string]struct {
		text             string
		part             embedded.Part
		old, theirs      string
		drift            string
		undone, repaired string // After an undo at once, and after an apply and an undo.
		kept             bool
	}{
		"an overwritten value": {"a: 1\n", set("a: 2"), "2", "'3'", "a", "a: '3'\n", "a: '3'\n", true},
		"an added value":       {"a: 1\n", set("b: 2"), "2", "3", "b", "a: 1\nb: 3\n", "a: 1\nb: 3\n", true},
		"the old value":        {"a: 1\n", set("a: 2"), "2", "1", "a", "a: 1\n", "a: 1\n", false},
		"a value goes":         {"a: 1\nb: 1\n", set("a: 2"), "a: 2\n", "", "a", "b: 1\n", "b: 1\n", true},
		"an item goes":         {nodes, keyed("rolearn", admin), added, "", `[rolearn="arn:admin"].groups`, nodes, nodes, false},
		"a field returns":      {"a: 1\nb: 1\n", remove("a"), "b: 1\n", "b: 1\na: 3\n", "a", "b: 1\na: 3\n", "b: 1\na: 3\n", false},
		"a block":              {"a\n", block, "ours", "theirs", "the block p", "a\n" + begin + "theirs\n" + end, "a\n", true},
		"a block goes":         {"a\n", block, begin + "ours\n" + end, "b\n", "the block p", "a\nb\n", "a\nb\n", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShared(t, c.text)
			s.apply("p", c.part)
			s.edit(c.old, c.theirs)
			if drift := s.drift("p"); !slices.Equal(drift, []string{c.drift}) {
				t.Errorf("the drift is %q", drift)
			}
			again := &shared{String: s.String, t: t, records: maps.Clone(s.records)}
			if kept := s.undo("p").Kept; (len(kept) > 0) != c.kept {
				t.Errorf("undo keeps %q", kept)
			}
			s.want(c.undone)
			if again.apply("p", c.part); len(again.drift("p")) > 0 {
				t.Errorf("an apply leaves %q", again.Text)
			}
			again.undo("p")
			again.want(c.repaired)
		})
	}
}

func TestAToolWritesTheWholeTextInItsOwnWay(t *testing.T) {
	for theirs, want := range map[string]string{
		"- groups:\n  - b\n  name: x\n- groups:\n  - c\n  name: z\n": "- groups:\n  - a\n  name: x\n- name: w\n",
		`[{"groups":["b"],"name":"x"},{"groups":["c"],"name":"z"}]`:  `[{"groups":["a"],"name":"x"},{"name": "w"}]`,
	} {
		s := newShared(t, "  - name: x # One\n    groups:\n      - a\n  # Two\n  - name: w\n")
		s.apply("p", andRemove(keyed("name", "[{name: x, groups: [b]}, {name: z, groups: [c]}]"), "[name=w]"))
		s.Text = theirs
		if drift, kept := s.drift("p"), s.undo("p").Kept; len(drift)+len(kept) > 0 {
			t.Errorf("the drift is %q, and undo keeps %q", drift, kept)
		}
		s.want(strings.Replace(want, "  - a", "      - a", 1))
	}
}

func TestAnItemStaysForTheFieldsOfOthers(t *testing.T) {
	s := newShared(t, nodes)
	if changes := paths(s.apply("p", keyed("rolearn", admin)).Changes); !slices.Equal(changes, []string{`[rolearn="arn:admin"]`}) {
		t.Errorf("the changes are %q", changes)
	}
	s.Text += "  username: theirs\n"
	s.undo("p")
	s.want(nodes + "- rolearn: arn:admin\n  username: theirs\n")
}

func TestASecretsValuesAreNeverRecorded(t *testing.T) {
	const text = "password: hunter2\nusers:\n- token: hunter2\n"
	s := newShared(t, text)
	s.Secret = true
	for _, part := range []embedded.Part{set("password: swordfish"), remove("password"), remove("users[token=hunter2]")} {
		if _, err := s.try("p", part); !errors.Is(err, embedded.ErrSecret) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v gives the error %v", part, err)
		}
	}
	var seen []any
	for _, password := range []string{"swordfish", "swordfish2"} {
		result := s.apply("p", keyed("token", "users: [{token: swordfish, password: "+password+"}]"))
		s.edit("password: "+password, "password: hunter2")
		seen = append(seen, result.Changes, s.drift("p"), s.records)
	}
	s.apply("p", keyed("token", "users: [{token: swordfish, password: a}]"))
	s.undo("p")
	s.want(text)

	s.Permanent = true
	seen = append(seen, s.apply("p", andRemove(set("password: swordfish"), "users")).Changes, s.records)
	s.want("password: swordfish\n")
	if all, _ := json.Marshal(seen); strings.Contains(string(all), "hunter2") || strings.Contains(string(all), "swordfish") {
		t.Errorf("a value is in %s", all)
	}
}
