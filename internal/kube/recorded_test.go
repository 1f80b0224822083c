package kube

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"terraform-provider-crusoe/internal/kube/scheduler"
	"terraform-provider-crusoe/internal/kube/state"
)

// recording is a case of testdata/recorded, whose README describes the fields. A field that is not listed here fails
// the test, so nothing that is recorded goes unread.
type recording struct {
	Name, About, Kubernetes, Note string
	Runs                          int
	recordedStep
	Then []recordedStep
}

type recordedStep struct {
	Do        string
	Nodes     []*Node
	Manifests []json.RawMessage
	Observed  observation
}

type observation struct {
	Workloads                map[string]observedWorkload
	Jobs                     map[string]observedJob
	PDBs                     map[string]policyv1.PodDisruptionBudgetStatus
	PDBConditions            map[string]observedCondition
	Create, Eviction, Delete *observedAnswer

	PodResources, PodLevelResources *corev1.ResourceRequirements
	PodOverhead                     corev1.ResourceList
	PodTolerations                  []corev1.Toleration
	QOSClass                        corev1.PodQOSClass
	NodeTaints                      []corev1.Taint
	NodeReady                       corev1.ConditionStatus
	ReplacementAlsoDeleted          *bool

	// These count from the start of the step.
	SecondsUntilBriefPodDeleted, SecondsUntilBound, SecondsSinceNodeDeleted []int
	// These count from an earlier step.
	SecondsSinceEviction, SecondsSinceTerminated, SecondsSinceCreated, SecondsSinceRestart []int
	// SecondsUntilNoExecuteTaint is not compared: the model is told that a node is NotReady, and misses no heartbeats.
	SecondsUntilNoExecuteTaint []int
}

type observedWorkload struct {
	PodsPerNode, Nominated                                 map[string]int
	Pending, BoundNotReady, Terminating, Failed, Succeeded int
	SchedulingGated, Preempted                             int
	FailedScheduling                                       string
	DisruptionTarget                                       []string

	// The rest is compared where it is recorded.
	SortedCounts, Indexes                      []int
	PodNames                                   []string
	OldReplicas, NewReplicas                   *int
	ReadyReplicas, AvailableReplicas           *int32
	DesiredNumberScheduled, NumberMisscheduled *int32
}

type observedJob struct {
	Active, Terminating, Succeeded, Failed int32
	CompletedIndexes, FailedIndexes        string
	Conditions                             []observedCondition
}

type observedCondition struct{ Type, Status, Reason, Message string }

type observedAnswer struct {
	StatusCode int32
	Message    string
	Causes     []metav1.StatusCause
}

// firstWithDisruptions is the number of the first case that records DisruptionTarget conditions.
const firstWithDisruptions = 30

func TestRecorded(t *testing.T) {
	files, _ := filepath.Glob("testdata/recorded/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			r := newReplay(t)
			number, _, _ := strings.Cut(name, "-")
			r.hasDisruptions = atoi(number) >= firstWithDisruptions
			text, err := os.ReadFile(file)
			r.must(err)
			var c recording
			r.must(yaml.UnmarshalStrict(text, &c))
			c.Do = "the nodes in this step join; create the manifests in this step"
			for _, r.step = range append([]recordedStep{c.recordedStep}, c.Then...) {
				t.Log(r.step.Do)
				r.perform()
				r.compare()
			}
		})
	}
}

// replay is a rig, and what the steps so far did or looked at.
type replay struct {
	*rig
	step           recordedStep
	hasDisruptions bool

	// answers has the result of each of the step's requests, by the name of the field that records it.
	answers  map[string][]error
	readPod  *corev1.Pod
	readNode string
	// awaited is the pod whose deletion a step waited for, and replacementDeleted is set once its successor has gone too.
	awaited            string
	replacementDeleted bool
	// preempted has the victims so far.
	preempted []*corev1.Pod

	began, evicted, terminated, created, restarted time.Time
}

func newReplay(t *testing.T) *replay {
	r := &replay{rig: newRig(t)}
	// The recordings had no kubelet, and their pods started at once.
	r.env.PodStart = 0
	r.env.Log = func(e LogEntry) {
		if e.Kind == scheduler.ReasonPreempted {
			victim := r.store.Pod(Ref{Kind: KindPod, Namespace: e.Workload.Namespace, Name: e.Pod})
			r.preempted = append(r.preempted, r.podObject(victim))
		}
	}
	return r
}

// belongs reports whether a pod is one of those that a recording groups under a name.
func (r *replay) belongs(pod *corev1.Pod, name string) bool {
	owner := metav1.GetControllerOf(pod)
	switch {
	case owner == nil || !makesPods(owner):
		return pod.Name == name || pod.Labels["app"] == name
	case owner.Kind == KindReplicaSet:
		return owner.Name == name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	}
	return owner.Name == name
}

