package inventory

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
)

// withRandomNames returns the largest bundle, with names that do not compress well.
func withRandomNames(length int) adopt.Inventory {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	random, members := rand.New(rand.NewPCG(1, 2)), map[string]adopt.Entry{}
	for range 10_000 {
		name := make([]byte, length)
		for i := range name {
			name[i] = letters[random.IntN(len(letters))]
		}
		members["networking.k8s.io/NetworkPolicy/shop/"+string(name)] = adopt.Entry{Origin: adopt.Created, OnDestroy: adopt.Auto}
	}
	return adopt.Inventory{"claim": {Owner: "shop", Installed: true, Members: members}}
}

func TestTheLargestBundleFits(t *testing.T) {
	want := withRandomNames(100)
	data, err := encode(want)
	if err != nil {
		t.Fatal(err)
	}
	got, err := decode(data)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the inventory did not come back: %v", err)
	}
	if _, err := encode(withRandomNames(253)); err == nil || !strings.Contains(err.Error(), "several bundles") {
		t.Errorf("an inventory that is too large gives %v", err)
	}
}

func TestDamagedDataIsNoEmptyInventory(t *testing.T) {
	data, err := encode(adopt.Inventory{"claim": {Members: map[string]adopt.Entry{"core/ConfigMap/shop/a": {}}}})
	if err != nil {
		t.Fatal(err)
	}
	for _, damaged := range []string{"", "!", "e30=", data[:len(data)/2]} {
		if inventory, err := decode(damaged); err == nil {
			t.Errorf("%q was read as %v", damaged, inventory)
		}
	}
}
