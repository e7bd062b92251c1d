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

	"terraform-provider-ensure/backends/kubernetes/object"
)

// State keeps content sealed: each secret value is replaced by a seal, which holds its
// salted hash. Whoever has the value again, in the configuration or in the live object,
// can put it back. A seal that is left stands for a value that has changed.

// ErrSealed refuses to write content whose values could not all be put back.
var ErrSealed = errors.New("the state does not keep its secret values, and ignore_changes hides the configuration. " +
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

// Seal returns content with a seal for each value of a Secret, and for each string at
// the sensitive paths.
func Seal(content map[string]any, salt string, sensitive []object.Path) map[string]any {
	hidden := map[string]bool{}
	for _, p := range sensitive {
		for _, text := range stringsIn(p.In(content)) {
			hidden[text] = true
		}
	}
	content = replaceValues(content, func(v value) string { return v.sealed(salt) })
	if len(hidden) == 0 {
		return content
	}
	return sealStrings(content, salt, func(text string) bool { return hidden[text] })
}

// SealDrift seals refreshed content. If the declaration had sensitive fields, any string
// that it does not show may be a new value of one.
func SealDrift(refreshed, sealed map[string]any, salt string) map[string]any {
	refreshed = Seal(refreshed, salt, nil)
	if !IsSealed(sealed) {
		return refreshed
	}
	public := map[string]bool{}
	for _, text := range stringsIn(sealed) {
		public[text] = true
	}
	return sealStrings(refreshed, salt, func(text string) bool { return !public[text] })
}

// sealStrings leaves alone what names the object.
func sealStrings(content map[string]any, salt string, hide func(string) bool) map[string]any {
	ref := object.RefOf(content)
	return replaceStrings(content, func(text string) string {
		if !hide(text) || isSeal(text) || slices.Contains([]string{"", Mask, ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}, text) {
			return text
		}
		return sealOf(Digest(salt, text))
	})
}

// Unseal puts back each sealed value that one of the sources has.
func Unseal(content map[string]any, sources ...map[string]any) map[string]any {
	salts := map[string]bool{}
	for _, text := range stringsIn(content) {
		if parts := sealForm.FindStringSubmatch(text); parts != nil {
			salts[parts[1]] = true
		}
	}
	if len(salts) == 0 {
		return content
	}
	found := map[string]value{}
	for _, source := range slices.Backward(sources) {
		for _, v := range candidatesIn(source) {
			for salt := range salts {
				found[sealOf(Digest(salt, v.plain()))] = v
			}
		}
	}
	content = replaceValues(content, func(v value) string {
		if known, ok := found[v.text]; ok && v.encoded {
			return known.base64()
		}
		return v.text
	})
	return replaceStrings(content, func(text string) string {
		if known, ok := found[text]; ok {
			return known.plain()
		}
		return text
	})
}

// candidatesIn returns all that a seal may stand for. A Secret's own values come last.
func candidatesIn(source map[string]any) []value {
	var all []value
	for _, text := range stringsIn(source) {
		all = append(all, value{text: text})
	}
	return append(all, valuesOf(source)...)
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
	var collect func(any)
	collect = func(content any) {
		switch v := content.(type) {
		case string:
			all = append(all, v)
		case []any:
			for _, item := range v {
				collect(item)
			}
		case map[string]any:
			for _, field := range v {
				collect(field)
			}
		}
	}
	collect(content)
	return all
}

func replaceStrings(content map[string]any, replace func(string) string) map[string]any {
	result := maps.Clone(content)
	for name, field := range content {
		result[name] = replaceStringsIn(field, replace)
	}
	return result
}

func replaceStringsIn(content any, replace func(string) string) any {
	switch v := content.(type) {
	case string:
		return replace(v)
	case map[string]any:
		return replaceStrings(v, replace)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = replaceStringsIn(item, replace)
		}
		return items
	}
	return content
}
