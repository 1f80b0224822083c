//go:build linux

package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
)

// newLargeCluster has the cluster demo, with so many nodes in pools of at most 500, and the manifest applied.
func newLargeCluster(b *testing.B, nodes int, manifest string) *workdir {
	if why := missing("kubectl"); why != "" {
		b.Skip(why)
	}
	w := newWorkdir(b)
	w.run("crusoe kubernetes clusters create --name demo --location us-east1-a --cluster-version 1.35")
	for i := 0; nodes > 0; i, nodes = i+1, nodes-500 {
		w.run(fmt.Sprintf("crusoe kubernetes nodepools create --cluster-name demo --type a100.8x --name gpu-%d --count %d",
			i, min(nodes, 500)))
	}
	if manifest != "" {
		w.write("running.yaml", manifest)
		w.run("crusoe sim workload apply -f running.yaml --cluster-name demo")
	}
	w.run("crusoe sim exec -- crusoe kubernetes clusters get-credentials demo")
	b.ReportMetric(0, "ns/op")
	return w
}

func BenchmarkKubectlApply300Deployments(b *testing.B) {
	var applies timings
	for range 3 {
		w := newLargeCluster(b, 500, "")
		w.write("apps.yaml", acctest.Deployments(300, acctest.Deployment{Replicas: 10}))
		applies.of(w, "crusoe sim exec -- kubectl apply -f apps.yaml")
		w.run("crusoe sim exec -- kubectl get deployment app-299", "10/10")
	}
	b.ReportMetric(applies.medianMs(), "apply-ms")
}

func BenchmarkKubectlAmong50000Pods(b *testing.B) {
	w := newLargeCluster(b, 5000, acctest.Deployments(500, acctest.Deployment{Replicas: 100}))
	nodes := regexp.MustCompile(`np-\S+`).FindAllString(w.run("crusoe sim exec -- kubectl get pods -l app=app-0 -o wide"), 5)

	b.Run("drain", func(b *testing.B) {
		var drains timings
		for _, node := range nodes {
			drains.of(w, "crusoe sim exec -- kubectl drain "+node)
			w.run("crusoe sim exec -- kubectl get pods --field-selector spec.nodeName="+node, "No resources found")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(drains.medianMs(), "drain-ms")
	})

	// The script's parent is the server. Fields 14 and 15 of its stat are the hundredths of a second that it has run.
	b.Run("idle-watch", func(b *testing.B) {
		const seconds = 10
		w.write("watch.sh", fmt.Sprintf(`kubectl get pods -w >pods.txt &
			until [ "$(wc -l <pods.txt)" -gt 50000 ]; do sleep 1; done
			sleep 20
			cut -d' ' -f14,15 /proc/$PPID/stat >ticks.txt
			sleep %d
			cut -d' ' -f14,15 /proc/$PPID/stat >>ticks.txt
			kill $!`, seconds))
		w.run("crusoe sim exec -- sh watch.sh")
		text, err := os.ReadFile(w.dir + "/ticks.txt")
		acctest.Must(b, err)
		used := 0
		for i, field := range strings.Fields(string(text)) {
			ticks, err := strconv.Atoi(field)
			acctest.Must(b, err)
			if i < 2 {
				ticks = -ticks
			}
			used += ticks
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(used)/seconds, "%-of-a-core")
	})
}

func BenchmarkClusterDataSourceWith50000Pods(b *testing.B) {
	for _, nodes := range []int{500, 5000} {
		b.Run(fmt.Sprint("nodes=", nodes), func(b *testing.B) {
			w := newLargeCluster(b, nodes, acctest.Deployments(500, acctest.Deployment{Replicas: 100}))
			id := w.world().Pools()[0].ClusterID
			w.write("main.tf", requirement+`data "crusoe_sim_cluster" "demo" { cluster_id = "`+id+`" }`)
			var plans timings
			var peak int64
			for range 3 {
				peak = max(peak, plans.of(w, "terraform plan"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(plans.medianMs(), "plan-ms")
			b.ReportMetric(float64(peak)/1024, "peak-MiB")
		})
	}
}
