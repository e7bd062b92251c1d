package chart

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"terraform-provider-ensure/backends/internal/redact"
)

// failure hides secrets in an error. A template may quote anything, and any of the
// user's values may be sensitive.
func (c *Chart) failure(err error, in Input, secrets []string) error {
	if in.HasSecrets || len(secrets) > 0 {
		err = c.inOwnWords(err, in.Release)
	}
	var names strings.Builder
	for _, f := range c.loaded.Raw {
		names.WriteString(c.Name + "/" + f.Name + " ")
	}
	var add func(value any)
	add = func(value any) {
		switch v := value.(type) {
		case string:
			if !strings.Contains(names.String(), v) {
				secrets = append(secrets, v, base64.StdEncoding.EncodeToString([]byte(v)))
			}
		case []any:
			for _, item := range v {
				add(item)
			}
		case map[string]any:
			add(slices.Collect(maps.Values(v)))
		}
	}
	add(in.Values)
	return redact.New(secrets...).Error(fmt.Errorf("rendering the chart %s %s: %w", c.Name, c.Version, err))
}

var (
	// ownError is how Helm's engine reports a call of fail or required.
	ownError = regexp.MustCompile(`(?s)^(execution error at \(.*?\): )(.*)$`)
	word     = regexp.MustCompile(`\S+`)
	term     = regexp.MustCompile(`[\pL\pN]+`)
)

// inOwnWords keeps, of the message of fail or required, only the words that the templates
// spell out and the release's names. Any other may be something that was made of a secret.
func (c *Chart) inOwnWords(err error, r Release) error {
	parts := ownError.FindStringSubmatch(err.Error())
	if parts == nil {
		return err
	}
	public := map[string]bool{}
	for _, t := range term.FindAllString(r.Name+" "+r.Namespace+" "+sourceOf(c.loaded), -1) {
		public[t] = true
	}
	return errors.New(parts[1] + word.ReplaceAllStringFunc(parts[2], func(w string) string {
		if slices.ContainsFunc(term.FindAllString(w, -1), func(t string) bool { return !public[t] }) {
			return redact.Placeholder
		}
		return w
	}))
}

// sourceOf returns the names and templates of a chart and its subcharts. An escape, as in
// "one\ntwo", does not join the words around it.
func sourceOf(c *helmchart.Chart) string {
	texts := []string{c.Name()}
	for _, f := range c.Templates {
		texts = append(texts, strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(string(f.Data)))
	}
	for _, sub := range c.Dependencies() {
		texts = append(texts, sourceOf(sub))
	}
	return strings.Join(texts, " ")
}
