package bundle

import (
	"context"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// DeleteHookError is a destroy that a delete hook has stopped.
type DeleteHookError struct {
	Err error
	// Store is the Secret that holds the hooks. Without it, a destroy runs none.
	Store object.Ref
}

func (e *DeleteHookError) Error() string { return e.Err.Error() }
func (e *DeleteHookError) Unwrap() error { return e.Err }

// uninstall is the delete hooks of one destroy.
type uninstall struct {
	stored inventory.DeleteHooks
	steps  hookSteps
	// skipped says why the hooks do not run, if there are some and they do not.
	skipped string
}

// planUninstall needs the change of each member. Delete hooks often remove data, so they
// run only if the destroy deletes what Helm's uninstall would.
func (r remover) planUninstall(ctx context.Context) (u uninstall, err error) {
	if u.stored, err = r.storedHooks.load(ctx); err != nil || !r.storedHooks.exist() {
		return u, err
	}
	stays := slices.IndexFunc(r.members, func(m *member) bool {
		return m.change.Action != "" && m.change.Action != apply.Delete && m.isCore() && helm.HookOf(m.live.Content()) == nil
	})
	switch {
	case r.Config.Policy.OnDestroy == adopt.Release:
		u.skipped = `on_destroy is "release"`
	case r.release.givesBack():
		u.skipped = "Helm gets the release back"
	case stays >= 0:
		u.skipped = r.members[stays].ref.String() + " stays"
	case len(u.stored.Documents) == 0:
		u.skipped = r.storedHooks.secret.Ref().String() + ", which held them, is gone or has those of another state"
	}
	if u.skipped != "" {
		return u, nil
	}
	var documents []*declaration
	for _, content := range u.stored.Documents {
		d := &declaration{ref: object.RefOf(content), content: content, hook: helm.HookOf(content)}
		if r.byKey[d.ref.Key()] == nil {
			m := r.add(d.ref)
			m.onDestroy, m.lastOnDestroy = r.Config.Policy.OnDestroy, r.Config.Policy.OnDestroy
		}
		documents = append(documents, d)
	}
	u.steps = scheduleHooks(r.roster, r.group, helm.Delete, documents, func(m *member) string {
		if m.live.Exists() && m.change.Action != "" && helm.HookOf(m.live.Content()) == nil {
			return ""
		}
		return digest(helm.Delete, u.stored.Documents)
	})
	u.steps = slices.DeleteFunc(u.steps, func(step hookStep) bool { return u.stored.PreDeleteDone && step.Phase == helm.Delete.Pre() })
	return u, nil
}

// removeWithHooks removes every member but the home, between the delete hooks.
func (r remover) removeWithHooks(ctx context.Context) error {
	u, err := r.planUninstall(ctx)
	if err != nil {
		return r.storedHooks.failure(err)
	}
	if len(u.steps) == 0 { // First, since a second try would no longer see the members that stayed.
		if err := r.storedHooks.end(ctx); err != nil {
			return err
		}
	}
	post, err := r.runPreDelete(ctx, u)
	if err != nil {
		return r.storedHooks.failure(holdingBack(err, post))
	}
	late := map[string]bool{}
	for _, step := range post {
		late[step.member.Key], late[namespaceKey(step.member.ref.Namespace)] = true, true
	}
	if _, err := r.removeAll(ctx, r.where(func(m *member) bool { return m.stage != kinds.Home && !late[m.Key] })); err != nil || len(u.steps) == 0 {
		return holdingBack(err, post)
	}
	if rest, err := newHookRunner(r.survey).runPhase(ctx, helm.Delete.Post(), post); err != nil {
		return r.storedHooks.failure(holdingBack(err, rest))
	}
	last := r.where(func(m *member) bool { return m.stage != kinds.Home && late[m.Key] })
	if err = r.storedHooks.end(ctx); err == nil {
		err = r.readAll(ctx, last)
	}
	if err == nil {
		_, err = r.removeAll(ctx, last)
	}
	return err
}

// runPreDelete returns the steps that are left.
func (r remover) runPreDelete(ctx context.Context, u uninstall) (hookSteps, error) {
	post, err := newHookRunner(r.survey).runPhase(ctx, helm.Delete.Pre(), u.steps)
	if err != nil || len(post) == len(u.steps) {
		return post, err
	}
	u.stored.PreDeleteDone = true // The notes in the inventory go with the members.
	if err := r.retry(ctx, func(ctx context.Context) error { return r.storedHooks.secret.Save(ctx, u.stored) }); err != nil {
		return post, err
	}
	return post, r.readAll(ctx, r.members)
}
