package cluster

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

type versionsModel struct {
	ProjectID types.String `tfsdk:"project_id"`
	Clusters  []string     `tfsdk:"cluster_versions"`
	NodePools []string     `tfsdk:"node_pool_versions"`
}

// NewVersionsDataSource returns data.crusoe_kubernetes_versions.
func NewVersionsDataSource() datasource.DataSource {
	return managed.NewDataSource(managed.DataSourceKind[versionsModel]{
		TypeName: "crusoe_kubernetes_versions",
		Noun:     "versions",
		Schema:   versionsSchema,
		Read:     readVersions,
	})
}

func versionsSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Lists the Kubernetes versions on offer, newest first.",
		Attributes: map[string]schema.Attribute{
			"project_id":         schema.StringAttribute{Optional: true, MarkdownDescription: attribute.AboutProject},
			"cluster_versions":   attribute.Strings("Versions for `crusoe_kubernetes_cluster`."),
			"node_pool_versions": attribute.Strings("Versions for `crusoe_kubernetes_node_pool`."),
		},
	}
}

func readVersions(ctx context.Context, c *client.Client, m *versionsModel) error {
	versions, err := c.Versions(ctx, m.ProjectID.ValueString())
	m.Clusters = tfvalue.Map(versions.Clusters, func(v api.ClusterVersion) string { return v.Name })
	m.NodePools = tfvalue.Map(versions.NodePools, func(v api.NodePoolVersion) string { return v.Name })
	slices.SortStableFunc(m.Clusters, newestFirst)
	slices.SortStableFunc(m.NodePools, newestFirst)
	return err
}

// newestFirst puts a name that is no version last. The API promises no order, and configurations take the first.
func newestFirst(a, b string) int {
	x, _ := api.ParseClusterVersion(a)
	y, _ := api.ParseClusterVersion(b)
	return y.Compare(x)
}
