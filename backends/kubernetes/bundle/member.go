package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/order"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// backoffGrace is how long a pod may back off before a wait fails.
const backoffGrace = time.Minute

// member is one object of a bundle during one operation.
type member struct {
	adopt.Member[apply.Live]
	ref object.Ref
	// Either is nil if that configuration lacks the member.
	wanted, applied *declaration
	state           MemberState
	stage           order.Stage

	// changed says that the plan gives it a new revision. Nothing else is written.
	changed bool
	// unreadable is why it could not be read: the webhook that converts it is down.
	unreadable error
	step       Step
	target     *apply.Target
	written    *adopt.Result[apply.Live]
	awaited    bool
}

func (m *member) failure(err error) *MemberError {
	e := &MemberError{Ref: m.ref, Err: err}
	if m.wanted != nil {
		e.Line = m.wanted.line
	}
	return e
}

func (m *member) isJob() bool { return m.ref.Is("batch", "Job") }

func (m *member) isHook() bool { return m.wanted != nil && m.wanted.hook != nil }

// exists reports whether an object was found that is not being deleted.
func (m *member) exists() bool { return m.Found != nil && !m.Found.Deleting }

// live returns the content of the object that was found, or nil.
func (m *member) live() map[string]any {
	if m.Found == nil {
		return nil
	}
	return m.Found.Value.Object().Object
}

// edited reports whether the two configurations ask for different objects.
func (m *member) edited() bool {
	if m.wanted == nil || m.applied == nil {
		return m.wanted != m.applied
	}
	was, now := m.applied.settings.CreateOnly, m.wanted.settings.CreateOnly
	return !slices.EqualFunc(was, now, func(a, b object.Path) bool { return a.String() == b.String() }) ||
		!apply.Equivalent(m.applied.content, m.wanted.content, now)
}

// onDestroy is the member's setting once this apply has finished.
func (r *run) onDestroy(m *member) adopt.OnDestroy {
	if m.wanted == nil {
		return cmp.Or(m.state.OnDestroy, r.group.Entry(m.Key).OnDestroy, adopt.Auto)
	}
	return cmp.Or(m.wanted.settings.OnDestroy, r.Config.Policy.OnDestroy)
}

// waits reports whether an apply waits until the member is ready.
func (r *run) waits(m *member) bool {
	switch {
	case m.stage <= order.Definitions, m.stage == order.HookJobs && !m.wanted.hook.RunsAfter(r.event):
		return true // Later stages need it.
	case m.wanted.settings.Wait != nil:
		return *m.wanted.settings.Wait
	}
	return r.Config.Wait
}

// asApplied is the member as it was last applied, which is what a refresh and a
// removal go by.
func (r *run) asApplied(m *member) apply.Desired {
	d := apply.Desired{
		Claim: r.group.Claim, Adjustments: m.state.Adjustments, RestoreRecord: m.state.RestoreRecord,
		DeleteContents: m.state.OnDestroy == adopt.Delete, ShowValues: r.Config.ShowValues, Warn: r.Warn,
	}
	if declared := cmp.Or(m.applied, m.wanted); declared != nil {
		d.Content, d.CreateOnly = declared.content, declared.settings.CreateOnly
		return d
	}
	d.Content = map[string]any{
		"apiVersion": m.ref.APIVersion, "kind": m.ref.Kind, "metadata": map[string]any{"namespace": m.ref.Namespace, "name": m.ref.Name},
	}
	return d
}

// asWanted is the member as an apply writes it.
func (r *run) asWanted(m *member) apply.Desired {
	settings := m.wanted.settings
	d := apply.Desired{
		Content: m.wanted.content, CreateOnly: settings.CreateOnly,
		PreventRestart: r.Config.PreventRestart, ShowValues: r.Config.ShowValues,
		Wait: r.waits(m), WaitFor: settings.WaitFor, WaitForFields: settings.WaitForFields, Grace: backoffGrace,
		DeleteContents: r.onDestroy(m) == adopt.Delete, Warn: r.Warn,
	}
	record, held := r.group.Hold(&m.Member)
	d.Restore = r.onDestroy(m) == adopt.Restore && record.Origin != adopt.Created
	if !held {
		return d
	}
	d.Claim = record.Claim
	if record.UID == m.state.UID {
		d.Adjustments, d.RestoreRecord = m.state.Adjustments, m.state.RestoreRecord
	}
	switch {
	case m.applied != nil:
		d.Prior, d.PriorCreateOnly = m.applied.content, m.applied.settings.CreateOnly
		if m.state.Refreshed != nil {
			d.Prior = m.state.Refreshed
		}
	case m.step.Action != "" && m.Found.Marker.Claim == record.Claim: // An apply that did not finish wrote it.
		d.Prior, d.PriorCreateOnly = m.Found.Value.Drift().Content, settings.CreateOnly
	}
	return d
}

// restoreRecord returns the old values to keep in the state. What was created has none.
func restoreRecord(live apply.Live, origin adopt.Origin) string {
	if origin == adopt.Created {
		return ""
	}
	return live.RestoreRecord()
}

// bind gives the member the verbs for some content.
func (r *run) bind(ctx context.Context, m *member, d apply.Desired) error {
	target, err := wait.Retry(ctx, r.retryLimit, func(ctx context.Context) (*apply.Target, error) { return r.Client.Target(ctx, d) })
	if err == nil {
		m.target, m.Backend = target, webhookAware{target}
	}
	return err
}

// digest is short, because the inventory holds one for each Job.
func digest(values ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(values) // They were decoded from JSON.
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}
