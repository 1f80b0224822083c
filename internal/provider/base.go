package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	dataschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"terraform-provider-crusoe/internal/client"
)

const unknownConfiguration = "Provider configuration is not known yet"

// resourceBase is what every resource has.
type resourceBase struct {
	name   string
	schema func(context.Context) schema.Schema
	// client is nil while the provider's arguments are unknown, which they never are at apply.
	client *client.Client
}

func (r *resourceBase) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typePrefix + r.name
}

func (r *resourceBase) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx)
}

func (r *resourceBase) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.client, _ = req.ProviderData.(*client.Client)
}

// canRefresh is false, with a warning, when there is nowhere to ask yet.
func (r *resourceBase) canRefresh(diags *diag.Diagnostics) bool {
	if r.client == nil {
		diags.AddWarning(unknownConfiguration, "The provider's arguments depend on values that are known only after apply, so this resource was not refreshed, and its state is as it was.")
	}
	return r.client != nil
}

// dataSource is a data source whose model is M.
type dataSource[M any] struct {
	name, noun string
	schema     func() dataschema.Schema
	read       func(context.Context, *client.Client, *M) error
	client     *client.Client
}

func (d *dataSource[M]) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = typePrefix + d.name
}

func (d *dataSource[M]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = d.schema()
}

func (d *dataSource[M]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.client, _ = req.ProviderData.(*client.Client)
}

func (d *dataSource[M]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if d.client == nil {
		resp.Diagnostics.AddError(unknownConfiguration, "The provider's arguments depend on values that are known only after apply, so this data source cannot be read now. Add depends_on to it, or apply what those arguments depend on first.")
		return
	}
	m := new(M)
	resp.Diagnostics.Append(req.Config.Get(ctx, m)...)
	if !resp.Diagnostics.HasError() && succeeded(&resp.Diagnostics, "read "+d.noun, d.read(ctx, d.client, m)) {
		resp.Diagnostics.Append(resp.State.Set(ctx, m)...)
	}
}
