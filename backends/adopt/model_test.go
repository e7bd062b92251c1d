package adopt_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

// TestMain sets rapid's defaults. Flags such as -rapid.seed=0 override them.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	m.Run()
}

// holding is a resource in a state, with what only the model knows of it.
type holding struct {
	tookBack  bool
	record    adopt.Record
	onDestroy adopt.OnDestroy
	// entitled is the object that it really created or was told to import.
	entitled int
	// unsure says that it sent a create and never learnt the outcome.
	unsure bool
}

// run is one apply by one owner.
type run struct {
	owner    string
	ledger   adopt.Ledger
	claimer  *holding // Who last claimed the object in this run.
	renaming bool     // Whether it is destroying the old block, after the new one's Create.
}

// model plays Terraform for two owners who describe one object. It keeps its own
// account of who has claimed what, and checks each write against that.
type model struct {
	*rapid.T
	server *server
	states map[string]map[string]*holding // By owner and block.

	claimer      *holding // Who last claimed the object and has not let go.
	claimerOwner string
	calm         bool // Whether faults and meddling are off.
	nested       bool
	tally        map[string]int
}

var (
	owners = []string{"shop", "bank"}
	blocks = []string{"a", "b", "c"}
	// errCrash is a panic, so that no code of the product runs on.
	errCrash = errors.New("crash")
)

func draw[T any](m *model, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(m.T, label)
}

// apply runs steps as one run, which may crash.
func (m *model) apply(owner string, steps func(*run)) {
	defer func(around func(string, func() error) error) {
		m.server.around = around
		if r := recover(); r == any(errCrash) {
			m.tally["crash"]++
		} else if r != nil {
			panic(r)
		}
	}(m.server.around)
	steps(&run{owner: owner})
}

// resource binds a holding, and has every request of its pass through the model.
func (m *model) resource(r *run, h *holding, ifExists adopt.IfExists) adopt.Resource[stored] {
	m.server.around = func(verb string, serve func() error) error {
		checked := func() error {
			before := m.server.current()
			err := serve()
			if err == nil {
				m.account(r, h, ifExists, verb, before)
			}
			return err
		}
		fault := "none"
		if !m.calm {
			fault = draw(m, "at "+verb, append(slices.Repeat([]string{"none"}, 12), "busy", "lost", "refused", "crash", "late crash", "meddling")...)
		}
		h.unsure = h.unsure || verb == "create" && (fault == "busy" || fault == "lost")
		switch fault {
		case "busy":
			return errBusy
		case "lost":
			return loseReply(checked)
		case "refused":
			return errRefused
		case "late crash":
			_ = checked()
			panic(errCrash)
		case "crash":
			panic(errCrash)
		case "meddling":
			m.meddle(r.owner)
		}
		return checked()
	}
	resource := m.server.resource(adopt.Policy{Owner: r.owner, IfExists: ifExists, OnDestroy: h.onDestroy})
	resource.Ledger = &r.ledger
	return resource
}

// meddle lets the other owner, or a person, act between two requests.
func (m *model) meddle(owner string) {
	if m.nested {
		return
	}
	m.nested = true
	defer func() { m.nested = false }()
	if draw(m, "by a person", false, true) {
		m.byHand()
	} else {
		m.step(owners[1-slices.Index(owners, owner)])
	}
}

// account checks a write that the server has carried out.
func (m *model) account(r *run, h *holding, ifExists adopt.IfExists, verb string, before *stored) {
	m.tally[verb]++
	claimer := m.claimer
	if m.server.markerless { // Claims by other runs cannot be seen.
		claimer = r.claimer
	}
	anothers := claimer != nil && claimer != h

	switch verb {
	case "create":
		h.entitled = m.server.object.serial
	case "adopt", "update":
		if !m.server.markerless && anothers && m.claimerOwner != r.owner && ifExists != adopt.TakeOver {
			m.Fatalf("%s took the object of %s", r.owner, m.claimerOwner)
		}
		if verb == "update" && anothers && h.record.Claim != "" { // What it takes back is no longer its to delete.
			h.tookBack = true
		}
		if verb == "adopt" && ifExists == adopt.Fail {
			m.Fatal("adopted under fail")
		}
	case "delete":
		entitled := h.entitled == before.serial
		if m.server.markerless { // With no UID either, it cannot tell its own from a successor.
			entitled = h.entitled != 0 || h.unsure
		}
		if r.renaming || h.onDestroy == adopt.Release || h.onDestroy != adopt.Delete && !entitled {
			m.Fatalf("%+v deleted object %d", h, before.serial)
		}
		fallthrough
	case "release", "restore":
		if verb == "restore" && (h.onDestroy != adopt.Restore || h.entitled == before.serial && !h.tookBack) {
			m.Fatalf("%+v restored object %d", h, before.serial)
		}
		if anothers {
			m.Fatalf("%+v did %s to an object that %+v has claimed", h, verb, claimer)
		}
		m.claimer, r.claimer = nil, nil
		return
	default:
		return
	}
	m.claimer, r.claimer, m.claimerOwner = h, h, r.owner
}

func (m *model) create(r *run, block string, ifExists adopt.IfExists) error {
	h := &holding{onDestroy: draw(m, "on_destroy", adopt.Auto, adopt.Auto, adopt.Delete, adopt.Release, adopt.Restore, adopt.Restore)}
	result, err := m.resource(r, h, ifExists).Create(m.Context())
	h.record = result.Record
	if result.Keep {
		m.states[r.owner][block] = h
	}
	if err != nil && result.Keep && h.record.Origin != adopt.Created {
		m.Fatal("a failed adoption was recorded")
	}
	return err
}

