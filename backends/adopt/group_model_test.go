package adopt_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/wait"
)

var schedules = flag.Int("schedules", 4000, "how many seeded schedules TestGroupModel runs")

const home = "home"

// groupState is a bundle in a Terraform state.
type groupState struct {
	owner     string
	claim     string
	imported  bool // Until its first apply.
	wasImport bool
	onDestroy adopt.OnDestroy
	members   map[string]adopt.Record
}

// groupModel plays Terraform for bundles of one name. It keeps its own account of who
// made each object, and checks each write against that.
type groupModel struct {
	t    *testing.T
	seed uint64
	rand *rand.Rand
	// crowded adds duplicates, lost states, imports, another owner and stripped markers.
	// Without those, a last destroy must also leave nothing that the bundle created.
	crowded bool
	calm    bool

	keys      []string
	servers   map[string]*server
	inventory adopt.Inventory
	version   int

	states   map[string]*groupState // By block.
	creators map[*stored]string     // The claim under which each object was created.
	// orphaned says that origins were lost: a first apply finished and stored no state,
	// or the inventory was deleted in the middle of a run.
	orphaned bool
	story    []string
	tally    map[string]int
}

func (m *groupModel) fail(format string, args ...any) {
	m.t.Fatalf("schedule %d: %s, after:\n%s", m.seed, fmt.Sprintf(format, args...), strings.Join(m.story, "\n"))
}

func (m *groupModel) note(words ...string) {
	m.tally[words[0]]++
	m.story = append(m.story, strings.Join(words, " "))
}

func pick[T any](m *groupModel, choices ...T) T { return choices[m.rand.IntN(len(choices))] }

// disturb serves a request, or lets something go wrong with it.
func (m *groupModel) disturb(serve func() error) error {
	if m.calm || m.rand.IntN(10) > 0 {
		return serve()
	}
	fault := pick(m, "busy", "lost", "refused", "crash", "late crash", "meddling")
	m.note(fault)
	switch fault {
	case "busy":
		return errBusy
	case "lost":
		return loseReply(serve)
	case "refused":
		return errRefused
	case "late crash":
		_ = serve()
		panic(errCrash)
	case "crash":
		panic(errCrash)
	}
	hadInventory := m.inventory != nil
	m.byHand()
	m.orphaned = m.orphaned || hadInventory && m.inventory == nil
	return serve()
}

func (m *groupModel) byHand() {
	key, action := pick(m, m.keys...), pick(m, "remove", "recreate", "strip")
	s := m.servers[key]
	if action == "strip" && (!m.crowded || s.object == nil) {
		return
	}
	m.note(action, key, "by hand")
	if action == "strip" {
		s.mark(adopt.Marker{})
		return
	}
	s.object = nil
	if key == home { // It takes everything with it.
		m.inventory, m.version = nil, m.version+1
		for _, inside := range m.servers {
			inside.object = nil
		}
	}
	if action == "recreate" {
		s.put(adopt.Marker{})
	}
}

// modelStore is the inventory as one run sees it.
type modelStore struct {
	*groupModel
	seen     int
	finished bool // Whether it has stored the end of a first apply.
}

func (*modelStore) Key() string    { return "inventory" }
func (*modelStore) String() string { return "the inventory" }

func (s *modelStore) Load(context.Context) (inventory adopt.Inventory, err error) {
	err = s.disturb(func() error {
		inventory, s.seen = s.inventory, s.version
		return nil
	})
	return inventory, err
}

func (s *modelStore) Save(_ context.Context, inventory adopt.Inventory) error {
	return s.disturb(func() error {
		switch {
		case s.seen != s.version:
			return adopt.ErrConflict
		case len(inventory) > 0 && s.servers[home] != nil && s.servers[home].object == nil:
			return errRefused
		}
		s.inventory, s.version, s.seen = inventory, s.version+1, s.version+1
		for _, section := range inventory {
			s.finished = s.finished || section.Installed
		}
		return nil
	})
}

// groupRun is one operation of one bundle.
type groupRun struct {
	*groupModel
	state     *groupState
	group     *adopt.Group[stored]
	store     *modelStore
	members   map[string]*adopt.Member[stored]
	onDestroy adopt.OnDestroy // Of the removal that is going on.
}

