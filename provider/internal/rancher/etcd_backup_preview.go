package rancher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

type preview = lifecycle.CreatePreview[rancher.Backup]

// previewEtcdBackup says what a create would do about the backup of that name.
func previewEtcdBackup(ctx context.Context, p lifecycle.Plan, backend adopt.Backend[rancher.Backup]) (preview, error) {
	found, err := backend.Find(ctx)
	if errors.Is(err, wait.ErrNotFound) {
		warnOfNewBackup(ctx, p.Session, attr.Get[string](p, "cluster_id"), backend.String())
		return preview{}, err
	}
	b := found.Value
	f := preview{Found: found, Refusal: b.CheckAdoption(etcdBackupSpec(p))}
	if err != nil || found.Deleting || f.Refusal != nil {
		return f, err
	}
	switch b.Progress {
	case rancher.Failed:
		report.Warn(ctx, "Will try again: "+backend.String(), "A backup of this name failed: "+b.Detail+
			"\n\nApply will delete it and take a new one, because retry_failed is true. It does so only if if_exists allows it to adopt the backup.")
		f.Announced = true
	case rancher.Running:
		f.Notes = append(f.Notes, report.Sentence(b.Detail)+" Apply will wait for it, and will not take a second backup.")
	case rancher.Finished:
		f.Notes = append(f.Notes, fmt.Sprintf("It finished at %s, and no new backup will be taken.", cmp.Or(rfc3339(b.CompletedAt), "an unknown time")))
	}
	if b.Recurring {
		f.Notes = append(f.Notes, "It will be made manual, so that Rancher's retention does not delete it.")
	}
	changing := append(changingKeys(p, "annotations", b.Metadata.Annotations), changingKeys(p, "labels", b.Metadata.Labels)...)
	if len(changing) > 0 {
		f.Notes = append(f.Notes, "These fields will change: "+strings.Join(changing, ", ")+".")
	}
	if b.Mechanism == rancher.EtcdBackup && found.Marker.Claim == "" {
		f.Notes = append(f.Notes, "If a rancher2_etcd_backup manages it, destroying that resource deletes it. In that case, add this "+
			"block:\n\n"+lifecycle.MovedBlock("rancher2_etcd_backup", etcdBackupType)+"\n")
	}
	return f, nil
}

// warnOfNewBackup warns of a refusal, or of what a snapshot does to the cluster.
// Neither fails the plan, since the same apply may change the cluster.
func warnOfNewBackup(ctx context.Context, s *lifecycle.Session, clusterID, key string) {
	client, err := connect(s)
	if err != nil {
		return
	}
	mechanism, err := client.MechanismFor(ctx, clusterID)
	switch {
	case report.Is[*rancher.PermissionError](err), errors.Is(err, rancher.ErrUnsupported):
		report.Warn(ctx, "Apply will refuse "+key, report.Sentence(err.Error())+"\n\n"+adviseEtcdBackup(err).Text)
	case mechanism == rancher.SnapshotSave || mechanism == rancher.SnapshotGeneration:
		report.Warn(ctx, "Will take "+key, "Rancher will take a snapshot on each etcd node, and then restart RKE2 or K3s there. "+
			"This can disturb the cluster's control plane, especially with a large database.")
	}
}

func changingKeys(d attr.Values, attribute string, live map[string]string) (changing []string) {
	wanted := attr.StringMap(attr.Get[map[string]any](d, attribute))
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if value, ok := live[key]; !ok || value != wanted[key] {
			changing = append(changing, fmt.Sprintf("%s[%q]", attribute, key))
		}
	}
	return changing
}

func etcdBackupDeleteWarning(d attr.Values) string {
	text := "This is a finished backup. "
	if rancher.Mechanism(attr.Get[string](d, "mechanism")) == rancher.EtcdBackup {
		text += "Rancher will delete its file. The cluster can then never be restored from it."
	} else {
		text += "Its record will be deleted, so its files can no longer be found by this name. " + filesStay
	}
	return text + "\n\n" + `To keep it, first apply on_destroy = "release".`
}
