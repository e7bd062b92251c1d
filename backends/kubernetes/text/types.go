package text

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apijson "k8s.io/apimachinery/third_party/forked/golang/json"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// knownKinds have their types checked here, because the server's message for a
// wrong type names no key, and may quote a Secret's value. Of other kinds only the
// metadata is checked. Which fields exist is left to the server, which may be newer.
var knownKinds = map[string]reflect.Type{
	"v1 ConfigMap":                   reflect.TypeFor[corev1.ConfigMap](),
	"v1 PersistentVolume":            reflect.TypeFor[corev1.PersistentVolume](),
	"v1 PersistentVolumeClaim":       reflect.TypeFor[corev1.PersistentVolumeClaim](),
	"v1 Pod":                         reflect.TypeFor[corev1.Pod](),
	"v1 Secret":                      reflect.TypeFor[corev1.Secret](),
	"v1 Service":                     reflect.TypeFor[corev1.Service](),
	"v1 ServiceAccount":              reflect.TypeFor[corev1.ServiceAccount](),
	"apps/v1 DaemonSet":              reflect.TypeFor[appsv1.DaemonSet](),
	"apps/v1 Deployment":             reflect.TypeFor[appsv1.Deployment](),
	"apps/v1 StatefulSet":            reflect.TypeFor[appsv1.StatefulSet](),
	"batch/v1 CronJob":               reflect.TypeFor[batchv1.CronJob](),
	"batch/v1 Job":                   reflect.TypeFor[batchv1.Job](),
	"storage.k8s.io/v1 StorageClass": reflect.TypeFor[storagev1.StorageClass](),
}

const (
	aString  = "a string"
	aNumber  = "a number"
	aBoolean = "a boolean"
	aList    = "a list"
	aMapping = "a mapping"
	nothing  = "null"
)

func describe(value any) string {
	switch value.(type) {
	case nil:
		return nothing
	case string:
		return aString
	case bool:
		return aBoolean
	case []any:
		return aList
	case map[string]any:
		return aMapping
	}
	return aNumber
}

func wrongType(path string, value any, want string) error {
	have, remedy := describe(value), ""
	switch {
	case have == nothing && want == aString:
		remedy = `: write "" or remove it`
	case want == aString:
		remedy = ": put it in quotes"
	case have == aString && (want == aNumber || want == aBoolean) && json.Valid(fmt.Append(nil, value)):
		remedy = ": write it without quotes"
	}
	return fmt.Errorf("%s is %s where %s is needed%s", path, have, want, remedy)
}

// fitTypes compares an object with the API's type for it, and returns the first
// mistake. In a map of strings, such as labels, it makes a key with no value "", as
// Helm and kubectl do.
func fitTypes(d document, ref object.Ref) error {
	t, known := knownKinds[ref.APIVersion+" "+ref.Kind]
	if !known {
		t = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	return fit(d.root, d.value, t, "", d.root.Line)
}

// fit is fitTypes for a node that means value.
func fit(n *yaml.Node, value any, t reflect.Type, path string, line int) (mistake error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	want := expected(t)
	if want == "" || path == "status" {
		return nil
	}
	if describe(value) != want {
		return errorAt(line, "%w", wrongType(path, value, want))
	}
	switch v := value.(type) {
	case string:
		if t.Kind() == reflect.Slice && !isBase64(v) {
			return errorAt(line, "%s is not base64; put plain text under stringData", path)
		}
	case []any:
		for i, item := range n.Content {
			mistake = cmp.Or(mistake, fit(item, v[i], t.Elem(), fmt.Sprintf("%s[%d]", path, i), item.Line))
		}
	case map[string]any:
		for key, below := range entries(n) {
			if t.Kind() == reflect.Map {
				mistake = cmp.Or(mistake, fitEntry(n, key, below, v, t.Elem(), path))
			} else if field, _, _, err := apijson.LookupPatchMetadataForStruct(t, key.Value); err == nil && v[key.Value] != nil {
				mistake = cmp.Or(mistake, fit(below, v[key.Value], field, strings.TrimPrefix(path+"."+key.Value, "."), key.Line))
			}
		}
	}
	return mistake
}

// fitEntry is fit for one entry of a map. The word null stays a mistake there: to
// some tools it is "", and to others it removes the key.
func fitEntry(mapping, key, value *yaml.Node, fields map[string]any, t reflect.Type, path string) error {
	switch isEmpty := value.Tag == "!!null" && value.Value == ""; {
	case isEmpty && mapping.Style == yaml.FlowStyle:
		return errorAt(key.Line, "a key in %s has no value; if a value has a comma in it, put that value in quotes", path)
	case isEmpty && gluedComment.MatchString(key.LineComment+value.LineComment):
		return errorAt(key.Line, "a key in %s has only a comment; if the value starts with #, put it in quotes", path)
	case isEmpty && expected(t) == aString:
		fields[key.Value] = ""
	}
	name := "a value in " + path // A key with no quotes may be the rest of a value that lacks them.
	if key.Style == yaml.DoubleQuotedStyle {
		name = path + "." + key.Value
	}
	return fit(value, fields[key.Value], t, name, key.Line)
}

var gluedComment = regexp.MustCompile(`^#\S`)

func isBase64(text string) bool {
	_, err := base64.StdEncoding.DecodeString(text)
	return err == nil
}

// expected returns "" for a type with several forms, such as a quantity.
func expected(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.String, kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return aString
	case kind == reflect.Bool:
		return aBoolean
	case kind == reflect.Int32, kind == reflect.Int64:
		return aNumber
	case kind == reflect.Slice:
		return aList
	case kind == reflect.Map, kind == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return aMapping
	}
	return ""
}
