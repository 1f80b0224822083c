package kube

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// daemonBelongs reports whether a DaemonSet's pod may stay on a node, and whether it should be made there.
func daemonBelongs(f *profile, h *host) (stay, create bool) {
	if name := f.spec.NodeName; name != "" && name != h.Name || !f.selects(h) {
		return false, false
	}
	return f.untolerated(h.Node, corev1.TaintEffectNoExecute) == 0, !f.repelledBy(h.Node)
}

// post is a node that should run a DaemonSet, with its active pods of the newest revision and of an older one.
type post struct {
	node     string
	new, old *pod
	// occupied is set while any of the DaemonSet's pods is there, even Terminating.
	occupied bool
}

func (c *Cluster) runDaemonSet(w *workload) {
	newest := w.newest()
	byTarget := map[string][]*pod{}
	for p := range w.pods() {
		byTarget[p.Target] = append(byTarget[p.Target], p)
	}
	var posts []post
	for _, h := range c.nodes().hosts {
		stay, create := daemonBelongs(newest.profile(), h)
		at := post{node: h.Name}
		for _, p := range byTarget[h.Name] {
			switch {
			case !stay, p.finished() && c.mayCreate(w), p.active() && p.rev != newest && at.old != nil:
				c.terminate(p)
			case p.active() && p.rev == newest:
				at.new = p
			case p.active():
				at.old = p
			}
			at.occupied = at.occupied || !p.gone
		}
		delete(byTarget, h.Name)
		if create {
			posts = append(posts, at)
		}
	}
	// The garbage collector sees to the bound pods of a node that has gone.
	for _, node := range slices.Sorted(maps.Keys(byTarget)) {
		for _, p := range byTarget[node] {
			if p.Node == "" {
				c.remove(p)
			}
		}
	}

	done := true
	for _, at := range posts {
		if !at.occupied {
			c.createDaemon(w, at.node)
		}
		if at.old != nil && at.new != nil && (c.available(at.new) || !c.available(at.old)) {
			c.terminate(at.old)
		}
		done = done && at.new != nil && c.available(at.new)
	}
	if done {
		w.Settled = newest.Hash
	} else if w.DaemonSet.Spec.UpdateStrategy.RollingUpdate != nil {
		c.rollDaemons(w, posts)
	}
}

func (c *Cluster) createDaemon(w *workload, node string) {
	if c.mayCreate(w) {
		c.createPod(w.newest(), "").Target = node
	}
}

// rollDaemons replaces old pods: after their successors if there may be a surge, and otherwise before.
func (c *Cluster) rollDaemons(w *workload, posts []post) {
	rolling := w.DaemonSet.Spec.UpdateStrategy.RollingUpdate
	surge := scaled(rolling.MaxSurge, len(posts), true)
	room := max(1, scaled(rolling.MaxUnavailable, len(posts), true))
	if surge > 0 {
		room = surge
	}
	up := func(p *pod) bool { return p != nil && c.available(p) }
	for _, at := range posts {
		if surge > 0 {
			room -= btoi(at.old != nil && at.new != nil)
		} else {
			room -= btoi(!up(at.old) && !up(at.new))
		}
	}
	for _, at := range posts {
		if at.old == nil || at.new != nil || up(at.old) && room <= 0 {
			continue
		}
		room -= btoi(up(at.old))
		if surge > 0 {
			c.createDaemon(w, at.node)
		} else {
			c.terminate(at.old)
		}
	}
}
