package protocol

import (
	"slices"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
)

// The SDK's own conversions to the protocol's diagnostics are internal.

func protoDiagnostic(d diag.Diagnostic) *tfprotov5.Diagnostic {
	out := &tfprotov5.Diagnostic{Severity: tfprotov5.DiagnosticSeverityError, Summary: d.Summary, Detail: d.Detail}
	if d.Severity == diag.Warning {
		out.Severity = tfprotov5.DiagnosticSeverityWarning
	}
	if len(d.AttributePath) > 0 {
		out.Attribute = protoPath(d.AttributePath)
	}
	return out
}

func protoPath(path cty.Path) *tftypes.AttributePath {
	out := tftypes.NewAttributePath()
	for _, step := range path {
		switch step := step.(type) {
		case cty.GetAttrStep:
			out = out.WithAttributeName(step.Name)
		case cty.IndexStep:
			if step.Key.Type() == cty.String {
				out = out.WithElementKeyString(step.Key.AsString())
			} else {
				index, _ := step.Key.AsBigFloat().Int64()
				out = out.WithElementKeyInt(int(index))
			}
		}
	}
	return out
}

func protoError(summary, detail string) []*tfprotov5.Diagnostic {
	return []*tfprotov5.Diagnostic{{Severity: tfprotov5.DiagnosticSeverityError, Summary: summary, Detail: detail}}
}

func protoDiagnostics(diagnostics diag.Diagnostics) (out []*tfprotov5.Diagnostic) {
	for _, d := range diagnostics {
		out = append(out, protoDiagnostic(d))
	}
	return out
}

func hasError(diagnostics []*tfprotov5.Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d *tfprotov5.Diagnostic) bool { return d.Severity == tfprotov5.DiagnosticSeverityError })
}
