package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
)

// Addressing is how a resource type's objects are named. Import, identity, moved
// and query all come down to an ID, from which Read fills in the rest.
type Addressing struct {
	// Parse reads an ID in any accepted form, contacting nothing. Its error
	// gives the expected form.
	Parse func(id string) (Address, error)
	// Resolve, if set, first completes an import ID that only the backend can. It
	// must not use the session for a canonical ID, which is what a move brings.
	Resolve func(ctx context.Context, s *Session, id string) (string, error)

	// Identity is the schema of the resource identity. Its attributes are strings.
	// A resource without one cannot be imported, and needs nothing else here.
	Identity map[string]*schema.Schema
	// IDOf returns the ID for an identity.
	IDOf func(ctx context.Context, s *Session, identity map[string]string) (string, error)

	// Moves holds, by type name, how to get the ID from the JSON state of another
	// provider's resource. The provider is not configured then. To refuse a type with
	// advice of its own, return a [report.ConfigError].
	Moves map[string]func(state []byte) (id string, err error)

	// ListFilters is the schema of a list block's config.
	ListFilters map[string]*schema.Schema
	// List returns the ID of every object that passes the filters.
	List func(ctx context.Context, s *Session, filters cty.Value) ([]string, error)
}

// Address is what an ID says.
type Address struct {
	ID         string // In its canonical form.
	Identity   map[string]string
	Attributes map[string]any // What an import sets before the first Read.
}

// IdentitySchema returns the identity for a schema.Resource.
func (a Addressing) IdentitySchema() *schema.ResourceIdentity {
	return &schema.ResourceIdentity{SchemaFunc: func() map[string]*schema.Schema { return a.Identity }}
}

// SetID records the ID and, with it, the identity: a state with one and not the
// other fails every later plan.
func (a Addressing) SetID(d *schema.ResourceData, id string) error {
	d.SetId(id)
	if a.Identity == nil {
		return nil
	}
	addr, err := a.Parse(id)
	if err != nil {
		return err
	}
	identity, err := d.Identity()
	if err != nil {
		return err
	}
	for key, value := range addr.Identity {
		err = errors.Join(err, identity.Set(key, value))
	}
	return err
}

// ImportState is every resource's importer. It writes nothing.
func (a Addressing) ImportState(ctx context.Context, d *schema.ResourceData, meta any) ([]*schema.ResourceData, error) {
	s, _ := meta.(*Session)
	id := d.Id()
	if id == "" {
		identity, err := d.Identity()
		if err != nil {
			return nil, err
		}
		given := map[string]string{}
		for key := range a.Identity {
			given[key], _ = identity.Get(key).(string)
		}
		id, err = a.IDOf(ctx, s, given)
		if err != nil {
			return nil, fmt.Errorf("cannot import by identity: %w", err)
		}
	} else if a.Resolve != nil {
		var err error
		id, err = a.Resolve(ctx, s, id)
		if err != nil {
			return nil, fmt.Errorf("cannot import: %w", err)
		}
	}
	addr, err := a.Parse(id)
	if err != nil {
		return nil, fmt.Errorf("cannot import: %w", err)
	}
	return []*schema.ResourceData{d}, errors.Join(
		a.SetID(d, addr.ID), attr.SetAll(d, addr.Attributes), d.Set("origin", string(adopt.Imported)))
}
