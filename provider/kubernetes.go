package provider

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"terraform-provider-ensure/backends/adopt"
	"terraform-provider-ensure/backends/kubernetes"
	"terraform-provider-ensure/backends/wait"
)

const defaultGrace = 60 * time.Second

// kubernetesForm is how one of the Kubernetes resources spells an object. All
// else that they do is the same, and is here.
type kubernetesForm struct {
	// attribute holds the content, and is where errors in it point.
	attribute string
	// content returns the object that a raw state or plan declares, with
	// kubernetes.Unknown for what is unknown, or errUnknown if its name is.
	content func(resource cty.Value, op operation) (map[string]any, error)
	// show puts content that was found on the server in the resource's attributes.
	show func(d *schema.ResourceData, content map[string]any) error
	// outputs sets the resource's own computed attributes.
	outputs func(d *schema.ResourceData, live kubernetes.Live) error
	// customize adjusts the plan of an existing resource. It says whether that is
	// now a replacement under another name.
	customize func(ctx context.Context, p planning) (renamed bool, err error)
	// line, if set, returns the line on which a raw plan declares a field, or 0.
	line func(resource cty.Value, path string) int
	// writers names, for the moved block in a warning, other providers' types.
	writers map[kubernetes.Writer]string
}

// complete adds to a resource type what the Kubernetes resources share.
func (f kubernetesForm) complete(rt resourceType[kubernetes.Live]) *resourceType[kubernetes.Live] {
	maps.Copy(rt.schema, kubernetesAttributes())
	rt.timeout, rt.traits = 10*time.Minute, adopt.Traits{RecordUnready: true}
	rt.bind, rt.save, rt.advise = f.bind, f.save, f.advise
	plan := kubernetesPlan{kubernetesForm: f, typeName: rt.name, id: rt.id}
	rt.customize, rt.foresee = plan.adjust, plan.foresee
	return &rt
}

func kubernetesAttributes() map[string]*schema.Schema {
	return map[string]*schema.Schema{
		"create_only": {
			Type: schema.TypeList, Optional: true, Elem: &schema.Schema{Type: schema.TypeString, ValidateFunc: validatePath},
			Description: "API paths, such as `spec.template.spec.containers[name=app].image`, that are written only " +
				"where the live object has no value yet. Unlike `ignore_changes`, this holds at adoption too.",
		},
		"prune_on_adopt": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether adoption, or the first apply after an import, removes what the previous deployer set " +
				"and the configuration does not mention. By default that is kept.",
		},
		"prevent_restart": {
			Type: schema.TypeBool, Optional: true,
			Description: "Whether to refuse an adoption, update or replacement that would restart running pods. " +
				"It cannot see that a resource is tainted.",
		},
		"wait_for_rollout": {
			Type: schema.TypeBool, Optional: true, Default: true,
			Description: "Whether apply waits until the object is ready. Defaults to `true`.",
		},
		"backoff_grace": {
			Type: schema.TypeString, Optional: true, ValidateFunc: validateDuration,
			Description: "How long a pod may back off (a failed pull, a crash, a full quota) before the wait fails. Defaults to `60s`.",
		},
		"ready": {
			Type: schema.TypeBool, Computed: true,
			Description: "Whether the object has been seen ready since its last change. Until then, each apply waits again.",
		},
		"server_adjustments": {
			Type: schema.TypeMap, Computed: true, Elem: &schema.Schema{Type: schema.TypeString},
			Description: "The declared fields that the server did not store as they were sent, and which are therefore " +
				"not drift: `absent`, or a digest of the value that it stored instead.",
		},
	}
}

func validatePath(value any, _ string) ([]string, []error) {
	text, _ := value.(string)
	if _, err := kubernetes.ParsePath(text); err != nil {
		return nil, []error{err}
	}
	return nil, nil
}

func validateDuration(value any, key string) ([]string, []error) {
	text, _ := value.(string)
	if d, err := time.ParseDuration(text); err != nil || d < 0 {
		return nil, []error{fmt.Errorf("%s is %q, not a duration such as \"90s\" or \"5m\"", key, text)}
	}
	return nil, nil
}

