package embedded_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"terraform-provider-ensure/backends/kubernetes/embedded"
	"terraform-provider-ensure/backends/kubernetes/object"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case")
	cases     = flag.Uint64("cases", 100, "how many cases each property test runs")
)

const patches = 3

// world is one random text, with its patches and another writer.
type world struct {
	*rand.Rand
	*shared
	expected string // What the text would be, had only the other writer written.
	newline  string
	count    int
	log      []string

	// theirs is what the other writer may edit. Each is a text that occurs once, and
	// returns what replaces it.
	theirs []func() (old, text string)
	// chores is what each patch may ask for.
	chores [patches][]func(*request)
}

// request is a patch's part, with a test of the decoded text for each thing in it.
type request struct {
	set    any
	remove []string
	has    map[string]any // By path. Nil stands for a removal.
}

func (w *world) word(prefix string) string {
	w.count++
	return fmt.Sprintf("%s%03d", prefix, w.count)
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

// layout is one way in which people write a map or list.
type layout struct {
	flow, lines, json bool
	indent            string
}

func (l layout) quote(word string) string {
	if l.json {
		return `"` + word + `"`
	}
	return word
}

func (l layout) separator() string {
	switch {
	case !l.flow:
		return "\n" + l.indent
	case l.lines:
		return ",\n" + l.indent
	}
	return ", "
}

func (w *world) inner(l layout, step int) layout {
	l.indent += strings.Repeat(" ", step)
	if !l.flow && w.oneIn(4) {
		l.flow, l.lines, l.indent = true, w.oneIn(2), l.indent+" "
	} else if l.flow && w.oneIn(3) {
		l.lines = false
	}
	return l
}

// join writes entries, with comments and empty lines where a layout has room for them.
func (w *world) join(l layout, brackets string, entries []string) string {
	var text strings.Builder
	for i, entry := range entries {
		text.WriteString(entry)
		last, room := i == len(entries)-1, !l.json && (!l.flow || l.lines)
		if l.flow && !last {
			text.WriteString(",")
		}
		if room && !strings.Contains(entry, "\n") && !strings.Contains(entry, "#") && w.oneIn(4) {
			text.WriteString(" # " + w.word("note"))
		}
		for room && !last && w.oneIn(4) {
			text.WriteString([]string{"\n", "\n" + l.indent + "# " + w.word("note")}[w.IntN(2)])
		}
		if !last {
			text.WriteString(strings.TrimPrefix(l.separator(), ","))
		}
	}
	switch {
	case !l.flow:
		return text.String()
	case l.lines:
		return brackets[:1] + "\n" + l.indent + text.String() + "\n" + l.indent + brackets[1:]
	}
	return brackets[:1] + text.String() + brackets[1:]
}

// at is a place in the text: its path, and how a patch sets a field of the map there.
type at struct {
	path string
	wrap func(fields map[string]any) any
}

func (a at) field(name string) at {
	return at{a.path + "." + name, func(fields map[string]any) any { return a.wrap(map[string]any{name: fields}) }}
}

func (w *world) offer(chore func(*request)) {
	patch := w.IntN(patches)
	w.chores[patch] = append(w.chores[patch], chore)
}

func (w *world) offerSet(a at, name string) {
	w.offer(func(r *request) {
		v := []any{w.word("ours"), []any{w.word("ours"), "a: b"}, "two\nlines", true}[w.IntN(4)]
		r.set, r.has[a.path+"."+name] = merged(r.set, a.wrap(map[string]any{name: v})), v
	})
}

func (w *world) offerRemove(path string) {
	w.offer(func(r *request) { r.remove, r.has[path] = append(r.remove, strings.TrimPrefix(path, ".")), nil })
}

func merged(a, b any) any {
	if a == nil {
		return b
	}
	if items, ok := a.([]any); ok {
		item := b.([]any)[0].(map[string]any)
		if i := slices.IndexFunc(items, func(other any) bool { return other.(map[string]any)["name"] == item["name"] }); i >= 0 {
			merged(items[i], item)
			return items
		}
		return append(items, item)
	}
	if fields, ok := a.(map[string]any); ok {
		for name, v := range b.(map[string]any) {
			fields[name] = merged(fields[name], v)
		}
	}
	return a
}

// theirField returns a field whose value the other writer changes, and before which it adds others.
func (w *world) theirField(l layout, mayAdd bool) string {
	key, v := l.quote(w.word("key"))+": ", w.word("theirs")
	w.theirs = append(w.theirs, func() (string, string) {
		old := v
		v = w.word("theirs")
		return old, v
	})
	if mayAdd {
		var extra string
		w.theirs = append(w.theirs, func() (string, string) {
			old := extra
			if extra = ""; old != "" {
				return old, ""
			}
			extra = l.quote(w.word("key")) + ": 1" + l.separator()
			return key, extra + key
		})
	}
	return key + l.quote(v)
}

// mapAt writes a map. If it is nil, the map is one that a patch may remove, and has nothing of others.
func (w *world) mapAt(l layout, a *at, depth int, entries ...string) string {
	for range 1 + w.IntN(4) {
		name := w.word("key")
		head := l.quote(name) + ":"
		nested := func(l layout, text string) string {
			if l.flow {
				return head + " " + text
			}
			return head + "\n" + l.indent + text
		}
		switch choice := w.IntN(7); {
		case a == nil:
			entries = append(entries, head+" "+l.quote(w.word("old")))
		case choice == 0 && depth < 2:
			in := w.inner(l, 2+2*w.IntN(2))
			entries = append(entries, nested(in, w.mapAt(in, new(a.field(name)), depth+1)))
		case choice == 1 && depth < 2:
			in := w.inner(l, 2*w.IntN(2))
			entries = append(entries, nested(in, w.listAt(in, a.path+"."+name, depth+1, func(items []any) any { return a.wrap(map[string]any{name: items}) })))
		case choice == 2:
			in := w.inner(l, 2)
			entries = append(entries, nested(in, w.mapAt(in, nil, depth+1)))
			w.offerRemove(a.path + "." + name)
		case choice == 3:
			entries = append(entries, head+" "+l.quote(w.word("old")))
			w.offerRemove(a.path + "." + name)
		case choice == 4:
			entries = append(entries, head+` "`+w.word("old")+`"`)
			w.offerSet(*a, name)
		default:
			entries = append(entries, w.theirField(l, len(entries) > 0))
		}
	}
	if a != nil {
		created := a.field(w.word("new"))
		w.offerSet(*a, w.word("new"))
		w.offerSet(created, w.word("new"))
		w.offerSet(created, w.word("new"))
	}
	return w.join(l, "{}", entries)
}

func (w *world) listAt(l layout, path string, depth int, wrap func([]any) any) string {
	item := func(name string) at {
		return at{path + "[name=" + name + "]", func(fields map[string]any) any {
			fields["name"] = name
			return wrap([]any{fields})
		}}
	}
	var entries []string
	for range 1 + w.IntN(3) {
		name, in, dash := w.word("item"), w.inner(l, 2), "- "
		if l.flow {
			dash = ""
		}
		a := new(item(name))
		if w.oneIn(2) {
			w.offerRemove(a.path)
			a = nil
		}
		entries = append(entries, dash+w.mapAt(in, a, depth+1, in.quote("name")+": "+in.quote(name)))
	}
	created := item(w.word("new"))
	w.offerSet(created, w.word("new"))
	w.offerSet(created, w.word("new"))
	w.offerSet(item(w.word("new")), w.word("new"))
	return w.join(l, "[]", entries)
}

// start gives the text its line endings.
func (w *world) start(t *testing.T, text string) {
	if w.newline = "\n"; w.oneIn(3) {
		w.newline = "\r\n"
	}
	if text != "" && (!w.oneIn(3) || !strings.Contains(text, "\n")) {
		text += "\n"
	}
	w.expected = strings.ReplaceAll(text, "\n", w.newline)
	w.shared = newShared(t, w.expected)
	w.note("start")
}

func (w *world) note(format string, args ...any) {
	w.log = append(w.log, fmt.Sprintf(format, args...)+"\n"+w.Text)
}

// run lets the patches and the other writer act in any order, and then undoes the patches in any order.
func (w *world) run(ask func(patch int) (part embedded.Part, check func())) {
	checks := map[string]func(){}
	undo := func(name string) {
		kept := w.undo(name).Kept
		delete(checks, name)
		if w.note("undo %s", name); len(kept) > 0 {
			w.t.Fatalf("undo keeps %q", kept)
		}
	}
	for range 12 {
		patch := w.IntN(patches)
		switch name := fmt.Sprint(patch); {
		case w.oneIn(3) && len(w.theirs) > 0:
			old, text := w.theirs[w.IntN(len(w.theirs))]()
			old, text = strings.ReplaceAll(old, "\n", w.newline), strings.ReplaceAll(text, "\n", w.newline)
			w.edit(old, text)
			w.expected = strings.Replace(w.expected, old, text, 1)
			w.note("the other writer")
		case w.oneIn(3) && checks[name] != nil:
			undo(name)
		default:
			part, check := ask(patch)
			w.apply(name, part)
			checks[name] = check
			if w.note("apply %s: %+v", name, part); len(w.apply(name, part).Changes) > 0 {
				w.t.Fatal("a second apply changes the text")
			}
		}
		for name, check := range checks {
			if check(); len(w.drift(name)) > 0 {
				w.t.Fatalf("patch %s has the drift %q", name, w.drift(name))
			}
		}
	}
	names := slices.Sorted(maps.Keys(checks))
	for _, i := range w.Perm(len(names)) {
		undo(names[i])
	}
	w.want(w.expected)
}

func eachWorld(t *testing.T, test func(*testing.T, *world)) {
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0))}
		if !t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, w) }) {
			t.Log(strings.Join(w.log, "\n--------\n"))
		}
	}
}

