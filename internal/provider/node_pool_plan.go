package provider

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

// poolSettings are the arguments that an update sends.
var poolSettings = []string{
	"instance_count", "version", "requested_node_labels", "node_taints", "ephemeral_storage_for_containerd",
	"consent_mode", "update_settings", "autoscaling_config",
}

// poolPlan is one pool's plan in the making.
type poolPlan struct {
	change
	// prior is nil for a new pool.
	plan, prior *poolModel
	client      *client.Client
	diags       *diag.Diagnostics
}

// ModifyPlan runs after each argument's modifier. It settles the computed attributes, refuses what the API
// would refuse, and warns. For a replacement Terraform calls it twice, the second time as for a new pool.
func (r *poolResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	p := poolPlan{change: changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private), client: r.client, diags: &resp.Diagnostics}
	if req.Plan.Raw.IsNull() || req.Plan.Raw.Equal(req.State.Raw) && !p.RotationOwed {
		return
	}
	var ok bool
	if p.plan, ok = decode[poolModel](ctx, tfsdk.State(req.Plan), p.diags); ok && !req.State.Raw.IsNull() {
		p.prior, ok = decode[poolModel](ctx, req.State, p.diags)
	}
	switch {
	case !ok:
	case p.prior == nil:
		p.checkCreate(ctx)
	default:
		p.planUpdate(ctx)
		p.diags.Append(resp.Plan.Set(ctx, p.plan)...)
	}
}

// settled reports whether the configuration's values for these arguments are wholly known.
func (p poolPlan) settled(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !p.config[name].IsFullyKnown() })
}

func (p poolPlan) rotates() bool {
	return !p.plan.BatchSize.IsNull() || !p.plan.BatchPercentage.IsNull()
}

func (p poolPlan) project() string { return cmp.Or(p.prior, p.plan).project(p.memory) }

func (p poolPlan) checkCreate(ctx context.Context) {
	m := p.plan
	if p.config["ssh_key"].IsNull() {
		p.diags.AddAttributeWarning(path.Root("ssh_key"), "Node pool has no SSH key", "Nobody will be able to log in to its nodes, and Crusoe's own provider requires ssh_key. Adding one later replaces the pool.")
	}
	if known(m.Count) && intOf(m.MinReadyNodes) > intOf(m.Count) {
		reject(p.diags, "min_ready_nodes", "min_ready_nodes", fmt.Errorf("a pool of %d nodes can never have %d Ready", intOf(m.Count), intOf(m.MinReadyNodes)))
	}
	p.checkScaling(m.autoscaling(), m.updateSettings().ScalesDown())
	if p.client == nil || p.config["project_id"].IsKnown() && !p.checkType(ctx) {
		return
	}
	if given(m.Version) || m.rotation() != nil || p.v2Setting() != "" {
		if cluster := p.cluster(ctx); cluster != nil {
			p.checkVersion(cluster)
			p.checkGeneration(cluster.Generation >= 2, true)
		}
	}
}

func (p poolPlan) planUpdate(ctx context.Context) {
	m, prior := p.plan, p.prior
	if p.Adopted && p.settled("node_taints") && api.SameTaints(m.taints(), prior.taints()) {
		m.Taints = prior.Taints
	}
	causes := poolArguments.replacedBy(ctx, p.change)
	if prefixReplaces(m.NamePrefix, prior.NamePrefix, prior.Name) {
		causes = append(causes, "name_prefix")
	}
	if len(causes) > 0 {
		warnOfReplacement(p.diags, prior, causes)
		return
	}

	patch := m.patchFrom(prior, p.memory)
	resumes := p.RotationOwed && p.rotates()
	sends := !patch.Empty() || !p.settled(poolSettings...) || resumes
	m.poolStatus = prior.poolStatus
	if sends {
		m.State, m.Current = types.StringUnknown(), types.Int64Unknown()
		m.Health, m.InstanceIDs = types.ObjectUnknown(healthType), types.ListUnknown(types.StringType)
	}
	if patch.NodeLabels != nil || !p.settled("requested_node_labels") {
		m.AllLabels = types.MapUnknown(types.StringType)
	}
	warnOfBookkeeping(p, resumes)
	certain := p.withoutUnknowns(patch)
	if known(prior.Generation) {
		batchChanged := !m.BatchSize.Equal(prior.BatchSize) || !m.BatchPercentage.Equal(prior.BatchPercentage)
		p.checkGeneration(intOf(prior.Generation) >= 2, batchChanged || certain.ChangesTemplate())
	}
	if sends && p.client != nil {
		p.checkAgainstPool(ctx, certain)
	}
}

// withoutUnknowns drops the parts of a patch that come from unknown values, and so read as zero.
func (p poolPlan) withoutUnknowns(patch api.NodePoolPatch) api.NodePoolPatch {
	for name, drop := range map[string]func(){
		"instance_count":                   func() { patch.Count = nil },
		"requested_node_labels":            func() { patch.NodeLabels = nil },
		"node_taints":                      func() { patch.NodeTaints = p.addedTaints() },
		"ephemeral_storage_for_containerd": func() { patch.EphemeralStorage = nil },
		"update_settings":                  func() { patch.UpdateSettings = nil },
		"autoscaling_config":               func() { patch.Autoscaling = nil },
	} {
		if !p.settled(name) {
			drop()
		}
	}
	return patch
}

