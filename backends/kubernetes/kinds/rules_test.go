package kinds

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/object"
)

func at(apiVersion, kind, path string) *Rule {
	f := RulesOf(object.Ref{APIVersion: apiVersion, Kind: kind})
	for name := range strings.SplitSeq(path, ".") {
		f = f.Child(name)
	}
	return f
}

func TestOnlyAQuantityAtItsRealPathComparesAsOne(t *testing.T) {
	const limit = "spec.template.spec.containers.resources.limits.cpu"
	for _, c := range []struct {
		field *Rule
		a, b  any
		want  bool
	}{
		{at("apps/v1", "Deployment", limit), "1024Mi", "1Gi", true},
		{at("apps/v1", "Deployment", limit), 0.5, "500m", true},
		{at("apps/v1", "Deployment", limit), "0.10001", "101m", true},
		{at("apps/v1", "Deployment", limit), "1", "2", false},
		{at("apps/v1", "Deployment", limit), "4e81234567", "40e81234566", false},
		{at("apps/v1", "Deployment", limit), "1e-81234567", "1m", false},
		{at("apps/v1", "Deployment", limit), "4e81234567", "4e81234567", true},
		{at("batch/v1", "CronJob", "spec.jobTemplate."+limit), "1", "1000m", true},
		{at("v1", "LimitRange", "spec.limits.default.cpu"), "1.1", "1.10", true},
		{at("autoscaling/v2", "HorizontalPodAutoscaler", "spec.metrics.external.target.value"), int64(1), "1", true},
		{at("autoscaling/v2", "HorizontalPodAutoscaler", "spec.metrics.external.target.value"), "0.0001", "0.0009", false},
		{at("example.com/v1", "Deployment", limit), "1024Mi", "1Gi", false},
		{at("example.com/v1", "Widget", "spec.default.version"), "1.1", "1.10", false},
		{at("example.com/v1", "Widget", "spec.limits.rate"), 0.0001, 0.0009, false},
		{at("example.com/v1", "Widget", "spec.size"), int64(1), 1.0, true},
		{at("example.com/v1", "Widget", "spec.size"), int64(1), "1", false},
		{at("v1", "ConfigMap", "data.sizeLimit"), "1024Mi", "1Gi", false},
		{NoRule, object.Unknown{}, object.Unknown{}, false},
	} {
		if got := c.field.Equal(c.a, c.b); got != c.want {
			t.Errorf("%v and %v: equal is %t", c.a, c.b, got)
		}
	}
}

func TestSameAndCovers(t *testing.T) {
	ports := at("networking.k8s.io/v1", "NetworkPolicy", "spec.ingress")
	rule := func(fields value) []any { return []any{fields} }
	for name, c := range map[string]struct {
		field          *Rule
		declared, live any
		same, covers   bool
	}{
		"a known default": {ports, rule(value{"ports": rule(value{})}), rule(value{"ports": rule(value{"protocol": "TCP"})}), true, true},
		"another value":   {ports, rule(value{"ports": rule(value{})}), rule(value{"ports": rule(value{"protocol": "UDP"})}), false, true},
		"an added {}":     {ports, rule(value{}), rule(value{"namespaceSelector": value{}}), false, true},
		"an omitted zero": {NoRule, value{"tty": false}, value{}, false, true},
		"a stored zero":   {podSpec.Child("tolerations"), rule(value{"tolerationSeconds": int64(0)}), rule(value{}), false, false},
		"no order":        {unordered, []any{"a", "b"}, []any{"b", "a"}, true, true},
		"an order":        {at("example.com/v1", "Widget", "spec.values"), []any{"a", "b"}, []any{"b", "a"}, false, false},
	} {
		if same, covers := c.field.Same(c.declared, c.live), c.field.Covers(c.declared, c.live); same != c.same || covers != c.covers {
			t.Errorf("%s: same is %t, and covers is %t", name, same, covers)
		}
	}
}
