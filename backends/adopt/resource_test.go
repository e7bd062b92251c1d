package adopt_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

var (
	shop   = adopt.Policy{Owner: "shop", IfExists: adopt.Adopt, OnDestroy: adopt.Auto}
	ours   = adopt.Marker{Owner: "shop", Claim: "earlier"}
	theirs = adopt.Marker{Owner: "bank", Claim: "theirs"}
)

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// expect compares an outcome, or an error in its place, and the server's writes
// since the last call, written as "outcome: write write".
func (s *server) expect(t *testing.T, outcome any, err error, want string) {
	t.Helper()
	if err != nil {
		outcome = err
	}
	if got := strings.TrimSpace(fmt.Sprintf("%v: %s", outcome, strings.Join(s.writes, " "))); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	s.writes = nil
}

// created returns a server whose object shop has made, and the record of it.
func created(t *testing.T, markerless bool) (*server, adopt.Record) {
	t.Helper()
	s := &server{markerless: markerless}
	result, err := s.resource(shop).Create(t.Context())
	s.expect(t, result.Record.Origin, err, "created: create")
	return s, result.Record
}

func TestWhatCreateFinds(t *testing.T) {
	const create, adopts, exists, owned = "created: create", "adopted: adopt", "it already exists:", `it is owned by "bank":`
	for name, row := range map[string]struct {
		prepare func(*server)
		want    [3]string // Under fail, adopt and take_over.
	}{
		"nothing":       {func(*server) {}, [3]string{create, create, create}},
		"its own claim": {func(s *server) { s.once("create", loseReply) }, [3]string{create, create, create}},
		"no owner":      {func(s *server) { s.put(adopt.Marker{}) }, [3]string{exists, adopts, adopts}},
		"a bare claim":  {func(s *server) { s.put(adopt.Marker{Claim: "bare"}) }, [3]string{exists, adopts, adopts}},
		"our owner":     {func(s *server) { s.put(ours) }, [3]string{exists, adopts, adopts}},
		"another owner": {func(s *server) { s.put(theirs) }, [3]string{owned, owned, adopts}},
		"being deleted": {func(s *server) { s.put(theirs).goneAt = time.Now().Add(time.Hour) }, [3]string{create, create, create}},
		"a refusal":     {func(s *server) { s.once("find", refuse) }, [3]string{"403:", "403:", "403:"}},
		"a rival's create, after the look": {func(s *server) {
			s.once("create", func(serve func() error) error { s.put(theirs); return serve() })
		}, [3]string{owned, owned, adopts}},
		"a stranger's create, after ours failed": {func(s *server) {
			s.once("create", func(func() error) error { s.put(adopt.Marker{}); return errBusy })
		}, [3]string{exists, adopts, adopts}},
		"its own claim, after adopting": {func(s *server) {
			s.put(adopt.Marker{})
			s.once("adopt", loseReply)
		}, [3]string{exists, adopts, adopts}},
	} {
		for column, ifExists := range []adopt.IfExists{adopt.Fail, adopt.Adopt, adopt.TakeOver} {
			inBubble(t, name+"/"+string(ifExists), func(t *testing.T) {
				s := &server{}
				row.prepare(s)
				result, err := s.resource(adopt.Policy{Owner: "shop", IfExists: ifExists}).Create(t.Context())
				s.expect(t, result.Record.Origin, err, row.want[column])
				if result.Keep != (err == nil) || err == nil && s.object.marker != (adopt.Marker{Owner: "shop", Claim: result.Record.Claim}) {
					t.Errorf("got %+v for %+v", result, s.object)
				}
			})
		}
	}
}

func TestWhatDestroyDoes(t *testing.T) {
	const deletes, releases = "deleted: delete", "released: release"
	for onDestroy, want := range map[adopt.OnDestroy][3]string{
		adopt.Auto:    {deletes, deletes, releases},
		adopt.Delete:  {deletes, deletes, deletes},
		adopt.Release: {releases, releases, releases},
		adopt.Restore: {deletes, deletes, "restored: restore"},
	} {
		for column, origin := range []adopt.Origin{adopt.Created, adopt.Imported, adopt.Adopted} {
			inBubble(t, string(onDestroy)+"/"+string(origin), func(t *testing.T) {
				s, record := created(t, false)
				record.Origin = origin
				outcome, _, err := s.resource(adopt.Policy{Owner: "shop", OnDestroy: onDestroy}).Destroy(t.Context(), record)
				s.expect(t, outcome, err, want[column])
				if s.object != nil && (s.object.marker != adopt.Marker{} || outcome != adopt.Restored && s.object.content != "new") {
					t.Errorf("it is left as %+v", s.object)
				}
			})
		}
	}
}

