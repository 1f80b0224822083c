package kube

import (
	"encoding/json"
	"hash/fnv"
	"iter"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// workload is an object that has pods, with what its controller remembers.
type workload struct {
	// Exactly one of these is set. Only a Job's status is stored; the others' are worked out when read.
	Deployment  *appsv1.Deployment  `json:"deployment,omitempty"`
	StatefulSet *appsv1.StatefulSet `json:"stateful_set,omitempty"`
	DaemonSet   *appsv1.DaemonSet   `json:"daemon_set,omitempty"`
	Job         *batchv1.Job        `json:"job,omitempty"`
	Pod         *corev1.Pod         `json:"pod,omitempty"`

	// Revisions ends with the newest.
	Revisions []*revision `json:"revisions"`
	// Deleted is set from the object's deletion until its last pod has gone.
	Deleted bool `json:"deleted,omitempty"`

	// Settled is the hash of the last revision that was rolled out in full.
	Settled string `json:"settled,omitempty"`
	// SizedFor is the replica count for which a Deployment's revisions were sized, at Resized.
	SizedFor int     `json:"sized_for,omitempty"`
	Resized  instant `json:"resized,omitempty"`

	// Failures delays replacing pods that failed; Churn, pods that keep landing under a NoExecute taint.
	Failures backoff `json:"failures,omitzero"`
	Churn    backoff `json:"churn,omitzero"`
	// Stuck is set while the workload has pods that no node fits, so that this is logged once.
	Stuck bool `json:"stuck,omitempty"`

	ref Ref
}

// revision is one pod template and the pods made from it. A Deployment's revisions are its ReplicaSets.
type revision struct {
	Hash     string                 `json:"hash"`
	Number   int64                  `json:"number"`
	Serial   int64                  `json:"serial"`
	Created  instant                `json:"created"`
	Template corev1.PodTemplateSpec `json:"template"`
	// Replicas is the size of a ReplicaSet.
	Replicas int `json:"replicas,omitempty"`
	// Unfit is why no node fits the pods that are waiting for one.
	Unfit string `json:"unfit,omitempty"`
	// Pods is in order of Serial. Read it through pods.
	Pods []*pod `json:"pods,omitempty"`

	owner   *workload
	holes   bool // some of Pods are gone
	derived *profile
}

// pods returns the revision's pods. Removing pods leaves a slice that was returned earlier as it is.
func (r *revision) pods() []*pod {
	if r.holes {
		r.Pods, r.holes = slices.DeleteFunc(slices.Clone(r.Pods), func(p *pod) bool { return p.gone }), false
	}
	return r.Pods
}

func (w *workload) object() Object {
	switch {
	case w.Deployment != nil:
		return w.Deployment
	case w.StatefulSet != nil:
		return w.StatefulSet
	case w.DaemonSet != nil:
		return w.DaemonSet
	case w.Job != nil:
		return w.Job
	default:
		return w.Pod
	}
}

func (w *workload) setObject(obj Object) {
	w.Deployment, _ = obj.(*appsv1.Deployment)
	w.StatefulSet, _ = obj.(*appsv1.StatefulSet)
	w.DaemonSet, _ = obj.(*appsv1.DaemonSet)
	w.Job, _ = obj.(*batchv1.Job)
	w.Pod, _ = obj.(*corev1.Pod)
}

// podFields are what the kinds that have pods have in common. They point into the object.
type podFields struct {
	template *corev1.PodTemplateSpec // nil if the kind has no pods; a copy for a Pod
	selector *metav1.LabelSelector
	replicas **int32 // nil if the kind cannot be scaled
	minReady int32
	history  *int32
}

func podFieldsOf(obj Object) podFields {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return podFields{&o.Spec.Template, o.Spec.Selector, &o.Spec.Replicas, o.Spec.MinReadySeconds, o.Spec.RevisionHistoryLimit}
	case *appsv1.StatefulSet:
		return podFields{&o.Spec.Template, o.Spec.Selector, &o.Spec.Replicas, o.Spec.MinReadySeconds, nil}
	case *appsv1.DaemonSet:
		return podFields{&o.Spec.Template, o.Spec.Selector, nil, o.Spec.MinReadySeconds, nil}
	case *batchv1.Job:
		return podFields{template: &o.Spec.Template, selector: o.Spec.Selector}
	case *corev1.Pod:
		meta := metav1.ObjectMeta{Labels: o.Labels, Annotations: o.Annotations}
		return podFields{template: &corev1.PodTemplateSpec{ObjectMeta: meta, Spec: o.Spec}}
	}
	return podFields{}
}

