package bundle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kinds"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Pruning comes last, so a member that is leaving can stand in the way of a write.

// BlockedError is a refused write that may succeed once some leaving members are gone.
type BlockedError struct {
	Err      error
	Blockers []object.Ref
}

func (e *BlockedError) Error() string {
	names := make([]string, len(e.Blockers))
	for i, ref := range e.Blockers {
		names[i] = ref.String()
	}
	return fmt.Sprintf("%v. The cause may be %s, which this apply would prune only at its end", e.Err, strings.Join(names, " or "))
}

func (e *BlockedError) Unwrap() error { return e.Err }

// withBlockers adds to a member's error the leaving members that may be its cause: the
// configuration of a webhook that said no, or an object of the same kind, which may have
// the same host or port.
func (r *roster) withBlockers(m *member, err error) error {
	const most = 5
	invalid, isInvalid := errors.AsType[*object.InvalidError](err)
	webhook, down := apply.WebhookIn(err)
	if down || webhook == "" && (!isInvalid || !invalid.InUse) {
		return err
	}
	blocked := &BlockedError{Err: err}
	for _, other := range r.where((*member).isLeaving) {
		if other.live.Exists() && len(blocked.Blockers) < most && (other.ref.GroupKind() == m.ref.GroupKind() || other.hasWebhook(webhook)) {
			blocked.Blockers = append(blocked.Blockers, other.ref)
		}
	}
	if len(blocked.Blockers) == 0 {
		return err
	}
	return blocked
}

func (m *member) hasWebhook(name string) bool {
	return m.stage == kinds.Webhooks && slices.ContainsFunc(object.MapsIn(m.live.Content()["webhooks"]),
		func(webhook map[string]any) bool { return webhook["name"] == name })
}

// pruneDeadWebhooks prunes, ahead of its turn, each leaving webhook configuration that
// one of some errors says cannot be reached. Nothing else would repair it.
func (s *survey) pruneDeadWebhooks(ctx context.Context, errs []error) error {
	var dead []*member
	for _, m := range s.where(func(m *member) bool { return m.change.Action == apply.Delete && m.stage == kinds.Webhooks }) {
		if slices.ContainsFunc(errs, func(err error) bool { name, down := apply.WebhookIn(err); return down && m.hasWebhook(name) }) {
			dead = append(dead, m)
		}
	}
	if len(dead) == 0 {
		return nil
	}
	if _, err := s.pruner().removeAll(ctx, dead); err != nil {
		return err
	}
	return s.readAll(ctx, dead)
}
