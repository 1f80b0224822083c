package kube

import (
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// problems collects what is wrong with an object. Only the fields that the model reads are checked.
type problems struct{ list field.ErrorList }

func (p *problems) add(errs ...*field.Error) { p.list = append(p.list, errs...) }

func (p *problems) invalidIf(bad bool, path *field.Path, value any, why string) {
	if bad {
		p.add(field.Invalid(path, value, why))
	}
}

func (p *problems) invalidFor(whys []string, path *field.Path, value string) {
	for _, why := range whys {
		p.add(field.Invalid(path, value, why))
	}
}

func (p *problems) nonNegative(path *field.Path, n *int32) {
	p.add(apivalidation.ValidateNonnegativeField(int64(ptr.Deref(n, 0)), path)...)
}

func (p *problems) selector(path *field.Path, s *metav1.LabelSelector) {
	p.add(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, path)...)
}

func oneOf[T ~string](p *problems, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		p.add(field.NotSupported(path, value, allowed))
	}
}

// portion checks a number or percentage, and returns it without its percent sign.
func (p *problems) portion(path *field.Path, value *intstr.IntOrString, maxPercent int) int {
	if value == nil {
		return 0
	}
	if value.Type == intstr.Int {
		p.nonNegative(path, &value.IntVal)
		return value.IntValue()
	}
	p.invalidFor(validation.IsValidPercent(value.StrVal), path, value.StrVal)
	percent, _ := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	p.invalidIf(percent > maxPercent, path, value.StrVal, "must not be greater than "+strconv.Itoa(maxPercent)+"%")
	return percent
}

func (p *problems) rolling(path *field.Path, surge, unavailable *intstr.IntOrString) {
	above := p.portion(path.Child("maxSurge"), surge, math.MaxInt32)
	below := p.portion(path.Child("maxUnavailable"), unavailable, 100)
	p.invalidIf(above == 0 && below == 0, path.Child("maxUnavailable"), unavailable.String(), "may not be 0 when `maxSurge` is 0")
}

