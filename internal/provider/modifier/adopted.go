package modifier

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// KeepAdoptedValue plans no change when an object was imported or moved over, and the configuration means the value
// that state has. Terraform accepts the prior value in place of the configured one, as long as neither is null.
func KeepAdoptedValue[V attr.Value](same func(configured, prior V) bool) Value {
	return Value{"Another spelling of an imported value is no change.", func(req request) attr.Value {
		canKeep := req.private.Adopted && !req.config.IsNull() && !req.prior.IsNull() && tfvalue.FullyKnown(req.config)
		if canKeep && same(req.config.(V), req.prior.(V)) {
			return req.prior
		}
		return req.planned
	}}
}

// KeepAdoptedSpelling is KeepAdoptedValue for a string. There "" also means the value that state has, unless it
// takes the place of a configured value.
func KeepAdoptedSpelling(same tfvalue.Same) Value {
	return Value{"Another spelling of an imported value is no change.", func(req request) attr.Value {
		return KeepAdoptedValue(func(configured, prior types.String) bool {
			leftToPlatform := tfvalue.IsUnset(configured) && !req.private.WasConfigured(req.argument)
			return leftToPlatform || same(configured.ValueString(), prior.ValueString())
		}).plan(req)
	}}
}
