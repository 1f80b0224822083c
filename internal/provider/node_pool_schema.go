package provider

import (
	"context"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-crusoe/internal/api"
)

// poolArguments says what a change to each argument does. The first nine, and the alias, replace the pool.
var poolArguments = arguments{
	"name":                   immutable,
	"type":                   immutable,
	"ssh_key":                {immutable: true, same: sameKey, withheld: keyWithheld},
	"cluster_id":             immutableID,
	"subnet_id":              immutableID,
	"project_id":             immutableID,
	"nvlink_domain_id":       {immutable: true, same: strings.EqualFold, fallback: noString},
	"public_ip_type":         {immutable: true, fallback: types.StringValue(api.DefaultPublicIPType)},
	"transport_partition_id": {immutable: true, same: strings.EqualFold, fallback: noString, withheld: keyWithheld, alias: "ib_partition_id", preferred: true},
	"ib_partition_id":        {immutable: true, same: strings.EqualFold, fallback: noString, withheld: keyWithheld, alias: "transport_partition_id"},

	"version":                          {},
	"requested_node_labels":            {fallback: types.MapNull(types.StringType)},
	"ephemeral_storage_for_containerd": {fallback: types.BoolValue(false)},
	"consent_mode":                     {fallback: types.StringValue(string(api.ConsentAuto)), onlyWhenDropped: true}, // CMK v1 has none
	"update_settings":                  {fallback: types.ObjectNull(updateSettingsType)},
}

func sameKey(a, b string) bool { return api.CleanSSHKey(a) == api.CleanSSHKey(b) }

// keyWithheld detects an import from an older server, which tells neither the key nor the partition.
func keyWithheld(state map[string]tftypes.Value) bool { return state["ssh_key"].IsNull() }

// prefixReplaces reports whether name_prefix asks for another pool than the one in state.
func prefixReplaces(wanted, held, name types.String) bool {
	return wanted.IsUnknown() || given(wanted) && (given(held) && !wanted.Equal(held) || !strings.HasPrefix(name.ValueString(), wanted.ValueString()))
}

// Descriptions that the resource and the data source share.
const (
	aboutState      = "State of the pool, such as `STATE_RUNNING` or `STATE_RUNNING_WITH_ERROR`."
	aboutCurrent    = "Number of nodes that have joined the cluster and are Ready. Null on CMK v1."
	aboutHealth     = "What is wrong with the pool. A healthy pool has `issues = []`. Null on CMK v1."
	aboutIssues     = "The open issues."
	aboutIssueCode  = "`INSUFFICIENT_CAPACITY`, `INSUFFICIENT_QUOTA`, `INTERNAL_ERROR`, `NODE_NOT_READY`, or a code that is newer than this provider."
	aboutIssueText  = "What happened, for people."
	aboutIssueSince = "When the issue began, in RFC 3339."
	aboutIssueCount = "Number of nodes that are missing or affected."
	aboutIssueNodes = "IDs of the affected VMs, where there are any."
	aboutInstances  = "IDs of the pool's VMs, stopped ones included."
	aboutAllLabels  = "The requested labels together with the platform's `crusoe.ai/` labels."
	aboutGeneration = "CMK generation of the pool: 1 or 2."
)

