package helm_test

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-ensure/backends/kubernetes/bundle/internal/helm"
)

// candidate reads "Kind/name phases weight policy", of which the last two are optional.
func candidate(text string, notes map[string]string) helm.Candidate {
	fields := append(strings.Fields(text), "", "")
	kind, name, _ := strings.Cut(fields[0], "/")
	apiVersion := map[string]string{"Job": "batch/v1", "RoleBinding": "rbac.authorization.k8s.io/v1", "Widget": "example.com/v1"}[kind]
	if apiVersion == "" {
		apiVersion = "v1"
	}
	hook := helm.HookOf(map[string]any{"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": name, "annotations": map[string]any{
		"helm.sh/hook": fields[1], "helm.sh/hook-weight": fields[2], "helm.sh/hook-delete-policy": fields[3],
	}}})
	return helm.Candidate{Hook: hook, Key: fields[0], Run: "run", LastRun: notes[fields[0]]}
}

func TestSchedule(t *testing.T) {
	withAccount := []string{"ServiceAccount/a pre-upgrade,post-upgrade 0 hook-succeeded", "Secret/b pre-upgrade", "Job/c pre-upgrade,post-upgrade"}
	for _, test := range []struct {
		name  string
		event helm.Event
		hooks []string
		notes map[string]string
		want  string // A step that is not needed is in brackets.
	}{
		{name: "no event", hooks: []string{"Job/a pre-install,pre-upgrade"}},
		{name: "other events", event: helm.Upgrade, hooks: []string{"Job/a pre-install,test,pre-rollback,post-delete"}},
		{
			name: "weight before kind", event: helm.Install, hooks: []string{"Job/a pre-install", "Secret/b pre-install 10", "Widget/z PRE-INSTALL -5", "Pod/c pre-install 9"},
			want: "Widget/z due, Job/a due, Pod/c due, Secret/b due",
		},
		{
			name: "name, and then kind", event: helm.Install, hooks: []string{"Secret/b pre-install", "Job/a pre-install x", "RoleBinding/a pre-install", "ServiceAccount/a pre-install"},
			want: "ServiceAccount/a due, RoleBinding/a due, Job/a due, Secret/b due",
		},
		{
			name: "kinds as Helm orders them", event: helm.Install, hooks: []string{"Job/a pre-install", "Service/a pre-install", "ConfigMap/a pre-install", "Secret/a pre-install"},
			want: "Secret/a due, ConfigMap/a due, Service/a due, Job/a due",
		},
		{
			name: "phase before weight", event: helm.Delete, hooks: []string{"Job/a post-delete -1", "Job/b post-delete,pre-delete"},
			want: "Job/b due, Job/a due, Job/b due",
		},
		{
			name: "the note of other content", event: helm.Upgrade, hooks: []string{"Job/a pre-upgrade", "Job/b pre-upgrade"},
			notes: map[string]string{"Job/a": "older", "Job/b": "older started"}, want: "Job/a due, Job/b due",
		},
		{
			name: "a failed Job gets its account again", event: helm.Upgrade, hooks: withAccount,
			notes: map[string]string{"ServiceAccount/a": "run", "Secret/b": "run", "Job/c": "run failed"},
			want:  "ServiceAccount/a done, Secret/b done, Job/c failed, ServiceAccount/a due, Job/c due",
		},
		{
			name: "a finished phase writes only what stays", event: helm.Upgrade, hooks: withAccount,
			notes: map[string]string{"ServiceAccount/a": "run", "Secret/b": "run", "Job/c": "run"},
			want:  "[ServiceAccount/a done], Secret/b done, [Job/c done], ServiceAccount/a due, Job/c due",
		},
		{
			name: "killed in the second phase", event: helm.Upgrade, hooks: withAccount,
			notes: map[string]string{"ServiceAccount/a": "run/2", "Secret/b": "run", "Job/c": "run/2 started"},
			want:  "[ServiceAccount/a passed], Secret/b done, [Job/c passed], ServiceAccount/a done, Job/c started",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			var candidates []helm.Candidate
			for _, text := range test.hooks {
				candidates = append(candidates, candidate(text, test.notes))
			}
			var got []string
			for _, step := range helm.Schedule(test.event, candidates) {
				format := map[bool]string{true: "%s %s", false: "[%s %s]"}[step.Needed]
				got = append(got, fmt.Sprintf(format, candidates[step.Candidate].Key, step.Status))
			}
			if strings.Join(got, ", ") != test.want {
				t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), test.want)
			}
		})
	}
}

func TestANoteGivesItsStatusBack(t *testing.T) {
	c := candidate("Job/a pre-install,post-install", nil)
	for i, step := range helm.Schedule(helm.Install, []helm.Candidate{c}) {
		for _, status := range []helm.Status{helm.Started, helm.GivenUp, helm.Done} {
			c.LastRun = step.Progress(status)
			if got := helm.Schedule(helm.Install, []helm.Candidate{c})[i].Status; got != status {
				t.Errorf("the note %q gives %s, want %s", c.LastRun, got, status)
			}
		}
	}
}
