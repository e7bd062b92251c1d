package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/report"
)

// overlaps finds an object that one resource would delete while another in the
// same plan would create or adopt it, as after a rename. Terraform plans the two in
// any order, so the second one to be planned reports it.
type overlaps struct {
	mu sync.Mutex
	// Both are keyed by each name that the object is known by.
	deletes map[string]PlannedDelete
	creates map[string]string // The resource type.
}

// PlannedDelete is an object that a plan deletes.
type PlannedDelete struct {
	Subject, Claim string
	TypeName       string // The resource type, or "" if a moved block cannot help.
	// Protected says that the object holds data, and nobody asked for its deletion.
	Protected bool
	// Advice, if set, replaces the explanation that a block was renamed.
	Advice string
}

// Overlap is what a delete and a create of one object would do.
type Overlap int

// The values of [Overlap].
const (
	NoOverlap Overlap = iota
	Recreates
	LosesData // The plan has been given an error.
)

// PlanDelete notes that the plan deletes the object that has these names.
func (s *Session) PlanDelete(ctx context.Context, names []string, planned PlannedDelete) Overlap {
	// Under create_before_destroy, apply plans the old instance's delete after it has
	// created the new one. The claim protects the object by then.
	if s.applying.Load() {
		return NoOverlap
	}
	o := &s.overlaps
	o.mu.Lock()
	defer o.mu.Unlock()
	createdAs, found := exchange(&o.deletes, o.creates, names, planned)
	if !found {
		return NoOverlap
	}
	return planned.check(report.CollectorOf(ctx), createdAs)
}

// PlanCreate notes that the plan creates or adopts the object that has these names.
// typeName is as in [PlannedDelete].
func (s *Session) PlanCreate(ctx context.Context, names []string, typeName string) Overlap {
	o := &s.overlaps
	o.mu.Lock()
	defer o.mu.Unlock()
	diagnostics := report.CollectorOf(ctx)
	if r := replacementOf(ctx); r != nil {
		replacesItself := slices.ContainsFunc(names, func(name string) bool { return o.deletes[name].Claim == r.priorClaim && r.priorClaim != "" })
		if r.firstHalf == nil || replacesItself { // Only our own preview knows what it replaces.
			return NoOverlap
		}
		diagnostics = r.firstHalf
	}
	planned, found := exchange(&o.creates, o.deletes, names, typeName)
	if !found {
		return NoOverlap
	}
	return planned.check(diagnostics, typeName)
}

// exchange puts a value in one table under every name, and looks those up in the other.
func exchange[V, W any](table *map[string]V, other map[string]W, names []string, value V) (match W, found bool) {
	if *table == nil {
		*table = map[string]V{}
	}
	for _, name := range names {
		if name == "" {
			continue
		}
		(*table)[name] = value
		if w, ok := other[name]; ok {
			match, found = w, true
		}
	}
	return match, found
}

func (d PlannedDelete) check(diagnostics *report.Collector, createdAs string) Overlap {
	if !d.Protected {
		return Recreates
	}
	if d.Advice != "" {
		diagnostics.Add(diag.Diagnostic{Severity: diag.Error, Summary: "This plan would delete and recreate " + d.Subject, Detail: d.Advice})
		return LosesData
	}
	var ways []string
	if d.TypeName != "" && createdAs != "" {
		ways = append(ways, "To keep the object, tell Terraform that the resource has moved:\n\n"+MovedBlock(d.TypeName, createdAs)+"\n")
	}
	ways = append(ways,
		`To keep the object without a moved block, undo the edit, apply on_destroy = "release", and then make the edit again.`,
		`To delete and recreate it, undo the edit, apply on_destroy = "delete", and then make the edit again.`,
		"If you are running `terraform destroy`, add -refresh=false.")
	diagnostics.Add(diag.Diagnostic{
		Severity: diag.Error,
		Summary:  "This plan would delete and recreate " + d.Subject,
		Detail: "One resource would delete this object, and another would create or adopt it. This happens when a block " +
			"is renamed, or its for_each key or count index changes. Terraform usually deletes first, so the object's " +
			"data would be lost. Nothing was changed.\n\n" + report.Choices(ways...),
	})
	return LosesData
}

// namesInState returns the names by which a plan knows a resource's object.
func (rt *ResourceType[T]) namesInState(d attr.Values) []string {
	return []string{rt.objectName(d.GetRawState()), cmp.Or(PriorOf(d).Record.UID, rt.Name+" "+d.Id())}
}

// foundName is the second of those names, for an object that a create has found.
func (rt *ResourceType[T]) foundName(found adopt.Object[T]) string {
	if rt.Traits.Markerless {
		return rt.Name + " " + rt.ID(found.Value)
	}
	return found.UID
}

func (rt *ResourceType[T]) objectName(resource cty.Value) string {
	if rt.ObjectName == nil || resource.IsNull() {
		return ""
	}
	return rt.ObjectName(resource)
}

// noteFailure remembers that a resource failed before it reached its object. If it
// is the new block of a rename, the old block must not delete that object.
func (rt *ResourceType[T]) noteFailure(s *Session, config cty.Value) {
	if name := rt.objectName(config); name != "" {
		s.failed.Store(name, true)
	}
}
