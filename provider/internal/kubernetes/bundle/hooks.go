package bundle

import (
	"errors"
	"fmt"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/report"
)

// describeHooks returns the paragraphs of a plan that say which hooks run.
func describeHooks(plan bundle.Plan) []string {
	var paragraphs, runs []string
	for _, run := range plan.Hooks {
		line := fmt.Sprintf("%s: %s", run.Phase, run.Ref)
		if run.Deleted {
			line += " (deleted afterwards)"
		}
		runs = append(runs, line)
	}
	if len(runs) > 0 {
		paragraphs = append(paragraphs, "These hooks will run, in this order:"+report.AllLines(runs))
	}
	if len(plan.IdleHooks) > 0 {
		paragraphs = append(paragraphs, "These hooks are new or edited, but will not run in this apply, so their objects stay as they are:"+
			report.AllLines(names(plan.IdleHooks)))
	}
	if plan.NoDeleteHooks != "" {
		paragraphs = append(paragraphs, "The delete hooks will not run, because "+plan.NoDeleteHooks+".")
	}
	return paragraphs
}

// noteDeleteHooks gives the way past a delete hook that can never succeed.
func noteDeleteHooks(err error) error {
	failed, ok := errors.AsType[*bundle.DeleteHookError](err)
	if !ok {
		return err
	}
	return &report.NotedError{Err: err, Note: "Destroy stopped at the delete hooks. " + report.Choices(
		"Fix the problem, and destroy again. The hooks that have completed do not run again.",
		fmt.Sprintf("To destroy without the hooks, delete %s, and destroy again.", failed.Store))}
}
