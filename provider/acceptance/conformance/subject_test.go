// Package conformance_test holds every resource to the same rules of adoption,
// through the real CLI. A new resource joins by adding a subject to subjects.
//
// Each test puts all subjects in one configuration, each behind its own
// fault-injecting proxy.
package conformance_test

import (
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/internal/faults"
	"terraform-provider-ensure/internal/tfcli"
)

var subjects = []subject{deployment, manifest, bundle, patch, attachment, rke1Backup, savedBackup, countedBackup}

// chosenSubjects follows ENSURE_TEST_SUBJECTS: "a,b" picks those, and "!a,b" the others.
func chosenSubjects(t testing.TB) []subject {
	t.Helper()
	list, others := strings.CutPrefix(os.Getenv("ENSURE_TEST_SUBJECTS"), "!")
	if list == "" {
		return subjects
	}
	names := strings.Split(list, ",")
	for _, name := range names {
		if !slices.ContainsFunc(subjects, func(s subject) bool { return s.name == name }) {
			t.Fatalf("ENSURE_TEST_SUBJECTS names %q, which is not a subject", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return slices.Contains(names, s.name) == others })
}

func TestMain(m *testing.M) {
	cleanup, err := tfcli.IsolateProcess()
	if err != nil {
		log.Fatal(err)
	}
	defer cleanup()
	kubetest.Main(m)
}

// trait is something that a subject has, and that some rows need.
type trait uint

const (
	marked        trait = 1 << iota // Its objects have labels, and so a marker, and a UID.
	guarded                         // Its writes have preconditions.
	immutable                       // Its objects have a field that cannot change.
	lingering                       // A deletion can take a while.
	keepsFailed                     // A created object is recorded before it is ready.
	rolling                         // A change of content takes a while to become ready.
	whole                           // It holds the whole object, which it can create, refuse, release and delete. A patch cannot.
	single                          // It stands for one object: it is replaced for another, and leaves state with it. A bundle stays.
	importable                      // An object that was made by other means can be imported.
	resumes                         // What a killed run created still counts as created.
	irreplaceable                   // A new object cannot stand in for an old one, so a block that names another leaves it.
	pinned                          // Apply reports an object that was deleted, replaced or claimed after the plan, and does not update it.

	// ordinary is a resource for one whole object.
	ordinary = whole | single | importable | pinned
)

// subject is a resource type under one of its mechanisms.
type subject struct {
	name         string
	resourceType string
	traits       trait
	// credential is the setting that holds the secret, and backend is the word by
	// which an error about it must name the backend.
	credential, backend string
	// foresees is what a plan must say about adopting an object of shape.foreign.
	foresees []string
	// immutableField and immutableValues are what a refusal must name, for
	// shape.variant 0 and 1.
	immutableField  string
	immutableValues []string
	// wording has patterns for what it says in place of the texts that rows expect,
	// and omits has the texts for which it says nothing.
	wording map[string]string
	omits   []string

	open func(t testing.TB) server
}

func (s subject) has(traits trait) bool { return s.traits&traits == traits }

// says reports whether a message has a text, in the subject's own words.
func (s subject) says(message, text string) bool {
	if pattern, differs := s.wording[text]; differs {
		return regexp.MustCompile(pattern).MatchString(message)
	}
	return strings.Contains(message, text) || slices.Contains(s.omits, text)
}

// server is a subject's backend, for one test. Objects go by short lower-case
// names, and everything but the provider reaches them without the proxy.
type server interface {
	proxy() *faults.Proxy
	// connection returns the provider's block. The credential is an HCL expression.
	connection(credential string) string
	secret() string

	// arguments describes the object in HCL.
	arguments(name string, s shape) string
	id(name string) string
	// mention is how any message names the object.
	mention(name string) string

	// put starts to make the object by other means.
	put(name string, s shape, labels map[string]string)
	look(name string) object
	// remove deletes the object by other means, at once.
	remove(name string)
	// relabel replaces the labels of a marked object.
	relabel(name string, labels map[string]string)
	// stall keeps the object that is made next under this name from becoming ready.
	stall(name string) (resume func())
	// linger starts a deletion that does not end until told.
	linger(name string) (finish func())
}

// group is a server whose resource has members, each with its own origin and UID.
type group interface {
	origin(name, claim string) adopt.Origin
}

// shape is the ways in which tests vary an object. A backend ignores what it lacks.
type shape struct {
	revision string // The label "revision".
	variant  int    // Which value the immutable field has.
	secret   string // A confidential part of the content, such as a container's variable.
	foreign  bool   // Whether Helm and another Terraform provider seem to manage it.
}

// fixedName is the name for an object whose immutable field matters.
const fixedName = "fixed"

// object is an object as its server has it. The zero value is an absent one.
type object struct {
	exists, ready bool
	uid           string
	labels        map[string]string
	// made counts the rollouts, attach tasks or backups that it has cost.
	made int
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
