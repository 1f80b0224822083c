package kube

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"terraform-provider-crusoe/internal/kube/state"
)

// replicaSets returns the sizes of those of the Deployment web, oldest first.
func (r *rig) replicaSets() []int {
	var sizes []int
	for _, rev := range r.workload("web").Revisions {
		sizes = append(sizes, rev.Replicas)
	}
	return sizes
}

// updated names the workload's pods that are of its newest revision.
func (r *rig) updated(name string) []string {
	var names []string
	for p := range r.workload(name).Newest().Pods() {
		names = append(names, p.Name)
	}
	return names
}

func TestRecreateWaitsForOldPodsToGo(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.env.PodStop = new(30 * time.Second)
	r.apply(app{name: "web", replicas: 2, spec: "strategy: {type: Recreate}"}.yaml())
	r.restart("web")
	r.advance(29 * time.Second)
	r.expect("web", "2 Terminating@a")
	r.advance(time.Second)
	r.expect("web", "2 ContainerCreating@a")
}

func TestMinReadySecondsPacesARollout(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{name: "web", replicas: 2, spec: "minReadySeconds: 60"}.yaml())
	r.restart("web")
	r.advance(64 * time.Second)
	equal(t, r.replicaSets(), []int{2, 1})
	equal(t, r.Starting(), true)
	r.advance(time.Second)
	equal(t, r.replicaSets(), []int{1, 2})
}

func TestPausedDeploymentScalesButDoesNotRoll(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{name: "web", replicas: 2}.yaml())
	r.apply(app{name: "web", replicas: 3, spec: "paused: true", resources: oneCPU}.yaml())
	equal(t, r.replicaSets(), []int{3})
	r.apply(app{name: "web", replicas: 3, resources: oneCPU}.yaml())
	equal(t, r.replicaSets(), []int{0, 3})
}

// The numbers are those of "Proportional scaling" in Kubernetes' documentation of Deployments.
func TestScalingInMidRolloutIsProportional(t *testing.T) {
	r := newRig(t, testNode("a"))
	web := app{name: "web", replicas: 10, spec: "strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}"}
	r.apply(web.yaml())
	web.resources = "requests: {cpu: 99}"
	r.apply(web.yaml())
	equal(t, r.replicaSets(), []int{8, 5})
	r.scale("web", 15)
	equal(t, r.replicaSets(), []int{11, 7})

	reason := func() string {
		return r.withStatus(r.workload("web").Object).(*appsv1.Deployment).Status.Conditions[1].Reason
	}
	r.advance(600 * time.Second)
	equal(t, reason(), "ReplicaSetUpdated")
	r.advance(time.Second)
	equal(t, reason(), "ProgressDeadlineExceeded")
}

func TestRestartsInOneInstantEachRollAndHistoryIsCapped(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.env.PodStart = 0
	r.apply(app{name: "web", replicas: 1, spec: "revisionHistoryLimit: 2"}.yaml())
	for range 5 {
		r.restart("web")
	}
	equal(t, r.workload("web").Newest().Number, 6)
	equal(t, r.replicaSets(), []int{0, 0, 1})
}

func TestScaleDownTakesPendingPodsAndThenCrowdedNodes(t *testing.T) {
	r := newRig(t, testNode("a", "cpu=3"), testNode("b", "cpu=1"))
	r.apply(app{name: "web", replicas: 5, resources: oneCPU}.yaml())
	r.scale("web", 2)
	r.expect("web", "1 Running@a, 1 Running@b")
}

func TestStatefulSetOrder(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.env.PodStop = new(10 * time.Second)
	r.submit(
		app{kind: KindStatefulSet, name: "db", replicas: 3}.yaml(),
		app{
			kind:     KindStatefulSet,
			name:     "cache",
			replicas: 3,
			spec:     "podManagementPolicy: Parallel, ordinals: {start: 5}",
		}.yaml(),
	)
	r.expect("db", "1 ContainerCreating@a")
	equal(t, r.updated("cache"), []string{"cache-5", "cache-6", "cache-7"})
	r.start()
	equal(t, r.env.Now.Sub(epoch), 15*time.Second)

	r.scale("db", 0)
	r.scale("cache", 0)
	r.expect("cache", "3 Terminating@a")
	r.expect("db", "2 Running@a, 1 Terminating@a")
	equal(t, r.first("db", (*state.Pod).Terminating).Name, "db-2")
}

func TestStatefulSetUpdatesDownToItsPartition(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(
		app{kind: KindStatefulSet, name: "db", replicas: 4, spec: "updateStrategy: {rollingUpdate: {partition: 2}}"}.yaml(),
	)
	r.restart("db")
	equal(t, r.updated("db"), []string{"db-3"})
	r.start()
	r.do(r.Delete(Ref{Kind: KindPod, Namespace: "default", Name: "db-0"}))
	r.start()
	equal(t, r.updated("db"), []string{"db-3", "db-2"})
	r.expect("db", "4 Running@a")
}

