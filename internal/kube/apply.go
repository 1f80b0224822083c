package kube

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// MaxPods is how many pods a cluster's workloads may ask for, which is Kubernetes' own limit.
const MaxPods = 150_000

const annotationRestartedAt = "kubectl.kubernetes.io/restartedAt"

// Apply creates or replaces each object of the manifest, or else changes nothing.
//
// It creates missing namespaces, and where a field changes that Kubernetes lets no
// update change, it deletes the object and creates it anew. As with kubectl apply,
// a replica count or a rollout restart that the manifest does not mention stays.
func (c *Cluster) Apply(m Manifest) error {
	objects := make([]Object, len(m.objects))
	for i, obj := range m.objects {
		objects[i] = clone(obj)
		ref := RefOf(obj)
		if old := c.stored(ref); old != nil {
			keepUnmentioned(podFieldsOf(objects[i]), podFieldsOf(old))
		} else if p := c.pod(ref); p != nil {
			return ref.forbidden(fmt.Errorf("a pod of %s has this name", p.rev.owner.ref))
		}
	}
	if err := c.checkPodLimit(objects...); err != nil {
		return err
	}
	for _, obj := range objects {
		ref := RefOf(obj)
		if ref.Namespace != "" {
			c.ensureNamespace(ref.Namespace)
		}
		if w := c.byRef[ref]; w != nil {
			inherit(obj, w.object())
			if p := c.pod(ref); len(immutableChanges(obj, w.object())) > 0 || p != nil && p.terminating() {
				c.deleteWorkload(w)
				if p != nil {
					c.remove(p)
				}
			}
		}
		c.store(obj)
	}
	c.wake()
	return nil
}

func keepUnmentioned(f, old podFields) {
	if f.replicas != nil {
		orDefault(f.replicas, **old.replicas)
	}
	if f.template == nil || f.template.Annotations[annotationRestartedAt] != "" {
		return
	}
	if at := old.template.Annotations[annotationRestartedAt]; at != "" {
		metav1.SetMetaDataAnnotation(&f.template.ObjectMeta, annotationRestartedAt, at)
	}
}

// Create adds an object as the API server would, and returns its name, which may have been generated.
func (c *Cluster) Create(obj Object) (Ref, error) {
	obj = clone(obj)
	if obj.GetName() == "" && obj.GetGenerateName() != "" {
		obj.SetName(c.generateName(obj.GetGenerateName(), c.state.Serial+1))
	}
	if err := c.checkWritable(RefOf(obj)); err != nil {
		return Ref{}, err
	}
	if err := prepare(obj); err != nil {
		return Ref{}, err
	}
	ref := RefOf(obj)
	switch {
	case ref.Namespace != "" && c.namespace(ref.Namespace) == nil:
		return ref, Ref{Kind: KindNamespace, Name: ref.Namespace}.notFound()
	case c.Has(ref):
		return ref, apierrors.NewAlreadyExists(KindNamed(ref.Kind).Resource(), ref.Name)
	}
	return ref, c.write(obj)
}

// Update replaces an object as the API server would. Of a Node it takes the labels, annotations, taints and cordon.
func (c *Cluster) Update(obj Object) error {
	obj = clone(obj)
	ref := RefOf(obj)
	if !c.Has(ref) {
		return ref.notFound()
	}
	if node, ok := obj.(*corev1.Node); ok {
		return c.updateNode(node)
	}
	if err := c.checkWritable(ref); err != nil {
		return err
	}
	old := c.stored(ref)
	if old == nil {
		return ref.forbidden(fmt.Errorf("changing one pod of a workload is not simulated; change %s instead", c.pod(ref).rev.owner.ref))
	}
	// A pod is read with more in its spec than was written, and may come back so.
	if pod, ok := obj.(*corev1.Pod); ok && equality.Semantic.DeepEqual(pod.Spec, c.podObject(c.pod(ref)).Spec) {
		pod.Spec = old.(*corev1.Pod).Spec
	}
	if err := prepare(obj); err != nil {
		return err
	}
	inherit(obj, old)
	if errs := immutableChanges(obj, old); len(errs) > 0 {
		return apierrors.NewInvalid(KindNamed(ref.Kind).GroupKind(), ref.Name, errs)
	}
	return c.write(obj)
}

func (c *Cluster) checkWritable(ref Ref) error {
	if !KindNamed(ref.Kind).Authored {
		return ref.forbidden(fmt.Errorf("writing a %s is not simulated", ref.Kind))
	}
	return nil
}

func (c *Cluster) write(obj Object) error {
	if err := c.checkPodLimit(obj); err != nil {
		return err
	}
	c.store(obj)
	c.wake()
	return nil
}

