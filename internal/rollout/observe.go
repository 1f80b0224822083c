package rollout

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

const nodesPath = "/api/v1/nodes"

func nodePath(name string) string { return nodesPath + "/" + name }

// refresh reads the pool and the Nodes that are awaited. It reads every VM and Node if the level asks for it, or if
// the pool counts its Ready nodes differently than the snapshot does.
func (r *run) refresh(ctx context.Context, level freshness) error {
	if err := r.readPool(ctx); err != nil {
		return err
	}
	if level < allFresh {
		if err := r.readChanges(ctx); err != nil {
			return err
		}
		if r.freshness = poolFresh; r.agreesWithPool() {
			return nil
		}
	}
	if err := r.readAllVMs(ctx); err != nil {
		return err
	}
	if err := r.readAllNodes(ctx); err != nil {
		return err
	}
	r.freshness, r.takenSinceFullRead = allFresh, 0
	return nil
}

func (r *run) readPool(ctx context.Context) error {
	pool, err := r.pools.Get(ctx, r.pool.ID)
	if err != nil {
		return fmt.Errorf("reading the node pool: %w", err)
	}
	r.record.follow(pool, r.pool.Count-len(r.machines))
	r.pool, r.now = pool, client.Now(ctx)
	return nil
}

// agreesWithPool compares numbers of Ready nodes. The pool goes on counting a VM whose Node was deleted.
func (r *run) agreesWithPool() bool {
	ready := countOf(r.machines, func(m *machine) bool {
		return m.ready || m.node == nil && r.now.Sub(m.created) > joinLimit
	})
	return ptr.Deref(r.pool.Current, ready) == ready
}

// readChanges reads the VMs that are new in the pool, and the Nodes that are not usable yet.
func (r *run) readChanges(ctx context.Context) error {
	known := r.machinesByID()
	vms := make([]api.VM, 0, len(r.pool.InstanceIDs))
	for _, id := range r.pool.InstanceIDs {
		if m := known[id]; m != nil {
			vms = append(vms, m.vm)
		} else if vm, err := r.vms.Get(ctx, id); err == nil {
			vms = append(vms, vm)
		} else if !api.IsNotFound(err) {
			return fmt.Errorf("reading VM %s: %w", id, err)
		}
	}
	r.setVMs(vms, known)
	someHaveJoined := !r.agreesWithPool()
	awaited := func(m *machine) bool { return !m.outdated && m.broken() && (m.node != nil || someHaveJoined) }
	for _, m := range where(r.machines, awaited) {
		if err := r.readNode(ctx, m); err != nil {
			return err
		}
	}
	if len(r.startingElsewhere) > 0 && r.rounds == 0 {
		return r.readAllNodes(ctx)
	}
	return nil
}

func (r *run) readAllVMs(ctx context.Context) error {
	vms, err := r.pools.VMs(ctx, r.pool.ID)
	if err != nil {
		return fmt.Errorf("listing the pool's VMs: %w", err)
	}
	r.setVMs(vms, r.machinesByID())
	return nil
}

func (r *run) machinesByID() map[string]*machine {
	byID := make(map[string]*machine, len(r.machines)+len(r.stopped))
	for _, m := range slices.Concat(r.machines, r.stopped) {
		byID[m.vm.ID] = m
	}
	return byID
}

// setVMs makes these the pool's machines. Those that were known keep what is known of them.
func (r *run) setVMs(vms []api.VM, known map[string]*machine) {
	for _, vm := range vms {
		if known[vm.ID] == nil {
			created, _ := time.Parse(time.RFC3339, vm.CreatedAt) // without one, a VM counts as the oldest
			known[vm.ID] = &machine{vm: vm, created: created}
		}
	}
	for _, details := range r.pool.InstanceDetails {
		if m := known[details.ID]; m != nil {
			m.outdated = !details.UsingLatestConfig
		}
	}
	r.machines, r.stopped = make([]*machine, 0, len(vms)), nil
	for _, vm := range vms {
		m := known[vm.ID]
		switch m.vm = vm; {
		case r.deleted[vm.Name], vm.State == api.StateDeleting, vm.State == api.StateDeleted:
		case vm.State == api.StateStopped:
			m.drain, r.stopped = nil, append(r.stopped, m)
		default:
			r.machines = append(r.machines, m)
		}
	}
	slices.SortStableFunc(r.machines, func(a, b *machine) int { return a.created.Compare(b.created) })
}