func TestStatefulSetPodReturnsWithItsNode(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{kind: KindStatefulSet, name: "db", replicas: 1}.yaml())
	r.setReady("a", false)
	r.advance(299 * time.Second)
	r.expect("db", "1 Running@a")
	r.advance(time.Hour)
	r.expect("db", "1 Terminating@a")
	equal(t, r.next, Next{})
	r.setReady("a", true)
	r.expect("db", "1 ContainerCreating@a")
}

func TestDaemonSetUpdates(t *testing.T) {
	for strategy, want := range map[string]struct {
		firstWave string
		updated   int
	}{
		"{}":                                     {"1 ContainerCreating@a, 1 Running@b, 1 Running@c", 3},
		"{rollingUpdate: {maxUnavailable: 34%}}": {"1 ContainerCreating@a, 1 ContainerCreating@b, 1 Running@c", 3},
		"{rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}": {"1 ContainerCreating@a, 1 Running@a, 1 Running@b, 1 Running@c", 3},
		"{type: OnDelete}": {"1 Running@a, 1 Running@b, 1 Running@c", 0},
	} {
		t.Run(strategy, func(t *testing.T) {
			r := newRig(t, testNode("a"), testNode("b"), testNode("c"))
			r.apply(app{kind: KindDaemonSet, name: "agent", spec: "updateStrategy: " + strategy}.yaml())
			r.restart("agent")
			r.expect("agent", want.firstWave)
			r.start()
			r.expect("agent", "1 Running@a, 1 Running@b, 1 Running@c")
			equal(t, len(r.updated("agent")), want.updated)
		})
	}
}

func TestJobRunsToItsCompletions(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(
		app{
			kind:        KindJob,
			name:        "train",
			replicas:    2,
			pod:         never,
			annotations: "crusoe-sim/run-for: 10m",
			spec:        "completions: 3, ttlSecondsAfterFinished: 60",
		}.yaml(),
	)
	r.advance(10*time.Minute - time.Second)
	r.expect("train", "2 Running@a")
	r.advance(time.Second)
	r.expect("train", "2 Completed@a, 1 ContainerCreating@a")
	r.advance(10*time.Minute + 5*time.Second)
	r.expect("train", "3 Completed@a")
	equal(t, r.logged("JobComplete"), 1)
	r.advance(time.Minute)
	equal(t, r.Idle(), true)
}

func TestJobCountsEvictionsAgainstItsBackoffLimit(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(app{kind: KindJob, name: "train", replicas: 1, pod: never, spec: "backoffLimit: 1"}.yaml())
	r.do(r.Evict(r.first("train", (*state.Pod).Ready).Ref()))
	r.advance(9 * time.Second)
	r.expect("train", "")
	r.settle()
	r.do(r.Evict(r.first("train", (*state.Pod).Ready).Ref()))
	equal(t, r.trainJob().Status.Conditions[0].Reason, "BackoffLimitExceeded")
	equal(t, r.next, Next{})
}

func TestJobSuspendsAndMeetsItsDeadline(t *testing.T) {
	r := newRig(t, testNode("a"))
	job := app{
		kind:     KindJob,
		name:     "train",
		replicas: 2,
		pod:      never,
		spec:     "activeDeadlineSeconds: 100, suspend: false",
	}.yaml()
	r.apply(job)
	r.apply(strings.Replace(job, "suspend: false", "suspend: true", 1))
	r.advance(time.Hour)
	r.expect("train", "")
	r.submit(job)
	r.advance(99 * time.Second)
	r.expect("train", "2 Running@a")
	r.advance(time.Second)
	r.expect("train", "")
	r.expectJob("FailureTarget/DeadlineExceeded Failed/DeadlineExceeded")
}

func TestLoopsBackOffAndStopGrowing(t *testing.T) {
	tolerating := func(seconds string) string {
		return "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: " + seconds + "}]"
	}
	for _, pod := range []string{tolerating("0"), tolerating("4"), tolerating("60"), "nodeName: a", "nodeName: missing"} {
		t.Run(pod, func(t *testing.T) {
			r := newRig(t, testNode("a"))
			r.resident = true
			r.apply(app{name: "web", replicas: 1, pod: pod}.yaml())
			r.taintNoExecute("a")
			r.settle()
			equal(t, r.next.Endless, true)
			r.advance(10 * 24 * time.Hour)
			size, lines := len(r.saved()), len(r.timeline)
			r.advance(10 * 24 * time.Hour)
			equal(t, len(r.timeline), lines)
			if grown := len(r.saved()) - size; grown > 500 {
				t.Fatalf("the stored cluster grew by %d bytes", grown)
			}
		})
	}
}

func TestBackoffEndsWhenANodeChanges(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.taintNoExecute("a")
	r.apply(app{name: "web", replicas: 1, pod: "nodeName: a"}.yaml())
	r.advance(time.Hour)
	r.expect("web", "")
	r.node("a").Taints = nil
	r.sync()
	r.expect("web", "1 ContainerCreating@a")
}
