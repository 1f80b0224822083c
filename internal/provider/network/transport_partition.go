package network

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/private"
)

// transportPartitionModel differs from partitionModel only in one attribute's name, so each converts to the other.
type transportPartitionModel struct {
	managed.Object
	IBNetworkID types.String `tfsdk:"transport_network_id"`
}

func (m *transportPartitionModel) Refresh(p api.Partition, priv *private.State) {
	(*partitionModel)(m).Refresh(p, priv)
}

type transportPartitionResource struct {
	*managed.Resource[transportPartitionModel, api.Partition, *transportPartitionModel]
}

// NewTransportPartitionResource returns crusoe_transport_partition.
func NewTransportPartitionResource() resource.Resource {
	return &transportPartitionResource{managed.NewResource(managed.Kind[transportPartitionModel, api.Partition]{
		TypeName:   "crusoe_transport_partition",
		Schema:     transportPartitionSchema,
		Collection: (*client.Client).Partitions,
		Create: func(
			ctx context.Context, w managed.Write, plan *transportPartitionModel,
		) (client.Created[api.Partition], error) {
			return createPartition(ctx, w, (*partitionModel)(plan))
		},
	})}
}

func transportPartitionSchema(ctx context.Context) schema.Schema {
	s := partitionSchema(ctx)
	s.MarkdownDescription = "An isolated part of an InfiniBand or RoCE network. It cannot be deleted while a pool is " +
		"in it. A `moved` block turns a `crusoe_ib_partition` into one, and replaces nothing."
	delete(s.Attributes, "ib_network_id")
	s.Attributes["transport_network_id"] = attribute.ParentID("network ID",
		"ID of the network, from `data.crusoe_transport_networks`. In the simulator any ID serves.")
	return s
}

// MoveState takes a crusoe_ib_partition. The provider's address is not checked, since this one runs under several.
func (*transportPartitionResource) MoveState(ctx context.Context) []resource.StateMover {
	source := partitionSchema(ctx)
	move := func(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
		if req.SourceTypeName != partitionTypeName {
			return // the framework then says that it cannot move this type
		}
		if req.SourceSchemaVersion != source.Version || req.SourceState == nil {
			resp.Diagnostics.AddError("Cannot move partition", fmt.Sprintf("Its state has schema version %d, and only "+
				"version %d can be moved. Remove it from state, and import it under the new type.",
				req.SourceSchemaVersion, source.Version))
			return
		}
		var partition partitionModel
		resp.Diagnostics.Append(req.SourceState.Get(ctx, &partition)...)
		resp.Diagnostics.Append(resp.TargetState.Set(ctx, transportPartitionModel(partition))...)
		resp.Diagnostics.Append(private.Load(ctx, req.SourcePrivate).Save(ctx, resp.TargetPrivate)...)
	}
	return []resource.StateMover{{SourceSchema: &source, StateMover: move}}
}

// UpgradeState reads version 0 as it stands, since we do not know which of the two Crusoe's provider writes.
func (*transportPartitionResource) UpgradeState(ctx context.Context) map[int64]resource.StateUpgrader {
	keep := func(_ context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
		resp.State.Raw = req.State.Raw
	}
	return map[int64]resource.StateUpgrader{0: {PriorSchema: new(transportPartitionSchema(ctx)), StateUpgrader: keep}}
}