// checkPodLimit refuses objects that would take the cluster past MaxPods, or further past it.
func (c *Cluster) checkPodLimit(objects ...Object) error {
	before := 0
	for _, w := range c.byRef {
		before += c.podsWanted(w.object())
	}
	after := before
	for _, obj := range objects {
		after += c.podsWanted(obj) - c.podsWanted(c.stored(RefOf(obj)))
	}
	if after > MaxPods && after > before {
		return apierrors.NewBadRequest(fmt.Sprintf("the cluster would have %d pods, and the limit is 150,000", after))
	}
	return nil
}

func (c *Cluster) podsWanted(obj Object) int {
	job, isJob := obj.(*batchv1.Job)
	switch f := podFieldsOf(obj); {
	case f.template == nil:
		return 0
	case f.replicas != nil:
		return int(ptr.Deref(*f.replicas, 1))
	case isJob:
		return int(min(*job.Spec.Parallelism, ptr.Deref(job.Spec.Completions, *job.Spec.Parallelism)))
	case RefOf(obj).Kind == KindDaemonSet:
		return len(c.env.Nodes)
	}
	return 1
}

// inherit gives obj the identity of the object that it replaces.
func inherit(obj, old Object) {
	obj.SetUID(old.GetUID())
	obj.SetCreationTimestamp(old.GetCreationTimestamp())
	obj.SetGeneration(old.GetGeneration())
	if job, ok := obj.(*batchv1.Job); ok {
		labelJob(job)
	}
}

// store keeps a prepared object, which the caller no longer uses.
func (c *Cluster) store(obj Object) {
	ref := RefOf(obj)
	if replicas := podFieldsOf(obj).replicas; replicas != nil {
		orDefault(replicas, 1)
	}
	old := c.stored(ref)
	if old == nil {
		inherit(obj, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{UID: c.uid(c.nextSerial()), CreationTimestamp: c.now.meta(), Generation: 1}})
	} else {
		inherit(obj, old)
		spec := func(obj Object) any { return reflect.ValueOf(obj).Elem().FieldByName("Spec").Interface() }
		obj.SetGeneration(old.GetGeneration() + int64(btoi(!equality.Semantic.DeepEqual(spec(obj), spec(old)))))
	}
	switch o := obj.(type) {
	case *corev1.Namespace:
		c.state.Namespaces = replaceOrAppend(c.state.Namespaces, c.namespace(ref.Name), o)
	case *policyv1.PodDisruptionBudget:
		c.state.Budgets = replaceOrAppend(c.state.Budgets, c.budget(ref), o)
	default:
		c.storeWorkload(ref, obj)
	}
}

func replaceOrAppend[T comparable](list []T, old, item T) []T {
	if i := slices.Index(list, old); i >= 0 {
		list[i] = item
		return list
	}
	return append(list, item)
}

func (c *Cluster) storeWorkload(ref Ref, obj Object) {
	w, exists := c.byRef[ref]
	if !exists {
		w = &workload{ref: ref}
		c.state.Workloads, c.byRef[ref] = append(c.state.Workloads, w), w
	} else if job, ok := obj.(*batchv1.Job); ok {
		job.Status = w.Job.Status
	}
	w.setObject(obj)
	for _, r := range w.Revisions {
		r.derived, c.labels = nil, nil
	}
	switch {
	case exists && w.Pod != nil:
		w.newest().Template = *w.fields().template.DeepCopy()
	case w.Pod != nil:
		c.revise(w)
		c.createPod(w.newest(), ref.Name)
	case !exists || w.Deployment == nil || !w.Deployment.Spec.Paused:
		c.revise(w)
	}
}

func (c *Cluster) ensureNamespace(name string) {
	if c.namespace(name) == nil {
		ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		setDefaults(ns)
		c.store(ns)
	}
}

// RolloutRestart replaces the pods of a Deployment, StatefulSet or DaemonSet by its update strategy.
func (c *Cluster) RolloutRestart(ref Ref) error {
	w := c.byRef[ref]
	switch {
	case !c.Has(ref):
		return ref.notFound()
	case w == nil || w.Job != nil || w.Pod != nil:
		return ref.forbidden(errors.New("only a Deployment, StatefulSet or DaemonSet can be restarted"))
	case w.Deployment != nil && w.Deployment.Spec.Paused:
		return ref.forbidden(errors.New("can't restart paused deployment (run rollout resume first)"))
	}
	obj := clone(w.object())
	meta := &podFieldsOf(obj).template.ObjectMeta
	at := c.Now()
	// The virtual clock may not have moved since the last restart, and the template must still change.
	if last, err := time.Parse(time.RFC3339Nano, meta.Annotations[annotationRestartedAt]); err == nil && last.Unix() == at.Unix() {
		at = last.Add(time.Millisecond)
	}
	metav1.SetMetaDataAnnotation(meta, annotationRestartedAt, at.Format(time.RFC3339Nano))
	return c.write(obj)
}
