package state

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// StartTimes returns how long after its admission one of r's pods is Running, and how long until it is Ready.
func (s *Store) StartTimes(r *Revision) (running, ready time.Duration) {
	info := r.Info()
	if info.StartTime != nil {
		ready = *info.StartTime
	} else {
		observed := time.Duration(r.Workload.StartSeconds) * time.Second
		ready = max(cmp.Or(observed, s.Env.PodStart), info.probeDelay())
	}
	return min(s.Env.PodStart, ready), ready
}

// probeDelay is how long the probes keep a running pod from being Ready. Containers start together, but only
// once each sidecar in turn has passed its startup probe.
func (info *PodInfo) probeDelay() time.Duration {
	delay := func(probe *corev1.Probe) time.Duration {
		return time.Duration(ptr.Deref(probe, corev1.Probe{}).InitialDelaySeconds) * time.Second
	}
	var started, ready time.Duration
	for _, c := range info.Spec.InitContainers {
		if isSidecar(c) {
			ready = max(ready, started+delay(c.ReadinessProbe))
			started += delay(c.StartupProbe)
		}
	}
	for _, c := range info.Spec.Containers {
		ready = max(ready, started+delay(c.StartupProbe), started+delay(c.ReadinessProbe))
	}
	return ready
}

func isSidecar(initContainer corev1.Container) bool {
	return ptr.Deref(initContainer.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// GracePeriod is how long the pod's containers are given to stop.
func (info *PodInfo) GracePeriod() time.Duration {
	return GraceOf(ptr.Deref(info.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds))
}

// GraceOf converts a grace period in seconds. As in Kubernetes, a negative one is a second.
func GraceOf(seconds int64) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	if seconds < 0 {
		return time.Second
	}
	return time.Duration(min(seconds, century)) * time.Second
}

// stopTime is how long a deleted pod takes to go. Containers use their whole grace period, if they have started.
func (s *Store) stopTime(p *Pod) time.Duration {
	switch {
	case s.Env.PodStop != nil:
		return *s.Env.PodStop
	case !p.Started(), s.Env.NoDefaultGrace && p.Info().Spec.TerminationGracePeriodSeconds == nil:
		return 0
	}
	return p.Info().GracePeriod()
}

// SetGracePeriod replaces the grace period of a pod that has just been deleted, or shortens that of one deleted before.
func (s *Store) SetGracePeriod(p *Pod, grace time.Duration, justDeleted bool) {
	if stops := s.Now.Add(grace); p.Terminating() && !p.removed && (stops < p.Stops || justDeleted && p.Started()) {
		s.UpdatePod(p, func() { p.Stops = stops })
	}
}
