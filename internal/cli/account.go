package cli

import (
	"context"

	"github.com/spf13/cobra"

	"terraform-provider-crusoe/internal/api"
)

func (a *app) whoami() *cobra.Command {
	return a.command("whoami", "Show whose keys are in use", "whoami", func(ctx context.Context, _ []string) error {
		user, err := a.client.User(ctx)
		if err != nil {
			return err
		}
		return a.report(user.Identity, "%s", user.Identity.Email)
	})
}

func (a *app) projects() *cobra.Command {
	return commandGroup("projects", "Show projects", listing(a, "projects list", "List projects", "NAME,ID",
		func(ctx context.Context) ([]api.Project, error) { return a.client.Projects(ctx) },
		func(p api.Project) []any { return []any{p.Name, p.ID} },
	))
}

func (a *app) locations() *cobra.Command {
	return commandGroup("locations", "Show locations", listing(a, "locations list", "List locations", "LOCATION",
		func(ctx context.Context) ([]string, error) { return a.client.Locations(ctx) },
		func(location string) []any { return []any{location} },
	))
}
