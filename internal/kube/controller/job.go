package controller

import (
	"fmt"
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/kube/kubelet"
	"terraform-provider-crusoe/internal/kube/object"
	"terraform-provider-crusoe/internal/kube/state"
)

// jobKind is the one kind whose status is stored, since that counts pods which have gone.
var jobKind = &state.WorkloadKind{
	Kind: object.Kind{
		GroupVersionKind: batchv1.SchemeGroupVersion.WithKind(object.KindJob),
		Empty:            &batchv1.Job{},
		Namespaced:       true,
		Authored:         true,
		Default:          defaultJob,
		Validate:         validateJob,
		ValidateUpdate:   validateJobUpdate,
		Unmodelled:       unmodelledInJob,
		Columns:          "Name,Status,Completions,Duration,Age;Containers,Images,Selector",
		Cells:            jobCells,
	},
	Spec:     jobSpec,
	Sync:     syncJob,
	Status:   jobStatus,
	Inherit:  inheritJob,
	CountPod: countJobPod,
}

func jobSpec(obj object.Object) state.WorkloadSpec {
	spec := &obj.(*batchv1.Job).Spec
	parallelism := ptr.Deref(spec.Parallelism, 1)
	return state.WorkloadSpec{
		Template: &spec.Template,
		Selector: spec.Selector,
		Pods:     int(min(parallelism, ptr.Deref(spec.Completions, parallelism))),
	}
}

func defaultJob(obj object.Object) {
	job := obj.(*batchv1.Job)
	job.Status = batchv1.JobStatus{}
	defaultPodSpec(&job.Spec.Template.Spec)
	if job.Spec.Parallelism == nil {
		object.SetDefault(&job.Spec.Completions, 1)
	}
	object.SetDefault(&job.Spec.Parallelism, 1)
	object.SetDefault(&job.Spec.BackoffLimit, 6)
	object.SetDefault(&job.Spec.Suspend, false)
	object.SetDefault(&job.Spec.CompletionMode, batchv1.NonIndexedCompletion)
}

