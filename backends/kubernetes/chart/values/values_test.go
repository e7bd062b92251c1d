package values_test

import (
	"encoding/json"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/chart/charttest"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
)

func asJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func TestLaterArgumentsWin(t *testing.T) {
	merged, err := values.Merge(values.Arguments{
		Values:       []string{"m: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1}\nl: [1, 2]\nw: [1, 2]", "", "m: {b: 2, c: 2}\nl: [3, 4]"},
		Set:          []values.Set{{Name: "m.c", Value: "3"}, {Name: "m.d", Value: "3"}, {Name: "l[1]", Value: "5", Type: values.String}, {Name: "x.y", Value: "{a: [1]}", Type: values.Literal}},
		SetList:      []values.SetList{{Name: "m.d", Items: []string{"4", "x"}}, {Name: "m.e", Items: []string{"4"}}, {Name: "none"}},
		SetSensitive: []values.Set{{Name: "m.e", Value: "5"}, {Name: "m.f", Value: "5"}},
		SetWriteOnly: []values.Set{{Name: "m.f", Value: "6"}, {Name: "w[0]", Value: "6"}},
	})
	want := `{"l":[3,"5"],"m":{"a":1,"b":2,"c":3,"d":[4,"x"],"e":5,"f":6},"none":[""],"w":[6],"x.y":{"a":[1]}}`
	if got := asJSON(merged); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

// Helm 4.2 adds no item here, but hashicorp/helm 3.1 does.
func TestAnEmptyValueAddsAnItem(t *testing.T) {
	if merged, err := values.Merge(values.Arguments{Set: []values.Set{{Name: "a[0].k"}}}); err != nil || asJSON(merged) != `{"a":[{"k":""}]}` {
		t.Error(merged, err)
	}
}

func TestSetIsReadAsHelmReadsIt(t *testing.T) {
	folder := charttest.New("echo", "1.0.0", charttest.Files{"templates/v.yaml": "v: {{ toJson .Values | toJson }}"}).Folder(t)
	accepted := []string{
		`a=1`, `b=007`, `c=-5`, `d=1.5`, `e=TRUE`, `f=Null`, `g=`, `h=0`, `i=+3`, `j=99999999999999999999`, `k=a=b`, `l=x\,y`, `m\.n.o=1`,
		`p={1,b,false}`, `q={}`, `r=1,s=2,`, `t[2]=x`, `t[0]=y`, `u[0].a=1`, `u[0].b={x}`, `v[1][1]=z`, `w=a\\b`, `x=end\`, `y={a},z=b`,
		`aa=é ü`, `ab=\{x}`, `ac.d=`, `ad[0]=`, `ae[0]=1`, `ae[0].k=v`, `af=a}b`, `ag=1`, `ag=2`, `ah={a\,b,c}`, `u[0].c=`, `aj[0][0]=`,
		`ak[0].a=1`, `al[0].a=,am=1`,
	}
	for flag, as := range map[string]values.Type{"--set": values.Auto, "--set-string": values.String} {
		args := []string{"template", folder}
		var sets []values.Set
		for _, text := range accepted {
			name, value, _ := strings.Cut(text, "=")
			args, sets = append(args, flag, text), append(sets, values.Set{Name: name, Value: value, Type: as})
		}
		out, err := charttest.Helm(t, t.TempDir(), args...)
		var want string
		if _, quoted, _ := strings.Cut(out, "\nv: "); err != nil || json.Unmarshal([]byte(quoted), &want) != nil {
			t.Fatal(out, err)
		}
		if merged, err := values.Merge(values.Arguments{Set: sets}); err != nil || asJSON(merged) != want {
			t.Errorf("%s: %v\n got %s\nHelm %s", flag, err, asJSON(merged), want)
		}
	}
	for _, text := range []string{`a=x,y`, `a={x`, `a[x]=1`, `a[-1]=1`, `a[65537]=1`, `a[0]b=1`, `a=1,a.b=2`, `a=1,a[0]=2`, `a=null,a.b=1`, `a.=1`} {
		name, value, _ := strings.Cut(text, "=")
		_, helmErr := charttest.Helm(t, t.TempDir(), "template", folder, "--set", text)
		if _, err := values.Merge(values.Arguments{Set: []values.Set{{Name: name, Value: value}}}); err == nil || helmErr == nil {
			t.Errorf("%s: got %v, and Helm %v", text, err, helmErr)
		}
	}
}

func TestErrorsQuoteNoValue(t *testing.T) {
	sensitive := func(value string, as values.Type) values.Arguments {
		return values.Arguments{SetSensitive: []values.Set{{Name: "password", Value: value, Type: as}}}
	}
	for want, arguments := range map[string]values.Arguments{
		"values[1] is not a YAML map: check line 2": {Values: []string{"a: 1", "a: 1\nb: hunter2: x"}},
		"values[0] is not a YAML map":               {Values: []string{"a: *hunter2"}},
		"values[2] is not a YAML map":               {Values: []string{"", "", "hunter2"}},
		"a comma starts another":                    sensitive("x,hunter2", ""),
		`must end with "}"`:                         sensitive("{hunter2", values.String),
		"a list index is a number":                  sensitive("x,a[hunter2]=1", ""),
		"not valid YAML":                            sensitive("*hunter2", values.Literal),
		`the type is "text"`:                        sensitive("hunter2", "text"),
		`set_list[0], with the name "a.b"`:          {Values: []string{"a: hunter2"}, SetList: []values.SetList{{Name: "a.b", Items: []string{"hunter2"}}}},
	} {
		if _, err := values.Merge(arguments); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
