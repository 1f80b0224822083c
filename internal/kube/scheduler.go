package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const reasonFailedScheduling = "FailedScheduling"

// schedule binds every waiting pod that some node fits.
func (c *Cluster) schedule() {
	var queue [][]*pod
	for r := range c.revisions() {
		r.Unfit = ""
		if slices.ContainsFunc(r.pods(), (*pod).waiting) {
			queue = append(queue, slices.DeleteFunc(slices.Clone(r.pods()), func(p *pod) bool { return !p.waiting() }))
		}
	}
	// DaemonSets go first, as their pods have only one node to go to.
	slices.SortFunc(queue, func(a, b []*pod) int {
		return cmp.Or(btoi(b[0].daemon())-btoi(a[0].daemon()), oldestFirst(a[0], b[0]))
	})
	if len(queue) > 0 {
		b := c.newBoard()
		for _, pods := range queue {
			if pods[0].daemon() {
				c.scheduleDaemons(b, pods)
			} else {
				c.scheduleReplicas(b, pods)
			}
		}
	}
	if !c.pass.changed {
		c.reportStuck()
	}
}

func (c *Cluster) scheduleReplicas(b *board, pods []*pod) {
	r := pods[0].rev
	ranking := b.rank(r)
	for _, p := range pods {
		s := ranking.best()
		if s == nil {
			r.Unfit = unfitMessage(len(b.seats), ranking.refusals())
			return
		}
		ranking.place(r, s)
		c.bind(p, s.Name)
	}
}

func (c *Cluster) scheduleDaemons(b *board, pods []*pod) {
	r := pods[0].rev
	t := b.topologyFor(r, r.profile().shape())
	for _, p := range pods {
		s := b.byName[p.Target]
		if s == nil {
			continue
		}
		if reason := cmp.Or(s.refusal(r.profile()), t.refusal(s)); reason != "" {
			p.Message = unfitMessage(len(b.seats), map[string]int{reason: 1, refusedOtherNode: len(b.seats) - 1})
			continue
		}
		b.move(r, s, false, 1)
		t.place(s)
		c.bind(p, s.Name)
	}
}

// unfitMessage is the scheduler's, less the part about preemption.
func unfitMessage(nodes int, refusals map[string]int) string {
	if nodes == 0 {
		return "no nodes available to schedule pods"
	}
	counts := map[string]int{}
	for reasons, n := range refusals {
		for reason := range strings.SplitSeq(reasons, "\n") {
			counts[reason] += n
		}
	}
	var parts []string
	for reason, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, reason))
		}
	}
	slices.Sort(parts)
	return fmt.Sprintf("0/%d nodes are available: %s.", nodes, strings.Join(parts, ", "))
}

// unfit is why no node fits the pod, or empty if that is not its trouble.
func (p *pod) unfit() string {
	if !p.waiting() {
		return ""
	}
	return cmp.Or(p.Message, p.rev.Unfit)
}

// reportStuck logs the workloads that have newly come to have pods that no node fits.
func (c *Cluster) reportStuck() {
	for _, w := range c.state.Workloads {
		stuck := w.podsWhere(func(p *pod) bool { return p.unfit() != "" })
		if len(stuck) > 0 && !w.Stuck {
			c.log(reasonFailedScheduling, w.ref.Name, "%s has %d Pending: %s", w.ref, len(stuck), stuck[0].unfit())
		}
		w.Stuck = len(stuck) > 0
	}
}
