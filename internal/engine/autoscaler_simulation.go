package engine

import "terraform-provider-crusoe/internal/kube"

// simulation has what a scan worked out about where pods would go. A pool that is short of capacity
// is scanned at the end of every back-off, for ever, and between those scans nothing changes.
type simulation struct {
	objects    *kube.Cluster
	generation int

	pending  []kube.Ref
	upcoming []*kube.Node
	// left are the pending pods that no upcoming node would take.
	left     []kube.Ref
	packings map[packingKey]kube.Packing
	// removable is nil until it is known.
	removable *[]removal
}

type packingKey struct {
	poolID string
	limit  int
	// labels tells apart the templates that a fault can give one pool.
	labels int
}

// simulation returns the last one, unless a pod, a workload or a pool has changed since.
func (k *kubernetes) simulation() *simulation {
	if s := k.simulated; s != nil && s.generation == k.Objects.Generation() {
		return s
	}
	s := &simulation{
		objects:    k.Objects,
		generation: k.Objects.Generation(),
		pending:    k.Objects.Unschedulable(),
		upcoming:   upcomingNodes(k.pools),
		packings:   map[packingKey]kube.Packing{},
	}
	if len(s.pending) > 0 {
		s.left = k.Objects.Pack(s.pending, s.upcoming, nil, 0).Left
	}
	k.simulated = s
	return s
}

// pack says what at most limit new nodes of a pool would do for the pending pods.
func (s *simulation) pack(p *pool, template *kube.Node, limit int) kube.Packing {
	key := packingKey{p.ID, limit, len(template.Labels)}
	packing, known := s.packings[key]
	if !known {
		packing = s.objects.Pack(s.pending, s.upcoming, template, limit)
		s.packings[key] = packing
	}
	return packing
}

// upcomingNodes are those that pending pods can count on: nodes that are joining, or do not offer their GPUs yet.
// A pool whose VMs fail to join has none.
func upcomingNodes(pools []*pool) []*kube.Node {
	var nodes []*kube.Node
	for _, p := range pools {
		for _, v := range p.VMs {
			awaitsGPUs := v.ready() && v.Registered && v.Node.GPUsPending
			if !p.Deleting && (v.joining() && p.JoinFailed.IsZero() || awaitsGPUs) {
				nodes = append(nodes, v.Node)
			}
		}
	}
	return nodes
}
