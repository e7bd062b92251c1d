package history_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-ensure/backends/kubernetes/kubetest"
)

// workspace is a configuration and its state.
type workspace struct {
	name, owner string
	config      config
	lastPlanned config
	state       state
	backups     []state
}

// history is one seed's steps, in a namespace of its own. The seed decides the steps,
// but not the order of a bundle's concurrent writes.
type history struct {
	t       *testing.T
	seed    int
	random  *rand.Rand
	cluster *kubetest.Cluster
	users   map[string]http.Handler
	count   *tally

	namespace    string
	objects      []name // The part of the pool that it uses.
	main, second *workspace
	steps        []string
	model
}

var namespaces atomic.Int64

func newHistory(t *testing.T, cluster *kubetest.Cluster, users map[string]http.Handler, count *tally, seed int) *history {
	h := &history{
		t: t, seed: seed, random: rand.New(rand.NewPCG(uint64(seed), 0)), cluster: cluster, users: users, count: count,
		namespace: fmt.Sprint("history-", namespaces.Add(1)), model: newModel(),
		main:   &workspace{name: "main", config: newConfig(), lastPlanned: newConfig(), state: state{}},
		second: &workspace{name: "second", config: newConfig(), lastPlanned: newConfig(), state: state{}},
	}
	for _, i := range h.random.Perm(len(pool))[:3] {
		h.objects = append(h.objects, pool[i])
	}
	if h.oneIn(3) {
		h.main.owner, h.second.owner = "main", "second"
	}
	return h
}

func (h *history) log(format string, args ...any) {
	h.steps = append(h.steps, fmt.Sprintf(format, args...))
}

func (h *history) fail(format string, args ...any) {
	h.t.Helper()
	h.t.Fatalf("%s\n\nTo repeat it: -seed %d -histories 1\n%s", fmt.Sprintf(format, args...), h.seed, strings.Join(h.steps, "\n"))
}

func (h *history) run() {
	if h.oneIn(40) { // Rarely, because deleting a Namespace takes seconds.
		h.main.config.objects[theNamespace] = declaration{block: manifestAddress(theNamespace), object: theNamespace}
		h.tryApply(h.main, calm)
	} else {
		h.strangerCreates(theNamespace, nil)
	}
	if _, managed := h.main.config.objects[theNamespace]; !managed || h.oneIn(2) {
		h.strangerCreates(private, fields{strangersKey: "1"})
		h.strangerCreates(vendors, fields{strangersKey: "1", vendorsKey: "9"})
	}
	for range 3 {
		h.edit(h.main)
	}
	for range 3 + h.random.IntN(4) {
		h.step()
	}
	h.finish()
}

func (h *history) step() {
	if h.oneIn(2) {
		h.strangerLinks()
	}
	switch choice := h.random.IntN(20); {
	case choice < 12:
		for range h.random.IntN(3) {
			h.edit(h.main)
		}
		h.tryApply(h.main, h.someConditions())
	case choice < 15:
		h.strangerActs()
	case choice < 17:
		h.useSecondState()
	case choice < 18 && len(h.main.backups) > 0:
		i := h.random.IntN(len(h.main.backups))
		h.log("main gets back the state from before its apply %d", i+1)
		h.main.state = maps.Clone(h.main.backups[i])
		clear(h.imported)
	default:
		h.loseState()
	}
}

func (h *history) loseState() {
	h.log("main loses its state")
	lost := h.main.state
	h.main.state = state{}
	clear(h.imported)
	if h.oneIn(2) {
		return
	}
	h.importAll(h.main)
	for a := range h.main.state {
		h.noteImportedMembers(a, lost)
	}
	if h.oneIn(2) {
		delete(h.main.config.objects, pick(h, h.objects...))
		h.tryApply(h.main, conditions{user: administrator, unknownContent: true})
	}
}

func (h *history) someConditions() conditions {
	c := conditions{user: administrator, unknownContent: h.oneIn(10), meddling: h.oneIn(10)}
	if h.oneIn(6) {
		c.user = pick(h, slices.Sorted(maps.Keys(h.users))...)
	}
	if h.oneIn(2) {
		c.mishap, c.atWrite = pick(h, refused, replyLost, interrupted, killedBefore, killedAfter), 1+h.random.IntN(4)
	}
	return c
}

func (h *history) useSecondState() {
	clear(h.imported)
	switch w := h.second; {
	case len(w.config.objects) == 0:
		w.config.objects = maps.Clone(h.main.config.objects)
		h.edit(w)
	case h.oneIn(2):
		w.config = newConfig()
	default:
		h.edit(w)
	}
	h.tryApply(h.second, h.someConditions())
}

func (h *history) importAll(w *workspace) {
	ctx, p, network := h.start(w, calm)
	for _, n := range slices.Sorted(maps.Keys(w.config.objects)) {
		a, ref := w.config.objects[n].block, n.ref(h.namespace)
		id := strings.ReplaceAll(strings.Join([]string{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name}, "/"), "//", "/")
		if a.typeName() == bundleType {
			id = h.namespace + "/" + a.label()
		}
		imported, err := p.importResource(ctx, a, id)
		h.log("%s imports %s with %s: %v", w.name, n, a, err)
		if err == nil {
			w.state[a] = imported
			h.noteImport(a, n)
		}
	}
	if network.stop() > 0 {
		h.fail("an import wrote")
	}
}

