package kube

import (
	"slices"
	"time"
)

// Next is the earliest work that lies ahead.
type Next struct {
	// At is zero when the cluster is at rest.
	At   time.Time
	What string
	// Endless means that all that lies ahead are retries that will not end by themselves.
	Endless bool
}

// pass is what one round of every controller has found.
type pass struct {
	changed bool
	first   deadline
	finite  bool // some deadline is not endless
}

type deadline struct {
	at      instant
	subject Ref
	what    string
	endless bool
}

// reached reports whether a deadline has come, and otherwise notes it. Every wait
// goes through here, so the pass that changes nothing has seen all that lies ahead.
func (c *Cluster) reached(d deadline) bool {
	if d.at <= c.now {
		return true
	}
	if c.pass.first.at == 0 || d.at < c.pass.first.at {
		c.pass.first = d
	}
	c.pass.finite = c.pass.finite || !d.endless
	return false
}

// Reconcile runs everything that is due, until nothing more changes.
func (c *Cluster) Reconcile() Next {
	c.wakeIfNodesChanged()
	for c.pass.changed = true; c.pass.changed; {
		c.pass = pass{}
		c.collectOrphans()
		for _, h := range c.nodes().hosts {
			c.enforceTaints(h)
			c.runKubelet(h)
		}
		for _, w := range c.state.Workloads {
			c.runController(w)
		}
		c.dropDeleted()
		c.schedule()
	}
	c.rememberNodes()
	first := c.pass.first
	if first.at == 0 {
		return Next{}
	}
	return Next{At: first.at.time(), What: first.subject.String() + " " + first.what, Endless: !c.pass.finite}
}

func (c *Cluster) runController(w *workload) {
	switch {
	case w.Deleted || w.Pod != nil:
		return
	case w.Deployment != nil:
		c.runDeployment(w)
	case w.StatefulSet != nil:
		c.runStatefulSet(w)
	case w.DaemonSet != nil:
		c.runDaemonSet(w)
	case w.Job != nil:
		c.runJob(w)
	}
	c.trimFinished(w)
	c.forgetRevisions(w)
	if w.fields().minReady > 0 {
		for p := range w.pods() {
			if p.healthy() {
				c.reached(deadline{at: p.availableAt(), subject: p.ref(), what: "becomes available"})
			}
		}
	}
}

// dropDeleted forgets deleted workloads whose pods have all gone.
func (c *Cluster) dropDeleted() {
	c.state.Workloads = slices.DeleteFunc(c.state.Workloads, func(w *workload) bool {
		if !w.Deleted {
			return false
		}
		for range w.pods() {
			return false
		}
		c.labels = nil
		return true
	})
}

// Starting reports whether some pod is about to start or stop, or a rollout is
// waiting only for minReadySeconds to pass.
func (c *Cluster) Starting() bool {
	for _, w := range c.state.Workloads {
		rolling := !w.Deleted && w.Settled != w.newest().Hash
		for p := range w.pods() {
			if h := c.host(p.Node); h == nil || !h.Ready || !p.occupying() {
				continue
			}
			if p.terminating() || p.Phase == "" || rolling && p.healthy() && !c.available(p) {
				return true
			}
		}
	}
	return false
}
