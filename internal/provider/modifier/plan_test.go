package modifier_test

import (
	"encoding/json"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-crusoe/internal/provider/tfvalue"
)

var objectType = tftypes.Object{AttributeTypes: map[string]tftypes.Type{"value": tftypes.String}}

// plan makes the request that Terraform would make for a case.
func plan(t *testing.T, server tfprotov6.ProviderServer, c testCase) (planned attr.Value, replaces bool) {
	encode := func(object tftypes.Value) *tfprotov6.DynamicValue {
		return new(must(tfprotov6.NewDynamicValue(objectType, object)))
	}
	with := func(value types.String) *tfprotov6.DynamicValue {
		raw := must(value.ToTerraformValue(t.Context()))
		return encode(tftypes.NewValue(objectType, map[string]tftypes.Value{"value": raw}))
	}
	req := &tfprotov6.PlanResourceChangeRequest{
		TypeName:         "test_string",
		PriorState:       encode(tftypes.NewValue(objectType, nil)),
		Config:           with(c.config),
		ProposedNewState: with(c.config),
	}
	if c.private != nil {
		req.PriorState = with(c.state)
		req.PriorPrivate = must(json.Marshal(map[string][]byte{"memory": must(json.Marshal(c.private))}))
		if c.config.IsNull() {
			req.ProposedNewState = req.PriorState
		}
	}
	resp := must(server.PlanResourceChange(t.Context(), req))
	for _, d := range resp.Diagnostics {
		t.Fatal(d.Summary, d.Detail)
	}
	raw := tfvalue.Attributes(must(resp.PlannedState.Unmarshal(objectType)))["value"]
	return must(types.StringType.ValueFromTerraform(t.Context(), raw)), len(resp.RequiresReplace) > 0
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
