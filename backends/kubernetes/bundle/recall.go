package bundle

import (
	"maps"
	"reflect"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// The state keeps the documents of the last apply, sealed. A refresh, a destroy and the
// next plan go by those, wherever the documents came from.

// recalled returns the bundle with the documents that the state keeps in Applied, and in
// Config too if that asks for them.
func (b Bundle) recalled() Bundle {
	if b.State.Documents != nil {
		b.Applied.Documents = b.State.Documents
	}
	if !b.Config.KeepDocuments {
		return b
	}
	name := func(d Document) [2]string {
		ref := object.RefOf(d.Content)
		return [2]string{ref.Kind, ref.Name}
	}
	sources := map[[2]string][]map[string]any{}
	for _, d := range b.Config.Documents {
		sources[name(d)] = append(sources[name(d)], d.Content)
	}
	b.Config.Documents = slices.Clone(b.Applied.Documents)
	for i, d := range b.Config.Documents {
		b.Config.Documents[i].Content = secret.Unseal(d.Content, sources[name(d)]...)
	}
	return b
}

// asApplied returns the bundle for an operation that has no configuration.
func (b Bundle) asApplied() Bundle {
	b.Config.Documents, b.Config.KeepDocuments = nil, true
	return b.recalled()
}

// sealedDocuments returns what the state keeps of the wanted documents.
func (b Bundle) sealedDocuments(salt string) []Document {
	var documents []Document
	for _, d := range b.recalled().Config.Documents {
		d.Content, d.Sensitive = secret.Seal(d.Content, salt, append(longValues(d.Content), d.Sensitive...)), nil
		documents = append(documents, d)
	}
	return documents
}

// longValues names the values of a ConfigMap that are sealed only to keep the state small.
// Terraform needs some twenty times a state's size in memory, and a hash shows drift as well.
func longValues(content map[string]any) (paths []object.Path) {
	const longest = 64 << 10
	if !object.RefOf(content).Is("", "ConfigMap") {
		return nil
	}
	for _, section := range []string{"data", "binaryData"} {
		for key := range object.Map(content, section) {
			if len(object.String(content, section, key)) > longest {
				path, _ := object.ParsePath(section + object.FieldStep(key)) // A step is always valid.
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// refreshed returns the applied content as the last refresh found it.
func (m *member) refreshed() map[string]any { return merged(m.applied.content, m.state.Refreshed) }

// difference returns the patch that [merged] needs to turn before into after.
func difference(before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for name := range before {
		patch[name] = nil
	}
	for name, now := range after {
		was, wasMap := before[name].(map[string]any)
		fields, isMap := now.(map[string]any)
		switch {
		case reflect.DeepEqual(before[name], now):
			delete(patch, name)
		case wasMap && isMap:
			patch[name] = difference(was, fields)
		default:
			patch[name] = now
		}
	}
	return patch
}

// merged applies a JSON merge patch. The result shares all that stays with content.
func merged(content, patch map[string]any) map[string]any {
	result := maps.Clone(content)
	for name, value := range patch {
		was, wasMap := content[name].(map[string]any)
		fields, isMap := value.(map[string]any)
		switch {
		case value == nil:
			delete(result, name)
		case wasMap && isMap:
			result[name] = merged(was, fields)
		default:
			result[name] = value
		}
	}
	return result
}

// isSensitive reports whether no message may quote the member, even under ShowValues.
func (m *member) isSensitive() bool {
	return m.wanted != nil && len(m.wanted.sensitive) > 0 || m.applied != nil && secret.IsSealed(m.applied.content)
}
