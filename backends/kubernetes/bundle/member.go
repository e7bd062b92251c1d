package bundle

import (
	"cmp"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// member is one object of a bundle during one operation.
type member struct {
	adopt.Member[apply.Item]

	// The roster sets these, from the configurations and the state.

	ref             object.Ref
	wanted, applied *declaration // Either is nil if that configuration lacks the member.
	state           MemberState
	stage           kinds.Stage
	changed         bool // Whether the plan gives it a new revision. Nothing else is written.
	leaves          bool // Whether this apply prunes it.

	// The survey sets these.

	live apply.Live
	// former is what Helm declared of it, if this apply takes its release from Helm.
	former []map[string]any
	// unreadable is why it could not be read: the webhook that converts it is down.
	unreadable error
	// onDestroy is its setting once this apply has finished, and lastOnDestroy the one last applied.
	onDestroy, lastOnDestroy adopt.OnDestroy

	change     apply.Change              // Its Action is empty if nothing happens to the member.
	written    *adopt.Result[apply.Item] // Nil until it is written.
	backend    *apply.Backend            // Nil until a write is tried.
	awaited    bool
	unanswered bool       // Whether its wait ended with no word from its controller.
	step       *helm.Step // Set on the copy of a hook that one step writes.
}

func (m *member) failure(err error) *MemberError {
	return &MemberError{Ref: m.ref, Line: cmp.Or(m.wanted, &declaration{}).line, Err: err}
}

func (m *member) isWanted() bool { return m.wanted != nil }

func (m *member) isLeaving() bool { return m.leaves }

func (m *member) isHook() bool { return m.wanted != nil && m.wanted.hook != nil }

// edited reports whether the two configurations ask for different objects.
func (m *member) edited() bool {
	if m.wanted == nil || m.applied == nil {
		return m.wanted != m.applied
	}
	createOnly := m.wanted.settings.CreateOnly
	same := func(a, b *declaration) bool { return apply.Equivalent(a.content, b.content, createOnly) }
	return m.applied.onlyIfAbsent && !m.wanted.onlyIfAbsent || !slices.EqualFunc(m.applied.alsoHooks, m.wanted.alsoHooks, same) ||
		!object.SamePaths(m.applied.settings.CreateOnly, createOnly) || !same(m.applied, m.wanted)
}

func (m *member) nextRevision() int {
	if m.changed {
		return m.state.Revision + 1
	}
	return m.state.Revision
}

// asApplied is the member as it was last applied, which is what a refresh and a
// removal go by.
func (m *member) asApplied(c Config, claim string) apply.Item {
	declared := cmp.Or(m.applied, m.wanted, &declaration{content: m.ref.Stub()})
	return apply.Item{
		Spec: apply.Spec{
			Content: declared.content, CreateOnly: declared.settings.CreateOnly,
			DeleteContents: m.lastOnDestroy == adopt.Delete, ShowValues: c.ShowValues,
		},
		Memory: apply.Memory{Claim: claim, Adjustments: m.state.Adjustments, RestoreRecord: m.state.RestoreRecord},
		Live:   m.live,
	}
}

// asWanted is the member as an apply writes it. The record is zero unless the bundle
// holds its object.
func (m *member) asWanted(c Config, record adopt.Record) apply.Item {
	settings := m.wanted.settings
	it := apply.Item{Live: m.live, Memory: apply.Memory{Claim: record.Claim}, Spec: apply.Spec{
		Content: m.wanted.content, CreateOnly: settings.CreateOnly, PreventRestart: c.PreventRestart, ShowValues: c.ShowValues && !m.isSensitive(),
		Restore:        m.onDestroy == adopt.Restore && record.Origin != adopt.Created,
		DeleteContents: m.onDestroy == adopt.Delete,
		Goal:           apply.Goal{Wait: c.Wait, Condition: settings.WaitFor, Fields: settings.WaitForFields, Grace: c.grace()},
	}}
	switch {
	case m.stage <= kinds.Definitions:
		it.Spec.Goal.Wait = true // Later stages need it.
	case settings.Wait != nil:
		it.Spec.Goal.Wait = *settings.Wait
	}
	if m.isHook() {
		m.adjustForHook(&it.Spec)
	}
	if record.Claim == "" {
		it.Spec.Former = m.former
		return it
	}
	if record.UID == m.state.UID {
		it.Memory.Adjustments, it.Memory.RestoreRecord = m.state.Adjustments, m.state.RestoreRecord
	}
	if m.applied != nil {
		it.Memory.Content, it.Memory.CreateOnly = m.refreshed(), m.applied.settings.CreateOnly
	}
	return it
}

// restoreRecord returns the old values to keep in the state. What was created has none.
func restoreRecord(record string, origin adopt.Origin) string {
	if origin == adopt.Created {
		return ""
	}
	return record
}
