package history_test

import (
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// model is what the checks know, from looking at the cluster after each step.
type model struct {
	live  map[name]*unstructured.Unstructured // An object that is being deleted is not in it.
	pasts map[name]*past
	// inherited has the claims whose declarations an import has taken over, with its bundle.
	inherited map[string]address
	// shared has the claims of the second state's bundles that the main one has imported.
	shared map[string]bool
	// imported is empty again once the main state is replaced, or the second one applies.
	imported map[name]importedMember
	link     *ownership
}

// past is what has happened to an object since it was created.
type past struct {
	creator  string // The claim that it was created with, or stranger.
	imported bool
	holder   string // The workspace and block that last claimed it.
	// foreign has the keys that may stay though its block does not declare them: a
	// stranger's, and those that it had when it passed from one resource to another.
	foreign map[string]bool
}

func newModel() model {
	return model{map[name]*unstructured.Unstructured{}, map[name]*past{}, map[string]address{}, map[string]bool{}, map[name]importedMember{}, nil}
}

func claimOn(o *unstructured.Unstructured) string { return o.GetLabels()[adopt.ClaimLabel] }

// holderOf returns the resource of a state that has the claim.
func (s state) holderOf(claim string) (address, bool) {
	for a, i := range s {
		if claim != "" && i.attribute("claim") == claim {
			return a, true
		}
	}
	return "", false
}

func (p *past) mayStay(f fields) {
	for key := range f {
		p.foreign[key] = true
	}
}

func (m model) noteStranger(n name, now *unstructured.Unstructured, wrote fields) {
	if m.live[n] = now; now == nil {
		delete(m.live, n)
		return
	}
	m.pasts[n].mayStay(wrote)
}

func (h *history) noteImport(a address, n name) {
	if theirs, ok := h.second.state[a]; ok && a.typeName() == bundleType {
		h.shared[theirs.attribute("claim")] = true
	}
	switch {
	case h.live[n] == nil:
	case a.typeName() != bundleType:
		h.pasts[n].imported = true
	case claimOn(h.live[n]) != "": // It continues the bundle that was installed.
		h.inherited[claimOn(h.live[n])] = a
	}
}

func (h *history) look() map[name]*unstructured.Unstructured {
	live := map[name]*unstructured.Unstructured{}
	for _, n := range append([]name{theNamespace, vendors, private}, h.objects...) {
		o, err := h.client(n).Get(h.t.Context(), n.ref(h.namespace).Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if h.must(err); o.GetDeletionTimestamp() == nil {
			live[n] = o
		}
	}
	return live
}

// checkApply compares the cluster with what it was before an apply, however that ended.
func (h *history) checkApply(w *workspace, before state, saved savedPlan, succeeded bool) {
	was := h.live
	h.live = h.look()
	for n, old := range was {
		if now := h.live[n]; now != nil && now.GetUID() == old.GetUID() {
			h.checkKept(n, old, now)
			h.noteWrite(w, n, old, now)
			continue
		}
		h.log("  %s is deleted", n)
		h.count.deletes.Add(1)
		h.checkDeleted(w, before, saved, n, old)
		delete(h.pasts, n)
	}
	for n, now := range h.live {
		if was[n] == nil || h.pasts[n] == nil {
			h.pasts[n] = &past{creator: claimOn(now), holder: w.holder(n), foreign: map[string]bool{}}
		}
		_, continued := h.other(w).state.holderOf(claimOn(now)) // A create that continues another keeps its claim.
		if a, held := before.holderOf(claimOn(now)); succeeded && held && !continued && saved.changes[a].action == destroy {
			h.fail("%s was destroyed, and %s still has its claim", a, n)
		}
		if succeeded && h.listsDelete(saved, n) && n != theNamespace && !h.isOwner(n) && was[n] != nil && was[n].GetUID() == now.GetUID() && h.createdBy(before, n, was[n]) {
			h.fail("the plan listed the delete of %s, and it is still there", n)
		}
	}
	h.checkLink()
	forgotten := func(a address) bool { // Destroyed before its first apply, an import writes nothing.
		return saved.changes[a].action == destroy && before[a].attribute("claim") == ""
	}
	maps.DeleteFunc(h.imported, func(_ name, m importedMember) bool { return forgotten(m.bundle) })
	maps.DeleteFunc(h.inherited, func(_ string, a address) bool { return forgotten(a) })
}

func (h *history) other(w *workspace) *workspace {
	if w == h.main {
		return h.second
	}
	return h.main
}

func (w *workspace) holder(n name) string { return w.name + " " + string(w.config.objects[n].block) }

// createdBy reports whether a resource of the state created the object, and has held it since.
func (h *history) createdBy(s state, n name, o *unstructured.Unstructured) bool {
	_, held := s.holderOf(claimOn(o))
	return held && h.pasts[n].creator == claimOn(o)
}

func (h *history) checkKept(n name, old, now *unstructured.Unstructured) {
	if n == private && now.GetResourceVersion() != old.GetResourceVersion() {
		h.fail("%s was written, and no configuration names it", n)
	}
	if was, is := fieldsOf(old)[strangersKey], fieldsOf(now)[strangersKey]; is != was {
		h.fail("the stranger's field of %s changed from %q to %q", n, was, is)
	}
}

func (h *history) noteWrite(w *workspace, n name, old, now *unstructured.Unstructured) {
	p := h.pasts[n]
	if claimOn(old) == claimOn(now) && maps.Equal(fieldsOf(old), fieldsOf(now)) {
		return
	}
	// A new claim is no new resource if the same block continues an unfinished create. One
	// that is killed after its last write cannot be told from a lost state.
	finished := old.GetLabels()[object.UnfinishedLabel] == "" && h.inherited[claimOn(old)] == ""
	if p.holder != w.holder(n) || claimOn(old) != claimOn(now) && (claimOn(now) == "" || finished) {
		p.mayStay(fieldsOf(old))
		if claimOn(old) != claimOn(now) {
			p.creator += " (then another)"
		}
	}
	if claimOn(now) == "" {
		p.mayStay(fieldsOf(now))
	}
	p.holder = w.holder(n)
}

func (h *history) checkDeleted(w *workspace, before state, saved savedPlan, n name, old *unstructured.Unstructured) {
	other := h.other(w)
	_, ours := before.holderOf(claimOn(old))
	theirs, taken := other.state.holderOf(claimOn(old))
	switch p := h.pasts[n]; {
	case !h.listsDelete(saved, n):
		h.fail("%s was deleted, and the plan did not list that", n)
	case strings.HasPrefix(p.creator, stranger) && !p.imported:
		h.fail("%s was deleted, and a stranger created it", n)
	case taken && !ours && !h.shared[claimOn(old)]:
		h.fail("%s was deleted, and %s of the %s state had claimed it", n, theirs, other.name)
	}
}

// listsDelete reads a plan as a user would. The replacement of a tainted resource lists none.
func (h *history) listsDelete(saved savedPlan, n name) bool {
	ref := n.ref(h.namespace)
	for a, c := range saved.changes {
		if a.typeName() == manifestType && c.action == destroy && strings.TrimSuffix(string(a), "_renamed") == string(manifestAddress(n)) &&
			!slices.ContainsFunc(c.warnings, func(w string) bool { return strings.HasPrefix(w, "Will stay") || strings.HasPrefix(w, "Will restore") }) {
			return true
		}
		if c.action == update && a.typeName() == bundleType && c.planned.forecast(ref.Key()) == "delete" {
			return true
		}
		for paragraph := range strings.SplitSeq(strings.Join(c.warnings, "\n\n"), "\n\n") {
			if _, list, ok := strings.Cut(paragraph, "It will prune only these"); ok && strings.Contains(list, ref.Key()) {
				return true
			}
			if _, list, ok := strings.Cut("\n"+paragraph, "\nDelete ("); ok && strings.Contains(list, ref.String()) {
				return true
			}
		}
	}
	return false
}

// checkEmptyPlan holds each object against what a fresh install would give.
func (h *history) checkEmptyPlan(w *workspace) {
	h.checkImportedMembers()
	for n, d := range w.config.objects {
		if h.live[n] == nil {
			h.fail("the plan is empty, and %s does not exist", n)
		}
		h.checkFields(n, d.fields, func(key string) bool {
			return strings.Contains(declaredKeys, key) && !h.pasts[n].foreign[key] && h.isHeld(w, n)
		})
	}
	for n, o := range h.live {
		if a, held := w.state.holderOf(claimOn(o)); held && w.config.objects[n].block != a {
			h.fail("the plan is empty, and %s still has the claim of %s", n, a)
		}
		for a := range patchKeys {
			h.checkPatch(w, a, n)
		}
	}
}

// isHeld is false if another resource has claimed the object, with fields of its own.
func (h *history) isHeld(w *workspace, n name) bool {
	_, held := w.state.holderOf(claimOn(h.live[n]))
	return held
}

func (h *history) checkPatch(w *workspace, a address, n name) {
	want := fields{}
	if n == vendors && strings.Contains(patchKeys[a], vendorsKey) {
		want[vendorsKey] = "9"
	}
	token := h.live[n].GetLabels()[object.Marks{Patch: a.label()}.ClaimLabel()]
	if d := w.config.activePatches()[a]; d.object == n {
		maps.Copy(want, d.fields)
	} else if token != "" { // It was lost with a state, or belongs to the other one.
		return
	}
	h.checkFields(n, want, func(key string) bool { return strings.Contains(patchKeys[a], key) })
}

func (h *history) checkFields(n name, want fields, mustGo func(key string) bool) {
	got := fieldsOf(h.live[n])
	maps.DeleteFunc(got, func(key, _ string) bool { return want[key] == "" && !mustGo(key) })
	if !maps.Equal(got, want) {
		h.fail("the plan is empty, and %s has %s where a fresh install has %s", n, got, want)
	}
}

// importedMember is an object that an import found in a bundle, with the claim that it had.
type importedMember struct {
	bundle address
	claim  string
}

// noteImportedMembers remembers the members that the bundle must claim, prune or release.
func (h *history) noteImportedMembers(a address, lost state) {
	for _, n := range h.objects {
		if h.live[n] == nil {
			continue
		}
		if holder, held := lost.holderOf(claimOn(h.live[n])); held && holder == a && a.typeName() == bundleType {
			h.imported[n] = importedMember{a, claimOn(h.live[n])}
		}
	}
}

// checkImportedMembers is for an empty plan.
func (h *history) checkImportedMembers() {
	for _, n := range slices.Sorted(maps.Keys(h.imported)) {
		if m := h.imported[n]; h.live[n] != nil && claimOn(h.live[n]) == m.claim {
			h.fail("the plan is empty, and %s still has the claim that the import of %s found", n, m.bundle)
		}
	}
}
