// Command terraform-provider-ensure is the Terraform provider whose resources
// adopt a thing if it exists and create it if it does not.
package main

import (
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/plugin"

	"terraform-provider-ensure/provider"
)

// version is set by the linker.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run by itself, for a debugger, and print how to attach Terraform")
	printVersion := flag.Bool("version", false, "print the version")
	flag.Parse()
	if *printVersion {
		fmt.Println("terraform-provider-ensure", version)
		return
	}
	if !*debug {
		tune()
		go exitWithParent(os.Getppid())
	}
	plugin.Serve(&plugin.ServeOpts{
		ProviderAddr:     "terraform.local/local/ensure",
		Debug:            *debug,
		GRPCProviderFunc: func() tfprotov5.ProviderServer { return provider.New(version) },
	})
}

// exitWithParent ends the process once the program that started it has gone. Pulumi's
// bridge, and a Terraform that is killed, do not stop their providers. On Windows the
// parent's ID never changes, so this does nothing.
func exitWithParent(parent int) {
	for os.Getppid() == parent {
		time.Sleep(time.Second)
	}
	os.Exit(1)
}
