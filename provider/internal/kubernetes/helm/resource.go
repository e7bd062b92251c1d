// Package helm is ensure_helm_release: a bundle whose members come from a chart.
package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/hashicorp/go-cty/cty"
	"k8s.io/apimachinery/pkg/util/validation"

	"terraform-provider-ensure/backends/kubernetes/chart"
	"terraform-provider-ensure/backends/kubernetes/release"
	"terraform-provider-ensure/provider/internal/attr"
	"terraform-provider-ensure/provider/internal/kubernetes/bundle"
	"terraform-provider-ensure/provider/internal/kubernetes/common"
	"terraform-provider-ensure/provider/internal/lifecycle"
	"terraform-provider-ensure/provider/internal/report"
)

// Register returns ensure_helm_release.
func Register() *lifecycle.Registration {
	def := bundle.Define(&source{})
	def.Name = "ensure_helm_release"
	def.Description = "Installs, upgrades and removes a Helm chart, with a plan for each of its objects. " +
		"A release that Helm installed is adopted, and given back on destroy."
	for _, name := range []string{"allow_empty", "helm_release", "kustomize", "wait_for_rollout"} {
		delete(def.Schema, name)
	}
	for name, description := range sharedDescriptions {
		def.Schema[name].Description = description
	}
	maps.Copy(def.Schema, attributes())
	def.Addressing, def.Conceal, def.WriteOnly = addressing(def.Addressing), conceal, []string{"set_wo"}
	def.Plan, def.Advise = planNotes(def.Plan), adviseOnTimeout(def.Advise)
	def.Create, def.Update, def.Delete = withTimeout(def.Create), withTimeout(def.Update), withTimeout(def.Delete)
	def.Timeout = 0
	return def.Register()
}

type step = func(context.Context, *lifecycle.Call) error

func withTimeout(run step) step {
	return func(ctx context.Context, call *lifecycle.Call) error {
		ctx, cancel := context.WithTimeout(ctx, time.Duration(cmp.Or(attr.Get[int](call, "timeout"), defaultTimeout))*time.Second)
		defer cancel()
		return run(ctx, call)
	}
}

func adviseOnTimeout(shared func(error) report.Advice) func(error) report.Advice {
	return func(err error) report.Advice {
		advice := shared(err)
		if advice.Text == "" && errors.Is(err, context.DeadlineExceeded) {
			return report.Advice{Text: "To wait longer, raise timeout.", Path: cty.GetAttrPath("timeout")}
		}
		return advice
	}
}

// planNotes leaves the notes to apply, since a preview has placeholders in them.
func planNotes(shared func(context.Context, lifecycle.Plan) error) func(context.Context, lifecycle.Plan) error {
	return func(ctx context.Context, p lifecycle.Plan) error {
		if err := shared(ctx, p); err != nil || p.NewValueKnown("record") {
			return err
		}
		return p.SetNewComputed("notes")
	}
}

// addressing is a bundle's, for the names that Helm allows.
func addressing(a lifecycle.Addressing) lifecycle.Addressing {
	a.Identity["namespace"].Description = "The release's namespace. Defaults to `default`."
	a.Identity["name"].Description = "The release's name."
	a.Parse = parseID
	a.Moves = map[string]func([]byte) (string, error){"helm_release": func(state []byte) (string, error) {
		var old struct{ Name, Namespace string }
		err := json.Unmarshal(state, &old)
		return cmp.Or(old.Namespace, "default") + "/" + old.Name, err
	}}
	a.List = func(ctx context.Context, s *lifecycle.Session, filters cty.Value) ([]string, error) {
		client, err := common.Client(s)
		if err != nil {
			return nil, err
		}
		return release.List(ctx, client.API, attr.StringAt(filters, "namespace"))
	}
	return a
}

func parseID(id string) (lifecycle.Address, error) {
	namespace, name, _ := strings.Cut(id, "/")
	if len(validation.IsDNS1123Label(namespace)) > 0 || chart.CheckName(name) != nil {
		return lifecycle.Address{}, fmt.Errorf("%q is not a release's ID: write namespace/name, such as monitoring/grafana", id)
	}
	return lifecycle.Address{
		ID:         id,
		Identity:   map[string]string{"namespace": namespace, "name": name},
		Attributes: map[string]any{"namespace": namespace, "name": name},
	}, nil
}
