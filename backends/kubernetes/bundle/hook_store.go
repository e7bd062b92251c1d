package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/wait"
)

// storedHooks keeps the delete hooks in the cluster, since a destroy has no content. The
// inventory says whether there are any, so a bundle with none needs no access to Secrets.
type storedHooks struct {
	secret   inventory.HookStore
	declared []*declaration
	// hasValues says that the configuration has documents, and so their secret values.
	hasValues  bool
	group      *adopt.Group[apply.Item]
	cluster    reader
	retryLimit time.Duration
}

func newStoredHooks(s *survey) storedHooks {
	return storedHooks{
		secret:   inventory.HookStore{Client: s.Client.API, Namespace: s.Namespace, Bundle: s.Name},
		declared: s.deleteHooks, hasValues: len(s.Config.Documents) > 0, group: s.group, cluster: s, retryLimit: s.retryLimit,
	}
}

func sameHooks(applied, wanted []*declaration) bool {
	return slices.EqualFunc(applied, wanted, func(a, b *declaration) bool { return a.asksFor(b.content) })
}

// asksFor compares an applied delete hook with a later one. The state does not say whether its kind has namespaces.
func (d *declaration) asksFor(content map[string]any) bool {
	applied := d.content
	if object.RefOf(content).Namespace == "" {
		applied = object.InNamespace(applied, "")
	}
	return apply.Equivalent(applied, content, nil)
}

// wanted returns what an apply stores. Under [Config.KeepDocuments], a secret value
// that the configuration no longer has comes from the hooks that are stored.
func (h storedHooks) wanted(ctx context.Context) (hooks inventory.DeleteHooks, _ error) {
	for _, d := range h.declared {
		content := d.content
		if secret.IsSealed(content) {
			stored, err := h.secret.Load(ctx)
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

// check returns why an apply could not store them.
func (h storedHooks) check(ctx context.Context) error {
	if len(h.declared) == 0 {
		return nil
	}
	hooks, err := wait.Retry(ctx, h.retryLimit, h.wanted)
	switch {
	case errors.Is(err, secret.ErrSealed) && !h.hasValues: // Only apply is given the values.
		return nil
	case err != nil:
		return err
	}
	return h.cluster.retry(ctx, func(ctx context.Context) error { return h.secret.Check(ctx, hooks) })
}

// store replaces those of the last apply, whichever state made that.
func (h storedHooks) store(ctx context.Context) error {
	if len(h.declared) == 0 {
		return h.drop(ctx, h.anySection(func(_ string, section adopt.Section) bool { return section.HasDeleteHooks }))
	}
	hooks, err := wait.Retry(ctx, h.retryLimit, h.wanted)
	if err != nil {
		return err
	}
	hooks.Claim = h.group.Claim
	h.group.SetHasDeleteHooks(true)
	if err := h.group.Save(ctx); err != nil {
		return err
	}
	return h.cluster.retry(ctx, func(ctx context.Context) error { return h.secret.Save(ctx, hooks) })
}

// drop notes that this resource has none, and may delete their Secret.
func (h storedHooks) drop(ctx context.Context, secretToo bool) error {
	if secretToo {
		if err := h.cluster.retry(ctx, h.secret.Delete); err != nil {
			return err
		}
	}
	h.group.SetHasDeleteHooks(false)
	return h.group.Save(ctx)
}

func (h storedHooks) anySection(test func(claim string, section adopt.Section) bool) bool {
	for claim, section := range h.group.Loaded() {
		if test(claim, section) {
			return true
		}
	}
	return false
}

func (h storedHooks) exist() bool { return h.group.Loaded()[h.group.Claim].HasDeleteHooks }

// load returns none if another state has stored other hooks in place of ours.
func (h storedHooks) load(ctx context.Context) (inventory.DeleteHooks, error) {
	if !h.exist() {
		return inventory.DeleteHooks{}, nil
	}
	stored, err := wait.Retry(ctx, h.retryLimit, h.secret.Load)
	if stored.Claim != "" && stored.Claim != h.group.Claim && !slices.EqualFunc(h.declared, stored.Documents, (*declaration).asksFor) {
		return inventory.DeleteHooks{}, err
	}
	return stored, err
}

// whyStore returns a sentence if the stored delete hooks would not all run.
func (h storedHooks) whyStore(ctx context.Context) (string, error) {
	stored, err := h.load(ctx)
	if err != nil || !h.exist() || len(stored.Documents) > 0 && !stored.PreDeleteDone {
		return "", err
	}
	return fmt.Sprintf("Apply will store the bundle's delete hooks in %s again.", h.secret.Ref()), nil
}

// end leaves their Secret to any other state that has stored them too.
func (h storedHooks) end(ctx context.Context) error {
	shared := h.anySection(func(claim string, section adopt.Section) bool {
		return claim != h.group.Claim && section.HasDeleteHooks
	})
	return h.drop(ctx, h.exist() && !shared)
}

func (h storedHooks) failure(err error) error {
	return &DeleteHookError{Err: err, Store: h.secret.Ref()}
}
