// Package object is ensure_kubernetes_object, the data source and the ephemeral
// resource, and ensure_kubernetes_objects. They read what Terraform does not manage here.
package object

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

const defaultTimeout = 10 * time.Minute

// The values of if_absent.
const (
	fail   = "fail"
	await  = "wait"
	ignore = "ignore"
)

func attributes() map[string]*schema.Schema {
	required := func(description string) *schema.Schema {
		return &schema.Schema{Type: schema.TypeString, Required: true, ValidateFunc: validation.StringIsNotWhiteSpace, Description: description}
	}
	return map[string]*schema.Schema{
		"api_version": required("The API version, such as `v1` or `apps/v1`."),
		"kind":        required("The kind, such as `Service`."),
		"name":        required("The object's name."),
		"namespace": {
			Type: schema.TypeString, Optional: true,
			Description: "The namespace, if the kind has one. Defaults to `default`.",
		},
		"if_absent": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validation.StringInSlice([]string{fail, await, ignore}, false),
			Description: "What to do if the object does not exist. `fail` (the default) gives an error. `wait` waits until " +
				"it exists. `ignore` sets `exists` to `false`.",
		},
		"wait_for":        common.WaitFor("A condition to wait for, such as `Ready`. Its status must be `True`."),
		"wait_for_fields": common.WaitForFields(),
		"timeout": {
			Type: schema.TypeString, Optional: true, ValidateFunc: attr.ValidateTimeout,
			Description: "How long to wait, such as `90s`. Defaults to `10m`.",
		},
		"exists": {Type: schema.TypeBool, Computed: true, Description: "Whether the object exists."},
		"fields": common.Fields(),
	}
}

// lookup is what a block asks for.
type lookup struct {
	apply.Query
	ifAbsent string
	timeout  time.Duration
}

func lookupOf(config cty.Value) lookup {
	get := func(name string) string { return attr.StringAt(config, name) }
	timeout, _ := time.ParseDuration(get("timeout")) // It is valid, or unset.
	return lookup{
		Query: apply.Query{
			Ref:     object.Ref{APIVersion: get("api_version"), Kind: get("kind"), Namespace: get("namespace"), Name: get("name")},
			WaitFor: get("wait_for"), WaitForFields: common.FieldsToWaitFor(config), WaitForObject: get("if_absent") == await,
		},
		ifAbsent: cmp.Or(get("if_absent"), fail),
		timeout:  cmp.Or(timeout, defaultTimeout),
	}
}

// run returns no Object, and no error, for an absence that the block ignores.
func (l lookup) run(ctx context.Context, s *lifecycle.Session) (apply.Found, error) {
	if err := l.Ref.Validate(); err != nil {
		return apply.Found{}, err
	}
	client, err := common.Client(s)
	if err != nil {
		return apply.Found{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	found, err := client.Lookup(ctx, l.Query)
	if errors.Is(err, wait.ErrNotFound) && l.ifAbsent == ignore {
		return apply.Found{}, nil
	}
	return found, err
}

func diagnose(config cty.Value, err error) diag.Diagnostic {
	const dependOn = "If this configuration creates it, add the resource that does to depends_on."
	cause, advice := report.Sentence(err.Error()), "Fix the problem and try again."
	switch {
	case errors.Is(err, wait.ErrNotFound):
		cause = "It does not exist, or the cluster does not know its kind."
		advice = report.Choices("Check api_version, kind, namespace and name.", dependOn,
			`To wait until it exists, set if_absent = "wait".`, `To continue without it, set if_absent = "ignore".`)
	case errors.Is(err, lifecycle.ErrUnknown):
		advice = "Nothing was contacted. Add the resource that creates the cluster to this block's depends_on. " +
			"Terraform then reads the object during apply."
	case errors.Is(err, context.DeadlineExceeded):
		advice = report.Choices(dependOn, "To wait longer, raise timeout.")
	}
	return diag.Diagnostic{Severity: diag.Error, Summary: "Cannot read " + lookupOf(config).Ref.String(), Detail: cause + "\n\n" + advice}
}

// render returns an object as JSON, without managedFields, as kubectl prints it.
func render(o *unstructured.Unstructured) (string, error) {
	o = o.DeepCopy()
	o.SetManagedFields(nil)
	text, err := json.Marshal(o.Object)
	return string(text), err
}
