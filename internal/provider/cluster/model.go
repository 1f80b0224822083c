package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/private"
	"terraform-provider-crusoe/internal/provider/tfvalue"
)

// dataSourceModel is also most of the resource's model.
type dataSourceModel struct {
	managed.Object
	Version               types.String `tfsdk:"version"`
	Location              types.String `tfsdk:"location"`
	SubnetID              types.String `tfsdk:"subnet_id"`
	ClusterCIDR           types.String `tfsdk:"cluster_cidr"`
	NodeCIDRMaskSize      types.Int64  `tfsdk:"node_cidr_mask_size"`
	ServiceCIDR           types.String `tfsdk:"service_cluster_ip_range"`
	RoutingMode           types.String `tfsdk:"routing_mode"`
	AddOns                types.List   `tfsdk:"add_ons"`
	Private               types.Bool   `tfsdk:"private"`
	APIServerArgs         types.Map    `tfsdk:"apiserver_extra_args"`
	SchedulerArgs         types.Map    `tfsdk:"scheduler_extra_args"`
	ControllerManagerArgs types.Map    `tfsdk:"controller_manager_extra_args"`
	DNSName               types.String `tfsdk:"dns_name"`
	NodePoolIDs           types.List   `tfsdk:"nodepool_ids"`
	Generation            types.Int64  `tfsdk:"control_plane_generation"`
}

