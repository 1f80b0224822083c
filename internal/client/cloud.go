package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"terraform-provider-crusoe/internal/api"
)

// ProjectID resolves a project's name or ID. With none given it is the configured project, or else the only one.
func (c *Client) ProjectID(ctx context.Context, project string) (string, error) {
	project = cmp.Or(project, c.settings.Project)
	if uuid.Validate(project) == nil {
		return project, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if id, ok := c.projects[project]; ok {
		return id, nil
	}
	projects, err := listAll[api.Project](ctx, c, "/organizations/projects", url.Values{"project_name": {project}})
	var found api.Project
	switch {
	case err != nil:
	case project != "":
		found, err = api.Pick("project", project, projects)
	case len(projects) == 1:
		found = projects[0]
	default:
		err = errors.New("none is chosen; set the provider's project argument, " + EnvProject + ", or default_project in the profile")
	}
	if err != nil {
		// Not wrapped: a 404 from here would read as "the object is gone".
		return "", fmt.Errorf("cannot find the project: %s", err.Error())
	}
	c.projects[project] = found.ID
	return found.ID, nil
}

func (c *Client) projectPath(ctx context.Context, project, path string) (string, error) {
	id, err := c.ProjectID(ctx, project)
	return "/projects" + objectPath(id) + "/" + path, err
}

// InstanceTypes lists the sizes of VM. The answer is kept, since every pool of a plan asks.
func (c *Client) InstanceTypes(ctx context.Context, project string) ([]api.InstanceType, error) {
	path, err := c.projectPath(ctx, project, "compute/vms/types")
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && c.types == nil {
		c.types, err = listAll[api.InstanceType](ctx, c, path, nil)
	}
	return c.types, err
}

// Versions lists the Kubernetes versions on offer.
func (c *Client) Versions(ctx context.Context, project string) (api.Versions, error) {
	path, err := c.projectPath(ctx, project, "kubernetes/versions")
	if err != nil {
		return api.Versions{}, err
	}
	return do[api.Versions](ctx, c, request{method: http.MethodGet, path: path})
}

// Clusters are a project's clusters.
type Clusters struct{ Collection[api.Cluster] }

func (c *Client) Clusters(project string) Clusters {
	return Clusters{Collection[api.Cluster]{"cluster", c, project, "kubernetes/clusters"}}
}

// Credentials fetches what kubectl needs to reach a cluster.
func (k Clusters) Credentials(ctx context.Context, id, authType string) (api.Credentials, error) {
	r := request{method: http.MethodPost, path: objectPath(id) + "/get-credentials", repeatable: true}
	if authType != "" {
		r.query = url.Values{"auth_type": {authType}}
	}
	return send[api.Credentials](ctx, k.Collection, r)
}

// NodePools are a project's node pools.
type NodePools struct{ Collection[api.NodePool] }

func (c *Client) NodePools(project string) NodePools {
	return NodePools{Collection[api.NodePool]{"node pool", c, project, "kubernetes/nodepools"}}
}

// Create makes a pool, and waits for its first attempt at each node.
func (k NodePools) Create(ctx context.Context, req api.NodePoolPost) (Created[api.NodePool], error) {
	return creation[api.NodePool]{Collection: k.Collection, name: req.Name, body: req, filter: k.filter(req.ClusterID, req.Name), inScope: inCluster(req.ClusterID)}.run(ctx)
}

// filter narrows a list by name only for the simulator. Crusoe has no such filter; with it, finding one pool does not read them all.
func (k NodePools) filter(clusterID, name string) url.Values {
	if !k.client.simulated.Load() {
		name = ""
	}
	return url.Values{"cluster_id": {clusterID}, "name": {name}}
}

func inCluster(id string) func(api.NodePool) bool {
	return func(p api.NodePool) bool { return id == "" || strings.EqualFold(p.ClusterID, id) }
}

func (k NodePools) list(ctx context.Context, clusterID, name string) ([]api.NodePool, error) {
	pools, err := k.List(ctx, k.filter(clusterID, name))
	return slices.DeleteFunc(pools, func(p api.NodePool) bool { return !inCluster(clusterID)(p) }), err
}

// InCluster lists the pools of a cluster, or with no ID those of every cluster.
func (k NodePools) InCluster(ctx context.Context, clusterID string) ([]api.NodePool, error) {
	return k.list(ctx, clusterID, "")
}

// NamedIn finds the one pool of this name in a cluster, or with no ID in any.
func (k NodePools) NamedIn(ctx context.Context, clusterID, name string) (api.NodePool, error) {
	pools, err := k.list(ctx, clusterID, name)
	if err == nil && len(pools) == 0 {
		pools, err = k.InCluster(ctx, clusterID) // for the names that are near
	}
	if err != nil {
		return api.NodePool{}, err
	}
	return api.Pick(k.Noun, name, pools)
}

// Update changes the fields that the patch sets.
func (k NodePools) Update(ctx context.Context, id string, patch api.NodePoolPatch) (Changed[api.NodePool], error) {
	return k.Collection.Update(ctx, id, patch, patch.AppliedTo)
}

// Rotate replaces the outdated nodes of a CMK v1 pool.
func (k NodePools) Rotate(ctx context.Context, id string, req api.Rotation) (Changed[api.NodePool], error) {
	return k.change(ctx, id, request{method: http.MethodPost, path: objectPath(id) + "/rotate", body: req}, func(p api.NodePool) bool { return p.Outdated() == 0 })
}

func (c *Client) VMs(project string) Collection[api.VM] {
	return Collection[api.VM]{"VM", c, project, "compute/vms/instances"}
}

func (c *Client) Networks(project string) Collection[api.Network] {
	return Collection[api.Network]{"network", c, project, "networking/vpc-networks"}
}

func (c *Client) Subnets(project string) Collection[api.Subnet] {
	return Collection[api.Subnet]{"subnet", c, project, "networking/vpc-subnets"}
}

func (c *Client) FirewallRules(project string) Collection[api.FirewallRule] {
	return Collection[api.FirewallRule]{"firewall rule", c, project, "networking/vpc-firewall-rules"}
}

func (c *Client) Partitions(project string) Collection[api.Partition] {
	return Collection[api.Partition]{"partition", c, project, "networking/ib-partitions"}
}

// Running counts a pool's VMs that are not stopped. Where the API cannot tell, it counts them all.
func (k NodePools) Running(ctx context.Context, pool api.NodePool) int {
	all := len(pool.InstanceIDs)
	if all == 0 || pool.Current != nil && *pool.Current == all {
		return all
	}
	base, err := k.base(ctx)
	var vms []api.VM
	if err == nil {
		vms, err = listAll[api.VM](ctx, k.client, base+objectPath(pool.ID)+"/vms", nil)
	}
	if err != nil {
		return all
	}
	return all - len(slices.DeleteFunc(vms, func(vm api.VM) bool { return vm.State != api.StateStopped }))
}