// addedTaints returns the new taints that are wholly known, or nil.
func (p poolPlan) addedTaints() (added []api.Taint) {
	for _, t := range p.plan.taints() {
		if !slices.Contains(p.prior.taints(), t) {
			added = append(added, t)
		}
	}
	return added
}

// checkAgainstPool holds an update against the pool as it is now, with the settings that state does not show.
func (p poolPlan) checkAgainstPool(ctx context.Context, patch api.NodePoolPatch) {
	pools := p.client.NodePools(p.project())
	pool, err := pools.Get(ctx, p.prior.ID.ValueString())
	if api.IsNotFound(err) || !succeeded(p.diags, "read node pool", err) {
		return
	}
	if patch.Version == pool.Version {
		patch.Version = ""
	}
	e := effects{pool: pool, patch: patch, rotates: p.rotates()}
	e.scalingKnown = p.settled("instance_count", "update_settings", "autoscaling_config")
	autoscaling := cmp.Or(patch.Autoscaling, pool.Autoscaling)
	e.autoscaled = autoscaling.On()
	p.checkScaling(autoscaling, patch.UpdateSettings.ScalesDown() && !pool.UpdateSettings.ScalesDown())
	if patch.EphemeralStorage != nil {
		p.checkType(ctx)
	}
	if patch.Version != "" || patch.Count != nil && !pool.V2() {
		if cluster := p.cluster(ctx); cluster != nil {
			p.checkVersion(cluster)
			e.autoscaled = e.autoscaled || !pool.V2() && slices.Contains(cluster.AddOns, api.AddOnAutoscaler)
		}
	}
	e.running = pools.Running(ctx, pool)
	e.warn(p.diags)
}

func (p poolPlan) checkScaling(autoscaling *api.Autoscaling, turnsOnScaleDown bool) {
	if !autoscaling.On() || !p.settled("autoscaling_config") {
		return
	}
	if turnsOnScaleDown {
		reject(p.diags, "update_settings", "update settings", api.ErrScaleDownWithAutoscaler)
	}
	if err := autoscaling.CheckCount(intOf(p.plan.Count)); err != nil && known(p.plan.Count) {
		reject(p.diags, "instance_count", "instance count", fmt.Errorf("%w; if ignore_changes holds the count, lift that for one apply", err))
	}
}

// checkType asks the API, so that a new type works without a new provider. It is false if the API cannot be reached.
func (p poolPlan) checkType(ctx context.Context) bool {
	if !known(p.plan.Type) {
		return true
	}
	offered, err := p.client.InstanceTypes(ctx, p.project())
	if api.StatusOf(err) == http.StatusNotFound || err == nil && len(offered) == 0 { // a server that lists no types leaves the check to the create
		return true
	}
	if !succeeded(p.diags, "list instance types", err) {
		return false
	}
	t, err := api.FindType(offered, p.plan.Type.ValueString())
	if reject(p.diags, "type", "instance type", err); err == nil {
		reject(p.diags, "ephemeral_storage_for_containerd", "storage setting", t.CheckEphemeralStorage(p.plan.EphemeralStorage.ValueBool()))
	}
	return true
}

// cluster returns nil for one that is unknown, a stand-in, or out of reach. The API then has the last word.
func (p poolPlan) cluster(ctx context.Context) *api.Cluster {
	if !known(p.plan.ClusterID) {
		return nil
	}
	cluster, err := p.client.Clusters(p.project()).Get(ctx, p.plan.ClusterID.ValueString())
	if err != nil {
		return nil
	}
	return &cluster
}

func (p poolPlan) checkVersion(cluster *api.Cluster) {
	wanted, poolErr := api.ParsePoolVersion(p.plan.Version.ValueString())
	actual, clusterErr := api.ParseClusterVersion(cluster.Version)
	if poolErr == nil && clusterErr == nil && (p.prior == nil || !p.plan.Version.Equal(p.prior.Version)) {
		reject(p.diags, "version", "version", wanted.CheckJoins(actual))
	}
}

// v2Setting names an argument that is set and that CMK v1 lacks.
func (p poolPlan) v2Setting() string {
	for _, name := range []string{"consent_mode", "update_settings", "autoscaling_config"} {
		if value := p.config[name]; value.IsKnown() && !absent(value) {
			return name
		}
	}
	return ""
}

// checkGeneration refuses CMK v2's settings on v1, and warns of v1's on v2 in a plan where they seem to matter.
func (p poolPlan) checkGeneration(v2, batchMatters bool) {
	if name := p.v2Setting(); name != "" && !v2 {
		reject(p.diags, name, "setting", api.V2Only(name))
	}
	if rotation := p.plan.rotation(); rotation != nil && v2 && batchMatters {
		name := map[string]string{api.RotateByCount: "batch_size", api.RotateByPercentage: "batch_percentage"}[rotation.Strategy]
		p.diags.AddAttributeWarning(path.Root(name), "Nothing rotates on CMK v2",
			"CMK v2 pools have no rolling update, so "+name+" has no effect. To replace a node, drain it and delete its VM.")
	}
}
