package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/client"
)

type versionsModel struct {
	ProjectID types.String `tfsdk:"project_id"`
	Clusters  []string     `tfsdk:"cluster_versions"`
	NodePools []string     `tfsdk:"node_pool_versions"`
}

func newVersionsDataSource() datasource.DataSource {
	return &dataSource[versionsModel]{name: "kubernetes_versions", noun: "versions", schema: versionsSchema, read: readVersions}
}

func versionsSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Lists the Kubernetes versions on offer, in the API's order. The simulator puts the newest first.",
		Attributes: map[string]schema.Attribute{
			"project_id":         schema.StringAttribute{Optional: true, MarkdownDescription: aboutProject},
			"cluster_versions":   texts("Versions for `crusoe_kubernetes_cluster`."),
			"node_pool_versions": texts("Versions for `crusoe_kubernetes_node_pool`."),
		},
	}
}

func readVersions(ctx context.Context, c *client.Client, m *versionsModel) error {
	versions, err := c.Versions(ctx, m.ProjectID.ValueString())
	m.Clusters, m.NodePools = []string{}, []string{}
	for _, v := range versions.Clusters {
		m.Clusters = append(m.Clusters, v.Name)
	}
	for _, v := range versions.NodePools {
		m.NodePools = append(m.NodePools, v.Name)
	}
	return err
}