func validateJob(p *object.Problems, obj object.Object) {
	job := obj.(*batchv1.Job)
	spec := &job.Spec
	p.Metadata(job, apivalidation.NameIsDNSSubdomain)
	p.InvalidIf(len(job.Name) > validation.DNS1123LabelMaxLength, field.NewPath("metadata", "name"), job.Name,
		"must be no more than 63 characters")
	p.Template(specPath.Child("template"), &spec.Template, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	p.Selector(specPath.Child("selector"), spec.Selector)
	p.NonNegative(specPath.Child("parallelism"), spec.Parallelism)
	p.NonNegative(specPath.Child("completions"), spec.Completions)
	p.NonNegative(specPath.Child("backoffLimit"), spec.BackoffLimit)
	p.NonNegative(specPath.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
	seconds := ptr.Deref(spec.ActiveDeadlineSeconds, 0)
	p.InvalidIf(seconds < 0 || seconds > math.MaxInt32, specPath.Child("activeDeadlineSeconds"), seconds,
		validation.InclusiveRangeError(0, math.MaxInt32))
}

func validateJobUpdate(p *object.Problems, obj, old object.Object) {
	spec, was := &obj.(*batchv1.Job).Spec, &old.(*batchv1.Job).Spec
	p.Immutable(specPath.Child("template"), spec.Template, was.Template)
	p.Immutable(specPath.Child("completions"), spec.Completions, was.Completions)
}

func unmodelledInJob(obj object.Object) (fields []string) {
	spec := &obj.(*batchv1.Job).Spec
	add := func(present bool, what string) {
		if present {
			fields = append(fields, what)
		}
	}
	add(ptr.Deref(spec.CompletionMode, "") == batchv1.IndexedCompletion, "completionMode Indexed")
	add(spec.PodFailurePolicy != nil, "podFailurePolicy")
	add(spec.SuccessPolicy != nil, "successPolicy")
	add(spec.BackoffLimitPerIndex != nil, "backoffLimitPerIndex")
	add(ptr.Deref(spec.PodReplacementPolicy, "") == batchv1.Failed, "podReplacementPolicy")
	return fields
}

// inheritJob keeps the status, and ties the Job's pods to its UID.
func inheritJob(obj, old object.Object) {
	job := obj.(*batchv1.Job)
	job.Status = batchv1.JobStatus{}
	if old != nil {
		job.Status = old.(*batchv1.Job).Status
	}
	if ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	uid := string(job.UID)
	job.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels.Set{batchv1.ControllerUidLabel: uid}}
	job.Spec.Template.Labels = labels.Merge(job.Spec.Template.Labels, labels.Set{
		batchv1.ControllerUidLabel: uid, "controller-uid": uid, batchv1.JobNameLabel: job.Name, "job-name": job.Name,
	})
}

func countJobPod(w *state.Workload, succeeded bool) {
	if status := &w.Object.(*batchv1.Job).Status; succeeded {
		status.Succeeded++
	} else {
		status.Failed++
	}
}

func syncJob(s *state.Store, w *state.Workload) {
	job := w.Object.(*batchv1.Job)
	spec, status := &job.Spec, &job.Status
	if len(status.Conditions) == 0 {
		judgeJob(s, w, job)
	}
	finished := len(status.Conditions) > 0

	w.Desired = int(*spec.Parallelism)
	switch {
	case finished || *spec.Suspend:
		w.Desired = 0
	case spec.Completions != nil:
		w.Desired = min(w.Desired, int(*spec.Completions-status.Succeeded))
	case status.Succeeded > 0:
		// In a work queue, one success means that no more workers are needed.
		w.Desired = min(w.Desired, w.Counts().Active)
	}
	// The template cannot change, so there is one revision.
	keepActive(s, w.Newest(), w.Desired)

	if ttl := spec.TTLSecondsAfterFinished; ttl != nil && finished {
		ended := object.InstantOf(status.Conditions[0].LastTransitionTime.Time)
		if s.Reached(state.Deadline{At: ended + object.Instant(*ttl), Subject: w.Ref, What: "is cleaned up"}) {
			s.DeleteWorkload(w)
		}
	}
	cleanUp(s, w, nil)
}

// judgeJob gives the Job its one stored condition, once it has completed or failed.
func judgeJob(s *state.Store, w *state.Workload, job *batchv1.Job) {
	spec, status, now := &job.Spec, &job.Status, s.Now.Meta()
	if *spec.Suspend {
		status.StartTime = nil
		return
	}
	object.SetDefault(&status.StartTime, now)
	end := func(outcome batchv1.JobConditionType, reason, message string) {
		status.Conditions = []batchv1.JobCondition{{
			Type: outcome, Status: corev1.ConditionTrue, Reason: reason, Message: message,
			LastProbeTime: now, LastTransitionTime: now,
		}}
		s.Wake(w)
		s.Log(state.LogEntry{
			Kind: "Job" + string(outcome), Subject: w.Ref.Name, Workload: w.Ref,
			Message: fmt.Sprintf("%s: %s", w.Ref, message),
		})
	}
	overdue := func(seconds int64) bool {
		at := object.Instant(status.StartTime.Unix() + seconds)
		return s.Reached(state.Deadline{At: at, Subject: w.Ref, What: "reaches its deadline"})
	}
	enough := status.Succeeded >= ptr.Deref(spec.Completions, 1)
	switch {
	case status.Failed > *spec.BackoffLimit || restartsExhausted(s, w, int(*spec.BackoffLimit)):
		end(batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded, "Job has reached the specified backoff limit")
	case enough && (spec.Completions != nil || w.Counts().Active == 0):
		status.CompletionTime = &now
		end(batchv1.JobComplete, batchv1.JobReasonCompletionsReached, "Reached expected number of succeeded pods")
	case spec.ActiveDeadlineSeconds != nil && overdue(*spec.ActiveDeadlineSeconds):
		end(batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded, "Job was active longer than specified deadline")
	}
}

// restartsExhausted is for restartPolicy OnFailure, under which a container's restarts use up the backoff limit.
func restartsExhausted(s *state.Store, w *state.Workload, limit int) bool {
	if w.Counts().Crashing == 0 {
		return false
	}
	for p := range w.Pods() {
		if !p.Active() || p.Crashed == 0 {
			continue
		}
		at := kubelet.RestartAt(p.Crashed, limit-p.Restarts)
		if s.Reached(state.Deadline{At: at, Subject: w.Ref, What: "reaches its backoff limit"}) {
			return true
		}
	}
	return false
}

func jobStatus(_ *state.Store, w *state.Workload, obj object.Object) {
	job, all := obj.(*batchv1.Job), w.Counts()
	job.Status.Active = int32(all.Active)
	job.Status.Ready = ptr.To(int32(all.Healthy))
	job.Status.Terminating = ptr.To(int32(all.Terminating))
	if *job.Spec.Suspend && len(job.Status.Conditions) == 0 {
		job.Status.Conditions = []batchv1.JobCondition{
			{Type: batchv1.JobSuspended, Status: corev1.ConditionTrue, Reason: "JobSuspended"},
		}
	}
}

func jobCells(obj object.Object, now time.Time) []any {
	job := obj.(*batchv1.Job)
	status, ran := "Running", ""
	if conditions := job.Status.Conditions; len(conditions) > 0 {
		status = string(conditions[0].Type)
	}
	if start := job.Status.StartTime; start != nil {
		ran = duration.HumanDuration(ptr.Deref(job.Status.CompletionTime, metav1.NewTime(now)).Sub(start.Time))
	}
	completions := object.OutOf(job.Status.Succeeded, ptr.Deref(job.Spec.Completions, 1))
	if job.Spec.Completions == nil && *job.Spec.Parallelism > 1 {
		completions += fmt.Sprint(" of ", *job.Spec.Parallelism)
	}
	containers, images := object.ContainerCells(&job.Spec.Template)
	selector := metav1.FormatLabelSelector(job.Spec.Selector)
	return []any{job.Name, status, completions, ran, object.Age(job, now), containers, images, selector}
}
