package adopt_test

import (
	"context"
	"fmt"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// bucket is a Backend for an imaginary store, in which an object is its marker.
type bucket struct {
	store map[string]adopt.Marker
	name  string
}

type found = adopt.Object[string]

func (b bucket) Key() string    { return "bucket/" + b.name }
func (b bucket) String() string { return "bucket " + b.name }

func (b bucket) Find(context.Context) (found, error) {
	marker, ok := b.store[b.name]
	if !ok {
		return found{}, wait.ErrNotFound
	}
	return found{Value: b.name, Marker: marker}, nil
}

func (b bucket) Create(ctx context.Context, m adopt.Marker) (found, error) {
	if _, ok := b.store[b.name]; ok {
		return found{}, adopt.ErrConflict
	}
	return b.Update(ctx, found{}, m)
}

func (b bucket) Adopt(ctx context.Context, f found, m adopt.Marker) (found, error) {
	return b.Update(ctx, f, m)
}

func (b bucket) Update(ctx context.Context, _ found, m adopt.Marker) (found, error) {
	b.store[b.name] = m
	return b.Find(ctx)
}

func (b bucket) Ready(_ context.Context, f found) (found, error) { return f, nil }

func (b bucket) Release(context.Context, found) error {
	b.store[b.name] = adopt.Marker{}
	return nil
}

func (b bucket) Delete(context.Context, found) error {
	delete(b.store, b.name)
	return nil
}

func Example() {
	ctx, ledger := context.Background(), &adopt.Ledger{}
	store := map[string]adopt.Marker{"logs": {}, "accounts": {Owner: "bank"}}

	for _, name := range []string{"cache", "logs", "accounts"} {
		r := adopt.Resource[string]{
			Backend: bucket{store, name},
			Policy:  adopt.Policy{Owner: "shop", IfExists: adopt.Adopt, OnDestroy: adopt.Auto},
			Ledger:  ledger,
		}
		result, err := r.Create(ctx)
		if err != nil {
			fmt.Println(name, "is refused:", err)
			continue
		}
		outcome, _, err := r.Destroy(ctx, result.Record)
		fmt.Println(name, "is", result.Record.Origin, "and then", outcome, err)
	}
	// Output:
	// cache is created and then deleted <nil>
	// logs is adopted and then released <nil>
	// accounts is refused: it is owned by "bank"
}
