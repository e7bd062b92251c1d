package helm

import (
	"context"
	"fmt"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/release"
	"terraform-provider-ensure/provider/internal/report"
)

// warnOfDifference shows a forgotten value or a wrong chart, which a list of fields does not.
func warnOfDifference(ctx context.Context, namespace, name string, d release.Difference) {
	var paragraphs []string
	if d.From != "" {
		paragraphs = append(paragraphs, fmt.Sprintf("Helm installed the chart %s. Apply will replace it with %s.", d.From, d.To))
	}
	if len(d.Values) > 0 {
		paragraphs = append(paragraphs, fmt.Sprintf("Helm was given these values, and the configuration lacks them, so the chart's defaults will apply. "+
			"To see them, run helm get values %s --namespace %s.%s", name, namespace, report.Lines(d.Values)))
	}
	var objects []string
	for _, ref := range d.Objects {
		objects = append(objects, ref.String())
	}
	if len(objects) > 0 {
		paragraphs = append(paragraphs, "The chart no longer has these objects. This apply only adopts them, and the next one prunes them:"+report.AllLines(objects))
	}
	if len(paragraphs) > 0 {
		report.Warn(ctx, "Differs from what Helm installed: "+name, strings.Join(paragraphs, "\n\n"))
	}
}
