package client

import (
	"context"
	"net/http"
	"slices"

	"terraform-provider-crusoe/internal/api"
)

// User says whose keys sign the requests.
func (c *Client) User(ctx context.Context) (api.User, error) {
	return do[api.User](ctx, c, request{method: http.MethodGet, path: "/users/identities"})
}

// Locations lists where VMs can run.
func (c *Client) Locations(ctx context.Context) ([]string, error) {
	return listAll[string](ctx, c, "/locations", nil)
}

// Project reads the configured project.
func (c *Client) Project(ctx context.Context) (api.Project, error) {
	id, err := c.ProjectID(ctx, "")
	if err != nil {
		return api.Project{}, err
	}
	return do[api.Project](ctx, c, request{method: http.MethodGet, path: "/organizations/projects" + objectPath(id)})
}

// Projects lists the account's projects. In a simulator every name is a project, and its list has only the default
// one, so the configured one is added.
func (c *Client) Projects(ctx context.Context) ([]api.Project, error) {
	const path = "/organizations/projects"
	projects, err := listAll[api.Project](ctx, c, path, nil)
	if err != nil || !c.Simulated() || c.settings.Project == "" {
		return projects, err
	}
	configured, err := do[api.Project](
		ctx,
		c,
		request{method: http.MethodGet, path: path + objectPath(c.settings.Project)},
	)
	if err == nil && !slices.Contains(projects, configured) {
		projects = append(projects, configured)
	}
	return projects, err
}
