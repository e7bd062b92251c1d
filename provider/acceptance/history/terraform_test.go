package history_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-ensure/provider"
)

// This file stands in for Terraform's core. It knows nothing of Kubernetes.

// arguments are what a block sets.
type arguments = map[string]tftypes.Value

func text(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }

// address is "type.name".
type address string

func (a address) typeName() string {
	name, _, _ := strings.Cut(string(a), ".")
	return name
}

// instance is a resource in a state. It is never changed, so a state can be copied.
type instance struct {
	value    tftypes.Value
	private  []byte
	identity *tfprotov5.ResourceIdentityData
	tainted  bool
}

func (i instance) attribute(name string) (s string) {
	_ = attributes(i.value)[name].As(&s) // Null is "".
	return s
}

// forecast returns the action that a planned bundle's changes give for a member, or "".
func (i instance) forecast(key string) (action string) {
	var changes map[string]tftypes.Value
	if attributes(i.value)["changes"].As(&changes) == nil && changes[key].Type() != nil {
		_ = changes[key].As(&action) // It is a known string.
	}
	action, _, _ = strings.Cut(action, "\n")
	return action
}

type state map[address]instance

type action string

const (
	create  action = "create"
	update  action = "update"
	replace action = "replace"
	destroy action = "destroy"
)

// change is what a plan does to one resource.
type change struct {
	action   action
	prior    instance
	planned  instance
	warnings []string
}

var schemas = sync.OnceValue(func() *tfprotov5.GetProviderSchemaResponse {
	return answer(provider.New("test").GetProviderSchema(context.Background(), &tfprotov5.GetProviderSchemaRequest{}))
})

