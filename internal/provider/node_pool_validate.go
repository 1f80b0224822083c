package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
)

// reject adds an error on an attribute if err is not nil.
func reject(diags *diag.Diagnostics, attribute, what string, err error) {
	if err != nil {
		diags.AddAttributeError(path.Root(attribute), "Invalid "+what, sentence(err))
	}
}

// ValidateConfig checks what needs more than one value, and nothing but the configuration.
func (r *poolResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags := &resp.Diagnostics
	m, ok := decode[poolModel](ctx, req.Config, diags)
	if !ok {
		return
	}
	switch {
	case m.Name.IsUnknown() || m.NamePrefix.IsUnknown():
	case given(m.Name) == given(m.NamePrefix):
		reject(diags, "name", "name", errors.New("give exactly one of name and name_prefix"))
	case !given(m.Name) && !m.Name.IsNull():
		reject(diags, "name", "name", errors.New("with name_prefix, name must be null, since it will hold the generated name"))
	}
	if given(m.PartitionID) && given(m.IBPartitionID) && !strings.EqualFold(m.PartitionID.ValueString(), m.IBPartitionID.ValueString()) {
		reject(diags, "ib_partition_id", "partition", errors.New("ib_partition_id is the earlier name of transport_partition_id, and the two differ; keep only transport_partition_id"))
	}
	reject(diags, "requested_node_labels", "label", api.CheckLabels(entriesOf(m.Labels)))
	reject(diags, "node_taints", "taint", api.CheckTaints(m.taints()))
	if a := m.autoscaling(); a != nil && attributes(req.Config.Raw)["autoscaling_config"].IsFullyKnown() {
		var err error
		switch {
		case field[types.Bool](m.Autoscaling, "enabled").IsNull():
			err = errors.New("the block needs enabled = true or enabled = false")
		case a.Enabled && field[types.Int64](m.Autoscaling, "max_node_size").IsNull():
			err = errors.New("the block needs max_node_size while it is enabled")
		case a.Enabled:
			err = a.CheckBounds()
		}
		reject(diags, "autoscaling_config", "autoscaling", err)
	}
}