// podsOf returns a group's pods, oldest first.
func (r *replay) podsOf(name string) []*state.Pod {
	pods := slices.SortedFunc(r.podsIn(""), state.OldestFirst)
	return slices.DeleteFunc(pods, func(p *state.Pod) bool { return !r.belongs(r.podObject(p), name) })
}

func (r *replay) get(kind, name string) Object {
	obj, err := r.Get(Ref{Kind: kind, Namespace: metav1.NamespaceDefault, Name: name})
	r.must(err)
	return obj
}

func (r *replay) compare() {
	want := r.step.Observed
	for name, workload := range want.Workloads {
		got := r.observeWorkload(name, workload)
		if job, isJob := want.Jobs[name]; isJob && int(job.Terminating) < workload.Terminating {
			// Kubernetes 1.34.3 can fail to store a Job's status, and the ended pod then stays listed. See the README.
			delete(want.Jobs, name)
			workload.Terminating, workload.DisruptionTarget = got.Terminating, got.DisruptionTarget
		}
		workload.FailedScheduling = firstSentence(workload.FailedScheduling)
		workload.DisruptionTarget = slices.DeleteFunc(workload.DisruptionTarget, func(s string) bool { return s == "" })
		slices.Sort(workload.DisruptionTarget)
		slices.Sort(workload.PodNames)
		equal(r.t, map[string]observedWorkload{name: got}, map[string]observedWorkload{name: workload})
	}
	for name, job := range want.Jobs {
		equal(r.t, map[string]observedJob{name: observeJob(r.get(KindJob, name).(*batchv1.Job))},
			map[string]observedJob{name: job})
	}
	r.compareBudgets()
	r.compareAnswers("create", want.Create)
	r.compareAnswers("eviction", want.Eviction)
	r.compareAnswers("delete", want.Delete)
	r.compareWhatWasRead()
	r.compareTimes()
}

// firstSentence leaves out what the scheduler's message says about claims and preemption.
func firstSentence(message string) string {
	sentence, _, _ := strings.Cut(message, ". ")
	return strings.TrimSuffix(sentence, ".")
}

