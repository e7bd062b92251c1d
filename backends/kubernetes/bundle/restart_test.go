package bundle_test

import (
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle"
	"terraform-provider-ensure/backends/kubernetes/object"
)

func TestRestartOnChangeRunsAJobAgain(t *testing.T) {
	s := newSubject(t)
	reader := func(name string) string {
		return strings.Replace(job(name, "job:1"), "name: app,", "name: app, envFrom: [{configMapRef: {name: a}}],", 1)
	}
	template, _ := object.ParsePath("spec.template")
	s.config.RestartOnChange = true
	s.config.Members = []bundle.Settings{{Kind: "Job", Name: "once", CreateOnly: []object.Path{template}}}
	s.apply(configMap("a", "key: old"), reader("again"), reader("once"))

	edited := []string{configMap("a", "key: new"), reader("again"), reader("once")}
	s.expectSteps(s.plan(edited...), "change a", "replace again")
	s.apply(edited...)
}
