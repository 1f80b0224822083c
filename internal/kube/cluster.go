// Package kube models what Kubernetes does with pods as nodes come and go: the
// scheduler, the workload controllers, disruption budgets and the kubelet.
//
// The same calls always give the same cluster. To keep that true the package
// reads no clock, does no I/O, starts no goroutines and never lets map order
// reach a result. Pending work is stored as deadlines, because a Cluster is saved
// as JSON and reloaded between any two calls. Neither that, nor a Reconcile when
// nothing is due, changes anything.
//
// Errors about Kubernetes objects are apimachinery StatusErrors.
package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster is everything in a Kubernetes cluster except its nodes, which Attach supplies.
type Cluster struct {
	state state

	env Environment
	now instant

	// These index state, and are rebuilt when it is loaded.
	byRef  map[Ref]*workload // deleted workloads are left out
	byName map[podName]*pod
	byNode map[string][]*pod // each in order of Serial

	// These are built on first use, and are nil until then.
	fleet  *fleet
	labels *labelIndex

	pass pass
}

// state is the stored form of a Cluster. Every list is in order of creation.
type state struct {
	ID string `json:"id"`
	// Serial counts the objects ever made. UIDs and pod names derive from it.
	Serial     int64                           `json:"serial"`
	Namespaces []*corev1.Namespace             `json:"namespaces"`
	Workloads  []*workload                     `json:"workloads,omitempty"`
	Budgets    []*policyv1.PodDisruptionBudget `json:"budgets,omitempty"`
	Events     []event                         `json:"events,omitempty"`
	// Scene is a digest of the nodes, kept while some workload is backing off.
	Scene string `json:"scene,omitempty"`
}

// Environment is what surrounds a Cluster.
type Environment struct {
	Now time.Time
	// Nodes may be in any order. The cluster changes them in place.
	Nodes []*Node
	// PodStart is how long a bound pod takes to be Running and Ready.
	PodStart time.Duration
	// PodStop is how long a deleted pod takes to go from a Ready node.
	PodStop time.Duration
	// LeakGPUs, if set, is asked at the moment a leak could happen whether it does.
	LeakGPUs func(*Node) bool
	// Log, if set, is told of what a user would want on a timeline.
	Log func(reason, subject, message string)
}

var systemNamespaces = []string{metav1.NamespaceDefault, corev1.NamespaceNodeLease, metav1.NamespacePublic, metav1.NamespaceSystem}

// NewCluster returns a cluster with only the system namespaces. The id seeds UIDs and pod names.
func NewCluster(id string, now time.Time) *Cluster {
	c := &Cluster{state: state{ID: id}}
	c.buildIndexes()
	c.Attach(Environment{Now: now})
	for _, name := range systemNamespaces {
		c.ensureNamespace(name)
	}
	return c
}

// Attach gives the cluster its surroundings. Call it after loading, and again
// whenever the time or the nodes may have changed.
func (c *Cluster) Attach(env Environment) {
	c.env, c.now, c.fleet = env, instant(env.Now.Unix()), nil
}

// Now returns the time that was attached.
func (c *Cluster) Now() time.Time { return c.now.time() }

// Idle reports whether there are no workloads and no pods, so that Reconcile has nothing to do.
func (c *Cluster) Idle() bool { return len(c.state.Workloads) == 0 }

// MarshalJSON returns the stored form.
func (c *Cluster) MarshalJSON() ([]byte, error) {
	for r := range c.revisions() {
		r.pods()
	}
	return json.Marshal(&c.state)
}

// UnmarshalJSON loads the stored form. Attach must follow.
func (c *Cluster) UnmarshalJSON(data []byte) error {
	*c = Cluster{}
	if err := json.Unmarshal(data, &c.state); err != nil {
		return err
	}
	c.buildIndexes()
	return nil
}

func (c *Cluster) buildIndexes() {
	c.byRef, c.byName, c.byNode = map[Ref]*workload{}, map[podName]*pod{}, map[string][]*pod{}
	for _, w := range c.state.Workloads {
		w.ref = RefOf(w.object())
		if !w.Deleted {
			c.byRef[w.ref] = w
		}
		for _, r := range w.Revisions {
			r.owner = w
			for _, p := range r.Pods {
				p.rev = r
				c.byName[p.key()] = p
				if p.Node != "" {
					c.byNode[p.Node] = append(c.byNode[p.Node], p)
				}
			}
		}
	}
	for _, pods := range c.byNode {
		slices.SortFunc(pods, oldestFirst)
	}
}

func oldestFirst(a, b *pod) int { return cmp.Compare(a.Serial, b.Serial) }

func (c *Cluster) nextSerial() int64 {
	c.state.Serial++
	return c.state.Serial
}

func (c *Cluster) uid(serial int64) types.UID {
	return types.UID(uuid.NewSHA1(uuid.Nil, fmt.Appendf(nil, "%s/%d", c.state.ID, serial)).String())
}

func (c *Cluster) log(reason, subject, format string, args ...any) {
	if c.env.Log != nil {
		c.env.Log(reason, subject, fmt.Sprintf(format, args...))
	}
}

// instant is a time in Unix seconds. Zero means never.
type instant int64

// add rounds up, so that no wait is shortened to nothing.
func (t instant) add(d time.Duration) instant { return t + instant((d+time.Second-1)/time.Second) }

func (t instant) time() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return time.Unix(int64(t), 0).UTC()
}

func (t instant) meta() metav1.Time { return metav1.NewTime(t.time()) }