func (w *workload) fields() podFields { return podFieldsOf(w.object()) }

func (w *workload) newest() *revision { return w.Revisions[len(w.Revisions)-1] }

func (w *workload) pods() iter.Seq[*pod] {
	return func(yield func(*pod) bool) {
		for _, r := range w.Revisions {
			for _, p := range r.pods() {
				if !p.gone && !yield(p) {
					return
				}
			}
		}
	}
}

// podsWhere returns the workload's pods that match, oldest first.
func (w *workload) podsWhere(match func(*pod) bool) []*pod {
	var pods []*pod
	for p := range w.pods() {
		if match(p) {
			pods = append(pods, p)
		}
	}
	slices.SortFunc(pods, oldestFirst)
	return pods
}

func count(pods []*pod, match func(*pod) bool) int {
	n := 0
	for _, p := range pods {
		if match(p) {
			n++
		}
	}
	return n
}

func (c *Cluster) revisions() iter.Seq[*revision] {
	return func(yield func(*revision) bool) {
		for _, w := range c.state.Workloads {
			for _, r := range w.Revisions {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// revise makes the workload's template its newest revision. A template that it
// has had before gets its old revision back.
func (c *Cluster) revise(w *workload) {
	template := w.fields().template
	hash, number := nameSuffix(digest(template), 10), int64(1)
	if len(w.Revisions) > 0 {
		if w.newest().Hash == hash {
			return
		}
		number = w.newest().Number + 1
	}
	var r *revision
	if i := slices.IndexFunc(w.Revisions, func(r *revision) bool { return r.Hash == hash }); i >= 0 {
		r = w.Revisions[i]
		w.Revisions = slices.Delete(w.Revisions, i, i+1)
	} else {
		r = &revision{Hash: hash, Serial: c.nextSerial(), Created: c.now, Template: *template.DeepCopy(), owner: w}
	}
	r.Number = number
	w.Revisions = append(w.Revisions, r)
	w.Resized, c.labels = c.now, nil
}

// forgetRevisions drops the oldest empty revisions beyond the history limit.
func (c *Cluster) forgetRevisions(w *workload) {
	excess, newest := len(w.Revisions)-1-int(ptr.Deref(w.fields().history, 0)), w.newest()
	w.Revisions = slices.DeleteFunc(w.Revisions, func(r *revision) bool {
		// A StatefulSet makes the pods below its partition from the settled revision.
		needed := r == newest || w.StatefulSet != nil && r.Hash == w.Settled
		if excess <= 0 || needed || r.Replicas > 0 || len(r.pods()) > 0 {
			return false
		}
		excess--
		c.labels = nil
		return true
	})
}

// digest hashes the JSON of an API value, which always has one.
func digest(value any) uint64 {
	h := fnv.New64a()
	_ = json.NewEncoder(h).Encode(value)
	return h.Sum64()
}

// nameSuffix spells n in the alphabet of Kubernetes' generated names.
func nameSuffix(n uint64, length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	suffix := make([]byte, length)
	for i := range suffix {
		suffix[i] = alphabet[n%uint64(len(alphabet))]
		n /= uint64(len(alphabet))
	}
	return string(suffix)
}
