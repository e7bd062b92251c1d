package generated

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

var checksum = regexp.MustCompile(`^[0-9a-f]{8,128}$`)

// keepChecksums previews the plan that will follow this apply. A chart that finds its own
// Secret may spell the same Secret differently, such as without quotes, and so give it
// another checksum. If nothing but checksums would change, pins keep those of this apply.
func (r *renderer) keepChecksums(ctx context.Context, final *run) error {
	written := r.lookupsAfter(final)
	if len(written) == 0 {
		return nil
	}
	lookup := func(ctx context.Context, ref object.Ref) (map[string]any, error) {
		if content, ok := written[ref]; ok {
			return content, nil
		}
		return r.reader.read(ctx, ref)
	}
	next, err := Render(ctx, r.execute, Options{Record: r.record.encode(final.calls), Namespace: r.Namespace, Lookup: lookup})
	if err != nil { // The chart may need a field that the server adds.
		return ctx.Err()
	}
	var pins []pin
	for _, f := range differences(next.Objects, final.objects) {
		if !strings.Contains(f.path, "metadata.annotations") || !isChecksum(f.value) || !isChecksum(f.other) {
			return nil
		}
		p := pin{Object: next.Objects[f.at].identity(), Path: f.path}
		p.Rendered, _ = json.Marshal(f.value)
		p.Live, _ = json.Marshal(f.other)
		pins = append(pins, p)
	}
	r.record.Pins = append(r.record.Pins, pins...)
	return nil
}

func isChecksum(value any) bool {
	text, _ := value.(string)
	return checksum.MatchString(text)
}

// lookupsAfter returns what a run's lookups will find once its objects are written, where
// that is a new object or new data.
func (r *renderer) lookupsAfter(a *run) map[object.Ref]map[string]any {
	key := func(ref object.Ref) string {
		ref.Namespace = cmp.Or(ref.Namespace, r.Namespace)
		return ref.Key()
	}
	own := map[string]map[string]any{}
	for _, o := range a.objects {
		own[key(object.RefOf(o.Content))] = o.Content
	}
	written := map[object.Ref]map[string]any{}
	for _, ref := range a.refs {
		switch content, live := own[key(ref)], r.reader.found[ref]; {
		case content == nil:
		case live == nil:
			written[ref] = content
		case !reflect.DeepEqual(live["data"], content["data"]):
			written[ref] = maps.Clone(live)
			written[ref]["data"] = content["data"]
		}
	}
	return written
}
