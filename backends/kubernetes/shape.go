package kubernetes

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// shape is how the server merges each part of an object. It is read off the live
// object's managedFields, which works for any kind and costs no request.
type shape struct {
	fields map[string]*shape
	keys   []string // Of a list whose items are merged by key.
	set    bool     // A list of scalars that are merged by value.
}

// podListKeys are the keys of a pod's lists, for those that nobody owns yet.
var podListKeys = map[string][]string{
	"containers": {"name"}, "initContainers": {"name"}, "env": {"name"}, "volumes": {"name"},
	"imagePullSecrets": {"name"}, "schedulingGates": {"name"}, "resourceClaims": {"name"}, "claims": {"name"},
	"volumeMounts": {"mountPath"}, "volumeDevices": {"devicePath"}, "hostAliases": {"ip"},
	"ports": {"containerPort", "protocol"}, "topologySpreadConstraints": {"topologyKey", "whenUnsatisfiable"},
}

// podAtomicMaps are likewise those of a pod's maps that are replaced whole.
var podAtomicMaps = setOf("nodeSelector", "labelSelector", "selector", "dataSource",
	"secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef")

func shapeOf(live *unstructured.Unstructured) *shape {
	s := &shape{}
	for _, entry := range managedFields(live) {
		fields, _ := entry["fieldsV1"].(map[string]any)
		s.learn(fields)
	}
	return s
}

func managedFields(live *unstructured.Unstructured) []map[string]any {
	if live == nil {
		return nil
	}
	entries, _, _ := unstructured.NestedFieldNoCopy(live.Object, "metadata", "managedFields")
	return object.MapsIn(entries)
}

func (s *shape) learn(fieldsV1 map[string]any) {
	for step, below := range fieldsV1 {
		below, _ := below.(map[string]any)
		switch prefix, rest, _ := strings.Cut(step, ":"); prefix {
		case "f":
			if s.fields == nil {
				s.fields = map[string]*shape{}
			}
			if s.fields[rest] == nil {
				s.fields[rest] = &shape{}
			}
			s.fields[rest].learn(below)
		case "k":
			if s.keys == nil {
				s.keys = slices.Sorted(maps.Keys(decodeKey(rest)))
			}
			s.learn(below)
		case "v":
			s.set = true
		}
	}
}

func decodeKey(text string) map[string]any {
	var key map[string]any
	if utiljson.Unmarshal([]byte(text), &key) != nil {
		return nil
	}
	return key
}

func (s *shape) field(name string) *shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

// at returns, of the root's shape, that of a node. An item has its list's.
func (s *shape) at(n *node) *shape {
	switch {
	case n.parent == nil:
		return s
	case n.item:
		return s.at(n.parent)
	}
	return s.at(n.parent).field(n.name)
}

// replacesWhole reports, of the root's shape, whether the map at n or one around
// it is replaced whole.
func (s *shape) replacesWhole(n *node) bool {
	if n.parent == nil {
		return false
	}
	if own := s.at(n); own != nil {
		return len(own.fields) == 0 && own.keys == nil && !own.set
	}
	return podAtomicMaps[n.name] && inPodTemplate(n) || s.replacesWhole(n.parent)
}

// listKeys says whether the list at n is merged item by item, and by which fields.
func (s *shape) listKeys(n *node, items []any) (keys []string, keyed bool) {
	switch {
	case s != nil && (s.set || s.keys != nil):
		return s.keys, true
	case s != nil && len(items) > 0, !inPodTemplate(n):
		return nil, false
	}
	keys, keyed = podListKeys[n.name]
	return keys, keyed
}

// inPodTemplate is false throughout a custom resource, whose template may be of anything.
func inPodTemplate(n *node) bool {
	inside := false
	for ; n.parent != nil; n = n.parent {
		inside = inside || n.name == "spec" && n.parent.name == "template"
	}
	apiVersion, _ := n.get("apiVersion").scalar().(string)
	return inside && !strings.Contains(apiVersion, ".")
}
