package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

const clusterType = "kubernetes_cluster"

var (
	oidcArgument = argument{immutable: true, fallback: noString, same: sameText}

	clusterArguments = arguments{
		"name": immutable, "location": immutable, "project_id": immutableID, "subnet_id": immutableID,
		"cluster_cidr": immutable, "node_cidr_mask_size": immutable, "service_cluster_ip_range": immutable,
		"add_ons": {immutable: true, fallback: stringList(nil), same: sameItems},
		"private": {immutable: true, fallback: types.BoolValue(false)},

		"oidc_issuer_url": oidcArgument, "oidc_client_id": oidcArgument, "oidc_username_claim": oidcArgument,
		"oidc_username_prefix": oidcArgument, "oidc_groups_claim": oidcArgument, "oidc_ca_cert": oidcArgument,
	}
)

// Descriptions that the resource and the data source share.
const (
	aboutClusterCIDR       = "Range of the pods' addresses."
	aboutNodeMask          = "Prefix length of each node's share of `cluster_cidr`."
	aboutServiceCIDR       = "Range of the services' addresses."
	aboutPrivate           = "Whether the control plane has no public address."
	aboutDNSName           = "Host name of the control plane."
	aboutPoolIDs           = "IDs of the cluster's node pools, as of the last refresh."
	aboutClusterGeneration = "CMK generation of the cluster, and so of its pools: 1 or 2."
)

type clusterResource struct {
	managed[clusterModel, api.Cluster, *clusterModel]
}

func newClusterResource() resource.Resource {
	return &clusterResource{managed[clusterModel, api.Cluster, *clusterModel]{
		resourceBase: resourceBase{name: clusterType, schema: clusterSchema},
		collection: func(c *client.Client, project string) client.Collection[api.Cluster] {
			return c.Clusters(project).Collection
		},
		create: func(ctx context.Context, w write, plan *clusterModel) (client.Created[api.Cluster], error) {
			return w.Clusters(w.project).Create(ctx, plan.Name.ValueString(), plan.post())
		},
		update: func(ctx context.Context, w write, plan, prior *clusterModel) (*api.Cluster, error) {
			patch, changed := plan.patchFrom(prior)
			if !changed {
				return nil, nil
			}
			return patched(w.Clusters(w.project).Update(ctx, prior.ID.ValueString(), patch, patch.AppliedTo))
		},
	}}
}

