package text

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

func checkTypes(o manifest) error {
	ref := object.RefOf(o.whole)
	t, known := knownKinds[ref.APIVersion+" "+ref.Kind]
	if !known {
		t = reflect.TypeFor[metav1.PartialObjectMetadata]()
	}
	fields := maps.Clone(o.whole)
	delete(fields, "status")
	return check(o.root, fields, t, "", o.root.Line)
}

// check compares a node, which decodes to value, with the API's type for it.
func check(n *yaml.Node, value any, t reflect.Type, path string, line int) error {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	want := expected(t)
	switch {
	case want == "":
		return nil
	case describe(value) != want:
		return errorAt(line, "%w", wrongType(path, value, want))
	case want == aString && t.Kind() == reflect.Slice:
		text, _ := value.(string)
		if _, err := base64.StdEncoding.DecodeString(text); err != nil {
			return errorAt(line, "%s is not base64; put plain text under stringData", path)
		}
	case want == aList:
		items, _ := value.([]any)
		for i, item := range items {
			if err := check(n.Content[i], item, t.Elem(), fmt.Sprintf("%s[%d]", path, i), n.Content[i].Line); err != nil {
				return err
			}
		}
	case want == aMapping:
		fields, _ := value.(map[string]any)
		return checkFields(n, fields, t, path)
	}
	return nil
}

func checkFields(n *yaml.Node, fields map[string]any, t reflect.Type, path string) error {
	for key, below := range entries(n) {
		var of reflect.Type
		switch value := fields[key.Value]; {
		case t.Kind() == reflect.Struct && value != nil:
			of = fieldsOf(t)[key.Value]
		case t.Kind() == reflect.Map && (value != nil || below.ShortTag() == "!!null"):
			of = t.Elem() // To some tools a null here is "", and to others it removes the key.
		}
		if of == nil {
			continue
		}
		if n.Style == yaml.FlowStyle && below.Tag == "!!null" && below.Value == "" {
			return errorAt(key.Line, "a key in %s has no value; if a value has a comma in it, put that value in quotes", path)
		}
		name := strings.TrimPrefix(path+"."+key.Value, ".")
		if t.Kind() == reflect.Map && key.Style != yaml.DoubleQuotedStyle {
			name = "a value in " + path // The key may be the rest of a value that lacks quotes.
		}
		if err := check(below, fields[key.Value], of, name, key.Line); err != nil {
			return err
		}
	}
	return nil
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

var fieldsByType sync.Map

// fieldsOf returns a struct's fields by their names in JSON.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	stored, _ := fieldsByType.Load(t)
	fields, ok := stored.(map[string]reflect.Type)
	if ok {
		return fields
	}
	fields = map[string]reflect.Type{}
	for f := range t.Fields() {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			fields[name] = f.Type
		} else if f.Anonymous {
			maps.Copy(fields, fieldsOf(f.Type))
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
