package secret

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// State keeps content sealed: each secret value is replaced by a seal, which holds its
// salted hash. Whoever has the value again, in the configuration or in the live object,
// can put it back. A seal that is left stands for a value that has changed.

// ErrSealed refuses to write content whose values could not all be put back.
var ErrSealed = errors.New("the state does not keep its secret or very long values, and ignore_changes hides the configuration. " +
	"It can be written only if the configuration still has the values that were last applied, or without ignore_changes")

var (
	digestForm = regexp.MustCompile(`^hmac-sha256:([\w.-]*):[0-9a-f]{32}$`)
	sealForm   = regexp.MustCompile(`^\(sealed hmac-sha256:([\w.-]*):[0-9a-f]{32}\)$`)
)

// Digest returns the salted hash of a text, with the salt. That is a word, such as a claim.
func Digest(salt, text string) string {
	hash := hmac.New(sha256.New, []byte(salt))
	hash.Write([]byte(text))
	return fmt.Sprintf("hmac-sha256:%s:%x", salt, hash.Sum(nil)[:16])
}

// IsDigest reports whether a text has the form of a [Digest].
func IsDigest(text string) bool { return digestForm.MatchString(text) }

// Matches reports whether digest is a [Digest] of text.
func Matches(digest, text string) bool {
	parts := digestForm.FindStringSubmatch(digest)
	return parts != nil && Digest(parts[1], text) == digest
}

func sealOf(digest string) string { return "(sealed " + digest + ")" }

func isSeal(text string) bool { return sealForm.MatchString(text) }

// IsSealed reports whether content has any seal.
func IsSealed(content map[string]any) bool { return slices.ContainsFunc(stringsIn(content), isSeal) }

// Seal returns content with a seal for each value of a Secret, and for each string, number
// and boolean at the sensitive paths, wherever else it is too.
func Seal(content map[string]any, salt string, sensitive []object.Path) map[string]any {
	hidden := map[any]bool{}
	for _, p := range sensitive {
		eachScalar(p.In(content), kinds.NoRule, func(s scalar) { hidden[s.value] = true })
	}
	content = replaceValues(content, func(v value) string { return v.sealed(salt) })
	if len(hidden) == 0 {
		return content
	}
	return sealScalars(content, salt, func(value any) bool { return hidden[value] })
}

// SealDrift seals refreshed content. If the declaration had sensitive fields, any value
// that it does not show may be a new one of those.
func SealDrift(refreshed, sealed map[string]any, salt string) map[string]any {
	refreshed = Seal(refreshed, salt, nil)
	if !IsSealed(sealed) {
		return refreshed
	}
	public := map[any]bool{}
	eachScalar(sealed, kinds.NoRule, func(s scalar) { public[s.value] = true })
	return sealScalars(refreshed, salt, func(value any) bool { return !public[value] })
}

// sealScalars leaves alone what names the object.
func sealScalars(content map[string]any, salt string, hide func(any) bool) map[string]any {
	ref := object.RefOf(content)
	readable := []any{"", Mask, ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}
	return replaceScalars(content, func(s scalar) any {
		if !hide(s.value) || isSeal(s.text()) || slices.Contains(readable, s.value) {
			return s.value
		}
		return sealOf(Digest(salt, s.hashed()))
	})
}

// Unseal puts back each sealed value that one of the sources has.
func Unseal(content map[string]any, sources ...map[string]any) map[string]any {
	opened := opener{}
	for _, text := range stringsIn(content) {
		if parts := sealForm.FindStringSubmatch(text); parts != nil {
			opened.salts = append(opened.salts, parts[1])
		}
	}
	if len(opened.salts) == 0 {
		return content
	}
	opened.try(sources)
	content = replaceValues(content, func(v value) string {
		if known, ok := opened.secrets[v.text]; ok && v.encoded {
			return known.base64()
		}
		return v.text
	})
	return replaceScalars(content, func(s scalar) any {
		if known, ok := opened.secrets[s.text()]; ok {
			return known.plain()
		}
		if known, ok := opened.others[s.text()]; ok {
			return known
		}
		return s.value
	})
}

