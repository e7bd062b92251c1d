package bundle

import (
	"errors"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/report"
)

// afterFailure says where a failed apply has left the members.
func afterFailure(err error) string {
	undone, ok := errors.AsType[*bundle.UndoneError](err)
	if !ok || len(undone.Undone)+len(undone.Left) == 0 && undone.UndoErr == nil {
		return "The next apply continues from here."
	}
	var paragraphs []string
	if len(undone.Undone) > 0 {
		paragraphs = append(paragraphs, "Because atomic is set, the changes to these were undone:"+report.Lines(undone.Undone))
	}
	if len(undone.Left) > 0 {
		paragraphs = append(paragraphs, "These keep changes of this apply, though atomic is set:"+report.AllLines(undone.Left))
	}
	if undone.UndoErr != nil {
		paragraphs = append(paragraphs, "Undoing the update failed too. "+report.Sentence(undone.UndoErr.Error()))
	}
	return strings.Join(append(paragraphs, "The next plan tries the update again."), "\n\n")
}
