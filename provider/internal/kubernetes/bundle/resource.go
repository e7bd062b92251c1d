// Package bundle is ensure_kubernetes_bundle.
package bundle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	k8svalidation "k8s.io/apimachinery/pkg/util/validation"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// resource is what the bundles of one provider process share.
type resource struct {
	contents contentCache
	source   Source // Nil if the members come from content.
}

// Register returns ensure_kubernetes_bundle.
func Register() *lifecycle.Registration { return new(resource).define().Register() }

func (r *resource) define() *lifecycle.Definition {
	return &lifecycle.Definition{
		Name: "ensure_kubernetes_bundle",
		Description: "Installs, upgrades and removes many Kubernetes objects as one unit, such as an add-on's " +
			"install file or a rendered chart. Each object is adopted if it is there, and created if it is not.",
		Schema: attributes(), Addressing: addressing(), AsWritten: "member", Timeout: 10 * time.Minute,
		CreateVerb: "install", Subject: r.subjectOf, Key: r.keyOf, Advise: advise, Server: common.Cluster, Conceal: concealContent,
		Plan: r.plan, PlanDestroy: r.planDestroy, Create: r.apply, Read: r.read, Update: r.apply, Delete: r.destroy,
	}
}

// advise never points at content, since Terraform would quote that.
func advise(err error) report.Advice {
	if config, ok := errors.AsType[*bundle.ConfigError](err); ok && config.Settings >= 0 {
		return report.Advice{Text: "Fix the member block.", Path: cty.GetAttrPath("member").IndexInt(config.Settings).GetAttr("name")}
	}
	return common.Advise(common.Member, nil, err)
}

func attributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"name": {
			Type: schema.TypeString, Required: true, ValidateFunc: attr.ValidateWith(checkName),
			Description: "The bundle's name, which must be unique in `namespace`. It cannot be changed.",
		},
		"namespace": {
			Type: schema.TypeString, Optional: true, Default: "default", ValidateFunc: attr.ValidateWith(checkName),
			Description: "The namespace for members that name none, and for the bundle's inventory. It cannot be changed. Defaults to `default`.",
		},
		// No validator: Terraform would quote the argument in the error, and it may be a long heredoc.
		"content": {
			Type: schema.TypeString, Optional: true, Sensitive: true, DiffSuppressFunc: sameContent,
			Description: "The objects: YAML documents, JSON objects, or lists of either. Up to 10,000 objects and 32 MiB. " +
				"Terraform never prints it, and the state has only a salted hash here. `changes` shows what a plan does.",
		},
		"kustomize": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validation.StringIsNotWhiteSpace,
			Description: "A folder to render as `kustomize build` does with no flags, instead of `content`. Start it with `path.module`. " +
				"Set exactly one of the two.",
		},
		"member": {
			Type: schema.TypeList, Optional: true, Elem: &schema.Resource{Schema: memberAttributes()},
			Description: "Settings for one object of `content`.",
		},
		"if_exists": {
			Type: schema.TypeString, Optional: true, ValidateFunc: lifecycle.ValidateIfExists,
			Description: "What to do with a member that already exists: `adopt` it unless it has another owner, " +
				"`fail`, or `take_over` from any owner. Defaults to the provider's setting.",
		},
		"on_destroy": {
			Type: schema.TypeString, Optional: true, Computed: true, ValidateFunc: lifecycle.ValidateOnDestroy,
			Description: "What destroy does with each member. `auto` deletes what was created and releases what was adopted. " +
				"`restore` also puts what was adopted back as it was found. `delete` deletes every member, and `release` deletes none. " +
				"A new value takes effect only after it is applied. Defaults to the provider's setting.",
		},
		"prune": {
			Type: schema.TypeString, Optional: true, Default: string(bundle.PruneCreated),
			ValidateFunc: oneOf(bundle.PruneCreated, bundle.PruneAll, bundle.PruneNone),
			Description: "What happens to a member that leaves `content`. `created` deletes it if the bundle created it, and " +
				"releases it otherwise. `all` deletes it. `none` releases it. Defaults to `created`.",
		},
		"allow_empty": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether `content` may have no objects. That prunes every member, so by default it is an error.",
		},
		"helm_release": {
			Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateWith(checkReleaseName),
			Description: "The name of a Helm release in `namespace` to take over. Once every member is claimed, Helm no " +
				"longer finds the release. Destroy gives it back, unless it deletes the members.",
		},
		"wait_for_rollout": {
			Type: schema.TypeBool, Optional: true, Default: true,
			Description: "Whether apply waits until every member is ready. Defaults to `true`.",
		},
		"prevent_restart": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to refuse an adoption, change or replacement of a member that would restart running pods.",
		},
		"show_values":   common.ShowValues(),
		"backoff_grace": common.BackoffGrace(),
		"restart_on_change": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether pods restart when a member ConfigMap or Secret that they use changes. Turning it on or off restarts them once.",
		},
		"atomic": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to undo the writes of an update that fails. CRDs, volume claims, Jobs and hooks stay as they are, " +
				"and so does a failed first install.",
		},
		"create_namespace": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to create `namespace`, as a member, if it is absent. One that exists is left as it is.",
		},

		"changes":     common.Changes(),
		"plan_digest": digestAttribute(),
		"objects": {
			Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "An entry such as `revision 2` for each member, by `group/kind/namespace/name`. The core group is " +
				"`core`, and a kind with no namespace has no such part. An entry changes when its member does.",
		},
		"pruned": {
			Type: schema.TypeInt, Computed: true,
			Description: "How many members have left the bundle in its updates so far.",
		},
		"origin": {
			Type: schema.TypeString, Computed: true,
			Description: "`created`; `adopted` if a bundle of this name was already installed; or `imported`. " +
				"Each member has its own origin, which the plan of a destroy shows.",
		},
		"claim": {
			Type: schema.TypeString, Computed: true,
			Description: "A random token that shows which members this bundle manages. After an import, it is empty until the first apply.",
		},
		"record": {
			Type: schema.TypeString, Computed: true, Sensitive: true,
			Description: "What the provider remembers of each member, compressed, with a salted hash for each value of a Secret. Its format may change.",
		},
	}
}

func memberAttributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"kind": {Type: schema.TypeString, Required: true, Description: "The object's kind, such as `Secret`."},
		"name": {Type: schema.TypeString, Required: true, Description: "The object's name."},
		"namespace": {
			Type: schema.TypeString, Optional: true,
			Description: "The object's namespace. It is needed only if several members have this kind and name.",
		},
		"patch": {
			Type: schema.TypeString, Optional: true,
			Description: "A partial manifest, as YAML or JSON. It is merged into the object as a strategic merge patch. " +
				"It cannot set a Secret's values.",
		},
		"create_only": common.Paths("Paths of fields, such as `spec.replicas`, that are written only where the object has no value yet."),
		"on_destroy": {
			Type: schema.TypeString, Optional: true, ValidateFunc: lifecycle.ValidateOnDestroy,
			Description: "The bundle's `on_destroy`, for this member.",
		},
		"if_immutable": {
			Type: schema.TypeString, Optional: true, ValidateFunc: oneOf(bundle.Fail, bundle.Replace),
			Description: "What to do when a field that cannot be changed must change: `fail`, or `replace` the object, even " +
				"one that was adopted. By default only a Job, RoleBinding or ClusterRoleBinding is replaced, if `prune` would delete it.",
		},
		"wait_for_rollout": {Type: schema.TypeBool, Optional: true, Description: "The bundle's `wait_for_rollout`, for this member."},
		"wait_for": common.WaitFor("The type of a condition, such as `Ready`, that must be `True` for the object to count " +
			"as ready, in place of the rule for its kind."),
		"wait_for_fields": common.WaitForFields(),
	}
}

func oneOf[S ~string](values ...S) schema.SchemaValidateFunc { //nolint:staticcheck // As the provider's other validators.
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = string(v)
	}
	return validation.StringInSlice(texts, false)
}

func checkName(name string) error {
	if len(k8svalidation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q must be 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end", name)
	}
	return nil
}

func checkReleaseName(name string) error {
	if len(name) > 53 || len(k8svalidation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q is not the name of a Helm release", name)
	}
	return nil
}

func addressing() lifecycle.Addressing {
	return lifecycle.Addressing{
		Parse: parseID,
		Identity: map[string]*schema.Schema{
			"namespace": {Type: schema.TypeString, OptionalForImport: true, Description: "The bundle's namespace. Defaults to `default`."},
			"name":      {Type: schema.TypeString, RequiredForImport: true, Description: "The bundle's name."},
		},
		IDOf: func(_ context.Context, _ *lifecycle.Session, identity map[string]string) (string, error) {
			if identity["namespace"] == "" {
				return "default/" + identity["name"], nil
			}
			return identity["namespace"] + "/" + identity["name"], nil
		},
		ListFilters: map[string]*schema.Schema{"namespace": common.ListFilters()["namespace"]},
		List: func(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
			client, err := common.Client(s)
			if err != nil {
				return nil, err
			}
			return bundle.List(ctx, client, attr.StringAt(filters, "namespace"))
		},
	}
}

func parseID(id string) (lifecycle.Address, error) {
	namespace, name, _ := strings.Cut(id, "/")
	if errors.Join(checkName(namespace), checkName(name)) != nil {
		return lifecycle.Address{}, fmt.Errorf("%q is not a bundle's ID: write namespace/name, such as argocd/argocd", id)
	}
	return lifecycle.Address{
		ID:         id,
		Identity:   map[string]string{"namespace": namespace, "name": name},
		Attributes: map[string]any{"namespace": namespace, "name": name},
	}, nil
}
