package simcontrol

import (
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// This file has what data.crusoe_sim_cluster says about nodes and their pods.

type nodeRow struct {
	Name          string            `tfsdk:"name"`
	VMID          string            `tfsdk:"vm_id"`
	NodePoolID    string            `tfsdk:"node_pool_id"`
	VMState       string            `tfsdk:"vm_state"`
	Registered    bool              `tfsdk:"registered"`
	Ready         bool              `tfsdk:"ready"`
	Unschedulable bool              `tfsdk:"unschedulable"`
	Version       string            `tfsdk:"version"`
	Labels        map[string]string `tfsdk:"labels"`
	Taints        []taintRow        `tfsdk:"taints"`
	CreatedAt     string            `tfsdk:"created_at"`
}

type taintRow struct {
	Key    string `tfsdk:"key"`
	Value  string `tfsdk:"value"`
	Effect string `tfsdk:"effect"`
}

type podRow struct {
	Namespace string `tfsdk:"namespace"`
	Name      string `tfsdk:"name"`
	Owner     string `tfsdk:"owner"`
	Node      string `tfsdk:"node"`
	Status    string `tfsdk:"status"`
	Message   string `tfsdk:"message"`
}

func newNodeRow(n api.NodeStatus) nodeRow {
	return nodeRow{
		Name:          n.Name,
		VMID:          n.VMID,
		NodePoolID:    n.NodePoolID,
		VMState:       string(n.VMState),
		Registered:    n.Registered,
		Ready:         n.Ready,
		Unschedulable: n.Unschedulable,
		Version:       n.Version,
		Labels:        n.Labels,
		Taints:        tfvalue.Map(n.Taints, func(t api.Taint) taintRow { return taintRow(t) }),
		CreatedAt:     api.Timestamp(n.CreatedAt),
	}
}

// row is an element of a list of objects, which encodes its own attributes.
type row interface {
	encode(tftypes.Object) map[string]tftypes.Value
}

func encodeRows[R row](listType tftypes.Type, rows []R) tftypes.Value {
	rowType := listType.(tftypes.List).ElementType
	return tftypes.NewValue(listType, tfvalue.Map(rows, func(r R) tftypes.Value {
		return tftypes.NewValue(rowType, r.encode(rowType.(tftypes.Object)))
	}))
}

func encodeString(s string) tftypes.Value { return tftypes.NewValue(tftypes.String, s) }
func encodeBool(b bool) tftypes.Value     { return tftypes.NewValue(tftypes.Bool, b) }

func (n nodeRow) encode(rowType tftypes.Object) map[string]tftypes.Value {
	labels := make(map[string]tftypes.Value, len(n.Labels))
	for key, value := range n.Labels {
		labels[key] = encodeString(value)
	}
	return map[string]tftypes.Value{
		"name":          encodeString(n.Name),
		"vm_id":         encodeString(n.VMID),
		"node_pool_id":  encodeString(n.NodePoolID),
		"vm_state":      encodeString(n.VMState),
		"registered":    encodeBool(n.Registered),
		"ready":         encodeBool(n.Ready),
		"unschedulable": encodeBool(n.Unschedulable),
		"version":       encodeString(n.Version),
		"labels":        tftypes.NewValue(rowType.AttributeTypes["labels"], labels),
		"taints":        encodeRows(rowType.AttributeTypes["taints"], n.Taints),
		"created_at":    encodeString(n.CreatedAt),
	}
}

func (t taintRow) encode(tftypes.Object) map[string]tftypes.Value {
	return map[string]tftypes.Value{
		"key":    encodeString(t.Key),
		"value":  encodeString(t.Value),
		"effect": encodeString(t.Effect),
	}
}

func (p podRow) encode(tftypes.Object) map[string]tftypes.Value {
	return map[string]tftypes.Value{
		"namespace": encodeString(p.Namespace),
		"name":      encodeString(p.Name),
		"owner":     encodeString(p.Owner),
		"node":      encodeString(p.Node),
		"status":    encodeString(p.Status),
		"message":   encodeString(p.Message),
	}
}
