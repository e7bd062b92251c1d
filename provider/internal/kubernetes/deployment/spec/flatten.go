package spec

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/hashicorp/go-cty/cty"
	ctyjson "github.com/hashicorp/go-cty/cty/json"
)

// Flatten returns the spec block that declares API content. Wherever the prior
// block already declares the same, it keeps that form. Fields that the schema
// lacks are left out.
func Flatten(content any, prior cty.Value) cty.Value { return spec().flatten(content, prior) }

func (f *field) unset() cty.Value {
	if f.isBlock() {
		return cty.ListValEmpty(f.ty.ElementType())
	}
	return cty.NullVal(f.ty)
}

func (f *field) flatten(content any, prior cty.Value) cty.Value {
	if !prior.IsNull() || !f.isBlock() {
		if declared, err := f.expand(prior, nil); err == nil && reflect.DeepEqual(declared, content) {
			return prior
		}
	}
	items, isList := content.([]any)
	entries, isMap := content.(map[string]any)
	switch {
	case content == nil:
		return f.unset()
	case f.isBlock() && isList:
		return f.flattenBlocks(items, prior)
	case f.isBlock():
		return f.flattenBlocks([]any{content}, prior)
	case isMap && len(entries) == 0:
		return cty.MapValEmpty(f.scalar.ty)
	case isMap:
		values := make(map[string]cty.Value, len(entries))
		for key, entry := range entries {
			values[key] = f.scalar.fromAPI(entry)
		}
		return cty.MapVal(values)
	case isList:
		return f.flattenScalars(items)
	}
	return f.scalar.fromAPI(content)
}

func (f *field) flattenScalars(items []any) cty.Value {
	values := make([]cty.Value, len(items))
	for i, item := range items {
		values[i] = f.scalar.fromAPI(item)
	}
	switch {
	case f.set && len(values) == 0:
		return cty.SetValEmpty(f.scalar.ty)
	case f.set:
		return cty.SetVal(values)
	case len(values) == 0:
		return cty.ListValEmpty(f.scalar.ty)
	}
	return cty.ListVal(values)
}

func (f *field) flattenBlocks(items []any, prior cty.Value) cty.Value {
	if len(items) == 0 {
		return f.unset()
	}
	var priors []cty.Value
	if !prior.IsNull() {
		priors = prior.AsValueSlice()
	}
	named := map[any]cty.Value{}
	for _, p := range priors {
		if p.Type().HasAttribute("name") && !p.GetAttr("name").IsNull() {
			named[p.GetAttr("name").AsString()] = p
		}
	}
	blocks := make([]cty.Value, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		guide, guided := named[fields["name"]]
		if !guided && i < len(priors) {
			guide, guided = priors[i], true
		}
		values := make(map[string]cty.Value, len(f.fields))
		for _, below := range f.fields {
			before := cty.NullVal(below.ty)
			if guided {
				before = guide.GetAttr(below.name)
			}
			values[below.name] = below.flatten(fields[below.json], before)
		}
		blocks[i] = cty.ObjectVal(values)
	}
	return cty.ListVal(blocks)
}

// FromState reads the spec block in a state file's JSON. A field that the schema
// has gained since is unset, so a newer k8s.io/api needs no state upgrade.
func FromState(stored any) (cty.Value, error) { return spec().fromState(stored) }

func (f *field) fromState(stored any) (cty.Value, error) {
	items, _ := stored.([]any)
	if stored == nil || f.isBlock() && len(items) == 0 {
		return f.unset(), nil
	}
	if !f.isBlock() {
		text, err := json.Marshal(stored)
		if err != nil {
			return cty.NilVal, err
		}
		return ctyjson.Unmarshal(text, f.ty)
	}
	blocks := make([]cty.Value, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		values := make(map[string]cty.Value, len(f.fields))
		for _, below := range f.fields {
			var err error
			values[below.name], err = below.fromState(fields[below.name])
			if err != nil {
				return cty.NilVal, fmt.Errorf("%s: %w", below.name, err)
			}
		}
		blocks[i] = cty.ObjectVal(values)
	}
	return cty.ListVal(blocks), nil
}
