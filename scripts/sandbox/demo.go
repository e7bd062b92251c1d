package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terraform-provider-ensure/internal/proc"
	"terraform-provider-ensure/internal/tfcli"
)

// demo runs examples/demo. It reads the backends at each stage, and fails unless
// destroy leaves them as they were at the start.
func demo(ctx context.Context, b *backends, cli *tfcli.Runner, example string) error {
	if err := errors.Join(cli.Configure(tfcli.Env(b.env()...)), tfcli.CopyModule(cli.Dir, example)); err != nil {
		return err
	}
	fmt.Print("\n==> kubectl apply --filename existing.yaml\n")
	created, err := b.kube.RunKubectl(ctx, "", "apply", "--filename", filepath.Join(example, "existing.yaml"))
	if err != nil {
		return err
	}
	fmt.Println(strings.TrimSpace(created))

	var s story
	if s.before, err = b.survey(ctx); err != nil {
		return err
	}
	if err := show(ctx, cli, "init", "plan -out=tfplan", "apply -compact-warnings tfplan", "plan -detailed-exitcode"); err != nil {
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
	if err := s.check(); err != nil {
		return err
	}
	if err := demoRelease(ctx, b, cli, filepath.Join(example, "..", "helm", "adopt")); err != nil {
		return err
	}
	return s.print()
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
