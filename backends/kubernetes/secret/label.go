package secret

import (
	"fmt"
	"regexp"
)

// Where content is printed, even a salted hash says too much. There each value is replaced
// by a label, which counts how often it was edited, and the hashes are kept apart.

var labelForm = regexp.MustCompile(`^\(hidden, revision \d+\)$`)

// Labels has, by the name of each value of a Secret, what its label stands for.
type Labels map[string]Label

// Label is one revision of a value.
type Label struct {
	Revision int    `json:"revision"`
	Digest   string `json:"digest"`
}

func (l Label) String() string { return fmt.Sprintf("(hidden, revision %d)", l.Revision) }

// Hide returns content with a label for each value of a Secret, and what those stand for.
// A value that differs from its earlier one gets the next revision. The content does not
// depend on the salt, so a plan can do without one.
func (earlier Labels) Hide(content map[string]any, salt string) (map[string]any, Labels) {
	labels := Labels{}
	hidden := replaceValues(content, func(v value) string {
		label := earlier[v.name]
		if !isStandIn(v.text) && !Matches(label.Digest, v.plain()) {
			label = Label{Revision: label.Revision + 1, Digest: Digest(salt, v.plain())}
		}
		// A key of stringData comes later than the same one of data, and wins as it does in the server.
		labels[v.name] = label
		if isStandIn(v.text) && !isSeal(v.text) {
			return v.text
		}
		return label.String()
	})
	return hidden, labels
}

// Seal turns the labels in content into seals, for [Unseal]. One that it does not know
// becomes the [Mask].
func (earlier Labels) Seal(content map[string]any) map[string]any {
	return replaceValues(content, func(v value) string {
		switch label := earlier[v.name]; {
		case !labelForm.MatchString(v.text):
			return v.text
		case label.String() == v.text && IsDigest(label.Digest):
			return sealOf(label.Digest)
		}
		return Mask
	})
}

// MaskSeals puts the [Mask] in place of a Secret's seals, so that a write leaves those values alone.
func MaskSeals(content map[string]any) map[string]any {
	return replaceValues(content, func(v value) string {
		if isSeal(v.text) {
			return Mask
		}
		return v.text
	})
}
