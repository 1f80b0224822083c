// Package tfvalue converts between Terraform's values and Go's. Null and unknown values read as empty ones.
package tfvalue

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Known reports whether a value is neither null nor unknown. Its elements may still be unknown.
func Known(v attr.Value) bool { return !v.IsNull() && !v.IsUnknown() }

// FullyKnown reports whether no part of any of the values is unknown. Null counts as known.
func FullyKnown(values ...attr.Value) bool {
	for _, v := range values {
		if raw, err := v.ToTerraformValue(context.Background()); err != nil || !raw.IsFullyKnown() {
			return false
		}
	}
	return true
}

// IsSet reports whether a string is known and not empty. Modules often pass "" for an argument that is not set.
func IsSet(s types.String) bool { return s.ValueString() != "" }

// IsUnset reports whether a string is null or "". An unknown string is neither set nor unset.
func IsUnset(s types.String) bool { return !s.IsUnknown() && !IsSet(s) }

// StringOrNull makes null of "".
func StringOrNull(s string) types.String {
	if s == "" {
		return types.StringNull()
	}
	return types.StringValue(s)
}

// FromInt converts an int.
func FromInt(n int) types.Int64 { return types.Int64Value(int64(n)) }

// ToInt converts to an int.
func ToInt(n types.Int64) int { return int(n.ValueInt64()) }

// FromStrings makes a list that is never null.
func FromStrings(values []string) types.List {
	return types.ListValueMust(types.StringType, Map(values, func(v string) attr.Value { return types.StringValue(v) }))
}

// ToStrings reads a list of strings, without its null elements.
func ToStrings(list types.List) []string {
	var values []string
	for _, element := range list.Elements() {
		if s := element.(types.String); !s.IsNull() {
			values = append(values, s.ValueString())
		}
	}
	return values
}

// FromStringMap makes a map that is never null.
func FromStringMap(values map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(values))
	for key, v := range values {
		elements[key] = types.StringValue(v)
	}
	return types.MapValueMust(types.StringType, elements)
}

// ToStringMap reads a map of strings, without its null entries. It never returns nil, which in a patch means "keep".
func ToStringMap(m types.Map) map[string]string {
	entries := map[string]string{}
	for key, element := range m.Elements() {
		if s := element.(types.String); !s.IsNull() {
			entries[key] = s.ValueString()
		}
	}
	return entries
}

// Attribute reads one attribute of an object. It is null if the object is null or unknown.
func Attribute[V attr.Value](object types.Object, name string) V {
	value, _ := object.Attributes()[name].(V)
	return value
}

// Map converts each item. It never returns nil, which Terraform would show as null rather than [].
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