// answer is for errors of the protocol itself, which no history may cause.
func answer[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func attributes(v tftypes.Value) (all map[string]tftypes.Value) {
	if err := v.As(&all); err != nil {
		panic(err)
	}
	return maps.Clone(all)
}

func configOf(block *tfprotov5.SchemaBlock, set arguments) tftypes.Value {
	all := arguments{}
	for _, a := range block.Attributes {
		all[a.Name] = tftypes.NewValue(a.ValueType(), nil)
	}
	for _, b := range block.BlockTypes {
		all[b.TypeName] = tftypes.NewValue(b.ValueType(), nil)
		if b.Nesting != tfprotov5.SchemaNestedBlockNestingModeSingle {
			all[b.TypeName] = tftypes.NewValue(b.ValueType(), []tftypes.Value{})
		}
	}
	maps.Copy(all, set)
	return tftypes.NewValue(block.ValueType(), all)
}

func blockOf(a address) *tfprotov5.SchemaBlock { return schemas().ResourceSchemas[a.typeName()].Block }
func null(a address) tftypes.Value             { return tftypes.NewValue(blockOf(a).ValueType(), nil) }

func encode(v tftypes.Value) *tfprotov5.DynamicValue {
	return new(answer(tfprotov5.NewDynamicValue(v.Type(), v)))
}

func decode(a address, v *tfprotov5.DynamicValue) tftypes.Value {
	if v == nil {
		return null(a)
	}
	return answer(v.Unmarshal(blockOf(a).ValueType()))
}

func split(diagnostics []*tfprotov5.Diagnostic) (warnings []string, err error) {
	for _, d := range diagnostics {
		if d.Severity == tfprotov5.DiagnosticSeverityError {
			err = errors.Join(err, errors.New(d.Summary+": "+d.Detail))
		} else {
			warnings = append(warnings, d.Summary+"\n"+d.Detail)
		}
	}
	return warnings, err
}

// process is the provider for one plan, one apply or one import.
type process struct{ tfprotov5.ProviderServer }

func startProvider(ctx context.Context, host, owner string) process {
	p, block := process{provider.New("test")}, schemas().Provider.Block
	connection := block.BlockTypes[slices.IndexFunc(block.BlockTypes, func(b *tfprotov5.SchemaNestedBlock) bool { return b.TypeName == "kubernetes" })]
	set := arguments{"kubernetes": tftypes.NewValue(connection.ValueType(), []tftypes.Value{configOf(connection.Block, arguments{"host": text(host)})})}
	if owner != "" {
		set["owner"] = text(owner)
	}
	configured := answer(p.ConfigureProvider(ctx, &tfprotov5.ConfigureProviderRequest{TerraformVersion: "1.15.5", Config: encode(configOf(block, set))}))
	answer(split(configured.Diagnostics))
	return p
}

func (p process) read(ctx context.Context, a address, i instance) (instance, error) {
	read := answer(p.ReadResource(ctx, &tfprotov5.ReadResourceRequest{
		TypeName: a.typeName(), CurrentState: encode(i.value), Private: i.private, CurrentIdentity: i.identity,
	}))
	_, err := split(read.Diagnostics)
	return instance{decode(a, read.NewState), read.Private, read.NewIdentity, i.tainted}, err
}

func (p process) importResource(ctx context.Context, a address, id string) (instance, error) {
	imported := answer(p.ImportResourceState(ctx, &tfprotov5.ImportResourceStateRequest{TypeName: a.typeName(), ID: id}))
	if _, err := split(imported.Diagnostics); err != nil {
		return instance{}, err
	}
	only := imported.ImportedResources[0]
	i, err := p.read(ctx, a, instance{value: decode(a, only.State), private: only.Private, identity: only.Identity})
	if err == nil && i.value.IsNull() {
		err = errors.New("it does not exist")
	}
	return i, err
}

// plan refreshes and plans one resource. A nil block has left the configuration. The
// change has no action if there is nothing to do.
func (p process) plan(ctx context.Context, a address, refreshed state, block arguments) (change, error) {
	if prior, ok := refreshed[a]; ok {
		read, err := p.read(ctx, a, prior)
		if err != nil {
			return change{}, err
		}
		if refreshed[a] = read; read.value.IsNull() {
			delete(refreshed, a)
		}
	}
	return p.planChange(ctx, a, refreshed, block)
}

func (p process) planChange(ctx context.Context, a address, s state, block arguments) (change, error) {
	prior, exists := s[a]
	c, none := change{prior: prior}, instance{value: null(a)}
	if block == nil && !exists {
		return c, nil
	}
	if block == nil {
		c.action = destroy
		_, err := p.ask(ctx, a, prior, null(a), &c)
		return c, err
	}
	config := configOf(blockOf(a), block)
	validated := answer(p.ValidateResourceTypeConfig(ctx, &tfprotov5.ValidateResourceTypeConfigRequest{TypeName: a.typeName(), Config: encode(config)}))
	if _, err := split(validated.Diagnostics); err != nil {
		return c, err
	}
	if !exists || prior.tainted { // The provider is told nothing of a tainted instance.
		if c.action = create; exists {
			c.action = replace
		}
		_, err := p.ask(ctx, a, none, config, &c)
		return c, err
	}
	replaces, err := p.ask(ctx, a, prior, config, &c)
	switch {
	case err != nil:
	case replaces:
		c.action, none.private = replace, c.planned.private
		_, err = p.ask(ctx, a, none, config, &c)
	case !c.planned.value.Equal(prior.value):
		c.action = update
	}
	return c, err
}

// ask makes one PlanResourceChange call, and puts the answer in c.
func (p process) ask(ctx context.Context, a address, prior instance, config tftypes.Value, c *change) (replaces bool, err error) {
	proposed := config
	if !config.IsNull() && !prior.value.IsNull() {
		merged, before := attributes(config), attributes(prior.value)
		for _, attribute := range blockOf(a).Attributes {
			if attribute.Computed && merged[attribute.Name].IsNull() {
				merged[attribute.Name] = before[attribute.Name]
			}
		}
		proposed = tftypes.NewValue(config.Type(), merged)
	}
	planned := answer(p.PlanResourceChange(ctx, &tfprotov5.PlanResourceChangeRequest{
		TypeName: a.typeName(), Config: encode(config), ProposedNewState: encode(proposed),
		PriorState: encode(prior.value), PriorPrivate: prior.private, PriorIdentity: prior.identity,
	}))
	warnings, err := split(planned.Diagnostics)
	c.planned = instance{value: decode(a, planned.PlannedState), private: planned.PlannedPrivate, identity: planned.PlannedIdentity}
	c.warnings = append(c.warnings, warnings...)
	return len(planned.RequiresReplace) > 0, err
}

// applyDelete is a destroy, or the first half of a replacement. That half gets the
// private data of the create's plan.
func (p process) applyDelete(ctx context.Context, a address, s state, c change) error {
	return p.call(ctx, a, s, instance{value: null(a), private: c.planned.private}, null(a))
}

// errInconsistent is Terraform's "Provider produced inconsistent final plan".
var errInconsistent = errors.New("the plan at apply differs from the saved plan")

// applyWrite plans again, as Terraform does, and then creates or updates.
func (p process) applyWrite(ctx context.Context, a address, s state, saved change, block arguments) error {
	c, err := p.planChange(ctx, a, s, block)
	if err != nil || c.action == "" {
		return err
	}
	if c.action == replace {
		return fmt.Errorf("%w: it is a replacement", errInconsistent)
	}
	now := attributes(c.planned.value)
	for name, value := range attributes(saved.planned.value) {
		if value.IsFullyKnown() && !value.Equal(now[name]) {
			return fmt.Errorf("%w: %s was %s, and is %s", errInconsistent, name, value, now[name])
		}
	}
	return p.call(ctx, a, s, c.planned, configOf(blockOf(a), block))
}

// call makes one ApplyResourceChange call, and puts the answer in the state.
func (p process) call(ctx context.Context, a address, s state, planned instance, config tftypes.Value) error {
	prior, existed := s[a]
	if !existed {
		prior.value = null(a)
	}
	applied := answer(p.ApplyResourceChange(ctx, &tfprotov5.ApplyResourceChangeRequest{
		TypeName: a.typeName(), Config: encode(config), PriorState: encode(prior.value),
		PlannedState: encode(planned.value), PlannedPrivate: planned.private, PlannedIdentity: planned.identity,
	}))
	_, err := split(applied.Diagnostics)
	value := answer(tftypes.Transform(decode(a, applied.NewState), func(_ *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		if !v.IsKnown() {
			v = tftypes.NewValue(v.Type(), nil)
		}
		return v, nil
	}))
	switch {
	case !value.IsNull():
		s[a] = instance{value, applied.Private, applied.NewIdentity, prior.tainted || err != nil && !existed}
	case err == nil:
		delete(s, a)
	}
	return err
}
