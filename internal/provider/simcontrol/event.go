package simcontrol

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/attribute"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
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

// NewEventResource returns crusoe_sim_event.
func NewEventResource() resource.Resource {
	return managed.NewImmediate(managed.ImmediateKind[eventModel]{
		TypeName: "crusoe_sim_event",
		Noun:     "event",
		Schema:   eventSchema,
		Apply: func(ctx context.Context, c *client.Client, m, _ *eventModel) error {
			outcome, err := c.Controls().TriggerEvent(ctx, api.EventRequest{
				Kind: m.Kind.ValueString(), Node: m.Node.ValueString(), NodePool: m.NodePoolID.ValueString(),
				Workload: m.Workload.ValueString(), Cluster: m.ClusterID.ValueString(), Advance: m.Advance.ValueString(),
			})
			m.ID = types.StringValue(m.Kind.ValueString() + "@" + api.Timestamp(outcome.Now))
			m.Subject = tfvalue.StringOrNull(outcome.Subject)
			return err
		},
	})
}

func eventSchema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "Makes something happen in the simulator, once, when it is created or replaced. " +
			"Destroying it undoes nothing.",
		Attributes: map[string]schema.Attribute{
			"id":   attribute.Constant("The event's kind, and the simulated time at which it ended."),
			"kind": kindAttribute("event", "What happens.", simulator.Catalog().Events),
			"node": attribute.OptionalReplacing("The node to act on, by its name or its VM's ID."),
			"node_pool_id": attribute.OptionalReplacing("Acts on the oldest running node of the pool with this ID. " +
				"`start_vm`, `node_ready`, `uncordon` and `approve_remediation` take the oldest that they apply to."),
			"workload": attribute.OptionalReplacing(
				"The workload to act on, as `NAME`, `KIND/NAME`, `NAMESPACE/NAME` or `NAMESPACE/KIND/NAME`."),
			"cluster_id": attribute.OptionalReplacing(
				"ID of the cluster. Needed only if several clusters have a workload of that name."),
			"advance": attribute.OptionalReplacing(
				"Simulated time to pass afterwards, such as `20m`.",
				validate.UnlessEmpty("duration", validate.Parses(api.ParseDuration))...),
			"triggers": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{mapplanmodifier.RequiresReplace()},
				MarkdownDescription: "Arbitrary values. Changing one makes the event happen again.",
			},
			"subject": attribute.Constant("Name of the node or workload that the event acted on."),
		},
	}
}
