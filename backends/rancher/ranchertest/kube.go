package ranchertest

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	proxyPrefix = "/k8s/clusters/local"
	workspace   = "fleet-default"
)

type kubeKind struct {
	schema.GroupVersionResource
	kind string
}

func newKind(group, version, resource, kind string) kubeKind {
	return kubeKind{schema.GroupVersionResource{Group: group, Version: version, Resource: resource}, kind}
}

var (
	namespaces    = newKind("", "v1", "namespaces", "Namespace")
	secrets       = newKind("", "v1", "secrets", "Secret")
	crds          = newKind("apiextensions.k8s.io", "v1", "customresourcedefinitions", "CustomResourceDefinition")
	clusters      = newKind("provisioning.cattle.io", "v1", "clusters", "Cluster")
	controlPlanes = newKind("rke.cattle.io", "v1", "rkecontrolplanes", "RKEControlPlane")
	snapshots     = newKind("rke.cattle.io", "v1", "etcdsnapshots", "ETCDSnapshot")
	saves         = newKind("operation.cattle.io", "v1alpha1", "etcdsnapshotsaves", "ETCDSnapshotSave")
)

func (s *Server) connectKube(ctx context.Context) error {
	config := rest.CopyConfig(s.opts.Kube)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	target, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return err
	}
	s.kube, err = dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	s.proxy = http.StripPrefix(proxyPrefix, &httputil.ReverseProxy{
		Transport: transport,
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding")
			if user := userOf(r.In); user != admin {
				r.Out.Header.Set("Impersonate-User", user)
			}
		},
	})
	if err := s.installCRDs(ctx); err != nil {
		return err
	}
	return s.create(ctx, namespaces, "", object{"metadata": object{"name": workspace}})
}

func (s *Server) serveKube(w http.ResponseWriter, r *http.Request, version Version) {
	// The control plane is shared, so an older release hides the newer group.
	if s.proxy == nil || version < V2_15 && strings.HasPrefix(r.URL.Path, proxyPrefix+"/apis/"+saves.Group) {
		http.NotFound(w, r)
		return
	}
	if version < V2_15 && strings.TrimSuffix(r.URL.Path, "/") == proxyPrefix+"/apis" {
		s.serveOlderDiscovery(w, r)
		return
	}
	if r.Method != http.MethodGet {
		defer s.pokeClustersIn(r.URL.Path)
	}
	s.proxy.ServeHTTP(w, r)
}

func (s *Server) serveOlderDiscovery(w http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	r.Header.Set("Accept", "application/json")
	s.proxy.ServeHTTP(reply, r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Code)
	var list metav1.APIGroupList
	if reply.Code != http.StatusOK || json.Unmarshal(reply.Body.Bytes(), &list) != nil {
		_, _ = reply.Body.WriteTo(w)
		return
	}
	list.Groups = slices.DeleteFunc(list.Groups, func(g metav1.APIGroup) bool { return g.Name == saves.Group })
	_ = json.NewEncoder(w).Encode(list)
}

// pokeClustersIn takes the place of a watch: controllers notice the writes that
// pass through the proxy.
func (s *Server) pokeClustersIn(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.clusters {
		if strings.Contains(path, c.ID) || strings.Contains(path, c.Name) {
			c.poke()
		}
	}
}

func (s *Server) client(k kubeKind, namespace string) dynamic.ResourceInterface {
	return s.kube.Resource(k.GroupVersionResource).Namespace(namespace)
}

// create makes an object unless it exists.
func (s *Server) create(ctx context.Context, k kubeKind, namespace string, fields object) error {
	u := &unstructured.Unstructured{Object: fields}
	u.SetGroupVersionKind(k.GroupVersion().WithKind(k.kind))
	_, err := s.client(k, namespace).Create(ctx, u, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (s *Server) patch(ctx context.Context, k kubeKind, namespace, name string, patch object, subresource ...string) error {
	data, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = s.client(k, namespace).Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{}, subresource...)
	return err
}

func (s *Server) setStatus(ctx context.Context, k kubeKind, namespace, name string, status object) error {
	return s.patch(ctx, k, namespace, name, object{"status": status}, "status")
}

func (c *Cluster) createKubeObjects(ctx context.Context) error {
	s := c.server
	if err := s.create(ctx, namespaces, "", object{"metadata": object{"name": c.ID}}); err != nil {
		return err
	}
	// Rancher mirrors an imported cluster as a provisioning Cluster that is
	// named by its ID and has no rkeConfig.
	name, spec := c.ID, object{}
	if c.spec.Kind == Provisioned {
		etcd := object{}
		if c.spec.S3 {
			s3 := object{"bucket": "backups", "endpoint": "s3.example"}
			if c.spec.S3Retention > 0 {
				s3["retention"] = int64(c.spec.S3Retention)
			}
			etcd["s3"] = s3
		}
		name, spec = c.Name, object{"kubernetesVersion": "v1.33.5+rke2r1", "rkeConfig": object{"etcd": etcd}}
	}
	if err := s.create(ctx, clusters, workspace, object{"metadata": object{"name": name}, "spec": spec}); err != nil {
		return err
	}
	if err := s.setStatus(ctx, clusters, workspace, name, object{"clusterName": c.ID}); err != nil {
		return err
	}
	if c.spec.Kind != Provisioned {
		return c.createPlanSecret(ctx)
	}
	return s.create(ctx, controlPlanes, workspace, object{
		"metadata": object{"name": name},
		"spec":     object{"clusterName": name, "managementClusterName": c.ID},
	})
}
