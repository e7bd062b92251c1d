package kubernetes

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maskedValue stands, in a [Drift], for a Secret's value that someone changed.
const maskedValue = "(changed outside Terraform)"

// withoutStringData folds a Secret's stringData into its data, as the server
// does. Everything else in this package then sees only data.
func withoutStringData(ref Ref, content map[string]any) map[string]any {
	plain, ok := content["stringData"].(map[string]any)
	if !ok || !ref.isSecret() {
		return content
	}
	data := map[string]any{}
	declared, _ := content["data"].(map[string]any)
	maps.Copy(data, declared)
	for key, value := range plain {
		if data[key] = value; value != nil {
			if text, ok := value.(string); ok {
				data[key] = base64.StdEncoding.EncodeToString([]byte(text))
			}
		}
	}
	content = maps.Clone(content)
	content["data"] = data
	delete(content, "stringData")
	return content
}

// forKind reads a Secret's stringData.k as data.k.
func (p Path) forKind(ref Ref) Path {
	if ref.isSecret() && len(p.steps) > 0 && p.steps[0].field == "stringData" {
		p.steps = slices.Clone(p.steps)
		p.steps[0].field = "data"
	}
	return p
}

// maskSecret gives a Secret's drift the spelling of its declaration, with a mask
// in place of each changed value.
func maskSecret(ref Ref, declared, drifted map[string]any) map[string]any {
	if !ref.isSecret() {
		return drifted
	}
	want, _ := withoutStringData(ref, declared)["data"].(map[string]any)
	have, _ := drifted["data"].(map[string]any)
	drifted = maps.Clone(drifted)
	delete(drifted, "data")
	for _, section := range []string{"data", "stringData"} {
		values, ok := declared[section].(map[string]any)
		if !ok {
			continue
		}
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(key string, _ any) bool { return have[key] == nil && want[key] != nil })
		for key := range values {
			if !equal(have[key], want[key], "", "") {
				values[key] = maskedValue
			}
		}
		drifted[section] = values
	}
	return drifted
}

// secretsIn returns the texts that must reach no message: a Secret's values and
// those of containers' env. The value is at path in its object.
func secretsIn(ref Ref, path string, value any) []string {
	var found []string
	switch v := value.(type) {
	case map[string]any:
		for name, below := range v {
			found = append(found, secretsIn(ref, strings.TrimPrefix(path+"."+name, "."), below)...)
		}
	case []any:
		for _, item := range v {
			found = append(found, secretsIn(ref, path, item)...)
		}
	case string:
		switch {
		case ref.isSecret() && strings.HasPrefix(path, "data"):
			plain, _ := base64.StdEncoding.DecodeString(v)
			return []string{v, string(plain)}
		case strings.HasSuffix(path, ".value") && strings.Contains(path, ".env"):
			return []string{v}
		}
	}
	return found
}

// scrubber hides the secrets in some forms of the object. A value that is also in
// its name, or a container's name or image, is none: hiding a SERVICE_NAME would
// blot out the pod that a message is about.
func (t *Target) scrubber(contents ...map[string]any) func(string) string {
	var secrets []string
	public := []string{t.ref.Namespace, t.ref.Name}
	for _, content := range contents {
		secrets = append(secrets, secretsIn(t.ref, "", content)...)
		for _, list := range []string{"initContainers", "containers"} {
			containers, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "template", "spec", list)
			for _, c := range objectsIn(containers) {
				public = append(public, text(c, "name"), text(c, "image"))
			}
		}
	}
	names := strings.Join(public, " ")
	return scrubber(slices.DeleteFunc(secrets, func(secret string) bool { return strings.Contains(names, secret) }))
}

// scrubber returns a function that hides secrets in a message. A short one is
// hidden only in quotes, or it would match ordinary words.
func scrubber(secrets []string) func(string) string {
	const distinctive = 8
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if secret != "" {
			pairs = append(pairs, strconv.Quote(secret), "(hidden)")
		}
		if len(secret) >= distinctive {
			pairs = append(pairs, secret, "(hidden)")
		}
	}
	return strings.NewReplacer(pairs...).Replace
}

// scrubbedError has the identity of an error, and a cleaner text.
type scrubbedError struct {
	text string
	err  error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.err }

func scrubbed(err error, scrub func(string) string) error {
	return &scrubbedError{text: shorten(scrub(err.Error())), err: err}
}
