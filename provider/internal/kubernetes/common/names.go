package common

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// kindsWithData are the built-in kinds whose deletion loses data, by group and kind.
var kindsWithData = []string{
	"/Namespace", "/PersistentVolume", "/PersistentVolumeClaim", "/Secret", "/ConfigMap",
	"apps/StatefulSet", "apiextensions.k8s.io/CustomResourceDefinition",
}

// HoldsData reports whether deleting an object loses data.
func HoldsData(ref object.Ref) bool {
	return ref.IsCustom() || slices.Contains(kindsWithData, ref.Group()+"/"+ref.Kind)
}

// ObjectName is the name by which the resources of one plan know that they mean
// the same object. It has no version, and it is "" for a generated name.
func ObjectName(ref object.Ref) string {
	if ref.Name == "" {
		return ""
	}
	return strings.Join([]string{ref.Group(), ref.Kind, cmp.Or(ref.Namespace, "default"), ref.Name}, "/")
}
