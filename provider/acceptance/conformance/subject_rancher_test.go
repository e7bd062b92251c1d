package conformance_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/kubetest"
	"terraform-provider-ensure/backends/rancher"
	"terraform-provider-ensure/backends/rancher/ranchertest"
	"terraform-provider-ensure/backends/wait"
	"terraform-provider-ensure/internal/faults"
)

// One subject for each of Rancher's ways to ask for a backup.
var (
	rke1Backup = rancherSubject("rke1", lingering, ranchertest.V2_11, ranchertest.RKE1,
		func(m *manager) server { return m }, "moved { from = rancher2_etcd_backup.<old name>")
	savedBackup = rancherSubject("save", guarded|lingering, ranchertest.V2_15, ranchertest.Imported,
		func(m *manager) server { return savingManager{m} })
	countedBackup = rancherSubject("counter", guarded, ranchertest.V2_12, ranchertest.Provisioned,
		func(m *manager) server { return countingManager{m} })
)

func rancherSubject(
	name string, traits trait, version ranchertest.Version, kind ranchertest.Kind, wrap func(*manager) server, foresees ...string,
) subject {
	return subject{
		name: name, resourceType: "ensure_rancher_etcd_backup", traits: ordinary | marked | irreplaceable | traits,
		credential: "token_key", backend: "rancher",
		foresees: append(foresees, "no new backup will be taken", `labels["revision"]`),
		open: func(t testing.TB) server {
			options := ranchertest.Options{Version: version}
			if kind != ranchertest.RKE1 {
				options.Kube = kubetest.Shared(t).Config
			}
			api, err := ranchertest.Start(t.Context(), options)
			must(t, err)
			t.Cleanup(api.Close)
			return wrap(&manager{t: t, api: api, faults: faults.Serve(t, api), kind: kind, clusters: map[string]*ranchertest.Cluster{}})
		},
	}
}

// manager is a Rancher. Each backup has a cluster to itself, so that none waits
// for another and a cluster's count of backups is that one's.
type manager struct {
	t        testing.TB
	api      *ranchertest.Server
	faults   *faults.Proxy
	kind     ranchertest.Kind
	clusters map[string]*ranchertest.Cluster
}

func (m *manager) cluster(name string) *ranchertest.Cluster {
	if m.clusters[name] == nil {
		c, err := m.api.AddCluster(m.t.Context(), ranchertest.ClusterSpec{Kind: m.kind})
		must(m.t, err)
		m.clusters[name] = c
	}
	return m.clusters[name]
}

func (m *manager) proxy() *faults.Proxy       { return m.faults }
func (m *manager) secret() string             { return m.api.Token }
func (m *manager) id(name string) string      { return m.cluster(name).ID + ":" + name }
func (m *manager) mention(name string) string { return m.id(name) }

func (m *manager) connection(credential string) string {
	return fmt.Sprintf("rancher {\napi_url = %q\ntoken_key = %s\n}", m.faults.URL, credential)
}

func (m *manager) arguments(name string, s shape) string {
	return fmt.Sprintf("cluster_id = %q\nname = %q\nlabels = { revision = \"r%s\" }", m.cluster(name).ID, name, s.revision)
}

func withRevision(s shape, labels map[string]string) map[string]string {
	all := map[string]string{"revision": "r" + s.revision}
	maps.Copy(all, labels)
	return all
}

func (m *manager) put(name string, s shape, labels map[string]string) {
	must(m.t, m.cluster(name).Request(m.t.Context(), name, withRevision(s, labels)))
}

func (m *manager) look(name string) object {
	all, err := m.cluster(name).Backups(m.t.Context())
	must(m.t, err)
	b, ok := all[name]
	if !ok {
		return object{}
	}
	return object{exists: true, ready: b.Ended, uid: b.UID, labels: b.Labels, made: m.cluster(name).Taken()}
}

func (m *manager) remove(name string) { must(m.t, m.cluster(name).Delete(m.t.Context(), name)) }

func (m *manager) relabel(name string, labels map[string]string) {
	must(m.t, m.cluster(name).SetLabels(m.t.Context(), name, labels))
}