// run returns the error of steps, or errCrash.
func (m *groupModel) run(state *groupState, ifExists adopt.IfExists, steps func(*groupRun) error) (err error) {
	r := &groupRun{groupModel: m, state: state, store: &modelStore{groupModel: m}, members: map[string]*adopt.Member[stored]{}}
	r.group = &adopt.Group[stored]{
		Store: r.store, Ledger: &adopt.Ledger{}, Claim: state.claim, Imported: state.imported,
		Policy: adopt.Policy{Owner: state.owner, IfExists: ifExists},
	}
	for key, s := range m.servers {
		s.around = func(verb string, serve func() error) error {
			return m.disturb(func() error { return r.checked(key, verb, serve) })
		}
	}
	defer func() {
		if caught := recover(); caught == any(errCrash) {
			err = errCrash
		} else if caught != nil {
			panic(caught)
		}
		m.orphaned = m.orphaned || err != nil && state.claim == "" && r.store.finished
	}()
	return steps(r)
}

// checked serves a request, and fails the test if a write breaks the rules.
func (r *groupRun) checked(key, verb string, serve func() error) error {
	s := r.servers[key]
	if verb == "create" && key != home && r.servers[home] != nil && r.servers[home].object == nil {
		return errRefused
	}
	object, marker := s.object, adopt.Marker{}
	if object != nil {
		marker = object.marker
	}
	if err := serve(); err != nil || verb == "find" {
		return err
	}
	r.note(verb, key)
	claim, creator := r.group.Claim, r.creators[object]
	switch verb {
	case "create":
		r.creators[s.object] = claim
	case "adopt", "update":
		if marker.Owner != "" && marker.Owner != r.state.owner && r.group.Policy.IfExists != adopt.TakeOver {
			r.fail("%s took %s from %s", r.state.owner, key, marker.Owner)
		}
	case "delete":
		entitled := creator == claim || creator != "" && r.state.wasImport
		if r.onDestroy == adopt.Release || r.onDestroy != adopt.Delete && !entitled {
			r.fail("%s was deleted under %s, though the bundle did not create it", key, r.onDestroy)
		}
		if key == home {
			r.inventory, r.version = nil, r.version+1
		}
		fallthrough
	default:
		if marker.Claim != "" && marker.Claim != claim && !r.state.imported {
			r.fail("%s of %s, which another bundle has claimed", verb, key)
		}
	}
	return nil
}

// survey finds the wanted members, and those of the state and of the inventory.
func (r *groupRun) survey(wanted []string) error {
	listed := r.group.Keys()
	for _, key := range r.keys {
		known, inState := r.state.members[key]
		if !inState && !slices.Contains(wanted, key) && !slices.Contains(listed, key) {
			continue
		}
		member := &adopt.Member[stored]{Key: key, Backend: namedVerbs{verbs{r.servers[key], "new"}, key}, Known: known}
		found, err := member.Backend.Find(r.t.Context())
		if err == nil {
			member.Found = &found
		} else if !errors.Is(err, wait.ErrNotFound) {
			return err
		}
		r.members[key] = member
	}
	if r.members[home] != nil {
		r.group.SetHome(r.members[home])
	}
	return nil
}

type namedVerbs struct {
	verbs
	key string
}

func (v namedVerbs) Key() string { return v.key }

