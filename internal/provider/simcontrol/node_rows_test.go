package simcontrol

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/tfsdk"

	"terraform-provider-crusoe/internal/provider/tfvalue"
)

func TestRowsEncodeAsTheFrameworkWould(t *testing.T) {
	m := clusterModel{
		Nodes: []nodeRow{
			{
				Name: "np-1", VMID: "vm", NodePoolID: "pool", VMState: "STATE_RUNNING", Version: "1.35", CreatedAt: "then",
				Registered: true, Ready: true,
				Labels: map[string]string{"team": "ml"},
				Taints: []taintRow{{Key: "gpu", Value: "only", Effect: "NoSchedule"}},
			},
			{Name: "np-2", Registered: true, Unschedulable: true, Labels: map[string]string{}, Taints: []taintRow{}},
		},
		Pods: []podRow{{Namespace: "ml", Name: "web-0", Owner: "web", Node: "np-1", Status: "Failed", Message: "why"}},
	}
	state := tfsdk.State{Schema: clusterSchema()}
	if diags := state.Set(t.Context(), m); diags.HasError() {
		t.Fatal(diags)
	}
	want := tfvalue.Attributes(state.Raw)

	if got := encodeRows(want["nodes"].Type(), m.Nodes); !got.Equal(want["nodes"]) {
		t.Errorf("nodes = %s, want %s", got, want["nodes"])
	}
	if got := encodeRows(want["pods"].Type(), m.Pods); !got.Equal(want["pods"]) {
		t.Errorf("pods = %s, want %s", got, want["pods"])
	}
}
