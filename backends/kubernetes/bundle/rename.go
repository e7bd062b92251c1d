package bundle

import (
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/secret"
)

// A bundle works with real names. Whoever stores its state or shows its diff first gives
// aliases to those that depend on a secret. See [secret.Aliases].

// WithAliases returns the state to store.
func (s State) WithAliases(aliases secret.Aliases) State {
	if len(aliases) == 0 {
		return s
	}
	return s.renamed(aliases.Hide)
}

// WithNames undoes [State.WithAliases].
func (s State) WithNames(aliases secret.Aliases) State {
	if len(aliases) == 0 {
		return s
	}
	return s.renamed(aliases.Show)
}

func (s State) renamed(rename func(string) string) State {
	s.Members, s.Documents = renamedKeys(s.Members, rename), slices.Clone(s.Documents)
	for key, m := range s.Members {
		m.Adjustments, m.Refreshed = renamedKeys(m.Adjustments, rename), secret.Rename(m.Refreshed, rename)
		s.Members[key] = m
	}
	for i, d := range s.Documents {
		s.Documents[i].Content = secret.Rename(d.Content, rename)
	}
	return s
}

// WithAliases returns the diff to show. Declared stays as it is.
func (d Diff) WithAliases(aliases secret.Aliases) Diff {
	if len(aliases) == 0 {
		return d
	}
	d.Revisions, d.Forecasts = renamedKeys(d.Revisions, aliases.Hide), renamedKeys(d.Forecasts, aliases.Hide)
	d.Unlisted = renamedAll(d.Unlisted, aliases.Hide)
	for key, f := range d.Forecasts {
		f.Fields, f.Reason = renamedAll(f.Fields, aliases.Hide), aliases.Hide(f.Reason)
		d.Forecasts[key] = f
	}
	return d
}

// renamedKeys lets a renamed entry win over one that had the new key already.
func renamedKeys[V any](entries map[string]V, rename func(string) string) map[string]V {
	renamed := maps.Clone(entries)
	maps.DeleteFunc(renamed, func(key string, _ V) bool { return rename(key) != key })
	for key, value := range entries {
		if to := rename(key); to != key {
			renamed[to] = value
		}
	}
	return renamed
}

func renamedAll(texts []string, rename func(string) string) []string {
	renamed := slices.Clone(texts)
	for i, text := range texts {
		renamed[i] = rename(text)
	}
	return renamed
}
