package bundle

import (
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
		d.Content, d.Sensitive = secret.Seal(d.Content, salt, d.Sensitive), nil
		documents = append(documents, d)
	}
	return documents
}

// isSensitive reports whether no message may quote the member, even under ShowValues.
func (m *member) isSensitive() bool {
	return m.wanted != nil && len(m.wanted.sensitive) > 0 || m.applied != nil && secret.IsSealed(m.applied.content)
}
