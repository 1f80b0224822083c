package provider

import (
	"context"
	"iter"
	"maps"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// fieldsOf yields a resource model's fields by attribute name. Each is one of the framework's value types.
func fieldsOf(model any) iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		v := reflect.ValueOf(model).Elem()
		for _, f := range reflect.VisibleFields(v.Type()) {
			if name := f.Tag.Get("tfsdk"); name != "" && !yield(name, v.FieldByIndex(f.Index)) {
				return
			}
		}
	}
}

// decode reads a state or plan into a model. The framework's Get does the same, but for a pool it costs more than a request to the simulator.
func decode[M any](ctx context.Context, from tfsdk.State, diags *diag.Diagnostics) (*M, bool) {
	m := new(M)
	object, err := from.Schema.Type().ValueFromTerraform(ctx, from.Raw)
	if !succeeded(diags, "decode the resource", err) {
		return m, false
	}
	values := object.(types.Object).Attributes()
	for name, field := range fieldsOf(m) {
		field.Set(reflect.ValueOf(values[name]))
	}
	return m, !diags.HasError()
}

// saveApplied stores a model after a write. What the plan promised stands, even if something else has changed
// it since, and shows as drift at the next read. What the plan left open comes from the model, or is null.
func saveApplied(ctx context.Context, state *tfsdk.State, plan tfsdk.Plan, model any) {
	values := maps.Clone(attributes(plan.Raw))
	for name, field := range fieldsOf(model) {
		if planned := values[name]; !planned.IsFullyKnown() {
			values[name] = tftypes.NewValue(planned.Type(), nil)
			if value, err := field.Interface().(attr.Value).ToTerraformValue(ctx); err == nil && value.IsFullyKnown() {
				values[name] = value
			}
		}
	}
	state.Raw = tftypes.NewValue(plan.Raw.Type(), values)
}
