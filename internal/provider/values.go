package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Conversions between Terraform's values and Go's. Null and unknown read as empty.

func stringList(values []string) types.List {
	elements := make([]attr.Value, len(values))
	for i, v := range values {
		elements[i] = types.StringValue(v)
	}
	return types.ListValueMust(types.StringType, elements)
}

func stringsOf(list types.List) []string {
	var values []string
	for _, element := range list.Elements() {
		if s := element.(types.String); !s.IsNull() {
			values = append(values, s.ValueString())
		}
	}
	return values
}

func stringMap(values map[string]string) types.Map {
	elements := make(map[string]attr.Value, len(values))
	for key, v := range values {
		elements[key] = types.StringValue(v)
	}
	return types.MapValueMust(types.StringType, elements)
}

// entriesOf never returns nil, which a patch would take for "keep". An entry that is null is left out.
func entriesOf(m types.Map) map[string]string {
	entries := map[string]string{}
	for key, element := range m.Elements() {
		if s := element.(types.String); !s.IsNull() {
			entries[key] = s.ValueString()
		}
	}
	return entries
}

func stringOrNull(s string) types.String {
	if s == "" {
		return types.StringNull()
	}
	return types.StringValue(s)
}

func intValue(n int) types.Int64 { return types.Int64Value(int64(n)) }

func intOf(n types.Int64) int { return int(n.ValueInt64()) }

// field reads one attribute of an object, as null if the object is null or unknown.
func field[V attr.Value](object types.Object, name string) V {
	value, _ := object.Attributes()[name].(V)
	return value
}

// given reports whether the user wrote a string that is known and not empty.
func given(s types.String) bool { return s.ValueString() != "" }

func known(v attr.Value) bool { return !v.IsNull() && !v.IsUnknown() }

// What a read makes of a value that is in state already. Each keeps the user's spelling while the meaning is the same.

// refreshString also keeps the value where the API says nothing, and keeps "", by which the user left the choice to the platform.
func refreshString(held types.String, reported string, same func(a, b string) bool) types.String {
	if known(held) && (reported == "" || held.ValueString() == "" || same(held.ValueString(), reported)) {
		return held
	}
	return stringOrNull(reported)
}

func refreshMap(held types.Map, reported map[string]string) types.Map {
	if !held.IsUnknown() && maps.Equal(entriesOf(held), reported) {
		return held
	}
	return stringMap(reported)
}

func equal(a, b string) bool { return a == b }

// sameItems compares two comma-separated lists as sets.
func sameItems(a, b string) bool {
	sorted := func(text string) []string { return slices.Compact(slices.Sorted(slices.Values(splitItems(text)))) }
	return slices.Equal(sorted(a), sorted(b))
}

func splitItems(text string) []string {
	return append([]string{}, strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })...)
}
