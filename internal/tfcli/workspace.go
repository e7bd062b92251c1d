package tfcli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Workspace is a Runner for one test. Its methods fail the test on any
// surprise, so call them from the test's goroutine.
//
// Before a command it does what changed files call for: it adds
// RequiredProviders to each module that has no such block, and runs get or
// init.
type Workspace struct {
	*Runner

	t     testing.TB
	stale bool
}

// New makes an empty workspace that is removed when the test ends. It destroys
// nothing by itself. With -short it skips the test.
func New(t testing.TB, options ...Option) *Workspace {
	t.Helper()
	SkipIfShort(t)
	if os.Getenv(repeatsVariable) == "only" && !isRepeat(t) {
		t.Skip("make test runs this")
	}
	// These only save CPU: fewer collections, no idle threads, and no certificates
	// to generate for the socket between the CLI and each provider process.
	saveCPU := Env("GOGC=400", "GOMAXPROCS=1", "TF_DISABLE_PLUGIN_TLS=1")
	r, err := Open(append([]Option{saveCPU}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	w := &Workspace{Runner: r, t: t, stale: true}
	w.failOnRaces()
	return w
}

// failOnRaces fails the test if a provider that was built with -race reports one.
// The CLI hides what a provider prints, and ignores its exit code.
func (w *Workspace) failOnRaces() {
	prefix := filepath.Join(w.root, "race")
	w.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+prefix)
	w.t.Cleanup(func() {
		reports, err := filepath.Glob(prefix + ".*")
		w.must(err)
		for _, path := range reports {
			report, err := os.ReadFile(path)
			w.must(err)
			w.t.Errorf("the provider has a data race:\n%s", report)
		}
	})
}

// SkipIfShort skips, under -short, a test that runs a CLI.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the Terraform CLI")
	}
}

// Use applies more options, such as another CLI, keeping files and state.
func (w *Workspace) Use(options ...Option) {
	w.t.Helper()
	w.must(w.Configure(options...))
	w.stale = true
}

// Setenv sets a variable for later commands.
func (w *Workspace) Setenv(name, value string) { w.env = append(w.env, name+"="+value) }

// Unsetenv undoes Setenv and Env.
func (w *Workspace) Unsetenv(name string) {
	w.env = slices.DeleteFunc(w.env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
}

// Config replaces main.tf with the parts, one after another.
func (w *Workspace) Config(parts ...string) {
	w.t.Helper()
	w.Write("main.tf", strings.Join(parts, "\n"))
}

// Write writes a file, such as "child/main.tf", and returns its absolute path.
func (w *Workspace) Write(name, content string) string {
	w.t.Helper()
	path := filepath.Join(w.Dir, name)
	w.must(writeFile(path, content))
	w.stale = true
	return path
}

// Copy adds the files under dir, such as an example.
func (w *Workspace) Copy(dir string) {
	w.t.Helper()
	w.must(CopyModule(w.Dir, dir))
	w.stale = true
}

// CopyModule copies the files under from into to, but for what running the CLI
// there has left behind.
func CopyModule(to, from string) error {
	source := os.DirFS(from)
	return fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform":
			return fs.SkipDir
		case entry.IsDir(), entry.Name() == ".terraform.lock.hcl", strings.Contains(name, ".tfstate"):
			return nil
		}
		content, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return writeFile(filepath.Join(to, name), string(content))
	})
}

// Read returns a file's content.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	content, err := os.ReadFile(filepath.Join(w.Dir, name))
	w.must(err)
	return string(content)
}

// Remove deletes a file or folder.
func (w *Workspace) Remove(name string) {
	w.t.Helper()
	w.must(os.RemoveAll(filepath.Join(w.Dir, name)))
	w.stale = true
}

