package nodepool

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/tfvalue"
	"terraform-provider-crusoe/internal/provider/validate"
)

// ValidateConfig has the checks that need more than one value, and no request.
func (r *poolResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	var config Model
	diags := &resp.Diagnostics
	if diags.Append(req.Config.Get(ctx, &config)...); diags.HasError() {
		return
	}
	validate.Reject(diags, "name", "name", checkName(config.Name, config.NamePrefix))
	validate.Reject(diags, "ib_partition_id", "partition", checkPartition(config.partition()))
	validate.Reject(diags, "requested_node_labels", "label", api.CheckLabels(tfvalue.ToStringMap(config.Labels)))
	validate.Reject(diags, "node_taints", "taint", api.CheckTaints(toTaints(config.Taints)))
	validate.Reject(diags, "autoscaling_config", "autoscaling", checkAutoscaling(config.Autoscaling))
	validate.Reject(diags, "rolling_update", "rolling update", checkRollingUpdate(config))
}

func checkName(name, prefix types.String) error {
	switch {
	case name.IsUnknown() || prefix.IsUnknown():
		return nil
	case tfvalue.IsSet(name) == tfvalue.IsSet(prefix):
		return errors.New("give exactly one of name and name_prefix")
	case tfvalue.IsSet(prefix) && !name.IsNull():
		return errors.New("with name_prefix, name must be null, since it will hold the generated name")
	}
	return nil
}

func checkPartition(p partition) error {
	if tfvalue.IsSet(p.transport) && tfvalue.IsSet(p.ib) &&
		!tfvalue.SameID(p.transport.ValueString(), p.ib.ValueString()) {
		return errors.New("ib_partition_id is the earlier name of transport_partition_id, and the two differ; " +
			"keep only transport_partition_id")
	}
	return nil
}

// checkAutoscaling does what Required cannot: the framework would demand the attributes of an absent block too.
func checkAutoscaling(block types.Object) error {
	autoscaling := toAutoscaling(block)
	switch {
	case autoscaling == nil || !tfvalue.FullyKnown(block):
		return nil
	case tfvalue.Attribute[types.Bool](block, "enabled").IsNull():
		return errors.New("the block needs enabled = true or enabled = false")
	case !autoscaling.Enabled:
		return nil
	case tfvalue.Attribute[types.Int64](block, "max_node_size").IsNull():
		return errors.New("the block needs max_node_size while it is enabled")
	}
	return autoscaling.CheckBounds()
}
