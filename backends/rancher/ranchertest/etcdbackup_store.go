package ranchertest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/rancher/norman/httperror"
	"github.com/rancher/norman/store/empty"
	"github.com/rancher/norman/types"
	"github.com/rancher/norman/types/convert/merge"
	"k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type etcdBackupStatus struct {
	Conditions        []condition `json:"conditions,omitempty"`
	KubernetesVersion string      `json:"kubernetesVersion,omitempty"`
}

type etcdBackup struct {
	ClusterID    string            `json:"clusterId" norman:"required,noupdate,type=reference[cluster]"`
	Name         string            `json:"name" norman:"noupdate,type=dnsLabel"`
	Filename     string            `json:"filename,omitempty" norman:"noupdate"`
	BackupConfig *backupConfig     `json:"backupConfig,omitempty" norman:"noupdate"`
	Manual       bool              `json:"manual"`
	Labels       map[string]string `json:"labels,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`

	UUID                 string            `json:"uuid" norman:"nocreate,noupdate"`
	NamespaceID          string            `json:"namespaceId" norman:"nocreate,noupdate"`
	Created              string            `json:"created" norman:"nocreate,noupdate"`
	Removed              string            `json:"removed,omitempty" norman:"nocreate,noupdate"`
	State                string            `json:"state" norman:"nocreate,noupdate"`
	Transitioning        string            `json:"transitioning" norman:"nocreate,noupdate"`
	TransitioningMessage string            `json:"transitioningMessage" norman:"nocreate,noupdate"`
	Status               *etcdBackupStatus `json:"status,omitempty" norman:"nocreate,noupdate"`

	wasQueued bool
	// changedWhileRunning makes the controller's one write of the result conflict.
	changedWhileRunning bool
}

func (b *etcdBackup) resource() object { return resource("etcdBackup", b.ClusterID+":"+b.Name, b) }

// validate applies the checks of the API server that stores backups in Rancher.
func (b *etcdBackup) validate() error {
	errs := metavalidation.ValidateLabels(b.Labels, field.NewPath("metadata", "labels"))
	errs = append(errs, validation.ValidateAnnotations(b.Annotations, field.NewPath("metadata", "annotations"))...)
	if len(errs) > 0 {
		return httperror.NewAPIErrorLong(http.StatusUnprocessableEntity, "Invalid", errs.ToAggregate().Error())
	}
	return nil
}

type backupStore struct {
	empty.Store
	server *Server
}

// with runs f on one backup under the server's lock.
func (s *backupStore) with(request *types.APIContext, id string, f func(*Cluster, *etcdBackup) (object, error)) (object, error) {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	clusterID, name, _ := strings.Cut(id, ":")
	c, err := s.server.reach(request, clusterID)
	if err != nil {
		return nil, err
	}
	b := c.backups[name]
	if b == nil {
		return nil, httperror.NewAPIError(httperror.NotFound, fmt.Sprintf("etcdbackups.management.cattle.io %q not found", name))
	}
	return f(c, b)
}

func (s *backupStore) ByID(request *types.APIContext, _ *types.Schema, id string) (object, error) {
	return s.with(request, id, func(_ *Cluster, b *etcdBackup) (object, error) { return b.resource(), nil })
}

func (s *backupStore) List(request *types.APIContext, _ *types.Schema, _ *types.QueryOptions) ([]object, error) {
	return s.server.collect(request, func(c *Cluster) (all []object) {
		for _, b := range c.backups {
			all = append(all, b.resource())
		}
		return all
	})
}

func (s *backupStore) Create(request *types.APIContext, _ *types.Schema, data object) (object, error) {
	b := new(etcdBackup)
	recode(data, b)
	if err := b.validate(); err != nil {
		return nil, err
	}
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	c, err := s.server.reach(request, b.ClusterID)
	if err != nil {
		return nil, err
	}
	if b.Name == "" {
		b.Name = "eb-" + randomName(5)
	}
	if c.backups[b.Name] != nil {
		return nil, httperror.NewAPIErrorLong(http.StatusConflict, "AlreadyExists",
			fmt.Sprintf("etcdbackups.management.cattle.io %q already exists", b.Name))
	}
	c.addBackup(b, userOf(request.Request))
	return b.resource(), nil
}

func (c *Cluster) addBackup(b *etcdBackup, creator string) {
	b.ClusterID, b.UUID, b.Created = c.ID, randomName(26), timestamp()
	b.Labels = withEntry(b.Labels, "cattle.io/creator", "norman")
	b.Annotations = withEntry(b.Annotations, "field.cattle.io/creatorId", creator)
	b.State, b.Transitioning = "active", "no" // although nothing has happened yet
	c.backups[b.Name] = b
	c.poke()
}

func withEntry(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}

// Update takes no precondition, as in Rancher: the last writer wins.
func (s *backupStore) Update(request *types.APIContext, _ *types.Schema, data object, id string) (object, error) {
	return s.with(request, id, func(_ *Cluster, b *etcdBackup) (object, error) {
		merged := merge.APIUpdateMerge(nil, nil, object{"metadata": b.resource()}, object{"metadata": data}, false)
		var next etcdBackup
		recode(merged["metadata"], &next)
		if manual, ok := data["manual"].(bool); ok {
			next.Manual = manual
		}
		if err := next.validate(); err != nil {
			return nil, err
		}
		b.Labels, b.Annotations, b.Manual = next.Labels, next.Annotations, next.Manual
		b.changedWhileRunning = b.completed() == "Unknown"
		return b.resource(), nil
	})
}

func (s *backupStore) Delete(request *types.APIContext, _ *types.Schema, id string) (object, error) {
	return s.with(request, id, func(c *Cluster, b *etcdBackup) (object, error) {
		if b.Status == nil { // the controller has not added its finalizer
			delete(c.backups, b.Name)
			return nil, nil
		}
		b.Removed, b.State, b.Transitioning = timestamp(), "removing", "yes"
		c.poke()
		return b.resource(), nil
	})
}

// addBackupAction advertises and serves backupEtcd, on RKE1 clusters that have
// backup configuration.
func (s *Server) addBackupAction(schema *types.Schema) {
	const action = "backupEtcd"
	offering := func(id string) *Cluster {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c := s.clusters[id]; c != nil && c.backupConfig() != nil {
			return c
		}
		return nil
	}
	schema.ResourceActions = map[string]types.Action{action: {}}
	schema.Formatter = func(request *types.APIContext, raw *types.RawResource) {
		if offering(raw.ID) != nil {
			raw.AddAction(request, action)
		}
	}
	schema.ActionHandler = func(_ string, _ *types.Action, request *types.APIContext) error {
		c := offering(request.ID)
		if c == nil {
			return httperror.NewAPIError(httperror.ActionNotAvailable, "the cluster has no backup configuration")
		}
		b := &etcdBackup{Name: c.ID + "-ml-" + randomName(5), Manual: true}
		var reply object
		c.locked(func() {
			c.addBackup(b, userOf(request.Request))
			reply = b.resource()
		})
		request.WriteResponse(http.StatusCreated, reply)
		return nil
	}
}