func clusterSchema(ctx context.Context) schema.Schema {
	arg := clusterArguments
	cidr := checkedUnlessEmpty("CIDR range", parses(api.ParseCIDR))
	extraArgs := func(component string) schema.Attribute {
		a := argument{fallback: types.MapNull(types.StringType)}
		return schema.MapAttribute{
			Optional: true, Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.Map{a}, MarkdownDescription: a.describe("Extra flags for " + component + "."),
		}
	}
	version := argument{same: sameVersion}.required("", checked("version", parses(api.ParseClusterVersion))...)
	version.MarkdownDescription = "Kubernetes version: `1.35`, `1.35.5` or `1.35.5-cmk.22`. Changing it to another version is an error at plan; another spelling of the same one is not."
	return schema.Schema{
		MarkdownDescription: "A CMK control plane. Its nodes come from `crusoe_kubernetes_node_pool`.",
		Attributes: map[string]schema.Attribute{
			"id":                       constant("ID of the cluster."),
			"name":                     arg["name"].required("Name of the cluster, unique in its project.", checked("name", api.CheckName)...),
			"version":                  version,
			"location":                 arg["location"].required("Location, such as `us-east1-a`.", checked("location", notEmpty)...),
			"project_id":               projectIDAttribute(),
			"subnet_id":                arg["subnet_id"].optional("ID of the subnet. Default: the location's default subnet."),
			"cluster_cidr":             arg["cluster_cidr"].optional(aboutClusterCIDR, cidr...),
			"service_cluster_ip_range": arg["service_cluster_ip_range"].optional(aboutServiceCIDR, cidr...),
			"node_cidr_mask_size": schema.Int64Attribute{
				Optional: true, Computed: true, PlanModifiers: []planmodifier.Int64{arg["node_cidr_mask_size"]},
				Validators: []validator.Int64{int64validator.Between(1, 32)}, MarkdownDescription: immutable.describe(aboutNodeMask),
			},
			"add_ons": schema.ListAttribute{
				Optional: true, Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.List{arg["add_ons"]},
				MarkdownDescription: immutable.describe("Add-ons, such as `nvidia_gpu_operator` or `cluster_autoscaler`. Their order does not count."),
			},
			"private": schema.BoolAttribute{Optional: true, Computed: true, PlanModifiers: []planmodifier.Bool{arg["private"]}, MarkdownDescription: immutable.describe(aboutPrivate)},

			"oidc_issuer_url":      oidcArgument.optional("URL of the OpenID Connect issuer."),
			"oidc_client_id":       oidcArgument.optional("Client ID that tokens must be issued for."),
			"oidc_username_claim":  oidcArgument.optional("Claim that holds the user's name."),
			"oidc_username_prefix": oidcArgument.optional("Prefix for user names."),
			"oidc_groups_claim":    oidcArgument.optional("Claim that holds the user's groups."),
			"oidc_ca_cert":         oidcArgument.optional("Certificate of the issuer's authority, in PEM."),

			"apiserver_extra_args":          extraArgs("kube-apiserver"),
			"scheduler_extra_args":          extraArgs("kube-scheduler"),
			"controller_manager_extra_args": extraArgs("kube-controller-manager"),

			"dns_name": constant(aboutDNSName),
			"nodepool_ids": schema.ListAttribute{
				Computed: true, ElementType: types.StringType, PlanModifiers: []planmodifier.List{listplanmodifier.UseStateForUnknown()}, MarkdownDescription: aboutPoolIDs,
			},
			"control_plane_generation": schema.Int64Attribute{
				Computed: true, PlanModifiers: []planmodifier.Int64{int64planmodifier.UseStateForUnknown()}, MarkdownDescription: aboutClusterGeneration,
			},
		},
		Blocks: map[string]schema.Block{"timeouts": timeoutsBlock(ctx)},
	}
}

// ModifyPlan refuses a change of version, which the API cannot make and which is too easy a way to lose a cluster.
func (r *clusterResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	c := changeOf(ctx, req.Config.Raw, req.State.Raw, req.Private)
	if causes := clusterArguments.replacedBy(ctx, c); len(causes) > 0 {
		if pools := splitItems(spell(c.state["nodepool_ids"])); len(pools) > 0 {
			resp.Diagnostics.AddAttributeWarning(path.Root(causes[0]), "Replacement needs every node pool deleted",
				fmt.Sprintf("Changing %s replaces cluster %q, which cannot be deleted while it has its %s.", strings.Join(causes, " and "), spell(c.state["name"]), api.Plural(len(pools), "node pool")))
		}
		return
	}
	wanted, held := spell(c.config["version"]), spell(c.state["version"])
	actual := cmp.Or(c.Actual["version"], held)
	name, upgraded := spell(c.state["name"]), !sameVersion(held, actual)
	switch {
	case !c.config["version"].IsKnown():
	case wanted == held && upgraded:
		resp.Diagnostics.AddAttributeWarning(path.Root("version"), "Cluster runs another version", fmt.Sprintf("Cluster %q now runs %s, not %s. Set version to match; that changes only state.", name, actual, held))
	case !sameVersion(wanted, actual) || !upgraded && !sameVersion(wanted, held):
		resp.Diagnostics.AddAttributeError(path.Root("version"), "Cluster version cannot be changed", fmt.Sprintf(
			"Cluster %q runs %s, and the API cannot change that to %s.\n"+
				"Set version back to %q; once Crusoe has upgraded the cluster, the new version is accepted. "+
				"To replace the cluster and all its pools instead, give it another name, or run terraform taint on it first.", name, actual, wanted, held))
	}
}
