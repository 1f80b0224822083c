package provider

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
)

// clusterFields is the data source's model, and most of the resource's.
type clusterFields struct {
	identity
	Version               types.String `tfsdk:"version"`
	Location              types.String `tfsdk:"location"`
	SubnetID              types.String `tfsdk:"subnet_id"`
	ClusterCIDR           types.String `tfsdk:"cluster_cidr"`
	NodeCIDRMaskSize      types.Int64  `tfsdk:"node_cidr_mask_size"`
	ServiceCIDR           types.String `tfsdk:"service_cluster_ip_range"`
	AddOns                types.List   `tfsdk:"add_ons"`
	Private               types.Bool   `tfsdk:"private"`
	APIServerArgs         types.Map    `tfsdk:"apiserver_extra_args"`
	SchedulerArgs         types.Map    `tfsdk:"scheduler_extra_args"`
	ControllerManagerArgs types.Map    `tfsdk:"controller_manager_extra_args"`
	DNSName               types.String `tfsdk:"dns_name"`
	NodePoolIDs           types.List   `tfsdk:"nodepool_ids"`
	Generation            types.Int64  `tfsdk:"control_plane_generation"`
}

type clusterModel struct {
	clusterFields
	OIDCIssuerURL      types.String   `tfsdk:"oidc_issuer_url"`
	OIDCClientID       types.String   `tfsdk:"oidc_client_id"`
	OIDCUsernameClaim  types.String   `tfsdk:"oidc_username_claim"`
	OIDCUsernamePrefix types.String   `tfsdk:"oidc_username_prefix"`
	OIDCGroupsClaim    types.String   `tfsdk:"oidc_groups_claim"`
	OIDCCACert         types.String   `tfsdk:"oidc_ca_cert"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

func (m *clusterModel) limits() timeouts.Value { return m.Timeouts }

// sameVersion holds for two spellings that agree in every part that both have.
func sameVersion(a, b string) bool {
	x, errX := api.ParseClusterVersion(a)
	y, errY := api.ParseClusterVersion(b)
	return a == b || errX == nil && errY == nil && x.Agrees(y)
}

func sameText(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

func (m *clusterFields) refreshFields(c api.Cluster) {
	if m.Location.IsNull() { // an import: {} plans no change against null or {}
		m.APIServerArgs, m.SchedulerArgs, m.ControllerManagerArgs = stringMap(nil), stringMap(nil), stringMap(nil)
	}
	if m.Version.IsNull() { // otherwise an upgrade by the platform would make every plan an error, even a destroy's
		m.Version = types.StringValue(c.Version)
	}
	m.Location = refreshString(m.Location, c.Location, equal)
	m.SubnetID = refreshString(m.SubnetID, c.SubnetID, strings.EqualFold)
	m.ClusterCIDR = refreshString(m.ClusterCIDR, c.ClusterCIDR, equal)
	m.ServiceCIDR = refreshString(m.ServiceCIDR, c.ServiceCIDR, equal)
	if c.NodeCIDRMaskSize != 0 || !known(m.NodeCIDRMaskSize) {
		m.NodeCIDRMaskSize = intValue(c.NodeCIDRMaskSize)
	}
	// An add-on that the platform adds by itself is no reason to replace the cluster.
	if !known(m.AddOns) || slices.ContainsFunc(stringsOf(m.AddOns), func(name string) bool { return !slices.Contains(c.AddOns, name) }) {
		m.AddOns = stringList(c.AddOns)
	}
	m.Private = types.BoolValue(c.Private)
	m.APIServerArgs = refreshMap(m.APIServerArgs, c.APIServer)
	m.SchedulerArgs = refreshMap(m.SchedulerArgs, c.Scheduler)
	m.ControllerManagerArgs = refreshMap(m.ControllerManagerArgs, c.ControllerManager)
	m.DNSName, m.NodePoolIDs, m.Generation = types.StringValue(c.DNSName), stringList(c.NodePools), intValue(max(c.Generation, 1))
}

func (m *clusterModel) refresh(c api.Cluster, mem *memory) {
	m.refreshFields(c)
	maps.Copy(mem.Actual, map[string]string{"version": c.Version, "add_ons": strings.Join(c.AddOns, ","), "subnet_id": c.SubnetID, "cluster_cidr": c.ClusterCIDR, "service_cluster_ip_range": c.ServiceCIDR})
	if c.Auth != nil {
		for held, reported := range m.oidc(&c.Auth.OIDC) {
			*held = refreshString(*held, *reported, sameText)
		}
	}
}

// oidc pairs each OIDC argument with its field in the API.
func (m *clusterModel) oidc(o *api.OIDC) map[*types.String]*string {
	return map[*types.String]*string{
		&m.OIDCIssuerURL: &o.IssuerURL, &m.OIDCClientID: &o.ClientID, &m.OIDCUsernameClaim: &o.UsernameClaim,
		&m.OIDCUsernamePrefix: &o.UsernamePrefix, &m.OIDCGroupsClaim: &o.GroupsClaim, &m.OIDCCACert: &o.CACert,
	}
}

func (m *clusterModel) post() api.ClusterPost {
	req := api.ClusterPost{Name: m.Name.ValueString(), SubnetID: m.SubnetID.ValueString(), AddOns: stringsOf(m.AddOns), ClusterSpec: api.ClusterSpec{
		Location: m.Location.ValueString(), Version: m.Version.ValueString(), Private: m.Private.ValueBool(),
		ClusterCIDR: m.ClusterCIDR.ValueString(), NodeCIDRMaskSize: intOf(m.NodeCIDRMaskSize), ServiceCIDR: m.ServiceCIDR.ValueString(),
	}}
	req.ExtraArgs, _ = m.patchFrom(&clusterModel{})
	var auth api.AuthConfig
	for configured, sent := range m.oidc(&auth.OIDC) {
		*sent = configured.ValueString()
	}
	if auth != (api.AuthConfig{}) {
		req.Auth = &auth
	}
	return req
}

func (m *clusterModel) patchFrom(prior *clusterModel) (patch api.ExtraArgs, changed bool) {
	diff := func(planned, held types.Map) map[string]string {
		if maps.Equal(entriesOf(planned), entriesOf(held)) {
			return nil
		}
		changed = true
		return entriesOf(planned)
	}
	patch.APIServer = diff(m.APIServerArgs, prior.APIServerArgs)
	patch.Scheduler = diff(m.SchedulerArgs, prior.SchedulerArgs)
	patch.ControllerManager = diff(m.ControllerManagerArgs, prior.ControllerManagerArgs)
	return patch, changed
}
