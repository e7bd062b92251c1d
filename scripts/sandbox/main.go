// Command sandbox runs the three backends on loopback until it is interrupted.
//
//	sandbox                  print the variables that reach them, and wait
//	sandbox command args...  run a command with those variables, then stop
//	sandbox -demo            run examples/demo, then stop
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"terraform-provider-ensure/internal/tfcli"
	"terraform-provider-ensure/internal/tools"
)

func main() { os.Exit(run(os.Args[1:])) }

type options struct {
	demo         bool
	cli, envFile string
	command      []string
}

func run(args []string) (exitCode int) {
	var o options
	flags := flag.NewFlagSet("sandbox", flag.ExitOnError)
	flags.BoolVar(&o.demo, "demo", false, "run examples/demo")
	flags.StringVar(&o.cli, "cli", tfcli.DefaultCLI(), "the demo's CLI: terraform, tofu, or a version such as terraform@1.5.7")
	flags.StringVar(&o.envFile, "env", "", "also write the variables to this file, for a shell to source")
	_ = flags.Parse(args) // It exits on an error.
	o.command = flags.Args()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	err := serve(ctx, o)
	exited, _ := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		return 130
	case len(o.command) > 0 && exited != nil && exited.ExitCode() > 0:
		return exited.ExitCode()
	}
	fmt.Fprintln(os.Stderr, "sandbox:", err)
	return 1
}

func serve(ctx context.Context, o options) error {
	root, err := tools.ModuleRoot()
	if err != nil {
		return err
	}
	cli, err := openCLI(ctx, o.cli)
	if err != nil {
		return err
	}
	defer cli.Close()

	fmt.Fprintln(os.Stderr, "Starting the backends on loopback...")
	defer fmt.Fprintln(os.Stderr, "\nStopped the backends.")
	b := &backends{}
	defer b.stop()
	if err := b.start(ctx); err != nil {
		return err
	}
	fmt.Fprint(os.Stderr, b.describe())

	if o.demo {
		return demo(ctx, b, cli, filepath.Join(root, "examples", "demo"))
	}
	env, err := userEnv(b, cli)
	if err != nil {
		return err
	}
	if len(o.command) > 0 {
		return runCommand(ctx, env, o.command)
	}
	return offer(ctx, env, o.envFile)
}
