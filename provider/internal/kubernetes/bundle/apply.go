package bundle

import (
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// preview is what a plan hands to its apply. Terraform plans again just before it
// applies, so apply need not repeat those dry runs.
type preview struct {
	config cty.Value
	record string
	plan   bundle.Plan
}

func (r *resource) connect(ctx context.Context, request Request) (bundle.Bundle, Supplied, error) {
	b, supplied, err := r.supply(ctx, request)
	if err == nil {
		b.Client, err = common.Client(request.Session)
	}
	return b, supplied, err
}

// apply is both create and update. If an update fails, the state stays as it was, as
// after a kill. So there is one way to continue.
func (r *resource) apply(ctx context.Context, call *lifecycle.Call) error {
	state, config := call.GetRawState(), call.GetRawConfig()
	defer noteFor(state, config).remove()
	acceptedNoteFor(r.keyOf(config)).take() // What apply does may change the server's answers.
	b, supplied, err := r.connect(ctx, Request{call.Session, lifecycle.OpUpdate, state, config})
	if err != nil {
		return err
	}
	b.Config.PruneLater = !call.HasChange("pruned")
	contentFrom := config
	if ignoresContent(call.ResourceData) {
		b.Config.KeepDocuments, contentFrom = true, state
	}

	var earlier bundle.Plan
	if p, ok := lifecycle.Take[preview](call.Session, r.keyOf(config)); ok && p.record == stringAt(state, "record") && p.config.RawEquals(config) {
		earlier = p.plan
	}
	result, err := b.Apply(ctx, earlier)
	warnOfLeft(ctx, call.Subject, result.NotDeleted)
	members, isMembers := errors.AsType[*bundle.MembersError](err)
	switch {
	case err == nil:
	case result.Keep:
		err = &report.NotedError{Err: err, Note: "Terraform has marked the resource as tainted. The next plan shows a replacement, " +
			"but its apply deletes nothing: it continues from here. Destroy removes what was created."}
	case isMembers && members.BeforeWrites, report.Is[*bundle.ConfigError](err), errors.Is(err, adopt.ErrDuplicate), errors.Is(err, adopt.ErrTaken):
	default:
		err = &report.NotedError{Err: err, Note: afterFailure(err)}
	}
	if !result.Keep {
		return err
	}
	call.Partial(false)
	attributes := map[string]any{"on_destroy": string(b.Config.Policy.OnDestroy)}
	if state.IsNull() {
		attributes["origin"], attributes["pruned"] = string(adopt.Created), 0
	}
	if result.Duplicate {
		attributes["origin"] = string(adopt.Adopted)
	}
	maps.Copy(attributes, supplied.Attributes)
	return errors.Join(err, attr.SetAll(call.ResourceData, attributes), save(call.ResourceData, idOf(config), result.State.WithAliases(supplied.Aliases)),
		saveContent(call.ResourceData, contentFrom, result.State.Claim))
}

func (r *resource) read(ctx context.Context, call *lifecycle.Call) error {
	state := call.GetRawState()
	noteFor(state, state).remove()
	call.Session.Ledger().NoteGroupRefresh()
	b, supplied, err := r.connect(ctx, Request{call.Session, lifecycle.OpRead, state, state})
	if err != nil {
		return err
	}
	refreshed, err := b.Refresh(ctx)
	if err != nil {
		return err
	}
	warnOfTaken(ctx, call.Subject, refreshed)
	return errors.Join(call.Set("pruned", call.Get("pruned")), save(call.ResourceData, call.Id(), refreshed.WithAliases(supplied.Aliases)),
		saveContent(call.ResourceData, state, refreshed.Claim))
}

func (r *resource) destroy(ctx context.Context, call *lifecycle.Call) error {
	state := call.GetRawState()
	b, _, err := r.connect(ctx, Request{call.Session, lifecycle.OpDelete, state, state})
	if err != nil || b.State.Installer != "" && call.Successor.MayContinue(r.keyOf(state)) {
		return err
	}
	stayed, err := b.Destroy(ctx)
	warnOfLeft(ctx, call.Subject, stayed)
	return noteDeleteHooks(err)
}
