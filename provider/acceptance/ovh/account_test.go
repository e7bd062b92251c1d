package ovh_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/ovh"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider"
)

// The TestAccount tests need nothing but the public API. They use the account
// that the ENSURE_TEST_OVH_* variables give and, without those, a simulator. The
// provider runs in this process, where the race detector sees it.

const testPrefix = "ENSURE_TEST_"

var inProcess = map[string]func() (tfprotov5.ProviderServer, error){
	"ensure": func() (tfprotov5.ProviderServer, error) { return provider.New("test"), nil },
}

type account struct {
	client  *ovh.Client
	vrack   string
	members []member
}

func openAccount(t *testing.T) account {
	t.Helper()
	if !slices.ContainsFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, testPrefix+"OVH_") }) {
		simulateAccount(t)
	}
	for _, name := range []string{"OVH_ENDPOINT", "OVH_VRACK", "OVH_MEMBERS"} {
		if os.Getenv(testPrefix+name) == "" {
			t.Fatalf("to test against an account, set %s%s too", testPrefix, name)
		}
	}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); strings.HasPrefix(name, testPrefix+"OVH_") {
			t.Setenv(strings.TrimPrefix(name, testPrefix), value)
		}
	}
	config, err := ovh.Config{}.WithAmbient()
	if err != nil {
		t.Fatal(err)
	}
	a := account{vrack: os.Getenv("OVH_VRACK")}
	if a.client, err = ovh.NewClient(config); err != nil {
		t.Fatal(err)
	}
	for entry := range strings.SplitSeq(os.Getenv("OVH_MEMBERS"), ",") {
		kind, id, _ := strings.Cut(entry, "/")
		at := slices.IndexFunc(everyKind, func(m member) bool { return m.Kind == kind })
		if at < 0 || slices.ContainsFunc(a.members, func(m member) bool { return m.Kind == kind }) {
			t.Fatalf("%sOVH_MEMBERS has %q: write kind/member, each kind once at most", testPrefix, entry)
		}
		a.members = append(a.members, member{everyKind[at].attribute, ovhtest.Member{Kind: kind, ID: id}})
	}
	if err := a.expect(false)(nil); err != nil {
		t.Fatalf("these tests detach their members, so they refuse one that is in use: %v", err)
	}
	return a
}

func simulateAccount(t *testing.T) {
	t.Helper()
	api := ovhtest.Start(ovhtest.Options{TaskDuration: 50 * time.Millisecond})
	t.Cleanup(api.Close)
	var members []string
	for _, m := range everyKind {
		members = append(members, m.Kind+"/"+m.ID)
	}
	for _, pair := range append(api.Env(), "OVH_VRACK="+vrack, "OVH_MEMBERS="+strings.Join(members, ",")) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(testPrefix+name, value)
	}
}

// expect checks in the vRack's own lists that every member is attached, or none.
func (a account) expect(attached bool) resource.TestCheckFunc {
	return func(*terraform.State) error {
		for _, m := range a.members {
			listed, err := a.client.Members(context.Background(), a.vrack, ovh.Kind(m.Kind))
			if err != nil {
				return err
			}
			if got := slices.ContainsFunc(listed, func(r ovh.Ref) bool { return r.Kind.Same(r.Member, m.ID) }); got != attached {
				return fmt.Errorf("%s is in %s: %t, want %t", m.ID, a.vrack, got, attached)
			}
		}
		return nil
	}
}

func (a account) expectOrigin(origin string) resource.TestCheckFunc {
	checks := []resource.TestCheckFunc{a.expect(true)}
	for _, m := range a.members {
		checks = append(checks, resource.TestCheckResourceAttr(m.address(), "origin", origin))
	}
	return resource.ComposeAggregateTestCheckFunc(checks...)
}

// attachElsewhere attaches every member outside Terraform, until the test ends.
func (a account) attachElsewhere(t *testing.T) {
	t.Helper()
	for _, m := range a.members {
		ref, err := ovh.NewRef(a.vrack, ovh.Kind(m.Kind), m.ID)
		if err != nil {
			t.Fatal(err)
		}
		r := adopt.Resource[ovh.Membership]{
			Backend: a.client.Attachment(ref, ""), Traits: adopt.Traits{Markerless: true},
			Policy: adopt.Policy{IfExists: adopt.Fail, OnDestroy: adopt.Auto}, Ledger: &adopt.Ledger{},
		}
		result, err := r.Create(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			if _, _, err := r.Destroy(context.Background(), result.Record); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAccountCreatesImportsAndDetaches(t *testing.T) {
	a := openAccount(t)
	resource.Test(t, resource.TestCase{
		ProtoV5ProviderFactories: inProcess,
		CheckDestroy:             a.expect(false),
		Steps: []resource.TestStep{
			{Config: tfcli.RequiredProviders + attachments(a.vrack, a.members), Check: a.expectOrigin("created")},
			{
				ResourceName: a.members[0].address(), ImportState: true, ImportStateVerify: true,
				ImportStateVerifyIgnore: []string{"claim", "claim_status", "origin", "on_destroy"},
			},
		},
	})
}

func TestAccountAdoptsAndLeaves(t *testing.T) {
	a := openAccount(t)
	a.attachElsewhere(t)
	resource.Test(t, resource.TestCase{
		ProtoV5ProviderFactories: inProcess,
		CheckDestroy:             a.expect(true),
		Steps: []resource.TestStep{
			{Config: tfcli.RequiredProviders + attachments(a.vrack, a.members), Check: a.expectOrigin("adopted")},
		},
	})
}

func TestFiftyAttachmentsInParallel(t *testing.T) {
	api := ovhtest.Start(ovhtest.Options{TaskDuration: 100 * time.Millisecond, KeepFinished: time.Minute})
	t.Cleanup(api.Close)
	for _, pair := range api.Env() {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	expect := func(holder string, writes int) resource.TestCheckFunc {
		return func(*terraform.State) (err error) {
			for i := range 50 {
				if got := api.Holder(ovhtest.Project(fmt.Sprint("p", i))); got != holder {
					err = errors.Join(err, fmt.Errorf("p%d is in %q, want %q", i, got, holder))
				}
			}
			if got := len(api.Writes()); got != writes {
				err = errors.Join(err, fmt.Errorf("%d writes, want %d", got, writes))
			}
			return err
		}
	}
	resource.Test(t, resource.TestCase{ // Terraform's parallelism is 10 by default.
		ProtoV5ProviderFactories: inProcess,
		CheckDestroy:             expect("", 100),
		Steps: []resource.TestStep{{
			Config: tfcli.RequiredProviders + attachment("x", "count = 50", inVRack(vrack), `project_id = "p${count.index}"`),
			Check:  expect(vrack, 50),
		}},
	})
}
