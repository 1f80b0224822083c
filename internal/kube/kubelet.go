package kube

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

const reasonAdmissionError = "UnexpectedAdmissionError"

// runKubelet stops, admits and starts the pods of one node.
func (c *Cluster) runKubelet(h *host) {
	for _, p := range c.byNode[h.Name] {
		if p.occupying() && p.Silent == h.Ready {
			p.Silent, c.pass.changed = !h.Ready, true
			if h.Ready && p.Ready != 0 {
				p.Ready = c.now
			}
		}
	}
	if !h.Ready {
		return
	}
	for _, p := range c.byNode[h.Name] {
		if p.terminating() && c.reached(deadline{at: p.Stops, subject: p.ref(), what: "stops"}) {
			c.releaseGPUs(p)
			c.remove(p)
		}
	}
	c.admit(h)
	for _, p := range c.byNode[h.Name] {
		if p.active() {
			c.runPod(p)
		}
	}
	c.enforceMemory(h)
}

func (c *Cluster) runPod(p *pod) {
	if p.Phase == "" {
		if !c.reached(deadline{at: p.Starts, subject: p.ref(), what: "starts"}) {
			return
		}
		p.Phase, p.Starts, p.Ready, c.pass.changed = corev1.PodRunning, c.now, c.now, true
	}
	runFor := p.rev.profile().runFor
	if runFor > 0 && p.Crashed == 0 && c.reached(deadline{at: p.Starts.add(runFor), subject: p.ref(), what: "completes"}) {
		c.finish(p, corev1.PodSucceeded, "", "")
	}
}

// admit takes on the pods that are new to the node, or fails them for good.
func (c *Cluster) admit(h *host) {
	pods := c.byNode[h.Name]
	isNew := func(p *pod) bool { return p.active() && p.Starts == 0 }
	if count(pods, isNew) == 0 {
		return
	}
	held := c.held(h)
	for _, p := range pods {
		if !isNew(p) {
			continue
		}
		w, f := p.rev.owner, p.rev.profile()
		reason, message := rejection(h, held, f)
		if reason == "" {
			held.add(f.requests, 1)
			p.Starts, c.pass.changed = c.now.add(c.env.PodStart), true
			if w.Job == nil {
				w.Failures.Count = 0
			}
			continue
		}
		if w.Failures.Last != c.now && w.Failures.Count < patience {
			c.log(reason, p.Name, "Node %s rejected this pod of %s: %s", h.Name, w.ref, message)
		}
		c.finish(p, corev1.PodFailed, reason, "Pod was rejected: "+message)
	}
}

// held is what the kubelet has given to pods that have not ended.
func (c *Cluster) held(h *host) amounts {
	var held amounts
	for _, p := range c.byNode[h.Name] {
		if p.admitted() {
			held.add(p.rev.profile().requests, 1)
		}
	}
	return held
}

// rejection is why a kubelet refuses a pod, if it does. Only the GPU ledger can
// surprise the scheduler; the other checks catch pods that name their node.
func rejection(h *host, held amounts, f *profile) (reason, message string) {
	free := max(0, h.capacity.gpus()-held.gpus()-h.LeakedGPUs)
	for _, name := range gpuResources {
		if want := f.requests.of(name); want > free && h.capacity.of(name) > 0 {
			return reasonAdmissionError, fmt.Sprintf(
				"Allocate failed due to requested number of devices unavailable for %s. Requested: %d, Available: %d, which is unexpected",
				name, want, free)
		}
	}
	if lacking := h.capacity.lacking(held, f.requests); len(lacking) > 0 {
		return "OutOf" + string(lacking[0]), "Node didn't have enough resource: " + string(lacking[0])
	}
	if !f.selects(h) {
		return "NodeAffinity", "Predicate NodeAffinity failed: " + refusedAffinity
	}
	return "", ""
}

// releaseGPUs is called as a pod ends. When several end in one instant the kubelet
// can miss all but the first, and keep their GPUs in its ledger.
func (c *Cluster) releaseGPUs(p *pod) {
	gpus, h := p.rev.profile().gpus, c.host(p.Node)
	if gpus == 0 || !p.admitted() || h == nil {
		return
	}
	together := h.GPUPodEnded == int64(c.now)
	h.GPUPodEnded = int64(c.now)
	switch {
	case together && c.env.LeakGPUs != nil && c.env.LeakGPUs(h.Node):
		h.LeakedGPUs += gpus
		c.log("GPUAllocationLeaked", h.Name, "Pod %s ended together with another GPU pod, and the kubelet did not release its GPUs: %d of %d are now leaked",
			p.Name, h.LeakedGPUs, h.capacity.gpus())
	case h.LeakedGPUs > 0:
		c.wakeFailed()
	}
}

// RestartKubelet rebuilds a node's GPU ledger from the pods that are running, which it spares.
func (c *Cluster) RestartKubelet(node string) error {
	h := c.host(node)
	if h == nil {
		return Ref{Kind: KindNode, Name: node}.notFound()
	}
	if h.LeakedGPUs > 0 {
		c.log("GPUAllocationsCleared", node, "The kubelet restarted and dropped %d leaked GPUs from its ledger", h.LeakedGPUs)
	}
	h.LeakedGPUs, h.GPUPodEnded = 0, 0
	c.wake()
	return nil
}
