package kubernetes

import (
	"terraform-provider-ensure/backends/kubernetes/internal/api"
	"terraform-provider-ensure/backends/kubernetes/internal/object"
)

// The public names of what the internal packages define.
type (
	// Config says how to reach a cluster.
	Config = api.Config
	// Exec is a command that prints credentials.
	Exec = api.Exec
	// Ref names an object.
	Ref = object.Ref
	// Path picks a part of an object, such as spec.containers[name=app].image.
	Path = object.Path
	// Unknown stands, in declared content, for a value that is not known until apply.
	Unknown = object.Unknown
	// InvalidError says that the server will not have the declared content.
	InvalidError = object.InvalidError
	// ImmutableError says that a declared field differs from the object's, and cannot change.
	ImmutableError = object.ImmutableError
	// RestartError refuses a write under [Desired.PreventRestart].
	RestartError = object.RestartError
)

// DefaultQPS is the limit on requests a second, unless [Config] sets one.
const DefaultQPS = api.DefaultQPS

// RefOf returns the name of an object's content.
func RefOf(content map[string]any) Ref { return object.RefOf(content) }

// ParsePath reads a [Path].
func ParsePath(text string) (Path, error) { return object.ParsePath(text) }
