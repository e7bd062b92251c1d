package ranchertest

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/rancher/norman/api"
	"github.com/rancher/norman/httperror"
	"github.com/rancher/norman/store/empty"
	"github.com/rancher/norman/types"
)

// object is how Norman's stores and the dynamic client pass JSON.
type object = map[string]any

var v3 = types.APIVersion{Group: "management.cattle.io", Version: "v3", Path: "/v3"}

// Norman derives each schema, its validation and its filters from these types.
type (
	condition struct {
		Type           string `json:"type"`
		Status         string `json:"status"`
		Reason         string `json:"reason,omitempty"`
		Message        string `json:"message,omitempty"`
		LastUpdateTime string `json:"lastUpdateTime,omitempty"`
	}
	s3BackupConfig struct {
		AccessKey  string `json:"accessKey"`
		SecretKey  string `json:"secretKey" norman:"type=password"`
		BucketName string `json:"bucketName"`
		Region     string `json:"region"`
		Endpoint   string `json:"endpoint"`
		CustomCA   string `json:"customCa"`
		Folder     string `json:"folder"`
	}
	backupConfig struct {
		Enabled        bool            `json:"enabled" norman:"default=true"`
		IntervalHours  int             `json:"intervalHours" norman:"default=12"`
		Retention      int             `json:"retention" norman:"default=6"`
		SafeTimestamp  bool            `json:"safeTimestamp"`
		Timeout        int             `json:"timeout" norman:"default=300"`
		S3BackupConfig *s3BackupConfig `json:"s3BackupConfig,omitempty"`
	}
	etcdService struct {
		BackupConfig *backupConfig `json:"backupConfig,omitempty"`
	}
	rkeServices struct {
		Etcd etcdService `json:"etcd"`
	}
	rkeConfig struct {
		Services rkeServices `json:"services"`
	}
	cluster struct {
		Name               string            `json:"name"`
		Driver             string            `json:"driver"`
		Provider           string            `json:"provider"`
		FleetWorkspaceName string            `json:"fleetWorkspaceName"`
		State              string            `json:"state"`
		Annotations        map[string]string `json:"annotations,omitempty"`
		Conditions         []condition       `json:"conditions"`
		RKEConfig          *rkeConfig        `json:"rancherKubernetesEngineConfig,omitempty"`
	}
	setting struct {
		Value   string `json:"value"`
		Default string `json:"default"`
	}
	node struct {
		ClusterID string `json:"clusterId" norman:"type=reference[cluster]"`
		NodeName  string `json:"nodeName"`
		Etcd      bool   `json:"etcd"`
		Worker    bool   `json:"worker"`
	}
)

func (s *Server) normanAPI(withEtcdBackup bool) (http.Handler, error) {
	readOnly := func(store types.Store) func(*types.Schema) {
		return func(schema *types.Schema) {
			schema.Store = store
			schema.CollectionMethods = []string{http.MethodGet}
			schema.ResourceMethods = []string{http.MethodGet}
		}
	}
	schemas := types.NewSchemas().
		MustImportAndCustomize(&v3, cluster{}, func(schema *types.Schema) {
			readOnly(&clusterStore{server: s})(schema)
			if withEtcdBackup {
				s.addBackupAction(schema)
			}
		}).
		MustImportAndCustomize(&v3, setting{}, readOnly(&settingStore{server: s})).
		MustImportAndCustomize(&v3, node{}, readOnly(&nodeStore{server: s}))
	if withEtcdBackup {
		schemas.MustImportAndCustomize(&v3, etcdBackup{}, func(schema *types.Schema) {
			schema.Store = &backupStore{server: s}
			schema.CollectionMethods = []string{http.MethodGet, http.MethodPost}
			schema.ResourceMethods = []string{http.MethodGet, http.MethodPut, http.MethodDelete}
		})
	}
	server := api.NewAPIServer()
	if err := server.AddSchemas(schemas); err != nil {
		return nil, fmt.Errorf("declaring Norman schemas: %w", err)
	}
	return server, nil
}

