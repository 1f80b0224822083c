package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

func newClusterDataSource() datasource.DataSource {
	return &dataSource[clusterFields]{name: clusterType, noun: "cluster", schema: clusterDataSchema, read: readCluster}
}

func clusterDataSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Reads a cluster, by `id` or by `name`.",
		Attributes: map[string]schema.Attribute{
			"id":                            lookup("ID of the cluster to read."),
			"name":                          lookup("Name of the cluster to read."),
			"project_id":                    lookup(aboutProject),
			"version":                       lookup("Kubernetes version, as the API reports it."),
			"location":                      lookup("Location of the cluster."),
			"subnet_id":                     lookup("ID of the subnet."),
			"cluster_cidr":                  lookup(aboutClusterCIDR),
			"service_cluster_ip_range":      lookup(aboutServiceCIDR),
			"node_cidr_mask_size":           schema.Int64Attribute{Optional: true, Computed: true, MarkdownDescription: aboutNodeMask},
			"add_ons":                       schema.ListAttribute{Optional: true, Computed: true, ElementType: types.StringType, MarkdownDescription: "The cluster's add-ons."},
			"private":                       flag(aboutPrivate),
			"apiserver_extra_args":          textMap("Extra flags for kube-apiserver."),
			"scheduler_extra_args":          textMap("Extra flags for kube-scheduler."),
			"controller_manager_extra_args": textMap("Extra flags for kube-controller-manager."),
			"dns_name":                      text(aboutDNSName),
			"nodepool_ids":                  texts(aboutPoolIDs),
			"control_plane_generation":      number(aboutClusterGeneration),
		},
	}
}

func readCluster(ctx context.Context, c *client.Client, m *clusterFields) (err error) {
	clusters := c.Clusters(m.ProjectID.ValueString())
	var cluster api.Cluster
	switch {
	case given(m.ID):
		cluster, err = clusters.Get(ctx, m.ID.ValueString())
	case given(m.Name):
		cluster, err = clusters.Named(ctx, m.Name.ValueString())
	default:
		err = errors.New("give id or name")
	}
	if err == nil {
		*m = clusterFields{identity: identityOf(cluster.Ref, cluster.ProjectID)}
		m.refreshFields(cluster)
	}
	return err
}
