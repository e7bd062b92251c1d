//go:build pulumi

package pulumi_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/backends/rancher/ranchertest"
)

// What the example declares.
var (
	types = map[string]string{
		"web":      "ensure:index/kubernetesDeployment:KubernetesDeployment",
		"settings": "ensure:index/kubernetesManifest:KubernetesManifest",
		"network":  "ensure:index/ovhVrackAttachment:OvhVrackAttachment",
		"backup":   "ensure:index/rancherEtcdBackup:RancherEtcdBackup",
	}
	project    = ovhtest.Project("11111111111111111111111111111111")
	configMaps = schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
)

const backupName = "before-upgrade"

const existing = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: web, image: "nginx:1.27"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {release: v1}
`

// world is a stack and the backends that it alone uses.
type world struct {
	*stack
	kube      *kubetest.Cluster
	namespace string
	ovh       *ovhtest.Server
	cluster   *ranchertest.Cluster
}

func newWorld(t *testing.T, kind ranchertest.Kind) *world {
	t.Helper()
	w := &world{kube: kubetest.Shared(t), ovh: ovhtest.Start(ovhtest.Options{})}
	t.Cleanup(w.ovh.Close)
	w.namespace = w.kube.Namespace(t)
	version := ranchertest.V2_15
	if kind == ranchertest.RKE1 {
		version = ranchertest.V2_11
	}
	rancher, err := ranchertest.Start(t.Context(), ranchertest.Options{Kube: w.kube.Config, Version: version})
	check(t, err)
	t.Cleanup(rancher.Close)
	w.cluster, err = rancher.AddCluster(t.Context(), ranchertest.ClusterSpec{Kind: kind})
	check(t, err)
	w.stack = newStack(t, slices.Concat(w.kube.Env(), w.ovh.Env(), rancher.Env()),
		map[string]string{"namespace": w.namespace, "clusterId": w.cluster.ID})
	return w
}

// populate makes the example's objects without the provider.
func (w *world) populate() {
	w.t.Helper()
	w.kube.Apply(w.t, w.namespace, existing)
	w.kube.AwaitRollout(w.t, w.namespace, "web")
	w.ovh.Attach(ovhtest.VRack, project)
	check(w.t, w.cluster.Take(w.t.Context(), backupName, nil))
}

// objects is what the backends hold of the example. A missing object leaves zeros.
type objects struct {
	DeploymentUID, ConfigMapUID, BackupUID, VRack string
	// Template changes if the pods restart, and VRackWrites if the project is detached and attached again.
	Template, Release, BackupRelease string
	VRackWrites                      int
	Claimed                          int // How many objects have a marker.
}

func (w *world) observe() objects {
	w.t.Helper()
	o := objects{VRack: w.ovh.Holder(project), VRackWrites: len(w.ovh.Writes())}
	var labels []map[string]string
	if d := w.kube.Get(w.t, kubetest.Deployments, w.namespace, "web"); d != nil {
		o.DeploymentUID, labels = string(d.GetUID()), append(labels, d.GetLabels())
		o.Template = w.kube.Kubectl(w.t, "get", "deployment/web", "--namespace", w.namespace, "--output=jsonpath={.spec.template}")
	}
	if c := w.kube.Get(w.t, configMaps, w.namespace, "settings"); c != nil {
		o.ConfigMapUID, labels = string(c.GetUID()), append(labels, c.GetLabels())
		o.Release, _, _ = unstructured.NestedString(c.Object, "data", "release")
	}
	backups, err := w.cluster.Backups(w.t.Context())
	check(w.t, err)
	backup := backups[backupName]
	o.BackupUID, o.BackupRelease = backup.UID, backup.Labels["release"]
	for _, l := range append(labels, backup.Labels) {
		if l[adopt.ClaimLabel] != "" {
			o.Claimed++
		}
	}
	return o
}

func (w *world) want(want objects) {
	w.t.Helper()
	if got := w.observe(); got != want {
		w.t.Fatalf("the backends hold\n%+v, want\n%+v", got, want)
	}
}

// claimed returns the objects, which must all be there, with markers where they fit.
func (w *world) claimed() objects {
	w.t.Helper()
	o := w.observe()
	if o.Claimed != 3 || o.VRack != ovhtest.VRack {
		w.t.Fatalf("an object is missing or has no marker: %+v", o)
	}
	return o
}

func (w *world) wantNothing() {
	w.t.Helper()
	w.want(objects{VRackWrites: len(w.ovh.Writes())})
}
