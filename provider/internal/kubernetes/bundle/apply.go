package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// resource is what the bundles of one provider process share.
type resource struct {
	contents contentCache
	// previews holds the last preview of each bundle by its instance. Terraform plans
	// again just before it applies, so apply need not repeat those dry runs.
	previews sync.Map
	// failed holds each instance whose new block failed to plan during an apply.
	failed sync.Map
}

type instance struct {
	session *lifecycle.Session
	id      string
}

type preview struct {
	config cty.Value
	record string
	plan   bundle.Plan
}

// step collects the warnings of one step of the lifecycle, and describes its error.
func step(verb string, do func(context.Context, *lifecycle.Session, *schema.ResourceData) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, meta any) diag.Diagnostics {
		s, _ := meta.(*lifecycle.Session)
		ctx, notes := report.Collect(ctx)
		if err := do(ctx, s, d); err != nil {
			subject := fmt.Sprintf("bundle %s/%s", d.Get("namespace"), d.Get("name"))
			notes.Add(diagnose(verb, subject, err))
		}
		return notes.All()
	}
}

func (r *resource) connect(ctx context.Context, s *lifecycle.Session, state, wanted cty.Value) (bundle.Bundle, error) {
	b, err := r.open(ctx, s, state, wanted)
	if err == nil {
		b.Client, err = common.Client(s)
	}
	return b, err
}

// apply is both create and update. If it fails, the state stays as it was, as after
// a kill. So nothing is tainted, and there is one way to continue.
func (r *resource) apply(ctx context.Context, s *lifecycle.Session, d *schema.ResourceData) error {
	d.Partial(true)
	state, config := d.GetRawState(), d.GetRawConfig()
	if !state.IsNull() { // Even a failed update must return the identity.
		if err := addressing().SetID(d, d.Id()); err != nil {
			return err
		}
	}
	note := noteFor(state, config)
	defer note.remove()
	b, err := r.connect(ctx, s, state, config)
	if err != nil {
		return err
	}
	b.Config.PruneLater = state.IsNull() && note.exists() || !state.IsNull() && !d.HasChange("pruned")

	var earlier bundle.Plan
	stored, _ := r.previews.LoadAndDelete(instance{s, idOf(config)})
	if p, ok := stored.(preview); ok && p.record == stringAt(state, "record") && p.config.RawEquals(config) {
		earlier = p.plan
	}
	result, err := b.Apply(ctx, earlier)
	if err != nil {
		return err
	}
	warnOfLeft(ctx, subjectOf(config), result.Surprises)
	d.Partial(false)
	if state.IsNull() {
		origin := adopt.Created
		if result.Duplicate {
			origin = adopt.Adopted
		}
		err = attr.SetAll(d, map[string]any{"origin": string(origin), "pruned": 0})
	}
	return errors.Join(err, d.Set("on_destroy", string(b.Config.Policy.OnDestroy)), save(d, idOf(config), result.State))
}

func (r *resource) read(ctx context.Context, s *lifecycle.Session, d *schema.ResourceData) error {
	state := d.GetRawState()
	noteFor(state, state).remove()
	b, err := r.connect(ctx, s, state, state)
	if errors.Is(err, lifecycle.ErrUnknown) {
		report.Warn(ctx, "Not refreshed: "+subjectOf(state), report.Sentence(err.Error())+
			" Nothing was contacted and the state is kept, so this plan cannot show drift.")
		return addressing().SetID(d, d.Id())
	}
	if err != nil {
		return err
	}
	refreshed, err := b.Refresh(ctx)
	if errors.Is(err, wait.ErrNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	warnOfTaken(ctx, subjectOf(state), refreshed)
	return errors.Join(d.Set("pruned", d.Get("pruned")), save(d, d.Id(), refreshed))
}

func (r *resource) destroy(ctx context.Context, s *lifecycle.Session, d *schema.ResourceData) error {
	state := d.GetRawState()
	if _, wanted := r.failed.Load(instance{s, d.Id()}); wanted {
		return adopt.ErrWanted
	}
	b, err := r.connect(ctx, s, state, state)
	if err != nil {
		return err
	}
	result, err := b.Destroy(ctx)
	if lifecycle.SaidStays(ctx) {
		result.Stayed = nil
	}
	warnOfLeft(ctx, subjectOf(state), slices.Concat(result.Surprises, result.Stayed))
	return err
}

// noteFailure stops the old block of a rename from deleting what the new one wants.
func (r *resource) noteFailure(s *lifecycle.Session, config cty.Value) {
	r.failed.Store(instance{s, idOf(config)}, true)
}
