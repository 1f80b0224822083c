package kube

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const (
	reasonOOMKilled = "OOMKilled"
	// maxCrashBackoff is the kubelet's longest wait between restarts of a container.
	maxCrashBackoff = 5 * time.Minute
)

// consuming pods have containers that run.
func (p *pod) consuming() bool { return p.Phase == corev1.PodRunning && p.Crashed == 0 && !p.gone }

func (f *profile) overLimit() bool { return f.memoryLimit > 0 && f.usage.memory > f.memoryLimit }

func (c *Cluster) usage(node string) amounts {
	var used amounts
	for _, p := range c.byNode[node] {
		if p.consuming() {
			used.add(p.rev.profile().usage, 1)
		}
	}
	return used
}

// enforceMemory kills pods until the node's memory suffices, and lets back those that now fit.
//
// A crash loop has no deadlines while each restart would end as the last did. Its
// restarts are counted from the time it began.
func (c *Cluster) enforceMemory(h *host) {
	pods := c.byNode[h.Name]
	for _, p := range pods {
		if f := p.rev.profile(); p.consuming() && f.overLimit() {
			c.oomKill(p, fmt.Sprintf("it uses %s and its limit is %s", formatBytes(f.usage.memory), formatBytes(f.memoryLimit)))
		}
	}
	used := c.usage(h.Name).memory
	for used > h.capacity.memory {
		running := slices.DeleteFunc(slices.Clone(pods), func(p *pod) bool { return !p.consuming() })
		victim := slices.MaxFunc(running, func(a, b *pod) int {
			return cmp.Or(cmp.Compare(a.overRequest(), b.overRequest()), oldestFirst(a, b))
		})
		c.oomKill(victim, fmt.Sprintf("the pods of node %s use %s of its %s, and this one is furthest over its request",
			h.Name, formatBytes(used), formatBytes(h.capacity.memory)))
		used -= victim.rev.profile().usage.memory
	}
	for _, p := range pods {
		if p.Crashed == 0 || !p.active() {
			continue
		}
		f := p.rev.profile()
		if f.overLimit() || used+f.usage.memory > h.capacity.memory {
			p.Resumes = 0
			continue
		}
		used += f.usage.memory
		if p.Resumes == 0 {
			p.Resumes = restartAt(p.Crashed, restartsBy(p.Crashed, c.now)+1)
		}
		if c.reached(deadline{at: p.Resumes, subject: p.ref(), what: "restarts"}) {
			p.Restarts = c.restarts(p)
			p.Crashed, p.Resumes, p.Starts, p.Ready, c.pass.changed = 0, 0, c.now, c.now, true
		}
	}
}

func (p *pod) overRequest() int64 {
	f := p.rev.profile()
	return f.usage.memory - f.requests.memory
}

func (c *Cluster) oomKill(p *pod, why string) {
	c.log(reasonOOMKilled, p.Name, "Killed for lack of memory: %s", why)
	if p.rev.profile().spec.RestartPolicy == corev1.RestartPolicyNever {
		c.finish(p, corev1.PodFailed, reasonOOMKilled, "Killed for lack of memory: "+why)
		return
	}
	p.Crashed, p.Ready, c.pass.changed = c.now, 0, true
}

// rampSteps is how many waits of a crash loop are shorter than maxCrashBackoff.
const rampSteps = 5

// restartAt is when a crash loop makes its nth restart.
func restartAt(crashed instant, n int) instant {
	for i := range min(n, rampSteps) {
		crashed = crashed.add(doubled(i, maxCrashBackoff))
	}
	return crashed + instant(max(0, n-rampSteps))*instant(maxCrashBackoff/time.Second)
}

// restartsBy is the inverse of restartAt.
func restartsBy(crashed, now instant) int {
	for n := range rampSteps {
		if restartAt(crashed, n+1) > now {
			return n
		}
	}
	return rampSteps + int((now-restartAt(crashed, rampSteps))/instant(maxCrashBackoff/time.Second))
}

func (c *Cluster) restarts(p *pod) int {
	if p.Crashed == 0 {
		return p.Restarts
	}
	return p.Restarts + restartsBy(p.Crashed, c.now)
}

// Usage returns the CPU and memory that a Node or a Pod uses. It reports false if
// there is nothing to measure: the pod is not running, or the node is NotReady.
func (c *Cluster) Usage(ref Ref) (corev1.ResourceList, bool) {
	node := ref.Name
	used := c.usage(node)
	if ref.Kind == KindPod {
		p := c.pod(ref)
		if p == nil || !p.consuming() {
			return nil, false
		}
		node, used = p.Node, p.rev.profile().usage
	}
	h := c.host(node)
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(used.cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(used.memory, resource.BinarySI),
	}, h != nil && h.Ready
}