// observePods counts pods as a recording does.
func observePods(pods []*corev1.Pod) observedWorkload {
	got := observedWorkload{PodsPerNode: map[string]int{}, Nominated: map[string]int{}}
	for _, pod := range pods {
		scheduled := podCondition(pod, corev1.PodScheduled)
		switch {
		case pod.DeletionTimestamp != nil:
			got.Terminating++
			if reason := podCondition(pod, corev1.DisruptionTarget).Reason; reason != "" {
				got.DisruptionTarget = append(got.DisruptionTarget, reason)
			}
			continue
		case pod.Status.Phase == corev1.PodFailed:
			got.Failed++
			continue
		case pod.Status.Phase == corev1.PodSucceeded:
			got.Succeeded++
			continue
		case pod.Spec.NodeName != "":
			got.PodsPerNode[pod.Spec.NodeName]++
			if podCondition(pod, corev1.PodReady).Status != corev1.ConditionTrue {
				got.BoundNotReady++
			}
		case scheduled.Reason == corev1.PodReasonSchedulingGated:
			got.Pending++
			got.SchedulingGated++
		default:
			got.Pending++
			got.FailedScheduling = firstSentence(scheduled.Message)
			if node := pod.Status.NominatedNodeName; node != "" {
				got.Nominated[node]++
			}
		}
		got.PodNames = append(got.PodNames, pod.Name)
		if index, indexed := pod.Annotations[batchv1.JobCompletionIndexAnnotation]; indexed {
			got.Indexes = append(got.Indexes, atoi(index))
		}
	}
	slices.Sort(got.PodNames)
	slices.Sort(got.Indexes)
	slices.Sort(got.DisruptionTarget)
	return got
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// observeWorkload fills in the optional fields that want has.
func (r *replay) observeWorkload(name string, want observedWorkload) observedWorkload {
	var pods []*corev1.Pod
	for _, p := range r.podsOf(name) {
		pods = append(pods, r.podObject(p))
	}
	got := observePods(pods)
	for _, victim := range r.preempted {
		if r.belongs(victim, name) {
			got.Preempted++
		}
	}
	if !r.hasDisruptions {
		got.DisruptionTarget = nil
	}
	if want.PodNames == nil {
		got.PodNames = nil
	}
	if want.Indexes == nil {
		got.Indexes = nil
	}
	if want.SortedCounts != nil {
		for _, n := range r.nodes {
			got.SortedCounts = append(got.SortedCounts, got.PodsPerNode[n.Name])
		}
		slices.SortFunc(got.SortedCounts, func(a, b int) int { return b - a })
		got.PodsPerNode = nil
	}
	if want.NewReplicas != nil {
		revisions := r.workload(name).Revisions
		got.OldReplicas, got.NewReplicas = &revisions[0].Replicas, &revisions[1].Replicas
	}
	if want.ReadyReplicas != nil {
		switch obj := r.get(r.workload(name).Ref.Kind, name).(type) {
		case *appsv1.Deployment:
			got.ReadyReplicas, got.AvailableReplicas = &obj.Status.ReadyReplicas, &obj.Status.AvailableReplicas
		case *appsv1.StatefulSet:
			got.ReadyReplicas, got.AvailableReplicas = &obj.Status.ReadyReplicas, &obj.Status.AvailableReplicas
		}
	}
	if want.DesiredNumberScheduled != nil {
		status := r.get(KindDaemonSet, name).(*appsv1.DaemonSet).Status
		got.DesiredNumberScheduled, got.NumberMisscheduled = &status.DesiredNumberScheduled, &status.NumberMisscheduled
	}
	return got
}

func observeJob(job *batchv1.Job) observedJob {
	status := job.Status
	got := observedJob{
		Active:           status.Active,
		Terminating:      *status.Terminating,
		Succeeded:        status.Succeeded,
		Failed:           status.Failed,
		CompletedIndexes: status.CompletedIndexes,
	}
	if status.FailedIndexes != nil {
		got.FailedIndexes = *status.FailedIndexes
	}
	for _, c := range status.Conditions {
		got.Conditions = append(got.Conditions,
			observedCondition{Type: string(c.Type), Status: string(c.Status), Reason: c.Reason})
	}
	return got
}

func (r *replay) compareBudgets() {
	statusOf := func(name string) policyv1.PodDisruptionBudgetStatus {
		return r.get(KindBudget, name).(*policyv1.PodDisruptionBudget).Status
	}
	for name, want := range r.step.Observed.PDBs {
		got := statusOf(name)
		got.ObservedGeneration, got.Conditions = 0, nil
		equal(r.t, got, want)
	}
	for name, want := range r.step.Observed.PDBConditions {
		c := statusOf(name).Conditions[0]
		equal(r.t, observedCondition{Status: string(c.Status), Reason: c.Reason, Message: c.Message}, want)
	}
}

// compareAnswers holds each request of one sort to the recorded answer. Without one, each must succeed.
func (r *replay) compareAnswers(sort string, want *observedAnswer) {
	if want != nil && len(r.answers[sort]) == 0 {
		r.t.Fatalf("the step made no %s request", sort)
	}
	for _, err := range r.answers[sort] {
		var status *apierrors.StatusError
		switch {
		case want == nil || want.StatusCode < 300:
			r.must(err)
		case !errors.As(err, &status):
			r.t.Fatalf("got %v, want %+v", err, want)
		default:
			got := observedAnswer{StatusCode: status.ErrStatus.Code, Message: status.ErrStatus.Message}
			if want.Causes != nil {
				got.Causes = status.ErrStatus.Details.Causes
			}
			equal(r.t, got, *want)
		}
	}
}

func (r *replay) compareWhatWasRead() {
	want := r.step.Observed
	if want.PodResources != nil {
		equal(r.t, r.readPod.Spec.Containers[0].Resources, *want.PodResources)
	}
	if want.PodLevelResources != nil {
		equal(r.t, r.readPod.Spec.Resources, want.PodLevelResources)
	}
	if want.PodOverhead != nil {
		equal(r.t, r.readPod.Spec.Overhead, want.PodOverhead)
	}
	if want.QOSClass != "" {
		equal(r.t, r.readPod.Status.QOSClass, want.QOSClass)
	}
	if want.PodTolerations != nil {
		equal(r.t, r.readPod.Spec.Tolerations, want.PodTolerations)
	}
	if want.NodeTaints != nil {
		taints := nodeObject(r.store.Node(r.readNode)).Spec.Taints
		for i := range taints {
			taints[i].TimeAdded = nil
		}
		equal(r.t, taints, want.NodeTaints)
	}
	if want.NodeReady != "" {
		equal(r.t, nodeObject(r.store.Node(r.readNode)).Status.Conditions[0].Status, want.NodeReady)
	}
	if want.ReplacementAlsoDeleted != nil {
		equal(r.t, r.replacementDeleted, *want.ReplacementAlsoDeleted)
	}
}

func (r *replay) compareTimes() {
	check := func(since time.Time, runs []int, slack int) {
		elapsed := int(r.env.Now.Sub(since).Seconds())
		if len(runs) > 0 && (elapsed < slices.Min(runs)-slack || elapsed > slices.Max(runs)+slack) {
			r.t.Fatalf("%d seconds have passed, outside the recorded %v", elapsed, runs)
		}
	}
	want := r.step.Observed
	check(
		r.began,
		slices.Concat(want.SecondsUntilBriefPodDeleted, want.SecondsUntilBound, want.SecondsSinceNodeDeleted),
		0,
	)
	// These were measured between timestamps that hold whole seconds.
	check(r.evicted, want.SecondsSinceEviction, 1)
	check(r.terminated, want.SecondsSinceTerminated, 1)
	check(r.created, want.SecondsSinceCreated, 1)
	check(r.restarted, want.SecondsSinceRestart, 1)
}
