package tfvalue

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Same reports whether two strings are spellings of one value.
type Same func(a, b string) bool

// OfValues compares two of Terraform's strings.
func (same Same) OfValues(a, b types.String) bool { return same(a.ValueString(), b.ValueString()) }

// Equal is the Same of a value that has only one spelling.
func Equal(a, b string) bool { return a == b }

// SameID is the Same of IDs, in which letter case does not count.
func SameID(a, b string) bool { return strings.EqualFold(a, b) }

// RefreshString returns what state should hold after a read. That is the prior value if the API reports the same one
// or none, and also if it is "", by which the user left the choice to the platform.
func RefreshString(prior types.String, reported string, same Same) types.String {
	if Known(prior) && (reported == "" || !IsSet(prior) || same(prior.ValueString(), reported)) {
		return prior
	}
	return StringOrNull(reported)
}

// RefreshMap returns the prior map if it has the reported entries, so that null stays null and {} stays {}.
func RefreshMap(prior types.Map, reported map[string]string) types.Map {
	if !prior.IsUnknown() && maps.Equal(ToStringMap(prior), reported) {
		return prior
	}
	return FromStringMap(reported)
}

// RefreshList returns the reported strings in the order that state has, with new ones last.
func RefreshList(prior types.List, reported []string) types.List {
	return FromStrings(InPriorOrder(reported, ToStrings(prior), func(s string) string { return s }))
}

// InPriorOrder sorts items as their keys stood before, with new ones last. The API promises no order, and a list that
// only changes its order would replace whatever depends on it.
func InPriorOrder[T any](items []T, priorKeys []string, key func(T) string) []T {
	positions := make(map[string]int, len(priorKeys))
	for i, k := range slices.Backward(priorKeys) {
		positions[k] = i
	}
	position := func(item T) int {
		if i, ok := positions[key(item)]; ok {
			return i
		}
		return len(priorKeys)
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return position(a) - position(b) })
}

// SameSet compares two lists without regard to order or repeats.
func SameSet(a, b []string) bool {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	return slices.Equal(set(a), set(b))
}

// SameEntries compares two maps of strings, in which a null entry counts as none.
func SameEntries(a, b types.Map) bool { return maps.Equal(ToStringMap(a), ToStringMap(b)) }
