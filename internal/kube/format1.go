package kube

import (
	"encoding/json"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// Format1Node is a node as format 1 stored it, with its kubelet's ledger of GPUs.
type Format1Node struct {
	Node
	LeakedGPUs  int64          `json:"leaked_gpus"`
	GPUPodEnded object.Instant `json:"gpu_pod_ended"`
}

// format1Cluster is the one JSON value in which format 1 stored a whole cluster.
type format1Cluster struct {
	ID         string                          `json:"id"`
	Serial     int64                           `json:"serial"`
	Namespaces []*corev1.Namespace             `json:"namespaces"`
	Workloads  []format1Workload               `json:"workloads"`
	Budgets    []*policyv1.PodDisruptionBudget `json:"budgets"`
	Events     []state.Event                   `json:"events"`
}

type format1Workload struct {
	// Exactly one of these is set.
	Deployment  *appsv1.Deployment  `json:"deployment"`
	StatefulSet *appsv1.StatefulSet `json:"stateful_set"`
	DaemonSet   *appsv1.DaemonSet   `json:"daemon_set"`
	Job         *batchv1.Job        `json:"job"`
	Pod         *corev1.Pod         `json:"pod"`

	Revisions []struct {
		state.Revision
		Pods []*state.Pod `json:"pods"`
	} `json:"revisions"`
	Deleted  bool           `json:"deleted"`
	Settled  string         `json:"settled"`
	SizedFor int            `json:"sized_for"`
	Resized  object.Instant `json:"resized"`
	Failures state.Backoff  `json:"failures"`
	Churn    state.Backoff  `json:"churn"`
	Stuck    bool           `json:"stuck"`
}

// OpenFormat1 returns the cluster that format 1 stored at the given time, ready to be saved.
func OpenFormat1(stored []byte, nodes []*Format1Node, now time.Time) (*Cluster, error) {
	var old format1Cluster
	if err := json.Unmarshal(stored, &old); err != nil {
		return nil, err
	}
	c := Open(Header{ID: old.ID, Serial: old.Serial}, Environment{Now: now})
	// Nodes come first, since a new node ends the back-offs of the workloads that are there.
	for _, n := range nodes {
		c.store.SetNode(&n.Node)
		node := c.store.Node(n.Name)
		node.LeakedGPUs, node.GPUPodEnded = n.LeakedGPUs, n.GPUPodEnded
	}
	for _, ns := range old.Namespaces {
		c.store.PutObject(ns)
	}
	for _, budget := range old.Budgets {
		c.store.PutObject(budget)
	}
	for _, w := range old.Workloads {
		existing := w.convert()
		if existing.Object == nil || len(existing.Revisions) == 0 {
			return nil, errors.New("a workload has no object or no revision")
		}
		c.store.Restore(existing)
	}
	c.store.RestoreEvents(old.Events)
	// The cluster was stored at rest, so this changes no pod. It finds the deadlines, which format 1 did not store.
	c.Reconcile()
	return c, nil
}

func (w format1Workload) convert() state.ExistingWorkload {
	existing := state.ExistingWorkload{
		Deleted:       w.Deleted,
		Rollout:       state.Rollout{Settled: w.Settled, SizedFor: w.SizedFor, Resized: w.Resized},
		Failures:      w.Failures,
		Churn:         w.Churn,
		Unschedulable: w.Stuck,
	}
	switch {
	case w.Deployment != nil:
		existing.Object = w.Deployment
	case w.StatefulSet != nil:
		existing.Object = w.StatefulSet
	case w.DaemonSet != nil:
		existing.Object = w.DaemonSet
	case w.Job != nil:
		existing.Object = w.Job
	case w.Pod != nil:
		existing.Object = w.Pod
	}
	for _, r := range w.Revisions {
		existing.Revisions = append(existing.Revisions, &r.Revision)
		for _, p := range r.Pods {
			p.Revision = &r.Revision
			if p.Node == "" {
				p.Message = "" // why it does not fit, which is now worked out when read
			}
			existing.Pods = append(existing.Pods, p)
		}
	}
	return existing
}