type model struct {
	dataSourceModel
	OIDCIssuerURL      types.String   `tfsdk:"oidc_issuer_url"`
	OIDCClientID       types.String   `tfsdk:"oidc_client_id"`
	OIDCUsernameClaim  types.String   `tfsdk:"oidc_username_claim"`
	OIDCUsernamePrefix types.String   `tfsdk:"oidc_username_prefix"`
	OIDCGroupsClaim    types.String   `tfsdk:"oidc_groups_claim"`
	OIDCCACert         types.String   `tfsdk:"oidc_ca_cert"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

func (m *model) GetTimeouts() timeouts.Value { return m.Timeouts }

func (m *dataSourceModel) refresh(c api.Cluster) {
	if importing := m.Location.IsNull(); importing {
		empty := tfvalue.FromStringMap(nil) // {} plans no change against either null or {}
		m.APIServerArgs, m.SchedulerArgs, m.ControllerManagerArgs = empty, empty, empty
		// Later reads keep the version. Otherwise an upgrade by the platform would make every plan an error.
		m.Version = types.StringValue(c.Version)
	}
	m.Location = tfvalue.RefreshString(m.Location, c.Location, tfvalue.Equal)
	m.SubnetID = tfvalue.RefreshString(m.SubnetID, c.SubnetID, tfvalue.SameID)
	m.ClusterCIDR = tfvalue.RefreshString(m.ClusterCIDR, c.ClusterCIDR, tfvalue.Equal)
	m.ServiceCIDR = tfvalue.RefreshString(m.ServiceCIDR, c.ServiceCIDR, tfvalue.Equal)
	if c.RoutingMode != "" || !tfvalue.Known(m.RoutingMode) {
		m.RoutingMode = types.StringValue(cmp.Or(c.RoutingMode, api.RoutingOverlay))
	}
	if c.NodeCIDRMaskSize != 0 || !tfvalue.Known(m.NodeCIDRMaskSize) {
		m.NodeCIDRMaskSize = tfvalue.FromInt(c.NodeCIDRMaskSize)
	}
	// An add-on that the platform adds by itself is no reason to replace the cluster. One that has gone is.
	hasGone := func(name string) bool { return !slices.Contains(c.AddOns, name) }
	if !tfvalue.Known(m.AddOns) || slices.ContainsFunc(tfvalue.ToStrings(m.AddOns), hasGone) {
		m.AddOns = tfvalue.RefreshList(m.AddOns, c.AddOns)
	}
	m.Private = types.BoolValue(c.Private)
	m.APIServerArgs = tfvalue.RefreshMap(m.APIServerArgs, c.APIServer)
	m.SchedulerArgs = tfvalue.RefreshMap(m.SchedulerArgs, c.Scheduler)
	m.ControllerManagerArgs = tfvalue.RefreshMap(m.ControllerManagerArgs, c.ControllerManager)
	m.DNSName = types.StringValue(c.DNSName)
	m.NodePoolIDs = tfvalue.RefreshList(m.NodePoolIDs, c.NodePools)
	m.Generation = tfvalue.FromInt(max(c.Generation, 1))
}

func (m *model) Refresh(c api.Cluster, priv *private.State) {
	m.refresh(c)
	priv.InUse["version"] = c.Version
	priv.InUse["add_ons"] = strings.Join(c.AddOns, ",")
	priv.InUse["subnet_id"] = c.SubnetID
	priv.InUse["cluster_cidr"] = c.ClusterCIDR
	priv.InUse["service_cluster_ip_range"] = c.ServiceCIDR
	if c.Auth != nil {
		oidc := c.Auth.OIDC
		m.OIDCIssuerURL = tfvalue.RefreshString(m.OIDCIssuerURL, oidc.IssuerURL, sameText)
		m.OIDCClientID = tfvalue.RefreshString(m.OIDCClientID, oidc.ClientID, sameText)
		m.OIDCUsernameClaim = tfvalue.RefreshString(m.OIDCUsernameClaim, oidc.UsernameClaim, sameText)
		m.OIDCUsernamePrefix = tfvalue.RefreshString(m.OIDCUsernamePrefix, oidc.UsernamePrefix, sameText)
		m.OIDCGroupsClaim = tfvalue.RefreshString(m.OIDCGroupsClaim, oidc.GroupsClaim, sameText)
		m.OIDCCACert = tfvalue.RefreshString(m.OIDCCACert, oidc.CACert, sameText)
	}
}

func (m *model) createRequest() api.ClusterPost {
	req := api.ClusterPost{
		Name:     m.Name.ValueString(),
		SubnetID: m.SubnetID.ValueString(),
		AddOns:   tfvalue.ToStrings(m.AddOns),
		ClusterSpec: api.ClusterSpec{
			Location:         m.Location.ValueString(),
			Version:          m.Version.ValueString(),
			Private:          m.Private.ValueBool(),
			ClusterCIDR:      m.ClusterCIDR.ValueString(),
			NodeCIDRMaskSize: tfvalue.ToInt(m.NodeCIDRMaskSize),
			ServiceCIDR:      m.ServiceCIDR.ValueString(),
			RoutingMode:      m.RoutingMode.ValueString(),
			ExtraArgs:        m.updateRequest(&model{}),
		},
	}
	oidc := api.OIDC{
		IssuerURL:      m.OIDCIssuerURL.ValueString(),
		ClientID:       m.OIDCClientID.ValueString(),
		UsernameClaim:  m.OIDCUsernameClaim.ValueString(),
		UsernamePrefix: m.OIDCUsernamePrefix.ValueString(),
		GroupsClaim:    m.OIDCGroupsClaim.ValueString(),
		CACert:         m.OIDCCACert.ValueString(),
	}
	if oidc != (api.OIDC{}) {
		req.Auth = &api.AuthConfig{OIDC: oidc}
	}
	return req
}

// updateRequest holds only the maps that differ from prior.
func (m *model) updateRequest(prior *model) api.ExtraArgs {
	ifChanged := func(planned, prior types.Map) map[string]string {
		if tfvalue.SameEntries(planned, prior) {
			return nil
		}
		return tfvalue.ToStringMap(planned)
	}
	return api.ExtraArgs{
		APIServer:         ifChanged(m.APIServerArgs, prior.APIServerArgs),
		Scheduler:         ifChanged(m.SchedulerArgs, prior.SchedulerArgs),
		ControllerManager: ifChanged(m.ControllerManagerArgs, prior.ControllerManagerArgs),
	}
}