func (m *model) refresh(r *run, block string) {
	h := m.states[r.owner][block]
	result, err := m.resource(r, h, adopt.Adopt).Read(m.Context(), h.record)
	switch o := m.server.current(); {
	case errors.Is(err, wait.ErrNotFound):
		if o != nil && (m.server.markerless || fmt.Sprint(o.serial) == h.record.UID) {
			m.Fatal("a live object was dropped from state")
		}
		delete(m.states[r.owner], block)
	case err == nil:
		h.record, h.record.Seen = result.Record, result.Standing
		if h.record.Origin == adopt.Imported && h.entitled == 0 {
			h.entitled = o.serial
		}
	}
}

func (m *model) update(r *run, block string, ifExists adopt.IfExists) error {
	h := m.states[r.owner][block]
	result, err := m.resource(r, h, ifExists).Update(m.Context(), h.record)
	if result.Keep {
		h.record, h.record.Seen = result.Record, result.Standing
	}
	return err
}

func (m *model) destroy(r *run, block string) error {
	h := m.states[r.owner][block]
	outcome, _, err := m.resource(r, h, adopt.Adopt).Destroy(m.Context(), h.record)
	held := h.record.Claim != "" && h.record.Seen != adopt.Taken
	if err == nil && outcome == adopt.Released && held && h.onDestroy == adopt.Restore && h.record.Origin == adopt.Adopted {
		m.Fatalf("%+v released what it had to restore", h)
	}
	if err == nil {
		delete(m.states[r.owner], block)
	}
	return err
}

// step is one run. A second block in a state is a duplicate.
func (m *model) step(owner string) {
	m.apply(owner, func(r *run) {
		state := m.states[owner]
		block, other := draw(m, "block", blocks...), draw(m, "other block", blocks...)
		ifExists := draw(m, "if_exists", adopt.Adopt, adopt.Adopt, adopt.Fail, adopt.TakeOver)
		if state[block] != nil && draw(m, "refresh", true, true, false) {
			m.refresh(r, block)
		}
		if state[block] == nil {
			m.introduce(r, block, ifExists)
			return
		}
		switch action := draw(m, "action", "update", "destroy", "rename", "rename, deleting first"); {
		case action == "update":
			_ = m.update(r, block, ifExists)
		case action == "destroy" || state[other] != nil:
			_ = m.destroy(r, block)
		case action == "rename":
			_ = m.create(r, other, ifExists)
			r.renaming = true
			_ = m.destroy(r, block)
			m.tally["rename"]++
		default:
			_ = m.destroy(r, block)
			_ = m.create(r, other, ifExists)
		}
	})
}

func (m *model) introduce(r *run, block string, ifExists adopt.IfExists) {
	if draw(m, "import", false, false, true) {
		h := &holding{record: adopt.Record{Origin: adopt.Imported}, onDestroy: adopt.Auto}
		m.states[r.owner][block] = h
		defer func() {
			if h.entitled == 0 { // The import failed, or crashed.
				delete(m.states[r.owner], block)
			}
		}()
		m.refresh(r, block)
		m.tally["import"]++
		return
	}
	_ = m.create(r, block, ifExists)
}

// byHand deletes, recreates or strips the object.
func (m *model) byHand() {
	switch action := draw(m, "by hand", "delete", "recreate", "strip"); {
	case action == "delete":
		m.server.object = nil
	case action == "recreate":
		m.server.put(adopt.Marker{})
	case m.server.current() != nil:
		m.server.mark(adopt.Marker{})
	}
	m.claimer = nil
}

// converge requires that, with no faults, one apply of one block takes the
// object, and that a second owner is the only thing that can refuse it.
func (m *model) converge(owner string) {
	m.calm = true
	defer func() { m.calm = false }()
	state := m.states[owner]
	m.apply(owner, func(r *run) {
		for _, block := range slices.Sorted(maps.Keys(state)) {
			m.refresh(r, block)
			if state[block] != nil && block != "a" {
				if err := m.destroy(r, block); err != nil {
					m.Fatal("destroy is wedged: ", err)
				}
			}
		}
	})
	m.apply(owner, func(r *run) {
		if state["a"] != nil {
			m.refresh(r, "a")
		}
		ifExists, write := adopt.Adopt, m.create
		if m.claimer != nil && m.claimerOwner != owner {
			ifExists = adopt.TakeOver
		}
		if state["a"] != nil {
			write = m.update
		}
		if err := write(r, "a", ifExists); err != nil {
			m.Fatal("apply does not converge: ", err)
		}
		m.refresh(r, "a")
		if state["a"] == nil || state["a"].record.Seen != adopt.Held || m.server.object.content != "new" {
			m.Fatalf("after a good apply the state has %+v, and the server %+v", state["a"], m.server.object)
		}
	})
}

func TestModel(t *testing.T) {
	for name, markerless := range map[string]bool{"marked": false, "markerless": true} {
		t.Run(name, func(t *testing.T) {
			tally := map[string]int{}
			rapid.Check(t, func(t *rapid.T) {
				rapid.SyncTest(t, func(t *rapid.T) {
					m := &model{
						T: t, server: &server{markerless: markerless}, tally: tally,
						states: map[string]map[string]*holding{"shop": {}, "bank": {}},
					}
					t.Repeat(map[string]func(*rapid.T){
						"shop":     func(*rapid.T) { m.step("shop") },
						"bank":     func(*rapid.T) { m.step("bank") },
						"by hand":  func(*rapid.T) { m.byHand() },
						"converge": func(*rapid.T) { m.converge(draw(m, "owner", owners...)) },
					})
					m.converge("shop")
				})
			})
			for _, event := range []string{"create", "adopt", "update", "delete", "restore", "rename", "import", "crash"} {
				if tally[event] == 0 {
					t.Errorf("no sequence had a %s", event)
				}
			}
			t.Log(tally)
		})
	}
}
