package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/rancher"
)

func etcdBackupAddressing() addressing {
	return addressing{
		parse: etcdBackupAddress,
		identity: map[string]*schema.Schema{
			"cluster_id": {Type: schema.TypeString, RequiredForImport: true, Description: "The cluster's ID."},
			"name":       {Type: schema.TypeString, RequiredForImport: true, Description: "The backup's name."},
		},
		idOf: func(_ context.Context, _ *session, identity map[string]string) (string, error) {
			ref, err := rancher.NewRef(identity["cluster_id"], identity["name"])
			return ref.ID(), err
		},
		moves: map[string]func([]byte) (string, error){"rancher2_etcd_backup": movedEtcdBackup},
		listFilters: map[string]*schema.Schema{
			"cluster_id": {Type: schema.TypeString, Required: true, Description: "The cluster whose finished backups to list."},
		},
		list: listEtcdBackups,
	}
}

func etcdBackupAddress(id string) (address, error) {
	ref, err := rancher.ParseID(id)
	return address{
		id:         ref.ID(),
		identity:   map[string]string{"cluster_id": ref.ClusterID, "name": ref.Name},
		attributes: map[string]any{"cluster_id": ref.ClusterID, "name": ref.Name},
	}, err
}

// movedEtcdBackup takes nothing from rancher2's state but the name, so the S3
// secret that it holds does not come along.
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

func listEtcdBackups(ctx context.Context, s *session, filters cty.Value) ([]string, error) {
	clusterID := filterString(filters, "cluster_id")
	if err := rancher.CheckClusterID(clusterID); err != nil {
		return nil, fmt.Errorf("set cluster_id in the list's config: %w", err)
	}
	client, err := s.rancher()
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