func TestValuesLeaveOnlyTheOtherWritersChanges(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		l := layout{}
		if w.oneIn(3) {
			l = layout{flow: true, lines: w.oneIn(2), json: !w.oneIn(3), indent: "  "}
		}
		text := ""
		if !l.json {
			text = []string{"", "# Top\n", "---\n", "# Top\n---\n\n"}[w.IntN(4)]
		}
		if w.oneIn(2) {
			text += w.mapAt(l, &at{wrap: func(fields map[string]any) any { return fields }}, 0)
		} else {
			text += w.listAt(l, "", 0, func(items []any) any { return items })
		}
		if !l.json && w.oneIn(4) {
			text += "\n# End"
		}
		w.start(t, text)
		isJSON := json.Valid([]byte(text))
		w.run(func(patch int) (embedded.Part, func()) {
			r := &request{has: map[string]any{}}
			for _, chore := range w.chores[patch] {
				if !w.oneIn(3) {
					chore(r)
				}
			}
			encode := []func(any) ([]byte, error){json.Marshal, yaml.Marshal}[w.IntN(2)]
			set, _ := encode(r.set)
			return andRemove(keyed("name", string(set)), r.remove...), func() { w.check(r, isJSON) }
		})
	})
}

// check reads the text as its program would.
func (w *world) check(r *request, isJSON bool) {
	var root any
	if err := yaml.Unmarshal([]byte(w.Text), &root); err != nil || isJSON && !json.Valid([]byte(w.Text)) {
		w.t.Fatalf("the text is no longer valid: %v", err)
	}
	for text, want := range r.has {
		p, _ := object.ParsePath("root" + text)
		if got := p.In(map[string]any{"root": root}); fmt.Sprintf("%#v", got) != fmt.Sprintf("%#v", want) {
			w.t.Fatalf("%s is %#v, not %#v", text, got, want)
		}
	}
}

