package apply_test

import (
	"context"
	"strings"
	"testing"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

// anyObject is a resource for an object of any kind, with its state.
type anyObject struct {
	s       *subject
	content map[string]any
	record  adopt.Record
}

// declare reads "apiVersion Kind name more", where more is the inside of a YAML flow
// mapping. The object is in the test's namespace, which is also $NS.
func (s *subject) declare(text string) *anyObject {
	s.t.Helper()
	words := strings.SplitN(strings.ReplaceAll(text, "$NS", s.ns)+" ", " ", 4)
	encoded, err := yaml.YAMLToJSON([]byte("{" + words[3] + "}"))
	s.must(err)
	o := &anyObject{s: s}
	s.must(utiljson.Unmarshal(encoded, &o.content))
	metadata, _ := o.content["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
	}
	metadata["name"], metadata["namespace"] = words[2], s.ns
	o.content["apiVersion"], o.content["kind"], o.content["metadata"] = words[0], words[1], metadata
	return o
}

func (o *anyObject) create(ctx context.Context) error {
	result, err := o.s.resource(o.content).Create(ctx)
	o.record = result.Record
	return err
}

func (s *subject) ensure(text string) *anyObject {
	s.t.Helper()
	o := s.declare(text)
	s.must(o.create(s.t.Context()))
	return o
}

// ownNamespace makes the test's namespace one that destroy deletes.
func (s *subject) ownNamespace() *anyObject {
	o := s.ensure("v1 Namespace $NS")
	o.record.Origin = adopt.Created
	return o
}

func (o *anyObject) destroy(want adopt.Outcome, reason ...string) {
	o.s.t.Helper()
	outcome, got, err := o.s.resource(o.content).Destroy(o.s.t.Context(), o.record)
	if err != nil || outcome != want {
		o.s.t.Fatalf("%s: got %q, %v, %s; want %q", object.RefOf(o.content), outcome, err, got, want)
	}
	expectText(o.s.t, got, reason...)
}

// stuck returns the error of a destroy that is interrupted once its progress has the text.
func (o *anyObject) stuck(text string) error {
	ctx, cancel := untilProgress(o.s.t, text)
	defer cancel()
	_, _, err := o.s.resource(o.content).Destroy(ctx, o.record)
	return err
}

func (s *subject) exists(name string) bool {
	s.t.Helper()
	return s.kubectl("get", name, "--ignore-not-found", "-o", "name") != ""
}

func TestAnOwnerOfAManagedObjectStays(t *testing.T) {
	s := newSubject(t)
	owner := s.ensure("v1 ConfigMap owner")
	service := s.ensure("v1 Service web spec: {ports: [{port: 80}]}")
	s.cluster.Apply(t, s.ns, "---\n{apiVersion: v1, kind: Secret, metadata: {name: password, ownerReferences: "+
		"[{apiVersion: v1, kind: ConfigMap, name: owner, uid: "+owner.record.UID+"}]}}")
	secret := s.ensure("v1 Secret password")

	s.connect(s.cluster.Access) // A new run, which has read nothing.
	owner.destroy(adopt.Kept, "Secret "+s.ns+"/password (Terraform manages it)")
	service.destroy(adopt.Deleted)
	secret.destroy(adopt.Released)
	if !s.exists("configmap/owner") || !s.exists("secret/password") {
		t.Error("the owner or its Secret is gone")
	}
}

func ownedBy(owners ...*anyObject) string {
	var refs []string
	for _, o := range owners {
		ref := object.RefOf(o.content)
		refs = append(refs, "{apiVersion: "+ref.APIVersion+", kind: "+ref.Kind+", name: "+ref.Name+", uid: "+o.record.UID+"}")
	}
	return "metadata: {ownerReferences: [" + strings.Join(refs, ", ") + "]}"
}

func TestOnlyTheLastOwnerStaysAndAFailedSearchIsRepeated(t *testing.T) {
	s := newSubject(t)
	first, last := s.ensure("v1 ConfigMap first"), s.ensure("v1 ConfigMap last")
	s.ensure("v1 Secret password " + ownedBy(first, last))
	s.proxy.Once(func(r faults.Request) bool {
		return strings.HasSuffix(r.Path, "/secrets") && r.Query.Has("labelSelector")
	}, faults.Status(503))
	first.destroy(adopt.Deleted)
	last.destroy(adopt.Kept, "Secret "+s.ns+"/password")
}

func TestALaterRunKeepsTheNamespaceOfAReleasedObject(t *testing.T) {
	s := newSubject(t)
	namespace, settings := s.ownNamespace(), s.ensure("v1 ConfigMap settings")
	settings.record.Origin = adopt.Adopted
	settings.destroy(adopt.Released)
	s.connect(s.cluster.Access)
	namespace.destroy(adopt.Kept, "ConfigMap "+s.ns+"/settings")
}

func TestPermissionsForOneKindAreEnoughToDeleteIt(t *testing.T) {
	s := newSubject(t)
	settings := s.ensure("v1 ConfigMap settings")
	s.connect(s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", "get", "delete")))
	settings.destroy(adopt.Deleted)
}

func TestANamespaceWaitsForContentsThatAreBeingDeleted(t *testing.T) {
	s := newSubject(t)
	namespace := s.ownNamespace()
	s.ensure("v1 ConfigMap held metadata: {finalizers: [example.com/hold]}")
	s.kubectl("delete", "configmap/held", "--wait=false")
	expectError(t, namespace.stuck("still being deleted"), "ConfigMap "+s.ns+"/held")
	if n := s.proxy.Count(faults.Method("DELETE")); n != 0 {
		t.Errorf("%d deletes", n)
	}

	s.options.DeleteContents = true
	expectError(t, namespace.stuck("example.com/hold"), "Some content in the namespace has finalizers remaining", "![]")
}

func TestAKeptNamespaceGoesWithItsLastObjectDespiteALostReply(t *testing.T) {
	s := newSubject(t)
	namespace, settings := s.ownNamespace(), s.ensure("v1 ConfigMap settings")
	namespace.destroy(adopt.Kept, "ConfigMap "+s.ns+"/settings", "it will then delete this one too")
	s.proxy.Once(faults.On("DELETE", "/configmaps/"), faults.Served(faults.Status(504)))
	settings.destroy(adopt.Deleted)
	if s.exists("namespace/" + s.ns) {
		t.Error("the Namespace is still there")
	}
	expectText(t, s.warnings, "Deleted Namespace "+s.ns)
}

func TestAKeptNamespaceStaysOnceAnotherResourceHasIt(t *testing.T) {
	s := newSubject(t)
	namespace, settings := s.ownNamespace(), s.ensure("v1 ConfigMap settings")
	namespace.destroy(adopt.Kept)
	s.ensure("v1 Namespace $NS")
	settings.destroy(adopt.Deleted)
	if n := s.proxy.Count(faults.Method("DELETE")); n != 1 {
		t.Errorf("%d deletes", n)
	}
}

func TestAKindThatMayNotBeListedKeepsANamespace(t *testing.T) {
	s := newSubject(t)
	namespace := s.ownNamespace()
	s.ensure("v1 ConfigMap seen")
	s.ensure("v1 Secret unseen")
	s.connect(s.cluster.User(t, "", kubetest.Rule("", "namespaces", "get"), kubetest.Rule("", "configmaps", "list")))
	change, err := plan(t.Context(), s.target(namespace.content), apply.Delete)
	s.must(err)
	expectText(t, change.Reason, "ConfigMap "+s.ns+"/seen", "!unseen", "it needs permission to list ", " in the namespace "+s.ns)
	if change.Action != apply.Release {
		t.Errorf("the plan is to %s it", change.Action)
	}
}

func TestAStuckDeploymentNamesItsPod(t *testing.T) {
	s := newSubject(t)
	s.apply(web{template: "finalizers: [example.com/drain]"})
	deployment := &anyObject{s: s, content: s.prior, record: s.record}
	expectError(t, deployment.stuck("pod web-"), "1 pod is still there", "example.com/drain")
}

// untilProgress returns a context that ends once a wait logs the text.
func untilProgress(t *testing.T, text string) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	return wait.WithProgress(ctx, func(line string) {
		if strings.Contains(line, text) {
			cancel()
		}
	}), cancel
}
