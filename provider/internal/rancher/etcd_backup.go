package rancher

import (
	"context"
	"fmt"
	"maps"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

const etcdBackupType = "ensure_rancher_etcd_backup"

func etcdBackup() *lifecycle.ResourceType[rancher.Backup] {
	return &lifecycle.ResourceType[rancher.Backup]{
		Definition: lifecycle.Definition{
			Name: etcdBackupType,
			Description: "Makes sure that a Rancher cluster has a finished etcd backup with a given name. It adopts the " +
				"backup if it exists, and takes it if not. Then it waits until every etcd node has a good file.",
			Schema: etcdBackupSchema(), Timeout: 30 * time.Minute, Addressing: etcdBackupAddressing(), Advise: adviseEtcdBackup,
		},
		KeepsReplaced: true,
		Bind:          bindEtcdBackup,
		ID:            func(b rancher.Backup) string { return b.Ref.ID() },
		Save:          saveEtcdBackup,
		PreviewCreate: previewEtcdBackup,
		DeleteWarning: etcdBackupDeleteWarning,
	}
}

func bindEtcdBackup(_ context.Context, s *lifecycle.Session, d attr.Values, op lifecycle.Operation) (adopt.Backend[rancher.Backup], error) {
	clusterID, name := attr.Get[string](d, "cluster_id"), attr.Get[string](d, "name")
	if op == lifecycle.OpPlan && (clusterID == "" || name == "") {
		return nil, fmt.Errorf("the cluster or the name is %w", lifecycle.ErrUnknown)
	}
	ref, err := rancher.NewRef(clusterID, name)
	if err != nil {
		return nil, err
	}
	client, err := connect(s)
	if err != nil {
		return nil, err
	}
	spec := etcdBackupSpec(d)
	if op != lifecycle.OpPlan && op != lifecycle.OpCreate {
		spec.Prior = priorEtcdBackup(d)
		spec.Prior.Marker = adopt.Marker{Owner: s.Defaults.Owner, Claim: attr.GetPrior[string](d, "claim")}
	}
	return finishedOnlyBackend{client.Backup(ref, spec), op, spec.Prior.UID}, nil
}

func etcdBackupSpec(d attr.Values) rancher.Spec {
	maxAge, _ := time.ParseDuration(attr.Get[string](d, "max_age")) // Valid, or not set.
	return rancher.Spec{
		RetryFailed: attr.Get[bool](d, "retry_failed"),
		MaxAge:      maxAge,
		Metadata: rancher.Metadata{
			Labels:      attr.StringMap(attr.Get[map[string]any](d, "labels")),
			Annotations: attr.StringMap(attr.Get[map[string]any](d, "annotations")),
		},
	}
}

func priorEtcdBackup(d attr.Values) rancher.Prior {
	prior := rancher.Prior{
		Mechanism: rancher.Mechanism(attr.GetPrior[string](d, "mechanism")),
		UID:       attr.GetPrior[string](d, "uid"),
		Metadata: rancher.Metadata{
			Labels:      attr.StringMap(attr.GetPrior[map[string]any](d, "labels")),
			Annotations: attr.StringMap(attr.GetPrior[map[string]any](d, "annotations")),
		},
	}
	prior.CompletedAt, _ = time.Parse(time.RFC3339, attr.GetPrior[string](d, "completed_at")) // Empty after an import.
	for i := range attr.GetPrior[[]any](d, "files") {
		prior.FileNames = append(prior.FileNames, attr.GetPrior[string](d, fmt.Sprintf("files.%d.name", i)))
		prior.Locations = append(prior.Locations, attr.GetPrior[string](d, fmt.Sprintf("files.%d.location", i)))
	}
	return prior
}

func saveEtcdBackup(ctx context.Context, call *lifecycle.Call, b rancher.Backup, op lifecycle.Operation) error {
	d := call.ResourceData
	warnOfLosses(ctx, b)
	files := make([]any, len(b.Files))
	for i, f := range b.Files {
		files[i] = map[string]any{
			"name": f.Name, "node": f.Node, "location": f.Location, "size": int(f.Size), "created_at": rfc3339(f.CreatedAt),
			"snapshot": f.Snapshot,
		}
	}
	attributes := map[string]any{
		"mechanism": string(b.Mechanism), "completed_at": rfc3339(b.CompletedAt), "files": files,
		"filename": b.Filename, "backup_config": flattenBackupConfig(b.Config),
	}
	// An import takes every key. From then on only those in state are followed.
	importing := op == lifecycle.OpRead && attr.Get[string](d, "mechanism") == ""
	for attribute, live := range map[string]map[string]string{"labels": b.Metadata.Labels, "annotations": b.Metadata.Annotations} {
		managed := attr.StringMap(attr.Get[map[string]any](d, attribute))
		live = maps.Clone(live)
		maps.DeleteFunc(live, func(key, _ string) bool {
			_, ok := managed[key]
			return !ok && !importing
		})
		if !maps.Equal(live, managed) { // Otherwise null stays null.
			attributes[attribute] = live
		}
	}
	return attr.SetAll(d, attributes)
}

func flattenBackupConfig(c *rancher.BackupConfig) []any {
	if c == nil {
		return nil
	}
	var s3 []any
	if c.S3 != nil {
		s3 = []any{map[string]any{
			"bucket_name": c.S3.BucketName, "region": c.S3.Region, "endpoint": c.S3.Endpoint, "folder": c.S3.Folder,
		}}
	}
	return []any{map[string]any{
		"enabled": c.Enabled, "interval_hours": c.IntervalHours, "retention": c.Retention,
		"safe_timestamp": c.SafeTimestamp, "timeout": c.Timeout, "s3_backup_config": s3,
	}}
}

func rfc3339(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
