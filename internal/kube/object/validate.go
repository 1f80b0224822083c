package object

import (
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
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

// Problems collects what is wrong with an object, in the API server's words. Only the fields that
// the model reads are checked.
type Problems struct{ list field.ErrorList }

// List returns the problems in an order that does not depend on that of maps.
func (p *Problems) List() field.ErrorList {
	slices.SortStableFunc(p.list, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return p.list
}

func (p *Problems) Add(errs ...*field.Error) { p.list = append(p.list, errs...) }

func (p *Problems) InvalidIf(bad bool, path *field.Path, value any, why string) {
	if bad {
		p.Add(field.Invalid(path, value, why))
	}
}

// InvalidFor adds a problem for each of the reasons that one of apimachinery's checks gave.
func (p *Problems) InvalidFor(whys []string, path *field.Path, value string) {
	for _, why := range whys {
		p.Add(field.Invalid(path, value, why))
	}
}

func (p *Problems) NonNegative(path *field.Path, n *int32) {
	p.Add(apivalidation.ValidateNonnegativeField(int64(ptr.Deref(n, 0)), path)...)
}

func (p *Problems) Selector(path *field.Path, s *metav1.LabelSelector) {
	p.Add(metavalidation.ValidateLabelSelector(s, metavalidation.LabelSelectorValidationOptions{}, path)...)
}

// Metadata checks an object's name, namespace, labels and annotations.
func (p *Problems) Metadata(obj Object, nameRule apivalidation.ValidateNameFunc) {
	namespaced := obj.GetNamespace() != ""
	p.Add(apivalidation.ValidateObjectMetaAccessor(obj, namespaced, nameRule, field.NewPath("metadata"))...)
}

// Immutable checks that an update leaves a field as it was.
func (p *Problems) Immutable(path *field.Path, value, old any) {
	changed := !equality.Semantic.DeepEqual(value, old)
	p.InvalidIf(changed, path, field.OmitValueType{}, apivalidation.FieldImmutableErrorMsg)
}

// OneOf checks an enumeration.
func OneOf[T ~string](p *Problems, path *field.Path, value T, allowed ...T) {
	if !slices.Contains(allowed, value) {
		p.Add(field.NotSupported(path, value, allowed))
	}
}

// IntOrPercent checks a number or percentage, and returns it without its percent sign.
func (p *Problems) IntOrPercent(path *field.Path, value *intstr.IntOrString, maxPercent int) int {
	if value == nil {
		return 0
	}
	if value.Type == intstr.Int {
		p.NonNegative(path, &value.IntVal)
		return value.IntValue()
	}
	p.InvalidFor(validation.IsValidPercent(value.StrVal), path, value.StrVal)
	percent, _ := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	p.InvalidIf(percent > maxPercent, path, value.StrVal, "must not be greater than "+strconv.Itoa(maxPercent)+"%")
	return percent
}

func (p *Problems) RollingUpdate(path *field.Path, surge, unavailable *intstr.IntOrString) {
	above := p.IntOrPercent(path.Child("maxSurge"), surge, math.MaxInt32)
	below := p.IntOrPercent(path.Child("maxUnavailable"), unavailable, 100)
	p.InvalidIf(above == 0 && below == 0, path.Child("maxUnavailable"), unavailable.String(),
		"may not be 0 when `maxSurge` is 0")
}

var taintEffects = []corev1.TaintEffect{
	corev1.TaintEffectNoSchedule,
	corev1.TaintEffectPreferNoSchedule,
	corev1.TaintEffectNoExecute,
}

// Node checks what an update of a Node may change.
func (p *Problems) Node(n *corev1.Node) {
	p.Add(metavalidation.ValidateLabels(n.Labels, field.NewPath("metadata", "labels"))...)
	p.Add(apivalidation.ValidateAnnotations(n.Annotations, field.NewPath("metadata", "annotations"))...)
	for i, taint := range n.Spec.Taints {
		path := field.NewPath("spec", "taints").Index(i)
		p.Add(metavalidation.ValidateLabels(labels.Set{taint.Key: taint.Value}, path)...)
		OneOf(p, path.Child("effect"), taint.Effect, taintEffects...)
	}
}

// SelectorOf converts a selector that validation has checked.
func SelectorOf(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}
