package controller

import (
	"time"

	"terraform-provider-crusoe/internal/kube/state"
)

// orphanGrace is how long the pods of a missing Node stay listed. The garbage
// collector waits 40 seconds and looks every 20; this is the middle.
const orphanGrace = 50 * time.Second

// CollectOrphans removes the pods of a node whose Node object has gone, whatever their budgets. It
// spares them if the object has come back.
func CollectOrphans(s *state.Store, n *state.Node) {
	missing := n.Object == nil
	if !missing && !n.HasOrphans {
		return
	}
	n.HasOrphans = missing
	for _, p := range s.PodsOn(n.Name) {
		switch {
		case missing && p.Orphaned == 0:
			s.UpdatePod(p, func() { p.Orphaned = s.Now })
		case !missing && p.Orphaned != 0:
			s.UpdatePod(p, func() { p.Orphaned = 0 })
		}
		if missing {
			collect(s, p)
		}
	}
}

func collect(s *state.Store, p *state.Pod) {
	w := p.Workload()
	// A template that names a missing node loses every pod it makes in this way.
	repeats := p.Revision.Template.Spec.NodeName != "" && !w.Kind.Bare
	due := state.Deadline{
		At:      p.Orphaned.Add(orphanGrace),
		Subject: p.Ref(),
		What:    "is garbage-collected",
		Endless: repeats,
	}
	if !s.Reached(due) {
		return
	}
	if p.Active() && !w.Churn.Endless() {
		s.LogPod(p, "PodGarbageCollected", "Deleted because its Node %s no longer exists", p.Node)
	}
	if repeats {
		s.CountChurn(p)
	}
	s.DisruptPod(p, state.CauseNodeGone)
	s.RemovePod(p)
}