func (m *manager) stall(name string) func() {
	m.cluster(name).HoldAt(ranchertest.Saving)
	return m.cluster(name).Resume
}

func (m *manager) linger(name string) func() {
	m.cluster(name).HoldAt(ranchertest.Removing)
	request, reply := httptest.NewRequest(http.MethodDelete, "/v3/etcdbackups/"+m.id(name), nil), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+m.api.Token)
	if m.api.ServeHTTP(reply, request); reply.Code/100 != 2 {
		m.t.Fatalf("deleting %s: %d %s", m.id(name), reply.Code, reply.Body)
	}
	return m.cluster(name).Resume
}

type savingManager struct{ *manager }

// remove takes the files too, without which a backup in state is still found by them.
func (m savingManager) remove(name string) {
	m.manager.remove(name)
	must(m.t, m.cluster(name).DeleteFiles(m.t.Context(), ""))
}

func (m savingManager) linger(name string) func() {
	saves := schema.GroupVersionResource{Group: "operation.cattle.io", Version: "v1alpha1", Resource: "etcdsnapshotsaves"}
	return deleteSlowly(m.t, kubetest.Shared(m.t).Dynamic.Resource(saves).Namespace(m.cluster(name).ID), name)
}

// countingManager has backups whose name and labels are in a record that only
// this provider writes, so "other means" are the backend's own verbs.
type countingManager struct{ *manager }

func (m countingManager) verbs(name string, spec rancher.Spec) adopt.Backend[rancher.Backup] {
	client, err := rancher.NewClient(rancher.Config{APIURL: m.api.URL, TokenKey: m.api.Token})
	must(m.t, err)
	return client.Backup(rancher.Ref{ClusterID: m.cluster(name).ID, Name: name}, spec)
}

func (m countingManager) put(name string, s shape, labels map[string]string) {
	verbs := m.verbs(name, rancher.Spec{Metadata: rancher.Metadata{Labels: withRevision(s, labels)}})
	kubetest.Eventually(m.t, "the counter to be free", func() bool {
		if _, err := verbs.Find(m.t.Context()); !errors.Is(err, wait.ErrNotFound) {
			m.t.Fatalf("%s is not absent: %v", m.id(name), err)
		}
		_, err := verbs.Create(m.t.Context(), adopt.MarkerOf(labels))
		if !errors.Is(err, adopt.ErrConflict) {
			must(m.t, err)
		}
		return err == nil
	})
}

func (m countingManager) record(name string) (annotations map[string]string, key string) {
	_, annotations, err := m.cluster(name).Counter(m.t.Context())
	must(m.t, err)
	return annotations, "backup.terraform-provider-ensure/" + name
}

func (m countingManager) look(name string) object {
	annotations, key := m.record(name)
	if annotations[key] == "" {
		return object{}
	}
	var record struct {
		UID    string
		Labels map[string]string
	}
	must(m.t, json.Unmarshal([]byte(annotations[key]), &record))
	found, err := m.verbs(name, rancher.Spec{}).Find(m.t.Context())
	return object{
		exists: true, ready: err == nil && found.Value.Progress == rancher.Finished,
		uid: record.UID, labels: record.Labels, made: m.cluster(name).Taken(),
	}
}

// remove takes the files too, without which a lost record is only written anew.
func (m countingManager) remove(name string) {
	annotations, key := m.record(name)
	delete(annotations, key)
	must(m.t, m.cluster(name).SetAnnotations(m.t.Context(), annotations))
	must(m.t, m.cluster(name).DeleteFiles(m.t.Context(), ""))
}

func (m countingManager) relabel(name string, labels map[string]string) {
	annotations, key := m.record(name)
	var record map[string]any
	must(m.t, json.Unmarshal([]byte(annotations[key]), &record))
	record["labels"] = labels
	text, err := json.Marshal(record)
	must(m.t, err)
	annotations[key] = string(text)
	must(m.t, m.cluster(name).SetAnnotations(m.t.Context(), annotations))
}
