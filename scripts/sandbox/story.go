package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"terraform-provider-ensure/backends/ovh/ovhtest"
)

// step is what the demo's apply should do to one object.
type step struct{ object, action string }

var steps = []step{
	{"Deployment web", "adopted"},
	{"ConfigMap greeter", "adopted"},
	{"Deployment greeter", "created"},
	{"Service greeter", "created"},
	{"Deployment coredns", "patched"},
	{"vRack attachment shop", "adopted"},
	{"vRack attachment analytics", "created"},
	{"etcd backup before-upgrade", "created"},
}

// noContent is the content of an attachment or a backup.
const noContent = "exists"

// survey is what the backends hold at one moment.
type survey struct {
	objects map[string]string // The content of each object, by its name in a step.
	webPods string            // Their UIDs.
}

func (b *backends) survey(ctx context.Context) (survey, error) {
	s := survey{objects: map[string]string{}}
	for _, what := range []string{"deployments --all-namespaces", "configmaps,services --field-selector=metadata.name!=kube-root-ca.crt"} {
		text, err := b.kube.RunKubectl(ctx, "", strings.Fields("get --output=json --show-managed-fields "+what)...)
		if err != nil {
			return s, err
		}
		var list unstructured.UnstructuredList
		if err := list.UnmarshalJSON([]byte(text)); err != nil {
			return s, err
		}
		for _, o := range list.Items {
			s.objects[o.GetKind()+" "+o.GetName()] = contentOf(&o)
		}
	}
	for name, id := range map[string]string{"shop": shopProject, "analytics": analyticsProject} {
		if b.ovh.Holder(ovhtest.Project(id)) == ovhtest.VRack {
			s.objects["vRack attachment "+name] = noContent
		}
	}
	backups, err := b.rke1.Backups(ctx)
	if err != nil {
		return s, err
	}
	for name := range backups {
		s.objects["etcd backup "+name] = noContent
	}
	s.webPods, err = b.kube.RunKubectl(ctx, "", "get", "pods", "--selector=app=web", "--output=jsonpath={.items[*].metadata.uid}")
	return s, err
}

// contentOf leaves out the status and the server's counters. Of the field managers,
// it keeps only the names of the provider's own.
func contentOf(o *unstructured.Unstructured) string {
	var managers []string
	for _, entry := range o.GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "terraform-provider-ensure") {
			managers = append(managers, entry.Manager)
		}
	}
	for _, path := range [][]string{
		{"status"}, {"metadata", "managedFields"}, {"metadata", "resourceVersion"}, {"metadata", "generation"},
		{"metadata", "annotations", "deployment.kubernetes.io/revision"},
	} {
		unstructured.RemoveNestedField(o.Object, path...)
	}
	return fmt.Sprint(o.Object, managers)
}

// story is what the demo saw.
type story struct {
	before, applied, destroyed survey
	outputs                    map[string]string
}

// check returns an error unless apply took every step, and destroy undid them all.
func (s story) check() error {
	var problems []error
	for _, step := range steps {
		before, applied := s.before.objects[step.object], s.applied.objects[step.object]
		origin, hasOrigin := s.outputs["origin."+step.object]
		wrongStart := (before == "") != (step.action == "created")
		untouched := applied == "" || applied == before && before != noContent
		if wrongStart || untouched || hasOrigin && origin != step.action {
			problems = append(problems, fmt.Errorf("%s was not %s", step.object, step.action))
		}
	}
	for name, before := range s.before.objects {
		if after := s.destroyed.objects[name]; after != before {
			problems = append(problems, fmt.Errorf("%s is not as it was.\nBefore: %s\nAfter:  %s", name, before, after))
		}
	}
	for name := range s.destroyed.objects {
		if s.before.objects[name] == "" {
			problems = append(problems, fmt.Errorf("%s was left behind", name))
		}
	}
	if s.before.webPods == "" || s.destroyed.webPods != s.before.webPods {
		problems = append(problems, errors.New("the pods of web were replaced"))
	}
	return errors.Join(problems...)
}

// print summarizes a story that has passed its check.
func (s story) print() error {
	fmt.Print("\n==> What happened (OVHcloud, Rancher and the Kubernetes node were simulated)\n\n")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "OBJECT\tBEFORE\tAPPLY\tDESTROY")
	for _, step := range steps {
		before, after := "absent", "deleted"
		if s.destroyed.objects[step.object] != "" {
			before, after = "existed", "left in place, as it was"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", step.object, before, step.action, after)
	}
	fmt.Fprintln(table, "\nThe second plan was empty, and the pods of web never restarted.")
	fmt.Fprintln(table, "Each object that existed has its old content again, with no label or field manager of the provider.")
	fmt.Fprintln(table, releaseSummary)
	return table.Flush()
}
