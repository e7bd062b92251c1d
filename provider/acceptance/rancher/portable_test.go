package rancher_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/provider"
)

// The Portable tests use nothing but the provider, so these variables can point
// them at a real Rancher. They are read before TestMain clears the environment.
var realRancher = target{
	url:       os.Getenv("ENSURE_TEST_RANCHER_URL"),
	token:     os.Getenv("ENSURE_TEST_RANCHER_TOKEN"),
	caCerts:   os.Getenv("ENSURE_TEST_RANCHER_CA_CERTS"),
	clusterID: os.Getenv("ENSURE_TEST_RANCHER_CLUSTER_ID"),
	mechanism: ".",
}

type target struct {
	url, token, caCerts, clusterID string
	mechanism                      string // A pattern.
}

// onEach runs a test on the real Rancher, or else on a simulator for each mechanism.
func onEach(t *testing.T, mechanisms []mechanism, test func(*testing.T, target)) {
	if realRancher.url != "" {
		if realRancher.token == "" || realRancher.clusterID == "" {
			t.Fatal("ENSURE_TEST_RANCHER_URL needs ENSURE_TEST_RANCHER_TOKEN and ENSURE_TEST_RANCHER_CLUSTER_ID")
		}
		test(t, realRancher)
		return
	}
	t.Parallel()
	for _, m := range mechanisms {
		t.Run(m.name, func(t *testing.T) {
			tfcli.RepeatIf(t, m.name != counter.name)
			t.Parallel()
			s := newSimulator(t, m, ranchertest.ClusterSpec{Nodes: 3, S3: true})
			test(t, target{s.server.URL, s.server.Token, s.server.CACert, s.cluster.ID, m.name})
		})
	}
}

func (on target) provider() string {
	return fmt.Sprintf("provider \"ensure\" {\nrancher {\napi_url = %q\ntoken_key = %q\nca_certs = %q\n}\n}\n", on.url, on.token, on.caCerts)
}

func freshName() string { return "ensure-test-" + strings.ToLower(rand.Text()[:8]) }

// The provider runs in this process, as it does in the tests of its users.
func TestPortableLifecycle(t *testing.T) {
	onEach(t, everyMechanism, func(t *testing.T, on target) {
		name := freshName()
		config := func(lines ...string) string {
			return tfcli.RequiredProviders + on.provider() + backup(on.clusterID, "baseline", name, lines...)
		}
		var uid string
		resource.UnitTest(t, resource.TestCase{
			ProtoV5ProviderFactories: map[string]func() (tfprotov5.ProviderServer, error){
				"ensure": func() (tfprotov5.ProviderServer, error) { return provider.New("test"), nil },
			},
			Steps: []resource.TestStep{{
				Config: config(`labels = { a = "1", b = "2" }`, `annotations = { why = "a test" }`),
				Check: resource.ComposeAggregateTestCheckFunc(
					resource.TestCheckResourceAttr(address, "id", on.clusterID+":"+name),
					resource.TestCheckResourceAttr(address, "origin", "created"),
					resource.TestMatchResourceAttr(address, "mechanism", regexp.MustCompile(on.mechanism)),
					resource.TestCheckResourceAttrSet(address, "completed_at"),
					resource.TestCheckResourceAttrSet(address, "files.0.location"),
					resource.TestCheckResourceAttrWith(address, "uid", func(v string) error { uid = v; return nil }),
				),
			}, {
				Config: config(`labels = { b = "3" }`),
				Check:  resource.TestCheckResourceAttrPtr(address, "uid", &uid),
			}, {
				// An import reads every key, so this shows that the removed ones are gone.
				ResourceName: address, ImportState: true, ImportStateVerify: true,
				ImportStateVerifyIgnore: []string{"claim", "claim_status", "origin", "on_destroy"},
			}},
		})
	})
}

func TestPortableAdoption(t *testing.T) {
	onEach(t, []mechanism{counter}, func(t *testing.T, on target) {
		name := freshName()
		first, second := tfcli.New(t), tfcli.New(t, tfcli.CLI("tofu"))
		first.Config(on.provider(), backup(on.clusterID, "baseline", name, `on_destroy = "release"`))
		second.Config(on.provider(), backup(on.clusterID, "baseline", name, `on_destroy = "delete"`))
		first.Apply()
		uid := first.Attr(address, "uid")
		first.Destroy().Expect(`on_destroy is "release"`)

		second.Apply().Expect("Will adopt", "no new backup will be taken")
		second.ExpectAttr(address, "origin", "adopted")
		second.ExpectAttr(address, "uid", uid)
		second.ExpectEmptyPlan()
		second.Destroy().Expect("This is a finished backup")
		first.Plan().ExpectNot("Will adopt")
	})
}

func TestVariablesPointThePortableTestsElsewhere(t *testing.T) {
	tfcli.SkipIfShort(t)
	t.Parallel()
	s := newSimulator(t, rke1, plain)
	self, err := os.Executable()
	must(t, err)
	binary, err := tfcli.ProviderBinary()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^TestPortableAdoption$")
	cmd.Env = append(os.Environ(), "ENSURE_TEST_PROVIDER="+binary, "ENSURE_TEST_REPEATS=",
		"ENSURE_TEST_RANCHER_URL="+s.server.URL, "ENSURE_TEST_RANCHER_TOKEN="+s.server.Token,
		"ENSURE_TEST_RANCHER_CA_CERTS="+s.server.CACert, "ENSURE_TEST_RANCHER_CLUSTER_ID="+s.cluster.ID)
	if out, err := cmd.CombinedOutput(); err != nil || s.cluster.Taken() != 1 {
		t.Fatalf("%d backups were started there, and the run gave %v:\n%s", s.cluster.Taken(), err, out)
	}
}