func TestBlocksLeaveOnlyTheOtherWritersChanges(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		var lines []string
		anchors := []string{""}
		for range w.IntN(6) {
			anchors = append(anchors, w.word("key"))
			lines = append(lines, strings.Repeat("\n", w.IntN(2))+anchors[len(anchors)-1]+" "+w.theirField(layout{indent: "\t"}, true))
		}
		w.start(t, strings.Join(lines, "\n"))
		w.Exists = len(lines) > 0 || w.oneIn(2)
		existed := w.Exists
		w.run(func(patch int) (embedded.Part, func()) {
			// The text has the words that other blocks go before.
			line, before := w.word("ours")+" "+strings.Join(anchors, " "), anchors[w.IntN(len(anchors))]
			block := embedded.Block{Name: fmt.Sprint(patch), Text: line + strings.Repeat("\n", w.IntN(3)), Before: before}
			return block, func() {
				_, after, _ := strings.Cut(w.Text, line)
				if strings.Count(w.Text, line) != 1 || before != "" && !strings.Contains(after, "\n"+before) {
					t.Fatalf("%q is not once in the text, before %q", line, before)
				}
			}
		})
		if w.Exists != existed {
			t.Errorf("the string exists: %t", w.Exists)
		}
	})
}

func TestUnusualTextIsEditedRightlyOrRefused(t *testing.T) {
	texts := []string{nodes, corefile, "? a\n: [b: c, {d}]\n", "a: &x !!map\n  b: |2-\n     c\nd: *x", "b: \"b\n  # c\"\r\na:\n", `{"a": {"b": [1e999]}}`}
	signs := strings.Split("\n|\r|\t| |#|:|- |? |,|[|]|{|}|'|\"|&x |*x|!|>|---\n|\u2028|\uFEFF|a|", "|")
	random := rand.New(rand.NewPCG(*firstSeed, 0))
	for range 20 * *cases {
		text := texts[random.IntN(len(texts))]
		for range random.IntN(4) {
			i := random.IntN(len(text) + 1)
			text = text[:i] + signs[random.IntN(len(signs))] + text[min(len(text), i+random.IntN(3)):]
		}
		for _, part := range []embedded.Values{set("a: {ours: 1}"), set("[ours]"), remove("a")} {
			s := newShared(t, text)
			if _, err := s.try("p", part); err != nil {
				continue
			}
			drift, kept := s.drift("p"), s.undo("p").Kept
			if len(drift) > 0 || len(kept) > 0 || strings.Contains(s.Text, "ours") {
				t.Errorf("%+v in %q has the drift %q, and undo keeps %q in %q", part, text, drift, kept, s.Text)
			}
		}
	}
}
