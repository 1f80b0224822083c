package provider

import (
	"context"
	"net/http"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

type limitModel struct {
	ID    types.String `tfsdk:"id"`
	Type  types.String `tfsdk:"type"`
	Nodes types.Int64  `tfsdk:"nodes"`
}

type capacityModel struct {
	limitModel
	Location types.String `tfsdk:"location"`
}

type quotaModel struct {
	limitModel
	ProjectID types.String `tfsdk:"project_id"`
}

func newCapacityResource() resource.Resource {
	return limitResource(api.Capacity, "Limits how many VMs of one type the simulated cloud can run in a location.",
		"location", trigger(false, "The location. Without one, the limit holds in each location that has none of its own."),
		func(m *capacityModel) (*limitModel, types.String) { return &m.limitModel, m.Location })
}

func newQuotaResource() resource.Resource {
	return limitResource(api.Quota, "Limits how many VMs of one type a project may run in the simulator.",
		"project_id", trigger(false, "The project. Without one, the limit holds in each project that has none of its own."),
		func(m *quotaModel) (*limitModel, types.String) { return &m.limitModel, m.ProjectID })
}

// limitResource serves capacity and quota, which differ only in their scope.
func limitResource[M any](kind api.LimitKind, description, scopeName string, scope schema.Attribute, split func(*M) (*limitModel, types.String)) resource.Resource {
	key := func(m *M) (*limitModel, api.LimitKey) {
		l, scope := split(m)
		return l, api.LimitKey{Kind: kind, Type: l.Type.ValueString(), Scope: scope.ValueString()}
	}
	return &simple[M]{
		noun: string(kind),
		resourceBase: resourceBase{name: "sim_" + string(kind), schema: func(context.Context) schema.Schema {
			return schema.Schema{MarkdownDescription: description + " Destroying it lifts the limit.", Attributes: map[string]schema.Attribute{
				"id":      constant("The type, and the scope if there is one."),
				"type":    trigger(true, "Instance type."),
				scopeName: scope,
				"nodes": schema.Int64Attribute{
					Required: true, Validators: []validator.Int64{int64validator.AtLeast(0)},
					MarkdownDescription: "How many VMs can run, over all pools. Lowering it stops none that run; raising it lets waiting pools grow at their next attempt, once time passes.",
				},
			}}
		}},
		check: func(ctx context.Context, w write, plan *M) {
			if l, k := key(plan); known(l.Type) {
				if _, err := w.Controls().Limit(ctx, k); api.StatusOf(err) == http.StatusBadRequest {
					reject(w.diags, "type", "instance type", err)
				}
			}
		},
		apply: func(ctx context.Context, w write, plan, _ *M) error {
			l, k := key(plan)
			l.ID = types.StringValue(strings.TrimSuffix(k.Type+"/"+k.Scope, "/"))
			return w.Controls().SetLimit(ctx, api.Limit{LimitKey: k, Nodes: intOf(l.Nodes)})
		},
		read: func(ctx context.Context, c *client.Client, state *M) error {
			l, k := key(state)
			limit, err := c.Controls().Limit(ctx, k)
			l.Nodes = intValue(limit.Nodes)
			return err
		},
		remove: func(ctx context.Context, c *client.Client, state *M) error {
			_, k := key(state)
			return c.Controls().ClearLimit(ctx, k)
		},
	}
}
