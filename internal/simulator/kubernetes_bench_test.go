package simulator_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/api"
)

// measure returns the median time of some work on a world. Each run opens a copy of the world's
// file, as a new process would, and includes storing the result.
func measure(b *testing.B, start wire, work, check func(wire)) time.Duration {
	var times []time.Duration
	for range 5 {
		w := newWire(b)
		w.must(start.Save(b.Context(), w.Dir()))
		runtime.GC()
		began := time.Now()
		work(w)
		times = append(times, time.Since(began))
		check(w)
		w.must(w.Close())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func reportTime(b *testing.B, name string, d time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(d.Seconds()*1000, name+"-ms")
}

// reportGrowth runs a measurement at one size and at ten times that.
func reportGrowth(b *testing.B, size int, at func(size int) time.Duration) {
	small, large := at(size), at(10*size)
	reportTime(b, fmt.Sprint(size), small)
	reportTime(b, fmt.Sprint(10*size), large)
	b.ReportMetric(float64(large)/float64(small), "ratio")
}

func BenchmarkRollOnePodAtATime(b *testing.B) {
	reportGrowth(b, 500, func(pods int) time.Duration {
		w := newFleet(b, pods/10)
		web := acctest.Deployment{Name: "web", Replicas: pods, Spec: acctest.OneAtATime}
		w.apply(web.YAML())
		old := map[string]bool{}
		for _, p := range w.pods() {
			old[p.Name] = true
		}
		return measure(b, w, func(w wire) {
			w.event(`"kind":"rollout_restart","workload":"web"`)
			w.settle()
		}, func(w wire) {
			w.expectPods(pods, func(p api.PodStatus) bool { return p.Status == "Running" && !old[p.Name] })
		})
	})
}

// Each Job takes a whole node, and there are two. The time includes reading the manifest.
func BenchmarkQueuedJobs(b *testing.B) {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: job-%d}, spec: {template: {
  metadata: {annotations: {crusoe-sim/run-for: %ds}},
  spec: {restartPolicy: Never, containers: [{name: c, image: i, resources: {limits: {nvidia.com/gpu: 8}}}]}}}}
---
`
	reportGrowth(b, 100, func(jobs int) time.Duration {
		var manifest strings.Builder
		for i := range jobs {
			fmt.Fprintf(&manifest, job, i, 600+i%7)
		}
		return measure(b, newFleet(b, 2), func(w wire) {
			w.apply(manifest.String())
			w.settle()
		}, func(w wire) { w.expectPods(jobs, withStatus("Completed")) })
	})
}

// Every GPU is taken, and an urgent pod preempts one on each node. As many pods of the lowest priority wait.
func BenchmarkPreemption(b *testing.B) {
	const class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: top}, value: 1000}\n---\n"
	reportGrowth(b, 100, func(nodes int) time.Duration {
		w := newFleet(b, nodes)
		w.apply(acctest.Deployment{Name: "batch", Replicas: 9 * nodes, GPUs: 1}.YAML())
		urgent := acctest.Deployment{Name: "urgent", Replicas: nodes, GPUs: 1}.YAML()
		urgent = strings.Replace(urgent, "containers:", "priorityClassName: top, containers:", 1)
		return measure(b, w, func(w wire) { w.apply(class + urgent) }, func(w wire) {
			w.expectPods(nodes, func(p api.PodStatus) bool { return p.Owner == "urgent" && p.Status == "Running" })
		})
	})
}

func BenchmarkAdvance30DaysWithAnAutoscalerShortOfCapacity(b *testing.B) {
	const nodes, waiting = 100, 500
	w := newWire(b)
	w.ok("PUT", "/v1/sim/limit", fmt.Sprintf(`{"kind":"capacity","type":"a100.8x","nodes":%d}`, nodes))
	w.create(pools, fmt.Sprintf(`{"name":"gpu","cluster_id":%q,"product_name":"a100.8x","count":%d,
		"autoscaling_config":{"enabled":true,"min_node_size":0,"max_node_size":500}}`, foreign, nodes))
	w.apply(acctest.Deployment{Name: "web", Replicas: 8*nodes + waiting, GPUs: 1}.YAML())
	reportTime(b, "advance", measure(b, w, func(w wire) { w.event(`"kind":"advance","advance":"30d"`) }, func(w wire) {
		w.expectPods(waiting, withStatus("Pending"))
		// It backs off for 30 minutes at most.
		if n := strings.Count(w.ok("GET", "/v1/sim/events?kind=ScaleUpFailed", ""), "backing off"); n < 30*48 {
			w.Fatalf("the autoscaler backed off %d times", n)
		}
	}))
}

// BenchmarkAmong50000Pods has budgets that let one pod of a Deployment go at a time.
func BenchmarkAmong50000Pods(b *testing.B) {
	const pods = 50_000
	for _, shape := range []struct{ nodes, deployments int }{{5000, 1}, {5000, 5000}, {500, 1}} {
		b.Run(fmt.Sprintf("nodes=%d/deployments=%d", shape.nodes, shape.deployments), func(b *testing.B) {
			w := newFleet(b, shape.nodes)
			w.apply(acctest.Deployments(shape.deployments, acctest.Deployment{Replicas: pods / shape.deployments, Budget: true}))
			node := w.pods()[0].Node
			reportTime(b, "drain", measure(b, w, func(w wire) {
				w.event(`"kind":"drain","node":"` + node + `"`)
				w.settle()
			}, func(w wire) {
				w.expectPods(pods, func(p api.PodStatus) bool { return p.Status == "Running" && p.Node != node })
			}))
			reportTime(b, "status", measure(b, w, func(w wire) { w.ok("GET", statusPath, "") }, func(wire) {}))
		})
	}
}
