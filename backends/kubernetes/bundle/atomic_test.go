package bundle_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

func newAtomic(t *testing.T) *subject {
	t.Helper()
	s := newSubject(t)
	s.config.Atomic, s.config.Grace = true, new(time.Duration(0))
	return s
}

// snapshot returns what objects hold, and who manages it.
func (s *subject) snapshot(documents ...string) (all []any) {
	s.t.Helper()
	for _, document := range documents {
		o := s.live(document)
		managers := map[string]string{}
		for _, m := range o.GetManagedFields() {
			if m.Subresource == "" {
				managers[m.Manager+" "+string(m.Operation)] = m.FieldsV1.String()
			}
		}
		all = append(all, object.WithoutServerFields(o.Object), o.GetLabels(), managers)
	}
	return all
}

func (s *subject) expectSnapshot(want []any, documents ...string) {
	s.t.Helper()
	for i, got := range s.snapshot(documents...) {
		if !reflect.DeepEqual(got, want[i]) {
			s.t.Errorf("got  %v\nwant %v", got, want[i])
		}
	}
}

func (s *subject) expectUndone(err error) bundle.UndoneError {
	s.t.Helper()
	undone, ok := errors.AsType[*bundle.UndoneError](err)
	if !ok || undone.UndoErr != nil {
		s.t.Fatalf("want an update that was undone; got %v, %+v", err, undone)
	}
	return *undone
}

func TestAtomicPutsBackWhatTheUpdateWrote(t *testing.T) {
	s := newAtomic(t)
	secret := func(value string) string {
		return document("v1", "Secret", "login", "stringData: {password: "+value+"}")
	}
	v1 := []string{configMap("a", "kept: x, changed: old, dropped: x"), secret("old"), binding("b", "old"), deployment("web", "web:1"), configMap("leaves", "")}
	s.apply(v1...)
	theirs := configMap("theirs", "key: theirs")
	s.deploy(theirs)
	before := s.snapshot(append(v1, theirs)...)

	fresh, stay := configMap("fresh", ""), []string{crd(), job("migrate", "job:1"), configMap("keep"+keepAnnotated, "")}
	v2 := slices.Concat(stay, []string{
		configMap("a", "kept: x, changed: new, added: x"), secret("new"), binding("b", "new"), configMap("theirs", "key: ours"), fresh, widget("w", ""),
	})
	err := s.try(append(v2, deployment("web", "invalid"))...)
	expectError(t, err, "InvalidImageName")
	if undone := s.expectUndone(err); len(undone.Undone) != 7 || len(undone.Left) != 3 {
		t.Errorf("undone: %q\nleft: %q", undone.Undone, undone.Left)
	}
	s.expectSnapshot(before, append(v1, theirs)...)
	s.expectGone(fresh, widget("w", ""))
	s.expectClaimed(stay...)
	s.expectField(deployment("web", ""), "1", "status", "updatedReplicas")
	s.expectSteps(s.plan(slices.Concat(v1, stay)...), "change widgets.$NS.example.com", "change migrate", "change keep")

	s.apply(append(v2, deployment("web", "web:2"))...)
	s.destroy()
	s.expectUnclaimed(theirs)
	s.expectGone(fresh, binding("b", ""), crd())
}

func TestAtomicKeepsWhatOthersWrote(t *testing.T) {
	s := newAtomic(t)
	s.apply(configMap("a", "first: old, second: old"))
	s.declare(configMap("a", "first: new, second: new"), deployment("web", "invalid"))
	b := s.bundle(s.config)
	b.Log = func(line string) {
		switch {
		case strings.HasPrefix(line, "writing accounts"):
			s.kubectl("patch", "configmap/a", "-p", `{"data":{"early":"theirs"}}`)
		case strings.HasPrefix(line, "the update failed"):
			s.kubectl("patch", "configmap/a", "-p", `{"data":{"second":"theirs","late":"theirs"}}`)
		}
	}
	_, err := b.Apply(t.Context(), bundle.Plan{})
	if left := s.expectUndone(err).Left; len(left) != 1 || !strings.HasSuffix(left[0], "changed data.second") {
		t.Errorf("left: %q", left)
	}
	s.expectField(configMap("a", ""), "map[early:theirs first:old late:theirs second:theirs]", "data")
}

// expiring is a context whose deadline passes when its parent is cancelled.
type expiring struct{ context.Context } //nolint:containedctx // It is one.

func (c expiring) Err() error {
	if c.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestAtomicAfterTheApplyIsStopped(t *testing.T) {
	for name, want := range map[string]string{"timeout": "old", "interrupt": "new"} {
		t.Run(name, func(t *testing.T) {
			s := newAtomic(t)
			s.apply(configMap("a", "key: old"))
			s.declare(configMap("a", "key: new"), deployment("web", "web:1"))
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			if name == "timeout" {
				ctx = expiring{ctx}
			}
			b := s.bundle(s.config)
			b.Log = func(line string) {
				if strings.HasPrefix(line, "writing Services") {
					stop()
				}
			}
			_, err := b.Apply(ctx, bundle.Plan{})
			expectError(t, err)
			s.expectField(configMap("a", ""), want, "data", "key")
		})
	}
}

func TestAtomicBringsBackAHalfReplacedMember(t *testing.T) {
	s := newAtomic(t)
	s.apply(binding("b", "old"))
	before := s.snapshot(binding("b", ""))
	s.proxy.Once(faults.All(writeOf("b"), func(r faults.Request) bool { return strings.Contains(string(r.Body), `"new"`) }), faults.Status(403))
	s.expectUndone(s.try(binding("b", "new")))
	s.expectSnapshot(before, binding("b", ""))
	s.apply(binding("b", "new"))
}

func TestAtomicReportsItsOwnFailure(t *testing.T) {
	s := newAtomic(t)
	s.apply(configMap("a", "key: old"), configMap("b", "key: old"))
	s.proxy.Once(faults.All(writeOf("a"), func(r faults.Request) bool { return strings.Contains(string(r.Body), `"old"`) }), faults.Status(403))
	undone, _ := errors.AsType[*bundle.UndoneError](s.try(configMap("a", "key: new"), configMap("b", "key: new"), deployment("web", "invalid")))
	expectError(t, undone, "InvalidImageName")
	expectError(t, undone.UndoErr, s.expand("ConfigMap $NS/a"))
	s.expectField(configMap("b", ""), "old", "data", "key")
	s.expectGone(deployment("web", ""))
}

func TestAtomicLeavesAFirstInstall(t *testing.T) {
	s := newAtomic(t)
	expectError(t, s.try(configMap("a", ""), deployment("web", "invalid")))
	s.expectClaimed(configMap("a", ""), deployment("web", ""))
}

func TestAtomicAfterAFailedHook(t *testing.T) {
	s := newAtomic(t)
	s.apply(configMap("a", "key: old"))
	check := job(hook("check", "post-upgrade", 0), "crash")
	s.expectUndone(s.try(configMap("a", "key: new"), check))
	s.expectField(configMap("a", ""), "old", "data", "key")
	s.expectClaimed(check)

	s.apply(configMap("a", "key: new"), job(hook("check", "post-upgrade", 0), "job:1"))
	s.expectField(configMap("a", ""), "new", "data", "key")
}

func TestAtomicAfterALostReply(t *testing.T) {
	s := newAtomic(t)
	s.apply(configMap("a", "key: old"))
	s.proxy.Once(writeOf("a"), faults.LoseReply())
	s.expectUndone(s.try(configMap("a", "key: new"), deployment("web", "invalid")))
	s.expectField(configMap("a", ""), "old", "data", "key")
}