// sorted puts the errors in an order that does not depend on that of maps.
func (p *problems) sorted() field.ErrorList {
	slices.SortStableFunc(p.list, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return p.list
}

// validate checks an object that has its defaults.
func validate(obj Object) field.ErrorList {
	p, spec := &problems{}, field.NewPath("spec")
	nameRule := apivalidation.NameIsDNSSubdomain
	switch o := obj.(type) {
	case *corev1.Namespace:
		nameRule = apivalidation.NameIsDNSLabel
	case *corev1.Pod:
		p.podAnnotations(field.NewPath("metadata", "annotations"), o.Annotations)
		p.podSpec(spec, &o.Spec, corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	case *policyv1.PodDisruptionBudget:
		p.budget(spec, &o.Spec)
	case *appsv1.Deployment:
		p.replicated(spec, obj)
		p.deployment(spec, &o.Spec)
	case *appsv1.StatefulSet:
		nameRule = apivalidation.NameIsDNSLabel
		p.replicated(spec, obj)
		p.statefulSet(spec, &o.Spec)
	case *appsv1.DaemonSet:
		p.replicated(spec, obj)
		strategy, path := o.Spec.UpdateStrategy, spec.Child("updateStrategy")
		oneOf(p, path.Child("type"), strategy.Type, appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType)
		if rolling := strategy.RollingUpdate; rolling != nil {
			p.rolling(path.Child("rollingUpdate"), rolling.MaxSurge, rolling.MaxUnavailable)
		}
	case *batchv1.Job:
		p.invalidIf(len(o.Name) > validation.DNS1123LabelMaxLength, field.NewPath("metadata", "name"), o.Name, "must be no more than 63 characters")
		p.job(spec, &o.Spec)
	}
	p.add(apivalidation.ValidateObjectMetaAccessor(obj, obj.GetNamespace() != "", nameRule, field.NewPath("metadata"))...)
	return p.sorted()
}

func (p *problems) replicated(spec *field.Path, obj Object) {
	f := podFieldsOf(obj)
	p.template(spec.Child("template"), f.template, corev1.RestartPolicyAlways)
	p.nonNegative(spec.Child("minReadySeconds"), &f.minReady)
	p.nonNegative(spec.Child("revisionHistoryLimit"), f.history)
	if f.replicas != nil {
		p.nonNegative(spec.Child("replicas"), *f.replicas)
	}
	p.selector(spec.Child("selector"), f.selector)
	switch selector := selectorOf(f.selector); {
	case f.selector == nil || selector.Empty():
		p.add(field.Required(spec.Child("selector"), ""))
	case !selector.Matches(labels.Set(f.template.Labels)):
		p.add(field.Invalid(spec.Child("template", "metadata", "labels"), f.template.Labels, "`selector` does not match template `labels`"))
	}
}

func (p *problems) deployment(spec *field.Path, s *appsv1.DeploymentSpec) {
	path := spec.Child("strategy")
	oneOf(p, path.Child("type"), s.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType)
	switch rolling := s.Strategy.RollingUpdate; {
	case s.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType:
		p.rolling(path.Child("rollingUpdate"), rolling.MaxSurge, rolling.MaxUnavailable)
	case rolling != nil:
		p.add(field.Forbidden(path.Child("rollingUpdate"), "may not be specified when strategy `type` is 'Recreate'"))
	}
	p.invalidIf(*s.ProgressDeadlineSeconds <= s.MinReadySeconds, spec.Child("progressDeadlineSeconds"), *s.ProgressDeadlineSeconds,
		"must be greater than minReadySeconds")
}

func (p *problems) statefulSet(spec *field.Path, s *appsv1.StatefulSetSpec) {
	path := spec.Child("updateStrategy")
	oneOf(p, spec.Child("podManagementPolicy"), s.PodManagementPolicy, appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)
	oneOf(p, path.Child("type"), s.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType)
	if rolling := s.UpdateStrategy.RollingUpdate; rolling != nil {
		p.nonNegative(path.Child("rollingUpdate", "partition"), rolling.Partition)
		if s.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			p.add(field.Forbidden(path.Child("rollingUpdate"), "only allowed for updateStrategy 'RollingUpdate'"))
		}
	}
	if s.Ordinals != nil {
		p.nonNegative(spec.Child("ordinals", "start"), &s.Ordinals.Start)
	}
}

func (p *problems) job(spec *field.Path, s *batchv1.JobSpec) {
	p.template(spec.Child("template"), &s.Template, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	p.selector(spec.Child("selector"), s.Selector)
	p.nonNegative(spec.Child("parallelism"), s.Parallelism)
	p.nonNegative(spec.Child("completions"), s.Completions)
	p.nonNegative(spec.Child("backoffLimit"), s.BackoffLimit)
	p.nonNegative(spec.Child("ttlSecondsAfterFinished"), s.TTLSecondsAfterFinished)
	seconds := ptr.Deref(s.ActiveDeadlineSeconds, 0)
	p.invalidIf(seconds < 0 || seconds > math.MaxInt32, spec.Child("activeDeadlineSeconds"), seconds, validation.InclusiveRangeError(0, math.MaxInt32))
}

func (p *problems) budget(spec *field.Path, s *policyv1.PodDisruptionBudgetSpec) {
	p.selector(spec.Child("selector"), s.Selector)
	p.portion(spec.Child("minAvailable"), s.MinAvailable, 100)
	p.portion(spec.Child("maxUnavailable"), s.MaxUnavailable, 100)
	if s.MinAvailable != nil && s.MaxUnavailable != nil {
		p.add(field.Forbidden(spec, "minAvailable and maxUnavailable cannot be both set"))
	}
	if policy := s.UnhealthyPodEvictionPolicy; policy != nil {
		oneOf(p, spec.Child("unhealthyPodEvictionPolicy"), *policy, policyv1.AlwaysAllow, policyv1.IfHealthyBudget)
	}
}

var taintEffects = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}

func validateNode(n *corev1.Node) field.ErrorList {
	p := &problems{}
	p.add(metavalidation.ValidateLabels(n.Labels, field.NewPath("metadata", "labels"))...)
	p.add(apivalidation.ValidateAnnotations(n.Annotations, field.NewPath("metadata", "annotations"))...)
	for i, taint := range n.Spec.Taints {
		path := field.NewPath("spec", "taints").Index(i)
		p.add(metavalidation.ValidateLabels(labels.Set{taint.Key: taint.Value}, path)...)
		oneOf(p, path.Child("effect"), taint.Effect, taintEffects...)
	}
	return p.sorted()
}

// immutableChanges lists the fields that differ from the stored object's and that Kubernetes lets no update change.
func immutableChanges(obj, old Object) field.ErrorList {
	var errs field.ErrorList
	spec := field.NewPath("spec")
	same := func(path *field.Path, a, b any) {
		if !equality.Semantic.DeepEqual(a, b) {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, apivalidation.FieldImmutableErrorMsg))
		}
	}
	same(spec.Child("selector"), podFieldsOf(obj).selector, podFieldsOf(old).selector)
	switch o := obj.(type) {
	case *appsv1.StatefulSet:
		same(spec.Child("podManagementPolicy"), o.Spec.PodManagementPolicy, old.(*appsv1.StatefulSet).Spec.PodManagementPolicy)
	case *batchv1.Job:
		same(spec.Child("template"), o.Spec.Template, old.(*batchv1.Job).Spec.Template)
		same(spec.Child("completions"), o.Spec.Completions, old.(*batchv1.Job).Spec.Completions)
	case *corev1.Pod:
		same(spec, o.Spec, old.(*corev1.Pod).Spec)
	}
	return errs
}
