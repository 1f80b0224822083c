package provider

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// memory is what planning must know and the attributes cannot hold. It lives in the resource's private state.
type memory struct {
	// Configured lists the arguments that the configuration had at the last apply. It tells
	// one that was removed, and goes back to its default, from one that was never there.
	Configured []string `json:"configured,omitempty"`
	// Adopted marks an object that was imported, or created by Crusoe's own provider. Its state
	// has the API's spellings, which must not show as a change.
	Adopted bool `json:"adopted,omitempty"`
	// Actual holds, by argument, the value in use where state may have "" or a shorter spelling.
	Actual map[string]string `json:"actual,omitempty"`
	// RotationOwed marks a CMK v1 pool whose change may be stored while its nodes have not all been replaced.
	RotationOwed bool `json:"rotation_owed,omitempty"`
}

const memoryKey = "memory"

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// recall reads the memory, or infers one for state that Crusoe's provider wrote.
func recall(ctx context.Context, private privateState, state tftypes.Value) *memory {
	m := &memory{Actual: map[string]string{}}
	if text, _ := private.GetKey(ctx, memoryKey); json.Unmarshal(text, m) == nil {
		return m
	}
	// That provider stores these only as configured. It may have computed the rest, and a wrong guess could replace something.
	m.Adopted = true
	m.Configured = slices.DeleteFunc(presentIn(state), func(name string) bool {
		return !slices.Contains([]string{"requested_node_labels", "ephemeral_storage_for_containerd", "autoscaling_config"}, name)
	})
	return m
}

func (m *memory) store(ctx context.Context, private privateState) diag.Diagnostics {
	text, _ := json.Marshal(m) // strings always encode
	return private.SetKey(ctx, memoryKey, text)
}

// attributes splits a configuration, plan or state into its top-level values. The result must not be changed.
func attributes(object tftypes.Value) map[string]tftypes.Value {
	var values map[string]tftypes.Value
	_ = object.As(&values) // a null object has none
	return values
}

// absent reports whether a value is null or "".
func absent(v tftypes.Value) bool {
	var s string
	return v.IsNull() || v.IsKnown() && v.As(&s) == nil && s == ""
}

func presentIn(object tftypes.Value) []string {
	values := attributes(object)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(values)), func(name string) bool { return absent(values[name]) })
}
