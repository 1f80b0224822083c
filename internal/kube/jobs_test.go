package kube

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/kubelet"
	"terraform-provider-crusoe/internal/kube/state"
)

func trainingJob(parallelism int, spec string) string {
	return app{kind: KindJob, name: "train", replicas: parallelism, pod: never, spec: spec}.yaml()
}

// expectJob compares the Job's true conditions with a list such as "FailureTarget/DeadlineExceeded".
func (r *rig) expectJob(want string) {
	r.t.Helper()
	var got []string
	for _, c := range r.trainJob().Status.Conditions {
		if c.Status == corev1.ConditionTrue {
			got = append(got, string(c.Type)+"/"+c.Reason)
		}
	}
	equal(r.t, strings.Join(got, " "), want)
}

func (r *rig) endIndex(index int, exitCode int32) {
	p := r.first("train", func(p *state.Pod) bool { return p.Active() && p.Ordinal == index })
	phase, reason := corev1.PodSucceeded, ""
	if p.ExitCode = exitCode; exitCode != 0 {
		phase, reason = corev1.PodFailed, "Error"
	}
	kubelet.Finish(r.store, p, phase, reason, "")
	r.sync()
}

func TestAJobHasFailedOnlyOnceItsPodsHaveStopped(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.env.PodStop = nil
	r.apply(trainingJob(2, "backoffLimit: 0"))
	r.do(r.Evict(r.first("train", (*state.Pod).Ready).Ref()))
	r.expect("train", "2 Terminating@a")
	r.expectJob("FailureTarget/BackoffLimitExceeded")
	r.advance(30 * time.Second)
	r.expectJob("FailureTarget/BackoffLimitExceeded Failed/BackoffLimitExceeded")

	// It stays so, whatever an update allows it.
	r.apply(trainingJob(3, "backoffLimit: 9"))
	r.advance(time.Hour)
	r.expect("train", "")
}

func TestEachLostPodDoublesAJobsBackoff(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(trainingJob(3, ""))
	r.join(testNode("b"))
	r.destroy("a")
	r.advance(39 * time.Second)
	r.expect("train", "")
	r.advance(time.Second)
	r.expect("train", "3 ContainerCreating@b")
}

func TestPodFailurePolicy(t *testing.T) {
	const onDisruption = "onPodConditions: [{type: DisruptionTarget}]"
	evict := func(r *rig) { r.do(r.Evict(r.first("train", (*state.Pod).Ready).Ref())) }
	loseNode := func(r *rig) { r.destroy("a") }
	taint := func(r *rig) { r.taintNoExecute("a") }
	const failed = "FailureTarget/BackoffLimitExceeded Failed/BackoffLimitExceeded"
	for name, c := range map[string]struct {
		rule    string
		disrupt func(*rig)
		want    string
	}{
		"a lost node is ignored":  {"action: Ignore, " + onDisruption, loseNode, ""},
		"a taint is ignored":      {"action: Ignore, " + onDisruption, taint, ""},
		"an eviction fails a Job": {"action: FailJob, " + onDisruption, evict, "FailureTarget/PodFailurePolicy Failed/PodFailurePolicy"},
		"SIGKILL is ignored":      {"action: Ignore, onExitCodes: {operator: In, values: [137]}", evict, ""},
		"another code counts":     {"action: Ignore, onExitCodes: {operator: NotIn, values: [137]}", evict, failed},
		"a lost node has no code": {"action: Ignore, onExitCodes: {operator: In, values: [137]}", loseNode, failed},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, testNode("a"))
			r.env.PodStop = nil
			r.apply(trainingJob(1, "backoffLimit: 0, podFailurePolicy: {rules: [{"+c.rule+"}]}"))
			c.disrupt(r)
			r.settle()
			r.expectJob(c.want)
		})
	}
}

func TestAJobThatIgnoresItsOwnFailuresComesToRest(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.submit(app{
		kind: KindJob, name: "train", replicas: 1, pod: never, annotations: "crusoe-sim/memory-usage: 1Ti",
		spec: "podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [137]}}]}",
	}.yaml())
	r.settle()
	equal(t, r.next.Endless, true)
	r.expectJob("")
}

func TestBackoffLimitPerIndex(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(trainingJob(2, "completionMode: Indexed, completions: 3, backoffLimitPerIndex: 1"))
	r.endIndex(0, 1)
	r.endIndex(1, 0)
	// Index 0 waits out its own back-off, and index 2 does not wait for it.
	r.expect("train", "1 Completed@a, 1 ContainerCreating@a, 1 Error@a")
	r.advance(15 * time.Second)
	r.endIndex(0, 1)
	r.expectJob("")
	r.endIndex(2, 0)
	r.expectJob("FailureTarget/FailedIndexes Failed/FailedIndexes")
	equal(t, *r.trainJob().Status.FailedIndexes, "0")
	equal(t, r.trainJob().Status.CompletedIndexes, "1,2")
}

func TestSuccessPolicy(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(trainingJob(3, "completionMode: Indexed, completions: 3, successPolicy: {rules: [{succeededIndexes: '0'}]}"))
	r.endIndex(1, 0)
	r.expectJob("")
	r.endIndex(0, 0)
	r.expectJob("SuccessCriteriaMet/SuccessPolicy Complete/SuccessPolicy")
	r.expect("train", "2 Completed@a")
}

func TestASuspendedJobCanBeToldWhereToRun(t *testing.T) {
	r := newRig(t, testNode("a"), testNode("b"))
	r.apply(trainingJob(1, "suspend: true"))
	job := r.trainJob().DeepCopy()
	job.Spec.Suspend, job.Spec.Template.Spec.NodeSelector = new(false), map[string]string{hostname: "b"}
	r.do(r.Update(job))
	r.expect("train", "1 ContainerCreating@b")
}

func TestGenerateNameInAManifest(t *testing.T) {
	r := newRig(t, testNode("a"))
	job := strings.Replace(trainingJob(1, ""), "name: train", "generateName: train-", 1)
	for range 2 {
		r.apply(job, job)
		equal(t, len(r.Pods()), 2)
	}
	contains(t, r.Workloads()[0].Name, "train-")
}

func TestACronJobStartsNothing(t *testing.T) {
	r := newRig(t, testNode("a"))
	r.apply(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {schedule: "* * * * *", jobTemplate:
  {spec: {template: {spec: {restartPolicy: Never, nodeSelector: {pool: gone}, containers: [{name: m, image: i}]}}}}}}`)
	r.advance(time.Hour)
	equal(t, r.List(KindCronJob, "")[0].(*batchv1.CronJob).Spec.Schedule, "* * * * *")
	equal(t, len(r.Pods()), 0)
	equal(t, r.Unsuited(nil, nil, nil)[0].Owner, Ref{Kind: KindCronJob, Namespace: "default", Name: "report"})
}
