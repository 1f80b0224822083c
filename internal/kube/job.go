package kube

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func (c *Cluster) runJob(w *workload) {
	spec, status := &w.Job.Spec, &w.Job.Status
	active := w.podsWhere((*pod).active)
	if len(status.Conditions) == 0 {
		c.judgeJob(w, active)
	}

	want := int(*spec.Parallelism)
	switch {
	case len(status.Conditions) > 0 || *spec.Suspend:
		want = 0
	case spec.Completions != nil:
		want = min(want, int(*spec.Completions-status.Succeeded))
	case status.Succeeded > 0:
		// In a work queue, one success means that no more workers are needed.
		want = min(want, len(active))
	}
	if want < len(active) {
		c.shrink(w, active, len(active)-want)
	} else if want > len(active) && c.mayCreate(w) {
		for range want - len(active) {
			c.createPod(w.newest(), "")
		}
	}

	if ttl := spec.TTLSecondsAfterFinished; ttl != nil && len(status.Conditions) > 0 {
		ended := instant(status.Conditions[0].LastTransitionTime.Unix())
		if c.reached(deadline{at: ended + instant(*ttl), subject: w.ref, what: "is cleaned up"}) {
			c.deleteWorkload(w)
		}
	}
}

// judgeJob gives the Job its one stored condition, once it has completed or failed.
func (c *Cluster) judgeJob(w *workload, active []*pod) {
	spec, status := &w.Job.Spec, &w.Job.Status
	if *spec.Suspend {
		status.StartTime = nil
		return
	}
	if status.StartTime == nil {
		status.StartTime = ptr.To(c.now.meta())
	}
	end := func(outcome batchv1.JobConditionType, reason, message string) {
		status.Conditions = []batchv1.JobCondition{{
			Type: outcome, Status: corev1.ConditionTrue, Reason: reason, Message: message,
			LastProbeTime: c.now.meta(), LastTransitionTime: c.now.meta(),
		}}
		c.pass.changed = true
		c.log("Job"+string(outcome), w.ref.Name, "%s: %s", w.ref, message)
	}
	// With restartPolicy OnFailure it is a container's restarts that use up the limit.
	exhausted := func(p *pod) bool {
		return p.Crashed != 0 && c.reached(deadline{
			at: restartAt(p.Crashed, int(*spec.BackoffLimit)-p.Restarts), subject: w.ref, what: "reaches its backoff limit",
		})
	}
	overdue := func(seconds int64) bool {
		return c.reached(deadline{at: instant(status.StartTime.Unix() + seconds), subject: w.ref, what: "reaches its deadline"})
	}
	switch {
	case status.Failed > *spec.BackoffLimit || slices.ContainsFunc(active, exhausted):
		end(batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case status.Succeeded >= ptr.Deref(spec.Completions, 1) && (spec.Completions != nil || len(active) == 0):
		status.CompletionTime = ptr.To(c.now.meta())
		end(batchv1.JobComplete, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	case spec.ActiveDeadlineSeconds != nil && overdue(*spec.ActiveDeadlineSeconds):
		end(batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	}
}
