package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
)

// orphanGrace is how long the pods of a missing Node stay listed. The garbage
// collector waits 40 seconds and looks every 20; this is the middle.
const orphanGrace = 50 * time.Second

// collectOrphans removes the pods whose Node has gone, whatever their budgets.
func (c *Cluster) collectOrphans() {
	for r := range c.revisions() {
		for _, p := range r.pods() {
			if p.Node == "" || c.host(p.Node) != nil {
				p.Orphaned = 0
				continue
			}
			if p.Orphaned == 0 {
				p.Orphaned = c.now
			}
			// A template that names a missing node loses every pod it makes in this way.
			futile := r.Template.Spec.NodeName != "" && r.owner.Pod == nil
			if !c.reached(deadline{p.Orphaned.add(orphanGrace), p.ref(), "is garbage-collected", futile}) {
				continue
			}
			if p.active() && r.owner.Churn.Count < patience {
				c.log("PodGarbageCollected", p.Name, "Deleted because its Node %s no longer exists", p.Node)
			}
			if futile {
				c.countChurn(p)
			}
			c.disrupt(p)
			c.remove(p)
		}
	}
}

// enforceTaints deletes the pods that a NoExecute taint no longer spares, whatever their budgets.
func (c *Cluster) enforceTaints(h *host) {
	for i := range h.Taints {
		taint := &h.Taints[i]
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		var added instant
		if taint.TimeAdded != nil {
			added = instant(taint.TimeAdded.Unix())
		}
		for _, p := range c.byNode[h.Name] {
			if p.active() {
				c.enforceTaint(p, taint, added)
			}
		}
	}
}

func (c *Cluster) enforceTaint(p *pod, taint *corev1.Taint, added instant) {
	const century = 100 * 365 * 24 * 60 * 60
	w, spec := p.rev.owner, &p.rev.profile().spec
	i := slices.IndexFunc(spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Logger{}, taint, false) })
	var grace instant
	if i >= 0 {
		seconds := spec.Tolerations[i].TolerationSeconds
		if seconds == nil || *seconds > century {
			return
		}
		grace = instant(max(0, *seconds))
	}
	// A pod that came after the taint has a replacement that will come the same way.
	repeats := w.Pod == nil && (p.Bound > added || p.Bound == added && grace == 0 && (i >= 0 || spec.NodeName != ""))
	if !c.reached(deadline{max(added, p.Bound) + grace, p.ref(), "is deleted for a NoExecute taint", repeats}) {
		return
	}
	if w.Churn.Count < patience {
		if grace == 0 {
			c.log("TaintManagerEviction", p.Name, "Deleted from node %s, because it does not tolerate the taint %s", p.Node, taint.ToString())
		} else {
			c.log("TaintManagerEviction", p.Name, "Deleted from node %s, because it tolerates the taint %s for only %ds", p.Node, taint.ToString(), grace)
		}
	}
	c.RecordEvent(p.ref(), "TaintManagerEviction", "Marking for deletion "+p.ref().String())
	if repeats {
		c.countChurn(p)
	}
	c.disrupt(p)
}
