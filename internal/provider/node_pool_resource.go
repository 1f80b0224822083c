package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

const (
	poolType         = "kubernetes_node_pool"
	nameSuffixLength = 8
)

type poolResource struct {
	managed[poolModel, api.NodePool, *poolModel]
}

var (
	_ resource.ResourceWithImportState    = (*poolResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*poolResource)(nil)
	_ resource.ResourceWithValidateConfig = (*poolResource)(nil)
)

func newPoolResource() resource.Resource {
	return &poolResource{managed[poolModel, api.NodePool, *poolModel]{
		resourceBase: resourceBase{name: poolType, schema: poolSchema},
		collection: func(c *client.Client, project string) client.Collection[api.NodePool] {
			return c.NodePools(project).Collection
		},
		create: createPool,
		update: updatePool,
	}}
}

func createPool(ctx context.Context, w write, plan *poolModel) (client.Created[api.NodePool], error) {
	if !given(plan.Name) {
		plan.Name = types.StringValue(plan.NamePrefix.ValueString() + strings.ToLower(rand.Text()[:nameSuffixLength]))
	}
	if plan.SSHKey.IsUnknown() {
		plan.SSHKey = types.StringValue("") // null is kept for a key that the API withheld
	}
	pools := w.NodePools(w.project)
	created, err := pools.Create(ctx, plan.post())
	if err != nil {
		return created, err
	}
	if created.Details.Warning != "" {
		w.diags.AddAttributeWarning(path.Root("cluster_id"), "Node pool is in a stand-in cluster", sentence(errors.New(created.Details.Warning)))
	}
	if wanted := intOf(plan.MinReadyNodes); readyNodes(*created.Object) < wanted {
		pool, err := pools.Await(ctx, created.ID, func(p api.NodePool) bool { return readyNodes(p) >= wanted })
		if pool.ID != "" {
			created.Object = &pool
		}
		if err != nil {
			return created, fmt.Errorf("only %d of the %d nodes that min_ready_nodes asks for are Ready: %w%s", readyNodes(*created.Object), wanted, err, describeIssues(*created.Object))
		}
	}
	warnIfShort(w.diags, *created.Object, created.Details)
	return created, nil
}

// readyNodes is current. CMK v1 has none: there a pool's VMs count only while it is in STATE_RUNNING.
func readyNodes(p api.NodePool) int {
	switch {
	case p.Current != nil:
		return *p.Current
	case !p.V2() && p.State == api.StateRunning:
		return len(p.InstanceIDs)
	}
	return 0
}

func updatePool(ctx context.Context, w write, plan, prior *poolModel) (*api.NodePool, error) {
	patch, rotation := plan.patchFrom(prior, w.memory), plan.rotation()
	// The debt is noted first, since a patch can land and its wait still fail.
	w.RotationOwed = rotation != nil && (w.RotationOwed || patch.ChangesTemplate() && intOf(prior.Generation) < 2)
	pools, id := w.NodePools(w.project), prior.ID.ValueString()
	var latest *api.NodePool
	var details api.OperationDetails
	if !patch.Empty() {
		changed, err := pools.Update(ctx, id, patch)
		if err != nil {
			return nil, err
		}
		latest, details = &changed.Object, changed.Details
	}
	if w.RotationOwed && (latest == nil || !latest.V2()) {
		rotated, err := pools.Rotate(ctx, id, *rotation)
		if err != nil {
			return latest, fmt.Errorf("the change is stored, but rotating the nodes did not finish: %w", err)
		}
		latest, details = &rotated.Object, rotated.Details
	}
	if w.RotationOwed = false; latest != nil {
		warnIfShort(w.diags, *latest, details)
	}
	return latest, nil
}

var remedies = map[api.IssueCode]string{
	api.InsufficientCapacity: "Wait for capacity, or lower instance_count.",
	api.InsufficientQuota:    "Raise the project's quota, or lower instance_count.",
	api.InternalError:        "Wait while the pool tries again.",
	api.NodeNotReady:         "Inspect the nodes with kubectl describe node.",
}

func describeIssues(p api.NodePool) string {
	var text strings.Builder
	for _, issue := range p.Issues() {
		fmt.Fprintf(&text, "\n%s", strings.TrimSpace(fmt.Sprintf("%s: %s. %s", issue.Code, strings.TrimSuffix(issue.Message, "."), remedies[issue.Code])))
	}
	return text.String()
}

// warnIfShort is a warning because an error would taint the pool, and the next apply would give up the nodes that it did get.
func warnIfShort(diags *diag.Diagnostics, p api.NodePool, details api.OperationDetails) {
	var detail string
	switch {
	case p.State == api.StateRunningWithError:
		detail = fmt.Sprintf("Node pool %q has %d of %d nodes Ready and keeps trying to add the rest.%s", p.Name, readyNodes(p), p.Count, describeIssues(p))
	case !p.V2() && (p.State == api.StateUnhealthy || details.Error != ""):
		detail = fmt.Sprintf("Node pool %q is in %s, with %d of %d VMs. Wait while it tries again, or lower instance_count.\n%s", p.Name, p.State, len(p.InstanceIDs), p.Count, details.Error)
	default:
		return
	}
	diags.AddAttributeWarning(path.Root("instance_count"), "Node pool is short of nodes", detail)
}
