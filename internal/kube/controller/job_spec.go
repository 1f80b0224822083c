package controller

import (
	"cmp"
	"math"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"terraform-provider-crusoe/internal/kube/object"
)

func defaultJob(obj object.Object) {
	job := obj.(*batchv1.Job)
	spec := &job.Spec
	job.Status = batchv1.JobStatus{}
	defaultPodSpec(&spec.Template.Spec)
	if spec.Parallelism == nil {
		object.SetDefault(&spec.Completions, 1)
	}
	if spec.BackoffLimitPerIndex != nil {
		object.SetDefault(&spec.BackoffLimit, math.MaxInt32)
	}
	if spec.PodFailurePolicy != nil {
		object.SetDefault(&spec.PodReplacementPolicy, batchv1.Failed)
		for _, rule := range spec.PodFailurePolicy.Rules {
			for i, pattern := range rule.OnPodConditions {
				rule.OnPodConditions[i].Status = cmp.Or(pattern.Status, corev1.ConditionTrue)
			}
		}
	}
	object.SetDefault(&spec.Parallelism, 1)
	object.SetDefault(&spec.BackoffLimit, 6)
	object.SetDefault(&spec.Suspend, false)
	object.SetDefault(&spec.CompletionMode, batchv1.NonIndexedCompletion)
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
	validateIndexes(p, spec)
	validateFailurePolicy(p, spec)
}

func validateIndexes(p *object.Problems, spec *batchv1.JobSpec) {
	mode := *spec.CompletionMode
	object.OneOf(p, specPath.Child("completionMode"), mode, batchv1.NonIndexedCompletion, batchv1.IndexedCompletion)
	indexed := mode == batchv1.IndexedCompletion
	if indexed && spec.Completions == nil {
		p.Add(field.Required(specPath.Child("completions"), "when completion mode is Indexed"))
	}
	const needsIndexes = "requires indexed completion mode"
	perIndex := specPath.Child("backoffLimitPerIndex")
	p.NonNegative(perIndex, spec.BackoffLimitPerIndex)
	p.NonNegative(specPath.Child("maxFailedIndexes"), spec.MaxFailedIndexes)
	p.InvalidIf(!indexed && spec.BackoffLimitPerIndex != nil, perIndex, spec.BackoffLimitPerIndex, needsIndexes)
	if spec.MaxFailedIndexes != nil && spec.BackoffLimitPerIndex == nil {
		p.Add(field.Required(perIndex, "when maxFailedIndexes is specified"))
	}
	if spec.SuccessPolicy == nil {
		return
	}
	path := specPath.Child("successPolicy")
	p.InvalidIf(!indexed, path, field.OmitValueType{}, needsIndexes)
	for i, rule := range spec.SuccessPolicy.Rules {
		path := path.Child("rules").Index(i)
		if rule.SucceededIndexes == nil && rule.SucceededCount == nil {
			p.Add(field.Required(path, "at least one of succeededCount or succeededIndexes must be specified"))
		}
		p.NonNegative(path.Child("succeededCount"), rule.SucceededCount)
		_, valid := parseIndexes(ptr.Deref(rule.SucceededIndexes, ""))
		p.InvalidIf(!valid, path.Child("succeededIndexes"), rule.SucceededIndexes, "must be rising indexes, such as 1,3-5")
	}
}

func validateFailurePolicy(p *object.Problems, spec *batchv1.JobSpec) {
	replacements := []batchv1.PodReplacementPolicy{batchv1.Failed}
	if spec.PodFailurePolicy == nil {
		replacements = append(replacements, batchv1.TerminatingOrFailed)
	}
	if policy := spec.PodReplacementPolicy; policy != nil {
		object.OneOf(p, specPath.Child("podReplacementPolicy"), *policy, replacements...)
	}
	if spec.PodFailurePolicy == nil {
		return
	}
	restart := spec.Template.Spec.RestartPolicy
	p.InvalidIf(restart != corev1.RestartPolicyNever, specPath.Child("template", "spec", "restartPolicy"), restart,
		`only "Never" is supported when podFailurePolicy is specified`)
	for i, rule := range spec.PodFailurePolicy.Rules {
		path := specPath.Child("podFailurePolicy", "rules").Index(i)
		object.OneOf(p, path.Child("action"), rule.Action,
			batchv1.PodFailurePolicyActionCount,
			batchv1.PodFailurePolicyActionFailIndex,
			batchv1.PodFailurePolicyActionFailJob,
			batchv1.PodFailurePolicyActionIgnore)
		p.InvalidIf(rule.Action == batchv1.PodFailurePolicyActionFailIndex && spec.BackoffLimitPerIndex == nil,
			path.Child("action"), rule.Action, "requires the backoffLimitPerIndex to be set")
		p.InvalidIf((rule.OnExitCodes == nil) == (len(rule.OnPodConditions) == 0), path, field.OmitValueType{},
			"specifying one of OnExitCodes and OnPodConditions is required")
		if codes := rule.OnExitCodes; codes != nil {
			object.OneOf(p, path.Child("onExitCodes", "operator"), codes.Operator,
				batchv1.PodFailurePolicyOnExitCodesOpIn, batchv1.PodFailurePolicyOnExitCodesOpNotIn)
		}
	}
}

func validateJobUpdate(p *object.Problems, obj, old object.Object) {
	spec, was := &obj.(*batchv1.Job).Spec, old.(*batchv1.Job).Spec.DeepCopy()
	// A queue such as Kueue says where a Job's pods go while the Job is suspended and has not started.
	if template := &was.Template; ptr.Deref(was.Suspend, false) && old.(*batchv1.Job).Status.StartTime == nil {
		pod := &spec.Template.Spec
		template.Labels, template.Annotations = spec.Template.Labels, spec.Template.Annotations
		template.Spec.NodeSelector, template.Spec.Affinity = pod.NodeSelector, pod.Affinity
		template.Spec.Tolerations, template.Spec.SchedulingGates = pod.Tolerations, pod.SchedulingGates
	}
	p.Immutable(specPath.Child("template"), spec.Template, was.Template)
	p.Immutable(specPath.Child("completions"), spec.Completions, was.Completions)
	p.Immutable(specPath.Child("completionMode"), spec.CompletionMode, was.CompletionMode)
}