// removeAll removes in reverse, so the home goes last.
func (r *groupRun) removeAll(onDestroy adopt.OnDestroy, spared []string) error {
	r.onDestroy = onDestroy
	for _, key := range slices.Backward(r.keys) {
		if r.members[key] != nil && !slices.Contains(spared, key) {
			if _, _, err := r.group.Remove(r.t.Context(), r.members[key], onDestroy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *groupModel) refresh(state *groupState) error {
	return m.run(state, adopt.Adopt, func(r *groupRun) error {
		if err := r.group.Load(m.t.Context()); err != nil {
			return err
		}
		if err := r.survey(nil); err != nil {
			return err
		}
		for key, member := range r.members {
			record, held := r.group.Hold(member)
			if !held {
				record = state.members[key]
			}
			state.members[key] = record
		}
		return nil
	})
}

// apply stores the state only if it succeeds.
func (m *groupModel) apply(block string, state *groupState, ifExists adopt.IfExists) error {
	wanted := slices.DeleteFunc(slices.Clone(m.keys), func(key string) bool { return key != home && m.rand.IntN(3) == 0 })
	onDestroy, prune := adopt.Auto, adopt.Auto
	if m.crowded {
		onDestroy, prune = pick(m, adopt.Auto, adopt.Auto, adopt.Delete, adopt.Release, adopt.Restore), pick(m, adopt.Auto, adopt.Auto, adopt.Delete, adopt.Release)
	}
	m.note("apply", block, strings.Join(wanted, ","), string(ifExists))
	return m.run(state, ifExists, func(r *groupRun) error {
		written := map[string]adopt.Record{}
		err := r.group.Apply(m.t.Context(), func() error {
			if err := r.survey(wanted); err != nil {
				return err
			}
			for _, key := range wanted {
				if err := r.group.Check(r.members[key]); err != nil {
					return err
				}
				r.group.Add(r.members[key], onDestroy, true)
			}
			for _, key := range wanted {
				result, err := r.group.Write(m.t.Context(), r.members[key])
				if err != nil {
					return err
				}
				written[key] = result.Record
			}
			return r.removeAll(prune, wanted)
		})
		if err != nil {
			return err
		}
		for other, s := range m.states {
			if other != block && s.claim == r.group.Claim && m.servers[home] == nil { // A home keeps the claim of a lost inventory.
				m.fail("%s and %s share a claim", block, other)
			}
		}
		state.claim, state.imported, state.onDestroy, state.members = r.group.Claim, false, onDestroy, written
		m.states[block] = state
		return nil
	})
}

func (m *groupModel) destroy(block string) error {
	state := m.states[block]
	m.note("destroy", block)
	err := m.run(state, adopt.Adopt, func(r *groupRun) error {
		return r.group.Destroy(m.t.Context(), func() error {
			if err := r.survey(nil); err != nil {
				return err
			}
			return r.removeAll(state.onDestroy, nil)
		})
	})
	if err == nil {
		delete(m.states, block)
	}
	return err
}

func (m *groupModel) stateOf(block string) *groupState {
	if m.states[block] != nil {
		return m.states[block]
	}
	return &groupState{owner: strings.Fields(block)[0], members: map[string]adopt.Record{}}
}

func (m *groupModel) step() {
	block, ifExists, action := "shop a", adopt.Adopt, pick(m, "apply", "apply", "apply", "destroy", "by hand")
	if m.crowded {
		block, ifExists = pick(m, "shop a", "shop a", "shop b", "bank a"), pick(m, adopt.Adopt, adopt.Adopt, adopt.Fail, adopt.TakeOver)
		action = pick(m, action, action, action, "lose or import")
	}
	state, inState := m.stateOf(block), m.states[block] != nil
	if inState && m.rand.IntN(4) > 0 && m.refresh(state) != nil {
		return
	}
	switch {
	case action == "by hand":
		m.byHand()
	case action == "lose or import" && inState:
		m.note("lose", block)
		delete(m.states, block)
	case action == "lose or import":
		m.note("import", block)
		state.imported, state.wasImport = true, true
		if m.refresh(state) == nil {
			m.states[block] = state
		}
	case action == "destroy" && inState:
		_ = m.destroy(block)
	default:
		_ = m.apply(block, state, ifExists)
	}
}

// finish requires that, with no faults, one apply and one destroy succeed.
func (m *groupModel) finish() {
	m.calm = true
	const block = "shop a"
	state := m.stateOf(block)
	if m.states[block] != nil {
		_ = m.refresh(state)
	}
	if err := m.apply(block, state, adopt.TakeOver); err != nil {
		m.fail("apply does not converge: %v", err)
	}
	for key := range state.members {
		if o := m.servers[key].object; o == nil || o.marker.Claim != state.claim {
			m.fail("after a good apply, %s is %+v", key, o)
		}
	}
	if err := m.destroy(block); err != nil {
		m.fail("destroy is stuck: %v", err)
	}
	if m.crowded || m.orphaned {
		return
	}
	m.tally["clean end"]++
	for _, key := range slices.Sorted(maps.Keys(m.servers)) {
		if o := m.servers[key].object; o != nil && (m.creators[o] != "" || o.marker != adopt.Marker{}) {
			m.fail("%s is left behind: %+v", key, o)
		}
	}
	if len(m.inventory) > 0 {
		m.fail("the inventory is left behind: %+v", m.inventory)
	}
}

func TestGroupModel(t *testing.T) {
	tally := map[string]int{}
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(*schedules) {
			m := &groupModel{
				t: t, seed: seed, rand: rand.New(rand.NewPCG(seed, 1)), crowded: seed%2 == 1, tally: tally,
				keys: []string{"x", "y", "z"}, servers: map[string]*server{}, states: map[string]*groupState{}, creators: map[*stored]string{},
			}
			m.keys[0] = pick(m, "x", home)
			for _, key := range m.keys {
				m.servers[key] = &server{}
				if (key == home || m.servers[home] == nil || m.servers[home].object != nil) && m.rand.IntN(3) == 0 {
					m.servers[key].put(adopt.Marker{})
				}
			}
			for range 1 + m.rand.IntN(8) {
				m.step()
			}
			m.finish()
		}
	})
	for _, event := range []string{"create", "adopt", "update", "delete", "release", "restore", "import", "lose", "crash", "late crash", "clean end"} {
		if tally[event] == 0 {
			t.Errorf("no schedule had a %s", event)
		}
	}
	t.Log(tally)
}
