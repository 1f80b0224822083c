package dump_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
	"terraform-provider-crusoe/internal/kube"
)

func TestEveryPodIsAsTheDumpHasIt(t *testing.T) {
	list := fleets.ReadList(t, recorded)
	c := load(t, list.JSON())
	pods := fleets.All[*corev1.Pod](list, "")
	want(t, "pods", len(c.Pods()), len(pods))
	for _, dumped := range pods {
		p := c.pod(dumped.Namespace + "/" + dumped.Name)
		want(t, p.Name+"'s node", p.Spec.NodeName, dumped.Spec.NodeName)
		want(t, p.Name+"'s phase", p.Status.Phase, dumped.Status.Phase)
		want(t, p.Name+"'s labels", p.Labels, dumped.Labels)
		want(t, p.Name+"'s resources", p.Spec.Containers[0].Resources, dumped.Spec.Containers[0].Resources)
		want(t, p.Name+"'s age", start.Sub(p.CreationTimestamp.Time), taken.Sub(dumped.CreationTimestamp.Time))
		if owner := metav1.GetControllerOf(dumped); owner != nil {
			got := metav1.GetControllerOf(p)
			want(t, p.Name+"'s owner", got.APIVersion+got.Kind+got.Name, owner.APIVersion+owner.Kind+owner.Name)
		}
	}
	c.staysAtRest()
}

func TestAGeneratedFleetIsAtRest(t *testing.T) {
	fleet := fleets.Fleet{Nodes: 50, PoolNodes: 50, PodsPerNode: 10}
	var text strings.Builder
	acctest.Must(t, fleet.WriteJSON(&text))
	c := load(t, []byte(text.String()))
	want(t, "pods", len(c.Pods()), fleet.Pods())
	c.staysAtRest()
}

func TestAPendingPodWaitsForTheSameReason(t *testing.T) {
	const message = "0/6 nodes are available: 2 node(s) didn't match Pod's node affinity/selector, " +
		"4 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/6 nodes are available."
	c := loadChanged(t, func(list *fleets.List) {
		p := fleets.Copy[*corev1.Pod](list, "notebook", "big")
		resources := p.Spec.Containers[0].Resources
		resources.Requests["nvidia.com/gpu"], resources.Limits["nvidia.com/gpu"] = resource.MustParse(
			"5",
		), resource.MustParse(
			"5",
		)
		makePending(p, message)
	})
	want(t, "the message", c.pod("research/big").Status.Conditions[0].Message, message)
	want(t, "held pods", c.held, nil)
	c.staysAtRest()
	if got := c.pod("research/big").Status.Conditions[0].Message; !strings.Contains(got, "4 Insufficient nvidia.com/gpu") {
		t.Errorf("a day later the message is %q", got)
	}
	acctest.Must(t, c.scale(kube.Ref{Kind: kube.KindDeployment, Namespace: "inference", Name: "llm"}, 0))
	c.advance(time.Hour)
	want(t, "once there is room", c.shown("research/big"), "1/1 Running")
}

func TestAPodThatWaitsForWhatTheModelLacksStaysPending(t *testing.T) {
	for name, test := range map[string]struct{ scheduler, message, wanted string }{
		"a volume":          {"", "0/6 nodes are available: pod has unbound immediate PersistentVolumeClaims. not found", ""},
		"an unknown cause":  {"", "0/6 nodes are available: 6 node(s) were refused by an extender.", ""},
		"another scheduler": {"volcano", "", "waiting for the scheduler volcano"},
	} {
		t.Run(name, func(t *testing.T) {
			c := loadChanged(t, func(list *fleets.List) {
				p := fleets.Copy[*corev1.Pod](list, "notebook", "waiting")
				p.Spec.SchedulerName = test.scheduler
				makePending(p, test.message)
			})
			want(t, "held pods", c.held, []kube.Ref{podRef("research/waiting")})
			c.staysAtRest()
			want(t, "the pod", c.shown("research/waiting"), "0/1 Pending")
			want(t, "the message", c.pod("research/waiting").Status.Conditions[0].Message, test.message+test.wanted)
			want(t, "workloads with held pods", len(c.Held()), 1)
		})
	}
}

func TestAPodThatTheSchedulerHasNotSeenIsPlacedOnceTimePasses(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) { makePending(fleets.Copy[*corev1.Pod](list, "notebook", "new"), "") })
	want(t, "at import", c.shown("research/new"), "0/1 Pending")
	c.advance(time.Minute)
	want(t, "later", c.shown("research/new"), "1/1 Running")
}

