package bundle

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Under [Config.RestartOnChange], a pod template declares a digest of the member ConfigMaps
// and Secrets that it uses. An edit of one is then an edit of the workload, like any other.

const digestAnnotation = "terraform-provider-ensure/config-digest"

// addConfigDigests leaves hooks alone, since they run by their own rules. Documents that are
// kept from the last apply get the digests of that apply, since their values are sealed.
func addConfigDigests(members []*declaration, state State, kept bool) {
	byKey := make(map[string]*declaration, len(members))
	for _, d := range members {
		byKey[d.ref.Key()] = d
	}
	for key, d := range byKey {
		template := kinds.TemplatePath(d.ref)
		if template == nil || d.hook != nil {
			continue
		}
		used, unknown := map[string]any{}, false
		for _, ref := range kinds.ConfigUsedBy(object.Map(object.Map(d.content, template...), "spec"), d.ref.Namespace) {
			if source := byKey[ref.Key()]; source != nil {
				used[ref.Key()], unknown = source.values(), unknown || len(source.unknown) > 0
			}
		}
		switch applied := state.Members[key].ConfigDigest; {
		case kept && applied != "":
			d.configDigest = applied
		case len(used) > 0:
			if d.configDigest = saltedDigest(state.Salt, used); unknown && d.configDigest != applied {
				d.configDigest = knownAfterApply
			}
		default:
			continue
		}
		d.undigested, d.content = d.content, runtime.DeepCopyJSON(d.content)
		path := slices.Concat(template, []string{"metadata", "annotations", digestAnnotation})
		_ = unstructured.SetNestedField(d.content, d.configDigest, path...) // The server refuses a template of another form.
	}
}

// withoutDigest returns content that is the same in every bundle that declares it alike.
func (d *declaration) withoutDigest() map[string]any {
	if d.undigested != nil {
		return d.undigested
	}
	return d.content
}

// values returns what pods read of a ConfigMap or Secret. A create-only value is left out,
// since an edit of it changes nothing in the cluster.
func (d *declaration) values() map[string]any {
	content, values := secret.FoldStringData(d.content), map[string]any{}
	for _, section := range []string{"data", "binaryData"} {
		entries := maps.Clone(object.Map(content, section))
		for _, p := range d.settings.CreateOnly {
			switch steps := secret.Steps(d.ref, p); {
			case steps[0].Field != section:
			case len(steps) == 1:
				clear(entries)
			default:
				delete(entries, steps[1].Field)
			}
		}
		maps.Copy(values, entries)
	}
	return values
}

// saltedDigest keeps those who may read a pod from guessing a short password. The salt is
// only in the state.
func saltedDigest(salt string, values any) string {
	if salt == "" { // Nothing is written without one.
		return knownAfterApply
	}
	hash := hmac.New(sha256.New, []byte(salt))
	_ = json.NewEncoder(hash).Encode(values) // They were decoded from JSON.
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
