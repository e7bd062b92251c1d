package release

import (
	"slices"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// Difference is what an adoption drops of the release that Helm installed.
type Difference struct {
	// From and To are each a chart's name and version. They are empty if they are equal.
	From, To string
	// Values are the paths of the values that Helm was given, and that the configuration lacks.
	Values []string
	// Objects are those that the chart no longer renders.
	Objects []object.Ref
}

// difference compares a render, whose documents the bundle has, with what Helm installed.
func (r *Release) difference(loaded *chart.Chart, values map[string]any) Difference {
	if len(r.installed) == 0 {
		return Difference{}
	}
	helms := r.installed[0]
	d := Difference{Values: missingValues("", helms.Values, values)}
	if from, to := helms.ChartName+" "+helms.ChartVersion, loaded.Name+" "+loaded.Version; from != to {
		d.From, d.To = from, to
	}
	for _, document := range r.bundle.Config.Documents {
		if document.Departing {
			d.Objects = append(d.Objects, object.RefOf(document.Content))
		}
	}
	return d
}

// missingValues returns the shortest paths that old has and next lacks.
func missingValues(prefix string, old, next map[string]any) []string {
	var paths []string
	for key := range old {
		if _, kept := next[key]; kept {
			paths = append(paths, missingValues(prefix+key+".", object.Map(old, key), object.Map(next, key))...)
		} else {
			paths = append(paths, prefix+key)
		}
	}
	slices.Sort(paths)
	return paths
}
