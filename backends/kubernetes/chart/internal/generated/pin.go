package generated

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// pin keeps the live value of a field whose generated parts could not be recovered. It
// holds only while the chart renders what it rendered then. So a checksum changes when
// its input does, and a value that the user sets wins.
type pin struct {
	Object string `json:"object"`
	Path   string `json:"path"`
	// These map what is rendered to what is live, which leaves the rest of the text free to change.
	Words map[string]string `json:"words,omitempty"`
	Parts map[string]string `json:"parts,omitempty"`
	// Without those, the whole value is replaced.
	Rendered json.RawMessage `json:"rendered,omitempty"`
	Live     json.RawMessage `json:"live,omitempty"`
}

const (
	wordCharacters = letters + digits + "+/"
	minPart        = 8 // A shorter part could be found elsewhere in the text.
)

// word matches a hash, a password or a line of base64.
var word = regexp.MustCompile("[" + wordCharacters + "]+")

// newPin returns the pin that turns the generated parts of a rendered value into the live
// ones. Those parts are where the two values of the sample differ. It keeps as little as
// it can: some words, else parts of some lines, else the whole value. mayBeGenerated says
// whether a live line could hold a generated value.
func newPin(o Object, sample field, rendered, live any, mayBeGenerated func(line string) bool) pin {
	p := pin{Object: o.identity(), Path: sample.path}
	var t texts
	isText := true
	for into, v := range map[*string]any{&t.rendered: rendered, &t.live: live, &t.a: sample.value, &t.b: sample.other} {
		text, ok := p.textOf(o, v)
		*into, isText = text, isText && ok
	}
	if isText {
		if p.Words = t.words(); p.Words != nil {
			return p
		}
		if p.Parts = t.parts(mayBeGenerated); p.Parts != nil {
			return p
		}
	}
	p.Rendered, _ = json.Marshal(rendered)
	p.Live, _ = json.Marshal(live)
	return p
}

// texts is four versions of a field. a and b differ where it is generated.
type texts struct{ rendered, live, a, b string }

// words returns nil unless the texts differ only in their words.
func (t texts) words() map[string]string {
	split := func(text string) []string { return word.FindAllString(text, -1) }
	wanted, live, a, b := split(t.rendered), split(t.live), split(t.a), split(t.b)
	if len(a) != len(wanted) || len(b) != len(wanted) || !slices.Equal(word.Split(t.rendered, -1), word.Split(t.live, -1)) || len(live) != len(wanted) {
		return nil
	}
	p := pin{Words: map[string]string{}}
	for i, w := range wanted {
		if a[i] != b[i] && w != live[i] {
			p.Words[w], wanted[i] = live[i], live[i]
		}
	}
	if !slices.Equal(split(p.replace(t.rendered)), wanted) { // One word stands in several places.
		return nil
	}
	return p.Words
}

// parts pairs each generated line with the live one that starts and ends alike. A line
// with no such partner is new. But if a live line is left over too, the chart may only
// have reworded it, and parts returns nil.
func (t texts) parts(mayBeGenerated func(line string) bool) map[string]string {
	rendered, live, a, b := strings.Split(t.rendered, "\n"), strings.Split(t.live, "\n"), strings.Split(t.a, "\n"), strings.Split(t.b, "\n")
	if len(a) != len(rendered) || len(b) != len(rendered) {
		return nil
	}
	left := slices.DeleteFunc(slices.Clone(live), func(line string) bool { return slices.Contains(rendered, line) })
	parts, hasNewLines := map[string]string{}, false
	for i, line := range rendered {
		if a[i] == b[i] || slices.Contains(live, line) {
			continue
		}
		start, end := commonEnds(line, a[i], b[i])
		at := slices.IndexFunc(left, func(l string) bool {
			return len(l) > len(start)+len(end) && strings.HasPrefix(l, start) && strings.HasSuffix(l, end)
		})
		switch {
		case strings.TrimSpace(start+end) == "": // Nothing tells such lines apart, as in a certificate.
			return nil
		case at < 0:
			hasNewLines = true
			continue
		case len(line)-len(start)-len(end) < minPart:
			start, end = "", ""
		}
		parts[line[len(start):len(line)-len(end)]] = left[at][len(start) : len(left[at])-len(end)]
		left = slices.Delete(left, at, at+1)
	}
	if hasNewLines && slices.ContainsFunc(left, mayBeGenerated) {
		return nil
	}
	return parts
}

// commonEnds returns what some lines all start and end with, and cuts no word.
func commonEnds(line string, others ...string) (start, end string) {
	start = line
	for _, other := range others {
		for !strings.HasPrefix(other, start) {
			start = start[:len(start)-1]
		}
	}
	start = strings.TrimRight(start, wordCharacters)
	end = line[len(start):]
	for _, other := range others {
		for !strings.HasSuffix(other, end) {
			end = end[1:]
		}
	}
	return start, strings.TrimLeft(end, wordCharacters)
}

func (p pin) isEncoded(o Object) bool {
	return object.RefOf(o.Content).IsSecret() && strings.HasPrefix(p.Path, "data")
}

func (p pin) textOf(o Object, value any) (text string, ok bool) {
	if text, ok = value.(string); ok && p.isEncoded(o) {
		text, ok = decode(text)
	}
	return text, ok && utf8.ValidString(text)
}

func (p pin) replace(text string) string {
	for _, part := range slices.Sorted(maps.Keys(p.Parts)) {
		text = strings.ReplaceAll(text, part, p.Parts[part])
	}
	return word.ReplaceAllStringFunc(text, func(w string) string { return cmp.Or(p.Words[w], w) })
}

// apply changes the field of an object, and reports whether the pin still holds.
func (p pin) apply(o Object) (object.Path, bool) {
	path, err := object.ParsePath(p.Path)
	rendered := path.In(o.Content)
	if err != nil || rendered == nil {
		return path, false
	}
	kept := rendered
	if now, _ := json.Marshal(rendered); bytes.Equal(now, p.Rendered) {
		kept = nil
		_ = utiljson.Unmarshal(p.Live, &kept)
	} else if text, ok := p.textOf(o, rendered); ok {
		if kept = p.replace(text); p.isEncoded(o) {
			kept = encode(p.replace(text))
		}
	}
	path.Set(o.Content, kept)
	return path, !reflect.DeepEqual(kept, rendered)
}
