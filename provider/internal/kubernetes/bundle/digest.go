package bundle

import (
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// The attribute plan_digest ties a saved plan to the input that it does not hold. Terraform
// plans again during apply, and stops if a known value differs.

func digestAttribute() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeString, Computed: true, Sensitive: true,
		Description: "In a plan, a salted hash of the input that the plan does not hold. If that is edited before the apply, " +
			`Terraform stops with "inconsistent final plan". It is empty after apply, so other resources must not refer to it.`,
	}
}

// planDigest salts with the resource's name too, since a first plan has no claim.
func (r *resource) planDigest(p lifecycle.Plan, concealed string) error {
	const digits = 12
	if concealed == "" {
		return nil
	}
	digest := secret.Digest(r.keyOf(p.GetRawConfig())+attr.GetPrior[string](p, "claim"), concealed)
	return p.SetNew("plan_digest", digest[len(digest)-digits:])
}
