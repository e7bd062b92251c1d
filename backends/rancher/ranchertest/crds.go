package ranchertest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"
)

// crdDirectory returns the directory that holds Rancher's own CRDs, or "" to
// use the minimal ones. ENSURE_RANCHER_CRDS names it, or is "minimal"; the
// default is a copy beside the module, if there is one.
func crdDirectory() string {
	switch dir := os.Getenv("ENSURE_RANCHER_CRDS"); dir {
	case "minimal":
		return ""
	case "":
	default:
		return dir
	}
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err != nil {
			continue
		}
		beside := filepath.Join(dir, "..", "shared", "contracts", "rancher", "crds")
		if _, err := os.Stat(beside); err == nil {
			return beside
		}
		break
	}
	return ""
}

func (s *Server) installCRDs(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	served := func(ctx context.Context, k kubeKind) bool {
		_, err := s.client(k, "default").List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil
	}
	var missing []kubeKind
	for _, k := range []kubeKind{clusters, controlPlanes, snapshots, saves} {
		if served(ctx, k) {
			continue
		}
		missing = append(missing, k)
		crd, err := definition(k)
		if err == nil {
			err = s.create(ctx, crds, "", crd)
		}
		if err != nil {
			return fmt.Errorf("installing the %s CRD: %w", k.kind, err)
		}
	}
	for _, k := range missing {
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			return served(ctx, k), nil
		})
		if err != nil {
			return fmt.Errorf("waiting for the %s CRD: %w", k.kind, err)
		}
	}
	return nil
}

func definition(k kubeKind) (object, error) {
	dir := crdDirectory()
	if dir == "" {
		return minimalDefinition(k), nil
	}
	data, err := os.ReadFile(filepath.Join(dir, k.Group+"_"+k.Resource+".yaml"))
	if err != nil {
		return nil, err
	}
	var crd object
	err = yaml.Unmarshal(data, &crd)
	return crd, err
}

func minimalDefinition(k kubeKind) object {
	return object{
		"metadata": object{"name": k.Resource + "." + k.Group},
		"spec": object{
			"group": k.Group,
			"scope": "Namespaced",
			"names": object{"kind": k.kind, "plural": k.Resource},
			"versions": []any{object{
				"name": k.Version, "served": true, "storage": true,
				"subresources": object{"status": object{}},
				"schema":       object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}},
		},
	}
}
