package kube

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"
)

func zoned() []*Node {
	return []*Node{testNode("a", "zone=x"), testNode("b", "zone=x"), testNode("c", "zone=y"), testNode("d")}
}

func TestPlacement(t *testing.T) {
	anchor := app{kind: KindPod, name: "anchor", pod: "nodeSelector: {kubernetes.io/hostname: b}", resources: oneCPU}
	nodeAffinity := func(field, terms string) string { return "affinity: {nodeAffinity: {" + field + ": " + terms + "}}" }
	const inY = "{matchExpressions: [{key: zone, operator: In, values: ['y']}]}"
	tests := map[string]struct {
		web         app
		want, unfit string
	}{
		"required node affinity": {
			web:  app{replicas: 2, pod: nodeAffinity(requiredField, "{nodeSelectorTerms: ["+inY+"]}")},
			want: "2 Running@c",
		},
		"preferred node affinity outweighs spreading": {
			web:  app{replicas: 3, pod: nodeAffinity(preferredField, "[{weight: 1, preference: "+inY+"}]")},
			want: "3 Running@c",
		},
		"required pod affinity keeps to the zone": {
			web:  app{replicas: 4, pod: requiring("podAffinity", "zone", "anchor")},
			want: "2 Running@a, 2 Running@b",
		},
		"the first of a group with affinity to itself may go anywhere": {
			web:  app{replicas: 3, pod: requiring("podAffinity", hostname, "web")},
			want: "3 Running@a",
		},
		"pod affinity to nobody": {
			web:   app{replicas: 1, pod: requiring("podAffinity", "zone", "nobody")},
			want:  "1 Pending",
			unfit: "4 node(s) didn't match pod affinity rules",
		},
		"anti-affinity by zone does not bind a node without one": {
			web:  app{replicas: 4, pod: requiring("podAntiAffinity", "zone", "web")},
			want: "1 Running@a, 1 Running@c, 2 Running@d",
		},
		"preferred pod affinity": {
			web:  app{replicas: 1, pod: preferring("podAffinity", hostname, "anchor")},
			want: "1 Running@b",
		},
		"preferred anti-affinity": {
			web:  app{replicas: 2, pod: preferring("podAntiAffinity", "zone", "anchor")},
			want: "1 Running@c, 1 Running@d",
		},
		"spread over zones leaves out a node without one": {
			web:  app{replicas: 4, pod: spreadOver("zone", "web", "")},
			want: "2 Running@a, 2 Running@c",
		},
		"too few domains allow only maxSkew in each": {
			web:   app{replicas: 3, pod: spreadOver("zone", "web", "minDomains: 3")},
			want:  "1 Pending, 1 Running@a, 1 Running@c",
			unfit: "1 " + refusedSpreadLabel + ", 3 " + refusedSpread,
		},
		"an init container counts alone": {
			web: app{
				replicas:  4,
				resources: "requests: {cpu: 8}",
				pod:       "initContainers: [{name: i, image: i, resources: {requests: {cpu: 16}}}]",
			},
			want:  "1 Pending, 1 Running@a, 1 Running@c, 1 Running@d",
			unfit: "4 Insufficient cpu",
		},
		"a sidecar adds to the containers": {
			web: app{
				replicas:  1,
				resources: "requests: {cpu: 8}",
				pod:       "initContainers: [{name: i, image: i, restartPolicy: Always, resources: {limits: {cpu: 9}}}]",
			},
			want:  "1 Pending",
			unfit: "4 Insufficient cpu",
		},
		"a node that gives no disk size has enough": {
			web:  app{replicas: 1, resources: "requests: {ephemeral-storage: 1Ti}"},
			want: "1 Running@a",
		},
		"scheduling gates": {
			web:  app{replicas: 1, pod: "schedulingGates: [{name: wait}]"},
			want: "1 SchedulingGated",
		},
		"nodeName bypasses the scheduler but not the kubelet": {
			web:  app{replicas: 2, resources: "requests: {cpu: 10}", pod: "nodeName: d"},
			want: "1 OutOfcpu@d, 1 Running@d",
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, zoned()...)
			r.apply(anchor.yaml())
			tt.web.name = "web"
			r.apply(tt.web.yaml())
			r.expect("web", tt.want)
			if tt.unfit != "" {
				r.expectUnfit("web", "0/4 nodes are available: "+tt.unfit+".")
			}
		})
	}
}

func TestHostPortsAreExclusive(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(
		strings.Replace(
			app{name: "web", replicas: 2}.yaml(),
			"image: app",
			"image: app, ports: [{containerPort: 80, hostPort: 80}]",
			1,
		),
	)
	r.expectUnfit("web", "0/1 nodes are available: 1 "+refusedPorts+".")
}

func TestAffinityStaysInItsNamespace(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(strings.Replace(app{kind: KindPod, name: "db"}.yaml(), "name: db", "name: db, namespace: other", 1))
	apart := requiring("podAntiAffinity", hostname, "db")
	r.apply(app{name: "near", replicas: 1, pod: apart}.yaml())
	r.apply(
		app{
			name:     "far",
			replicas: 1,
			pod:      strings.Replace(apart, "topologyKey", "namespaceSelector: {}, topologyKey", 1),
		}.yaml(),
	)
	r.expect("near", "1 Running@a")
	r.expect("far", "1 Pending")
}

func TestPendingIsLoggedOncePerWorkload(t *testing.T) {
	r := newRig(t)
	r.apply(app{name: "web", replicas: 3}.yaml())
	r.advance(time.Hour)
	equal(
		t,
		r.timeline,
		[]string{"FailedScheduling web: Deployment default/web has 3 Pending: no nodes available to schedule pods"},
	)
}

// BenchmarkPlace applies Deployments of ten pods a node, and reconciles until all are bound and running.
func BenchmarkPlace(b *testing.B) {
	shapes := []struct {
		name string
		// each is the size of a Deployment, or zero for a single one.
		each int
		pod  func(name string) string
	}{
		{"one-deployment", 0, func(string) string { return "" }},
		{"zone-spread", 0, func(name string) string { return spreadOver("zone", name, "") }},
		{"small-deployments", 10, func(name string) string { return requiring("podAntiAffinity", hostname, name) }},
	}
	for _, shape := range shapes {
		for _, size := range []int{500, 5000} {
			b.Run(fmt.Sprintf("%s/pods=%d/nodes=%d", shape.name, 10*size, size), func(b *testing.B) {
				var nodes []*Node
				for i := range size {
					nodes = append(nodes, testNode(fmt.Sprint("node-", i), "nvidia.com/gpu=10", fmt.Sprint("zone=z", i%2)))
				}
				var documents []string
				each := cmp.Or(shape.each, 10*size)
				for i := range 10 * size / each {
					name := fmt.Sprint("app-", i)
					documents = append(
						documents,
						app{name: name, replicas: each, resources: oneCPU + ", " + oneGPU, pod: shape.pod(name)}.yaml(),
					)
				}
				m, err := ParseManifest([]byte(strings.Join(documents, "\n---\n")))
				if err != nil {
					b.Fatal(err)
				}
				b.ReportAllocs()
				for b.Loop() {
					c := NewCluster("bench", epoch)
					c.SetNodes(nodes)
					if err := c.Apply(m); err != nil {
						b.Fatal(err)
					}
					c.Reconcile()
					if last := c.Summaries()[0]; len(c.Unschedulable()) > 0 || last.Ready != each {
						b.Fatalf("pods were not placed: %+v", last)
					}
				}
			})
		}
	}
}
