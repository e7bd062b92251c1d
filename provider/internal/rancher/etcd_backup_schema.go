package rancher

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/provider/internal/attr"
)

func etcdBackupSchema() map[string]*schema.Schema {
	output := func(kind schema.ValueType, description string) *schema.Schema {
		return &schema.Schema{Type: kind, Computed: true, Description: description}
	}
	outputs := func(description string, attributes map[string]*schema.Schema) *schema.Schema {
		return &schema.Schema{Type: schema.TypeList, Computed: true, Description: description, Elem: &schema.Resource{Schema: attributes}}
	}
	metadata := func(what string) *schema.Schema {
		return &schema.Schema{
			Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString},
			ValidateFunc: validateBackupMetadata,
			Description: what + " of the backup. Other keys are not changed. " +
				"With `snapshot_generation` they are kept in the backup's record, which everyone who can read the cluster can see.",
		}
	}
	return map[string]*schema.Schema{
		"cluster_id": {
			Type: schema.TypeString, Required: true, ForceNew: true, ValidateFunc: attr.ValidateWith(rancher.CheckClusterID),
			Description: "The cluster's ID, such as `c-m-4x7kq2zp`: the `id` of a `rancher2_cluster`, " +
				"or the `cluster_v1_id` of a `rancher2_cluster_v2`.",
		},
		"name": {
			Type: schema.TypeString, Required: true, ForceNew: true, ValidateFunc: attr.ValidateWith(rancher.CheckName),
			Description: "The backup's name, unique in the cluster: at most 63 lower-case letters, digits and hyphens. " +
				"A new name takes a new backup.",
		},
		"labels":      metadata("Labels"),
		"annotations": metadata("Annotations"),
		"retry_failed": {
			Type: schema.TypeBool, Optional: true,
			Description: "If apply finds a backup of this name that Rancher reported as failed, it deletes that backup and takes " +
				"a new one. It never replaces a backup that once succeeded, or one that fails during the same apply. Defaults to `false`.",
		},
		"max_age": {
			Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateWith(checkMaxAge),
			Description: "The age, such as `1h`, above which an existing backup of this name is refused. " +
				"It does not apply to one that is in the state or is imported. By default there is no limit.",
		},
		"mechanism": output(schema.TypeString,
			"How the backup was requested: `etcd_backup` (RKE1), `snapshot_generation` (provisioned RKE2 and K3s) or `snapshot_save` (imported)."),
		"completed_at": output(schema.TypeString,
			"When the backup finished, in RFC 3339. With `snapshot_generation` it is the time of the newest file. It is empty if Rancher gives no time."),
		"files": outputs("The backup's files: one for each etcd node, and one for each S3 copy. "+
			"RKE1 reports a single entry, with no `node`, `size` or `snapshot`.", map[string]*schema.Schema{
			"name":       output(schema.TypeString, "The file's name."),
			"node":       output(schema.TypeString, "The node that made it."),
			"location":   output(schema.TypeString, "Its path or URL."),
			"size":       output(schema.TypeInt, "Its size in bytes."),
			"created_at": output(schema.TypeString, "When it was made, in RFC 3339."),
			"snapshot":   output(schema.TypeString, "The name of its ETCDSnapshot object, which a restore needs."),
		}),
		"filename": output(schema.TypeString, "RKE1 only: the file's name or S3 URL, as Rancher gives it."),
		"backup_config": outputs("RKE1 only: the cluster's backup configuration when the backup was taken, "+
			"without its S3 credentials.", map[string]*schema.Schema{
			"enabled":        output(schema.TypeBool, "Whether recurring backups were on."),
			"interval_hours": output(schema.TypeInt, "The hours between recurring backups."),
			"retention":      output(schema.TypeInt, "How many recurring backups are kept."),
			"safe_timestamp": output(schema.TypeBool, "Whether file names avoid colons."),
			"timeout":        output(schema.TypeInt, "The seconds that Rancher allows a backup."),
			"s3_backup_config": outputs("Where the file was uploaded.", map[string]*schema.Schema{
				"bucket_name": output(schema.TypeString, "The bucket."),
				"region":      output(schema.TypeString, "Its region."),
				"endpoint":    output(schema.TypeString, "The S3 endpoint."),
				"folder":      output(schema.TypeString, "The folder in the bucket."),
			}),
		}),
	}
}

func checkMaxAge(text string) error {
	if age, err := time.ParseDuration(text); err != nil || age <= 0 {
		return fmt.Errorf(`%q is not a duration above zero, such as "30m" or "24h"`, text)
	}
	return nil
}

// validateBackupMetadata applies Kubernetes's rules here, so that they hold
// under the generation counter too, where no server checks them.
func validateBackupMetadata(value any, attribute string) (_ []string, errs []error) {
	entries, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		problems := content.IsLabelKey(key)
		if text, _ := entries[key].(string); attribute == "labels" {
			problems = append(problems, content.IsLabelValue(text)...)
		}
		if rancher.Reserved(key) {
			problems = []string{"Rancher or the provider writes that key. Remove it"}
		}
		if len(problems) > 0 {
			errs = append(errs, fmt.Errorf("invalid %s[%q]: %s", attribute, key, strings.Join(problems, "; ")))
		}
	}
	return nil, errs
}
