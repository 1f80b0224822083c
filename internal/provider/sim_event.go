package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/simulator"
)

type eventModel struct {
	ID         types.String `tfsdk:"id"`
	Kind       types.String `tfsdk:"kind"`
	Node       types.String `tfsdk:"node"`
	NodePoolID types.String `tfsdk:"node_pool_id"`
	Workload   types.String `tfsdk:"workload"`
	ClusterID  types.String `tfsdk:"cluster_id"`
	Advance    types.String `tfsdk:"advance"`
	Triggers   types.Map    `tfsdk:"triggers"`
	Subject    types.String `tfsdk:"subject"`
}

func newEventResource() resource.Resource {
	return &simple[eventModel]{
		resourceBase: resourceBase{name: "sim_event", schema: eventSchema}, noun: "event",
		apply: func(ctx context.Context, w write, m, _ *eventModel) error {
			outcome, err := w.Controls().TriggerEvent(ctx, api.EventRequest{
				Kind: m.Kind.ValueString(), Node: m.Node.ValueString(), NodePool: m.NodePoolID.ValueString(),
				Workload: m.Workload.ValueString(), Cluster: m.ClusterID.ValueString(), Advance: m.Advance.ValueString(),
			})
			m.ID, m.Subject = types.StringValue(m.Kind.ValueString()+"@"+api.Timestamp(outcome.Now)), stringOrNull(outcome.Subject)
			return err
		},
	}
}

func eventSchema(context.Context) schema.Schema {
	kinds := simulator.Catalog().Events
	kind := trigger(true, "What happens.", oneOfKinds("event", kinds)...)
	kind.MarkdownDescription += kindList(kinds)
	return schema.Schema{
		MarkdownDescription: "Makes something happen in the simulator, once, when it is created or replaced. Destroying it undoes nothing.",
		Attributes: map[string]schema.Attribute{
			"id":           constant("The kind, and the simulated time when it was over."),
			"kind":         kind,
			"node":         trigger(false, "Target: a node's name, or its VM's ID."),
			"node_pool_id": trigger(false, "Target: this pool's oldest running node. `start_vm`, `node_ready`, `uncordon` and `approve_remediation` take the oldest that they apply to."),
			"workload":     trigger(false, "Target: a workload, as `NAME`, `KIND/NAME`, `NAMESPACE/NAME` or `NAMESPACE/KIND/NAME`."),
			"cluster_id":   trigger(false, "The cluster to look in, where a workload's name fits several."),
			"advance":      trigger(false, "Simulated time to pass afterwards, such as `20m`.", checkedUnlessEmpty("duration", parses(api.ParseDuration))...),
			"triggers": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{mapplanmodifier.RequiresReplace()},
				MarkdownDescription: "Any values. Changing one makes the event happen again.",
			},
			"subject": constant("Name of the node or workload that the event met."),
		},
	}
}
