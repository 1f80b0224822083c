package rollout

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"terraform-provider-crusoe/internal/client"
)

const (
	podsPath = "/api/v1/pods"

	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// podObject is as much of a Pod as a drain reads. The spec, which is most of a pod, is not decoded.
type podObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Phase      corev1.PodPhase       `json:"phase"`
		Conditions []corev1.PodCondition `json:"conditions"`
	} `json:"status"`
}

func (p *podObject) condition(kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range p.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// staysWithNode reports whether a drain passes the pod over: it has finished, or it belongs to its node.
func (p *podObject) staysWithNode() bool {
	_, isMirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(p)
	finished := p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
	return finished || isMirror || owner != nil && owner.Kind == "DaemonSet"
}

// workload returns the workload that will replace the pod with a like one. It is zero for any other pod.
func (p *podObject) workload() workloadRef {
	owner := metav1.GetControllerOfNoCopy(p)
	if owner == nil {
		return workloadRef{}
	}
	ref := workloadRef{Kind: owner.Kind, Namespace: p.Namespace, Name: owner.Name}
	if owner.APIVersion != workloadKinds[owner.Kind].apiVersion {
		return workloadRef{}
	}
	// A Deployment names each of its ReplicaSets after itself and the hash in its pods' labels.
	hash := p.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	if name, ok := strings.CutSuffix(owner.Name, "-"+hash); ok && hash != "" && owner.Kind == "ReplicaSet" {
		ref.Kind, ref.Name = "Deployment", name
	}
	return ref
}

// whyNotMovable says what makes the pod work that an eviction would lose, or is "".
func (p *podObject) whyNotMovable() string {
	owner := metav1.GetControllerOfNoCopy(p)
	switch {
	case strings.EqualFold(p.Annotations[safeToEvict], "false"):
		return "marked safe-to-evict=false"
	case strings.EqualFold(p.Annotations[doNotDisrupt], "true"):
		return "marked do-not-disrupt"
	case owner == nil:
		return "it has no controller"
	case p.workload() == workloadRef{}:
		return fmt.Sprintf("of %s %s", owner.Kind, owner.Name)
	}
	return ""
}

// pod is a pod that has to leave its node before the VM can go.
type pod struct {
	namespace, name    string
	uid                types.UID
	labels             map[string]string
	workload           workloadRef
	whyNotMovable      string
	ready, terminating bool
}

func (p pod) String() string { return p.namespace + "/" + p.name }
func (p pod) path() string   { return "/api/v1/namespaces/" + p.namespace + "/pods/" + p.name }

// isWork reports whether the pod is waited for, and isEvictable whether it is asked to leave.
func (p pod) isWork() bool      { return p.whyNotMovable != "" && !p.terminating }
func (p pod) isEvictable() bool { return p.whyNotMovable == "" && !p.terminating }

func (r *run) listPods(ctx context.Context, m *machine) ([]pod, error) {
	if m.node == nil {
		return nil, nil
	}
	objects, err := client.ListKubernetes[*podObject](ctx, r.kubernetes, podsPath, "spec.nodeName="+m.node.Name)
	if err != nil {
		return nil, fmt.Errorf("listing the pods of node %s: %w", m.name(), err)
	}
	var pods []pod
	for _, p := range objects {
		terminating := p.DeletionTimestamp != nil
		if p.staysWithNode() || terminating && !m.ready { // no kubelet is there to say that it has ended
			continue
		}
		pods = append(pods, pod{
			namespace:     p.Namespace,
			name:          p.Name,
			uid:           p.UID,
			labels:        p.Labels,
			workload:      p.workload(),
			whyNotMovable: p.whyNotMovable(),
			ready:         p.condition(corev1.PodReady).Status == corev1.ConditionTrue,
			terminating:   terminating,
		})
	}
	return pods, nil
}

func (r *run) inspect(ctx context.Context, machines []*machine) error {
	for _, m := range machines {
		if busy, err := r.isStillBusy(ctx, m); err != nil {
			return err
		} else if busy {
			m.inspected, m.inspectedAt = true, r.elapsed
			continue
		}
		if m.draining() { // it may have joined, failed or been uncordoned
			if err := r.readNode(ctx, m); err != nil {
				return err
			}
		}
		pods, err := r.listPods(ctx, m)
		if err != nil {
			return err
		}
		if m.draining() {
			pods = m.drain.withoutReturned(pods)
		}
		m.pods, m.inspected, m.inspectedAt = pods, true, r.elapsed
		if m.drained() {
			r.progressAt = r.elapsed
		}
	}
	return nil
}

// isStillBusy reads one pod of the work that a node was last seen with. While that runs, nothing else about the node
// matters, and a wait for a long Job does not list all its pods again and again.
func (r *run) isStillBusy(ctx context.Context, m *machine) (bool, error) {
	i := slices.IndexFunc(m.pods, pod.isWork)
	if i < 0 {
		return false, nil
	}
	var p podObject
	if err := r.kubernetes.Get(ctx, m.pods[i].path(), &p); err != nil && !apierrors.IsNotFound(err) {
		return false, fmt.Errorf("reading pod %s: %w", m.pods[i], err)
	}
	return p.UID == m.pods[i].uid && p.DeletionTimestamp == nil && !p.staysWithNode() && p.whyNotMovable() != "", nil
}

// withoutReturned drops the replacements of evicted pods that have come back to the node, as one does that tolerates
// the cordon. Chasing them would never end, and kubectl does not either.
func (d *drainState) withoutReturned(pods []pod) []pod {
	if !d.evicting {
		d.firstSeen = map[types.UID]bool{}
		for _, p := range pods {
			d.firstSeen[p.uid] = true
		}
	}
	return slices.DeleteFunc(pods, func(p pod) bool { return !d.firstSeen[p.uid] && d.movedFrom[p.workload] })
}
