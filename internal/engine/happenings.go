package engine

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

// eventKind is something that a user can make happen. It has onNode, onWorkload, both or neither.
type eventKind struct {
	name, description string
	onNode            func(*World, *pool, *vm) error
	// needs is what the VM must be like, if anything.
	needs *condition
	// prefers picks the node of a pool where the oldest running one makes no sense.
	prefers    func(*vm) bool
	onWorkload func(*kube.Cluster, kube.Ref) error
}

type condition struct {
	holds     func(*vm) bool
	otherwise string
}

var (
	isUp         = &condition{(*vm).joined, "is stopped, or has not joined yet"}
	isRegistered = &condition{func(v *vm) bool { return v.Registered }, "has no Node in Kubernetes"}
)

// A new event is an entry here. HCL, the command line and the docs take it from this table.
var eventKinds = []eventKind{
	{name: "advance", description: "Only time passes."},
	{name: "delete_vm", description: "A node's VM is deleted, undrained.", onNode: (*World).deleteVM},
	{name: "stop_vm", description: "A node's VM is stopped.", onNode: (*World).stopVM},
	{name: "start_vm", description: "A stopped VM is started.", onNode: (*World).startVM, prefers: func(v *vm) bool { return v.Stopped }},
	{name: "node_not_ready", description: "A node stops reporting.", needs: isUp, onNode: func(w *World, p *pool, v *vm) error {
		v.Node.SetReady(false, w.Now())
		w.logVM(p, v, "NodeNotReady", "the node has stopped reporting")
		return nil
	}},
	{name: "node_ready", description: "A node reports again, and any hardware fault is over.", needs: isUp, prefers: (*vm).notReady, onNode: func(w *World, p *pool, v *vm) error {
		v.Broken = nil
		v.Node.SetReady(true, w.Now())
		w.logVM(p, v, "NodeReady", "the node reports again")
		return nil
	}},
	{name: "hardware_fault", description: "A node turns NotReady for a reason that remediation acts on.", needs: isUp, onNode: (*World).breakHardware},
	{name: "approve_remediation", description: "A proposed repair is approved.", prefers: (*vm).proposed, onNode: (*World).approveRemediation},
	{name: "delete_node", description: "A Node is deleted in Kubernetes, while its VM runs on.", needs: isRegistered, onNode: func(w *World, p *pool, v *vm) error {
		return w.Kubernetes(p.ClusterID, func(c *kube.Cluster) error { return c.DeleteNode(v.name()) })
	}},
	{name: "cordon", description: "A node is closed to new pods.", needs: isRegistered, onNode: func(w *World, p *pool, v *vm) error {
		v.Node.Cordon(true, w.Now())
		w.logVM(p, v, "Cordoned", "closed to new pods on request")
		return nil
	}},
	{name: "uncordon", description: "A node is opened to new pods.", needs: isRegistered, prefers: func(v *vm) bool { return v.Node.Unschedulable }, onNode: func(w *World, p *pool, v *vm) error {
		v.Node.Cordon(false, w.Now())
		w.logVM(p, v, "Uncordoned", "opened to new pods on request")
		return nil
	}},
	{name: "drain", description: "A node is cordoned, and its pods are evicted as their budgets allow, for as long as it stays cordoned.", needs: isRegistered, onNode: (*World).drainOnRequest},
	{name: "restart_kubelet", description: "A node's kubelet restarts: leaked GPUs are freed, and a deleted Node registers again.", needs: isUp, onNode: func(w *World, p *pool, v *vm) error {
		w.logVM(p, v, "KubeletRestarted", "restarted on request")
		return w.restartKubelet(p, v)
	}},
	{name: "rollout_restart", description: "A workload's pods are replaced by its update strategy.", onWorkload: (*kube.Cluster).RolloutRestart},
	{
		name: "delete_failed_pods", description: "The Failed pods of a node or of a workload are deleted.",
		onNode: func(w *World, p *pool, v *vm) error {
			return w.Kubernetes(p.ClusterID, func(c *kube.Cluster) error {
				c.DeleteFailedPods(func(pod kube.PodSummary) bool { return pod.Node == v.name() })
				return nil
			})
		},
		onWorkload: func(c *kube.Cluster, ref kube.Ref) error {
			c.DeleteFailedPods(func(pod kube.PodSummary) bool {
				return pod.Namespace == ref.Namespace && cmp.Or(pod.Owner, pod.Name) == ref.Name
			})
			return nil
		},
	},
}

func (w *World) drainOnRequest(p *pool, v *vm) error {
	v.Node.Cordon(true, w.Now())
	w.logVM(p, v, "Draining", "cordoned on request")
	if k := w.busyKubernetes(p.ClusterID); k != nil {
		v.Evicting = true
		if left, blockers := k.evict(v); left > 0 {
			w.logVM(p, v, "DrainWaiting", api.Plural(left, "pod")+" left"+blockers)
		}
	}
	return nil
}

// Cause makes one event happen, and then passes the time that it asks for.
func (w *World) Cause(h api.Happening) (api.Outcome, error) {
	i := slices.IndexFunc(eventKinds, func(e eventKind) bool { return e.name == canonicalKind(h.Kind) })
	if i < 0 {
		return api.Outcome{}, api.Invalid("%s", api.Unknown("event", h.Kind, api.KindNames(Catalog().Events)))
	}
	kind := eventKinds[i]
	var subject string
	var err error
	if kind.onNode != nil || kind.onWorkload != nil {
		subject, err = w.strikeTarget(kind, h)
	} else if h.Advance = cmp.Or(h.Advance, h.Target); h.Advance == "" {
		err = api.Invalid("the event %s needs a duration to advance by", kind.name)
	}
	d, durationErr := api.ParseDuration(cmp.Or(h.Advance, "0s"))
	if err := cmp.Or(err, invalid(durationErr)); err != nil {
		return api.Outcome{}, err
	}
	w.runDue()
	w.Advance(d)
	return api.Outcome{Now: w.Now(), Subject: subject, Events: w.Events()}, nil
}

