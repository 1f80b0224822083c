package engine

import (
	"slices"
	"strings"
	"time"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// maxPodWait bounds the time that passes for pods to start after an apply.
const maxPodWait = time.Hour

// kubernetes is what runs inside one cluster. The record exists only once there is a
// workload or an autoscaler: until then a pool changes without loading its neighbours.
type kubernetes struct {
	ClusterID  string        `json:"cluster_id"`
	Objects    *kube.Cluster `json:"objects"`
	Autoscaler autoscaler    `json:"autoscaler,omitzero"`
}

func (w *World) kubernetes(clusterID string) *kubernetes {
	return find[kubernetes](w, kindKubernetes, clusterID)
}

func (w *World) ensureKubernetes(clusterID string) *kubernetes {
	if w.kubernetes(clusterID) == nil {
		created := must[cluster](w, kindCluster, clusterID).Created
		insert(w, kindKubernetes, clusterID, &kubernetes{ClusterID: clusterID, Objects: kube.NewCluster(clusterID, created)})
	}
	return w.kubernetes(clusterID)
}

// busyKubernetes returns a cluster's Kubernetes, attached, or nil if it has no pods to care about.
func (w *World) busyKubernetes(clusterID string) *kubernetes {
	k := w.kubernetes(clusterID)
	if k == nil || k.Objects.Idle() {
		return nil
	}
	w.attach(k)
	return k
}

func (w *World) wakeKubernetes(clusterID string) {
	if w.kubernetes(clusterID) != nil {
		w.wake(kindKubernetes, clusterID)
	}
}

// attach shows the model the present time and the Nodes of every pool, and returns the pools.
func (w *World) attach(k *kubernetes) []*pool {
	pools := w.pools(must[cluster](w, kindCluster, k.ClusterID))
	var nodes []*kube.Node
	for _, p := range pools {
		for _, v := range p.VMs {
			if v.Registered {
				nodes = append(nodes, v.Node)
			}
		}
		for _, o := range p.Orphans {
			nodes = append(nodes, o.Node)
		}
	}
	k.Objects.Attach(kube.Environment{
		Now: w.Now(), Nodes: nodes, PodStart: w.duration(podStartTime),
		LeakGPUs: func(n *kube.Node) bool {
			i := slices.IndexFunc(pools, func(p *pool) bool { return strings.HasPrefix(n.Name, "np-"+p.ID[:tagLength]) })
			return w.TriggerFault(gpuLeak, pools[i].ID)
		},
		Log: func(reason, subject, message string) { w.log(k.ClusterID, subject, reason, message) },
	})
	return pools
}

func (w *World) stepKubernetes(k *kubernetes) {
	pools := w.attach(k)
	next := k.Objects.Reconcile()
	for w.continueDrains(k, pools) {
		next = k.Objects.Reconcile()
	}
	d := w.deadlines(must[cluster](w, kindCluster, k.ClusterID).Name)
	d.add(next.At, next.What, next.Endless)
	w.autoscale(k, pools, d)
	w.setTimer(kindKubernetes, k.ClusterID, d.due)
}

// continueDrains evicts what the budgets allow now, and reports whether that was anything.
func (w *World) continueDrains(k *kubernetes, pools []*pool) (evicted bool) {
	for _, p := range pools {
		for _, v := range p.VMs {
			if !v.Registered || !v.Node.Unschedulable {
				v.Evicting = time.Time{}
			}
			removing, requested := v.Drain != nil && v.Registered && !p.Deleting, !v.Evicting.IsZero()
			if !removing && !requested {
				continue
			}
			result := k.drain(v)
			evicted = evicted || result.Evicted > 0
			if result.Left == 0 && requested {
				v.Evicting = time.Time{}
				w.logVM(p, v, "Drained", "no pod is left to evict")
			}
			if result.Left == 0 && removing {
				w.wake(kindPool, p.ID)
			}
		}
	}
	return evicted
}

func (k *kubernetes) drain(v *vm) kube.DrainResult {
	if v.Drain != nil {
		return k.Objects.Drain(v.name(), v.Drain.Deadline.Add(-drainLimit))
	}
	return k.Objects.Drain(v.name(), v.Evicting)
}

// evict evicts what it can from a node, and says how many pods stay and what keeps them.
func (k *kubernetes) evict(v *vm) (left int, blockers string) {
	result := k.drain(v)
	if len(result.BlockedBy) > 0 {
		blockers = ", held by the disruption budget " + strings.Join(result.BlockedBy, ", ")
	}
	return result.Left, blockers
}

// deletePods removes the pods of VMs that are about to go.
func (w *World) deletePods(p *pool, vms []*vm, why string) {
	if k := w.busyKubernetes(p.ClusterID); k != nil {
		for _, v := range vms {
			k.Objects.DeletePodsOn(v.name(), why)
		}
	}
}

// restartKubelet registers a deleted Node again, and rebuilds the GPU ledger.
func (w *World) restartKubelet(p *pool, v *vm) error {
	w.register(v)
	return w.Kubernetes(p.ClusterID, func(c *kube.Cluster) error { return c.RestartKubelet(v.name()) })
}

// Kubernetes hands fn the inside of a cluster, to read or to change.
func (w *World) Kubernetes(clusterID string, fn func(*kube.Cluster) error) error {
	if find[cluster](w, kindCluster, clusterID) == nil {
		return api.NotFound("cluster %s does not exist", clusterID)
	}
	k := w.ensureKubernetes(clusterID)
	pools := w.attach(k)
	if err := fn(k.Objects); err != nil {
		return err
	}
	present := map[*kube.Node]bool{}
	for _, n := range k.Objects.Nodes() {
		present[n] = true
	}
	for _, p := range pools {
		p.Orphans = slices.DeleteFunc(p.Orphans, func(o orphan) bool { return !present[o.Node] })
		for _, v := range p.where(func(v *vm) bool { return v.Registered && !present[v.Node] }) {
			v.Registered = false
			w.logVM(p, v, "NodeDeleted", "its Node was deleted in Kubernetes; the VM stays, and the pool does not notice")
			w.wake(kindPool, p.ID)
		}
	}
	w.wakeKubernetes(clusterID)
	return nil
}

// LetPodsStart passes the time that a cluster's pods need to start, and its rollouts to go as far as they can.
// If a GPU pod has just ended it passes a second more, so that the next change does not end one at the same instant.
func (w *World) LetPodsStart(clusterID string) {
	w.runDue()
	for limit := w.Now().Add(maxPodWait); w.Now().Before(limit); w.advanceToNextTimer(limit) {
		k := w.kubernetes(clusterID)
		if k == nil {
			return
		}
		if w.attach(k); !k.Objects.Starting() {
			if slices.ContainsFunc(k.Objects.Nodes(), func(n *kube.Node) bool { return n.GPUPodEnded == w.Now().Unix() }) {
				w.Advance(time.Second)
			}
			return
		}
	}
}
