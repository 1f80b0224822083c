package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
)

type poolModel struct {
	identity
	poolStatus
	NamePrefix     types.String `tfsdk:"name_prefix"`
	Type           types.String `tfsdk:"type"`
	SSHKey         types.String `tfsdk:"ssh_key"`
	ClusterID      types.String `tfsdk:"cluster_id"`
	SubnetID       types.String `tfsdk:"subnet_id"`
	PartitionID    types.String `tfsdk:"transport_partition_id"`
	IBPartitionID  types.String `tfsdk:"ib_partition_id"`
	NVLinkDomainID types.String `tfsdk:"nvlink_domain_id"`
	PublicIPType   types.String `tfsdk:"public_ip_type"`

	Count            types.Int64  `tfsdk:"instance_count"`
	Version          types.String `tfsdk:"version"`
	Labels           types.Map    `tfsdk:"requested_node_labels"`
	Taints           types.Set    `tfsdk:"node_taints"`
	EphemeralStorage types.Bool   `tfsdk:"ephemeral_storage_for_containerd"`
	ConsentMode      types.String `tfsdk:"consent_mode"`
	UpdateSettings   types.Object `tfsdk:"update_settings"`
	Autoscaling      types.Object `tfsdk:"autoscaling_config"`

	BatchSize       types.Int64    `tfsdk:"batch_size"`
	BatchPercentage types.Int64    `tfsdk:"batch_percentage"`
	MinReadyNodes   types.Int64    `tfsdk:"min_ready_nodes"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
}

// poolStatus is what only the platform decides.
type poolStatus struct {
	State       types.String `tfsdk:"state"`
	Current     types.Int64  `tfsdk:"current"`
	Health      types.Object `tfsdk:"health"`
	InstanceIDs types.List   `tfsdk:"instance_ids"`
	AllLabels   types.Map    `tfsdk:"all_node_labels"`
	Generation  types.Int64  `tfsdk:"node_pool_generation"`
}

var (
	updateSettingsType = map[string]attr.Type{"allow_scale_down": types.BoolType}
	autoscalingType    = map[string]attr.Type{"enabled": types.BoolType, "min_node_size": types.Int64Type, "max_node_size": types.Int64Type}
	taintType          = types.ObjectType{AttrTypes: map[string]attr.Type{"key": types.StringType, "value": types.StringType, "effect": types.StringType}}
	issueType          = types.ObjectType{AttrTypes: map[string]attr.Type{
		"code": types.StringType, "message": types.StringType, "since": types.StringType,
		"affected_count": types.Int64Type, "affected_node_ids": types.ListType{ElemType: types.StringType},
	}}
	healthType = map[string]attr.Type{"issues": types.ListType{ElemType: issueType}}
)

func (m *poolModel) limits() timeouts.Value { return m.Timeouts }

func (m *poolModel) refresh(p api.NodePool, mem *memory) {
	imported := m.Type.IsNull() // an import starts from the IDs alone
	mem.RotationOwed = mem.RotationOwed && p.Outdated() > 0
	m.poolStatus = statusOf(p)
	mem.Actual["subnet_id"] = p.SubnetID

	m.Type = refreshString(m.Type, p.Type, equal)
	m.ClusterID = refreshString(m.ClusterID, p.ClusterID, strings.EqualFold)
	m.SubnetID = refreshString(m.SubnetID, p.SubnetID, strings.EqualFold)
	m.NVLinkDomainID = refreshString(m.NVLinkDomainID, p.NVLinkDomainID, strings.EqualFold)
	m.PublicIPType = refreshString(m.PublicIPType, p.PublicIPType, equal)
	m.SSHKey = refreshString(m.SSHKey, p.SSHPublicKey, sameKey)
	m.PartitionID = refreshString(m.PartitionID, p.PartitionID, strings.EqualFold)
	if imported || given(m.IBPartitionID) { // an import gets both names, so that either plans no change
		m.IBPartitionID = refreshString(m.IBPartitionID, p.PartitionID, strings.EqualFold)
	}

	m.Count, m.EphemeralStorage = intValue(p.Count), types.BoolValue(p.EphemeralStorage)
	m.Version = refreshString(m.Version, p.Version, equal)
	m.ConsentMode = refreshString(m.ConsentMode, string(p.ConsentMode), equal)
	if imported {
		m.Labels = stringMap(nil) // which plans no change against null or {}
	}
	m.Labels = refreshMap(m.Labels, p.RequestedLabels(entriesOf(m.Labels)))
	if m.Taints.IsNull() || !api.SameTaints(m.taints(), p.NodeTaints) {
		m.Taints = taintSet(p.NodeTaints, stringOrNull)
	}
	if imported && p.V2() || m.updateSettings().ScalesDown() != p.UpdateSettings.ScalesDown() {
		m.UpdateSettings = updateSettingsValue(p.UpdateSettings)
	}
	// A block cannot be computed, so autoscaling that the configuration never mentioned stays out of state.
	if (imported || !m.Autoscaling.IsNull()) && !sameAutoscaling(m.autoscaling(), p.Autoscaling) {
		m.Autoscaling = autoscalingValue(p.Autoscaling)
	}
}

func statusOf(p api.NodePool) poolStatus {
	s := poolStatus{
		State: types.StringValue(string(p.State)), InstanceIDs: stringList(p.InstanceIDs), AllLabels: stringMap(p.NodeLabels),
		Generation: intValue(max(p.Generation, 1)), Health: types.ObjectNull(healthType),
	}
	if p.Current != nil {
		s.Current = intValue(*p.Current)
	} else if p.V2() {
		s.Current = intValue(0) // a server may leave a zero out
	}
	if p.V2() || p.Health != nil {
		issues := []attr.Value{}
		for _, issue := range p.Issues() {
			issues = append(issues, types.ObjectValueMust(issueType.AttrTypes, map[string]attr.Value{
				"code": types.StringValue(string(issue.Code)), "message": types.StringValue(issue.Message), "since": types.StringValue(issue.Since),
				"affected_count": intValue(issue.AffectedCount), "affected_node_ids": stringList(issue.AffectedNodeIDs),
			}))
		}
		s.Health = types.ObjectValueMust(healthType, map[string]attr.Value{"issues": types.ListValueMust(issueType, issues)})
	}
	return s
}

func taintSet(taints []api.Taint, value func(string) types.String) types.Set {
	elements := []attr.Value{}
	for _, t := range taints {
		elements = append(elements, types.ObjectValueMust(taintType.AttrTypes, map[string]attr.Value{
			"key": types.StringValue(t.Key), "value": value(t.Value), "effect": types.StringValue(t.Effect),
		}))
	}
	return types.SetValueMust(taintType, elements)
}

func updateSettingsValue(s *api.UpdateSettings) types.Object {
	return types.ObjectValueMust(updateSettingsType, map[string]attr.Value{"allow_scale_down": types.BoolValue(s.ScalesDown())})
}

func autoscalingValue(a *api.Autoscaling) types.Object {
	if a == nil {
		return types.ObjectNull(autoscalingType)
	}
	return types.ObjectValueMust(autoscalingType, map[string]attr.Value{
		"enabled": types.BoolValue(a.Enabled), "min_node_size": intValue(a.Min), "max_node_size": intValue(a.Max),
	})
}

// sameAutoscaling ignores the bounds while autoscaling is off, since the platform then keeps its own.
func sameAutoscaling(a, b *api.Autoscaling) bool { return a.On() == b.On() && (!a.On() || *a == *b) }

// taints never returns nil, which a patch would take for "keep". It leaves out those that are not wholly known.
func (m *poolModel) taints() []api.Taint {
	taints := []api.Taint{}
	for _, element := range m.Taints.Elements() {
		t := element.(types.Object)
		key, value, effect := field[types.String](t, "key"), field[types.String](t, "value"), field[types.String](t, "effect")
		if known(key) && known(effect) && !value.IsUnknown() {
			taints = append(taints, api.Taint{Key: key.ValueString(), Value: value.ValueString(), Effect: effect.ValueString()})
		}
	}
	return taints
}

func (m *poolModel) updateSettings() *api.UpdateSettings {
	if !known(m.UpdateSettings) {
		return nil
	}
	return &api.UpdateSettings{AllowScaleDown: field[types.Bool](m.UpdateSettings, "allow_scale_down").ValueBool()}
}

func (m *poolModel) autoscaling() *api.Autoscaling {
	if !known(m.Autoscaling) {
		return nil
	}
	return &api.Autoscaling{
		Enabled: field[types.Bool](m.Autoscaling, "enabled").ValueBool(),
		Min:     intOf(field[types.Int64](m.Autoscaling, "min_node_size")), Max: intOf(field[types.Int64](m.Autoscaling, "max_node_size")),
	}
}

// rotation is nil unless a batch is set.
func (m *poolModel) rotation() *api.Rotation {
	switch {
	case known(m.BatchSize):
		return &api.Rotation{Strategy: api.RotateByCount, Count: intOf(m.BatchSize)}
	case known(m.BatchPercentage):
		return &api.Rotation{Strategy: api.RotateByPercentage, Percentage: intOf(m.BatchPercentage)}
	}
	return nil
}

func (m *poolModel) post() api.NodePoolPost {
	return api.NodePoolPost{
		Name: m.Name.ValueString(), ClusterID: m.ClusterID.ValueString(), Type: m.Type.ValueString(), Count: intOf(m.Count),
		Version: m.Version.ValueString(), SSHPublicKey: api.CleanSSHKey(m.SSHKey.ValueString()), SubnetID: m.SubnetID.ValueString(),
		PartitionID: m.PartitionID.ValueString(), IBPartitionID: m.IBPartitionID.ValueString(), NVLinkDomainID: m.NVLinkDomainID.ValueString(),
		PublicIPType: m.PublicIPType.ValueString(), NodeLabels: entriesOf(m.Labels), NodeTaints: m.taints(), EphemeralStorage: m.EphemeralStorage.ValueBool(),
		ConsentMode: api.ConsentMode(m.ConsentMode.ValueString()), UpdateSettings: m.updateSettings(), Autoscaling: m.autoscaling(),
	}
}

// patchFrom holds only what differs from prior, so that whatever else has changed meanwhile, such as the autoscaler's count, stays.
func (m *poolModel) patchFrom(prior *poolModel, mem *memory) api.NodePoolPatch {
	var patch api.NodePoolPatch
	if !m.Count.Equal(prior.Count) {
		patch.Count = new(intOf(m.Count))
	}
	if !m.Version.Equal(prior.Version) {
		patch.Version = m.Version.ValueString()
	}
	if labels := entriesOf(m.Labels); !maps.Equal(labels, entriesOf(prior.Labels)) {
		patch.NodeLabels = labels
	}
	if taints := m.taints(); !api.SameTaints(taints, prior.taints()) {
		patch.NodeTaints = taints
	}
	if m.EphemeralStorage.ValueBool() != prior.EphemeralStorage.ValueBool() {
		patch.EphemeralStorage = new(m.EphemeralStorage.ValueBool())
	}
	if !m.ConsentMode.Equal(prior.ConsentMode) {
		patch.ConsentMode = api.ConsentMode(m.ConsentMode.ValueString())
		if patch.ConsentMode == "" && given(prior.ConsentMode) {
			patch.ConsentMode = api.ConsentAuto
		}
	}
	if allow := m.updateSettings().ScalesDown(); allow != prior.updateSettings().ScalesDown() {
		patch.UpdateSettings = &api.UpdateSettings{AllowScaleDown: allow}
	}
	switch a := m.autoscaling(); {
	case a == nil && prior.autoscaling().On() && !m.forgetsAutoscaling(prior, mem):
		patch.Autoscaling = &api.Autoscaling{}
	// A new block is sent even if it is off, because state does not show autoscaling that was turned on elsewhere.
	case a != nil && (prior.Autoscaling.IsNull() || !sameAutoscaling(a, prior.autoscaling())):
		patch.Autoscaling = a
	}
	return patch
}

// forgetsAutoscaling reports whether the block leaves state only because an import put it there, and the configuration has none.
func (m *poolModel) forgetsAutoscaling(prior *poolModel, mem *memory) bool {
	return m.Autoscaling.IsNull() && !prior.Autoscaling.IsNull() && !slices.Contains(mem.Configured, "autoscaling_config")
}
