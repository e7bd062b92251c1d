package kubernetes

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// maskedValue stands, in a [Drift], for a Secret's value that someone changed.
const maskedValue = "(changed outside Terraform)"

// withoutStringData folds a Secret's stringData into its data, as the server
// does. Everything else in this package then sees only data.
func withoutStringData(ref Ref, content map[string]any) map[string]any {
	plain, ok := content["stringData"].(map[string]any)
	if !ok || !ref.IsSecret() {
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

// stepsFor reads a Secret's stringData.k as data.k.
func stepsFor(ref Ref, p Path) []object.Step {
	steps := object.Steps(p)
	if ref.IsSecret() && len(steps) > 0 && steps[0].Field == "stringData" {
		steps[0].Field = "data"
	}
	return steps
}

// maskSecret gives a Secret's drift the spelling of its declaration, with a mask
// in place of each changed value.
func maskSecret(ref Ref, declared, drifted map[string]any) map[string]any {
	if !ref.IsSecret() {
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
		case ref.IsSecret() && strings.HasPrefix(path, "data"):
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
func (t *Target) scrubber(contents ...map[string]any) redact.Redactor {
	var secrets []string
	public := []string{t.ref.Namespace, t.ref.Name}
	for _, content := range contents {
		secrets = append(secrets, secretsIn(t.ref, "", content)...)
		for _, list := range []string{"initContainers", "containers"} {
			containers, _, _ := unstructured.NestedFieldNoCopy(content, "spec", "template", "spec", list)
			for _, c := range object.MapsIn(containers) {
				public = append(public, object.String(c, "name"), object.String(c, "image"))
			}
		}
	}
	names := strings.Join(public, " ")
	return redact.New(slices.DeleteFunc(secrets, func(secret string) bool { return strings.Contains(names, secret) })...)
}
