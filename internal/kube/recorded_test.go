package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"terraform-provider-crusoe/internal/kube/kubelet"
	"terraform-provider-crusoe/internal/kube/state"
)

// recording is a case of testdata/recorded, whose README describes the fields.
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
	PDBs                     map[string]policyv1.PodDisruptionBudgetStatus
	Create, Eviction, Delete *observedAnswer
	PodResources             *corev1.ResourceRequirements
	PodTolerations           []corev1.Toleration
	QOSClass                 corev1.PodQOSClass
	NodeTaints               []corev1.Taint
	NodeReady                corev1.ConditionStatus
	ReplacementAlsoDeleted   bool

	SecondsUntilBriefPodDeleted, SecondsUntilBound, SecondsSinceNodeDeleted []int
	// SecondsUntilNoExecuteTaint is not compared: the model is told that a node is NotReady, and has no heartbeats to miss.
	SecondsUntilNoExecuteTaint []int
}

type observedWorkload struct {
	PodsPerNode                                            map[string]int
	SortedCounts                                           []int
	Pending, BoundNotReady, Terminating, Failed, Succeeded int
	FailedScheduling                                       string
	OldReplicas, NewReplicas                               *int
	DesiredNumberScheduled, NumberMisscheduled             *int32
	PodNames                                               []string
}

type observedAnswer struct {
	StatusCode int32
	Message    string
	Causes     []metav1.StatusCause
}

// replay is a rig, and what the last step did or looked at.
type replay struct {
	*rig
	step     recordedStep
	err      error
	readPod  *corev1.Pod
	readNode string
}

func TestRecorded(t *testing.T) {
	files, _ := filepath.Glob("testdata/recorded/*.yaml")
	if len(files) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
			r := &replay{rig: newRig(t)}
			// The recordings had no kubelet, and their pods started at once.
			r.env.PodStart = 0
			text, err := os.ReadFile(file)
			r.must(err)
			var c recording
			r.must(yaml.UnmarshalStrict(text, &c))
			c.Do = "the nodes in this step join; create the manifests in this step"
			for _, r.step = range append([]recordedStep{c.recordedStep}, c.Then...) {
				t.Log(r.step.Do)
				began := r.env.Now
				r.perform()
				r.compare(int(r.env.Now.Sub(began).Seconds()))
			}
		})
	}
}

// held is how long pods take to start or stop while a recording holds them.
const held = time.Minute

var clauses = map[string]func(r *replay, words []string){
	`the nodes in this step join`: func(r *replay, _ []string) {
		for _, n := range r.step.Nodes {
			n.Ready = true
			n.Cordon(n.Unschedulable, r.env.Now)
		}
		r.join(r.step.Nodes...)
	},
	`create the manifests in this step`: func(r *replay, _ []string) {
		for _, manifest := range r.step.Manifests {
			r.submit(string(manifest))
		}
	},
	`try to create the manifests in this step`:         func(r *replay, _ []string) { _, r.err = ParseManifest(r.step.Manifests[0]) },
	`kubectl label node (\w+) (\w+)=(\w+) --overwrite`: func(r *replay, w []string) { r.node(w[1]).Labels[w[2]] = w[3] },
	`kubectl taint node (\w+) (\w+)=(\w+):(\w+)`: func(r *replay, w []string) {
		r.node(w[1]).AddTaint(corev1.Taint{Key: w[2], Value: w[3], Effect: corev1.TaintEffect(w[4])}, r.env.Now)
	},
	`kubectl taint node (\w+)((?: \w+-)+)`: func(r *replay, w []string) {
		n := r.node(w[1])
		n.Taints = slices.DeleteFunc(n.Taints, func(t corev1.Taint) bool { return strings.Contains(w[2], " "+t.Key+"-") })
	},
	`kubectl (un)?cordon (\w+)(, then read the node taints)?`: func(r *replay, w []string) {
		r.cordon(w[2], w[1] == "")
		r.readNode = w[2]
	},
	`kubectl scale deployment (\S+) --replicas=(\d+)`: func(r *replay, w []string) { r.scale(w[1], int32(atoi(w[2]))) },
	`kubectl rollout restart deployment (\S+)`:        func(r *replay, w []string) { r.restart(w[1]) },
	`kubectl rollout restart every Deployment`: func(r *replay, _ []string) {
		r.env.PodStop = new(held)
		if strings.Contains(r.step.Do, "held not Ready") {
			r.env.PodStart = held
		}
		r.sync()
		for _, ref := range r.Workloads() {
			r.restart(ref.Name)
		}
	},
	`(new pods are held not Ready, )?deleted pods are held Terminating`: func(r *replay, _ []string) { equal(r.t, r.Starting(), true) },
	`let pods (start and )?terminate`:                                   func(r *replay, _ []string) { r.start() },
	`kubectl delete node (\w+)`:                                         func(r *replay, w []string) { r.do(r.DeleteNode(w[1])) },
	`read one (\w+) pod`:                                                func(r *replay, w []string) { r.readPod = r.podObject(r.first(w[1], (*state.Pod).Ready)) },
	`one (\w+) pod reaches phase Succeeded`: func(r *replay, w []string) {
		kubelet.Finish(r.store, r.first(w[1], (*state.Pod).Ready), corev1.PodSucceeded, "", "")
	},
	`one (\w+) pod is set to phase Failed, reason (\w+) .*`: func(r *replay, w []string) {
		kubelet.Finish(r.store, r.first(w[1], (*state.Pod).Ready), corev1.PodFailed, w[2], "")
		r.sync()
		// Kubernetes replaces the pod at once, and the model after its first back-off.
		r.advance(state.FirstBackoff)
	},
	`one (\w+) pod and one (\w+) pod turn Ready=False .*`: func(r *replay, w []string) {
		for _, owner := range w[1:] {
			p := r.first(owner, (*state.Pod).Ready)
			r.store.UpdatePod(p, func() { p.ReadySince = 0 })
		}
	},
	`evict (?:one|the) (Ready |Pending |unready )?(\w+) pod`: func(r *replay, w []string) {
		r.err = r.Evict(r.first(w[2], func(p *state.Pod) bool { return p.Ready() == (w[1] == "" || w[1] == "Ready ") }).Ref())
	},
	`delete \(not evict\) one Ready (\w+) pod`: func(r *replay, w []string) { r.err = r.Delete(r.first(w[1], (*state.Pod).Ready).Ref()) },
	`wait for the (brief pod|replacement) to be deleted`: func(r *replay, _ []string) {
		ref := r.first("brief", (*state.Pod).Ready).Ref()
		r.stepWhile(func() bool { return r.Has(ref) })
	},
	`wait until the pod is bound`: func(r *replay, _ []string) { r.stepWhile(func() bool { return len(r.Unschedulable()) > 0 }) },
	`wait until no pod names node (\w+)`: func(r *replay, w []string) {
		r.stepWhile(func() bool { return len(r.PodsOn(w[1])) > 0 })
	},
	`node (\w+) stops heartbeating and acting on pods`: func(r *replay, w []string) {
		r.setReady(w[1], false)
		r.readNode = w[1]
	},
	`wait for its NoExecute taint`: func(r *replay, _ []string) { r.stepWhile(func() bool { return len(r.node(r.readNode).Taints) < 2 }) },
	`wait (\d+) seconds`:           func(r *replay, w []string) { r.advance(time.Duration(atoi(w[1])) * time.Second) },
}

