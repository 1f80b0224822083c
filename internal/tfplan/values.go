package tfplan

import (
	"maps"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"
)

// Values is the attributes of one object, as JSON has them. Which there are depends on the provider and its version.
// It is nil for an object that does not exist.
type Values map[string]any

func valuesOf(value any) Values {
	values, _ := value.(map[string]any)
	return values
}

// String returns "" for an attribute that is null or no string.
func (v Values) String(name string) string {
	text, _ := v[name].(string)
	return text
}

// Int returns 0 for an attribute that is null or no number.
func (v Values) Int(name string) int {
	number, _ := v[name].(float64)
	return int(number)
}

// List returns nil for an attribute that is null, or no list or set.
func (v Values) List(name string) []any {
	list, _ := v[name].([]any)
	return list
}

// Has reports whether an attribute is not null.
func (v Values) Has(name string) bool { return v[name] != nil }

// ID is the object's, in lower case.
func (v Values) ID() string { return strings.ToLower(v.String("id")) }

// ClusterID is a pool's, in lower case.
func (v Values) ClusterID() string { return strings.ToLower(v.String("cluster_id")) }

// With returns a copy in which an attribute has another value.
func (v Values) With(name string, value any) Values {
	changed := maps.Clone(v)
	changed[name] = value
	return changed
}

// A mask is after_unknown, before_sensitive or after_sensitive: a tree in the shape of a value, in which true stands
// for all that is below it.

func anyMasked(mask any) bool {
	switch mask := mask.(type) {
	case bool:
		return mask
	case []any:
		return slices.ContainsFunc(mask, anyMasked)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(mask)), anyMasked)
	}
	return false
}

// fillUnknown takes from before each part of after that is unknown. The elements of a list have no identity, so one
// unknown element makes the whole list unknown.
func fillUnknown(after, unknown, before any) any {
	if !anyMasked(unknown) {
		return after
	}
	unknownKeys, isMap := unknown.(map[string]any)
	if !isMap {
		return before
	}
	filled := map[string]any{}
	maps.Copy(filled, valuesOf(after))
	for key, mask := range unknownKeys {
		if filled[key] = fillUnknown(filled[key], mask, valuesOf(before)[key]); filled[key] == nil {
			delete(filled, key)
		}
	}
	return filled
}

func secretsOf(change *tfjson.Change) []string {
	return append(maskedText(change.Before, change.BeforeSensitive), maskedText(change.After, change.AfterSensitive)...)
}

// maskedText returns the strings of a value that a mask covers, in no particular order.
func maskedText(value, mask any) []string {
	all := mask == true
	var texts []string
	switch value := value.(type) {
	case string:
		if all && value != "" {
			texts = append(texts, value)
		}
	case []any:
		masks, _ := mask.([]any)
		for i, element := range value {
			if all {
				texts = append(texts, maskedText(element, true)...)
			} else if i < len(masks) {
				texts = append(texts, maskedText(element, masks[i])...)
			}
		}
	case map[string]any:
		for key, element := range value {
			if all {
				texts = append(texts, maskedText(element, true)...)
			} else {
				texts = append(texts, maskedText(element, valuesOf(mask)[key])...)
			}
		}
	}
	return texts
}
