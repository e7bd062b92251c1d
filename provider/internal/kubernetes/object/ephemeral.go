package object

import (
	"context"
	"encoding/base64"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// planWait is how long a plan with pending changes waits for the object.
const planWait = time.Second

// Ephemeral returns the ephemeral resource ensure_kubernetes_object.
func Ephemeral() *lifecycle.Ephemeral {
	fields := attributes()
	fields["object"] = &schema.Schema{
		Type: schema.TypeString, Computed: true, Sensitive: true,
		Description: "The whole object as JSON, for `jsondecode`. It is null if the object does not exist.",
	}
	fields["data"] = &schema.Schema{
		Type: schema.TypeMap, Computed: true, Sensitive: true, Elem: &schema.Schema{Type: schema.TypeString},
		Description: "A Secret's values, decoded. A value that is not UTF-8 text is left out; read it from `object`, in base64.",
	}
	return &lifecycle.Ephemeral{
		Description: "Reads a Kubernetes object of any kind, a Secret's values included, and can wait for it. " +
			"It writes nothing, and Terraform never stores the object in a state or a plan.",
		Schema: fields, Open: open, Diagnose: diagnose,
	}
}

func open(ctx context.Context, s *lifecycle.Session, config cty.Value) (map[string]cty.Value, error) {
	found, err := findOrPutOff(ctx, s, lookupOf(config))
	if err != nil {
		return nil, err
	}
	values := map[string]cty.Value{
		"exists": cty.BoolVal(found.Object != nil), "fields": stringMap(found.Fields), "data": stringMap(secretValues(found)),
	}
	if found.Object == nil {
		return values, nil
	}
	text, err := render(found.Object)
	values["object"] = cty.StringVal(text)
	return values, err
}

// findOrPutOff returns ErrUnknown for an object that the planned changes may yet
// create or make ready. Terraform opens an ephemeral resource at plan even if it
// depends on such a change, and opens it again at apply.
func findOrPutOff(ctx context.Context, s *lifecycle.Session, l lookup) (apply.Found, error) {
	if s.HasPendingChanges() {
		brief := l
		brief.timeout, brief.WaitForObject = planWait, true
		found, err := brief.run(ctx, s)
		_, failedState := errors.AsType[*wait.StateError](err)
		if !errors.Is(err, context.DeadlineExceeded) && !failedState {
			return found, err
		}
		if s.HasPendingChanges() { // An apply would have begun by now.
			return found, lifecycle.ErrUnknown
		}
	}
	return l.run(ctx, s)
}

func secretValues(found apply.Found) map[string]string {
	values := map[string]string{}
	if found.Object == nil || !object.RefOf(found.Object.Object).IsSecret() {
		return values
	}
	data, _ := found.Object.Object["data"].(map[string]any)
	for key, encoded := range attr.StringMap(data) {
		value, err := base64.StdEncoding.DecodeString(encoded)
		if err == nil && utf8.Valid(value) {
			values[key] = string(value)
		}
	}
	return values
}

func stringMap(entries map[string]string) cty.Value {
	if len(entries) == 0 {
		return cty.MapValEmpty(cty.String)
	}
	values := make(map[string]cty.Value, len(entries))
	for key, value := range entries {
		values[key] = cty.StringVal(value)
	}
	return cty.MapVal(values)
}