func TestFinishedPodsStayAndHoldNothing(t *testing.T) {
	const evicted = 60 // more than a workload keeps of those that the model makes
	c := loadChanged(t, func(list *fleets.List) {
		for i := range evicted {
			p := fleets.Copy[*corev1.Pod](list, "llm", fmt.Sprint("llm-f5f69657f-e", i))
			p.Spec.NodeName = gpuNode(2)
			p.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "Evicted", Message: "The node was low on memory."}
		}
		unbound := fleets.Copy[*corev1.Pod](list, "notebook", "never-placed")
		unbound.Spec.NodeName, unbound.Status = "", corev1.PodStatus{Phase: corev1.PodFailed, Reason: "DeadlineExceeded"}
	})
	want(t, "the pod", c.shown("inference/llm-f5f69657f-e0"), "0/1 Evicted")
	want(t, "its message", c.pod("inference/llm-f5f69657f-e0").Status.Message, "The node was low on memory.")
	want(t, "GPUs in use", c.GPUsInUse(gpuNode(2)), 4)
	c.staysAtRest()
	job, err := c.Get(kube.Ref{Kind: kube.KindJob, Namespace: "data", Name: "prepare"})
	acctest.Must(t, err)
	want(t, "the Job", fmt.Sprint(c.Cells(job.(*batchv1.Job))[1:3]), "[Complete 1/1]")
}

func TestATerminatingPodKeepsItsGPUsForTheRestOfItsGracePeriod(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		p := fleets.Copy[*corev1.Pod](list, "llm", "llm-f5f69657f-going")
		p.Spec.NodeName = gpuNode(2)
		p.DeletionTimestamp, p.DeletionGracePeriodSeconds = new(ago(-20*time.Second)), new(int64(30))
	})
	c.advance(19 * time.Second)
	want(t, "the pod", c.shown("inference/llm-f5f69657f-going"), "1/1 Terminating")
	want(t, "GPUs in use", c.GPUsInUse(gpuNode(2)), 5)
	c.advance(time.Second)
	want(t, "GPUs in use once it has gone", c.GPUsInUse(gpuNode(2)), 4)
	want(t, "the Deployment", c.ready("llm"), "8/8")
}

func TestAPodThatIsNotReadyStaysSo(t *testing.T) {
	for reason, shown := range map[string]string{"CrashLoopBackOff": "0/1 CrashLoopBackOff", "": "0/1 Running"} {
		var name string
		c := loadChanged(t, func(list *fleets.List) {
			p := fleets.First[*corev1.Pod](list, "llm")
			name = "inference/" + p.Name
			makeUnready(p, reason)
		})
		want(t, "the pod", c.shown(name), shown)
		want(t, "stuck pods", c.gaps.Stuck, []kube.Ref{podRef(name)})
		c.staysAtRest()
		acctest.Must(t, c.Delete(podRef(name)))
		c.advance(time.Hour)
		want(t, "its siblings are well, and so is its successor", c.ready("llm"), "8/8")
	}
}

func TestPodsTakeAsLongToStartAsTheirSiblingsDid(t *testing.T) {
	var starting, old string
	c := loadChanged(t, func(list *fleets.List) {
		pods := fleets.All[*corev1.Pod](list, "llm")
		for _, p := range pods {
			setCondition(p, corev1.PodScheduled, corev1.ConditionTrue, ago(48*time.Hour))
			setCondition(p, corev1.PodReady, corev1.ConditionTrue, ago(48*time.Hour-5*time.Minute))
		}
		// One lost its readiness for a moment yesterday, and one was bound a minute ago.
		setCondition(pods[0], corev1.PodReady, corev1.ConditionTrue, ago(24*time.Hour))
		setCondition(pods[1], corev1.PodScheduled, corev1.ConditionTrue, ago(time.Minute))
		makeUnready(pods[1], "")
		setCondition(pods[1], corev1.PodReady, corev1.ConditionFalse, ago(time.Minute))
		old, starting = "inference/"+pods[0].Name, "inference/"+pods[1].Name
	})
	acctest.Must(t, c.Delete(podRef(old)))
	c.advance(4*time.Minute - time.Second)
	want(t, "before its five minutes", c.shown(starting), "0/1 Running")
	c.advance(time.Second)
	want(t, "after them", c.shown(starting), "1/1 Running")
	c.advance(time.Minute - time.Second)
	want(t, "before the new pod's five minutes", c.ready("llm"), "7/8")
	c.advance(time.Second)
	want(t, "after them", c.ready("llm"), "8/8")
}

func TestThePodsOfANotReadyNodeAreEvictedWhenTheirTolerationEnds(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		n := fleets.First[*corev1.Node](list, "np-c71e5b08-2")
		n.Status.Conditions = []corev1.NodeCondition{
			{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: ago(time.Minute)},
		}
		n.Spec.Taints = []corev1.Taint{
			{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule},
			{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(ago(time.Minute))},
		}
		setCondition(fleets.First[*corev1.Pod](list, "web-5d68fcbfcb-zf8z4"), corev1.PodReady, corev1.ConditionFalse, ago(0))
	})
	c.advance(4*time.Minute - time.Second)
	want(t, "within the five minutes", c.ready("web"), "2/3")
	want(t, "the pod", c.shown("default/web-5d68fcbfcb-zf8z4"), "1/1 Running")
	c.advance(time.Minute)
	want(t, "after them", c.ready("web"), "3/3")
}

