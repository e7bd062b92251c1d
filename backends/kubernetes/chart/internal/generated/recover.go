package generated

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// maxRounds bounds a chain of draws that each need the one before: a key, a CA, a certificate.
const maxRounds = 10

// recoverDraws finds the values of new calls in the live objects. It returns the
// fields that depend on what it could not find.
func (r *renderer) recoverDraws(ctx context.Context) ([]field, error) {
	for round := 0; ; round++ {
		a, err := r.run(ctx, r.replayOr(func(*call) variant { return first }), false)
		if err != nil {
			return nil, err
		}
		// An outdated call does not vary, so that its fields do not count as lost.
		b, err := r.run(ctx, r.replayOr(func(c *call) variant {
			if r.outdated[c.slot] {
				return first
			}
			return second
		}), false)
		if err != nil {
			return nil, err
		}
		lost := differences(a.objects, b.objects)
		found := findings{}
		for _, f := range lost {
			live, err := r.live(ctx, a.objects, f.at, lost)
			if err != nil {
				return nil, err
			}
			found.search(a.calls, f.value, f.parsed().In(live))
		}
		if round == maxRounds || !r.accept(found, a, b, lost) && !r.dropUselessAuthority(a) {
			return lost, nil
		}
	}
}

// live returns what the cluster has for an object, or else what Helm declared.
func (r *renderer) live(ctx context.Context, objects []Object, at int, varying []field) (map[string]any, error) {
	declared := counterpart(objects, at, r.Installed)
	ref := object.RefOf(objects[at].Content)
	if slices.ContainsFunc(varying, func(f field) bool { return f.at == at && f.path == "metadata.name" && f.other != nil }) {
		ref.Name = object.RefOf(declared).Name
	} else if object.RefOf(declared).Name != ref.Name {
		declared = nil
	}
	if ref.Namespace = cmp.Or(ref.Namespace, r.Namespace); ref.Name == "" || ref.Validate() != nil {
		return nil, nil
	}
	live, err := r.reader.read(ctx, ref)
	if live == nil {
		return declared, err
	}
	return live, nil
}

// accept records what was found, and reports whether it learned anything.
func (r *renderer) accept(found findings, a, b *run, lost []field) (learned bool) {
	for _, c := range a.calls {
		if !c.isNew || r.outdated[c.slot] {
			continue
		}
		d := &draw{slot: c.slot, value: found.valueOf(c)}
		isSettled := hasSlot(b.calls, c.slot) // Its arguments hold no placeholder.
		switch {
		case r.isOutdated(c, d.value, isSettled):
			r.outdated[c.slot], learned = true, true
			continue
		case d.Text == "" || !isSettled:
			continue
		case c.Key != "" && d.Key == "":
			if len(placesOf(c.Key, a.objects, lost)) > 0 {
				continue
			}
			var seed [32]byte
			_, _ = rand.Read(seed[:])
			d.Key, d.KeyLost = keyFrom(seed), true
		}
		r.record.Draws, learned = append(r.record.Draws, d), true
	}
	return learned
}

// isOutdated reports whether the user has asked for another value than the live one. If
// that was not found, the sign is that the call once had other arguments.
func (r *renderer) isOutdated(c *call, live value, isSettled bool) bool {
	if live.Text != "" {
		return !r.AsInstalled && !c.couldGive(live, isSettled)
	}
	followsArguments := c.Key != "" || slices.Contains([]string{"bcrypt", "htpasswd", "encryptAES"}, c.function)
	return followsArguments && isSettled && slices.ContainsFunc(r.stored, func(s slot) bool {
		return s.File == c.File && strings.HasPrefix(s.Call, c.function+" ")
	})
}

// dropUselessAuthority forgets a recovered certificate whose lost key is needed now: to
// sign a new certificate, or in a field. It is drawn again, with all that it signed.
func (r *renderer) dropUselessAuthority(a *run) bool {
	for i, d := range r.record.Draws {
		if a.needsLostKey(d) {
			r.record.Draws, r.outdated[d.slot] = slices.Delete(r.record.Draws, i, i+1), true
			return true
		}
	}
	return false
}

