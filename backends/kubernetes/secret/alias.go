package secret

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A seal does not do for a secret that names something: an object, the key of a map, or an
// item of a list. Names are in keys, paths and messages, and a refresh needs them back before
// it can read anything. So each gets an alias, and the table of those is kept in the cluster.

// Name is a text that depends on a secret, and that a path or a message may have.
type Name struct {
	Text string
	// Other is the text that another secret gives, if that is known. What both have is public.
	Other string
}

// Alias stands for a [Name], as "db-(hidden 1)" does for "db-alice".
type Alias struct {
	Name  string `json:"name"`
	Alias string `json:"alias"`
}

// Aliases is a table that only grows, so that an alias keeps its meaning.
type Aliases []Alias

// With returns a table that has these names too.
func (a Aliases) With(names []Name) Aliases {
	a = slices.Clip(a)
	for _, n := range names {
		if n.Text != "" && !slices.ContainsFunc(a, func(known Alias) bool { return known.Name == n.Text }) {
			start, end := n.publicEnds()
			a = append(a, Alias{n.Text, fmt.Sprintf("%s(hidden %d)%s", start, len(a)+1, end)})
		}
	}
	return a
}

// publicEnds returns the whole words at each end that both texts have.
func (n Name) publicEnds() (start, end string) {
	for i := range len(n.Text) {
		if !isWordByte(n.Text[i]) && strings.HasPrefix(n.Other, n.Text[:i+1]) {
			start = n.Text[:i+1]
		}
	}
	for i := len(n.Text) - 1; i > len(start); i-- {
		if !isWordByte(n.Text[i]) && strings.HasSuffix(n.Other, n.Text[i:]) {
			end = n.Text[i:]
		}
	}
	return start, end
}

func isWordByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b > '~'
}

// Hide replaces each name in a text, unless it is only a part of a word there.
func (a Aliases) Hide(text string) string {
	present := slices.DeleteFunc(slices.Clone(a), func(alias Alias) bool { return !strings.Contains(text, alias.Name) })
	if len(present) == 0 {
		return text
	}
	slices.SortFunc(present, func(x, y Alias) int { return cmp.Compare(len(y.Name), len(x.Name)) })
	inWord := func(i int) bool { return i > 0 && i < len(text) && isWordByte(text[i-1]) && isWordByte(text[i]) }
	var hidden strings.Builder
	for i := 0; i < len(text); {
		at := slices.IndexFunc(present, func(alias Alias) bool {
			return strings.HasPrefix(text[i:], alias.Name) && !inWord(i) && !inWord(i+len(alias.Name))
		})
		if at < 0 {
			hidden.WriteByte(text[i])
			i++
			continue
		}
		hidden.WriteString(present[at].Alias)
		i += len(present[at].Name)
	}
	return hidden.String()
}

// Show undoes Hide.
func (a Aliases) Show(text string) string {
	for _, alias := range a {
		text = strings.ReplaceAll(text, alias.Alias, alias.Name)
	}
	return text
}

// Rename returns content with each key and each string passed through [Aliases.Hide] or [Aliases.Show].
func Rename(content map[string]any, rename func(string) string) map[string]any {
	if content == nil {
		return nil
	}
	renamed := make(map[string]any, len(content))
	for key, field := range content {
		renamed[rename(key)] = renameIn(field, rename)
	}
	return renamed
}

func renameIn(value any, rename func(string) string) any {
	switch v := value.(type) {
	case string:
		return rename(v)
	case map[string]any:
		return Rename(v, rename)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = renameIn(item, rename)
		}
		return items
	}
	return value
}
