package apply_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
)

var (
	cases     = flag.Int("cases", 30, "how many cases each property test draws")
	firstSeed = flag.Int("seed", 0, "the seed of the first case")
)

// world is one drawn case: an object, and those who write it.
type world struct {
	t        *testing.T
	seed     int
	rng      *rand.Rand
	kind     sketchedKind
	client   *apply.Client
	objects  dynamic.ResourceInterface
	ns, name string
	theirs   drawer
	story    []string
	counts   *counter
	stop     func() // Ends the case after a failure.
}

type counter struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *counter) add(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[event]++
}

type caseFailed struct{}

// eachCase runs check on the real API server for every seed. Each event in expected
// must have happened, or the cases did not test what they are meant to.
func eachCase(t *testing.T, check func(*world), expected ...string) {
	t.Parallel()
	cluster := kubetest.Shared(t)
	ns := cluster.Namespace(t)
	installWidgets(t, cluster)
	client, err := apply.NewClient(api.Config{Host: cluster.Host, CACertificate: string(cluster.CACert), Token: cluster.Token, QPS: 1e6})
	if err != nil {
		t.Fatal(err)
	}
	counts := &counter{counts: map[string]int{}}
	var group errgroup.Group
	group.SetLimit(4)
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		group.Go(func() error {
			rng := rand.New(rand.NewPCG(uint64(seed), 1))
			w := &world{t: t, seed: seed, rng: rng, client: client, ns: ns, name: fmt.Sprint("case-", seed), counts: counts}
			w.stop = func() { panic(caseFailed{}) }
			w.kind, w.theirs = sketchedKinds[rng.IntN(len(sketchedKinds))], drawer{rng: rng, choices: map[string]int{}}
			w.objects = cluster.Dynamic.Resource(w.kind.gvr()).Namespace(ns)
			defer func() {
				if r := recover(); r != nil && r != (caseFailed{}) {
					t.Errorf("seed %d: %v\n%s", seed, r, debug.Stack())
				}
				_ = w.objects.Delete(t.Context(), w.name, metav1.DeleteOptions{}) // It may not exist.
			}()
			check(w)
			return nil
		})
	}
	_ = group.Wait() // No case returns an error.
	t.Logf("%d cases: %v", *cases, counts.counts)
	for _, event := range expected {
		if counts.counts[event] == 0 && *cases >= 100 {
			t.Errorf("no case had the event %q", event)
		}
	}
}

var widgetsInstalled sync.Once

func installWidgets(t *testing.T, cluster *kubetest.Cluster) {
	t.Helper()
	widgetsInstalled.Do(func() {
		cluster.Apply(t, "default", widgetCRD)
		cluster.Kubectl(t, "wait", "--for=condition=Established", "crd/widgets."+widgetGroup)
	})
}

func (w *world) note(what string, content any) {
	text, _ := json.Marshal(content)
	w.story = append(w.story, what+": "+string(text))
}

