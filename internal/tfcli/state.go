package tfcli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// State is the local state file, read without running the CLI.
type State struct {
	// Instances is keyed by address, as in `module.m.type.name["key"]`. A
	// deposed instance's ends in " (deposed <key>)".
	Instances map[string]Instance
	// Outputs is flattened as Instance.Attributes is.
	Outputs map[string]string
}

// Instance is one resource instance.
type Instance struct {
	// Attributes is flattened: "spec.0.replicas", "metadata.0.labels.app", and
	// "spec.#" for a list's length. Nulls are left out.
	Attributes map[string]string
	Identity   map[string]string
	Tainted    bool
}

type stateFile struct {
	Outputs   map[string]struct{ Value any }
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			Key                  json.RawMessage `json:"index_key"`
			Status, Deposed      string
			Attributes, Identity map[string]any
		}
	}
}

// ReadState reads terraform.tfstate. A missing or empty file is an empty state.
func (r *Runner) ReadState() (State, error) {
	state := State{Instances: map[string]Instance{}, Outputs: map[string]string{}}
	content, err := os.ReadFile(filepath.Join(r.Dir, "terraform.tfstate"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return State{}, err
	}
	if len(content) == 0 {
		return state, nil
	}
	var file stateFile
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if err := decoder.Decode(&file); err != nil {
		return State{}, fmt.Errorf("reading terraform.tfstate: %w", err)
	}
	for name, output := range file.Outputs {
		addLeaves(state.Outputs, name, output.Value)
	}
	for _, resource := range file.Resources {
		base := resource.Type + "." + resource.Name
		if resource.Mode == "data" {
			base = "data." + base
		}
		if resource.Module != "" {
			base = resource.Module + "." + base
		}
		for _, instance := range resource.Instances {
			address := base
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			if instance.Deposed != "" {
				address += " (deposed " + instance.Deposed + ")"
			}
			state.Instances[address] = Instance{leaves(instance.Attributes), leaves(instance.Identity), instance.Status == "tainted"}
		}
	}
	return state, nil
}

func leaves(object map[string]any) map[string]string {
	flat := map[string]string{}
	for name, value := range object {
		addLeaves(flat, name, value)
	}
	return flat
}

func addLeaves(flat map[string]string, path string, value any) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, element := range value {
			addLeaves(flat, path+"."+key, element)
		}
	case []any:
		flat[path+".#"] = strconv.Itoa(len(value))
		for i, element := range value {
			addLeaves(flat, path+"."+strconv.Itoa(i), element)
		}
	default:
		flat[path] = fmt.Sprint(value)
	}
}

// State reads the state file.
func (w *Workspace) State() State {
	w.t.Helper()
	state, err := w.ReadState()
	w.must(err)
	return state
}

// Addresses lists the instances in state, sorted.
func (w *Workspace) Addresses() []string {
	w.t.Helper()
	return slices.Sorted(maps.Keys(w.State().Instances))
}

// Has reports whether address is in state.
func (w *Workspace) Has(address string) bool {
	w.t.Helper()
	return slices.Contains(w.Addresses(), address)
}

// Instance returns an instance, which must be in state.
func (w *Workspace) Instance(address string) Instance {
	w.t.Helper()
	instance, ok := w.State().Instances[address]
	if !ok {
		w.t.Fatalf("%s is not in state, which has %q", address, w.Addresses())
	}
	return instance
}

// Attr returns one of Instance.Attributes; "" if it is null.
func (w *Workspace) Attr(address, path string) string {
	w.t.Helper()
	return w.Instance(address).Attributes[path]
}

// Tainted reports whether an instance, which must be in state, is tainted.
func (w *Workspace) Tainted(address string) bool {
	w.t.Helper()
	return w.Instance(address).Tainted
}

// ExpectAttr requires an attribute's value.
func (w *Workspace) ExpectAttr(address, path, want string) {
	w.t.Helper()
	if got := w.Attr(address, path); got != want {
		w.t.Fatalf("%s: %s is %q in state, want %q", address, path, got, want)
	}
}

// ExpectState requires exactly these instances; with none, an empty state.
func (w *Workspace) ExpectState(addresses ...string) {
	w.t.Helper()
	if got := w.Addresses(); !slices.Equal(got, slices.Sorted(slices.Values(addresses))) {
		w.t.Fatalf("state has %q, want %q", got, addresses)
	}
}
