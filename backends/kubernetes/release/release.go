// Package release makes a Helm release of a bundle. It renders a chart into the bundle's
// documents, and keeps in the cluster what no state may hold. The bundle does the rest.
package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-ensure/backends/internal/transport"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/chart/fetch"
	"terraform-provider-ensure/backends/kubernetes/chart/record"
	"terraform-provider-ensure/backends/kubernetes/chart/values"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/wait"
)

// Release is one release during one operation. Get it from [Open].
type Release struct {
	client  *api.Client
	bundle  *bundle.Bundle
	store   *store
	aliases secret.Aliases
	// installed is Helm's records, the last one first, if this apply takes the release from Helm.
	installed []*record.Record
	// wasHelms says that Helm had the release before the first apply, and visible that it finds it now.
	wasHelms, visible bool
}

// Config is a user's choices for a release, beside those for its bundle.
type Config struct {
	Source fetch.Source
	// Lock is that of the last apply, unless the source has changed.
	Lock   fetch.Lock
	Values values.Arguments
	// WriteOnlyRevision says when Values.SetWriteOnly replaces the values that were applied.
	WriteOnlyRevision string
	// Regenerate, if it is set and new, has the generated values drawn again.
	Regenerate string
	// Revision is that of the last apply, and SameValues says that the state has these values.
	// They count only if the release's Secret is lost.
	Revision   int
	SameValues bool
	// Patience is how long Helm may have been working on a release before it counts as stuck.
	Patience time.Duration

	SkipCRDs, UpgradeCRDs, SkipHooks bool
}

// Open reads what the cluster records of a release, and makes b that release's bundle.
func Open(ctx context.Context, client *api.Client, name string, b *bundle.Bundle) (*Release, error) {
	history := record.History{Client: client, Namespace: b.Namespace, Name: name}
	r := &Release{client: client, bundle: b, store: newStore(history, b.State.Claim)}
	b.Name, b.Release = bundle.ReleasePrefix+name, &bundle.Release{Name: name, Store: r.store}
	_, err := wait.Retry(ctx, transport.ReadRetryLimit, func(ctx context.Context) (bool, error) { return true, r.read(ctx) })
	return r, err
}

func (r *Release) read(ctx context.Context) (err error) {
	if err := r.store.load(ctx); err != nil {
		return err
	}
	r.useAliases(r.store.memory.Aliases)
	r.bundle.Release.Exists = r.store.memory.Applied != nil
	if !r.isNew() {
		r.visible, err = r.store.history.IsVisible(ctx)
		return err
	}
	records, err := r.store.history.Read(ctx)
	if err != nil || len(records) == 0 || records[0].Status == record.Uninstalled {
		return err
	}
	r.wasHelms, r.visible = true, !records[0].Hidden
	if r.visible || r.store.memory.Applied == nil { // Otherwise another state has applied it since.
		r.installed, r.bundle.Release.FromHelm = records, true
	}
	r.bundle.Release.Exists = true
	return nil
}

func (r *Release) useAliases(aliases secret.Aliases) {
	r.aliases, r.bundle.State = aliases, r.bundle.State.WithNames(aliases)
}

// Aliases returns those that the state, the plan and every message must use. A render adds to them.
func (r *Release) Aliases() secret.Aliases { return r.aliases }

// isNew reports whether no apply of this resource has finished.
func (r *Release) isNew() bool { return r.bundle.State.Claim == "" || r.bundle.State.Installer != "" }

// WasHelms reports whether a first apply finds a release that Helm installed.
func (r *Release) WasHelms() bool { return r.wasHelms }

// lastRecord returns the last render of an apply or of Helm, or nil.
func (r *Release) lastRecord(ctx context.Context) (*record.Record, error) {
	if len(r.installed) > 0 {
		return r.installed[0], nil
	}
	stored, err := wait.Retry(ctx, transport.ReadRetryLimit, r.store.loadRecord)
	if stored == nil {
		return nil, err
	}
	return record.Decode(stored)
}

