package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/wait"
)

// A destroy has no content, so each apply stores the delete hooks in the cluster. The
// inventory says whether it did, and a bundle with none needs no access to Secrets.

// DeleteHookError is a destroy that a delete hook has stopped.
type DeleteHookError struct {
	Err error
	// Store is the Secret that holds the hooks. Without it, a destroy runs none.
	Store object.Ref
}

func (e *DeleteHookError) Error() string { return e.Err.Error() }
func (e *DeleteHookError) Unwrap() error { return e.Err }

func (b Bundle) hookStore() inventory.HookStore {
	return inventory.HookStore{Client: b.Client.API, Namespace: b.Namespace, Bundle: b.Name}
}

func sameHooks(applied, wanted []*declaration) bool {
	return slices.EqualFunc(applied, wanted, func(a, b *declaration) bool { return apply.Equivalent(a.content, b.content, nil) })
}

// wantedDeleteHooks returns what an apply stores. Under [Config.KeepDocuments], a secret value
// that the configuration no longer has comes from the hooks that are stored.
func (s *survey) wantedDeleteHooks(ctx context.Context) (hooks inventory.DeleteHooks, _ error) {
	for _, d := range s.deleteHooks {
		content := d.content
		if secret.IsSealed(content) {
			stored, err := s.hookStore().Load(ctx)
			if err != nil {
				return hooks, err
			}
			if content = secret.Unseal(content, stored.Documents...); secret.IsSealed(content) {
				return hooks, fmt.Errorf("storing the delete hook %s: %w", d.ref, secret.ErrSealed)
			}
		}
		hooks.Documents = append(hooks.Documents, content)
	}
	return hooks, nil
}

// checkDeleteHooks returns why an apply could not store them.
func (s *survey) checkDeleteHooks(ctx context.Context) error {
	if len(s.deleteHooks) == 0 {
		return nil
	}
	hooks, err := wait.Retry(ctx, s.retryLimit, s.wantedDeleteHooks)
	switch {
	case errors.Is(err, secret.ErrSealed) && len(s.Config.Documents) == 0: // Only apply is given the values.
		return nil
	case err != nil:
		return err
	}
	return s.retry(ctx, func(ctx context.Context) error { return s.hookStore().Check(ctx, hooks) })
}

// storeDeleteHooks replaces those of the last apply, whichever state made that.
func (s *survey) storeDeleteHooks(ctx context.Context) error {
	if len(s.deleteHooks) == 0 {
		return s.dropDeleteHooks(ctx, s.anySection(func(_ string, section adopt.Section) bool { return section.HasDeleteHooks }))
	}
	hooks, err := wait.Retry(ctx, s.retryLimit, s.wantedDeleteHooks)
	if err != nil {
		return err
	}
	s.group.SetHasDeleteHooks(true)
	if err := s.group.Save(ctx); err != nil {
		return err
	}
	return s.retry(ctx, func(ctx context.Context) error { return s.hookStore().Save(ctx, hooks) })
}

// dropDeleteHooks notes that this resource has none, and may delete their Secret.
func (s *survey) dropDeleteHooks(ctx context.Context, secretToo bool) error {
	if secretToo {
		if err := s.retry(ctx, s.hookStore().Delete); err != nil {
			return err
		}
	}
	s.group.SetHasDeleteHooks(false)
	return s.group.Save(ctx)
}

func (s *survey) anySection(test func(claim string, section adopt.Section) bool) bool {
	for claim, section := range s.group.Loaded() {
		if test(claim, section) {
			return true
		}
	}
	return false
}

func (s *survey) hasDeleteHooks() bool { return s.group.Loaded()[s.group.Claim].HasDeleteHooks }

func (s *survey) loadDeleteHooks(ctx context.Context) (inventory.DeleteHooks, error) {
	if !s.hasDeleteHooks() {
		return inventory.DeleteHooks{}, nil
	}
	return wait.Retry(ctx, s.retryLimit, s.hookStore().Load)
}

// whyStoreDeleteHooks returns a sentence if the stored delete hooks would not all run.
func (s *survey) whyStoreDeleteHooks(ctx context.Context) (string, error) {
	stored, err := s.loadDeleteHooks(ctx)
	if err != nil || !s.hasDeleteHooks() || len(stored.Documents) > 0 && !stored.PreDeleteDone {
		return "", err
	}
	return fmt.Sprintf("Apply will store the bundle's delete hooks in %s again.", s.hookStore().Ref()), nil
}

