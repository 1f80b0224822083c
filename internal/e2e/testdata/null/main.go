// Command null is the benchmarks' yardstick: a provider with the same schemas that does nothing.
package main

import (
	"context"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	crusoe "terraform-provider-crusoe/internal/provider"
)

type nullProvider struct{ *crusoe.Provider }

func (nullProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (p nullProvider) Resources(ctx context.Context) []func() resource.Resource {
	resources := p.Provider.Resources(ctx)
	for i, original := range resources {
		resources[i] = func() resource.Resource { return nullResource{original()} }
	}
	return resources
}

// nullResource keeps only the name and the schema of the resource that it wraps.
type nullResource struct{ resource.Resource }

func (nullResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (nullResource) Create(_ context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.State.Raw, _ = tftypes.Transform(req.Plan.Raw, func(
		_ *tftypes.AttributePath, v tftypes.Value,
	) (tftypes.Value, error) {
		switch {
		case v.IsKnown():
			return v, nil
		case v.Type().Is(tftypes.String):
			return tftypes.NewValue(tftypes.String, "x"), nil
		}
		return tftypes.NewValue(v.Type(), nil), nil
	})
}

func main() {
	crusoe.TuneProcess()
	if err := tf6server.Serve(crusoe.Address, providerserver.NewProtocol6(nullProvider{crusoe.New("null")})); err != nil {
		log.Fatal(err)
	}
}