// reach returns a cluster if the caller may see it. As in Kubernetes, lack of
// permission is reported whether or not the cluster exists. s.mu must be held.
func (s *Server) reach(request *types.APIContext, id string) (*Cluster, error) {
	c, user := s.clusters[id], userOf(request.Request)
	if user != admin && (c == nil || c.spec.Owner != user) {
		return nil, httperror.NewAPIErrorLong(http.StatusForbidden, "Forbidden",
			fmt.Sprintf("User %q cannot access resource %q of cluster %q", user, request.Type, id))
	}
	if c == nil {
		return nil, httperror.NewAPIError(httperror.NotFound, fmt.Sprintf("clusters.management.cattle.io %q not found", id))
	}
	return c, nil
}

// collect gathers items from each cluster that the caller may see.
func (s *Server) collect(request *types.APIContext, items func(*Cluster) []object) ([]object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []object
	for id := range s.clusters {
		if c, err := s.reach(request, id); err == nil {
			all = append(all, items(c)...)
		}
	}
	return all, nil
}

type clusterStore struct {
	empty.Store
	server *Server
}

func (s *clusterStore) ByID(request *types.APIContext, _ *types.Schema, id string) (object, error) {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	c, err := s.server.reach(request, id)
	if err != nil {
		return nil, err
	}
	return c.resource(), nil
}

func (s *clusterStore) List(request *types.APIContext, _ *types.Schema, _ *types.QueryOptions) ([]object, error) {
	return s.server.collect(request, func(c *Cluster) []object { return []object{c.resource()} })
}

func (c *Cluster) resource() object {
	out := cluster{Name: c.Name, FleetWorkspaceName: workspace, State: "active", Conditions: []condition{{Type: "Ready", Status: "True"}}}
	switch c.spec.Kind {
	case RKE1:
		out.Driver, out.Provider = "rancherKubernetesEngine", "rke"
		out.RKEConfig = &rkeConfig{Services: rkeServices{Etcd: etcdService{BackupConfig: c.backupConfig()}}}
	case Provisioned:
		out.Driver, out.Provider = "imported", "rke2"
		out.Annotations = map[string]string{"provisioning.cattle.io/administrated": "true"}
		updated := condition{Type: "Updated", Status: "True"}
		if c.updating {
			updated.Status, updated.Message = "Unknown", "draining etcd node "+c.nodeName(0)
		}
		out.Conditions = append(out.Conditions, updated)
	case Imported:
		out.Driver, out.Provider = "k3s", "k3s"
		if c.operationsOff {
			out.Annotations = map[string]string{"rancher.io/operations-enabled": "false"}
		}
	case Hosted:
		out.Driver, out.Provider = "EKS", "eks"
	}
	if !c.ready {
		// Rancher learns the distribution from the running cluster.
		out.Provider = ""
		if c.onKube() {
			out.Driver = ""
		}
		out.State = "provisioning"
		out.Conditions = []condition{{Type: "Ready", Status: "Unknown", Message: "waiting for the cluster agent to connect"}}
	}
	return resource("cluster", c.ID, out)
}

type settingStore struct {
	empty.Store
	server *Server
}

func (s *settingStore) ByID(_ *types.APIContext, _ *types.Schema, id string) (object, error) {
	if id != "imported-cluster-day2-ops-enabled" {
		return nil, httperror.NewAPIError(httperror.NotFound, fmt.Sprintf("settings.management.cattle.io %q not found", id))
	}
	out := setting{Default: "true"}
	if s.server.opts.OperationsOff {
		out.Value = "false"
	}
	return resource("setting", id, out), nil
}

type nodeStore struct {
	empty.Store
	server *Server
}

func (s *nodeStore) List(request *types.APIContext, _ *types.Schema, _ *types.QueryOptions) ([]object, error) {
	return s.server.collect(request, func(c *Cluster) []object {
		if !c.ready {
			return nil
		}
		nodes := []object{resource("node", c.ID+":m-worker", node{ClusterID: c.ID, NodeName: c.Name + "-worker", Worker: true})}
		for i := range c.spec.Nodes {
			nodes = append(nodes, resource("node", fmt.Sprintf("%s:m-%d", c.ID, i), node{ClusterID: c.ID, NodeName: c.nodeName(i), Etcd: true}))
		}
		return nodes
	})
}

func resource(schemaID, id string, fields any) object {
	var out object
	recode(fields, &out)
	out["id"], out["type"] = id, schemaID
	return out
}

// recode converts between this package's own types and JSON objects that
// Norman has validated, so failure is a bug here.
func recode(from, to any) {
	data, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(data, to)
	}
	if err != nil {
		panic(err)
	}
}