func (r *run) readAllNodes(ctx context.Context) error {
	nodes, err := client.ListKubernetes[*corev1.Node](ctx, r.kubernetes, nodesPath, "")
	if err != nil {
		return fmt.Errorf("listing the cluster's nodes: %w", err)
	}
	byProviderID, byVMName := map[string]*corev1.Node{}, map[string]*corev1.Node{}
	for _, node := range nodes {
		byProviderID[node.Spec.ProviderID], byVMName[api.VMName(node.Name)] = node, node
	}
	own := map[*corev1.Node]bool{}
	for _, m := range slices.Concat(r.machines, r.stopped) {
		node := cmp.Or(byProviderID[api.ProviderID(m.vm.ID)], byVMName[m.vm.Name])
		own[node] = true
		r.setNode(m, node)
		if err := r.checkWithheld(ctx, m); err != nil {
			return err
		}
	}
	r.startingElsewhere, r.leftBehind = nil, nil
	for _, node := range nodes {
		if !own[node] && r.isLeftBehind(node) {
			r.leftBehind = append(r.leftBehind, node.Name)
		}
		if r.goal != goalRoll && r.gpusPerNode > 0 && !own[node] && isStartingGPUs(node, r.now) {
			r.startingElsewhere = append(r.startingElsewhere, node.Name)
		}
	}
	return nil
}

// isLeftBehind reports whether a Node that is not one of the pool's is that of a VM which a run has deleted.
func (r *run) isLeftBehind(node *corev1.Node) bool {
	if node.Annotations[cordonAnnotation] == r.pool.ID && readyCondition(node).Status != corev1.ConditionTrue {
		return true
	}
	return r.deleted[api.VMName(node.Name)]
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{}
}

func isStartingGPUs(node *corev1.Node, now time.Time) bool {
	young := now.Sub(node.CreationTimestamp.Time) < gpuStartLimit
	return young && node.Labels[api.LabelAccelerator] != "" && gpusOffered(node) == 0 && !node.Spec.Unschedulable
}

// readNode reads a machine's Node. One that has not been seen yet may have either form of name.
func (r *run) readNode(ctx context.Context, m *machine) error {
	names := []string{m.vm.Name, api.LongNodeName(m.vm.Name, m.vm.Location)}
	if m.node != nil {
		names = []string{m.node.Name}
	}
	for _, name := range names {
		node := &corev1.Node{}
		switch err := r.kubernetes.Get(ctx, nodePath(name), node); {
		case err == nil:
			r.setNode(m, node)
			return r.checkWithheld(ctx, m)
		case !apierrors.IsNotFound(err):
			return fmt.Errorf("reading node %s: %w", name, err)
		}
	}
	r.setNode(m, nil)
	return nil
}

// setNode takes in a machine's Node, which may be nil.
func (r *run) setNode(m *machine, node *corev1.Node) {
	if (m.node == nil) != (node == nil) {
		m.inspected = false
	}
	m.node, m.ready, m.offersGPUs, m.marks = node, false, false, marks{}
	if node == nil {
		return
	}
	m.offersGPUs, m.marks = gpusOffered(node) >= r.gpusPerNode, marksOf(node)
	ready := readyCondition(node)
	m.ready, m.notReadySince = ready.Status == corev1.ConditionTrue, ready.LastTransitionTime.Time
	if m.ready && m.offersGPUs && !m.wasHealthy {
		m.wasHealthy, r.progressAt = true, r.elapsed
	}
}

func (r *run) checkWithheld(ctx context.Context, m *machine) error {
	m.withheld = false
	if !m.cordoned() || m.marks.cordon || !r.isNew(m) {
		return nil
	}
	pods, err := r.listPods(ctx, m)
	m.withheld = len(pods) == 0
	return err
}

// gpusOffered counts whole GPUs, and the slices and shares of them that NVIDIA's device plugin can offer instead.
func gpusOffered(node *corev1.Node) (n int) {
	for name, quantity := range node.Status.Allocatable {
		_, kind, _ := strings.Cut(string(name), "/")
		if kind == "gpu" || strings.HasPrefix(kind, "gpu.") || strings.HasPrefix(kind, "mig-") {
			n += int(quantity.Value())
		}
	}
	return n
}

// readGPUsPerNode looks up how many GPUs a node of the pool has.
func (r *run) readGPUsPerNode(ctx context.Context) error {
	offered, err := r.client.InstanceTypes(ctx, r.pool.ProjectID)
	if err != nil && api.StatusOf(err) != http.StatusNotFound {
		return fmt.Errorf("listing instance types: %w", err)
	}
	if instanceType, err := api.FindType(offered, r.pool.Type); err == nil {
		r.gpusPerNode = instanceType.GPUs
	} else if r.pool.NodeLabels[api.LabelAccelerator] != "" { // a type that is no longer sold
		r.gpusPerNode = 1
	}
	return nil
}

// checkNodesAreKnown refuses to go on if no VM can be told to be any Node. All would pass for broken and empty.
func (r *run) checkNodesAreKnown() error {
	known := slices.ContainsFunc(r.machines, func(m *machine) bool { return m.node != nil })
	if known || r.pool.Current == nil || *r.pool.Current <= 1 {
		return nil
	}
	return fmt.Errorf("the pool has %d Ready nodes, and no Node of the cluster has the name or provider ID of one of "+
		"its VMs, so their pods cannot be found", *r.pool.Current)
}
