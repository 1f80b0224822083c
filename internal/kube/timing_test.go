package kube

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/kube/state"
)

func TestTimeUntilReady(t *testing.T) {
	with := func(container, pod string) string {
		return strings.Replace(app{name: "web", replicas: 1, pod: pod}.yaml(), "image: app,", "image: app, "+container+",", 1)
	}
	const sidecar = "initContainers: [{name: proxy, image: app, restartPolicy: Always, " +
		"startupProbe: {initialDelaySeconds: 20}}]"
	for name, c := range map[string]struct {
		manifest string
		want     time.Duration
	}{
		"nothing":         {app{name: "web", replicas: 1}.yaml(), 5 * time.Second},
		"readiness probe": {with("readinessProbe: {initialDelaySeconds: 90}", ""), 90 * time.Second},
		"liveness probe":  {with("livenessProbe: {initialDelaySeconds: 90}", ""), 5 * time.Second},
		"both probes count from the start": {
			with("startupProbe: {initialDelaySeconds: 60}, readinessProbe: {initialDelaySeconds: 40}", ""), time.Minute,
		},
		"a sidecar starts first": {with("readinessProbe: {initialDelaySeconds: 30}", sidecar), 50 * time.Second},
		"annotation":             {app{name: "web", replicas: 1, annotations: "crusoe-sim/start-time: 8m"}.yaml(), 8 * time.Minute},
		"short annotation": {
			app{name: "web", replicas: 1, annotations: "crusoe-sim/start-time: 2s"}.yaml(), 2 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testNode("a"))
			r.submit(c.manifest)
			r.advance(c.want - time.Second)
			equal(t, r.workload("web").ReadyPods(), 0)
			equal(t, r.Starting(), true)
			r.advance(time.Second)
			equal(t, r.workload("web").ReadyPods(), 1)
		})
	}
}

func TestImportedWorkloadStartsAsItsPodsDid(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{name: "web", replicas: 0}.yaml())
	r.workload("web").StartSeconds = 240
	r.scale("web", 1)
	r.start()
	equal(t, r.env.Now.Sub(epoch), 4*time.Minute)
}

func TestDeletedPodHoldsItsGPUForItsGracePeriod(t *testing.T) {
	for name, c := range map[string]struct {
		pod    string
		remove func(*Cluster, Ref) error
		want   time.Duration
	}{
		"default": {"", (*Cluster).Delete, 30 * time.Second},
		"its own": {"terminationGracePeriodSeconds: 600", (*Cluster).Evict, 10 * time.Minute},
		"the request's": {"", func(c *Cluster, ref Ref) error {
			return c.WithGracePeriod(ref, 100, (*Cluster).Evict)
		}, 100 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testNode("a", "nvidia.com/gpu=1"))
			r.env.PodStop = nil
			r.apply(app{name: "web", replicas: 1, resources: oneGPU, pod: c.pod}.yaml())
			r.do(c.remove(r.Cluster, r.first("web", (*state.Pod).Ready).Ref()))
			r.advance(c.want - time.Second)
			r.expect("web", "1 Pending, 1 Terminating@a")
			r.advance(time.Second)
			r.expect("web", "1 ContainerCreating@a")
		})
	}
}

func TestTerminatingPodGoesWithItsVM(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.env.PodStop = nil
	r.apply(app{name: "web", replicas: 1, pod: "terminationGracePeriodSeconds: 600"}.yaml())
	r.scale("web", 0)
	r.expect("web", "1 Terminating@a")
	r.destroy("a")
	r.expect("web", "")
}
