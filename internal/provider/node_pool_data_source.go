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

type poolDataModel struct {
	identity
	poolStatus
	ClusterID        types.String `tfsdk:"cluster_id"`
	Type             types.String `tfsdk:"type"`
	Count            types.Int64  `tfsdk:"instance_count"`
	ImageID          types.String `tfsdk:"image_id"`
	Version          types.String `tfsdk:"version"`
	Labels           types.Map    `tfsdk:"node_labels"`
	Taints           types.Set    `tfsdk:"node_taints"`
	EphemeralStorage types.Bool   `tfsdk:"ephemeral_storage_for_containerd"`
	SubnetID         types.String `tfsdk:"subnet_id"`
	PartitionID      types.String `tfsdk:"transport_partition_id"`
	NVLinkDomainID   types.String `tfsdk:"nvlink_domain_id"`
	PublicIPType     types.String `tfsdk:"public_ip_type"`
	ConsentMode      types.String `tfsdk:"consent_mode"`
	UpdateSettings   types.Object `tfsdk:"update_settings"`
	Autoscaling      types.Object `tfsdk:"autoscaling_config"`
}

func newPoolDataSource() datasource.DataSource {
	return &dataSource[poolDataModel]{name: poolType, noun: "node pool", schema: poolDataSchema, read: readPool}
}

func poolDataSchema() schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Reads a node pool as it is now, by `id`, or by `name` and `cluster_id`.",
		Attributes: map[string]schema.Attribute{
			"id":         lookup("ID of the pool to read."),
			"name":       lookup("Name of the pool to read. Needs `cluster_id`."),
			"cluster_id": lookup("ID of the pool's cluster."),
			"project_id": lookup(aboutProject),

			"type":                             lookup("Instance type."),
			"instance_count":                   schema.Int64Attribute{Optional: true, Computed: true, MarkdownDescription: "Number of nodes wanted."},
			"image_id":                         lookup("Version of new nodes, under the API's name for it."),
			"version":                          text("Version of new nodes."),
			"node_labels":                      schema.MapAttribute{Optional: true, Computed: true, ElementType: types.StringType, MarkdownDescription: aboutAllLabels},
			"ephemeral_storage_for_containerd": schema.BoolAttribute{Optional: true, Computed: true, MarkdownDescription: "Whether new nodes keep containerd's storage on their local disk."},
			"subnet_id":                        lookup("ID of the subnet."),
			"transport_partition_id":           text("ID of the InfiniBand or RoCE partition, where the API tells it."),
			"nvlink_domain_id":                 lookup("ID of the NVLink domain."),
			"public_ip_type":                   text("`dynamic`, `static` or `none`."),
			"consent_mode":                     text("`auto`, `propose` or `off`. Null on CMK v1."),
			"node_taints":                      schema.SetNestedAttribute{Computed: true, MarkdownDescription: "Taints of every node.", NestedObject: taintObject()},
			"update_settings": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "What a lower count does. Null on CMK v1.", Attributes: map[string]schema.Attribute{
				"allow_scale_down": flag("Whether nodes over the count are removed."),
			}},
			"autoscaling_config": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: "The autoscaler's settings, where there are any.", Attributes: map[string]schema.Attribute{
				"enabled": flag("Whether the autoscaler manages the pool."), "min_node_size": number("Lowest count."), "max_node_size": number("Highest count."),
			}},

			"state":                lookup(aboutState),
			"current":              number(aboutCurrent),
			"instance_ids":         schema.ListAttribute{Optional: true, Computed: true, ElementType: types.StringType, MarkdownDescription: aboutInstances},
			"all_node_labels":      textMap(aboutAllLabels),
			"node_pool_generation": number(aboutGeneration),
			"health": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: aboutHealth, Attributes: map[string]schema.Attribute{
				"issues": rows(aboutIssues, map[string]schema.Attribute{
					"code": text(aboutIssueCode), "message": text(aboutIssueText), "since": text(aboutIssueSince),
					"affected_count": number(aboutIssueCount), "affected_node_ids": texts(aboutIssueNodes),
				}),
			}},
		},
	}
}

func readPool(ctx context.Context, c *client.Client, m *poolDataModel) error {
	p, err := findPool(ctx, c.NodePools(m.ProjectID.ValueString()), m)
	if err != nil {
		return err
	}
	*m = poolDataModel{
		identity: identityOf(p.Ref, p.ProjectID), poolStatus: statusOf(p),
		ClusterID: types.StringValue(p.ClusterID), Type: types.StringValue(p.Type), Count: intValue(p.Count),
		ImageID: types.StringValue(p.Version), Version: types.StringValue(p.Version),
		Labels: stringMap(p.NodeLabels), Taints: taintSet(p.NodeTaints, types.StringValue), EphemeralStorage: types.BoolValue(p.EphemeralStorage),
		SubnetID: types.StringValue(p.SubnetID), PartitionID: stringOrNull(p.PartitionID), NVLinkDomainID: stringOrNull(p.NVLinkDomainID),
		PublicIPType: stringOrNull(p.PublicIPType), ConsentMode: stringOrNull(string(p.ConsentMode)),
		UpdateSettings: types.ObjectNull(updateSettingsType), Autoscaling: autoscalingValue(p.Autoscaling),
	}
	if p.V2() {
		m.UpdateSettings = updateSettingsValue(p.UpdateSettings)
	}
	return nil
}

func findPool(ctx context.Context, pools client.NodePools, m *poolDataModel) (api.NodePool, error) {
	if given(m.ID) {
		return pools.Get(ctx, m.ID.ValueString())
	}
	if !given(m.Name) || !given(m.ClusterID) {
		return api.NodePool{}, errors.New("give id, or both name and cluster_id")
	}
	return pools.NamedIn(ctx, m.ClusterID.ValueString(), m.Name.ValueString())
}
