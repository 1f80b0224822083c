package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type partitionModel struct {
	identity
	IBNetworkID types.String `tfsdk:"ib_network_id"`
}

func (m *partitionModel) refresh(p api.Partition, _ *memory) {
	m.IBNetworkID = refreshString(m.IBNetworkID, p.IBNetworkID, strings.EqualFold)
}

func newPartitionResource() resource.Resource {
	return &managed[partitionModel, api.Partition, *partitionModel]{
		resourceBase: resourceBase{name: "ib_partition", schema: partitionSchema}, collection: (*client.Client).Partitions,
		create: func(ctx context.Context, w write, m *partitionModel) (client.Created[api.Partition], error) {
			return w.Partitions(w.project).Create(ctx, m.Name.ValueString(), api.PartitionPost{Name: m.Name.ValueString(), IBNetworkID: m.IBNetworkID.ValueString()})
		},
		// Every argument is immutable, so an update is only ever another spelling.
		update: func(context.Context, write, *partitionModel, *partitionModel) (*api.Partition, error) {
			return nil, nil
		},
	}
}

func partitionSchema(context.Context) schema.Schema {
	return schema.Schema{
		Version:             1,
		MarkdownDescription: "An isolated part of an InfiniBand network. It cannot be deleted while a pool is in it.",
		Attributes: map[string]schema.Attribute{
			"id":            constant("ID of the partition."),
			"name":          immutable.required("Name of the partition, unique in its project.", checked("name", api.CheckName)...),
			"project_id":    projectIDAttribute(),
			"ib_network_id": immutableID.required("ID of the InfiniBand network. In the simulator any ID serves.", checked("network ID", notEmpty)...),
		},
	}
}
