package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/report"
)

var verbs = map[Operation]string{OpPlan: "plan", OpRead: "read", OpUpdate: "update", OpDelete: "destroy"}

// summarized is an error that is not the failure of an operation, and has a better title.
type summarized interface {
	error
	Summary() string
}

// manyErrors is the error of several objects.
type manyErrors interface {
	error
	Causes() []error
}

// diagnose says what was being done, to which object, why it failed and what to do.
func (def *Definition) diagnose(op Operation, subject string, err error) diag.Diagnostic {
	if conflict, ok := errors.AsType[*adopt.ConflictError](err); ok {
		return diagnoseConflict(conflict)
	}
	summary := fmt.Sprintf("Cannot %s %s", cmp.Or(verbs[op], def.CreateVerb), subject)
	if own, ok := errors.AsType[summarized](err); ok && !report.Is[manyErrors](err) {
		summary = own.Summary() + ": " + subject
	}
	advice := def.AdviceFor(err)
	switch noted, hasNote := errors.AsType[*report.NotedError](err); {
	case hasNote:
		advice.Text += "\n\n" + noted.Note
	case op == OpRead:
		advice.Text = "The state is kept as it was. " + advice.Text
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		advice.Text = "Apply again to continue. " + advice.Text
	}
	return diag.Diagnostic{
		Severity: diag.Error, Summary: summary, AttributePath: advice.Path,
		Detail: strings.TrimSpace(report.Sentence(err.Error()) + "\n\n" + strings.TrimSpace(advice.Text)),
	}
}

// AdviceFor says what to do about an error, or about each cause in that of several objects.
func (def *Definition) AdviceFor(err error) report.Advice {
	many, isMany := errors.AsType[manyErrors](err)
	if !isMany {
		return def.adviceForOne(err)
	}
	var all []string
	for _, cause := range many.Causes() {
		if text := def.adviceForOne(cause).Text; text != "" && !slices.Contains(all, text) {
			all = append(all, text)
		}
	}
	return report.Advice{Text: strings.Join(all, "\n\n")}
}

func (def *Definition) adviceForOne(err error) report.Advice {
	if config, ok := errors.AsType[*report.ConfigError](err); ok {
		return config.Advice
	}
	if def.Advise != nil {
		if a := def.Advise(err); a.Text != "" || a.Path != nil {
			return a
		}
	}
	ifExists := cty.GetAttrPath("if_exists")
	switch {
	case report.Is[*adopt.OwnerError](err):
		return report.Advice{Path: ifExists, Text: report.Choices(
			"If that owner is this configuration, set the provider's owner to that name.",
			`To take the object from its owner, set if_exists = "take_over".`)}
	case errors.Is(err, adopt.ErrExists):
		return report.Advice{Path: ifExists, Text: `if_exists is "fail". ` + report.Choices(
			`To manage the existing object, set if_exists = "adopt", or import it.`,
			"To create a new object, use another name.")}
	case errors.Is(err, adopt.ErrDuplicate), errors.Is(err, adopt.ErrTaken):
		return report.Advice{Text: "Two resources describe one object. " + report.Choices(
			"Remove one of the resources.", "Give the objects different names.")}
	case errors.Is(err, adopt.ErrWanted):
		return report.Advice{Text: report.Choices(
			"If you renamed the block, add a moved block from the old name to the new one.",
			"To delete and recreate the object, first destroy this resource with -target.")}
	case errors.Is(err, adopt.ErrGone):
		return report.Advice{Text: "It was not written. Plan and apply again to create or adopt it."}
	case errors.Is(err, context.DeadlineExceeded):
		return report.Advice{Text: "To wait longer, raise the limit in the timeouts block.", Path: cty.GetAttrPath("timeouts")}
	case errors.Is(err, context.Canceled):
		return report.Advice{}
	}
	return report.Advice{Text: "Fix the problem and try again."}
}

// diagnoseConflict gives the ways forward that work for one pair of resources.
func diagnoseConflict(c *adopt.ConflictError) diag.Diagnostic {
	const forDestroy = "If you are running `terraform destroy`, add -refresh=false."
	cause, old, next := report.Sentence(c.Error()), c.Other, c.Present
	if old.Want != adopt.WantDeleted {
		return diag.Diagnostic{Severity: diag.Error, Summary: "Two resources disagree about " + next.Subject, Detail: fmt.Sprintf(
			"%s They are an %s and an %s. Nothing was changed.\n\n%s", cause, next.Type, old.Type,
			report.Choices("Remove one of the blocks, or take the object out of its content.", "Give the objects different names.", forDestroy))}
	}
	var ways []string
	if !old.Member && !next.Member && old.Type == next.Type {
		ways = append(ways, "To keep the object, tell Terraform that the resource has moved:\n\n"+MovedBlock(old.Type, next.Type)+"\n")
	} else {
		ways = append(ways, "To keep the object, use two applies. In the first, declare it alike in both resources. In the second, take it out of the old one.")
	}
	if !old.Member {
		ways = append(ways, "To keep the object in one apply, make Terraform forget the old resource, with a removed block that has destroy = false.")
	}
	ways = append(ways, `To delete and recreate it, undo the edit, apply on_destroy = "delete", and then make the edit again.`, forDestroy)
	return diag.Diagnostic{Severity: diag.Error, Summary: "This plan would delete and recreate " + old.Subject, Detail: cause +
		" This happens when a block is renamed, its for_each key or count index changes, or an object moves to another resource. " +
		"Nothing was changed.\n\n" + report.Choices(ways...)}
}

// MovedBlock returns a moved block for a user to fill in.
func MovedBlock(fromType, toType string) string {
	return fmt.Sprintf("  moved {\n    from = %s.<old name>\n    to   = %s.<new name>\n  }", fromType, toType)
}
