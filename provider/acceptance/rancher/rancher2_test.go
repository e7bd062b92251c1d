package rancher_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net/http"
	"os"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"terraform-provider-ensure/internal/tfcli"
)

func (r *rig) offerRancher2() {
	r.t.Helper()
	self, err := os.Executable()
	must(r.t, err)
	r.Use(tfcli.Provider("rancher/rancher2", "13.1.4", self), tfcli.Env("GORACE=atexit_sleep_ms=0", "RANCHER2_CLUSTER="+r.cluster.Name))
}

// serveRancher2 simulates rancher/rancher2. Like its current releases it has no
// rancher2_etcd_backup. Its cluster is the simulated Rancher's, whatever its name.
func serveRancher2() {
	optional := func(kind schema.ValueType, elem any) *schema.Schema {
		return &schema.Schema{Type: kind, Optional: true, Elem: elem}
	}
	block := func(name string, s *schema.Schema) *schema.Schema {
		return optional(schema.TypeList, &schema.Resource{Schema: map[string]*schema.Schema{name: s}})
	}
	verb := func(f func(context.Context, *schema.ResourceData) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
		return func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
			d.SetId("fleet-default/shop-prod")
			return diag.FromErr(f(ctx, d))
		}
	}
	cluster := &schema.Resource{
		Schema: map[string]*schema.Schema{
			"name":               optional(schema.TypeString, nil),
			"kubernetes_version": optional(schema.TypeString, nil),
			"annotations":        optional(schema.TypeMap, &schema.Schema{Type: schema.TypeString}),
			"rke_config":         block("etcd_snapshot_create", block("generation", optional(schema.TypeInt, nil))),
		},
		CreateContext: verb(readCluster), ReadContext: verb(readCluster), UpdateContext: verb(writeCluster), DeleteContext: schema.NoopContext,
	}
	plugin.Serve(&plugin.ServeOpts{ProviderFunc: func() *schema.Provider {
		return &schema.Provider{ResourcesMap: map[string]*schema.Resource{"rancher2_cluster_v2": cluster}}
	}})
}

type provisioningCluster struct {
	Metadata struct{ Annotations map[string]string }
	Spec     struct {
		RKEConfig struct{ EtcdSnapshotCreate *struct{ Generation int } }
	}
}

func readCluster(ctx context.Context, d *schema.ResourceData) error {
	live, err := callCluster(ctx, http.MethodGet, nil)
	if err != nil {
		return err
	}
	var request []any
	if create := live.Spec.RKEConfig.EtcdSnapshotCreate; create != nil {
		request = []any{attributes{"generation": create.Generation}}
	}
	if err := d.Set("annotations", live.Metadata.Annotations); err != nil {
		return err
	}
	return d.Set("rke_config", []any{attributes{"etcd_snapshot_create": request}})
}

// writeCluster sends the values of the plan, whatever has changed since.
func writeCluster(ctx context.Context, d *schema.ResourceData) error {
	d.Partial(true) // A failed update is planned again.
	var request any
	if generation, ok := d.GetOk("rke_config.0.etcd_snapshot_create.0.generation"); ok {
		request = attributes{"generation": generation}
	}
	if _, err := callCluster(ctx, http.MethodPatch, attributes{"metadata": attributes{"annotations": nil}}); err != nil {
		return err
	}
	_, err := callCluster(ctx, http.MethodPatch, attributes{
		"metadata": attributes{"annotations": d.Get("annotations")},
		"spec":     attributes{"kubernetesVersion": d.Get("kubernetes_version"), "rkeConfig": attributes{"etcdSnapshotCreate": request}},
	})
	d.Partial(err != nil)
	return err
}

func callCluster(ctx context.Context, method string, patch attributes) (reply provisioningCluster, err error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return reply, err
	}
	url := os.Getenv("RANCHER_URL") + "/k8s/clusters/local/apis/provisioning.cattle.io/v1/namespaces/fleet-default/clusters/" +
		os.Getenv("RANCHER2_CLUSTER")
	req, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	req.Header.Set("Authorization", "Bearer "+os.Getenv("RANCHER_TOKEN_KEY"))
	req.Header.Set("Content-Type", "application/merge-patch+json")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(os.Getenv("RANCHER_CA_CERTS")))
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}).RoundTrip(req)
	if err != nil {
		return reply, err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("%s answered %s", method, resp.Status)
	}
	err = json.NewDecoder(resp.Body).Decode(&reply)
	return reply, err
}
