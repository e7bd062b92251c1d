package apply_test

import (
	"testing"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/internal/faults"
)

const idleDeployment = "apps/v1 Deployment web spec: {replicas: 0, selector: {matchLabels: {a: b}}, " +
	"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: app, image: nginx}]}}}"

// give makes an object the owner of another, by other means.
func (o *anyObject) give(name string) {
	o.s.t.Helper()
	ref := object.RefOf(o.content)
	o.s.kubectl("patch", name, "--type=merge", "-p", `{"metadata": {"ownerReferences": [{"apiVersion": "`+ref.APIVersion+
		`", "kind": "`+ref.Kind+`", "name": "`+ref.Name+`", "uid": "`+o.record.UID+`"}]}}`)
}

func (o *anyObject) release() {
	o.s.t.Helper()
	o.record.Origin = adopt.Adopted
	o.destroy(adopt.Released)
}

func TestAReleasedObjectKeepsEveryOwnerAboveItInALaterRun(t *testing.T) {
	s := newSubject(t)
	top := s.ensure("v1 ConfigMap top")
	middle, sibling := s.ensure("v1 ConfigMap middle "+ownedBy(top)), s.ensure("v1 ConfigMap sibling "+ownedBy(top))
	secret := s.ensure("v1 Secret password")
	middle.give("secret/password")
	secret.release()

	s.connect(s.cluster.Access)
	top.destroy(adopt.Kept, "Secret "+s.ns+"/password (Terraform released it)")
	sibling.destroy(adopt.Deleted)
	middle.destroy(adopt.Kept, "password")
	if !s.exists("configmap/top") {
		t.Error("the owner was deleted after all")
	}
}

func TestAReleaseBetweenTheCheckAndTheDeleteKeepsTheOwner(t *testing.T) {
	s := newSubject(t)
	owner, secret := s.ensure("v1 ConfigMap owner"), s.ensure("v1 Secret password")
	s.proxy.Once(faults.Method("DELETE"), faults.Before(func() {
		owner.give("secret/password")
		secret.release()
	}))
	owner.destroy(adopt.Kept, "Terraform released it")
}

func TestANoteIsAboutOneObjectAndGoesWithIt(t *testing.T) {
	s := newSubject(t)
	owner := s.ensure("v1 ConfigMap owner")
	s.ensure("v1 Secret deleted " + ownedBy(owner)).destroy(adopt.Deleted)
	expectText(t, s.kubectl("get", "configmap/owner", "-o", "yaml"), "!deleted")

	s.ensure("v1 Secret password " + ownedBy(owner)).release()
	s.kubectl("delete", "secret/password")
	s.kubectl("create", "secret", "generic", "password")
	owner.give("secret/password")
	owner.destroy(adopt.Deleted)
}

func TestAReleaseFailsIfItsOwnerCannotBeTold(t *testing.T) {
	s := newSubject(t)
	secret := s.ensure("v1 Secret password " + ownedBy(s.ensure("v1 ConfigMap owner")))
	s.connect(s.cluster.User(t, s.ns, kubetest.Rule("", "secrets", "get", "patch"), kubetest.Rule("", "configmaps", "get")))
	secret.record.Origin = adopt.Adopted
	_, _, err := s.resource(secret.content).Destroy(t.Context(), secret.record)
	expectError(t, err, "its owner ConfigMap "+s.ns+"/owner", "forbidden")
	expectText(t, s.kubectl("get", "secret/password", "--show-labels"), adopt.ClaimLabel)
}

func TestADeleteThatCannotSearchLeavesWhatItOwns(t *testing.T) {
	s := newSubject(t)
	owner := s.ensure("v1 ConfigMap owner")
	s.ensure("v1 Secret password")
	owner.give("secret/password")
	s.connect(s.cluster.User(t, s.ns, kubetest.Rule("", "configmaps", "get", "delete")))
	owner.destroy(adopt.Deleted)
	expectText(t, s.kubectl("get", "secret/password", "-o", "yaml"), "!ownerReferences")
}

func TestADeploymentStaysForWhatItOwns(t *testing.T) {
	s := newSubject(t)
	web := s.ensure(idleDeployment)
	s.ensure("v1 ServiceAccount declared " + ownedBy(web))
	s.ensure("v1 Secret given")
	web.give("secret/given")
	s.cluster.Apply(t, s.ns, "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, "+
		s.kubectl("get", "replicasets", "-o", "jsonpath=name: {.items[0].metadata.name}, uid: {.items[0].metadata.uid}")+
		"}]}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	web.destroy(adopt.Kept, "/declared (Terraform manages it)", "/given (Terraform manages it)", "/data (it holds data)")
}

func TestANoteProtectsWhatTheCredentialsCannotSee(t *testing.T) {
	s := newSubject(t)
	web := s.ensure(idleDeployment)
	s.ensure("v1 Secret password " + ownedBy(web))
	s.connect(s.cluster.User(t, s.ns, kubetest.Rule("apps", "deployments", "get", "patch", "delete")))
	web.destroy(adopt.Kept, "Secret "+s.ns+"/password (these credentials may not read it)")
}
