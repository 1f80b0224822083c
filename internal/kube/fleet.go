package kube

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// defaultMaxPods is the kubelet's default, for a node that does not say.
const defaultMaxPods = 110

// fleet indexes the attached nodes.
type fleet struct {
	hosts  []*host // in order of name
	byName map[string]*host
}

// host is a node with its allocatable resources in a form that is cheap to compare.
type host struct {
	*Node
	capacity amounts
	object   *corev1.Node
}

func newHost(n *Node) *host {
	h := &host{Node: n, capacity: amountsOf(n.Allocatable)}
	if _, given := n.Allocatable[corev1.ResourcePods]; !given {
		h.capacity.pods = defaultMaxPods
	}
	return h
}

// view is as much of the Node object as node affinity reads.
func (h *host) view() *corev1.Node {
	if h.object == nil {
		h.object = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name}}
	}
	h.object.Labels = h.Labels
	return h.object
}

func (c *Cluster) nodes() *fleet {
	if c.fleet == nil {
		c.fleet = &fleet{byName: make(map[string]*host, len(c.env.Nodes))}
		for _, n := range c.env.Nodes {
			h := newHost(n)
			c.fleet.hosts = append(c.fleet.hosts, h)
			c.fleet.byName[n.Name] = h
		}
		slices.SortFunc(c.fleet.hosts, func(a, b *host) int { return cmp.Compare(a.Name, b.Name) })
	}
	return c.fleet
}

// host returns nil if there is no such Node.
func (c *Cluster) host(name string) *host { return c.nodes().byName[name] }

// Nodes returns the nodes that were attached, less any deleted since.
func (c *Cluster) Nodes() []*Node { return c.env.Nodes }

// DeleteNode deletes a Node object. Its pods stay listed until they are garbage-collected.
func (c *Cluster) DeleteNode(name string) error {
	if c.host(name) == nil {
		return Ref{Kind: KindNode, Name: name}.notFound()
	}
	c.env.Nodes = slices.DeleteFunc(slices.Clone(c.env.Nodes), func(n *Node) bool { return n.Name == name })
	c.fleet = nil
	return nil
}

// updateNode takes a Node object's labels, annotations, taints and cordon.
func (c *Cluster) updateNode(obj *corev1.Node) error {
	h := c.host(obj.Name)
	if errs := validateNode(obj); len(errs) > 0 {
		return apierrors.NewInvalid(KindNamed(KindNode).GroupKind(), obj.Name, errs)
	}
	h.Labels, h.Annotations = obj.Labels, obj.Annotations
	if h.Labels == nil {
		h.Labels = map[string]string{}
	}
	// The node controller would put back at once the taints that follow from the node's condition.
	derived := func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable && !h.Ready }
	h.Taints = slices.DeleteFunc(h.Taints, func(old corev1.Taint) bool {
		return !derived(old) && !slices.ContainsFunc(obj.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&old) })
	})
	for _, taint := range obj.Spec.Taints {
		h.AddTaint(taint, c.Now())
	}
	h.Cordon(obj.Spec.Unschedulable, c.Now())
	return nil
}