func TestAfterOthersHaveBeenAtTheObject(t *testing.T) {
	const gone, taken = "it was deleted or replaced since it was last read:", "left, as another claim is on it:"
	const owned = `it is owned by "bank":`
	for name, row := range map[string]struct {
		change                func(*server)
		read, update, destroy string
	}{
		"untouched":        {func(*server) {}, "held:", "held: update", "deleted: delete"},
		"stripped":         {func(s *server) { s.mark(adopt.Marker{}) }, "missing:", "held: update", "deleted: delete"},
		"claimed":          {func(s *server) { s.mark(ours) }, "taken:", "held: update", taken},
		"taken over":       {func(s *server) { s.mark(theirs) }, "taken:", owned, taken},
		"only owner shown": {func(s *server) { s.mark(adopt.Marker{Owner: "bank"}) }, "missing:", owned, taken},
		"deleted":          {func(s *server) { s.object = nil }, "not found:", gone, "already gone:"},
		"being deleted":    {func(s *server) { s.object.goneAt = time.Now().Add(time.Hour) }, "deleting:", gone, "deleted: delete"},
		"restored from a copy": {
			func(s *server) { s.put(s.object.marker) }, "not found:", gone, "left, as it is another object of the same name:",
		},
		"forbidden": {func(s *server) { s.once("find", refuse) }, "403:", "403:", "403:"},
	} {
		inBubble(t, name, func(t *testing.T) {
			prepare := func() (*server, adopt.Record) {
				s, record := created(t, false)
				row.change(s)
				return s, record
			}
			s, record := prepare()
			result, err := s.resource(shop).Read(t.Context(), record)
			s.expect(t, result.Standing, err, row.read)
			s, record = prepare()
			result, err = s.resource(shop).Update(t.Context(), record)
			s.expect(t, result.Standing, err, row.update)
			s, record = prepare()
			outcome, _, err := s.resource(shop).Destroy(t.Context(), record)
			s.expect(t, outcome, err, row.destroy)
		})
	}
}

func TestDestroyDeletesNoMoreThanThePlanSaid(t *testing.T) {
	for _, seen := range []adopt.Standing{adopt.Taken, adopt.Deleting} {
		s, record := created(t, false)
		s.mark(adopt.Marker{})
		record.Seen = seen
		outcome, _, err := s.resource(shop).Destroy(t.Context(), record)
		s.expect(t, outcome, err, "released: release")
	}
}

func TestABackendThatCannotRestoreReleases(t *testing.T) {
	s := &server{}
	s.put(adopt.Marker{})
	r := s.resource(adopt.Policy{OnDestroy: adopt.Restore})
	r.Backend = struct{ adopt.Backend[stored] }{r.Backend}
	result, _ := r.Create(t.Context())
	outcome, _, err := r.Destroy(t.Context(), result.Record)
	s.expect(t, outcome, err, "released: adopt release")
}

func TestAnObjectThatTheBackendKeepsIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, record := created(t, false)
		busy := true
		s.around = func(verb string, serve func() error) error {
			switch {
			case verb == "delete":
				return fmt.Errorf("deleting: %w", &adopt.KeptError{Reason: "it holds a volume"})
			case verb == "release" && busy:
				busy = false
				return errBusy
			}
			return serve()
		}
		outcome, reason, err := s.resource(shop).Destroy(t.Context(), record)
		s.expect(t, reason, err, "it holds a volume: release")
		if outcome != adopt.Kept || s.object.marker != (adopt.Marker{}) {
			t.Errorf("got %q and %+v", outcome, s.object)
		}
	})
}

func TestAThrottledCreateDidNotMakeWhatAppearsNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{markerless: true}
		s.once("create", func(func() error) error {
			s.put(adopt.Marker{})
			return wait.Throttled(errors.New("429"), 0)
		})
		result, err := s.resource(shop).Create(t.Context())
		s.expect(t, result.Record.Origin, err, "adopted: adopt")
	})
}

func TestLabelsHoldAMarker(t *testing.T) {
	for marker, count := range map[adopt.Marker]int{{}: 0, {Claim: "c"}: 1, ours: 2} {
		if labels := marker.Labels(); len(labels) != count || adopt.MarkerOf(labels) != marker {
			t.Errorf("%+v has the labels %v", marker, labels)
		}
	}
}

