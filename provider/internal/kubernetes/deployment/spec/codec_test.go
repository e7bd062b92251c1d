package spec

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fill sets every field below v, apart from those that are left out on purpose.
// It knows the API's types and nothing of the schema.
func fill(v reflect.Value) {
	switch target := v.Addr().Interface().(type) {
	case *resource.Quantity:
		*target = resource.MustParse("1Gi")
		return
	case *intstr.IntOrString:
		*target = intstr.FromInt32(80)
		return
	case *metav1.ObjectMeta:
		*target = metav1.ObjectMeta{Labels: map[string]string{"a": "b"}, Annotations: map[string]string{"c": ""}}
		return
	case *[]corev1.VolumeProjection: // The API takes one source an item.
		for i := range reflect.TypeFor[corev1.VolumeProjection]().NumField() {
			*target = append(*target, corev1.VolumeProjection{})
			fill(reflect.ValueOf(&(*target)[i]).Elem().Field(i))
		}
		return
	case *corev1.PodSpec:
		defer func() { target.EphemeralContainers, target.DeprecatedServiceAccount = nil, "" }()
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("key").Convert(v.Type().Key()), element)
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(0o440)
	}
}

func everything(t *testing.T) map[string]any {
	t.Helper()
	var s appsv1.DeploymentSpec
	fill(reflect.ValueOf(&s).Elem())
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestEveryFieldOfTheAPIIsCarried(t *testing.T) {
	want := everything(t)
	got, err := Expand(Flatten(want, cty.NullVal(Type())))
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("error %v\n got %v\nwant %v", err, got, want)
	}
}

func TestAFieldThatCannotBeCarriedIsRefused(t *testing.T) {
	type future struct {
		Ratio float64                     `json:"ratio"`
		When  metav1.Time                 `json:"when"`
		Deep  map[string]corev1.Container `json:"deep"`
		Raw   []byte                      `json:"raw"`
	}
	for goField := range reflect.TypeFor[future]().Fields() {
		f := &field{json: goField.Name, holder: reflect.TypeFor[future]()}
		if err := f.derive(goField.Type); err == nil || !strings.Contains(err.Error(), "future."+goField.Name) {
			t.Errorf("%s: %v", goField.Name, err)
		}
	}
}

func TestEveryOverrideHasItsField(t *testing.T) {
	used := map[string]bool{}
	var visit func(*field)
	visit = func(f *field) {
		if f.holder != nil {
			used[f.key()] = true
		}
		for _, below := range f.fields {
			visit(below)
		}
	}
	visit(spec())
	for key, o := range overrides {
		if used[key] == o.omit {
			t.Errorf("override %s: in the schema is %t", key, used[key])
		}
	}
	for key := range extras {
		if !used[key] {
			t.Errorf("extras of %s have no block", key)
		}
	}
}

func TestStateRoundTripsAndToleratesNewFields(t *testing.T) {
	block := Flatten(everything(t), cty.NullVal(Type()))
	text, err := ctyjson.Marshal(block, Type())
	if err != nil {
		t.Fatal(err)
	}
	for stored, want := range map[string]cty.Value{
		string(text):         block,
		`[{"replicas":"2"}]`: Flatten(map[string]any{"replicas": int64(2)}, cty.NullVal(Type())),
	} {
		var decoded any
		if err := json.Unmarshal([]byte(stored), &decoded); err != nil {
			t.Fatal(err)
		}
		if got, err := FromState(decoded); err != nil || got.Equals(want).False() {
			t.Errorf("%.40s: error %v, or another value", stored, err)
		}
	}
}

func TestFlattenKeepsThePriorSpellingOfWhatIsUnchanged(t *testing.T) {
	var stored any
	if err := json.Unmarshal([]byte(`[{"replicas": "", "template": [{"spec": [{"hostname": "old",
		"topology_spread_constraint": [{"topology_key": "zone"}],
		"volume": [{"name": "v", "projected": [{"default_mode": "00644",
			"sources": [{"secret": [{"name": "a"}, {"name": "b"}]}]}]}]}]}]}]`), &stored); err != nil {
		t.Fatal(err)
	}
	prior, err := FromState(stored)
	if err != nil {
		t.Fatal(err)
	}
	content, err := Expand(prior)
	if err != nil {
		t.Fatal(err)
	}
	pod := content.(map[string]any)["template"].(map[string]any)["spec"].(map[string]any)
	pod["hostname"] = "new"
	before, _ := ctyjson.Marshal(prior, Type())
	after, _ := ctyjson.Marshal(Flatten(content, prior), Type())
	if want := strings.Replace(string(before), `"old"`, `"new"`, 1); string(after) != want {
		t.Errorf(" got %s\nwant %s", after, want)
	}
}