func TestACordonedNodeTakesNoPod(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) { fleets.First[*corev1.Node](list, gpuNode(2)).Spec.Unschedulable = true })
	acctest.Must(t, c.scale(kube.Ref{Kind: kube.KindDeployment, Namespace: "inference", Name: "llm"}, 16))
	c.advance(time.Hour)
	want(t, "with only the three free GPUs of the third node", c.ready("llm"), "11/16")
}

// midRollout gives web a new ReplicaSet with one pod, whose template differs only in what an import drops.
func midRollout(list *fleets.List) *corev1.Pod {
	set := fleets.Copy[*appsv1.ReplicaSet](list, "web", "web-new")
	set.Annotations["deployment.kubernetes.io/revision"], set.Spec.Replicas = "2", new(int32(1))
	p := fleets.Copy[*corev1.Pod](list, "web", "web-new-abcde")
	p.OwnerReferences[0].Name, p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = set.Name, "new"
	p.CreationTimestamp = ago(time.Second)
	setCondition(p, corev1.PodScheduled, corev1.ConditionTrue, ago(time.Second))
	return p
}

func TestARolloutGoesOnFromWhereItWas(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		p := midRollout(list)
		p.Status.Phase = corev1.PodPending
		makeUnready(p, "ContainerCreating")
	})
	want(t, "the new pod", c.shown("default/web-new-abcde"), "0/1 ContainerCreating")
	want(t, "pods at import", len(c.podsOf("web")), 4)
	c.advance(time.Hour)
	want(t, "the Deployment", c.ready("web"), "3/3")
	for _, p := range c.podsOf("web") {
		want(t, "the owner of "+p.Name, p.OwnerReferences[0].Name, "web-new")
	}
}

func TestABrokenRolloutStaysBroken(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		p := midRollout(list)
		p.Status.Phase = corev1.PodPending
		makeUnready(p, "ImagePullBackOff")
	})
	c.staysAtRest()
	acctest.Must(t, c.Delete(podRef("default/web-new-abcde")))
	acctest.Must(t, c.scale(kube.Ref{Kind: kube.KindDeployment, Namespace: "default", Name: "web"}, 3))
	c.advance(time.Hour)
	var shown []string
	for _, p := range c.podsOf("web") {
		shown = append(shown, c.shown("default/"+p.Name))
	}
	want(t, "the pods", shown, []string{"1/1 Running", "1/1 Running", "1/1 Running", "0/1 ImagePullBackOff"})
}

func TestAnIndexedJobGoesOnWithTheIndexesThatAreLeft(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		job := fleets.First[*batchv1.Job](list, "prepare")
		job.Spec.CompletionMode, job.Spec.Completions = new(batchv1.IndexedCompletion), new(int32(3))
		job.Status = batchv1.JobStatus{Succeeded: 1, CompletedIndexes: "0"}
		fleets.First[*corev1.Pod](list, "prepare").Labels[batchv1.JobCompletionIndexAnnotation] = "0"
		running := fleets.Copy[*corev1.Pod](list, "prepare", "prepare-1-abcde")
		running.Labels[batchv1.JobCompletionIndexAnnotation] = "1"
		running.Status = fleets.First[*corev1.Pod](list, "web").Status
	})
	c.staysAtRest()
	acctest.Must(t, c.Evict(podRef("data/prepare-1-abcde")))
	c.advance(time.Hour)
	indexes := map[corev1.PodPhase]string{}
	for _, p := range c.podsOf("prepare") {
		indexes[p.Status.Phase] += p.Labels[batchv1.JobCompletionIndexAnnotation]
	}
	want(t, "indexes", indexes, map[corev1.PodPhase]string{corev1.PodSucceeded: "0", corev1.PodRunning: "1"})
}

func TestAPodThatHasPreemptedAnotherTakesItsPlace(t *testing.T) {
	c := loadChanged(t, func(list *fleets.List) {
		urgent := fleets.Copy[*corev1.Pod](list, "pretrain-master-0", "urgent")
		urgent.OwnerReferences, urgent.Spec.Priority = nil, new(int32(1000))
		makePending(urgent, "0/6 nodes are available: 4 Insufficient nvidia.com/gpu.")
		urgent.Status.NominatedNodeName = gpuNode(4)
		fleets.First[*corev1.Pod](list, "pretrain-master-0").DeletionTimestamp = new(ago(-30 * time.Second))
	})
	c.advance(time.Hour)
	want(t, "its node", c.pod("training/urgent").Spec.NodeName, gpuNode(4))
	want(t, "the pods that it spared", c.ready("llm")+" "+c.shown("training/pretrain-worker-0"), "8/8 1/1 Running")
}
