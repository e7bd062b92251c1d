package apply

import (
	"cmp"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/internal/redact"
	"terraform-provider-ensure/backends/kubernetes/api"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/merge"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/refusal"
	"terraform-provider-ensure/backends/kubernetes/apply/internal/tree"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/readiness"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// Item is all that a resource knows of one object.
type Item struct {
	Spec   Spec   // What the user wants.
	Memory Memory // What the state keeps.
	Live   Live   // What is in the cluster.

	// Unanswered says that [Client.Await] went on without the status that the object's CRD promises.
	Unanswered bool
}

// Memory is what a resource keeps of its last write. It is zero before the first.
type Memory struct {
	// Content is the declaration as it was last applied or refreshed. What it has and the
	// [Spec] lacks is removed. Without it, the object's field managers say what was declared.
	Content            map[string]any
	CreateOnly, Append []object.Path

	Claim string
	// Adjustments are the places where the server did not store the declaration as it
	// was written, by path. They are not drift.
	Adjustments map[string]string
	// RestoreRecord is the old values. It may hold sensitive ones, but never a Secret's.
	RestoreRecord string
	// RewriteParts says that the plan showed [Item.DriftedParts] or an edit of a part, so that an update writes them again.
	RewriteParts bool
	// Ready says that the object has been ready since, or that there was no reason to wait.
	Ready bool
}

// IncompleteAdjustments is the key to add, with any value, to the adjustments of state
// schema 0. Those lack what the server added to a list or map that it replaces whole.
const IncompleteAdjustments = merge.Incomplete

// Marker returns the resource's marker as the object has it.
func (it Item) Marker() adopt.Marker { return it.marks().MarkerOn(it.Live.Object) }

// IsReady reports whether the object meets the goal now.
func (it Item) IsReady() bool {
	goal, err := it.Spec.Goal.parse()
	return err == nil && readiness.Compute(it.Live.Object, goal).State == readiness.Ready
}

// MayOnlyLookReady reports whether the object is a custom resource whose controller may
// not have seen it. [Client.Await] finds that out.
func (it Item) MayOnlyLookReady() bool {
	return it.Spec.Goal.Wait && it.Spec.Goal.Condition == "" && readiness.IsUnanswered(it.Live.Object)
}

// Values returns the value at each path of [Goal.Fields] that has one: a string as it
// is, and anything else as JSON. It returns none of a Secret's.
func (it Item) Values() map[string]string {
	goal, _ := it.Spec.Goal.parse() // A bad one has no fields, and Await reports it.
	return goal.Values(it.Live.Object)
}

// Drift is a declaration as the live object now has it.
type Drift = merge.Drift

// Drift compares the object with the spec. A Secret's changed values are masked.
func (it Item) Drift() Drift {
	d := it.applied(it.declaration()).Drift(tree.Read(it.Live.Object))
	// The namespace goes back to how it was declared: perhaps not at all.
	d.Content = object.InNamespace(d.Content, object.RefOf(it.Spec.Content).Namespace)
	d.Content = secret.MaskDrift(secret.Unseal(it.Spec.Content, it.Live.Content()), d.Content, it.Live.Object.Object)
	return d
}

func (it Item) marks() object.Marks {
	return object.Marks{Patch: cmp.Or(it.Spec.Patch, &Patch{}).Name}
}

// asServerReads gives content the object's namespace, puts back the sealed values that
// are known, and folds a Secret's stringData.
func (it Item) asServerReads(content map[string]any) map[string]any {
	content = secret.Unseal(content, it.Spec.Content, it.Live.Content(), secret.Zeros())
	return secret.FoldStringData(object.InNamespace(content, it.Live.Ref.Namespace))
}

func (it Item) declaration() merge.Declaration {
	patch := cmp.Or(it.Spec.Patch, &Patch{})
	return merge.Declaration{
		Content: it.asServerReads(it.Spec.Content), CreateOnly: it.Spec.CreateOnly, Append: patch.Append, Remove: patch.Remove,
		Strings: patch.stringPaths(),
	}
}

func (it Item) applied(d merge.Declaration) merge.Applied {
	return merge.Applied{Declaration: d, Adjustments: it.Memory.Adjustments, Marks: it.marks(), Claim: it.Memory.Claim}
}

// prior returns what an update starts from, or nil if the resource has not written the
// object. Where the state has no declaration, as after a failed create, the object has it.
func (it Item) prior() *merge.Applied {
	memory, marker := it.Memory, it.Marker()
	if memory.Content == nil {
		if marker.Claim == "" || marker.Claim != memory.Claim && (marker.Unfinished == "" || it.Spec.PruneOnAdopt) {
			return nil
		}
		it.Memory.Claim = marker.Claim
		memory.Content, memory.CreateOnly = it.Drift().Content, it.Spec.CreateOnly
	}
	return new(it.applied(merge.Declaration{Content: it.asServerReads(memory.Content), CreateOnly: memory.CreateOnly, Append: memory.Append}))
}

// redactor hides the values of the declarations, and the secrets in live forms of the object.
func (it Item) redactor(more ...map[string]any) redact.Redactor {
	declared := []map[string]any{secret.FoldStringData(it.Spec.Content), secret.FoldStringData(it.Memory.Content), it.partTexts()}
	return secret.Redactor(it.Spec.ShowValues, declared, append(more, it.Live.Content()))
}

// explain turns the server's refusal of a write into an error of package object or
// adopt, free of secrets. The edit is optional.
func (it Item) explain(err error, e *merge.Edit) error {
	if err == nil {
		return nil
	}
	var sent []map[string]any
	if e != nil && len(it.parts()) > 0 { // An edited string is in no declaration.
		sent = append(sent, e.Merged.Fields())
	}
	return refusal.Write{
		Ref: it.Live.Ref, Exists: it.Live.Object != nil, Edit: e, Redactor: it.redactor(sent...), ShowValues: it.Spec.ShowValues, Line: it.Spec.Line,
	}.Explain(err)
}

// serverWarnings returns those in the answer to a write, such as Pod Security's.
func (it Item) serverWarnings(stored api.Stored) []string {
	if len(stored.Warnings) == 0 {
		return nil
	}
	redactor, warnings := it.redactor(stored.Object.Object), make([]string, len(stored.Warnings))
	for i, text := range stored.Warnings {
		warnings[i] = redactor.Text(text)
	}
	return warnings
}