func (w *world) failf(format string, args ...any) {
	w.t.Errorf("seed %d: %s\n%s", w.seed, fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
	w.stop()
}

func (w *world) must(err error) {
	if err != nil {
		w.failf("%v", err)
	}
}

func (w *world) chance(p float64) bool { return w.rng.Float64() < p }

// live returns the object, or nil.
func (w *world) live() fields {
	o, err := w.objects.Get(w.t.Context(), w.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	w.must(err)
	return o.Object
}

// deploy makes the object as another manager.
func (w *world) deploy() {
	o := &unstructured.Unstructured{Object: w.kind.draw(w.theirs, w.ns, w.name)}
	var err error
	if w.chance(0.5) {
		w.note("they create", o.Object)
		_, err = w.objects.Create(w.t.Context(), o, metav1.CreateOptions{FieldManager: "vendor"})
	} else {
		w.note("they apply", o.Object)
		_, err = w.objects.Apply(w.t.Context(), w.name, o, metav1.ApplyOptions{FieldManager: "vendor"})
	}
	w.must(err)
	if w.chance(0.05) {
		w.note("they clear managedFields", nil)
		_, err = w.objects.Patch(w.t.Context(), w.name, types.MergePatchType, []byte(`{"metadata":{"managedFields":[{}]}}`), metav1.PatchOptions{})
		w.must(err)
	}
}

// interfere changes the object as another manager, if the server lets it.
func (w *world) interfere(like drawer) {
	o := &unstructured.Unstructured{Object: w.kind.draw(like.next(0.15, true), w.ns, w.name)}
	how := types.MergePatchType
	options := metav1.PatchOptions{FieldManager: "outsider"}
	if w.chance(0.5) {
		how, options.Force = types.ApplyYAMLPatchType, new(true)
	}
	body, _ := json.Marshal(o.Object)
	if _, err := w.objects.Patch(w.t.Context(), w.name, how, body, options); err == nil {
		w.note("an outsider sends "+string(how), o.Object)
	}
}

// player plays one Terraform resource, with its state.
type player struct {
	*world
	policy   adopt.Policy
	drawer   drawer
	config   fields
	patch    *apply.Patch
	warnings []string

	state  apply.Spec // Its Content is the state's.
	memory apply.Memory
	record adopt.Record
}

func (w *world) newPlayer(onDestroy adopt.OnDestroy) *player {
	return &player{world: w, policy: adopt.Policy{IfExists: adopt.Adopt, OnDestroy: onDestroy}, drawer: w.theirs}
}

func (p *player) edit(change float64) {
	p.drawer = p.drawer.next(change, true)
	p.config = p.kind.draw(p.drawer, p.ns, p.name)
	p.note("configuration", p.config)
}

func (p *player) bind(writing bool) (*apply.Backend, adopt.Resource[apply.Item]) {
	it := apply.Item{Spec: p.state, Memory: p.memory}
	it.Memory.Claim = p.record.Claim
	if writing {
		it.Memory.Content, it.Memory.Append = p.state.Content, cmp.Or(p.state.Patch, &apply.Patch{}).Append
		it.Spec.Content, it.Spec.Patch, it.Spec.Restore = p.config, p.patch, p.policy.OnDestroy == adopt.Restore
	}
	b, err := bind(p.t.Context(), p.client, it, func(text string) { p.warnings = append(p.warnings, text) })
	p.must(err)
	return b, adopt.Resource[apply.Item]{Backend: b, Ledger: &adopt.Ledger{}, Policy: p.policy}
}

// refresh reports whether the plan is empty.
func (p *player) refresh() (empty bool) {
	if p.record.Claim == "" {
		return false
	}
	_, r := p.bind(false)
	result, err := r.Read(p.t.Context(), p.record)
	p.must(err)
	drift := result.Object.Value.Drift()
	if drift.Changed {
		p.state.Content = drift.Content
		p.note("drift", drift.Paths)
		p.counts.add("drift")
	}
	p.memory.Adjustments, p.memory.RestoreRecord = drift.Adjustments, result.Object.Value.RestoreRecord()
	return len(drift.Returned) == 0 && apply.Equivalent(p.state.Content, p.config, nil)
}

func (p *player) preview() (apply.Change, error) {
	b, _ := p.bind(true)
	if p.record.Claim != "" {
		return plan(p.t.Context(), b, apply.Update)
	}
	return plan(p.t.Context(), b, apply.Adopt)
}

// write creates, adopts or updates. Unless it is killed, it saves the state.
func (p *player) write(killed bool) error {
	_, r := p.bind(true)
	step := func(ctx context.Context) (adopt.Result[apply.Item], error) { return r.Update(ctx, p.record) }
	if p.record.Claim == "" {
		step = r.Create
	}
	result, err := step(p.t.Context())
	p.note(fmt.Sprintf("write (killed: %t, error: %v)", killed, err), object.WithoutServerFields(result.Object.Value.Live.Content()))
	if err == nil && !killed {
		memory := result.Object.Value.Memory
		p.record = result.Record
		p.state, p.memory = apply.Spec{Content: p.config, Patch: p.patch}, apply.Memory{Adjustments: memory.Adjustments, RestoreRecord: memory.RestoreRecord}
	}
	return err
}

func isRefusal(err error) bool {
	_, invalid := errors.AsType[*object.InvalidError](err)
	_, immutable := errors.AsType[*object.ImmutableError](err)
	_, unsafe := errors.AsType[*object.UnsafeError](err)
	return invalid || immutable || unsafe
}

// planAndApply checks one run against what the server then has.
func (p *player) planAndApply() {
	empty := p.refresh()
	prior, live := p.state.Content, p.live()
	preview, refused := p.preview()
	err := p.write(false)
	changed := flatten(p.live()).changedSince(flatten(live))
	switch {
	case err != nil && !isRefusal(err), (err == nil) != (refused == nil):
		p.failf("the plan gave %v, and the apply %v", refused, err)
	case err != nil && len(changed) > 0:
		p.failf("a refused write changed %q", changed)
	case empty && (err != nil || len(changed) > 0):
		p.failf("the plan was empty, and writing again changed %q (error: %v)", changed, err)
	case err != nil:
		p.counts.add("refused")
		return
	case empty:
		p.counts.add("empty plan")
	case live != nil:
		p.counts.add("change")
		p.expectAsListed(changed, preview.Fields)
		if p.policy.OnDestroy != adopt.Restore {
			p.expectOnlyDeclared(changed, prior, live)
		}
	}
	if !p.refresh() {
		p.failf("the second plan is not empty")
	}
	// No webhook runs here, so every value must be stored.
	if slices.ContainsFunc(p.warnings, func(text string) bool { return strings.HasPrefix(text, "The server") }) {
		p.failf("warnings: %q", p.warnings)
	}
}

func (p *player) expectAsListed(changed, listed []string) {
	remarks := strings.NewReplacer(" (removed)", "", "[=(hidden)]", "")
	covers := func(line, path string) bool { return isWithin(path, remarks.Replace(line)) }
	for _, path := range changed {
		if !slices.ContainsFunc(listed, func(line string) bool { return covers(line, path) }) {
			p.failf("the apply changed %s, and the plan listed %q", path, listed)
		}
	}
	for _, line := range listed {
		if !slices.ContainsFunc(changed, func(path string) bool { return covers(line, path) }) {
			p.failf("the plan listed %s, and the apply changed %q", line, changed)
		}
	}
}

// What the manual lets a write change without a declaration.
var (
	builtInSideEffects = regexp.MustCompile(strings.Join([]string{
		// Defaults.
		`\.(terminationMessage\w+|imagePullPolicy|resources|protocol|targetPort|defaultMode|scheme|path|apiVersion|serviceAccount|securityContext)$`,
		`readinessProbe\.\w+(Seconds|Threshold)$`, `^spec\.(policyTypes|metrics)$`,
		// Choices that exclude one another.
		`\.env\[.*\]\.(value|valueFrom.*)$`, `readinessProbe\.(httpGet|tcpSocket)`, `\.volumes\[name=v\]\.`, `^spec\.strategy\.`, `\.ports\[`,
	}, "|"))
	widgetSideEffects = regexp.MustCompile(`^spec\.(strategy\.pace|ports\[.*\]\.protocol)$`)
	replacedWhole     = regexp.MustCompile(`^(spec\.(selector|podSelector|scaleTargetRef)|roleRef)\b`)
	itemPath          = regexp.MustCompile(`^.*?\[[a-zA-Z]*=[^\]]*\]`)
)

func (p *player) expectOnlyDeclared(changed []string, prior, live fields) {
	fold := func(content fields) flat {
		f := flatten(content)
		for path, value := range f.leaves {
			f.leaves[strings.Replace(path, "stringData", "data", 1)] = value
		}
		return f
	}
	was, now := fold(prior), fold(p.config)
	declared := func(path string) bool { return path != "" && was.leaves[path]+now.leaves[path] != "" }
	allowed := builtInSideEffects
	if p.kind.kind == "Widget" {
		allowed = widgetSideEffects
	}
	for _, path := range changed {
		path = strings.TrimSuffix(path, " (order)")
		// An item that is no longer declared goes whole, unless it is a container whose image never was.
		item := itemPath.FindString(path)
		droppedItem := was.leaves[item] != "" && now.leaves[item] == "" && item != "" &&
			(!strings.Contains(item, "containers[") || declared(item+".image") || flatten(live).leaves[item+".image"] == "")
		inner := path[:strings.LastIndex(path, "]")+1]
		droppedInner := inner != item && was.leaves[inner] != "" && now.leaves[inner] == ""
		if !declared(path) && !declared(replacedWhole.FindString(path)) && !droppedItem && !droppedInner && !allowed.MatchString(path) {
			p.failf("the apply changed %s, which was never declared", path)
		}
	}
}

// The server is the oracle: each plan is checked against what a write then does.
func TestEveryPlanIsTrue(t *testing.T) {
	eachCase(t, func(w *world) {
		if w.chance(0.85) {
			w.deploy()
		}
		p := w.newPlayer(adopt.Auto)
		p.edit(0.25)
		for range 3 {
			p.planAndApply()
			switch step := w.rng.IntN(10); {
			case w.live() == nil, step < 4:
				p.edit(0.15)
			case step < 9:
				w.interfere(p.drawer)
			case p.record.Claim != "": // An update is killed, and the edit is undone.
				config, drawer := p.config, p.drawer
				p.edit(0.15)
				_ = p.write(true) // A refusal is as good as a kill before the write.
				p.config, p.drawer = config, drawer
				w.counts.add("killed")
			}
		}
	}, "change", "empty plan", "drift", "refused", "killed")
}

// editPatch draws a declaration, and paths to append to and to remove that fit it.
func (p *player) editPatch(change float64) {
	p.edit(change)
	if p.patch == nil {
		return
	}
	p.patch = &apply.Patch{Name: p.patch.Name}
	for _, text := range append([]string{p.kind.appendable}, p.kind.removable...) {
		path, err := object.ParsePath(text)
		with := *p.patch
		if text == p.kind.appendable {
			with.Append = append(with.Append, path)
		} else {
			with.Remove = append(with.Remove, path)
		}
		if err == nil && with.Check(p.config) == nil && p.chance(0.6) {
			p.patch = &with
			p.note("with the path", text)
		}
	}
}

func (p *player) destroy() {
	if p.record.Claim == "" {
		return
	}
	p.refresh()
	target, r := p.bind(false)
	before := flatten(p.live())
	preview, err := plan(p.t.Context(), target, apply.Restore)
	p.must(cmp.Or(err, preview.Refusal))
	_, _, err = r.Destroy(p.t.Context(), p.record)
	p.must(err)
	p.note("restored", object.WithoutServerFields(p.live()))
	p.expectAsListed(flatten(p.live()).changedSince(before), preview.Fields)
	p.counts.add("restored")
}

func TestRestoreGivesBackWhatWasFound(t *testing.T) {
	eachCase(t, func(w *world) {
		w.deploy()
		found := w.live()
		players := []*player{w.newPlayer(adopt.Restore)}
		if w.chance(0.6) {
			players[0].patch = &apply.Patch{Name: "first"}
		}
		if w.chance(0.3) {
			second := w.newPlayer(adopt.Restore)
			second.patch, players = &apply.Patch{Name: "second"}, append(players, second)
		}
		for range 1 + w.rng.IntN(3) {
			for _, p := range players {
				p.editPatch(0.2)
				if len(players) > 1 {
					p.keepShare(p == players[0])
				}
				if w.chance(0.2) && p.write(true) == nil {
					w.counts.add("killed")
					if p.record.Claim == "" { // The next run must get through, or no state has the object.
						p.must(p.write(false))
					}
					p.editPatch(0.2)
					if len(players) > 1 {
						p.keepShare(p == players[0])
					}
				}
				p.state.Patch = cmp.Or(p.state.Patch, p.patch)
				p.refreshAndApply()
			}
		}
		w.rng.Shuffle(len(players), func(i, j int) { players[i], players[j] = players[j], players[i] })
		for _, p := range players {
			p.destroy()
		}
		left := w.live()
		if changed := flatten(left).changedSince(flatten(found)); len(changed) > 0 {
			w.note("found", object.WithoutServerFields(found))
			w.failf("after the restore, these differ: %q", changed)
		}
		if text, _ := json.Marshal(left); strings.Contains(string(text), "terraform-provider-ensure") {
			w.failf("a mark is left: %s", text)
		}
	}, "restored", "change", "killed")
}

// refreshAndApply allows for a plan that only the patch's paths make not empty.
func (p *player) refreshAndApply() {
	if p.patch != nil && p.refresh() {
		if err := p.write(false); err != nil && !isRefusal(err) {
			p.must(err)
		}
		return
	}
	p.planAndApply()
}

// keepShare leaves two resources of one object different labels, annotations and keys
// of each map. Beyond that they may overlap, which must then be refused.
func (p *player) keepShare(first bool) {
	var prune func(value any)
	prune = func(value any) {
		entries, _ := value.(fields)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			isIdentity := slices.Contains([]string{"apiVersion", "kind", "name", "namespace"}, name)
			if _, isMap := entries[name].(fields); isMap {
				prune(entries[name])
			} else if !isIdentity && !strings.HasSuffix(p.kind.appendable, name) && (name[0]%2 == 0) == first {
				delete(entries, name)
			}
		}
	}
	prune(p.config)
	p.config = object.WithoutServerFields(p.config)
	p.note("of which it keeps", p.config)
}
