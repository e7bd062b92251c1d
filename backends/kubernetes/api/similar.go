package api

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// SimilarKind returns the kind that was probably meant by one that the cluster does not
// serve: the same name in other letters, a plural or short name, or the same kind in
// another built-in group. It is zero if the kind is served, or if there is none like it.
func (c *Client) SimilarKind(ctx context.Context, ref object.Ref) (Kind, error) {
	if _, err := c.AnyKind(ctx, ref); !errors.Is(err, ErrNotServed) {
		return Kind{}, err
	}
	groups, err := c.groups(ctx)
	if err != nil {
		return Kind{}, err
	}
	for _, group := range append([]string{ref.Group()}, slices.Sorted(maps.Keys(groups))...) {
		// Many extensions have a kind of one name. So for an extension, another group
		// counts only if the given one is a short form of it.
		if len(groups[group]) == 0 || ref.IsCustom() && !strings.HasPrefix(group+".", ref.Group()+".") {
			continue
		}
		served, _ := c.resources(ctx, groups[group][0]) // A group that is down has no say.
		for _, r := range served {
			if slices.ContainsFunc(append([]string{r.Kind, r.Name}, r.ShortNames...), func(name string) bool { return strings.EqualFold(name, ref.Kind) }) {
				return kindOf(groups[group][0], r), nil
			}
		}
	}
	return Kind{}, ctx.Err()
}
