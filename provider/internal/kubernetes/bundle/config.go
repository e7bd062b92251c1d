package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/secret"
	"terraform-provider-ensure/backends/kubernetes/text"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
)

// open reads a bundle from its raw state and from what is wanted: a raw configuration,
// or that same state. It sets no client.
func (r *resource) open(ctx context.Context, s *lifecycle.Session, state, wanted cty.Value) (bundle.Bundle, error) {
	b := bundle.Bundle{
		Ledger: s.Ledger(), Name: stringAt(wanted, "name"), Namespace: namespaceOf(wanted),
		Warn: limitedWarnings(ctx, r.subjectOf(wanted)),
		Log:  func(line string) { tflog.Info(ctx, r.subjectOf(wanted)+": "+line) },
	}
	var err error
	stored := stringAt(state, "content")
	b.Config, err = r.config(s, wanted, stored)
	if err != nil || state.IsNull() {
		return b, err
	}
	b.Applied, err = r.config(s, state, stored)
	if err != nil {
		return b, fmt.Errorf("reading the content in the state: %v", err) //nolint:errorlint // It is no mistake in the configuration.
	}
	b.State.Imported = stringAt(state, "claim") == ""
	if record := stringAt(state, "record"); record != "" && unpackRecord(record, &b.State) != nil {
		return b, errors.New("the attribute record in the state is damaged: remove the resource from the state, and import it")
	}
	return b, nil
}

// config reads a raw configuration or state. Stored is the state's content, which
// ignore_changes also puts in the configuration.
func (r *resource) config(s *lifecycle.Session, v cty.Value, stored string) (bundle.Config, error) {
	c := bundle.Config{
		Policy: adopt.Policy{
			Owner:     s.Defaults.Owner,
			IfExists:  cmp.Or(adopt.IfExists(stringAt(v, "if_exists")), s.Defaults.IfExists),
			OnDestroy: cmp.Or(adopt.OnDestroy(stringAt(v, "on_destroy")), s.Defaults.OnDestroy),
		},
		Prune:       cmp.Or(bundle.Prune(stringAt(v, "prune")), bundle.PruneCreated),
		HelmRelease: stringAt(v, "helm_release"),
		AllowEmpty:  boolAt(v, "allow_empty", false), PreventRestart: boolAt(v, "prevent_restart", false),
		Wait: boolAt(v, "wait_for_rollout", true), ShowValues: common.ShowsValues(s, v),
		CreateNamespace: boolAt(v, "create_namespace", false), Atomic: boolAt(v, "atomic", false),
		RestartOnChange: boolAt(v, "restart_on_change", false),
	}
	if grace, err := time.ParseDuration(stringAt(v, "backoff_grace")); err == nil { // It is valid, or unset.
		c.Grace = &grace
	}
	for i, block := range attr.Elements(v.GetAttr("member")) {
		settings, err := settingsOf(block)
		if err != nil {
			return c, &bundle.ConfigError{Err: err, Settings: i}
		}
		c.Members = append(c.Members, settings)
	}
	if c.KeepDocuments = secret.IsDigest(stored) && stringAt(v, "content") == stored; c.KeepDocuments {
		return c, nil
	}
	var err error
	c.Documents, err = r.contents.parse(stringAt(v, "content"))
	if err != nil {
		return c, &bundle.ConfigError{Err: err, Settings: -1}
	}
	return c, nil
}

func settingsOf(block cty.Value) (bundle.Settings, error) {
	settings := bundle.Settings{
		Kind: stringAt(block, "kind"), Name: stringAt(block, "name"), Namespace: stringAt(block, "namespace"),
		Patch:       stringAt(block, "patch"),
		OnDestroy:   adopt.OnDestroy(stringAt(block, "on_destroy")),
		IfImmutable: bundle.IfImmutable(stringAt(block, "if_immutable")),
		WaitFor:     stringAt(block, "wait_for"), WaitForFields: common.FieldsToWaitFor(block),
	}
	if wait := block.GetAttr("wait_for_rollout"); !wait.IsNull() {
		settings.Wait = new(wait.True())
	}
	var err error
	settings.CreateOnly, err = common.CreateOnlyPaths(block)
	return settings, err
}

func stringAt(v cty.Value, name string) string { return attr.KnownString(argument(v, name)) }

func boolAt(v cty.Value, name string, fallback bool) bool {
	if value := argument(v, name); !value.IsNull() {
		return value.True()
	}
	return fallback
}

func namespaceOf(v cty.Value) string { return cmp.Or(stringAt(v, "namespace"), "default") }

func idOf(v cty.Value) string { return namespaceOf(v) + "/" + stringAt(v, "name") }

func isNamed(v cty.Value) bool { return stringAt(v, "name") != "" && attr.At(v, "namespace").IsKnown() }

func (r *resource) keyOf(v cty.Value) string {
	if !isNamed(v) {
		return ""
	}
	if r.source != nil {
		return r.source.Key(namespaceOf(v), stringAt(v, "name"))
	}
	return bundle.Key(namespaceOf(v), stringAt(v, "name"))
}

func (r *resource) subjectOf(v cty.Value) string {
	noun := "bundle"
	if r.source != nil {
		noun = r.source.Noun()
	}
	if !isNamed(v) {
		return "a " + noun
	}
	return noun + " " + idOf(v)
}

// save puts a bundle's state in the resource's attributes.
func save(d *schema.ResourceData, id string, state bundle.State) error {
	record, err := packRecord(state)
	objects := make(map[string]string, len(state.Members))
	for key, m := range state.Members {
		objects[key] = entry(m.Revision, m.Drift)
	}
	return errors.Join(err, addressing().SetID(d, id),
		attr.SetAll(d, map[string]any{"record": record, "objects": objects, "changes": map[string]string{}, "plan_digest": "", "claim": state.Claim}))
}

// entry is a value of objects. It is a count and not a digest, from which a short
// password could be guessed.
func entry(revision int, drift bundle.Drift) string {
	if drift == "" {
		return fmt.Sprintf("revision %d", revision)
	}
	return fmt.Sprintf("revision %d, %s", revision, drift)
}

// contentCache lets the steps of one run share one reading of a text.
type contentCache struct {
	mu     sync.Mutex
	parsed map[string]func() ([]bundle.Document, error)
	bytes  int
}

func (c *contentCache) parse(content string) ([]bundle.Document, error) {
	const maxBytes = 64 << 20
	c.mu.Lock()
	parsed := c.parsed[content]
	if parsed == nil {
		c.bytes += len(content)
		if c.parsed == nil || c.bytes > maxBytes {
			c.parsed, c.bytes = map[string]func() ([]bundle.Document, error){}, len(content)
		}
		parsed = sync.OnceValues(func() ([]bundle.Document, error) { return split(content) })
		c.parsed[content] = parsed
	}
	c.mu.Unlock()
	return parsed()
}

func split(content string) ([]bundle.Document, error) {
	const noNamespace = "-" // The bundle finds the duplicates that depend on its namespace.
	found, err := text.Split(content, noNamespace)
	documents := make([]bundle.Document, len(found))
	for i, d := range found {
		documents[i] = bundle.Document{Content: d.Content, Line: d.Line}
	}
	return documents, err
}
