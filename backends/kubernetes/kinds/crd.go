package kinds

import (
	"maps"
	"slices"

	"terraform-provider-ensure/backends/kubernetes/object"
)

// LostByCRD names what a live CRD defines and its new content does not: a version, as "v1",
// or a field of one, as "v1 spec.size". The server drops such a field from every object.
func LostByCRD(live, content map[string]any) []string {
	wanted := object.MapsIn(object.Get(content, "spec", "versions"))
	if len(wanted) == 0 { // Partial content leaves them alone.
		return nil
	}
	var lost []string
	for _, old := range object.MapsIn(object.Get(live, "spec", "versions")) {
		name := object.String(old, "name")
		i := slices.IndexFunc(wanted, func(version map[string]any) bool { return version["name"] == name })
		if i < 0 {
			lost = append(lost, name)
			continue
		}
		for _, path := range lostFields(object.Map(old, "schema", "openAPIV3Schema"), object.Map(wanted[i], "schema", "openAPIV3Schema")) {
			if !slices.Contains([]string{".apiVersion", ".kind", ".metadata"}, path) { // Every object has these.
				lost = append(lost, name+" "+path[1:])
			}
		}
	}
	return lost
}

// lostFields returns paths below a schema. Each starts with a dot or a bracket.
func lostFields(old, next map[string]any) (lost []string) {
	if len(old) == 0 || len(next) == 0 {
		return nil
	}
	descend := func(step string, old, next map[string]any) {
		for _, path := range lostFields(old, next) {
			lost = append(lost, step+path)
		}
	}
	takesAny := next["x-kubernetes-preserve-unknown-fields"] == true || next["additionalProperties"] != nil
	for _, name := range slices.Sorted(maps.Keys(object.Map(old, "properties"))) {
		if _, stays := object.Map(next, "properties")[name]; !stays && !takesAny {
			lost = append(lost, "."+name)
		}
		descend("."+name, object.Map(old, "properties", name), object.Map(next, "properties", name))
	}
	descend("[*]", object.Map(old, "items"), object.Map(next, "items"))
	descend(".*", object.Map(old, "additionalProperties"), object.Map(next, "additionalProperties"))
	return lost
}
