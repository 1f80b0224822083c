package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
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

// ValidateConfig checks what needs more than one value, and nothing but the configuration. Terraform
// calls it twice for each pool of a plan, so it decodes only the arguments that are there to check.
func (r *poolResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags, config := &resp.Diagnostics, attributes(req.Config.Raw)
	switch name, prefix := config["name"], config["name_prefix"]; {
	case !name.IsKnown() || !prefix.IsKnown():
	case absent(name) == absent(prefix):
		reject(diags, "name", "name", errors.New("give exactly one of name and name_prefix"))
	case absent(name) && !name.IsNull():
		reject(diags, "name", "name", errors.New("with name_prefix, name must be null, since it will hold the generated name"))
	}
	if id, old := spell(config["transport_partition_id"]), spell(config["ib_partition_id"]); id != "" && old != "" && !strings.EqualFold(id, old) {
		reject(diags, "ib_partition_id", "partition", errors.New("ib_partition_id is the earlier name of transport_partition_id, and the two differ; keep only transport_partition_id"))
	}

	var m poolModel
	for name, target := range map[string]attr.Value{"requested_node_labels": &m.Labels, "node_taints": &m.Taints, "autoscaling_config": &m.Autoscaling} {
		if !config[name].IsNull() {
			diags.Append(req.Config.GetAttribute(ctx, path.Root(name), target)...)
		}
	}
	reject(diags, "requested_node_labels", "label", api.CheckLabels(entriesOf(m.Labels)))
	reject(diags, "node_taints", "taint", api.CheckTaints(m.taints()))
	if a := m.autoscaling(); a != nil && config["autoscaling_config"].IsFullyKnown() {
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
