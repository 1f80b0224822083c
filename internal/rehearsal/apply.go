package rehearsal

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/provider/cluster"
	"terraform-provider-crusoe/internal/provider/managed"
	"terraform-provider-crusoe/internal/provider/nodepool"
	"terraform-provider-crusoe/internal/simulator"
	"terraform-provider-crusoe/internal/tfplan"
)

// apply plays terraform apply on one fork, and fills in its outcome.
type apply struct {
	outcome
	controls       client.Controls
	firstJoinsFail bool
}

func newApply(ctx context.Context, from *simulator.Simulator, soFar outcome) (*apply, error) {
	fork, err := from.Fork(ctx)
	if err != nil {
		return nil, err
	}
	soFar.world = fork
	return &apply{outcome: soFar, controls: newClient(fork).Controls()}, nil
}

// run makes the calls of all changes. As in Terraform, a step that fails stops only those that follow it.
func (a *apply) run(ctx context.Context) error {
	steps := tfplan.Steps(
		slices.DeleteFunc(slices.Clone(a.changes), func(c *tfplan.Change) bool { return !a.canApply(c) }),
	)
	failures, err := walk(ctx, a.world, steps, a.call)
	for _, f := range failures {
		if errors.Is(f.err, managed.ErrValues) {
			return fmt.Errorf("%s: %w", f.step.Address, f.err)
		}
	}
	a.failures = failures
	return cmp.Or(err, ctx.Err())
}

// canApply is false for a new object of which too little is known yet.
func (f *fleet) canApply(c *tfplan.Change) bool {
	switch {
	case c.Action != tfplan.Create:
		return true
	case !c.IsPool():
		return c.After.Has("location") && c.After.Has("version")
	case c.Cluster != nil && !f.canApply(c.Cluster):
		return false
	}
	return c.After.Has("type") && c.After.Has("instance_count") && (c.After.Has("cluster_id") || c.Cluster != nil)
}

func (a *apply) call(ctx context.Context, c *client.Client, step *tfplan.Step) error {
	resource := nodepool.NewResource().(managed.Replayer)
	if !step.IsPool() {
		resource = cluster.NewResource().(managed.Replayer)
	}
	switch step.Call {
	case tfplan.Create:
		return a.create(ctx, step.Change, func() (string, error) {
			return resource.ReplayCreate(ctx, c, a.project, a.newValues(step.Change))
		})
	case tfplan.Update:
		return resource.ReplayUpdate(ctx, c, a.project, a.localize(step.After), a.localize(step.Before))
	}
	if step.IsPool() {
		return resource.ReplayDelete(ctx, c, a.project, a.localize(step.Before))
	}
	return a.deleteCluster(ctx, a.id(step.Before.ID()), func() error {
		return resource.ReplayDelete(ctx, c, a.project, a.localize(step.Before))
	})
}

// create notes the new object's ID. In join-failure it also aims the fault at a pool that has no ID yet: steps take
// turns, and a pool makes its VMs as it is created, so the next VM of any pool is this pool's first.
func (a *apply) create(ctx context.Context, c *tfplan.Change, send func() (string, error)) (err error) {
	strikes, startsEmpty := a.firstJoinsFail && c.IsPool(), c.After.Int("instance_count") == 0
	var fault api.Fault
	if strikes && !startsEmpty {
		if fault, err = a.failOneJoin(ctx, ""); err != nil {
			return err
		}
	}
	id, err := send()
	if id != "" {
		a.created[c] = id
	}
	switch {
	case id == "" && fault.ID != "":
		return errors.Join(err, a.controls.RemoveFault(ctx, fault.ID))
	case err == nil && strikes && startsEmpty:
		_, err = a.failOneJoin(ctx, id)
	}
	return err
}

// deleteCluster takes a last look at the cluster, since its history goes with it.
func (a *apply) deleteCluster(ctx context.Context, id string, send func() error) error {
	impact, err := a.impact(ctx)
	if err == nil {
		err = send()
	}
	if i := slices.IndexFunc(impact.Clusters, func(c api.ClusterImpact) bool { return c.ID == id }); err == nil && i >= 0 {
		a.deletedClusters = append(a.deletedClusters, impact.Clusters[i])
	}
	return err
}

// localize puts the simulator's IDs in place of the real ones, and drops keys and certificates. They decide nothing
// here, and the plan has already said what a change of them does.
func (a *apply) localize(values tfplan.Values) tfplan.Values {
	local := maps.Clone(values)
	for _, name := range []string{"id", "cluster_id", "subnet_id", "transport_partition_id", "ib_partition_id"} {
		if id := values.String(name); id != "" {
			local[name] = a.id(id)
		}
	}
	for _, name := range []string{
		"project_id", "ssh_key", "oidc_ca_cert", "oidc_client_id", "oidc_issuer_url",
		"oidc_username_claim", "oidc_username_prefix", "oidc_groups_claim",
		"apiserver_extra_args", "scheduler_extra_args", "controller_manager_extra_args",
	} {
		delete(local, name)
	}
	return local
}

// newValues gives a new object what it would have by the time of its create.
func (a *apply) newValues(c *tfplan.Change) tfplan.Values {
	values := a.localize(c.After)
	values["name"] = newName(c)
	if c.NameIsInAnotherProject { // a rehearsal has all clusters in one project
		values["name"] = fmt.Sprintf("%s-%.8s", newName(c), c.After.String("project_id"))
	}
	if c.Cluster != nil {
		values["cluster_id"] = a.created[c.Cluster]
	}
	return values
}

// newName stands in for a name that is random or not known yet with one that is new, and the same in every run.
func newName(c *tfplan.Change) string {
	if name := c.After.String("name"); name != "" {
		return name
	}
	suffix := sha256.Sum256([]byte(c.Address + c.Before.ID()))
	return fmt.Sprintf("%s%x", cmp.Or(c.After.String("name_prefix"), "new-"), suffix[:4])
}

func (a *apply) impact(ctx context.Context) (api.Impact, error) {
	req := api.ImpactRequest{Since: a.start.Now, Successors: map[string][]api.Succession{}}
	for _, c := range a.changes {
		if _, made := a.created[c]; made && c.IsPool() && c.Before != nil {
			clusterID, old := a.id(c.Before.ClusterID()), a.start.pools[a.id(c.Before.ID())].Name
			req.Successors[clusterID] = append(req.Successors[clusterID], api.Succession{Old: old, New: newName(c)})
		}
	}
	return a.controls.Impact(ctx, req)
}

// finish passes time until nothing more happens.
func (a *apply) finish(ctx context.Context) (*outcome, error) {
	if _, err := a.controls.Settle(ctx); err != nil {
		return nil, err
	}
	impact, err := a.impact(ctx)
	if err != nil {
		return nil, err
	}
	result := a.outcome
	result.snapshot = newSnapshot(impact)
	result.world, err = a.world.Fork(ctx) // a fork holds the records alone, and lets go of all that was decoded
	return &result, err
}