// Rendered describes the documents that a bundle was given.
type Rendered struct {
	Lock       fetch.Lock
	AppVersion string
	Revision   int
	// Notes has no generated or sensitive values.
	Notes        string
	Certificates []chart.Certificate
	Difference   Difference
	// SameInput says that the chart and the values are as they were, and so is the revision.
	SameInput bool
	// Pending says that an apply is needed even if no object changes.
	Pending bool
	// Replaces says that a first apply finds what another has applied, which may be destroyed before it.
	Replaces  bool
	Certainty Certainty
}

// FetchError says that the chart could not be had.
type FetchError struct{ error }

func (e *FetchError) Unwrap() error { return e.error }

// ErrNotYet is in the error of a preview that may succeed once other resources are applied.
var ErrNotYet = errors.New("it may need something that is not yet in the cluster")

// Preview gives the bundle its documents for a plan. It draws nothing.
func (r *Release) Preview(ctx context.Context, fetcher *fetch.Fetcher, c Config) (Rendered, error) {
	return r.render(ctx, fetcher, c, (*chart.Chart).Preview)
}

// Render gives the bundle its documents for an apply, which stores what was drawn.
func (r *Release) Render(ctx context.Context, fetcher *fetch.Fetcher, c Config) (Rendered, error) {
	rendered, err := r.render(ctx, fetcher, c, (*chart.Chart).Render)
	if err != nil {
		return Rendered{}, err
	}
	if r.store.record, err = record.Encode(r.store.current); errors.Is(err, record.ErrTooLarge) {
		err = nil // Helm could not have it either.
	}
	return rendered, err
}

type renderer func(*chart.Chart, context.Context, chart.Input) (*chart.Output, error)

func (r *Release) render(ctx context.Context, fetcher *fetch.Fetcher, c Config, render renderer) (Rendered, error) {
	if err := r.checkIdle(c.Patience); err != nil {
		return Rendered{}, err
	}
	last := r.store.memory.Applied
	if err := r.recallValues(&c); err != nil {
		return Rendered{}, err
	}
	merged, err := values.Merge(c.Values)
	if err != nil {
		return Rendered{}, err
	}
	loaded, lock, err := fetcher.Fetch(ctx, r.atInstalledVersion(c.Source), c.Lock)
	if err != nil {
		return Rendered{}, &FetchError{err}
	}

	next := applied{Inputs: digestOf(loaded.Digest, merged, c.Regenerate), WriteOnlyRevision: c.WriteOnlyRevision}
	next.Sensitive, next.WriteOnly = c.Values.SetSensitive, c.Values.SetWriteOnly
	cluster := &watchedCluster{Cluster: chart.ClusterOf(r.client)}
	in := chart.Input{Values: merged, Cluster: cluster, SkipCRDs: c.SkipCRDs, Draws: r.store.memory.Draws}
	in.Regenerate = !r.isNew() && last != nil && c.Regenerate != "" && c.Regenerate != r.store.memory.Regenerate
	in.HasSecrets = len(next.Sensitive)+len(next.WriteOnly) > 0
	var same bool
	in.Release, same = r.nextRevision(loaded, merged, next.Inputs, c)
	in.AsInstalled = same && (len(r.installed) > 0 || last == nil)
	if len(r.installed) > 0 {
		in.Installed = r.installed[0].Documents()
	}
	out, err := render(loaded, ctx, in)
	dependsOnCluster, certainty := r.isNew() && loaded.AsksForKinds(), SameDocuments
	if err == nil {
		certainty = r.certaintyOf(out, same)
		err = markSensitive(ctx, loaded, in, out, c.Values)
	} else if err = hideSensitive(ctx, loaded, in, err, c.Values); ctx.Err() == nil && (dependsOnCluster || cluster.missed.Load()) {
		err = &notYetError{err}
	}
	if err == nil {
		r.useAliases(r.aliases.With(out.Names))
	}
	if err == nil && same {
		err = r.keepLookedUp(ctx, out)
	}
	var dropped []chart.Document
	if err == nil {
		dropped, err = r.supply(ctx, out, c, certainty)
	}
	if err != nil {
		return Rendered{}, err
	}
	if dependsOnCluster || len(dropped) > 0 {
		certainty = Uncertain
	}

	next.Release, r.bundle.Config.Upgrade = in.Release, !same && in.Release.IsUpgrade
	r.store.next = memory{Draws: out.Draws, Regenerate: c.Regenerate, Aliases: r.aliases, Applied: &next}
	r.store.current = record.Current{Release: in.Release, Chart: loaded, Values: merged, Output: out, Dropped: dropped}
	return Rendered{
		Lock: lock, AppVersion: loaded.AppVersion, Revision: in.Release.Revision, Certificates: out.Certificates,
		Notes:      out.PublicNotes,
		Difference: r.difference(loaded, merged),
		SameInput:  same,
		Pending:    r.visible || last == nil,
		Replaces:   r.isNew() && last != nil,
		Certainty:  certainty,
	}, nil
}

