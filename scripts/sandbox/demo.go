package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"terraform-provider-ensure/backends/ovh/ovhtest"
	"terraform-provider-ensure/internal/proc"
	"terraform-provider-ensure/internal/tfcli"
)

// objects are the keys of the quickstart's output "origin".
var objects = []string{"Deployment web", "Deployment worker", "vRack attachment shop", "vRack attachment analytics", "etcd backup before-upgrade"}

// demo runs the quickstart. Its summary is what the backends themselves say at
// each stage, and it fails if that is not what adoption promises.
func demo(ctx context.Context, b *backends, cli *tfcli.Runner, example string) error {
	if err := errors.Join(cli.Configure(tfcli.Env(b.env()...)), tfcli.CopyModule(cli.Dir, example)); err != nil {
		return err
	}
	var s story
	var err error
	if s.before, err = b.survey(ctx); err != nil {
		return err
	}
	if err := show(ctx, cli, "init", "plan -out=tfplan", "apply tfplan", "plan -detailed-exitcode"); err != nil {
		return err
	}
	state, err := cli.ReadState()
	if err != nil {
		return err
	}
	s.outputs = state.Outputs
	if s.applied, err = b.survey(ctx); err != nil {
		return err
	}
	if err := show(ctx, cli, "destroy -auto-approve"); err != nil {
		return err
	}
	if s.destroyed, err = b.survey(ctx); err != nil {
		return err
	}
	return s.tell()
}

// show runs commands in view of the user.
func show(ctx context.Context, cli *tfcli.Runner, commands ...string) error {
	for _, command := range commands {
		args := strings.Fields(command)
		if info, err := os.Stdout.Stat(); err != nil || info.Mode()&os.ModeCharDevice == 0 {
			args = slices.Insert(args, 1, "-no-color")
		}
		cmd := cli.Command(context.WithoutCancel(ctx), args...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		command = filepath.Base(cmd.Path) + " " + command
		fmt.Printf("\n==> %s\n", command)
		process, err := proc.Start(cmd)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			process.Kill() // Its state is thrown away with the backends.
			return ctx.Err()
		case <-process.Done():
		}
		if err := process.Wait(); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	return nil
}

// survey is what the backends hold at one moment.
type survey struct {
	present []string // Named as objects are.
	webPods string   // Their UIDs.
}

func (b *backends) survey(ctx context.Context) (s survey, err error) {
	deployments, err := b.kube.RunKubectl(ctx, "", "get", "deployments", "--output=jsonpath={.items[*].metadata.name}")
	if err != nil {
		return s, err
	}
	for name := range strings.FieldsSeq(deployments) {
		s.present = append(s.present, "Deployment "+name)
	}
	for name, id := range map[string]string{"shop": shopProject, "analytics": analyticsProject} {
		if b.ovh.Holder(ovhtest.Project(id)) == ovhtest.VRack {
			s.present = append(s.present, "vRack attachment "+name)
		}
	}
	backups, err := b.rke1.Backups(ctx)
	if err != nil {
		return s, err
	}
	for name := range backups {
		s.present = append(s.present, "etcd backup "+name)
	}
	s.webPods, err = b.kube.RunKubectl(ctx, "", "get", "pods", "--selector=app=web", "--output=jsonpath={.items[*].metadata.uid}")
	return s, err
}

func (s survey) has(object string) bool { return slices.Contains(s.present, object) }

type story struct {
	before, applied, destroyed survey
	outputs                    map[string]string
}

func (s story) tell() error {
	either := func(condition bool, yes, no string) string {
		if condition {
			return yes
		}
		return no
	}
	var problems []error
	fmt.Print("\n==> What happened (OVHcloud, Rancher and the Kubernetes node were simulated)\n\n")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "OBJECT\tBEFORE\tAPPLY\tDESTROY")
	for _, object := range objects {
		existed, origin, left := s.before.has(object), s.outputs["origin."+object], s.destroyed.has(object)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", object, either(existed, "existed", "absent"), origin, either(left, "left in place", "deleted"))
		if !s.applied.has(object) || origin != either(existed, "adopted", "created") || left != existed {
			problems = append(problems, fmt.Errorf("%s was mishandled", object))
		}
	}
	if s.before.webPods == "" || s.destroyed.webPods != s.before.webPods {
		problems = append(problems, errors.New("the pods of web were replaced"))
	}
	if err := errors.Join(append(problems, table.Flush())...); err != nil {
		return err
	}
	fmt.Println("\nThe second plan was empty, and web still has the pods that it began with.")
	return nil
}