func TestImportHasNoClaimUntilItsFirstUpdate(t *testing.T) {
	s, record := &server{}, adopt.Record{Origin: adopt.Imported}
	s.put(adopt.Marker{})
	outcome, _, err := s.resource(adopt.Policy{OnDestroy: adopt.Delete}).Destroy(t.Context(), record)
	s.expect(t, outcome, err, "released:")
	result, err := s.resource(shop).Update(t.Context(), record)
	s.expect(t, result.Record.Origin, err, "imported: update")
	outcome, _, err = s.resource(shop).Destroy(t.Context(), result.Record)
	s.expect(t, outcome, err, "deleted: delete")
}

func TestOnlyACreatedObjectIsRecordedUnready(t *testing.T) {
	for _, exists := range []bool{false, true} {
		for _, recordUnready := range []bool{false, true} {
			s := &server{}
			if exists {
				s.put(adopt.Marker{})
			}
			s.once("ready", refuse)
			r := s.resource(shop)
			r.Traits.RecordUnready = recordUnready
			if result, err := r.Create(t.Context()); !errors.Is(err, errRefused) || result.Keep != (recordUnready && !exists) {
				t.Errorf("exists %t, RecordUnready %t: got %+v, %v", exists, recordUnready, result, err)
			}
		}
	}
}

func TestWithinOneRun(t *testing.T) {
	for _, markerless := range []bool{false, true} {
		inBubble(t, fmt.Sprint("markerless=", markerless), func(t *testing.T) {
			s, old := created(t, markerless)
			run := s.resource(shop)
			result, err := run.Create(t.Context())
			s.expect(t, result.Record.Origin, err, "adopted: adopt")
			_, err = run.Create(t.Context())
			s.expect(t, nil, err, adopt.ErrDuplicate.Error()+":")
			outcome, _, err := run.Destroy(t.Context(), old)
			s.expect(t, outcome, err, "left, as another claim is on it:")

			// A rename whose Create was in an earlier run.
			run = s.resource(shop)
			if err := run.Retain(t.Context(), result.Record); err != nil {
				t.Fatal(err)
			}
			outcome, _, err = run.Destroy(t.Context(), old)
			s.expect(t, outcome, err, "left, as another claim is on it:")

			// A replacement that is forced on an unchanged resource.
			s, old = created(t, markerless)
			run = s.resource(shop)
			if err := run.Retain(t.Context(), old); err != nil {
				t.Fatal(err)
			}
			outcome, _, err = run.Destroy(t.Context(), old)
			s.expect(t, outcome, err, "deleted: delete")

			// A rename whose Create is refused.
			s, old = created(t, markerless)
			run = s.resource(adopt.Policy{Owner: "shop", IfExists: adopt.Fail, OnDestroy: adopt.Auto})
			_, err = run.Create(t.Context())
			s.expect(t, nil, err, "it already exists:")
			outcome, _, err = run.Destroy(t.Context(), old)
			s.expect(t, outcome, err, adopt.ErrWanted.Error()+":")
		})
	}
}

func TestWorkOnOneObjectTakesTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, old := created(t, true)
		run, ready := s.resource(shop), make(chan struct{})
		s.once("adopt", func(serve func() error) error { <-ready; return serve() })
		go func() { _, _ = run.Create(t.Context()) }()
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if _, _, err := run.Destroy(ctx, old); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		close(ready)
		outcome, _, err := run.Destroy(t.Context(), old)
		s.expect(t, outcome, err, "left, as another claim is on it: adopt")
	})
}

func TestOutageIsNotAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, record := created(t, false)
		s.around = func(string, func() error) error { return errBusy }
		_, readErr := s.resource(shop).Read(t.Context(), record)
		_, createErr := s.resource(shop).Create(t.Context())
		_, _, destroyErr := s.resource(shop).Destroy(t.Context(), record)
		for _, err := range []error{readErr, createErr, destroyErr} {
			if !errors.Is(err, errBusy) || errors.Is(err, wait.ErrNotFound) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestInterruptSaysWhatWasInTheWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.put(theirs).goneAt = time.Now().Add(time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		_, err := s.resource(shop).Create(ctx)
		s.expect(t, nil, err, "interrupted after 1m0s; last seen: an object of this name is still being deleted:")
	})
}
