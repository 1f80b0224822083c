// Command terraform-provider-crusoe is a Terraform provider when Terraform starts it, and a command line when a person
// does.
package main

import (
	"fmt"
	"os"

	"terraform-provider-crusoe/internal/cli"
	"terraform-provider-crusoe/internal/provider"
)

// version is set by the linker in a release.
var version = "dev"

func main() {
	if len(os.Args) > 1 || os.Getenv("TF_PLUGIN_MAGIC_COOKIE") == "" {
		os.Exit(cli.Main(version))
	}
	if err := provider.Serve(version); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
