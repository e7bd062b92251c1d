package helm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/go-cty/cty"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart/fetch"
	"terraform-provider-ensure/backends/kubernetes/release"
	shared "terraform-provider-ensure/provider/internal/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// source supplies a bundle with the objects of a chart.
type source struct {
	planned sync.Map // The configuration of each release as it was last planned, by key.
}

func (*source) Noun() string { return "Helm release" }

func (*source) Key(namespace, name string) string {
	return bundle.Key(namespace, bundle.ReleasePrefix+name)
}

func (*source) Computed() []string {
	return []string{"resolved_version", "app_version", "digest", "revision"}
}

func (s *source) Supply(ctx context.Context, request shared.Request, b *bundle.Bundle) (shared.Supplied, error) {
	client, err := common.Client(request.Session)
	if err != nil {
		return shared.Supplied{}, err
	}
	r, err := release.Open(ctx, client.API, b.Name, b)
	if err != nil {
		return shared.Supplied{}, err
	}
	b.Config.Wait = !request.Wanted.GetAttr("wait").RawEquals(cty.False)
	b.Config.AllowEmpty = len(b.State.Members) == 0 // Helm installs a chart that has no objects.
	b.Release.Adopted = stringAt(request.State, "origin") == string(adopt.Adopted)
	hide, log := func(text string) string { return r.Aliases().Hide(text) }, b.Log
	report.Reword(ctx, hide)
	b.Log = func(line string) { log(hide(line)) }
	if !request.Op.Writes() {
		return shared.Supplied{Aliases: r.Aliases()}, nil
	}
	return s.render(ctx, request, r)
}

func (s *source) render(ctx context.Context, request shared.Request, r *release.Release) (shared.Supplied, error) {
	config, err := configOf(request.State, s.plannedConfig(request))
	if err != nil {
		return shared.Supplied{}, err
	}
	fetcher, err := lifecycle.Connection[*fetch.Fetcher](request.Session, blockName)
	if err != nil {
		return shared.Supplied{}, err
	}
	planning, run := request.Op == lifecycle.OpPlan, r.Render
	if planning {
		run = r.Preview
	}
	// While terraform apply makes its plan, it does not pass Ctrl-C on to a provider.
	rendering, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	rendered, err := run(rendering, fetcher, config)
	if err != nil && errors.Is(rendering.Err(), context.Canceled) {
		return shared.Supplied{}, fmt.Errorf("getting the chart was interrupted: %w", context.Canceled)
	}
	// Terraform makes an ordinary plan before that of a destroy, which must not need the chart.
	if planning && config.Lock.Digest != "" && report.Is[*release.FetchError](err) && !report.Is[*fetch.ChangedError](err) {
		report.Warn(ctx, "Cannot get the chart: "+stringAt(request.Wanted, "name"), report.Sentence(err.Error())+
			"\n\nApply will try again, and writes nothing if it fails. A destroy does not need the chart.")
		return shared.Supplied{}, fmt.Errorf("its objects are %w", lifecycle.ErrUnknown)
	}
	if planning && request.State.IsNull() && errors.Is(err, release.ErrNotYet) {
		report.Warn(ctx, "Cannot render the chart yet: "+stringAt(request.Wanted, "name"), report.Sentence(err.Error())+
			"\n\nThe chart reads the cluster, so apply will try again. Unless other resources add what it needs, apply will fail and write nothing.")
		return shared.Supplied{}, fmt.Errorf("its objects are %w", lifecycle.ErrUnknown)
	}
	if err != nil {
		return shared.Supplied{}, advised(err)
	}
	attributes := map[string]any{
		"resolved_version": rendered.Lock.Version, "digest": rendered.Lock.Digest, "app_version": rendered.AppVersion, "revision": rendered.Revision,
	}
	first := request.State.IsNull()
	switch {
	case planning:
		warnOfExpiry(ctx, stringAt(request.Wanted, "name"), rendered)
		warnOfDifference(ctx, stringAt(request.Wanted, "namespace"), stringAt(request.Wanted, "name"), rendered.Difference)
		if first { // Whether there is a release to adopt is decided at apply.
			delete(attributes, "revision")
		}
		// A replacement gives the release back to Helm first, and then keeps its version.
		if first && rendered.Replaces && r.WasHelms() && !config.Source.IsLocal() {
			clear(attributes)
		}
	case first && r.WasHelms():
		attributes["origin"] = string(adopt.Adopted)
		fallthrough
	default:
		attributes["notes"] = rendered.Notes
	}
	supplied := shared.Supplied{Attributes: attributes, Pending: rendered.Pending, Aliases: r.Aliases()}
	supplied.OtherValues, supplied.OtherMembers = rendered.Certainty != release.SameDocuments, rendered.Certainty == release.Uncertain
	// With the same input, an edit shows in the revision, and the plan at apply may find nothing to do.
	if first || !rendered.SameInput {
		for _, set := range config.Values.SetSensitive { // Those of set_wo may be new in every run.
			supplied.Concealed += strconv.Quote(set.Value)
		}
	}
	return supplied, nil
}

// plannedConfig returns the configuration as the plan had it, which is under ignore_changes.
// Apply is given it without. Terraform plans again just before it applies.
func (s *source) plannedConfig(request shared.Request) cty.Value {
	key := s.Key(stringAt(request.Wanted, "namespace"), stringAt(request.Wanted, "name"))
	if request.Op == lifecycle.OpPlan {
		s.planned.Store(key, request.Wanted)
	} else if planned, ok := s.planned.LoadAndDelete(key); ok {
		return planned.(cty.Value)
	}
	return request.Wanted
}

func advised(err error) error {
	if !report.Is[*fetch.ChangedError](err) {
		return err
	}
	return &report.ConfigError{Err: err, Advice: report.Advice{Path: cty.GetAttrPath("version"), Text: "Nothing was changed. Find out why the chart was " +
		`published again. To accept it, write version in another way, such as "=1.2.3" for "1.2.3".`}}
}

func warnOfExpiry(ctx context.Context, name string, rendered release.Rendered) {
	const notice = 30 * 24 * time.Hour
	var lines []string
	for _, c := range rendered.Certificates {
		if time.Until(c.Expires) < notice {
			lines = append(lines, fmt.Sprintf("%s, %s: %s", c.Ref, c.Field, c.Expires.Format(time.DateOnly)))
		}
	}
	if len(lines) > 0 {
		report.Warn(ctx, "Certificates expire in Helm release "+name,
			"The chart generated these, and an upgrade keeps them. To generate every value again, change regenerate."+report.Lines(lines))
	}
}