func (r *Release) checkIdle(patience time.Duration) error {
	if len(r.installed) == 0 {
		return nil
	}
	if last := r.installed[0]; last.Status.IsBusy() && time.Since(last.Time) < patience {
		return fmt.Errorf("the release has the status %s, so Helm may still be working on it. Wait until Helm has finished. "+
			"If Helm was stopped, the release is adopted once that status is %s old", last.Status, patience)
	}
	return nil
}

// atInstalledVersion keeps the version of a release that is adopted, if the source allows it.
func (r *Release) atInstalledVersion(source fetch.Source) fetch.Source {
	if len(r.installed) > 0 && source.Allows(r.installed[0].ChartName, r.installed[0].ChartVersion) {
		source.Version = r.installed[0].ChartVersion
	}
	return source
}

// nextRevision returns what the templates see as .Release. That stays the same until the
// chart or the values change, or else the plan after an install would be an upgrade.
func (r *Release) nextRevision(loaded *chart.Chart, merged map[string]any, inputs string, c Config) (_ chart.Release, same bool) {
	last := chart.Release{Name: r.bundle.Release.Name, Namespace: r.bundle.Namespace, Revision: 1}
	switch applied := r.store.memory.Applied; {
	case len(r.installed) > 0:
		helms := r.installed[0]
		last, same = helms.Release, helms.Status == record.Deployed && helms.Matches(loaded, merged)
	case r.bundle.State.Reinstall:
		return last, false
	case applied != nil:
		last, same = applied.Release, applied.Inputs == inputs
	case r.isNew():
		return last, false
	default: // The Secret is lost.
		last.Revision, last.IsUpgrade, same = cmp.Or(c.Revision, 1), c.Revision > 1, c.SameValues && c.Lock.Digest == loaded.Digest
	}
	if !same {
		last.Revision, last.IsUpgrade = last.Revision+1, true
	}
	return last, same
}

func digestOf(inputs ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(inputs) // Values are read from YAML.
	return fmt.Sprintf("%x", hash.Sum(nil))
}

type notYetError struct{ error }

func (e *notYetError) Unwrap() []error { return []error{e.error, ErrNotYet} }

// List returns each release that Helm or this provider has, as "namespace/name". It looks
// in one namespace or, if that is empty, in all.
func List(ctx context.Context, client *api.Client, namespace string) ([]string, error) {
	var ids []string
	for label, selector := range map[string]string{"name": "owner=helm,status notin (uninstalled,superseded)", nameLabel: nameLabel} {
		found, err := client.ListWith(ctx, secrets, api.ListOptions{Namespace: namespace, Selector: selector, MetadataOnly: true})
		if err != nil {
			return nil, fmt.Errorf("listing the records of Helm releases: %w", err)
		}
		for _, secret := range found.Items {
			ids = append(ids, secret.GetNamespace()+"/"+secret.GetLabels()[label])
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
