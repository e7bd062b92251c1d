package rancher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

func etcdBackupAddressing() lifecycle.Addressing {
	return lifecycle.Addressing{
		Parse: etcdBackupAddress,
		Identity: map[string]*schema.Schema{
			"cluster_id": {Type: schema.TypeString, RequiredForImport: true, Description: "The cluster's ID."},
			"name":       {Type: schema.TypeString, RequiredForImport: true, Description: "The backup's name."},
		},
		IDOf: func(_ context.Context, _ *lifecycle.Session, identity map[string]string) (string, error) {
			ref, err := rancher.NewRef(identity["cluster_id"], identity["name"])
			return ref.ID(), err
		},
		Moves: map[string]func([]byte) (string, error){"rancher2_etcd_backup": movedEtcdBackup},
		ListFilters: map[string]*schema.Schema{
			"cluster_id": {Type: schema.TypeString, Required: true, Description: "The cluster whose finished backups to list."},
		},
		List: listEtcdBackups,
	}
}

func etcdBackupAddress(id string) (lifecycle.Address, error) {
	ref, err := rancher.ParseID(id)
	return lifecycle.Address{
		ID:         ref.ID(),
		Identity:   map[string]string{"cluster_id": ref.ClusterID, "name": ref.Name},
		Attributes: map[string]any{"cluster_id": ref.ClusterID, "name": ref.Name},
	}, err
}

// movedEtcdBackup takes nothing from rancher2's state but the name, so the S3
// secret that it holds is not copied.
func movedEtcdBackup(state []byte) (string, error) {
	var old struct {
		ID        string `json:"id"`
		ClusterID string `json:"cluster_id"`
		Name      string `json:"name"`
	}
	if err := json.Unmarshal(state, &old); err != nil {
		return "", err
	}
	clusterID, name, _ := strings.Cut(old.ID, ":")
	ref, err := rancher.NewRef(cmp.Or(old.ClusterID, clusterID), cmp.Or(old.Name, name))
	return ref.ID(), err
}

func listEtcdBackups(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
	clusterID := attr.StringAt(filters, "cluster_id")
	if err := rancher.CheckClusterID(clusterID); err != nil {
		return nil, fmt.Errorf("set cluster_id in the list's config: %w", err)
	}
	client, err := connect(s)
	if err != nil {
		return nil, err
	}
	refs, err := client.Finished(ctx, clusterID)
	ids := make([]string, len(refs))
	for i, ref := range refs {
		ids[i] = ref.ID()
	}
	return ids, err
}
