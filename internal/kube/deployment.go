package kube

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// scaled resolves a number or a percentage, which validation has checked.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}

// rolloutBounds returns how far a rollout may go above and below the replica count.
func rolloutBounds(d *appsv1.Deployment) (surge, unavailable int) {
	rolling, replicas := d.Spec.Strategy.RollingUpdate, int(*d.Spec.Replicas)
	if rolling == nil || replicas == 0 {
		return 0, 0
	}
	surge, unavailable = scaled(rolling.MaxSurge, replicas, true), scaled(rolling.MaxUnavailable, replicas, false)
	if surge == 0 && unavailable == 0 {
		unavailable = 1
	}
	return min(surge, replicas), min(unavailable, replicas)
}

func (c *Cluster) runDeployment(w *workload) {
	spec := &w.Deployment.Spec
	replicas := int(*spec.Replicas)
	switch {
	case w.SizedFor != replicas:
		c.rescale(w, replicas)
	case spec.Paused:
	case spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		c.recreate(w, replicas)
	default:
		c.roll(w, replicas)
	}
	for _, r := range w.Revisions {
		c.runReplicaSet(r)
	}
	if newest := w.newest(); w.totalReplicas() == newest.Replicas && count(newest.pods(), c.available) == replicas {
		w.Settled = newest.Hash
	}
}

func (w *workload) totalReplicas() int {
	total := 0
	for _, r := range w.Revisions {
		total += r.Replicas
	}
	return total
}

func (c *Cluster) resize(r *revision, replicas int) {
	if replicas == r.Replicas {
		return
	}
	direction := "up"
	if replicas < r.Replicas {
		direction = "down"
	}
	c.RecordEvent(r.owner.ref, "ScalingReplicaSet",
		fmt.Sprintf("Scaled %s replica set %s from %d to %d", direction, r.controllerName(), r.Replicas, replicas))
	r.Replicas, r.owner.Resized, c.pass.changed = replicas, c.now, true
}

// rescale follows a change of the replica count. In mid-rollout the ReplicaSets share it in proportion.
func (c *Cluster) rescale(w *workload, replicas int) {
	w.SizedFor, c.pass.changed = replicas, true
	live := slices.DeleteFunc(slices.Clone(w.Revisions), func(r *revision) bool { return r.Replicas == 0 })
	if len(live) == 0 {
		// Otherwise the strategy decides when the first pods may come.
		if w.Deployment.Spec.Paused {
			c.resize(w.newest(), replicas)
		}
		return
	}
	left, total := replicas, w.totalReplicas()
	if len(live) > 1 {
		surge, _ := rolloutBounds(w.Deployment)
		left += surge
	}
	for _, r := range live {
		size := (r.Replicas*left + total/2) / total
		left, total = left-size, total-r.Replicas
		c.resize(r, size)
	}
}

func (c *Cluster) recreate(w *workload, replicas int) {
	lingering := 0
	for _, r := range w.Revisions[:len(w.Revisions)-1] {
		c.resize(r, 0)
		lingering += count(r.pods(), (*pod).occupying)
	}
	if lingering == 0 {
		c.resize(w.newest(), replicas)
	}
}

// roll takes one step of a rolling update: up as far as maxSurge allows, or else
// down as far as maxUnavailable does.
func (c *Cluster) roll(w *workload, replicas int) {
	surge, unavailable := rolloutBounds(w.Deployment)
	newest, old, total := w.newest(), w.Revisions[:len(w.Revisions)-1], w.totalReplicas()
	if size := min(replicas, newest.Replicas+max(0, replicas+surge-total)); size != newest.Replicas {
		c.resize(newest, size)
		return
	}
	available := func(r *revision) int { return min(r.Replicas, count(r.pods(), c.available)) }
	// New pods that are not yet available cannot stand in for old ones.
	spare := total - (replicas - unavailable) - (newest.Replicas - available(newest))
	for _, r := range old {
		cut := max(0, min(spare, r.Replicas-available(r)))
		c.resize(r, r.Replicas-cut)
		spare -= cut
	}
	for _, r := range old {
		cut := max(0, min(spare, r.Replicas))
		c.resize(r, r.Replicas-cut)
		spare -= cut
	}
}

func (c *Cluster) runReplicaSet(r *revision) {
	switch missing := r.Replicas - count(r.pods(), (*pod).active); {
	case missing < 0:
		active := slices.DeleteFunc(slices.Clone(r.pods()), func(p *pod) bool { return !p.active() })
		c.shrink(r.owner, active, -missing)
	case missing > 0 && c.mayCreate(r.owner):
		for range missing {
			c.createPod(r, "")
		}
	}
}