// uninstall is the delete hooks of one destroy.
type uninstall struct {
	stored inventory.DeleteHooks
	steps  []hookStep
	// skipped says why the hooks do not run, if there are some and they do not.
	skipped string
}

// planUninstall needs the change of each member. Delete hooks often remove data, so they
// run only if the destroy deletes what Helm's uninstall would.
func (s *survey) planUninstall(ctx context.Context) (u uninstall, err error) {
	if u.stored, err = s.loadDeleteHooks(ctx); err != nil || !s.hasDeleteHooks() {
		return u, err
	}
	stays := slices.IndexFunc(s.members, func(m *member) bool {
		return m.change.Action != "" && m.change.Action != apply.Delete && m.isCore() && helm.HookOf(m.live.Content()) == nil
	})
	switch {
	case s.Config.Policy.OnDestroy == adopt.Release:
		u.skipped = `on_destroy is "release"`
	case s.givesBack():
		u.skipped = "Helm gets the release back"
	case stays >= 0:
		u.skipped = s.members[stays].ref.String() + " stays"
	case len(u.stored.Documents) == 0:
		u.skipped = s.hookStore().Ref().String() + ", which held them, is gone"
	}
	if u.skipped != "" {
		return u, nil
	}
	var documents []*declaration
	for _, content := range u.stored.Documents {
		d := &declaration{ref: object.RefOf(content), content: content, hook: helm.HookOf(content)}
		if s.byKey[d.ref.Key()] == nil {
			m := s.add(d.ref)
			m.onDestroy, m.lastOnDestroy = s.Config.Policy.OnDestroy, s.Config.Policy.OnDestroy
		}
		documents = append(documents, d)
	}
	u.steps = s.schedule(helm.Delete, documents, func(m *member) string {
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
		return r.deleteHookError(err)
	}
	if len(u.steps) == 0 { // First, since a second try would no longer see the members that stayed.
		if err := r.endDeleteHooks(ctx); err != nil {
			return err
		}
	}
	post, err := r.runPreDelete(ctx, u)
	if err != nil {
		return r.deleteHookError(holdingBack(err, post))
	}
	late := map[string]bool{}
	for _, step := range post {
		late[step.member.Key], late[namespaceKey(step.member.ref.Namespace)] = true, true
	}
	if _, err := r.removeAll(ctx, r.where(func(m *member) bool { return m.stage != kinds.Home && !late[m.Key] })); err != nil || len(u.steps) == 0 {
		return holdingBack(err, post)
	}
	if rest, err := r.runPhase(ctx, helm.Delete.Post(), post); err != nil {
		return r.deleteHookError(holdingBack(err, rest))
	}
	last := r.where(func(m *member) bool { return m.stage != kinds.Home && late[m.Key] })
	if err = r.endDeleteHooks(ctx); err == nil {
		err = r.readAll(ctx, last)
	}
	if err == nil {
		_, err = r.removeAll(ctx, last)
	}
	return err
}

// runPreDelete returns the steps that are left.
func (r remover) runPreDelete(ctx context.Context, u uninstall) ([]hookStep, error) {
	post, err := r.runPhase(ctx, helm.Delete.Pre(), u.steps)
	if err != nil || len(post) == len(u.steps) {
		return post, err
	}
	u.stored.PreDeleteDone = true // The notes in the inventory go with the members.
	if err := r.retry(ctx, func(ctx context.Context) error { return r.hookStore().Save(ctx, u.stored) }); err != nil {
		return post, err
	}
	return post, r.readAll(ctx, r.members)
}

// endDeleteHooks leaves their Secret to any other state that has stored them too.
func (s *survey) endDeleteHooks(ctx context.Context) error {
	shared := s.anySection(func(claim string, section adopt.Section) bool {
		return claim != s.group.Claim && section.HasDeleteHooks
	})
	return s.dropDeleteHooks(ctx, s.hasDeleteHooks() && !shared)
}

func (s *survey) deleteHookError(err error) error {
	return &DeleteHookError{Err: err, Store: s.hookStore().Ref()}
}
