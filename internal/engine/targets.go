package engine

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/kube"
)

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
	isPool := slices.ContainsFunc(w.poolRefs(""), func(r poolRef) bool { return r.Name == h.Target || strings.EqualFold(r.ID, h.Target) })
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
		for _, ref := range w.poolRefs("") {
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
