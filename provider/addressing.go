package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
)

// addressing is how a resource type's objects are named. Import, identity, moved
// and query all come down to an ID, from which Read fills in the rest.
type addressing struct {
	// parse reads an ID in any accepted spelling, contacting nothing. Its error
	// gives the expected form.
	parse func(id string) (address, error)
	// resolve, if set, first completes an import ID that only the backend can. It
	// must not use the session for a canonical ID, which is what a move brings.
	resolve func(ctx context.Context, s *session, id string) (string, error)

	// identity is the schema of the resource identity. Its attributes are strings.
	identity map[string]*schema.Schema
	// idOf returns the ID for an identity.
	idOf func(ctx context.Context, s *session, identity map[string]string) (string, error)

	// moves holds, by type name, how to get the ID from the JSON state of another
	// provider's resource. The provider is not configured then.
	moves map[string]func(state []byte) (id string, err error)

	// listFilters is the schema of a list block's config.
	listFilters map[string]*schema.Schema
	// list returns the ID of every object that passes the filters.
	list func(ctx context.Context, s *session, filters cty.Value) ([]string, error)
}

// address is what an ID says.
type address struct {
	id         string // In its canonical spelling.
	identity   map[string]string
	attributes map[string]any // What an import sets before the first Read.
}

func (a addressing) identitySchema() *schema.ResourceIdentity {
	return &schema.ResourceIdentity{SchemaFunc: func() map[string]*schema.Schema { return a.identity }}
}

// setID records the ID and, with it, the identity: a state with one and not the
// other fails every later plan.
func (a addressing) setID(d *schema.ResourceData, id string) error {
	d.SetId(id)
	addr, err := a.parse(id)
	if err != nil {
		return err
	}
	identity, err := d.Identity()
	if err != nil {
		return err
	}
	for key, value := range addr.identity {
		err = errors.Join(err, identity.Set(key, value))
	}
	return err
}

// importState is every resource's importer. It writes nothing.
func (a addressing) importState(ctx context.Context, d *schema.ResourceData, meta any) ([]*schema.ResourceData, error) {
	s, _ := meta.(*session)
	id := d.Id()
	if id == "" {
		identity, err := d.Identity()
		if err != nil {
			return nil, err
		}
		given := map[string]string{}
		for key := range a.identity {
			given[key], _ = identity.Get(key).(string)
		}
		if id, err = a.idOf(ctx, s, given); err != nil {
			return nil, fmt.Errorf("cannot import by identity: %w", err)
		}
	} else if a.resolve != nil {
		var err error
		if id, err = a.resolve(ctx, s, id); err != nil {
			return nil, fmt.Errorf("cannot import: %w", err)
		}
	}
	addr, err := a.parse(id)
	if err != nil {
		return nil, fmt.Errorf("cannot import: %w", err)
	}
	return []*schema.ResourceData{d}, errors.Join(
		a.setID(d, addr.id), setAll(d, addr.attributes), d.Set("origin", string(adopt.Imported)))
}

// filterString returns a list filter, or "" if it is unset.
func filterString(filters cty.Value, name string) string {
	if filters.IsNull() || filters.GetAttr(name).IsNull() {
		return ""
	}
	return filters.GetAttr(name).AsString()
}
