package conformance_test

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// check reports every instance of which problem has something to say, and then
// ends the test.
func (f *fixture) check(blocks []block, problem func(instance) string) {
	f.t.Helper()
	if !slices.ContainsFunc(blocks, func(b block) bool { return slices.ContainsFunc(subjects, b.appliesTo) }) {
		f.t.Fatal("this check applies to no object of any subject")
	}
	for _, i := range f.instances(blocks...) {
		if text := problem(i); text != "" {
			f.t.Errorf("%s: %s", i.address(), text)
		}
	}
	if f.t.Failed() {
		f.t.FailNow()
	}
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

// expectHeld requires ready objects, as configured, that the state holds
// untainted and with this origin.
func (f *fixture) expectHeld(origin adopt.Origin, blocks ...block) {
	f.t.Helper()
	state := f.State()
	f.check(blocks, func(i instance) string {
		recorded, o := state.Instances[i.address()], i.object()
		has, want := maps.Clone(recorded.Attributes), origin
		if members, ok := i.server.(group); ok && has != nil {
			has["origin"], has["uid"] = string(members.origin(i.block.name, has["claim"])), o.uid
		}
		if !i.has(whole) {
			want = adopt.Adopted
		}
		switch {
		case !o.ready:
			return fmt.Sprintf("the object is not ready: %+v", o)
		case recorded.Tainted, has["origin"] != string(want), has["claim"] == "", has["id"] != i.id(i.block.name):
			return fmt.Sprintf("want it %s, but it is %q and the state has %+v", want, has["origin"], recorded)
		}
		return unless(!i.has(marked) || o.labels[adopt.ClaimLabel] == has["claim"] && o.uid == has["uid"] && o.labels["revision"] == "r"+i.block.revision,
			"the object %+v does not match its block, or its state %v", o, has)
	})
}

func (f *fixture) expectUnrecorded(blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string { return unless(!f.Has(i.address()), "it is in state") })
}

func (f *fixture) expectPresent(blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string { return unless(i.object().ready, "the object is gone or not ready") })
}

func (f *fixture) expectGone(blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string { return unless(!i.object().exists, "the object is there") })
}

// expectReleased requires objects that have their content and no marker. For a
// patch, that is the content that it found.
func (f *fixture) expectReleased(blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string {
		o := i.object()
		if !i.has(whole) {
			i.block.revision = ""
		}
		return unless(o.ready && adopt.MarkerOf(o.labels) == adopt.Marker{} && (!i.has(marked) || o.labels["revision"] == "r"+i.block.revision),
			"the object is not released: %+v", o)
	})
}

func (f *fixture) expectOwner(owner string, blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string {
		got := i.object().labels[adopt.OwnerLabel]
		return unless(!i.has(marked) || got == owner, "its owner is %q, want %q", got, owner)
	})
}

// expectMadeOnce requires that nothing was rolled out, attached or backed up twice.
func (f *fixture) expectMadeOnce(blocks ...block) {
	f.t.Helper()
	f.check(blocks, func(i instance) string { return unless(i.object().made == 1, "it was made %d times", i.object().made) })
}

// watch returns a check that the objects are just as they are now.
func (f *fixture) watch(blocks ...block) (expectUnchanged func()) {
	before := map[string]object{}
	for _, i := range f.instances(blocks...) {
		before[i.address()] = i.object()
	}
	return func() {
		f.t.Helper()
		f.check(blocks, func(i instance) string {
			return unless(reflect.DeepEqual(before[i.address()], i.object()), "it changed from %+v to %+v", before[i.address()], i.object())
		})
	}
}

// expectNoRequest requires that none has matched since the logs were cleared.
func (f *fixture) expectNoRequest(match faults.Match) {
	f.t.Helper()
	for _, s := range f.targets {
		if requests := s.proxy().Requests(match); len(requests) > 0 {
			f.t.Fatalf("%s: unexpected requests: %v", s.name, requests)
		}
	}
}

var heading = regexp.MustCompile(`(?:^| )(?:Warning|Error): `)

// said returns the warnings and errors about an instance.
func said(result tfcli.Result, i instance) (about []string) {
	names := regexp.MustCompile(regexp.QuoteMeta(i.mention(i.block.name)) + `\b|with ` + regexp.QuoteMeta(i.address()) + ",")
	starts := append(heading.FindAllStringIndex(result.Text, -1), []int{len(result.Text)})
	for n, start := range starts[:len(starts)-1] {
		if text := strings.TrimSpace(result.Text[start[0]:starts[n+1][0]]); names.MatchString(text) {
			about = append(about, text)
		}
	}
	return about
}

// unsaid returns "" if one warning or error about the instance has all of texts.
func unsaid(result tfcli.Result, i instance, texts ...string) string {
	about := said(result, i)
	complete := func(message string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !i.says(message, text) })
	}
	return unless(slices.ContainsFunc(about, complete), "want a message with %q, got:\n%s", texts, strings.Join(about, "\n"))
}

func (f *fixture) expectSaid(result tfcli.Result, b block, texts ...string) {
	f.t.Helper()
	f.check([]block{b}, func(i instance) string { return unsaid(result, i, texts...) })
}

// expectSilence requires that no message about b has text. Some object of the same
// subject must have a message, to show that said can still recognize one.
func (f *fixture) expectSilence(result tfcli.Result, b block, text string) {
	f.t.Helper()
	f.check([]block{b}, func(i instance) string {
		hasMessage := func(other instance) bool { return other.name == i.name && len(said(result, other)) > 0 }
		if !slices.ContainsFunc(f.instances(f.written...), hasMessage) {
			return "no message about this subject was recognized in:\n" + result.Text
		}
		return unless(unsaid(result, i, text) != "", "want no %q, got %q", text, said(result, i))
	})
}
