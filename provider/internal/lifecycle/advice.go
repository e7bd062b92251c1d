package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/report"
)

// diagnose says what was being done, to which object, why it failed and what to do.
func (rt *ResourceType[T]) diagnose(op Operation, subject string, err error) diag.Diagnostic {
	a := rt.adviceFor(op, err)
	return diag.Diagnostic{
		Severity:      diag.Error,
		Summary:       fmt.Sprintf("Cannot %s %s", verbs[op], subject),
		Detail:        strings.TrimSpace(report.Sentence(err.Error()) + "\n\n" + a.Text),
		AttributePath: a.Path,
	}
}

func (rt *ResourceType[T]) adviceFor(op Operation, err error) report.Advice {
	if p, ok := errors.AsType[*report.ConfigError](err); ok {
		return p.Advice
	}
	if rt.Advise != nil {
		if a := rt.Advise(err); a.Text != "" || a.Path != nil {
			return a
		}
	}
	ifExists := cty.GetAttrPath("if_exists")
	_, owned := errors.AsType[*adopt.OwnerError](err)
	switch {
	case owned:
		return report.Advice{Text: `If that is this configuration, set the provider's owner to it. To take the object from its ` +
			`owner, set if_exists = "take_over".`, Path: ifExists}
	case errors.Is(err, adopt.ErrExists):
		return report.Advice{Text: `if_exists is "fail". To manage the object as it is, set if_exists = "adopt", or import it.`, Path: ifExists}
	case errors.Is(err, adopt.ErrDuplicate):
		return report.Advice{Text: "Two resources describe one object. Remove one, or give them different names."}
	case errors.Is(err, adopt.ErrWanted):
		return report.Advice{Text: "If you renamed the block, add a moved block from the old name to the new. To delete the " +
			"object and create it afresh, destroy this resource first, with -target."}
	case errors.Is(err, adopt.ErrGone):
		return report.Advice{Text: "Nothing was written. Plan and apply again, which creates or adopts it."}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Text: "Apply again to carry on, or allow more time in the timeouts block.", Path: cty.GetAttrPath("timeouts")}
	case errors.Is(err, context.Canceled):
		return report.Advice{Text: "Apply again to carry on."}
	case op == OpRead:
		return report.Advice{Text: "The state is kept as it was. Fix the problem and try again."}
	}
	return report.Advice{Text: "Fix the problem and try again."}
}