// Try runs any command and returns its result, whatever the exit code.
func (w *Workspace) Try(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// Run runs any command, which must succeed.
func (w *Workspace) Run(args ...string) Result {
	w.t.Helper()
	return w.Try(args...).ExpectSuccess()
}

// Fails runs any command, which must fail with an error.
func (w *Workspace) Fails(args ...string) Result {
	w.t.Helper()
	return w.Try(args...).ExpectFailure()
}

// Plan must succeed.
func (w *Workspace) Plan(args ...string) Result {
	w.t.Helper()
	return w.Run(append([]string{"plan"}, args...)...)
}

// Apply must succeed.
func (w *Workspace) Apply(args ...string) Result {
	w.t.Helper()
	return w.StartApply(args...).Wait().ExpectSuccess()
}

// Destroy must succeed.
func (w *Workspace) Destroy(args ...string) Result {
	w.t.Helper()
	return w.Run(append([]string{"destroy", "-auto-approve"}, args...)...)
}

// Import must succeed.
func (w *Workspace) Import(address, id string) Result {
	w.t.Helper()
	return w.Run("import", address, id)
}

// PlanFails must fail.
func (w *Workspace) PlanFails(args ...string) Result {
	w.t.Helper()
	return w.Fails(append([]string{"plan"}, args...)...)
}

// ApplyFails must fail.
func (w *Workspace) ApplyFails(args ...string) Result {
	w.t.Helper()
	return w.StartApply(args...).Wait().ExpectFailure()
}

// DestroyFails must fail.
func (w *Workspace) DestroyFails(args ...string) Result {
	w.t.Helper()
	return w.Fails(append([]string{"destroy", "-auto-approve"}, args...)...)
}

// ImportFails must fail.
func (w *Workspace) ImportFails(address, id string) Result {
	w.t.Helper()
	return w.Fails("import", address, id)
}

// ExpectEmptyPlan plans, and there must be nothing to do.
func (w *Workspace) ExpectEmptyPlan(args ...string) Result {
	w.t.Helper()
	return w.Try(append([]string{"plan", "-detailed-exitcode"}, args...)...).expectCode(0, "an empty plan")
}

// ExpectChanges plans, and there must be something to do.
func (w *Workspace) ExpectChanges(args ...string) Result {
	w.t.Helper()
	return w.Try(append([]string{"plan", "-detailed-exitcode"}, args...)...).expectCode(2, "a plan with changes")
}

// ApplyTimesOut applies what configure writes for a time limit, which must fail.
// While the machine is too busy for a wait to see anything within the limit, it
// tries again with a longer one.
func (w *Workspace) ApplyTimesOut(configure func(limit string), args ...string) (result Result) {
	w.t.Helper()
	for _, limit := range []string{"4s", "12s", "40s"} {
		configure(limit)
		if result = w.ApplyFails(args...); !result.Contains("before any answer") {
			break
		}
	}
	return result
}

// StartApply starts an apply in the background.
func (w *Workspace) StartApply(args ...string) *Job {
	w.t.Helper()
	return w.Start(append([]string{"apply", "-auto-approve"}, args...)...)
}

const generated = "required_providers.generated.tf"

var moduleCall = regexp.MustCompile(`(?m)^\s*module\s+"`)

// prepare readies changed files for the named command.
func (w *Workspace) prepare(command string) {
	w.t.Helper()
	if !w.stale {
		return
	}
	modules, err := readModules(w.Dir)
	w.must(err)
	for dir, text := range modules {
		if strings.Contains(text, "required_providers") {
			w.must(os.RemoveAll(filepath.Join(dir, generated)))
		} else {
			w.must(writeFile(filepath.Join(dir, generated), RequiredProviders))
		}
	}
	if command == "state" || command == "version" {
		return // "state replace-provider" has to come before init.
	}
	w.stale = false
	switch {
	case command == "init":
	case w.needsInit():
		w.Run("init", "-upgrade")
	case moduleCall.MatchString(modules[w.Dir]):
		w.Run("get")
	}
}

// readModules returns the text of the test's own .tf files, by folder.
func readModules(root string) (map[string]string, error) {
	modules := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".terraform":
			return filepath.SkipDir
		case filepath.Ext(path) != ".tf" || entry.Name() == generated:
			return nil
		}
		text, err := os.ReadFile(path)
		modules[filepath.Dir(path)] += string(text) + "\n"
		return err
	})
	return modules, err
}

func (w *Workspace) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}
