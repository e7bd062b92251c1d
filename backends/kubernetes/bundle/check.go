package bundle

import (
	"cmp"
	"context"
	"errors"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
)

// check asks the server, by a dry run, what a write would do.
func (r *run) check(ctx context.Context, m *member) error {
	preview := m.target.PreviewCreate
	if m.step.Action == Update {
		preview = m.target.PreviewUpdate
	}
	var p apply.Preview
	err := r.retry(ctx, func(ctx context.Context) (err error) {
		p, err = preview(ctx)
		return markWebhook(cmp.Or(err, p.Refusal))
	})
	m.step.Changes, m.step.Restarts, m.step.Notes, m.step.Unchecked = p.Changes, len(p.Restarts) > 0, p.Warnings, p.Unchecked
	for _, path := range p.Stays {
		m.step.Notes = append(m.step.Notes, path+" is no longer in the content, and keeps its value")
	}

	reason := r.whyRunAgain(m)
	if immutable, ok := errors.AsType[*object.ImmutableError](err); ok {
		reason = immutable.Field + " cannot be changed"
	}
	switch {
	case reason == "" || !m.exists():
	case !r.mayReplace(m) && m.isHook() && err == nil:
		err = ErrHookExists
	case !r.mayReplace(m):
	case p.RunsPods && r.Config.PreventRestart:
		err = &object.RestartError{Fields: []string{"its replacement"}}
	default:
		m.step.Action, m.step.Reason, m.step.Restarts = Recreate, reason, p.RunsPods
		err = r.checkCreate(ctx, m)
		if !is[*object.InvalidError](err) {
			err = ctx.Err() // An earlier stage may bring the role or account that it needs.
		}
	}
	return r.judge(m, err)
}

// checkCreate is what must pass before an object is deleted to be created again.
func (r *run) checkCreate(ctx context.Context, m *member) error {
	return r.retry(ctx, func(ctx context.Context) error { return markWebhook(m.target.CheckCreate(ctx)) })
}

// judge sorts the result of a check into the member's step.
func (r *run) judge(m *member, err error) error {
	step := &m.step
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	switch {
	case err == nil, errors.Is(err, wait.ErrNotFound):
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case isWebhookDown(err), isInvalid && r.changesCRDOf(m):
		step.Unchecked = err
	case isInvalid:
		step.Refusal, step.Certain = err, !invalid.Partial && !invalid.InUse && !m.ref.IsCustom() && step.Action != Adopt
	default:
		needsNewObject := is[*object.ImmutableError](err) || errors.Is(err, ErrHookExists)
		step.Refusal, step.Certain = err, is[*object.RestartError](err) || step.Action == Update && needsNewObject
	}
	return nil
}

func (r *run) changesCRDOf(m *member) bool {
	crd := r.crds[kindOf(m.ref)]
	return crd != nil && crd.changed
}

// mayReplace reports whether the member may be deleted, to be created again.
func (r *run) mayReplace(m *member) bool {
	if choice := m.wanted.settings.IfImmutable; choice != "" {
		return choice == Replace
	}
	const rbac = "rbac.authorization.k8s.io"
	if !m.isJob() && !m.ref.Is(rbac, "RoleBinding") && !m.ref.Is(rbac, "ClusterRoleBinding") {
		return false
	}
	record, held := r.group.Removal(&m.Member)
	if !held {
		record = adopt.Record{Claim: r.group.Claim, Origin: adopt.Adopted}
	}
	policy, _ := r.whatPruneDoes(m, record)
	return adopt.Policy{OnDestroy: policy}.Deletes(record)
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
