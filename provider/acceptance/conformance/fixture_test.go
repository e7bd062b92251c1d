package conformance_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

// target is a subject with its server.
type target struct {
	subject
	server
	// alias names its provider block. Subjects of different backends share one,
	// because most of a command's time goes into starting provider processes.
	alias string
}

// fixture is a workspace that describes objects on every subject's server.
type fixture struct {
	*tfcli.Workspace
	t       testing.TB
	targets []target
	written []block // The blocks of the current configuration.

	// settings go in every provider block.
	settings string
	// credentialOf, if set, returns the expression for a target's credential.
	credentialOf func(target) string
}

// block is a resource block, once for each subject that has what it needs.
type block struct {
	name  string // The object's.
	label string // The block's, if that differs.
	shape
	// extra is more arguments. In it and in beside, @x is the address of the same
	// subject's block x, and @@ the subject's name.
	extra        string
	beside       string // Other blocks.
	child        bool   // Whether it is in a child module.
	strict       bool   // Whether it has if_exists = "fail", where there is such a thing.
	needs, lacks trait
	except       []string // Subjects to leave out.
}

func (b block) appliesTo(s subject) bool {
	return s.has(b.needs) && s.traits&b.lacks == 0 && !slices.Contains(b.except, s.name)
}

func (b block) with(extra string) block {
	b.extra += "\n" + extra
	return b
}

func (b block) needing(traits trait) block {
	b.needs |= traits
	return b
}

func (b block) lacking(traits trait) block {
	b.lacks |= traits
	return b
}

func (b block) labelled(label string) block {
	b.label = label
	return b
}

func (b block) shaped(s shape) block {
	b.shape = s
	return b
}

// instance is a block for one subject.
type instance struct {
	target
	block block
}

func (i instance) label() string  { return cmp.Or(i.block.label, i.block.name) + "_" + i.name }
func (i instance) object() object { return i.look(i.block.name) }

func (i instance) address() string {
	if i.block.child {
		return "module." + i.name + "." + i.resourceType + "." + i.label()
	}
	return i.resourceType + "." + i.label()
}

var reference = regexp.MustCompile(`@(\w+)`)

func (i instance) hcl(provider string) string {
	if i.block.strict && i.has(whole) {
		i.block = i.block.with(`if_exists = "fail"`)
	}
	text := strings.ReplaceAll(i.block.extra+"\n}\n"+i.block.beside, "@@", i.name)
	return fmt.Sprintf("resource %q %q {\n%s\n%s\n%s\n", i.resourceType, i.label(), provider,
		i.arguments(i.block.name, i.block.shape), reference.ReplaceAllString(text, i.resourceType+".${1}_"+i.name))
}

// setup starts a parallel test of every subject.
func setup(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newFixture(t)
}

// setupFor is setup for a row that applies only to subjects with these traits.
func setupFor(t *testing.T, needs trait) *fixture {
	t.Helper()
	has := func(s subject) bool { return s.has(needs) }
	if slices.ContainsFunc(subjects, has) && !slices.ContainsFunc(chosenSubjects(t), has) {
		t.Skip("this row applies to none of ENSURE_TEST_SUBJECTS")
	}
	f := setup(t)
	f.targets = slices.DeleteFunc(f.targets, func(s target) bool { return !has(s.subject) })
	return f
}

func newFixture(t testing.TB, options ...tfcli.Option) *fixture {
	t.Helper()
	f := &fixture{Workspace: tfcli.New(t, options...), t: t}
	perBackend := map[string]int{}
	for _, s := range chosenSubjects(t) {
		perBackend[s.backend]++
		f.targets = append(f.targets, target{s, s.open(t), fmt.Sprint("p", perBackend[s.backend])})
	}
	return f
}

// rival returns another state on the same servers.
func (f *fixture) rival(settings string) *fixture {
	return &fixture{Workspace: tfcli.New(f.t), t: f.t, targets: f.targets, settings: settings}
}

func (f *fixture) instances(blocks ...block) (all []instance) {
	for _, b := range blocks {
		for _, s := range f.targets {
			if b.appliesTo(s.subject) {
				all = append(all, instance{s, b})
			}
		}
	}
	return all
}

