package generated

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// podAnnotation matches the fields that charts change in order to restart pods.
var podAnnotation = regexp.MustCompile(`\.template\.metadata\.annotations[.\[]`)

// keepLiveFields applies the record's pins, and adds one for each of some fields that
// would otherwise change.
func (r *renderer) keepLiveFields(ctx context.Context, final *run, fields []field) error {
	rendered := make([]Object, len(final.objects)) // A pin may change a name.
	for at, o := range final.objects {
		rendered[at] = Object{Template: o.Template, Content: runtime.DeepCopyJSON(o.Content)}
	}
	apply := func(p pin, at int) bool {
		o := &final.objects[at]
		path, holds := p.apply(*o)
		if holds && !hasPath(o.Kept, path.String()) {
			o.Kept = append(o.Kept, path)
		}
		return holds
	}
	for _, p := range r.record.Pins {
		for at, o := range rendered {
			if o.identity() == p.Object {
				apply(p, at)
			}
		}
	}
	for _, f := range fields {
		if f.at >= len(rendered) || !r.AsInstalled && podAnnotation.MatchString(f.path) {
			continue
		}
		content, err := r.live(ctx, rendered, f.at, fields)
		if err != nil {
			return err
		}
		now, live := f.parsed().In(final.objects[f.at].Content), f.parsed().In(content)
		if now == nil || live == nil || live == "" || reflect.DeepEqual(now, live) {
			continue
		}
		if p := newPin(rendered[f.at], f, now, live, r.mayBeGenerated); apply(p, f.at) {
			r.record.Pins = append(r.record.Pins, p)
		}
	}
	return nil
}

// mayBeGenerated reports whether a live text could hold a generated value. With no record, any could.
func (r *renderer) mayBeGenerated(text string) bool {
	return len(r.Record) == 0 || slices.ContainsFunc(r.record.texts(), func(known string) bool {
		return slices.ContainsFunc(forms(known), func(form string) bool { return strings.Contains(text, form) })
	})
}

func hasPath(paths []object.Path, path string) bool {
	return slices.ContainsFunc(paths, func(p object.Path) bool { return p.String() == path })
}

var wholeHash = regexp.MustCompile(`^[0-9a-f]{32,128}$`)

// describe fills in the lists of each object.
func (r *renderer) describe(final *run, sensitive, unknown []field) {
	ours := r.record.certificates()
	for _, f := range slices.Concat(sensitive, unknown) {
		o, path := &final.objects[f.at], f.parsed()
		if hasPath(o.Sensitive, f.path) {
			continue
		}
		o.Sensitive = append(o.Sensitive, path)
		for _, text := range layers(path.In(o.Content)) {
			if wholeHash.MatchString(text) {
				r.hidden = append(r.hidden, text)
			}
			for _, certificate := range certificatesIn(text) {
				if slices.ContainsFunc(ours, certificate.Equal) {
					o.Expiries = append(o.Expiries, Expiry{path, certificate.NotAfter})
				}
			}
		}
	}
	for _, f := range unknown {
		if o := &final.objects[f.at]; !r.AsInstalled || !hasPath(o.Kept, f.path) {
			o.Unknown = append(o.Unknown, f.parsed())
		}
	}
}

// texts returns every value that the record holds.
func (r *record) texts() (texts []string) {
	for _, d := range r.Draws {
		texts = append(texts, d.Text, d.Key)
	}
	for _, p := range r.Pins {
		var whole string
		_ = json.Unmarshal(p.Live, &whole) // A number is no secret.
		texts = slices.Concat(texts, layers(whole), slices.Collect(maps.Values(p.Words)), slices.Collect(maps.Values(p.Parts)))
	}
	return texts
}

func (r *record) certificates() (found []*x509.Certificate) {
	for _, text := range r.texts() {
		found = append(found, certificatesIn(text)...)
	}
	return found
}

func (r *renderer) secrets() (secrets []string) {
	for _, text := range append(r.record.texts(), r.hidden...) {
		if text != "" {
			secrets = append(secrets, text, encode(text))
		}
	}
	slices.Sort(secrets)
	return slices.Compact(secrets)
}
