package kube

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// pod is what sets one pod apart from the others of its revision.
type pod struct {
	Name    string  `json:"name"`
	Serial  int64   `json:"serial"`
	Created instant `json:"created"`
	// Ordinal is a StatefulSet pod's place; Target, the node that a DaemonSet pod is for.
	Ordinal int    `json:"ordinal,omitempty"`
	Target  string `json:"target,omitempty"`

	Node  string  `json:"node,omitempty"`
	Bound instant `json:"bound,omitempty"`
	// Phase is empty while Pending.
	Phase corev1.PodPhase `json:"phase,omitempty"`
	// Reason and Message say why the pod failed. Message also says why a pod with a Target does not fit it.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`

	// Starts is when the containers start or started. It is set when the kubelet admits the pod.
	Starts instant `json:"starts,omitempty"`
	// Ready is since when the kubelet has found the pod ready. Silent hides that while the node is NotReady.
	Ready  instant `json:"ready,omitempty"`
	Silent bool    `json:"silent,omitempty"`
	// Crashed is when the present crash loop began, and Resumes is when it will end, if that is known.
	Crashed instant `json:"crashed,omitempty"`
	Resumes instant `json:"resumes,omitempty"`
	// Restarts leaves out those of the present crash loop.
	Restarts int     `json:"restarts,omitempty"`
	Finished instant `json:"finished,omitempty"`

	// Stops is when a deleted pod goes, if its kubelet is there to see to it.
	Stops instant `json:"stops,omitempty"`
	// Orphaned is since when the pod's Node has been missing.
	Orphaned instant `json:"orphaned,omitempty"`

	rev  *revision
	gone bool
}

type podName struct{ namespace, name string }

func (p *pod) key() podName { return podName{p.rev.owner.ref.Namespace, p.Name} }
func (p *pod) ref() Ref     { return Ref{KindPod, p.rev.owner.ref.Namespace, p.Name} }

func (p *pod) terminating() bool { return p.Stops != 0 }
func (p *pod) finished() bool    { return p.Finished != 0 }
func (p *pod) failed() bool      { return p.Phase == corev1.PodFailed }
func (p *pod) daemon() bool      { return p.rev.owner.DaemonSet != nil }

// occupying pods count against their node, even while Terminating.
func (p *pod) occupying() bool { return !p.gone && !p.finished() }

// active pods count towards their controller's replicas.
func (p *pod) active() bool { return p.occupying() && !p.terminating() }

// admitted pods hold what the kubelet gave them.
func (p *pod) admitted() bool { return p.occupying() && p.Starts != 0 }

func (p *pod) ready() bool   { return p.occupying() && p.Ready != 0 && !p.Silent }
func (p *pod) healthy() bool { return p.ready() && !p.terminating() }

// waiting pods are those that the scheduler tries to place.
func (p *pod) waiting() bool {
	return p.Node == "" && !p.gone && len(p.rev.Template.Spec.SchedulingGates) == 0
}

// available reports whether the pod has been healthy for its workload's minReadySeconds.
func (c *Cluster) available(p *pod) bool { return p.healthy() && p.availableAt() <= c.now }

func (p *pod) availableAt() instant { return p.Ready + p.rev.profile().minReady }

// createPod adds a pod to r. An empty name is generated.
func (c *Cluster) createPod(r *revision, name string) *pod {
	p := &pod{Name: name, Serial: c.nextSerial(), Created: c.now, rev: r}
	for attempt := p.Serial; name == "" && (p.Name == "" || c.byName[p.key()] != nil); attempt += 1 << 32 {
		p.Name = c.generateName(r.controllerName()+"-", attempt)
	}
	r.Pods = append(r.Pods, p)
	c.byName[p.key()] = p
	if node := r.Template.Spec.NodeName; node != "" {
		c.bind(p, node)
	}
	c.pass.changed = true
	return p
}

// generateName cuts the prefix so that the name is a valid host name, as the API server does.
func (c *Cluster) generateName(prefix string, serial int64) string {
	const suffixLength, maxLength = 5, 63
	h := fnv.New64a()
	_, _ = h.Write(append(strconv.AppendInt(nil, serial, 10), c.state.ID...))
	return prefix[:min(len(prefix), maxLength-suffixLength)] + nameSuffix(h.Sum64(), suffixLength)
}

// controllerName is the name of the object that the revision's pods name as their owner.
func (r *revision) controllerName() string {
	if r.owner.Deployment != nil {
		return r.owner.ref.Name + "-" + r.Hash
	}
	return r.owner.ref.Name
}

func (c *Cluster) bind(p *pod, node string) {
	p.Node, p.Bound, p.Message = node, c.now, ""
	i, _ := slices.BinarySearchFunc(c.byNode[node], p, oldestFirst)
	c.byNode[node] = slices.Insert(c.byNode[node], i, p)
	c.pass.changed = true
}

// disrupt deletes a pod against its controller's will, which a Job counts as a failure.
func (c *Cluster) disrupt(p *pod) {
	if p.active() && p.rev.owner.Job != nil {
		c.countFailure(p.rev.owner)
	}
	c.terminate(p)
}

// terminate deletes a pod gracefully. One that has nothing to stop goes at once.
func (c *Cluster) terminate(p *pod) {
	switch {
	case p.Node == "" || p.finished():
		c.remove(p)
	case !p.terminating():
		p.Stops, c.pass.changed = c.now.add(c.env.PodStop), true
	}
}

// remove takes a pod out of the cluster, whatever its kubelet thinks.
func (c *Cluster) remove(p *pod) {
	if p.gone {
		return
	}
	p.gone, p.rev.holes, c.pass.changed = true, true, true
	delete(c.byName, p.key())
	if p.Node != "" {
		// A copy, because callers range over a node's pods while they remove some.
		c.byNode[p.Node] = slices.DeleteFunc(slices.Clone(c.byNode[p.Node]), func(q *pod) bool { return q == p })
		if len(c.byNode[p.Node]) == 0 {
			delete(c.byNode, p.Node)
		}
	}
	if w := p.rev.owner; w.Pod != nil {
		c.retire(w)
	}
}

// finish ends a pod for good. It stays listed, and holds nothing.
func (c *Cluster) finish(p *pod, phase corev1.PodPhase, reason, message string) {
	c.releaseGPUs(p)
	p.Phase, p.Reason, p.Message = phase, reason, message
	p.Finished, p.Ready, c.pass.changed = c.now, 0, true
	switch w := p.rev.owner; {
	case p.terminating():
	case phase == corev1.PodFailed:
		c.countFailure(w)
	case w.Job != nil:
		w.Job.Status.Succeeded++
		w.Failures = backoff{}
	}
}

// shrink deletes n of the pods, those that a ReplicaSet would miss least: the
// unbound, the unstarted, the unready, those on crowded nodes, the newest.
func (c *Cluster) shrink(w *workload, pods []*pod, n int) {
	crowd := map[string]int{}
	for p := range w.pods() {
		if p.active() {
			crowd[p.Node]++
		}
	}
	progress := func(p *pod) int {
		return btoi(p.Node != "") + btoi(p.Phase == corev1.PodRunning) + btoi(p.ready())
	}
	slices.SortFunc(pods, func(a, b *pod) int {
		return cmp.Or(progress(a)-progress(b), crowd[b.Node]-crowd[a.Node], cmp.Compare(b.Ready, a.Ready), oldestFirst(b, a))
	})
	for _, p := range pods[:n] {
		c.terminate(p)
	}
}

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}