// Zeros returns a source for [Unseal] with the values that the server leaves out of a live object.
func Zeros() map[string]any { return map[string]any{"boolean": false, "number": int64(0)} }

// opener has, by their seals, all that a seal may stand for.
type opener struct {
	salts   []string
	secrets map[string]value // Strings, among which a Secret's own values win.
	others  map[string]any
}

func (o *opener) try(sources []map[string]any) {
	o.salts, o.secrets, o.others = slices.Compact(slices.Sorted(slices.Values(o.salts))), map[string]value{}, map[string]any{}
	for _, source := range slices.Backward(sources) {
		eachScalar(source, kinds.RulesOf(object.RefOf(source)), o.addScalar)
		for _, v := range valuesOf(source) {
			o.addString(v)
		}
	}
}

func (o *opener) addString(v value) {
	for _, salt := range o.salts {
		o.secrets[sealOf(Digest(salt, v.plain()))] = v
	}
}

func (o *opener) addScalar(s scalar) {
	if s.text() != "" {
		o.addString(value{text: s.text()})
	}
	if hashed := s.hashed(); hashed != s.text() {
		for _, salt := range o.salts {
			o.others[sealOf(Digest(salt, hashed))] = s.value
		}
	}
}

// value is one that a Secret keeps secret.
type value struct {
	name    string // "data.KEY", also under stringData, or "annotations.KEY".
	text    string
	encoded bool // Whether the text is base64.
}

func (v value) plain() string {
	if decoded, err := base64.StdEncoding.DecodeString(v.text); v.encoded && err == nil {
		return string(decoded)
	}
	return v.text
}

func (v value) base64() string {
	if v.encoded {
		return v.text
	}
	return base64.StdEncoding.EncodeToString([]byte(v.text))
}

func (v value) sealed(salt string) string {
	if v.text == Mask || isSeal(v.text) {
		return v.text
	}
	return sealOf(Digest(salt, v.plain()))
}

func valuesOf(content map[string]any) (all []value) {
	replaceValues(content, func(v value) string {
		all = append(all, v)
		return v.text
	})
	return all
}

// replaceValues returns a Secret with other texts for its values that are not empty, and
// for the annotations that copy or stand for one. Other content is returned as it is.
func replaceValues(content map[string]any, replace func(value) string) map[string]any {
	if !object.RefOf(content).IsSecret() {
		return content
	}
	result := maps.Clone(content)
	for _, section := range []string{"data", "stringData"} {
		entries := maps.Clone(object.Map(content, section))
		for key, entry := range entries {
			if entry != nil && entry != "" {
				v := value{name: "data." + key, text: fmt.Sprint(entry), encoded: section == "data"}
				if text := replace(v); text != v.text {
					entries[key] = text
				}
			}
		}
		if entries != nil {
			result[section] = entries
		}
	}
	annotations := maps.Clone(object.Map(content, "metadata", "annotations"))
	for key := range annotations {
		// Helm's annotations are instructions, which a destroy must be able to read.
		if text := object.String(annotations, key); isStandIn(text) || !strings.HasPrefix(key, "helm.sh/") && CopiesValue(content, text) {
			annotations[key] = replace(value{name: "annotations." + key, text: text})
		}
	}
	if annotations != nil {
		metadata := maps.Clone(object.Map(content, "metadata"))
		metadata["annotations"], result["metadata"] = annotations, metadata
	}
	return result
}

// isStandIn reports whether a text is there in place of a value.
func isStandIn(text string) bool { return text == Mask || isSeal(text) || labelForm.MatchString(text) }

func stringsIn(content any) (all []string) {
	eachScalar(content, kinds.NoRule, func(s scalar) {
		if s.text() != "" {
			all = append(all, s.text())
		}
	})
	return all
}
