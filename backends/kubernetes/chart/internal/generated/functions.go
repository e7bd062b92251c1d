package generated

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

var sprigFunctions = sprig.TxtFuncMap()

// drawing lists the template functions whose result differs from call to call.
var drawing = []string{
	"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "randInt", "uuidv4", "shuffle",
	"bcrypt", "htpasswd", "encryptAES", "now", "ago", "genPrivateKey",
	"genCA", "genCAWithKey", "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// Mark returns a template that says when it starts and ends. Its output and its line
// numbers stay the same.
func Mark(name string, text []byte) []byte {
	end := "{{ensureLeave}}"
	if len(text) > 0 && text[len(text)-1] == '{' {
		end = " {{- ensureLeave}}"
	}
	return fmt.Appendf(nil, "{{ensureEnter %q}}%s%s", name, text, end)
}

// call is one call of a drawing function.
type call struct {
	slot
	value
	function string
	args     []any
	isNew    bool // Whether the record lacked it.
}

func hasSlot(calls []*call, s slot) bool {
	return slices.ContainsFunc(calls, func(c *call) bool { return c.slot == s })
}

// calls follows one run of the templates.
type calls struct {
	answer func(*call) (value, error)
	made   []*call // Each slot once.
	// files is a stack. A file that another includes counts from zero again, so that a
	// checksum of a Secret's template sees that Secret's values.
	files []runningFile
}

type runningFile struct {
	name   string
	counts map[string]int
}

// functions returns the template functions that replace Helm's.
func (cs *calls) functions(stopped func() error) template.FuncMap {
	functions := template.FuncMap{
		"ensureEnter": func(name string) (string, error) {
			cs.files = append(cs.files, runningFile{name, map[string]int{}})
			return "", stopped()
		},
		"ensureLeave": func() string {
			cs.files = cs.files[:len(cs.files)-1]
			return ""
		},
		"keys":   sortedKeys,
		"values": sortedValues,
	}
	for _, name := range drawing {
		functions[name] = cs.wrap(name)
	}
	addDates(functions)
	return functions
}

// wrap keeps the types of sprig's function, since its certificate type is private.
func (cs *calls) wrap(name string) any {
	original := reflect.TypeOf(sprigFunctions[name])
	results := []reflect.Type{original.Out(0), reflect.TypeFor[error]()}
	return reflect.MakeFunc(reflect.FuncOf(slices.Collect(original.Ins()), results, false), func(in []reflect.Value) []reflect.Value {
		args := make([]any, len(in))
		for i, arg := range in {
			args[i] = arg.Interface()
		}
		v, err := cs.call(name, args)
		return []reflect.Value{v.as(results[0]), reflect.ValueOf(&err).Elem()}
	}).Interface()
}

func (cs *calls) call(function string, args []any) (value, error) {
	encoded, err := json.Marshal(args)
	if err != nil {
		return value{}, err
	}
	file := cs.files[len(cs.files)-1]
	id := fmt.Sprintf("%s %.12x", function, sha256.Sum256(encoded))
	c := &call{slot: slot{file.name, id, file.counts[id]}, function: function, args: args}
	file.counts[id]++
	if i := slices.IndexFunc(cs.made, func(made *call) bool { return made.slot == c.slot }); i >= 0 {
		return cs.made[i].value, nil
	}
	c.value, err = cs.answer(c)
	cs.made = append(cs.made, c)
	return c.value, err
}

// pair has the fields of sprig's certificate.
type pair struct{ Cert, Key string }

func pairOf(arg any) (p pair, ok bool) {
	if v := reflect.ValueOf(arg); v.IsValid() && v.CanConvert(reflect.TypeFor[pair]()) {
		return v.Convert(reflect.TypeFor[pair]()).Interface().(pair), true
	}
	return pair{}, false
}

func (v value) as(t reflect.Type) reflect.Value {
	switch t {
	case reflect.TypeFor[string]():
		return reflect.ValueOf(v.Text)
	case reflect.TypeFor[int]():
		n, _ := strconv.Atoi(v.Text)
		return reflect.ValueOf(n)
	case reflect.TypeFor[time.Time]():
		at, _ := time.Parse(time.RFC3339Nano, v.Text)
		return reflect.ValueOf(at)
	}
	return reflect.ValueOf(pair{v.Text, v.Key}).Convert(t)
}

// drawForReal calls sprig's own function.
func (c *call) drawForReal() (value, error) {
	function := reflect.ValueOf(sprigFunctions[c.function])
	in := make([]reflect.Value, len(c.args))
	for i, arg := range c.args {
		if in[i] = reflect.ValueOf(arg); arg == nil {
			in[i] = reflect.Zero(function.Type().In(i))
		}
	}
	out := function.Call(in)
	if err, failed := out[len(out)-1].Interface().(error); failed {
		return value{}, err
	}
	result := out[0].Interface()
	if at, ok := result.(time.Time); ok {
		return value{Text: at.UTC().Format(time.RFC3339Nano)}, nil
	}
	if p, ok := pairOf(result); ok {
		return value{p.Cert, p.Key}, nil
	}
	return value{Text: fmt.Sprint(result)}, nil
}

// addDates replaces the functions that read the clock when they are given no time, and
// that would write a replayed time in the zone of each machine that runs Terraform.
func addDates(functions template.FuncMap) {
	now := functions["now"].(func() (time.Time, error))
	inZone := func(layout string, date any, zone string) (text string, err error) {
		switch date.(type) {
		case time.Time, *time.Time, int, int32, int64:
		default:
			date, err = now()
		}
		if at, ok := date.(time.Time); ok && zone == "Local" {
			return at.Format(layout), err
		}
		return sprigFunctions["dateInZone"].(func(string, any, string) string)(layout, date, zone), err
	}
	functions["dateInZone"], functions["date_in_zone"] = inZone, inZone
	functions["date"] = func(layout string, date any) (string, error) { return inZone(layout, date, "Local") }
	functions["htmlDate"] = func(date any) (string, error) { return inZone(time.DateOnly, date, "Local") }
	functions["htmlDateInZone"] = func(date any, zone string) (string, error) { return inZone(time.DateOnly, date, zone) }
}

// sortedKeys and sortedValues replace functions whose order is random.
func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
