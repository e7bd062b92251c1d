package bundle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/provider/internal/report"
)

// diagnose says what was being done, which members failed, and what to do. It never
// points at content, since Terraform would quote that.
func diagnose(verb, subject string, err error) diag.Diagnostic {
	d := diag.Diagnostic{Severity: diag.Error, Summary: fmt.Sprintf("Cannot %s %s", verb, subject)}
	paragraphs := []string{report.Sentence(err.Error()), advise(err)}
	members, isMembers := errors.AsType[*bundle.MembersError](err)
	config, isConfig := errors.AsType[*bundle.ConfigError](err)
	if isMembers {
		paragraphs[0] = "These members failed:" + listFailures(members)
	}
	switch {
	case isConfig && config.Settings >= 0:
		d.AttributePath = cty.GetAttrPath("member").IndexInt(config.Settings).GetAttr("name")
	case isConfig:
	case isMembers && members.BeforeWrites:
		paragraphs[0] = "Nothing was written, because these members were refused:" + listFailures(members)
	case verb == "install" && !errors.Is(err, adopt.ErrDuplicate):
		paragraphs = append(paragraphs, "The next apply continues from here, and what this one created still counts as created. "+
			"The bundle is not yet in the state, so destroy removes nothing until an apply succeeds.")
	case verb == "update":
		paragraphs = append(paragraphs, "The next apply continues from here.")
	}
	d.Detail = strings.Join(paragraphs, "\n\n")
	return d
}

func listFailures(err *bundle.MembersError) string {
	items := make([]string, len(err.Members))
	for i, m := range err.Members {
		items[i] = m.Error()
	}
	return report.AllLines(items)
}

// advise says what to do about each kind of cause in an error.
func advise(err error) string {
	if config, ok := errors.AsType[*report.ConfigError](err); ok {
		return config.Advice.Text
	}
	var all []string
	if unsafe, ok := errors.AsType[*object.UnsafeError](err); ok {
		all = append(all, unsafe.Advice)
	}
	for _, a := range []struct {
		applies bool
		text    string
	}{
		{errors.Is(err, bundle.ErrEmpty), "An empty bundle prunes every member. If that is what you want, set allow_empty = true."},
		{has[*adopt.OwnerError](err), "For a member that has another owner: " + report.Choices(
			"If that owner is this configuration, set the provider's owner to that name.",
			`To take the object from its owner, set if_exists = "take_over".`, "Remove the object from the content.")},
		{errors.Is(err, adopt.ErrExists), `if_exists is "fail". To manage the objects that exist, set if_exists = "adopt".`},
		{errors.Is(err, adopt.ErrDuplicate), "Two resources describe one object. " + report.Choices(
			"Remove the object from one of them.", "Give the objects different names.")},
		{errors.Is(err, adopt.ErrWanted), "If you renamed the block, add a moved block from the old name to the new one."},
		{errors.Is(err, bundle.ErrUnknownKind), "Check the apiVersion and kind. If another resource installs the CRD, add it to depends_on."},
		{has[*object.ImmutableError](err), "For a field that cannot be changed: " + report.Choices(
			"Use the value that is in the cluster.", "Give the object a new name.",
			`To delete the object and create it again, add a member block for it with if_immutable = "replace".`)},
		{errors.Is(err, bundle.ErrHookExists), "For a hook whose last Job is still there: " + report.Choices(
			"Delete that Job yourself.", `Add a member block for it with if_immutable = "replace".`)},
		{has[*object.RestartError](err), "For pods that would restart: " + report.Choices(
			"Use the values that are in the cluster.", "List those fields in create_only, in a member block.", "Remove prevent_restart.")},
		{errors.Is(err, context.DeadlineExceeded), "To wait longer, raise the limit in the timeouts block."},
	} {
		if a.applies {
			all = append(all, a.text)
		}
	}
	if len(all) == 0 && !errors.Is(err, context.Canceled) {
		return "Fix the problem and try again."
	}
	return strings.Join(all, "\n\n")
}

func has[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
