package ovh_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
)

// OVHcloud's OpenAPI description of /vrack is not ours to ship. Where a copy
// lies here, the client's requests and the simulator's replies are held to it.
const publishedSchema = "../../../shared/contracts/ovh/vrack.json"

type jsonSchema struct {
	Ref        string `json:"$ref"`
	AllOf      []jsonSchema
	Type       string
	Nullable   bool
	Enum       []any
	Required   []string
	Properties map[string]jsonSchema
	Items      *jsonSchema
}

type payload struct {
	Content map[string]struct{ Schema jsonSchema }
}

type operation struct {
	RequestBody payload
	Responses   map[string]payload
	Actions     []struct{ Name string } `json:"x-iam-actions"`
}

type openAPI struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]jsonSchema }
}

func (api openAPI) find(method, path string) (operation, bool) {
	for template, methods := range api.Paths {
		pattern := "^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "[^/?]+") + "$"
		if op, ok := methods[strings.ToLower(method)]; ok && regexp.MustCompile(pattern).MatchString(path) {
			return op, true
		}
	}
	return operation{}, false
}

// check is strict: a field that is not described is an error, and so is one
// that a reply leaves out.
func (api openAPI) check(p payload, text string, reply bool) error {
	described, ok := p.Content["application/json"]
	if !ok && text == "" {
		return nil
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return api.conforms(described.Schema, value, reply)
}

func (api openAPI) conforms(s jsonSchema, value any, reply bool) (err error) {
	switch {
	case value == nil && s.Nullable:
		return nil
	case s.Ref != "":
		return api.conforms(api.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")], value, reply)
	case len(s.AllOf) > 0:
		return api.conforms(s.AllOf[0], value, reply)
	}
	actual := "null"
	switch value := value.(type) {
	case string:
		actual = "string"
		if s.Enum != nil && !slices.Contains(s.Enum, any(value)) {
			err = fmt.Errorf("%q is not one of %v", value, s.Enum)
		}
	case float64:
		actual = "integer"
	case []any:
		actual = "array"
		if s.Items != nil {
			for _, item := range value {
				err = errors.Join(err, api.conforms(*s.Items, item, reply))
			}
		}
	case map[string]any:
		actual = "object"
		for name, field := range value {
			err = errors.Join(err, api.conforms(s.Properties[name], field, reply))
		}
		for name := range s.Properties {
			if _, ok := value[name]; !ok && (reply || slices.Contains(s.Required, name)) {
				err = errors.Join(err, fmt.Errorf("%s is missing", name))
			}
		}
	}
	if actual != s.Type {
		return fmt.Errorf("%v is of type %s, not %q", value, actual, s.Type)
	}
	return err
}

func TestTrafficMatchesThePublishedSchema(t *testing.T) {
	var traffic []ovhtest.Request
	inWorld(t, ovhtest.Options{TaskDuration: 10 * time.Second, KeepFinished: time.Minute}, func(w *world) {
		w.ifExists, w.region = adopt.TakeOver, ovhtest.DefaultRegion
		for _, ref := range everyKind {
			w.Attach(other, member(ref))
			w.ensure(ref, adopt.Adopted)
			if refs, err := w.client.Members(w.t.Context(), vrack, ref.Kind); err != nil || !slices.Equal(refs, []ovh.Ref{ref}) {
				w.t.Errorf("listed %v, %v", refs, err)
			}
			w.remove(ref)
		}
		traffic = w.Requests()
	})

	content, err := os.ReadFile(publishedSchema)
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("there is no copy of the published schema, so the traffic was not compared with it")
	}
	var api openAPI
	if err := errors.Join(err, json.Unmarshal(content, &api)); err != nil {
		t.Fatal(err)
	}
	elsewhere := regexp.MustCompile(`^/(auth/time|cloud/project/[^/]+/vrack|dedicated/server/virtualNetworkInterface/[^/]+)$`)
	seen := map[ovhtest.Request]bool{}
	for _, r := range traffic {
		if seen[r] || elsewhere.MatchString(r.Path) {
			continue
		}
		seen[r] = true
		op, ok := api.find(r.Method, r.Path)
		if !ok {
			t.Fatalf("%s %s is not a route", r.Method, r.Path)
		}
		err := api.check(op.RequestBody, r.Body, false)
		if r.Status == http.StatusOK {
			err = errors.Join(err, api.check(op.Responses["200"], r.Reply, true))
		}
		if err != nil {
			t.Errorf("%+v: %v", r, err)
		}
	}
	for _, ref := range everyKind {
		checkIAMActions(t, api, ref)
	}
}

// checkIAMActions requires the simulator to demand each action that the schema lists.
func checkIAMActions(t *testing.T, api openAPI, ref ovh.Ref) {
	t.Helper()
	kindPath := "/vrack/v/" + string(ref.Kind)
	for _, route := range [][2]string{{"GET", "/vrack/v/task"}, {"GET", kindPath}, {"POST", kindPath}, {"DELETE", kindPath + "/m"}} {
		op, _ := api.find(route[0], route[1])
		if len(op.Actions) == 0 {
			t.Errorf("%s has no IAM action", route)
		}
		for _, action := range op.Actions {
			inWorld(t, ovhtest.Options{}, func(w *world) {
				w.Deny(action.Name)
				expectIs(w.t, errors.Join(w.create(ref), w.destroy(ref)), ovh.ErrDenied, action.Name)
			})
		}
	}
}
