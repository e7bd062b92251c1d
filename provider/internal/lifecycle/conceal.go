package lifecycle

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// Concealed returns a planned resource after [Definition.Conceal]. Terraform's own log quotes
// an argument that is planned as neither its configured nor its prior value, unless the schema
// calls it sensitive. Only an error keeps it from that, so the plan fails while that log is on.
func (def *Definition) Concealed(ctx context.Context, prior, planned cty.Value) cty.Value {
	concealed := def.Conceal(prior, planned)
	if !terraformLogs() {
		return concealed
	}
	for name, s := range def.Schema {
		value := concealed.GetAttr(name)
		if s.Computed || s.Sensitive || slices.Contains(def.WriteOnly, name) || value.RawEquals(planned.GetAttr(name)) || value.RawEquals(attr.At(prior, name)) {
			continue
		}
		report.CollectorOf(ctx).Add(def.diagnose(OpPlan, def.Subject(planned), &report.ConfigError{
			Err:    errors.New("the values of this Secret would be written to Terraform's own log, which TF_LOG or TF_LOG_CORE has turned on"),
			Advice: report.Advice{Text: "Unset both for this change. TF_LOG_PROVIDER gives the log of the providers, which does not have them."},
		}))
		break
	}
	return concealed
}

func terraformLogs() bool {
	return slices.ContainsFunc([]string{"TF_LOG", "TF_LOG_CORE"}, func(name string) bool {
		return !slices.Contains([]string{"", "OFF", "ERROR"}, strings.ToUpper(os.Getenv(name)))
	})
}