// finish lets the main state settle, and destroys it.
func (h *history) finish() {
	if h.settle(h.main) == nil {
		h.main.config = newConfig()
		if h.settle(h.main) == nil {
			h.count.destroys.Add(1)
		}
	}
}

// settle applies until the plan is empty. A first apply may leave pruning to a second.
func (h *history) settle(w *workspace) error {
	for range 3 {
		if empty, err := h.apply(w, calm); empty || err != nil {
			return err
		}
	}
	h.fail("three applies in a row succeeded, and each had changes")
	return nil
}

// savedPlan is the outcome of a plan.
type savedPlan struct {
	state   state // Refreshed.
	changes map[address]change
}

// inOrder shuffles the addresses, and then follows what depends_on would say: a
// patch comes after its object, and a Namespace before its contents.
func (h *history) inOrder(addresses []address) []address {
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	// A generator of its own, so that later steps do not depend on how many there are.
	rand.New(rand.NewPCG(h.random.Uint64(), 0)).Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	rank := func(a address) int {
		switch {
		case a == manifestAddress(theNamespace):
			return 0
		case a.typeName() == patchType:
			return 2
		}
		return 1
	}
	slices.SortStableFunc(addresses, func(a, b address) int { return cmp.Compare(rank(a), rank(b)) })
	return addresses
}

func (h *history) plan(w *workspace, c conditions) (savedPlan, error) {
	ctx, p, network := h.start(w, c)
	saved, blocks := savedPlan{maps.Clone(w.state), map[address]change{}}, w.config.blocks(h.namespace)
	var failures []error
	for _, a := range h.inOrder(slices.AppendSeq(slices.Collect(maps.Keys(blocks)), maps.Keys(w.state))) {
		if c.unknownContent && a.typeName() == bundleType && blocks[a] != nil {
			blocks[a]["content"] = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)
		}
		planned, err := p.plan(ctx, a, saved.state, blocks[a])
		if failures = append(failures, err); planned.action != "" {
			saved.changes[a] = planned
			h.log("  plan: %s %s", planned.action, a)
		}
	}
	if network.stop() > 0 {
		h.fail("a plan wrote")
	}
	return saved, errors.Join(failures...)
}

// tryApply is for a step that may fail. What it leaves is checked all the same.
func (h *history) tryApply(w *workspace, c conditions) { _, _ = h.apply(w, c) }

// apply plans and applies, and checks the outcome. It reports whether the plan was empty.
func (h *history) apply(w *workspace, c conditions) (empty bool, err error) {
	h.log("%s applies %s, %s", w.name, w.config, c)
	w.backups = append(w.backups, maps.Clone(w.state))
	saved, err := h.plan(w, c)
	if err != nil {
		h.log("  the plan fails, and the edits are undone: %s", brief(err))
		w.config = w.lastPlanned.clone()
		return false, err
	}
	w.state, w.lastPlanned = saved.state, w.config.clone()
	if len(saved.changes) == 0 {
		h.count.emptyPlans.Add(1)
		h.checkEmptyPlan(w)
		return true, nil
	}
	if c.meddling {
		h.log("  before the apply:")
		h.strangerActs()
	}
	before := maps.Clone(w.state)
	err = h.execute(w, saved, c)
	switch {
	case errors.Is(err, errKilled):
		h.count.kills.Add(1)
	case errors.Is(err, errInconsistent) && !errors.Is(err, context.Canceled) && !c.meddling && !c.unknownContent:
		h.fail("%v", err)
	case err != nil:
		h.count.failures.Add(1)
	default:
		h.count.applies.Add(1)
	}
	if err != nil {
		h.log("  the apply fails: %s", brief(err))
	}
	h.checkApply(w, before, saved, err == nil)
	return false, err
}

var errKilled = errors.New("it was killed")

// execute makes one change at a time, and goes on after a failure, as Terraform does.
func (h *history) execute(w *workspace, saved savedPlan, c conditions) (err error) {
	ctx, p, network := h.start(w, c)
	defer network.stop()
	blocks, order := w.config.blocks(h.namespace), h.inOrder(slices.Collect(maps.Keys(saved.changes)))
	for _, a := range order {
		planned, next := saved.changes[a], maps.Clone(w.state)
		var failure error
		if planned.action == destroy || planned.action == replace {
			failure = p.applyDelete(ctx, a, next, planned)
			if !network.killed() {
				w.state = maps.Clone(next)
			}
		}
		if planned.action != destroy && failure == nil && ctx.Err() == nil {
			failure = p.applyWrite(ctx, a, next, planned, blocks[a])
		}
		if network.killed() {
			return errKilled
		}
		if w.state, err = next, errors.Join(err, failure); ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	return err
}

func brief(err error) string {
	s := strings.Join(strings.Fields(err.Error()), " ")
	return s[:min(len(s), 300)]
}
