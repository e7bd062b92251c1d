package generated

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// minTraceable is the length of the shortest placeholder that is searched for. A shorter
// one would be found by chance.
const minTraceable = 4

// place is where a value lands. It identifies a draw better than its slot does, which
// changes when a chart adds or drops an equal call before it.
type place struct {
	Field string `json:"field"`           // The object and the path, without list positions.
	After string `json:"after,omitempty"` // A hash of the text before it on its line.
}

var position = regexp.MustCompile(`\[\d+\]`)

func fieldName(o Object, path string) string {
	return o.identity() + " " + position.ReplaceAllString(path, "[]")
}

// forms returns the ways in which a template commonly writes a text.
func forms(text string) []string {
	if len(text) < minTraceable {
		return nil
	}
	return []string{text, strings.ToLower(text), strings.ToUpper(text), encode(text)}
}

// placesOf returns where a text is found in some fields.
func placesOf(text string, objects []Object, fields []field) (places []place) {
	written := forms(text)
	if lines := strings.Split(text, "\n"); len(lines) > 2 { // PEM, which may be indented.
		written = append(written, lines[1])
	}
	for _, f := range fields {
		for _, layer := range layers(f.value) {
			if i := slices.IndexFunc(written, func(form string) bool { return strings.Contains(layer, form) }); i >= 0 {
				before, _, _ := strings.Cut(layer, written[i])
				p := place{Field: fieldName(objects[f.at], f.path)}
				if line := before[strings.LastIndex(before, "\n")+1:]; line != "" {
					p.After = fmt.Sprintf("%.6x", sha256.Sum256([]byte(line)))
				}
				places = append(places, p)
				break
			}
		}
	}
	return places
}

// noSlot is the count of a draw that lost its slot. It returns if a call lands in its place.
const noSlot = -1

// realign gives each call the draw that was made for its place, and reports whether any
// draw moved. In the marked run every call got a placeholder.
func (r *record) realign(marked, actual *run) (moved bool) {
	fields := differences(marked.objects, actual.objects)
	places, users := map[*call][]place{}, map[place]int{}
	for _, c := range marked.calls {
		places[c] = placesOf(c.Text, marked.objects, fields)
		for _, p := range places[c] {
			users[p]++
		}
	}
	for _, c := range marked.calls {
		var own []*draw
		for _, d := range r.Draws {
			if d.Call == c.Call && users[d.Place] == 1 && slices.Contains(places[c], d.Place) {
				own = append(own, d)
			}
		}
		current := r.find(c.slot)
		switch {
		case slices.Contains(own, current):
		case len(own) > 0:
			if current != nil {
				current.Count = noSlot
			}
			own[0].slot, moved = c.slot, true
		case current != nil && len(places[c]) > 0 && current.isUsedElsewhere(places[c], users, actual):
			current.Count, moved = noSlot, true
		}
	}
	return moved
}

// notePlaces records where each draw lands now.
func (r *record) notePlaces(marked, actual *run) {
	fields := differences(marked.objects, actual.objects)
	for _, c := range marked.calls {
		places := placesOf(c.Text, marked.objects, fields)
		if d := r.find(c.slot); d != nil && len(places) > 0 && !slices.Contains(places, d.Place) {
			d.Place = places[0]
		}
	}
}

// isUsedElsewhere reports whether a draw's place, which is none of these, still gets it:
// from another call, or because the chart looks it up.
func (d *draw) isUsedElsewhere(places []place, users map[place]int, actual *run) bool {
	if d.Place.Field == "" || slices.Contains(places, d.Place) {
		return false
	}
	inUse := users[d.Place] > 0
	if slices.Contains(actual.secrets, d.Text) && !slices.ContainsFunc(places, func(p place) bool { return p.Field == d.Place.Field }) {
		for _, o := range actual.objects {
			walk("", o.Content, o.Content, func(path string, _, _ any) { inUse = inUse || fieldName(o, path) == d.Place.Field })
		}
	}
	return inUse
}
