package rehearsal

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
	"terraform-provider-crusoe/internal/importer"
	"terraform-provider-crusoe/internal/simulator"
	"terraform-provider-crusoe/internal/tfplan"
)

// gpuStartTime is how long a new node is Ready before its driver and device plugin offer the GPUs.
const gpuStartTime = "2m"

// fleet is the world before the plan. Scenarios fork it, and never change it.
type fleet struct {
	world   *simulator.Simulator
	project string
	// ids has the simulator's ID for each real one.
	ids   map[string]string
	start snapshot
	// hasPods has the IDs of the clusters whose pods were given.
	hasPods              map[string]bool
	notices, notModelled []string
}

// newClient reads no configuration and no credential.
func newClient(transport http.RoundTripper) *client.Client {
	return client.New(client.Settings{}, "rehearsal", transport)
}

func loadFleet(ctx context.Context, in Input) (*fleet, error) {
	f := &fleet{world: simulator.NewInMemory(), hasPods: map[string]bool{}}
	c := newClient(f.world)
	if err := f.importState(ctx, in); err != nil {
		return nil, err
	}
	var err error
	if f.project, err = c.ProjectID(ctx, ""); err != nil {
		return nil, err
	}
	if err := c.Controls().Set(ctx, []api.Setting{{Name: "gpu_start_time", Value: gpuStartTime}}); err != nil {
		return nil, err
	}
	for _, manifests := range in.Manifests {
		if err := f.startWorkloads(ctx, c, manifests, in.Plan.Changes); err != nil {
			return nil, err
		}
	}
	// The first second lets the controllers take the imported objects in. The next keeps that apart from the plan's doing.
	if _, err := c.Controls().TriggerEvent(ctx, api.EventRequest{Kind: "advance", Advance: "2s"}); err != nil {
		return nil, err
	}
	impact, err := c.Controls().Impact(ctx, api.ImpactRequest{PoolsOnly: true})
	f.start = newSnapshot(impact)
	return f, err
}

func (f *fleet) importState(ctx context.Context, in Input) error {
	state, err := importer.StateOf(in.Plan.Prior)
	if err != nil {
		return fmt.Errorf("the plan's prior state: %w", err)
	}
	result, err := importer.Import(ctx, f.world, importer.Input{State: state, Dumps: in.Dumps, Generation: in.Generation})
	if err != nil {
		return err
	}
	f.ids = result.IDs
	for _, cluster := range result.Clusters {
		f.hasPods[cluster.ID] = cluster.HasDump
	}
	for _, notice := range result.Notices {
		if notice.Kind == importer.NotModelled {
			f.notModelled = append(f.notModelled, notice.Text)
		} else {
			f.notices = append(f.notices, notice.Text)
		}
	}
	return nil
}

// id returns the simulator's ID for a real one. One that was not imported stays as it is.
func (f *fleet) id(realID string) string {
	if id, imported := f.ids[strings.ToLower(realID)]; imported {
		return id
	}
	return realID
}

func (f *fleet) startWorkloads(ctx context.Context, c *client.Client, m Manifests, changes []*tfplan.Change) error {
	impact, err := c.Controls().Impact(ctx, api.ImpactRequest{PoolsOnly: true})
	if err != nil {
		return err
	}
	if len(impact.Clusters) == 0 {
		f.notModelled = append(f.notModelled, "No cluster exists before the plan, so the --workload files were not used.")
		return nil
	}
	cluster, err := f.clusterFor(m.Cluster, impact.Clusters, changes)
	if err != nil {
		return err
	}
	applied, err := c.Controls().ApplyManifestFiles(ctx, cluster.ID, m.Files)
	f.hasPods[cluster.ID], f.notModelled = true, append(f.notModelled, applied.Notices...)
	return err
}

// clusterFor picks the cluster of that name, or else the only one, or else the only one whose pools the plan changes.
func (f *fleet) clusterFor(name string, clusters []api.ClusterImpact, changes []*tfplan.Change) (api.Ref, error) {
	var all, changed []api.Ref
	for _, cluster := range clusters {
		all = append(all, cluster.Ref)
		if slices.ContainsFunc(changes, func(c *tfplan.Change) bool { return f.id(c.Before.ClusterID()) == cluster.ID }) {
			changed = append(changed, cluster.Ref)
		}
	}
	switch {
	case name != "":
		return api.Pick("cluster", name, all)
	case len(changed) == 1:
		return changed[0], nil
	case len(all) == 1 || len(changed) == 0:
		return all[0], nil
	}
	return api.Ref{}, fmt.Errorf("the plan changes %d clusters, so say which one runs the workloads: --workload %s=%s",
		len(changed), changed[0].Name, "FILE")
}
