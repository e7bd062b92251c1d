package bundle_test

import (
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
	"terraform-provider-ensure/backends/kubernetes/secret"
)

// applySensitive applies documents whose last one is sensitive at a path.
func (s *subject) applySensitive(path string, documents ...string) {
	s.t.Helper()
	s.declare(documents...)
	s.config.Documents[len(documents)-1].Sensitive = []object.Path{s.path(path)}
	result, err := s.bundle(s.config).Apply(s.t.Context(), bundle.Plan{})
	s.must(err)
	s.applied = s.config
	s.store(result.State)
}

func (s *subject) path(text string) object.Path {
	s.t.Helper()
	path, err := object.ParsePath(text)
	s.must(err)
	return path
}

func TestAJobWithASensitiveZeroRunsOnce(t *testing.T) {
	s := newSubject(t)
	s.applySensitive("spec.backoffLimit", job("once", "busybox"))
	s.kubectl("delete", "job", "once")
	s.expectNothingToDo()
	if !secret.IsSealed(s.state.Documents[0].Content) {
		t.Error("a refresh has put the value in the state")
	}
}

func TestSettingsFindAnItemWhoseKeyIsSensitive(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: [{name: web, port: 8123, targetPort: 80}]}}"
	t.Run("patch", func(t *testing.T) {
		s := newSubject(t)
		s.config.Members = []bundle.Settings{{Kind: "Service", Name: "web", Patch: "spec: {ports: [{port: 8123, targetPort: 81}]}"}}
		s.applySensitive("spec.ports", service)
		s.expectNothingToDo()
	})
	t.Run("create_only", func(t *testing.T) {
		s := newSubject(t)
		s.config.Members = []bundle.Settings{{Kind: "Service", Name: "web", CreateOnly: []object.Path{s.path("spec.ports[port=8123].targetPort")}}}
		s.applySensitive("spec.ports", service)
		s.kubectl("patch", "service", "web", "-p", `{"spec": {"ports": [{"port": 8123, "targetPort": 82}]}}`)
		s.expectNothingToDo()
	})
}

func TestAnAutoscalerFindsAWorkloadWhoseNameIsSensitive(t *testing.T) {
	s := newSubject(t)
	s.config.Wait = false
	s.applySensitive("spec.scaleTargetRef.name",
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: of-alice}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: nginx}]}}}}`,
		`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler},
		spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: of-alice}}}`)
	s.expectNothingToDo()
}

func TestASensitiveSelectorThatStaysForecastsNoReplacement(t *testing.T) {
	s := newSubject(t)
	s.config.Wait = false
	s.config.Members = []bundle.Settings{{Kind: "Deployment", Name: "web", IfImmutable: bundle.Replace}}
	web := func(image string) string {
		return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: alice}},
		template: {metadata: {labels: {app: alice}}, spec: {containers: [{name: web, image: ` + image + `}]}}}}`
	}
	s.applySensitive("spec", web("one"))
	s.declare(web("two"))
	diff, err := s.bundle(s.config).Diff(t.Context())
	s.must(err)
	f := diff.Forecasts[s.expand("apps/Deployment/$NS/web")]
	if len(f.Fields) != 1 || f.Reason != "" {
		t.Errorf("only the image changes, and the forecast is %+v", f)
	}
}
