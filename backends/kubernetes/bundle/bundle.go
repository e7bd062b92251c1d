// Package bundle installs, upgrades and removes a set of Kubernetes objects as one
// unit. It decides what is written, and in which order. Who may do what to a member
// is for [adopt.Group] to say, and how it is written is for package apply.
package bundle

import (
	"context"
	"strings"
	"time"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/apply"
	"terraform-provider-ensure/backends/kubernetes/bundle/internal/inventory"
	"terraform-provider-ensure/backends/kubernetes/object"
)

// MaxMembers is the most objects that a bundle may have.
const MaxMembers = 10_000

// Bundle is one bundle, as it is and as it should be. No method changes it.
type Bundle struct {
	Client *apply.Client
	Ledger *adopt.Ledger
	// Namespace is for the inventory, and for members that name none.
	Name, Namespace string

	// Config is what is wanted. For Refresh and Destroy it is the same as Applied.
	Config Config
	// Applied and State are from the last apply that finished. They are zero before
	// the first. Applied needs documents only if State has none.
	Applied Config
	State   State
	// Release is set if the bundle stands in for a Helm release.
	Release *Release
	// Accepted, if set, is from a [Plan] of a moment ago. It only saves requests.
	Accepted Accepted

	// Warn and Log, if set, receive warnings and progress, from several goroutines.
	Warn func(apply.Warning)
	Log  func(line string)
}

// Config is a user's choices for a bundle.
type Config struct {
	Documents []Document
	Members   []Settings
	Policy    adopt.Policy
	Prune     Prune
	// KeepDocuments says that the documents stay as they were applied. Documents then
	// only supplies the secret values, which the state lacks.
	KeepDocuments bool
	// PruneLater leaves for a later apply the members that only now leave Documents.
	PruneLater bool
	// HelmRelease, if set, names a release in the bundle's namespace to take over.
	HelmRelease string
	// CreateNamespace makes the bundle's namespace a member if it is absent.
	CreateNamespace bool
	// RestartOnChange restarts pods when a member ConfigMap or Secret that they use is edited.
	RestartOnChange bool
	// Atomic takes back the writes of an update that fails. See [UndoneError].
	Atomic bool
	// Grace, if set, replaces [apply.DefaultGrace].
	Grace *time.Duration
	// Upgrade makes this apply run the upgrade hooks, even if it is the first or changes no
	// member. It is for a caller that knows that a chart or its values have changed.
	Upgrade bool

	AllowEmpty, Wait, PreventRestart, ShowValues bool
}

func (c Config) grace() time.Duration {
	if c.Grace == nil {
		return apply.DefaultGrace
	}
	return *c.Grace
}

// Document is one declared object.
type Document struct {
	Content map[string]any `json:"content"` // It is never changed.
	Line    int            `json:"line,omitempty"`
	// Sensitive names the fields, besides a Secret's values, that no plan or state may hold.
	Sensitive []object.Path `json:"-"`
	// Unknown names the fields that hold a placeholder in a plan. None may be a name.
	Unknown []object.Path `json:"-"`

	// OnlyIfAbsent leaves the object as it is, if someone else has created it.
	OnlyIfAbsent bool `json:"onlyIfAbsent,omitempty"`
	// Shared says that others may need the object, so that only on_destroy = "delete" deletes it.
	Shared bool `json:"shared,omitempty"`
	// Departing says that the object is only claimed, so that a later apply can prune it.
	Departing bool `json:"-"`
}

// Settings are a user's choices for one member. An empty one is left to the bundle.
type Settings struct {
	Kind, Name string
	Namespace  string // Needed only if Kind and Name match several members.

	// Patch is a partial manifest, which is merged into the member.
	Patch         string
	CreateOnly    []object.Path
	OnDestroy     adopt.OnDestroy
	IfImmutable   IfImmutable
	Wait          *bool
	WaitFor       string
	WaitForFields map[string]string
}

// Prune says what happens to a member that leaves the bundle.
type Prune string

// The values of [Prune].
const (
	PruneCreated Prune = "created" // Delete it if the bundle created it, and release it otherwise.
	PruneAll     Prune = "all"     // Delete it.
	PruneNone    Prune = "none"    // Release it.
)

// IfImmutable says what happens when a field that cannot change must change.
type IfImmutable string

// The values of [IfImmutable].
const (
	Fail    IfImmutable = "fail"
	Replace IfImmutable = "replace" // Delete the object and create it again, whatever its origin.
)

// List returns each bundle that has an inventory, as "namespace/name". It looks in
// one namespace or, if that is empty, in all.
func List(ctx context.Context, client *apply.Client, namespace string) ([]string, error) {
	refs, err := client.List(ctx, inventory.RefOf(namespace, ""), object.InventoryLabel)
	var ids []string
	for _, ref := range refs {
		if name := strings.TrimPrefix(ref.Name, inventory.NamePrefix); !strings.HasPrefix(name, ReleasePrefix) {
			ids = append(ids, ref.Namespace+"/"+name)
		}
	}
	return ids, err
}

// Key is the name by which a run knows the bundle in a namespace.
func Key(namespace, name string) string { return inventory.RefOf(namespace, name).Key() }