// write replaces the configuration.
func (f *fixture) write(blocks ...block) {
	f.t.Helper()
	f.written = blocks
	var root []string
	connections, children := map[string]string{}, map[string]string{}
	for _, s := range f.targets {
		credential := strconv.Quote(s.secret())
		if f.credentialOf != nil {
			credential = f.credentialOf(s)
		}
		connections[s.alias] += s.connection(credential) + "\n"
	}
	for _, alias := range slices.Sorted(maps.Keys(connections)) {
		root = append(root, fmt.Sprintf("provider \"ensure\" {\nalias = %q\n%s\n%s}", alias, f.settings, connections[alias]))
	}
	for _, i := range f.instances(blocks...) {
		if i.block.child {
			children[i.name] += i.hcl("")
		} else {
			root = append(root, i.hcl("provider = ensure."+i.alias))
		}
	}
	for _, s := range f.targets {
		if text := children[s.name]; text != "" {
			f.Write(s.name+"/main.tf", text)
			root = append(root, fmt.Sprintf("module %[1]q {\nsource = \"./%[1]s\"\nproviders = { ensure = ensure.%s }\n}", s.name, s.alias))
		}
	}
	f.Config(root...)
}

// wide lets every instance run at once.
const wide = "-parallelism=200"

// apply writes a configuration and applies it, which must succeed.
func (f *fixture) apply(blocks ...block) tfcli.Result {
	f.t.Helper()
	f.write(blocks...)
	return f.Apply(wide)
}

// flags returns one of a flag, such as -replace, for each instance.
func (f *fixture) flags(flag string, blocks ...block) []string {
	flags := []string{wide}
	for _, i := range f.instances(blocks...) {
		flags = append(flags, flag+"="+i.address())
	}
	return flags
}

func (f *fixture) importAll(blocks ...block) {
	f.t.Helper()
	for _, i := range f.instances(blocks...) {
		f.Import(i.address(), i.id(i.block.name))
	}
}

func (f *fixture) importBlocks(blocks ...block) string {
	var text strings.Builder
	for _, i := range f.instances(blocks...) {
		fmt.Fprintf(&text, "import {\nto = %s\nid = %q\n}\n", i.address(), i.id(i.block.name))
	}
	return text.String()
}

// start begins to make the objects by other means, under an owner or none.
func (f *fixture) start(owner string, blocks ...block) {
	f.t.Helper()
	var labels map[string]string
	if owner != "" {
		labels = map[string]string{adopt.OwnerLabel: owner, adopt.ClaimLabel: "claim-of-" + owner}
	}
	for _, i := range f.instances(blocks...) {
		i.put(i.block.name, i.block.shape, labels)
	}
}

// put is start, and then waits until the objects are ready.
func (f *fixture) put(owner string, blocks ...block) {
	f.t.Helper()
	f.start(owner, blocks...)
	f.awaitReady(blocks...)
}

func (f *fixture) awaitReady(blocks ...block) {
	f.t.Helper()
	for _, i := range f.instances(blocks...) {
		kubetest.Eventually(f.t, i.mention(i.block.name)+" to be ready", func() bool { return i.object().ready })
	}
}

// remove deletes the objects by other means.
func (f *fixture) remove(blocks ...block) {
	f.t.Helper()
	for _, i := range f.instances(blocks...) {
		i.remove(i.block.name)
	}
}

// hold applies server.stall or server.linger to each object, until undone.
func (f *fixture) hold(how func(server, string) func(), blocks ...block) (undo func()) {
	var undos []func()
	for _, i := range f.instances(blocks...) {
		undos = append(undos, how(i.server, i.block.name))
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

func (f *fixture) eachProxy(do func(*faults.Proxy)) {
	for _, s := range f.targets {
		do(s.proxy())
	}
}

var waitingCall = regexp.MustCompile(`(?m)^.*: waiting: .*tf_req_id=(\S+)`)

// startWaiting starts an apply, and returns once the provider's log says that as
// many calls are waiting as the blocks have instances.
func (f *fixture) startWaiting(blocks ...block) *tfcli.Job {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), "provider.log")
	f.Use(tfcli.Env("TF_LOG_PROVIDER=INFO", "TF_LOG_PATH="+path))
	job := f.StartApply(wide)
	f.Unsetenv("TF_LOG_PROVIDER")
	f.Unsetenv("TF_LOG_PATH")
	job.Until(func() bool {
		log, _ := os.ReadFile(path) // It may not be there yet.
		calls := map[string]bool{}
		for _, match := range waitingCall.FindAllSubmatch(log, -1) {
			calls[string(match[1])] = true
		}
		return len(calls) >= len(f.instances(blocks...))
	})
	return job
}
