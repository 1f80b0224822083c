package modifier

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
)

// Default plans a value for an argument that a new object leaves out, or that was removed from the configuration.
// An existing object whose configuration never had the argument keeps what the platform has.
func Default(value attr.Value) Value {
	return Value{"Defaults to " + value.String() + " for a new object, and when removed.", func(req request) attr.Value {
		if req.config.IsNull() && (req.isNew || req.private.WasConfigured(req.argument)) {
			return value
		}
		return req.planned
	}}
}

// DefaultWhenRemoved is like Default, but leaves the value of a new object to the platform.
func DefaultWhenRemoved(value attr.Value) Value {
	return Value{"Goes back to " + value.String() + " when removed.", func(req request) attr.Value {
		if req.config.IsNull() && req.private.WasConfigured(req.argument) {
			return value
		}
		return req.planned
	}}
}

// RevertFailedUpdate plans an argument's earlier value, if a failed update added the argument and the configuration
// has been reverted since.
func RevertFailedUpdate() Value {
	return Value{"Goes back to its earlier value when a failed update is reverted.", func(req request) attr.Value {
		if !req.config.IsNull() {
			return req.planned
		}
		ctx := context.Background()
		valueType := req.planned.Type(ctx)
		if raw, ok := req.private.BeforeFailedUpdate.Get(req.argument, valueType.TerraformType(ctx)); ok {
			if earlier, err := valueType.ValueFromTerraform(ctx, raw); err == nil {
				return earlier
			}
		}
		return req.planned
	}}
}