func (a *run) needsLostKey(d *draw) bool {
	if !d.KeyLost {
		return false
	}
	signsNew := func(c *call) bool { return c.isNew && c.signer().Key == d.Key }
	return slices.ContainsFunc(a.calls, signsNew) || len(placesOf(d.Key, a.objects, differences(a.objects, nil))) > 0
}

// findings maps a placeholder to the live text that is in its place.
type findings map[string]string

func (found findings) valueOf(c *call) value {
	v := value{found[c.Text], cmp.Or(c.givenKey(), found[c.Key])}
	if user, hash, _ := strings.Cut(c.Text, ":"); c.function == "htpasswd" && found[hash] != "" {
		v.Text = user + ":" + found[hash]
	}
	return v
}

// hole is a placeholder, in the form in which a field has it.
type hole struct {
	placeholder, written string
}

// search compares a field that has placeholders with its live value: as a whole and then,
// since an upgrade may change the rest, line by line.
func (found findings) search(calls []*call, rendered, live any) {
	texts, liveTexts := layers(rendered), layers(live)
	for i := range min(len(texts), len(liveTexts)) {
		text, holes := punch(texts[i], calls)
		if len(holes) == 0 || found.match(text, holes, liveTexts[i], `\A%s\z`) {
			continue
		}
		for line := range strings.SplitSeq(text, "\n") {
			count := strings.Count(line, holeMark)
			if count > 0 && strings.TrimSpace(strings.ReplaceAll(line, holeMark, "")) != "" {
				found.match(strings.TrimSpace(line), holes[:count], liveTexts[i], `(?m)^[ \t]*%s[ \t]*$`)
			}
			holes = holes[count:]
		}
	}
}

const holeMark = "\x00"

// punch replaces each placeholder in a text by the holeMark.
func punch(text string, calls []*call) (string, []hole) {
	placeholders := map[string]string{}
	var patterns []string
	for _, c := range calls {
		for _, part := range c.parts() {
			for _, form := range forms(part) {
				if strings.Contains(text, form) {
					placeholders[form], patterns = part, append(patterns, regexp.QuoteMeta(form))
				}
			}
		}
	}
	if patterns == nil || strings.Contains(text, holeMark) {
		return text, nil
	}
	var holes []hole
	return regexp.MustCompile(strings.Join(patterns, "|")).ReplaceAllStringFunc(text, func(form string) string {
		holes = append(holes, hole{placeholders[form], form})
		return holeMark
	}), holes
}

// parts returns the placeholders of a call that can be recovered from text.
func (c *call) parts() []string {
	switch {
	case !c.isNew || slices.Contains([]string{"now", "ago", "randInt"}, c.function):
		return nil
	case c.givenKey() != "":
		return []string{c.Text}
	case c.function == "htpasswd": // Charts often drop the user's name.
		_, hash, _ := strings.Cut(c.Text, ":")
		return []string{c.Text, hash}
	}
	return []string{c.Text, c.Key}
}

// match reads the holes of a text from the one part of live that has the rest of it.
func (found findings) match(text string, holes []hole, live, frame string) bool {
	for _, sameLength := range []bool{true, false} {
		pattern := regexp.QuoteMeta(text)
		for _, h := range holes {
			pattern = strings.Replace(pattern, holeMark, "("+h.pattern(sameLength)+")", 1)
		}
		compiled, err := regexp.Compile(fmt.Sprintf(frame, pattern))
		if err != nil { // It is binary, or huge.
			continue
		}
		if matches := compiled.FindAllStringSubmatch(live, 2); len(matches) == 1 {
			for i, h := range holes {
				text := matches[0][i+1]
				if h.written == encode(h.placeholder) {
					text, _ = decode(text)
				}
				found[h.placeholder] = cmp.Or(found[h.placeholder], text)
			}
			return true
		}
	}
	return false
}

func (h hole) pattern(sameLength bool) string {
	switch isPEM := strings.HasPrefix(h.placeholder, "-----BEGIN"); {
	case isPEM && h.written == h.placeholder:
		return `-----BEGIN [^-]+-----[^-]+-----END [^-]+-----\n`
	case sameLength && !isPEM:
		return fmt.Sprintf(`.{%d}`, len(h.written))
	}
	return `[^\s"'\\]+` // Nothing that could break the YAML that it is put in.
}
