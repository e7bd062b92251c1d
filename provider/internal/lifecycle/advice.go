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

// summarized is an error that is not the failure of an operation, and has a better title.
type summarized interface {
	error
	Summary() string
}

// diagnose says what was being done, to which object, why it failed and what to do.
func (rt *ResourceType[T]) diagnose(op Operation, subject string, err error) diag.Diagnostic {
	a := rt.adviceFor(op, err)
	summary := fmt.Sprintf("Cannot %s %s", verbs[op], subject)
	if rt.Patches && op == OpCreate {
		summary = "Cannot patch " + subject
	}
	if own, ok := errors.AsType[summarized](err); ok {
		summary = own.Summary() + ": " + subject
	}
	return diag.Diagnostic{
		Severity:      diag.Error,
		Summary:       summary,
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
		return report.Advice{Path: ifExists, Text: report.Choices(
			"If that owner is this configuration, set the provider's owner to that name.",
			`To take the object from its owner, set if_exists = "take_over".`)}
	case errors.Is(err, adopt.ErrExists):
		return report.Advice{Path: ifExists, Text: `if_exists is "fail". ` + report.Choices(
			`To manage the existing object, set if_exists = "adopt", or import it.`,
			"To create a new object, use another name.")}
	case errors.Is(err, adopt.ErrDuplicate):
		return report.Advice{Text: "Two resources describe one object. " + report.Choices(
			"Remove one of the resources.", "Give the objects different names.")}
	case errors.Is(err, adopt.ErrWanted):
		return report.Advice{Text: report.Choices(
			"If you renamed the block, add a moved block from the old name to the new one.",
			"To delete and recreate the object, first destroy this resource with -target.")}
	case errors.Is(err, adopt.ErrGone):
		return report.Advice{Text: "Nothing was written. Plan and apply again to create or adopt it."}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Text: "Apply again to continue. " + moreTime, Path: cty.GetAttrPath("timeouts")}
	case errors.Is(err, context.Canceled):
		return report.Advice{Text: "Apply again to continue."}
	case op == OpRead:
		return report.Advice{Text: "The state is kept as it was. Fix the problem and try again."}
	}
	return report.Advice{Text: "Fix the problem and try again."}
}

const moreTime = "To wait longer, raise the limit in the timeouts block."

// tainted gives its own advice to the error of a create that is stored all the same.
// Terraform taints such a resource, so applying again does not simply continue.
func (rt *ResourceType[T]) tainted(err error, deletes bool) error {
	advice := rt.adviceFor(OpCreate, err)
	advice.Text = "The object was created, and Terraform has marked the resource as tainted. "
	switch {
	case rt.Patches:
		advice.Text = "The patch was written, and Terraform has marked the resource as tainted. " + report.Choices(
			"Fix the problem and apply again. Terraform then destroys the patch and applies it again.",
			"To only wait again, run `terraform untaint ADDRESS` with this resource's address, and apply.",
			`Remove the block and apply. Unless on_destroy is "release", that puts the old values back.`)
	case deletes:
		advice.Text += "The next apply will delete the object and recreate it. " + report.Choices(
			"To keep the object, run `terraform untaint ADDRESS` with this resource's address. The next apply then waits for it again.",
			"To start again with a new object, fix the problem and apply again.")
	default:
		advice.Text += `Because on_destroy is "release", the next apply will not delete the object: it will adopt it and wait again.`
	}
	if errors.Is(err, context.DeadlineExceeded) {
		advice.Text += "\n\n" + moreTime
	}
	return &report.ConfigError{Err: err, Advice: advice}
}