// strikeTarget finds what an event is aimed at, lets it happen there, and returns the name.
func (w *World) strikeTarget(kind eventKind, h api.Happening) (string, error) {
	clusterID := ""
	if h.Cluster != "" {
		c, err := w.clusterNamed(h.Cluster)
		if err != nil {
			return "", err
		}
		clusterID = c.ID
	}
	if h.Target != "" {
		h = w.classify(kind, h)
	}
	named := slices.DeleteFunc([]string{h.Node, h.NodePool, h.Workload}, func(s string) bool { return s == "" })
	switch {
	case len(named) != 1 || h.Workload != "" && kind.onWorkload == nil || h.Workload == "" && kind.onNode == nil:
		return "", api.Invalid("the event %s needs one target: %s", kind.name, kind.targets())
	case h.Workload != "":
		found, err := w.workloadNamed(h.Workload, clusterID)
		if err != nil {
			return "", err
		}
		w.log(found.clusterID, found.ref.Name, "WorkloadEvent", kind.name+" on request")
		return found.ref.Name, invalid(w.Kubernetes(found.clusterID, func(c *kube.Cluster) error { return kind.onWorkload(c, found.ref) }))
	}
	p, v, err := w.targetNode(kind, h, clusterID)
	if err != nil {
		return "", err
	}
	if kind.needs != nil && !kind.needs.holds(v) {
		return "", api.Conflict("%s cannot happen to %s, which %s", kind.name, v.name(), kind.needs.otherwise)
	}
	w.wake(kindPool, p.ID)
	return v.name(), kind.onNode(w, p, v)
}

func (e eventKind) targets() string {
	switch {
	case e.onNode == nil:
		return "a workload"
	case e.onWorkload == nil:
		return "a node or a node pool"
	default:
		return "a node, a node pool or a workload"
	}
}

// classify decides whether a bare target is a node, a workload or a pool.
func (w *World) classify(kind eventKind, h api.Happening) api.Happening {
	isPool := slices.ContainsFunc(w.poolRefs(), func(r poolRef) bool { return r.Name == h.Target || strings.EqualFold(r.ID, h.Target) })
	switch _, v := w.findVM(h.Target); {
	case kind.onNode == nil:
		h.Workload = h.Target
	case v != nil, !isPool && strings.HasPrefix(h.Target, "np-"):
		h.Node = h.Target
	case kind.onWorkload != nil && (!isPool || len(w.workloadsNamed(h.Target, "")) > 0):
		h.Workload = h.Target
	default:
		h.NodePool = h.Target
	}
	return h
}

func (w *World) targetNode(kind eventKind, h api.Happening, clusterID string) (*pool, *vm, error) {
	if h.Node != "" {
		if p, v := w.findVM(h.Node); v != nil {
			return p, v, nil
		}
		var names []string
		for _, ref := range w.poolRefs() {
			names = append(names, vmNames(must[pool](w, kindPool, ref.ID).VMs)...)
		}
		return nil, nil, api.NotFound("%s", api.Unknown("node", h.Node, names))
	}
	p, err := w.poolNamed(h.NodePool, clusterID)
	if err != nil {
		return nil, nil, err
	}
	for _, match := range []func(*vm) bool{kind.prefers, (*vm).running} {
		if match != nil && p.count(match) > 0 {
			return p, p.where(match)[0], nil
		}
	}
	return nil, nil, api.Conflict("node pool %q has no running node", p.Name)
}

type workload struct {
	clusterID string
	ref       kube.Ref
}

// spellings lists the ways to name a workload, from the shortest to the one that is unique in a cluster.
func (l workload) spellings() []string {
	kind, namespace, name := strings.ToLower(l.ref.Kind), l.ref.Namespace, l.ref.Name
	return []string{name, kind + "/" + name, namespace + "/" + name, namespace + "/" + kind + "/" + name}
}

func (w *World) workloads(clusterID string) []workload {
	var list []workload
	for _, k := range all[kubernetes](w, kindKubernetes) {
		if cmp.Or(clusterID, k.ClusterID) == k.ClusterID {
			for _, ref := range k.Objects.Workloads() {
				list = append(list, workload{k.ClusterID, ref})
			}
		}
	}
	return list
}

func (w *World) workloadsNamed(target, clusterID string) []workload {
	return slices.DeleteFunc(w.workloads(clusterID), func(l workload) bool { return !slices.Contains(l.spellings(), strings.ToLower(target)) })
}

func (w *World) workloadNamed(target, clusterID string) (workload, error) {
	var names []string
	switch found := w.workloadsNamed(target, clusterID); len(found) {
	case 1:
		return found[0], nil
	case 0:
		for _, l := range w.workloads(clusterID) {
			names = append(names, l.ref.Name)
		}
		return workload{}, api.NotFound("%s", api.Unknown("workload", target, names))
	default:
		for _, l := range found {
			names = append(names, l.spellings()[3]+" in cluster "+l.clusterID)
		}
		return workload{}, api.Invalid("%q fits %d workloads; give NAMESPACE/KIND/NAME, or the cluster: %s", target, len(found), strings.Join(names, ", "))
	}
}
