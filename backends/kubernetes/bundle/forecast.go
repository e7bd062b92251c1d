package bundle

import (
	"cmp"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// knownAfterApply stands for a value in a forecast.
const knownAfterApply = "(known after apply)"

// withoutPlaceholders makes each unknown field differ from what was applied, as its value may.
func withoutPlaceholders(documents []Document) []Document {
	documents = slices.Clone(documents)
	for i, d := range documents {
		if len(d.Unknown) > 0 {
			documents[i].Content = runtime.DeepCopyJSON(d.Content)
		}
		for _, path := range d.Unknown {
			path.Set(documents[i].Content, knownAfterApply)
		}
	}
	return documents
}

// forecasts returns one for each member that an apply writes or prunes, by key.
func (b Bundle) forecasts(r *roster) map[string]apply.Forecast {
	all, needs := map[string]apply.Forecast{}, r.needs()
	for _, m := range r.members {
		switch {
		case m.leaves:
			all[m.Key] = b.forecastPrune(m, needs)
		case m.changed && m.isHook():
			all[m.Key] = b.forecastHook(r, m)
		case m.changed:
			all[m.Key] = b.forecastWrite(m)
		}
	}
	return all
}

// remembered returns what decides a member's removal, as the state has it.
func (b Bundle) remembered(m *member) removal {
	record := adopt.Record{Claim: cmp.Or(b.State.Claim, "to come"), Origin: cmp.Or(m.state.Origin, adopt.Adopted), Seen: m.Known.Seen}
	known := *m
	known.lastOnDestroy = cmp.Or(m.state.OnDestroy, adopt.Auto)
	return b.pruning(&known, record)
}

func (b Bundle) forecastPrune(m *member, needs map[string]bool) apply.Forecast {
	facts := b.remembered(m)
	facts.needed = m.whyNeeded(needs, cmp.Or(m.applied, &declaration{}).content)
	_, action, reason := facts.decide()
	if action == apply.Release && reason == "" {
		reason = "it was adopted"
	}
	return apply.Forecast{Action: action, Reason: reason}
}

func (b Bundle) forecastWrite(m *member) apply.Forecast {
	mayReplace := m.mayReplace(b.remembered(m))
	if m.applied == nil || m.state.UID == "" || m.state.Drift == Missing {
		f := apply.Forecast{Action: apply.Create, OnlyIfNeeded: mayReplace}
		if m.applied != nil && m.state.Drift == Missing {
			f.Reason = "it is missing (drift)"
		}
		return f
	}
	wanted := apply.Spec{Content: m.wanted.content, CreateOnly: m.wanted.settings.CreateOnly, ShowValues: b.Config.ShowValues && !m.isSensitive()}
	refreshed := m.refreshed()
	f := wanted.Forecast(apply.Spec{Content: m.applied.content, CreateOnly: m.applied.settings.CreateOnly}, refreshed)
	if m.state.Drift == Unmarked {
		f.Reason = "the provider's labels on it have changed (drift)"
	}
	field, isImmutable := errors.AsType[*object.ImmutableError](wanted.CheckImmutable(refreshed))
	switch {
	case !mayReplace:
	case isImmutable:
		f.Action, f.Reason = apply.Replace, field.Field+" cannot be changed"
	case m.state.Drift == Failed:
		f.Action, f.Reason = apply.Replace, "it failed"
	case m.state.Ran && m.edited():
		f.Action, f.Reason = apply.Replace, "its manifest changed"
	case m.ref.IsJob(), !kinds.Of(m.ref).Recreatable: // A binding has no other immutable field.
		f.Action, f.OnlyIfNeeded = apply.Replace, true
	}
	f.Restarts = f.Restarts || f.Action == apply.Replace && !f.OnlyIfNeeded && m.ref.IsWorkload()
	return f
}

func (b Bundle) forecastHook(r *roster, m *member) apply.Forecast {
	f := apply.Forecast{Action: apply.Create} // Each run has a new object.
	if m.isLastingHook() {
		f = b.forecastWrite(m)
	}
	f.Hook = slices.ContainsFunc(m.hooks(), func(d *declaration) bool {
		return d.hook.RunsAt(r.event) || r.event == "" && b.State.isFirstApply() && d.hook.RunsAt(helm.Install)
	})
	return f
}
