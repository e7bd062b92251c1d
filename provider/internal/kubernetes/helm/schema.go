package helm

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/provider/internal/attr"
)

const defaultTimeout = 300 // Seconds.

// sharedDescriptions replace those of the bundle.
var sharedDescriptions = map[string]string{
	"namespace": "The release's namespace. It cannot be changed. Defaults to `default`.",
	"member":    "Settings for one object of the chart.",
	"on_destroy": "What destroy does. `auto` and `restore` uninstall a release that was created, imported or moved, and give " +
		"one that was adopted back to Helm. `release` always gives it back. `delete` deletes every member, with CRDs and volume claims. " +
		"A new value takes effect only after it is applied. Defaults to the provider's setting.",
	"prune": "What happens to a member that leaves the chart. `created` deletes it if this resource or Helm created it, and " +
		"releases it otherwise. `all` deletes it. `none` releases it. Defaults to `created`.",
	"pruned": "How many members have left the release in its updates so far.",
	"origin": "`created`; `adopted` if the release was already installed; or `imported`. A `moved` block counts as an import.",
	"claim":  "A random token that shows which members this resource manages. After an import, it is empty until the first apply.",
}

func attributes() map[string]*schema.Schema {
	optional := func(kind schema.ValueType, description string) *schema.Schema {
		return &schema.Schema{Type: kind, Optional: true, Description: description}
	}
	computed := func(kind schema.ValueType, description string) *schema.Schema {
		return &schema.Schema{Type: kind, Computed: true, Description: description}
	}
	texts := &schema.Schema{Type: schema.TypeString}
	sets := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeList, Optional: true, Elem: &schema.Schema{Type: schema.TypeMap, Elem: texts}, Description: description}
	}
	all := map[string]*schema.Schema{
		"name": {
			Type: schema.TypeString, Required: true, ValidateFunc: attr.ValidateWith(chart.CheckName),
			Description: "The release's name. It cannot be changed.",
		},
		"chart": {
			Type: schema.TypeString, Required: true,
			Description: "A name in `repository`, or else a folder, an archive, the URL of an archive, or an `oci://` address, which may end in a digest.",
		},
		"repository": optional(schema.TypeString, "The `https://`, `http://` or `oci://` address of a repository."),
		"version": optional(schema.TypeString, "A version or a range. It is resolved once, and again only when `repository`, `chart` or "+
			"`version` changes. By default it is the installed version of a release that is adopted, or else the newest."),
		"repository_username":  optional(schema.TypeString, "The user name for the repository or registry."),
		"repository_password":  optional(schema.TypeString, "The password or token for the repository. It is never stored, so a new one is no change."),
		"repository_ca_file":   optional(schema.TypeString, "A file of certificates to trust for the repository, beside the system's."),
		"repository_cert_file": optional(schema.TypeString, "A file with a client certificate for the repository."),
		"repository_key_file":  optional(schema.TypeString, "A file with the key of `repository_cert_file`."),

		"values": {Type: schema.TypeList, Optional: true, Elem: texts, Description: "Values as YAML texts. A later one wins."},
		"set": sets("Single values, each with a `name`, a `value` and an optional `type`: `auto`, `string` or `literal`. " +
			"They win over `values`."),
		"set_list": {
			Type: schema.TypeList, Optional: true, ConfigMode: schema.SchemaConfigModeAttr, Description: "Lists, each with a `name` and a `value`. They win over `set`.",
			Elem: &schema.Resource{Schema: map[string]*schema.Schema{
				"name":  {Type: schema.TypeString, Required: true, Description: "The path of the list in the values."},
				"value": {Type: schema.TypeList, Required: true, Elem: texts, Description: "Its items."},
			}},
		},
		"set_sensitive": sets("Like `set`, and wins over `set_list`. No plan or state holds these values."),
		"set_wo": sets("Like `set_sensitive`, and wins over it. It accepts ephemeral values, so a name keeps its value until " +
			"`set_wo_revision` changes. It needs Terraform or OpenTofu 1.11."),
		"set_wo_revision": optional(schema.TypeString, "Any number or text. Change it to apply the values in `set_wo` again."),
		"regenerate":      optional(schema.TypeString, "Any text. Change it to generate the chart's passwords and certificates again."),

		"skip_crds": optional(schema.TypeBool, "Whether to leave out the chart's folder `crds`."),
		"upgrade_crds": optional(schema.TypeBool, "Whether to adopt and upgrade a CRD in `crds` that this resource did not create, "+
			"unless another resource has claimed it."),
		"disable_webhooks": optional(schema.TypeBool, "Whether to leave out the chart's hooks. The name is that of `helm_release`."),
		"wait":             {Type: schema.TypeBool, Optional: true, Default: true, Description: "Whether apply waits until every member is ready. Defaults to `true`."},
		"timeout": {
			Type: schema.TypeInt, Optional: true, Default: defaultTimeout, ValidateFunc: validation.IntBetween(1, 24*60*60),
			Description: "How many seconds an install, upgrade or destroy may take. Defaults to 300.",
		},

		"resolved_version": computed(schema.TypeString, "The chart's version."),
		"app_version":      computed(schema.TypeString, "The chart's `appVersion`."),
		"digest":           computed(schema.TypeString, "The SHA-256 of the chart. If a published version gets another, that is an error."),
		"revision":         computed(schema.TypeInt, "What templates see as `.Release.Revision`. It rises when the chart or the values change."),
		"notes":            computed(schema.TypeString, "The chart's notes, without generated and sensitive values."),
	}
	all["notes"].Sensitive = true
	all["set_sensitive"].Sensitive, all["set_sensitive"].DiffSuppressFunc = true, sameSets("set_sensitive")
	all["set"].DiffSuppressFunc = sameSets("set")
	for _, name := range neverStored {
		all[name].Sensitive, all[name].DiffSuppressFunc = true, neverDiffers
	}
	return all
}
