package protocol

import (
	"context"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

func (s *server) ValidateActionConfig(
	ctx context.Context, req *tfprotov5.ValidateActionConfigRequest,
) (*tfprotov5.ValidateActionConfigResponse, error) {
	a, ok := s.actions[req.ActionType]
	if !ok {
		return s.GRPCProviderServer.ValidateActionConfig(ctx, req)
	}
	config, err := actionConfig(a, req.Config)
	if err != nil {
		return nil, err
	}
	return &tfprotov5.ValidateActionConfigResponse{Diagnostics: protoDiagnostics(validateBlock(a.Arguments(), config))}, nil
}

func (s *server) PlanAction(ctx context.Context, req *tfprotov5.PlanActionRequest) (*tfprotov5.PlanActionResponse, error) {
	a, ok := s.actions[req.ActionType]
	if !ok {
		return s.GRPCProviderServer.PlanAction(ctx, req)
	}
	config, err := actionConfig(a, req.Config)
	if err != nil {
		return nil, err
	}
	// Terraform validates an action only while its variables are still unknown.
	diagnostics := validateBlock(a.Arguments(), config)
	session, configured := s.session()
	if a.Preview != nil && configured && config.IsWhollyKnown() && !diagnostics.HasError() {
		ctx, notes := report.Collect(s.StopContext(ctx))
		a.Preview(ctx, session, config)
		diagnostics = append(diagnostics, notes.All()...)
	}
	return &tfprotov5.PlanActionResponse{Diagnostics: protoDiagnostics(diagnostics)}, nil
}

func (s *server) InvokeAction(ctx context.Context, req *tfprotov5.InvokeActionRequest) (*tfprotov5.InvokeActionServerStream, error) {
	a, ok := s.actions[req.ActionType]
	if !ok {
		return s.GRPCProviderServer.InvokeAction(ctx, req)
	}
	config, err := actionConfig(a, req.Config)
	if err != nil {
		return nil, err
	}
	return &tfprotov5.InvokeActionServerStream{Events: func(yield func(tfprotov5.InvokeActionEvent) bool) {
		ctx, cancel := context.WithCancel(s.StopContext(ctx))
		defer cancel()
		var mu sync.Mutex
		listening := true
		send := func(event tfprotov5.InvokeActionEventType) {
			mu.Lock()
			defer mu.Unlock()
			if listening = listening && yield(tfprotov5.InvokeActionEvent{Type: event}); !listening {
				cancel()
			}
		}
		diagnostics := s.invoke(ctx, a, config, func(line string) { send(tfprotov5.ProgressInvokeActionEventType{Message: line}) })
		send(tfprotov5.CompletedInvokeActionEventType{Diagnostics: protoDiagnostics(diagnostics)})
	}}, nil
}

func (s *server) invoke(ctx context.Context, a *lifecycle.Action, config cty.Value, say func(line string)) diag.Diagnostics {
	if invalid := validateBlock(a.Arguments(), config); invalid.HasError() { // A value that was unknown at plan.
		return invalid
	}
	ctx, notes := report.Collect(ctx)
	err := lifecycle.ErrUnknown
	if session, configured := s.session(); configured && config.IsWhollyKnown() {
		session.Ledger().NoteApply()
		err = a.Run(wait.WithProgress(ctx, say), session, config, say)
	}
	if err != nil {
		notes.Add(a.Diagnose(config, err))
	}
	return notes.All()
}

// actionConfig reads an action with no config block as one with no arguments.
func actionConfig(a *lifecycle.Action, wire *tfprotov5.DynamicValue) (cty.Value, error) {
	config, err := blockValue(a.Arguments(), wire)
	if err != nil || !config.IsNull() {
		return config, err
	}
	unset := map[string]cty.Value{}
	for name, kind := range config.Type().AttributeTypes() {
		unset[name] = cty.NullVal(kind)
	}
	return cty.ObjectVal(unset), nil
}
