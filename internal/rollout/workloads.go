package rollout

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"terraform-provider-crusoe/internal/client"
)

// workloadKinds are the controllers that are known to replace an evicted pod, and to lose no work by it.
var workloadKinds = map[string]struct{ apiVersion, prefix, resource string }{
	"Deployment":            {"apps/v1", "/apis", "deployments"},
	"ReplicaSet":            {"apps/v1", "/apis", "replicasets"},
	"StatefulSet":           {"apps/v1", "/apis", "statefulsets"},
	"ReplicationController": {"v1", "/api", "replicationcontrollers"},
}

// workloadRef names an object of one of the workloadKinds.
type workloadRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (w workloadRef) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

func (w workloadRef) path() string {
	kind := workloadKinds[w.Kind]
	return path.Join(kind.prefix, kind.apiVersion, "namespaces", w.Namespace, kind.resource, w.Name)
}

// workload is one that has lost Ready pods to a drain, and does not have as many again.
type workload struct {
	workloadRef
	// ReadyBefore is how many pods were Ready before the first eviction.
	ReadyBefore int `json:"readyBefore"`
	// checked is set if it has been read since the last wait, and ready is what was read.
	checked bool
	ready   int
}

// replicas is what all the workloadKinds report.
type replicas struct {
	Spec struct {
		Wanted int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Existing int `json:"replicas"`
		Ready    int `json:"readyReplicas"`
	} `json:"status"`
}

// readReplicas reads a workload that has been deleted as one that wants no pods.
func (r *run) readReplicas(ctx context.Context, w workloadRef) (replicas, error) {
	var status replicas
	if err := r.kubernetes.Get(ctx, w.path(), &status); err != nil && !apierrors.IsNotFound(err) {
		return status, fmt.Errorf("reading %s: %w", w, err)
	}
	return status, nil
}

// recordWorkloads stores how many Ready pods the workloads of some pods have, before any of those pods is ended.
func (r *run) recordWorkloads(ctx context.Context, pods []pod) error {
	before := len(r.record.Evicted)
	if err := r.addWorkloads(ctx, pods); err != nil {
		return err
	}
	if len(r.record.Evicted) == before {
		return r.lock.renewIfDue(ctx, r.record)
	}
	return r.lock.save(ctx, r.record)
}

func (r *run) addWorkloads(ctx context.Context, pods []pod) error {
	recorded := map[workloadRef]bool{{}: true} // a pod of no workload has nothing to come back in
	for _, w := range r.record.Evicted {
		recorded[w.workloadRef] = true
	}
	for _, p := range pods {
		if !p.ready || recorded[p.workload] {
			continue
		}
		status, err := r.readReplicas(ctx, p.workload)
		if err != nil {
			return err
		}
		recorded[p.workload] = true
		r.record.Evicted = append(r.record.Evicted, &workload{workloadRef: p.workload, ReadyBefore: status.Status.Ready})
	}
	return nil
}

// checkWorkloads drops from the record the workloads that are as Ready as they were, or as they can get.
func (r *run) checkWorkloads(ctx context.Context) error {
	var unsettled []*workload
	var unschedulable map[string]int
	for _, w := range r.record.Evicted {
		status, err := r.readReplicas(ctx, w.workloadRef)
		if err != nil {
			return err
		}
		w.checked, w.ready = true, status.Status.Ready
		wanted := min(w.ReadyBefore, status.Spec.Wanted)
		excusable := r.excusable(w, wanted)
		if w.ready < wanted && excusable > 0 && unschedulable == nil {
			if unschedulable, err = r.countUnschedulable(ctx); err != nil {
				return err
			}
		}
		// A StatefulSet creates no further pod while one is Pending, so those that do not exist are excused with it.
		excused := unschedulable[w.String()]
		if excused > 0 {
			excused += max(0, wanted-status.Status.Existing)
		}
		if w.ready+min(excused, excusable) < wanted {
			unsettled = append(unsettled, w)
		}
	}
	r.record.Evicted = unsettled
	return nil
}

// excusable is how many of a workload's pods are not waited for if they fit nowhere. A roll brings the room that it
// takes, so there it is only as many as fitted nowhere before.
func (r *run) excusable(w *workload, wanted int) int {
	switch {
	case r.goal != goalRoll:
		return wanted
	case r.record.Roll == nil:
		return 0
	}
	return r.record.Roll.Unschedulable[w.String()]
}

// countUnschedulable counts, by workload, the pods that the scheduler has found no node for.
func (r *run) countUnschedulable(ctx context.Context) (map[string]int, error) {
	pods, err := client.ListKubernetes[*podObject](ctx, r.kubernetes, podsPath, "spec.nodeName=")
	if err != nil {
		return nil, fmt.Errorf("listing Pending pods: %w", err)
	}
	pods = slices.DeleteFunc(pods, func(p *podObject) bool {
		return p.condition(corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable || p.workload() == workloadRef{}
	})
	counts := map[string]int{}
	for _, p := range pods {
		if name := p.workload().String(); counts[name] > 0 || len(counts) < maxRecordedWorkloads {
			counts[name]++
		}
	}
	return counts, nil
}
