package adopt_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

var (
	errBusy    = wait.Transient(errors.New("503"), 0)
	errRefused = errors.New("403")
)

// stored is an object in a server.
type stored struct {
	serial, version int
	content         string
	found           string // The content before the first adoption, until that is released.
	marker          adopt.Marker
	goneAt          time.Time // Set once it is being deleted.
}

// server holds at most one object, under optimistic concurrency.
type server struct {
	markerless bool
	object     *stored
	serials    int
	writes     []string

	// around, if set, runs in place of every request, and may call serve.
	around func(verb string, serve func() error) error
}

func (s *server) put(marker adopt.Marker) *stored {
	s.serials++
	s.object = &stored{serial: s.serials, content: "old"}
	s.mark(marker)
	return s.object
}

func (s *server) mark(marker adopt.Marker) {
	s.object.version++
	if !s.markerless {
		s.object.marker = marker
	}
}

func (s *server) current() *stored {
	if s.object != nil && !s.object.goneAt.IsZero() && !time.Now().Before(s.object.goneAt) {
		s.object = nil
	}
	return s.object
}

type object = adopt.Object[stored]

// request serves one verb, and returns the object as that left it.
func (s *server) request(verb string, do func() error) (reply object, err error) {
	serve := func() error {
		s.current()
		if err := do(); err != nil {
			return err
		}
		if verb != "find" && verb != "ready" {
			s.writes = append(s.writes, verb)
		}
		if o := s.object; o != nil {
			reply = object{Value: *o, Marker: o.marker, Deleting: !o.goneAt.IsZero()}
			if !s.markerless {
				reply.UID = fmt.Sprint(o.serial)
			}
		}
		return nil
	}
	if s.around == nil {
		err = serve()
	} else {
		err = s.around(verb, serve)
	}
	if err != nil {
		return object{}, err
	}
	return reply, nil
}

// verbs is a Backend on a server.
type verbs struct {
	*server
	content string
}

func (v verbs) Key() string    { return "the object" }
func (v verbs) String() string { return v.Key() }

func (v verbs) Find(context.Context) (object, error) {
	return v.request("find", func() error {
		if v.object == nil {
			return wait.ErrNotFound
		}
		return nil
	})
}

func (v verbs) Create(_ context.Context, m adopt.Marker) (object, error) {
	return v.request("create", func() error {
		if v.object != nil {
			return adopt.ErrConflict
		}
		v.put(m).content = v.content
		return nil
	})
}

func (v verbs) write(verb string, found object, change func()) (object, error) {
	return v.request(verb, func() error {
		if v.object == nil || *v.object != found.Value {
			return adopt.ErrConflict
		}
		change()
		return nil
	})
}

func (v verbs) Adopt(_ context.Context, found object, m adopt.Marker) (object, error) {
	return v.write("adopt", found, func() {
		v.object.found, v.object.content = cmp.Or(v.object.found, v.object.content), v.content
		v.mark(m)
	})
}

func (v verbs) Update(_ context.Context, found object, m adopt.Marker) (object, error) {
	return v.write("update", found, func() { v.object.content = v.content; v.mark(m) })
}

func (v verbs) Release(_ context.Context, found object) error {
	_, err := v.write("release", found, func() { v.object.found = ""; v.mark(adopt.Marker{}) })
	return err
}

func (v verbs) Restore(_ context.Context, found object) error {
	_, err := v.write("restore", found, func() {
		v.object.found, v.object.content = "", cmp.Or(v.object.found, v.object.content)
		v.mark(adopt.Marker{})
	})
	return err
}

func (v verbs) Delete(_ context.Context, found object) error {
	_, err := v.write("delete", found, func() { v.object = nil })
	return err
}

func (v verbs) Ready(ctx context.Context, written object) (object, error) {
	return wait.Retry(ctx, time.Minute, func(context.Context) (object, error) {
		_, err := v.request("ready", func() error { return nil })
		return written, err
	})
}

// resource returns a resource in a run of its own.
func (s *server) resource(policy adopt.Policy) adopt.Resource[stored] {
	return adopt.Resource[stored]{
		Backend: verbs{s, "new"}, Traits: adopt.Traits{Markerless: s.markerless, RecordUnready: !s.markerless},
		Policy: policy, Ledger: &adopt.Ledger{},
	}
}

// once makes fault handle the next request of a verb.
func (s *server) once(verb string, fault func(serve func() error) error) {
	s.around = func(got string, serve func() error) error {
		if got != verb {
			return serve()
		}
		s.around = nil
		return fault(serve)
	}
}

func loseReply(serve func() error) error {
	_ = serve()
	return errBusy
}

func refuse(func() error) error { return errRefused }