func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (r *replay) perform() {
	r.err = nil
	for _, clause := range regexp.MustCompile(`; |, and `).Split(r.step.Do, -1) {
		matches := 0
		for pattern, action := range clauses {
			if words := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(clause); words != nil {
				action(r, words)
				r.sync()
				matches++
			}
		}
		if matches != 1 {
			r.t.Fatalf("%d of the known clauses match %q", matches, clause)
		}
	}
}

func (r *replay) compare(elapsed int) {
	want := r.step.Observed
	for name, workload := range want.Workloads {
		r.compareWorkload(name, workload)
	}
	for name, status := range want.PDBs {
		obj, err := r.Get(Ref{Kind: KindBudget, Namespace: "default", Name: name})
		r.must(err)
		status.ObservedGeneration = 1
		equal(r.t, obj.(*policyv1.PodDisruptionBudget).Status, status)
	}
	for _, answer := range []*observedAnswer{want.Create, want.Eviction, want.Delete} {
		var status *apierrors.StatusError
		switch {
		case answer == nil:
		case answer.StatusCode < 300:
			r.must(r.err)
		case !errors.As(r.err, &status):
			r.t.Fatalf("got %v, want %+v", r.err, answer)
		default:
			got := observedAnswer{StatusCode: status.ErrStatus.Code, Message: status.ErrStatus.Message}
			if answer.Causes != nil {
				got.Causes = status.ErrStatus.Details.Causes
			}
			equal(r.t, got, *answer)
		}
	}
	if want.PodResources != nil {
		equal(r.t, r.readPod.Spec.Containers[0].Resources, *want.PodResources)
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
	runs := slices.Concat(want.SecondsUntilBriefPodDeleted, want.SecondsUntilBound, want.SecondsSinceNodeDeleted)
	if len(runs) > 0 && (elapsed < slices.Min(runs) || elapsed > slices.Max(runs)) {
		r.t.Fatalf("the step took %d seconds, outside the recorded %v", elapsed, runs)
	}
}

func (r *replay) compareWorkload(name string, want observedWorkload) {
	w := r.workload(name)
	got := observedWorkload{PodsPerNode: map[string]int{}}
	for p := range w.Pods() {
		switch {
		case p.Terminating():
			got.Terminating++
		case p.Failed():
			got.Failed++
		case p.Finished():
			got.Succeeded++
		case p.Node == "":
			got.Pending++
			got.FailedScheduling = strings.TrimSuffix(r.scheduler.Unfit(p), ".")
		default:
			got.PodsPerNode[p.Node]++
			if !p.Ready() {
				got.BoundNotReady++
			}
		}
		if want.PodNames != nil && p.Active() {
			got.PodNames = append(got.PodNames, p.Name)
		}
	}
	slices.Sort(got.PodNames)
	slices.Sort(want.PodNames)
	want.FailedScheduling, _, _ = strings.Cut(want.FailedScheduling, ". ")
	if want.SortedCounts != nil {
		for _, n := range r.nodes {
			got.SortedCounts = append(got.SortedCounts, got.PodsPerNode[n.Name])
		}
		slices.SortFunc(got.SortedCounts, func(a, b int) int { return b - a })
		got.PodsPerNode = nil
	}
	if want.NewReplicas != nil {
		got.OldReplicas, got.NewReplicas = ptr.To(w.Revisions[0].Replicas), ptr.To(w.Revisions[1].Replicas)
	}
	if want.DesiredNumberScheduled != nil {
		status := r.withStatus(w.Object).(*appsv1.DaemonSet).Status
		got.DesiredNumberScheduled, got.NumberMisscheduled = &status.DesiredNumberScheduled, &status.NumberMisscheduled
	}
	key := fmt.Sprint(w.Ref)
	equal(r.t, map[string]observedWorkload{key: got}, map[string]observedWorkload{key: want})
}