// createOnlyPaths reads create_only from a raw state or plan.
func createOnlyPaths(resource cty.Value) ([]kubernetes.Path, error) {
	list := attributeAt(resource, "create_only")
	if !list.IsWhollyKnown() {
		return nil, fmt.Errorf("create_only is %w", errUnknown)
	}
	var paths []kubernetes.Path
	for _, element := range elementsOf(list) {
		path, err := kubernetes.ParsePath(knownString(element))
		if err != nil {
			return nil, &problem{err, advice{"Mend the path.", cty.GetAttrPath("create_only")}}
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// desired reads what a resource wants: its plan or, where there is none, its state.
func (f kubernetesForm) desired(ctx context.Context, d values, op operation) (kubernetes.Desired, error) {
	resource := d.GetRawPlan()
	if op == opRead || op == opDelete {
		resource = d.GetRawState()
	}
	want := kubernetes.Desired{
		Adjustments:    stringMap(getPrior[map[string]any](d, "server_adjustments")),
		Prune:          get[bool](d, "prune_on_adopt"),
		PreventRestart: get[bool](d, "prevent_restart"),
		Wait:           get[bool](d, "wait_for_rollout"),
		WaitFor:        get[string](d, "wait_for"),
		Grace:          defaultGrace,
		Hurried:        op != opRead && op != opDelete,
		Warn:           func(summary, detail string) { warn(ctx, summary, detail) },
	}
	if f.line != nil {
		want.Line = func(path string) int { return f.line(resource, path) }
	}
	want.WasReady = getPrior[bool](d, "ready") && getPrior[string](d, "wait_for") == want.WaitFor
	if grace, err := time.ParseDuration(get[string](d, "backoff_grace")); err == nil {
		want.Grace = grace
	}
	var err error
	if want.Content, err = f.content(resource, op); err != nil {
		return want, err
	}
	if want.CreateOnly, err = createOnlyPaths(resource); err != nil {
		return want, err
	}
	if op == opRead || op == opDelete {
		return want, nil
	}
	if err := kubernetes.CheckCreateOnly(want.Content, want.CreateOnly); err != nil {
		return want, &problem{err, advice{
			"Spell it as the API does (containers, not container), and declare a value there.", cty.GetAttrPath("create_only"),
		}}
	}
	// Until its first apply, an import's state is the whole object, not a declaration.
	if priorOf(d).record.Claim != "" {
		if want.Prior, err = f.content(d.GetRawState(), opRead); err == nil {
			want.PriorCreateOnly, err = createOnlyPaths(d.GetRawState())
		}
	}
	return want, err
}

func (f kubernetesForm) bind(ctx context.Context, s *session, d values, op operation) (adopt.Backend[kubernetes.Live], error) {
	want, err := f.desired(ctx, d, op)
	if err != nil {
		return nil, err
	}
	return kubernetesTarget(ctx, s, want, op)
}

func kubernetesTarget(ctx context.Context, s *session, want kubernetes.Desired, op operation) (*kubernetes.Target, error) {
	if err := kubernetes.RefOf(want.Content).Validate(); err != nil {
		return nil, &problem{err: err, advice: advice{text: "Mend the name."}}
	}
	client, err := s.kubernetes()
	if err != nil {
		return nil, err
	}
	patience := time.Minute
	if op == opPlan {
		patience = forecastPatience
	}
	return wait.Retry(ctx, patience, func(ctx context.Context) (*kubernetes.Target, error) { return client.Target(ctx, want) })
}

func (f kubernetesForm) save(_ context.Context, d *schema.ResourceData, live kubernetes.Live, op operation) error {
	ready := live.Ready
	var err error
	switch {
	case op != opRead:
		err = d.Set("server_adjustments", map[string]string(live.Adjustments()))
	case priorOf(d).record.Claim == "":
		err = errors.Join(f.show(d, live.Declaration()), d.Set("server_adjustments", map[string]string{}))
	default:
		drift := live.Drift()
		if drift.Changed {
			err = f.show(d, drift.Content)
		}
		// Pods that fall ill later are no diff. But if a killed run wrote a change,
		// nobody has seen that one roll out.
		ready = ready || get[bool](d, "ready") && !drift.ByProvider
	}
	return errors.Join(err, d.Set("ready", ready), f.outputs(d, live))
}

func (f kubernetesForm) advise(err error) advice {
	content := cty.GetAttrPath(f.attribute)
	if invalid, ok := errors.AsType[*kubernetes.InvalidError](err); ok {
		if invalid.Partial {
			return advice{"Declare what is missing or, if the object should exist, check its name and namespace.", content}
		}
		return advice{"Nothing was changed. Mend the configuration.", content}
	}
	if _, ok := errors.AsType[*kubernetes.ImmutableError](err); ok {
		return advice{"Nothing was changed. Declare the live value, or give the object another name.", content}
	}
	if _, ok := errors.AsType[*kubernetes.RestartError](err); ok {
		return advice{"Nothing was changed. Declare the live values, list those fields in create_only, " +
			"or unset prevent_restart.", cty.GetAttrPath("prevent_restart")}
	}
	if _, ok := errors.AsType[*kubernetes.NotReadyError](err); ok && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		return advice{text: "Mend the cause and apply again. No apply succeeds until the object is ready, " +
			"unless wait_for_rollout is false."}
	}
	return advice{}
}
