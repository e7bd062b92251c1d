package spec

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// Expand returns the API content that a spec block declares: nil if there is no
// block, and object.Unknown wherever a value is. An error is a cty.PathError.
func Expand(block cty.Value) (any, error) {
	return spec().expand(block, cty.GetAttrPath("spec"))
}

// expand returns nil for a field that is unset.
func (f *field) expand(v cty.Value, path cty.Path) (content any, err error) {
	switch {
	case !v.IsKnown():
		return object.Unknown{}, nil
	case v.IsNull(), f.isBlock() && v.LengthInt() == 0:
		return f.fallback, nil
	case f.refusal != "":
		return nil, path.NewErrorf("%s cannot be set: %s", f.name, f.refusal)
	case f.holder == nil:
		return f.fallback, nil
	case f.isBlock():
		return f.expandBlocks(v.AsValueSlice(), path)
	case f.ty.IsMapType():
		entries := map[string]any{}
		for key, element := range v.AsValueMap() {
			entries[key], err = f.expandScalar(element, path.IndexString(key))
			if err != nil {
				return nil, err
			}
			if entries[key] == nil {
				delete(entries, key)
			}
		}
		return entries, nil
	case f.ty.IsCollectionType():
		items := []any{}
		for _, element := range v.AsValueSlice() {
			item, err := f.expandScalar(element, path)
			if err != nil {
				return nil, err
			}
			if item == nil {
				return nil, path.NewErrorf("%s cannot hold a null", f.name)
			}
			items = append(items, item)
		}
		return items, nil
	}
	return f.expandScalar(v, path)
}

func (f *field) expandScalar(v cty.Value, path cty.Path) (content any, err error) {
	if !v.IsKnown() {
		return object.Unknown{}, nil
	}
	if !v.IsNull() {
		content, err = f.scalar.toAPI(v)
		if err != nil {
			return nil, path.NewErrorf("%s is invalid: %s", f.name, err)
		}
	}
	return content, nil
}

func (f *field) expandBlocks(blocks []cty.Value, path cty.Path) (any, error) {
	if len(blocks) > 1 && !f.isList && !f.repeats {
		return nil, path.NewErrorf("there can be only one %s block", f.name)
	}
	var items []any
	for i, block := range blocks {
		if !block.IsKnown() {
			return object.Unknown{}, nil
		}
		item := map[string]any{}
		for _, below := range f.fields {
			if block.IsNull() {
				break
			}
			value := block.GetAttr(below.name)
			if value.IsNull() && below.fallback == nil {
				continue
			}
			content, err := below.expand(value, path.IndexInt(i).GetAttr(below.name))
			if err != nil {
				return nil, err
			}
			if content != nil && below.holder != nil {
				item[below.json] = content
			}
		}
		items = append(items, f.spread(item)...)
	}
	if f.isList || f.repeats {
		return items, nil
	}
	return items[0], nil
}

// spread makes a list item of each field of a block that has repeating ones. That
// is a projected volume's sources, where the API takes one source an item. The
// order is that of hashicorp/kubernetes, so that a move restarts nothing.
func (f *field) spread(item map[string]any) []any {
	if len(item) == 0 || !slices.ContainsFunc(f.fields, func(below *field) bool { return below.repeats }) {
		return []any{item}
	}
	var items []any
	for _, below := range slices.SortedStableFunc(slices.Values(f.fields), repeatingFirst) {
		repeated, ok := item[below.json].([]any)
		if !ok && item[below.json] != nil {
			repeated = []any{item[below.json]}
		}
		for _, source := range repeated {
			items = append(items, map[string]any{below.json: source})
		}
	}
	return items
}

func repeatingFirst(a, b *field) int {
	rank := map[bool]int{false: 1}
	return rank[a.repeats] - rank[b.repeats]
}
