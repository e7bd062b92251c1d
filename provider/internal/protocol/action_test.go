package protocol_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/go-cty/cty/msgpack"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/protocol"
	"terraform-provider-ensure/provider/internal/report"
)

// bellServer serves one action. Its wait never ends if the bell is "stuck".
func bellServer() tfprotov5.ActionServer {
	ring := &lifecycle.Action{
		Schema:  map[string]*schema.Schema{"bell": {Type: schema.TypeString, Required: true}},
		Timeout: time.Hour,
		Preview: func(ctx context.Context, _ *lifecycle.Session, _ cty.Value) { report.Warn(ctx, "Will ring", "") },
		Invoke: func(ctx context.Context, _ *lifecycle.Session, config cty.Value, say func(string)) error {
			say("ringing")
			conf := wait.StateChangeConf[bool, string]{Target: []string{"door"}, Refresh: func(context.Context) (bool, string, error) {
				return true, config.GetAttr("bell").AsString(), nil
			}}
			_, err := conf.WaitForStateContext(ctx)
			return err
		},
		Diagnose: func(cty.Value, error) diag.Diagnostic { return diag.Diagnostic{Summary: "Cannot ring"} },
	}
	provider := &schema.Provider{}
	provider.SetMeta(&lifecycle.Session{})
	server, _ := protocol.New(provider, []lifecycle.Backend{{Actions: map[string]*lifecycle.Action{"ring": ring}}}).(tfprotov5.ActionServer)
	return server
}

func wire(t *testing.T, config cty.Value) *tfprotov5.DynamicValue {
	t.Helper()
	encoded, err := msgpack.Marshal(config, config.Type())
	if err != nil {
		t.Fatal(err)
	}
	return &tfprotov5.DynamicValue{MsgPack: encoded}
}

func bell(name cty.Value, timeout string) cty.Value {
	return cty.ObjectVal(map[string]cty.Value{"bell": name, "timeout": cty.StringVal(timeout)})
}

func titles(diagnostics []*tfprotov5.Diagnostic) (all []string) {
	for _, d := range diagnostics {
		all = append(all, d.Summary)
	}
	return all
}

func TestActionIsCheckedPreviewedAndInvoked(t *testing.T) {
	const invalid = `[invalid timeout: "0s" is not a duration above zero, such as "90s" or "5m"]`
	door := bell(cty.StringVal("door"), "1h")
	for name, c := range map[string]struct {
		config           cty.Value
		planned, invoked string
	}{
		"good":            {door, "[Will ring]", "ringing, []"},
		"timeout":         {bell(cty.StringVal("stuck"), "1ns"), "[Will ring]", "ringing, [Cannot ring]"},
		"unknown":         {bell(cty.UnknownVal(cty.String), "1h"), "[]", "[Cannot ring]"},
		"invalid":         {bell(cty.StringVal("door"), "0s"), invalid, invalid},
		"no config block": {cty.NullVal(door.Type()), "[Missing required argument]", "[Missing required argument]"},
	} {
		t.Run(name, func(t *testing.T) {
			server, config := bellServer(), wire(t, c.config)
			plan, err := server.PlanAction(t.Context(), &tfprotov5.PlanActionRequest{ActionType: "ring", Config: config})
			if err != nil || fmt.Sprint(titles(plan.Diagnostics)) != c.planned {
				t.Fatalf("plan: %v, %v", titles(plan.Diagnostics), err)
			}
			stream, err := server.InvokeAction(t.Context(), &tfprotov5.InvokeActionRequest{ActionType: "ring", Config: config})
			if err != nil {
				t.Fatal(err)
			}
			var events []string
			for event := range stream.Events {
				switch e := event.Type.(type) {
				case tfprotov5.ProgressInvokeActionEventType:
					if !strings.HasPrefix(e.Message, "waiting") {
						events = append(events, e.Message)
					}
				case tfprotov5.CompletedInvokeActionEventType:
					events = append(events, fmt.Sprint(titles(e.Diagnostics)))
				}
			}
			if got := strings.Join(events, ", "); got != c.invoked {
				t.Errorf("invoke: got %s, want %s", got, c.invoked)
			}
		})
	}
}

func TestActionReportsItsWaitAndStopsWhenNobodyListens(t *testing.T) {
	request := &tfprotov5.InvokeActionRequest{ActionType: "ring", Config: wire(t, bell(cty.StringVal("stuck"), "1h"))}
	stream, err := bellServer().InvokeAction(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	for event := range stream.Events {
		if progress, ok := event.Type.(tfprotov5.ProgressInvokeActionEventType); ok && progress.Message == "waiting: stuck" {
			return
		}
	}
	t.Error("the wait reported nothing")
}
