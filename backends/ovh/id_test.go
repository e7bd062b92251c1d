package ovh_test

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
)

func TestEverySpellingResolvesToOneID(t *testing.T) {
	balancer, services := everyKind[5], everyKind[8]
	inWorld(t, ovhtest.Options{}, func(w *world) {
		for _, ref := range everyKind {
			w.Attach(vrack, member(ref))
		}
		for id, want := range map[string]ovh.Ref{
			"pn-1000/cloudProject/p1":                              project,
			"pn-1000/p1":                                           project,
			"vrack_pn-1000-cloudproject_p1":                        project,
			"vrack_pn-1000-cloudproject_p1-attach":                 project,
			"pn-1000/" + server.Member:                             server,
			"vrack_pn-1000-dedicatedserver_" + server.Member:       server,
			"pn-1000/" + strings.ToUpper(nic.Member):               nic,
			"vrack_pn-1000-dedicatedserver_" + nic.Member:          nic,
			"vrack_pn-1000-dedicatedserverinterface_" + nic.Member: nic,
			"pn-1000/ip/192.0.2.0/28":                              block,
			"pn-1000,192.0.2.0/28":                                 block,
			"pn-1000/192.0.2.0/28":                                 block,
			"vrack_pn-1000-block_192.0.2.0/28":                     block,
			"vrack_pn-1000-dedicatedserver_192.0.2.0/28":           block,
			"pn-1000/ipv6/2001:0DB8:0::/56":                        block6,
			"pn-1000,2001:db8::/56":                                block6,
			"vrack_pn-1000-block_2001:db8::/56":                    block6,
			"pn-1000-loadbalancer-1":                               balancer,
			"pn-1000/loadbalancer-1":                               balancer,
			"vrack_pn-1000-vrackServices_vrs-1":                    services,
			"pn-1000/vrs-1":                                        services,
		} {
			candidates, err := ovh.ParseID(id)
			if err != nil {
				w.t.Fatal(err)
			}
			if got, err := w.client.Resolve(w.t.Context(), candidates); err != nil || got != want {
				w.t.Errorf("%s: got %v, %v", id, got, err)
			}
		}
	})
}

func TestResolveNeedsRightsOnOneKindOnly(t *testing.T) {
	inWorld(t, ovhtest.Options{}, func(w *world) {
		candidates, err := ovh.ParseID("pn-1000/" + server.Member)
		if err != nil {
			w.t.Fatal(err)
		}
		w.Deny("vrack:apiovh:cloudProject/get")
		_, err = w.client.Resolve(w.t.Context(), candidates)
		expectError(w.t, err, "vrack/kind/member", "vrack:apiovh:cloudProject/get")
		w.Attach(vrack, member(server))
		if got, err := w.client.Resolve(w.t.Context(), candidates); err != nil || got != server {
			w.t.Errorf("got %v, %v", got, err)
		}
	})
}

func TestMalformedIDs(t *testing.T) {
	for _, id := range []string{
		"", "pn-1", "pn-1/", "/p1", "pn-1/cloudProject", "pn-1/cloudProject/", "pn-1/project/p1", "pn-1/cloudProject/..",
		"../cloudProject/p1", "pn-1/ip/192.0.2.1/28", "pn-1/ip/192.0.2.0", "pn-1/ip/2001:db8::/56", "pn-1/ipv6/::ffff:192.0.2.0/120",
		"pn-1,2001:db8::/56,2001:db8::/64", "pn-1/ovhCloudConnect/x", "pn-1/cloudProject/a\nb",
		"pn-1/cloudProject/" + strings.Repeat("x", 1<<20), "pn-1/" + strings.Repeat("x", 1<<20) + "/p",
	} {
		_, err := ovh.ParseID(id)
		expectError(t, err, "Expected vrack/kind/member")
		if len(err.Error()) > 1000 {
			t.Errorf("an error of %d bytes", len(err.Error()))
		}
	}
}

// Whatever a name holds, its ID names that attachment and no other.
func TestIDRoundTrip(t *testing.T) {
	name := rapid.Custom(func(t *rapid.T) string {
		parts := []string{"vrack_", "pn-1", "-cloudproject_", "-attach", "-", "/", ",", ".", ":", "ip", "x", "%", " "}
		return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 5).Draw(t, "parts"), "")
	})
	pairs := rapid.SliceOfN(name, 2, 2)
	for seed := range 2000 {
		pair := pairs.Example(seed)
		ref, err := ovh.NewRef(pair[0], ovh.Server, pair[1])
		if err != nil {
			continue
		}
		if got, err := ovh.ParseID(ref.ID()); err != nil || !slices.Equal(got, []ovh.Ref{ref}) {
			t.Fatalf("%q gives %v, %v", ref.ID(), got, err)
		}
	}
}
