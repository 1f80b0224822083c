package kubeapi

import (
	"context"
	"encoding/json"
	"os"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"terraform-provider-crusoe/internal/kube"
)

// world is a Backend that, like the real one, loads the cluster for each transaction.
type world struct {
	mu     sync.Mutex
	stored []byte
	now    time.Time
	leaky  bool
}

type snapshot struct {
	Cluster *kube.Cluster
	Nodes   []*kube.Node
}

// newWorld has the nodes a and b, with four GPUs each.
func newWorld(t testing.TB) *world {
	w := &world{now: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	s := snapshot{Cluster: kube.NewCluster("test", w.now)}
	for _, name := range []string{"a", "b"} {
		s.Nodes = append(s.Nodes, &kube.Node{
			Name: name, UID: "uid-" + name, Created: w.now, Since: w.now, Version: "1.35.5", Ready: true, InternalIP: "172.27.0.1",
			Labels:      map[string]string{corev1.LabelHostname: name},
			Allocatable: corev1.ResourceList{"cpu": resource.MustParse("16"), "memory": resource.MustParse("64Gi"), "nvidia.com/gpu": resource.MustParse("4")},
		})
	}
	var err error
	w.stored, err = json.Marshal(s)
	must(t, err)
	return w
}

// busyWorld runs testdata/apps.yaml.
func busyWorld(t testing.TB) *world {
	text, err := os.ReadFile("testdata/apps.yaml")
	must(t, err)
	m, err := kube.ParseManifest(text)
	must(t, err)
	w := newWorld(t)
	must(t, w.Update(t.Context(), func(c *kube.Cluster) error { return c.Apply(m) }))
	w.advance(t)
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) View(_ context.Context, fn func(*kube.Cluster) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var s snapshot
	if err := json.Unmarshal(w.stored, &s); err != nil {
		return err
	}
	s.Cluster.Attach(kube.Environment{Now: w.now, Nodes: s.Nodes, PodStart: 5 * time.Second, LeakGPUs: func(*kube.Node) bool { return w.leaky }})
	return fn(s.Cluster)
}

func (w *world) Update(ctx context.Context, fn func(*kube.Cluster) error) error {
	return w.View(ctx, func(c *kube.Cluster) (err error) {
		if err = fn(c); err == nil {
			c.Reconcile()
			w.stored, err = json.Marshal(snapshot{c, c.Nodes()})
		}
		return err
	})
}

// advance passes long enough for pods to start.
func (w *world) advance(t testing.TB) {
	w.mu.Lock()
	w.now = w.now.Add(10 * time.Second)
	w.mu.Unlock()
	must(t, w.Update(t.Context(), func(*kube.Cluster) error { return nil }))
}

func (w *world) saved() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return string(w.stored)
}
