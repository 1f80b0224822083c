package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
)

func (a *app) workload() *cobra.Command {
	var cluster clusterFlags
	var file string
	command := func(verb, short, done string, act func(ctx context.Context, manifest []byte) (api.Objects, error)) *cobra.Command {
		cmd := a.command(verb, short, "sim workload "+verb+" -f app.yaml --cluster-name demo", func(ctx context.Context, _ []string) error {
			manifest, err := readLimited(file)
			if err != nil {
				return err
			}
			result, err := act(ctx, manifest)
			if err != nil {
				return fmt.Errorf("%s: %w", file, err)
			}
			for _, notice := range result.Notices {
				warn(notice)
			}
			return a.show(result.Objects, func() {
				for _, ref := range result.Objects {
					fmt.Printf("%s/%s %s\n", strings.ToLower(ref.Kind), ref.Name, done)
				}
			})
		})
		cmd.Flags().StringVarP(&file, "filename", "f", "", `Kubernetes YAML or JSON; "-" for stdin`)
		require(cmd, "filename")
		cluster.addTo(true, cmd)
		return cmd
	}
	return group("workload", "Run Kubernetes workloads in a simulated cluster",
		command("apply", "Create or replace the objects of a file, and let their pods start", "applied", func(ctx context.Context, manifest []byte) (api.Objects, error) {
			return a.client.Controls().ApplyManifest(ctx, cluster.target(), manifest)
		}),
		command("delete", "Delete the objects of a file", "deleted", func(ctx context.Context, manifest []byte) (api.Objects, error) {
			named, err := a.client.Controls().CheckManifest(ctx, manifest)
			if err != nil {
				return named, err
			}
			return a.client.Controls().DeleteObjects(ctx, cluster.target(), named.Objects)
		}),
	)
}