func poolSchema(ctx context.Context) schema.Schema {
	arg := poolArguments
	oldPartition := arg["ib_partition_id"].optional("The earlier name of `transport_partition_id`. Moving the value between the two does not replace the pool.")
	oldPartition.DeprecationMessage = "Use transport_partition_id. Renaming the argument does not replace the pool."
	inPlace := argument{}.describe
	return schema.Schema{
		MarkdownDescription: "A group of VMs of one type that join a CMK cluster as nodes.",
		Attributes: map[string]schema.Attribute{
			"id":   constant("ID of the pool."),
			"name": arg["name"].optional("Name of the pool, unique in its cluster. Give this or `name_prefix`.", checkedUnlessEmpty("name", api.CheckName)...),
			"name_prefix": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: immutable.describe("Start of a generated name, so that `create_before_destroy` can have two pools at once."),
				Validators:          checkedUnlessEmpty("name prefix", func(prefix string) error { return api.CheckName(prefix + strings.Repeat("x", nameSuffixLength)) }),
				PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplaceIf(
					func(ctx context.Context, req planmodifier.StringRequest, resp *stringplanmodifier.RequiresReplaceIfFuncResponse) {
						var name types.String
						resp.Diagnostics.Append(req.State.GetAttribute(ctx, path.Root("name"), &name)...)
						resp.RequiresReplace = prefixReplaces(req.ConfigValue, req.StateValue, name)
					}, immutable.Description(ctx), immutable.Description(ctx))},
			},
			"type":       arg["type"].required("Instance type, such as `h100-80gb-sxm-ib.8x`. It is checked against the API at plan."),
			"cluster_id": arg["cluster_id"].required("ID of the cluster.", checked("cluster ID", notEmpty)...),
			"ssh_key": arg["ssh_key"].optional("SSH public key for the nodes. White space around it does not count. Left out, an existing pool keeps its key and a new one has none.",
				checked("SSH key", api.CheckSSHKey)...),
			"subnet_id":              arg["subnet_id"].optional("ID of the subnet. Default: the cluster's."),
			"project_id":             projectIDAttribute(),
			"transport_partition_id": arg["transport_partition_id"].optional("ID of the InfiniBand or RoCE partition."),
			"ib_partition_id":        oldPartition,
			"nvlink_domain_id":       arg["nvlink_domain_id"].optional("ID of the NVLink domain."),
			"public_ip_type":         arg["public_ip_type"].optional("`dynamic` (the default), `static` or `none`.", checkedUnlessEmpty("public IP type", api.CheckPublicIPType)...),

			"instance_count": schema.Int64Attribute{
				Required: true, Validators: []validator.Int64{int64validator.Between(0, api.MaxPoolNodes)},
				MarkdownDescription: inPlace("Number of nodes wanted, 0 to 500. A lower count removes nodes only with `allow_scale_down`."),
			},
			"version": arg["version"].optional("Version of new nodes, such as `1.34.5-cmk.3`. Default: the newest that suits the cluster. Running nodes keep theirs, and removing the argument keeps the version.",
				checkedUnlessEmpty("version", parses(api.ParsePoolVersion))...),
			"requested_node_labels": schema.MapAttribute{
				Optional: true, Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{arg["requested_node_labels"]},
				MarkdownDescription: inPlace("Labels for every node. They reach running nodes at once on CMK v2, and only new nodes on CMK v1."),
			},
			"ephemeral_storage_for_containerd": schema.BoolAttribute{
				Optional: true, Computed: true, PlanModifiers: []planmodifier.Bool{arg["ephemeral_storage_for_containerd"]},
				MarkdownDescription: inPlace("Whether new nodes keep containerd's storage on their local disk. Default: `false`. Running nodes stay as they are."),
			},
			"consent_mode": arg["consent_mode"].optional("How faulty nodes are repaired: `auto` (the default), `propose` or `off`. CMK v2 only.",
				checkedUnlessEmpty("consent mode", api.CheckConsentMode)...),
			"update_settings": schema.SingleNestedAttribute{
				Optional: true, Computed: true, PlanModifiers: []planmodifier.Object{arg["update_settings"]},
				MarkdownDescription: inPlace("What a lower count does. CMK v2 only."),
				Attributes: map[string]schema.Attribute{"allow_scale_down": schema.BoolAttribute{
					Optional: true, MarkdownDescription: "Whether nodes over the count are drained and removed. Default: `false`. Turning it on removes any surplus at once.",
				}},
			},
			"batch_size": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, api.MaxBatch), int64validator.ConflictsWith(path.MatchRoot("batch_percentage"))},
				MarkdownDescription: "On CMK v1, replace running nodes this many at a time, 1 to 10, when version, labels, taints or storage change. Changing it alone affects only state.",
			},
			"batch_percentage": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, 100)},
				MarkdownDescription: "Like `batch_size`, as a percentage of the count, and at most 10 nodes. Changing it alone affects only state.",
			},
			"min_ready_nodes": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(0, api.MaxPoolNodes)},
				MarkdownDescription: "A create waits until this many nodes are Ready, and fails at its timeout if they are not. Changing it affects only later creates.",
			},

			"state":                schema.StringAttribute{Computed: true, MarkdownDescription: aboutState},
			"current":              schema.Int64Attribute{Computed: true, MarkdownDescription: aboutCurrent},
			"instance_ids":         schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: aboutInstances},
			"all_node_labels":      schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: aboutAllLabels},
			"node_pool_generation": schema.Int64Attribute{Computed: true, MarkdownDescription: aboutGeneration},
			"health": schema.SingleNestedAttribute{Computed: true, MarkdownDescription: aboutHealth, Attributes: map[string]schema.Attribute{
				"issues": schema.ListNestedAttribute{Computed: true, MarkdownDescription: aboutIssues, NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
					"code":              schema.StringAttribute{Computed: true, MarkdownDescription: aboutIssueCode},
					"message":           schema.StringAttribute{Computed: true, MarkdownDescription: aboutIssueText},
					"since":             schema.StringAttribute{Computed: true, MarkdownDescription: aboutIssueSince},
					"affected_count":    schema.Int64Attribute{Computed: true, MarkdownDescription: aboutIssueCount},
					"affected_node_ids": schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: aboutIssueNodes},
				}}},
			}},
		},
		Blocks: map[string]schema.Block{
			"node_taints": schema.SetNestedBlock{
				MarkdownDescription: inPlace("A taint for every node; at most 50. Taints reach running nodes at once on CMK v2, and only new nodes on CMK v1."),
				NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
					"key":    schema.StringAttribute{Required: true, MarkdownDescription: inPlace("Key of the taint, not under `crusoe.ai/`.")},
					"value":  schema.StringAttribute{Optional: true, MarkdownDescription: inPlace("Value of the taint.")},
					"effect": schema.StringAttribute{Required: true, MarkdownDescription: inPlace("`NoSchedule`, `PreferNoSchedule` or `NoExecute`, which evicts running pods.")},
				}},
			},
			"autoscaling_config": schema.SingleNestedBlock{
				MarkdownDescription: inPlace("Hands the count to the Cluster Autoscaler. Removing the block turns it off. CMK v2 only."),
				Attributes: map[string]schema.Attribute{
					"enabled":       schema.BoolAttribute{Optional: true, MarkdownDescription: inPlace("Whether the autoscaler manages the pool. The block needs it.")},
					"min_node_size": schema.Int64Attribute{Optional: true, Computed: true, Default: int64default.StaticInt64(0), MarkdownDescription: inPlace("Lowest count. Default: 0.")},
					"max_node_size": schema.Int64Attribute{Optional: true, MarkdownDescription: inPlace("Highest count. Needed when enabled.")},
				},
			},
			"timeouts": timeoutsBlock(ctx),
		},
	}
}
