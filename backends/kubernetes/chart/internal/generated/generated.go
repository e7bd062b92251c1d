// Package generated makes a chart's random values, certificates and times stable, and
// finds the fields that they reach.
//
// Each value is drawn once, and then replayed from a record. All else is learned by
// running the templates again with other values, and comparing the objects:
//
//   - A field that changes with a draw, or with a Secret that was looked up, is sensitive.
//   - A field that changes with a call that the record lacks is unknown until apply.
//   - Where the placeholder of such a call lands, a live object may have its real value.
//     That value is recovered. If it cannot be, a pin keeps the live field.
package generated

import (
	"cmp"
	"context"
	"slices"
	"text/template"
	"time"

	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Execute runs a chart's templates with some functions replaced. Each template that is
// not a partial must have been through [Mark].
type Execute func(context.Context, template.FuncMap) (objects []Object, notes string, err error)

// Object is one rendered object. Package chart describes the lists.
type Object struct {
	Template string
	Content  map[string]any

	Sensitive, Unknown, Kept []object.Path
	Expiries                 []Expiry
}

// Expiry is the end of a generated certificate.
type Expiry struct {
	Field object.Path
	Time  time.Time
}

// Options are described with chart.Input.
type Options struct {
	Record                        []byte
	Draw, Regenerate, AsInstalled bool
	Installed                     []Object
	Namespace                     string
	Lookup                        func(context.Context, object.Ref) (map[string]any, error)
}

// Result is described with chart.Output.
type Result struct {
	Objects            []Object
	Notes, PublicNotes string
	Record             []byte
	Secrets            []string
	Names              []secret.Name
	Lookups            []object.Ref
}

// Render runs the templates as often as it needs to. That is once if they use nothing
// secret, and twice if they draw nothing new. Secrets is set even with an error.
func Render(ctx context.Context, execute Execute, options Options) (Result, error) {
	if options.Regenerate {
		options.Record = nil
	}
	options.AsInstalled = options.AsInstalled && len(options.Record) == 0 && !options.Regenerate
	stored, err := decodeRecord(options.Record)
	if err != nil {
		return Result{}, err
	}
	r := &renderer{
		Options: options, execute: execute, record: stored, now: time.Now().UTC(),
		reader:   &reader{options.Lookup, map[object.Ref]map[string]any{}},
		outdated: map[slot]bool{}, placeholders: map[placeholderKey]value{},
	}
	for _, d := range stored.Draws {
		r.stored = append(r.stored, d.slot)
	}
	final, err := r.render(ctx)
	if err == nil && r.Draw && len(final.calls) > 0 {
		err = r.keepChecksums(ctx, final)
	}
	if err != nil {
		return Result{Secrets: r.secrets()}, err
	}
	result := Result{Objects: final.objects, Notes: final.notes, PublicNotes: CommonLines(final.notes, r.otherNotes), Secrets: r.secrets(), Lookups: final.refs}
	result.Names = r.names
	if r.Draw {
		result.Record = r.record.encode(final.calls)
	}
	return result, nil
}

type renderer struct {
	Options
	execute Execute
	record  *record
	stored  []slot // Those that the record had at the start.
	reader  *reader
	now     time.Time

	outdated     map[slot]bool // The new calls whose live values must be replaced.
	placeholders map[placeholderKey]value
	hidden       []string // Secrets that are not in the record.
	otherNotes   string   // The notes of a run with other secrets.
	names        []secret.Name
}

type placeholderKey struct {
	slot
	variant
}

// run is one run of the templates.
type run struct {
	objects []Object
	notes   string
	calls   []*call
	lookups
}

func (a *run) hasNewCalls() bool {
	return slices.ContainsFunc(a.calls, func(c *call) bool { return c.isNew })
}

func (r *renderer) render(ctx context.Context) (*run, error) {
	preview := r.replayOr(func(*call) variant { return first })
	final, err := r.run(ctx, preview, false)
	if err != nil {
		return nil, err
	}
	if len(final.calls)+len(final.secrets) == 0 {
		r.otherNotes = final.notes
		return final, nil
	}
	marked, reference, err := r.mark(ctx)
	if err != nil {
		return nil, err
	}
	if marked != nil && r.record.realign(marked, final) {
		if final, err = r.run(ctx, preview, false); err != nil {
			return nil, err
		}
	}
	var lost, unknown []field
	if final.hasNewCalls() || slices.ContainsFunc(r.record.Draws, final.needsLostKey) {
		if final, lost, unknown, err = r.settleNewCalls(ctx); err != nil {
			return nil, err
		}
	}
	if marked != nil && r.Draw {
		r.record.notePlaces(marked, final)
	}
	sensitive := differences(final.objects, reference)
	if r.AsInstalled {
		lost = sensitive
	}
	if err := r.keepLiveFields(ctx, final, lost); err != nil {
		return nil, err
	}
	compared := Comparison{Objects: final.objects, Others: reference, Secrets: r.secrets()}
	r.names = compared.Names()
	r.describe(final, compared.withoutNames(sensitive), unknown)
	return final, nil
}

// mark runs the templates with another value for everything secret. It returns that run,
// and the objects to compare with. A chart may refuse such values. Then there are no
// objects to compare with, so that every field counts as sensitive.
func (r *renderer) mark(ctx context.Context) (marked *run, reference []Object, err error) {
	other := func(c *call) (value, error) {
		v, err := r.placeholder(c, second)
		if d := r.record.find(c.slot); d != nil && d.value == v {
			return r.placeholder(c, first)
		}
		return v, err
	}
	if marked, err = r.run(ctx, other, true); err == nil {
		r.otherNotes = marked.notes
		return marked, marked.objects, nil
	}
	marked, _ = r.run(ctx, other, false)
	return marked, nil, ctx.Err()
}

// settleNewCalls recovers or draws what the record lacks. It returns the final run, the
// fields whose live values a draw would overwrite, and the fields that hold placeholders.
func (r *renderer) settleNewCalls(ctx context.Context) (final *run, lost, unknown []field, err error) {
	if !r.Regenerate {
		if lost, err = r.recoverDraws(ctx); err != nil {
			return nil, nil, nil, err
		}
	}
	if r.Draw {
		final, err = r.run(ctx, r.replayOrDraw, false)
		return final, lost, nil, err
	}
	if final, err = r.run(ctx, r.replayOr(func(*call) variant { return first }), false); err != nil {
		return nil, nil, nil, err
	}
	other, err := r.run(ctx, r.replayOr(func(*call) variant { return second }), false)
	if err != nil {
		return nil, nil, nil, err
	}
	return final, lost, differences(final.objects, other.objects), nil
}

func (r *renderer) run(ctx context.Context, answer func(*call) (value, error), scrambled bool) (*run, error) {
	made, a := &calls{answer: answer}, &run{lookups: lookups{reader: r.reader, scrambled: scrambled}}
	functions := made.functions(ctx.Err)
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		return a.lookup(ctx, object.Ref{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
	}
	var err error
	a.objects, a.notes, err = r.execute(ctx, functions)
	a.calls, r.hidden = made.made, append(r.hidden, a.secrets...)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), a.err, err)
	}
	return a, nil
}

// replayOr answers a call from the record, or else with a placeholder.
func (r *renderer) replayOr(choose func(*call) variant) func(*call) (value, error) {
	return func(c *call) (value, error) {
		if d := r.record.find(c.slot); d != nil {
			return d.value, nil
		}
		c.isNew = true
		return r.placeholder(c, choose(c))
	}
}

func (r *renderer) replayOrDraw(c *call) (value, error) {
	if d := r.record.find(c.slot); d != nil {
		return d.value, nil
	}
	v, err := c.drawForReal()
	r.record.Draws = append(r.record.Draws, &draw{slot: c.slot, value: v})
	return v, err
}

func (r *renderer) placeholder(c *call, v variant) (_ value, err error) {
	key := placeholderKey{c.slot, v}
	if _, ok := r.placeholders[key]; !ok {
		r.placeholders[key], err = c.placeholder(v, r.now)
	}
	return r.placeholders[key], err
}
