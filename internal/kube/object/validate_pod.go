package object

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// Annotations of a pod, or a pod template, that stand in for running its containers.
const (
	// AnnotationMemoryUsage is the memory that the pod uses, if not what it requests.
	AnnotationMemoryUsage = "crusoe-sim/memory-usage"
	// AnnotationCPUUsage is the CPU that the pod uses, if not what it requests.
	AnnotationCPUUsage = "crusoe-sim/cpu-usage"
	// AnnotationRunFor is how long a pod that can complete runs before it succeeds.
	AnnotationRunFor = "crusoe-sim/run-for"
	// AnnotationStartTime is how long a pod takes from its scheduling until it is Ready.
	AnnotationStartTime = "crusoe-sim/start-time"
)

// SimAnnotations lists them all.
var SimAnnotations = []string{AnnotationCPUUsage, AnnotationMemoryUsage, AnnotationRunFor, AnnotationStartTime}

func (p *Problems) Template(path *field.Path, t *corev1.PodTemplateSpec, policies ...corev1.RestartPolicy) {
	p.Add(metavalidation.ValidateLabels(t.Labels, path.Child("metadata", "labels"))...)
	p.Add(apivalidation.ValidateAnnotations(t.Annotations, path.Child("metadata", "annotations"))...)
	p.PodAnnotations(path.Child("metadata", "annotations"), t.Annotations)
	p.PodSpec(path.Child("spec"), &t.Spec, policies...)
}

func (p *Problems) PodAnnotations(path *field.Path, annotations map[string]string) {
	const year = 365 * 24 * time.Hour
	for key, value := range annotations {
		switch {
		case key == AnnotationRunFor:
			d, err := time.ParseDuration(value)
			bad := err != nil || d <= 0 || d > 100*year
			p.InvalidIf(bad, path.Key(key), value, "must be a positive duration, such as 10m")
		case key == AnnotationStartTime:
			d, err := time.ParseDuration(value)
			p.InvalidIf(err != nil || d < 0 || d > 100*year, path.Key(key), value, "must be a duration, such as 90s or 8m")
		case key == AnnotationCPUUsage || key == AnnotationMemoryUsage:
			q, err := ParseQuantity(value)
			bad := err != nil || q.Sign() < 0 || q.AsApproximateFloat64() > maxAmount
			p.InvalidIf(bad, path.Key(key), value, "must be a quantity, such as 500m or 12Gi")
		case strings.HasPrefix(key, "crusoe-sim/"):
			p.Add(field.NotSupported(path, key, SimAnnotations))
		}
	}
}

func (p *Problems) PodSpec(path *field.Path, spec *corev1.PodSpec, policies ...corev1.RestartPolicy) {
	OneOf(p, path.Child("restartPolicy"), spec.RestartPolicy, policies...)
	if len(spec.Containers) == 0 {
		p.Add(field.Required(path.Child("containers"), ""))
	}
	names := map[string]bool{}
	for i := range spec.InitContainers {
		p.container(path.Child("initContainers").Index(i), &spec.InitContainers[i], names)
	}
	for i := range spec.Containers {
		p.container(path.Child("containers").Index(i), &spec.Containers[i], names)
	}
	if spec.Resources != nil {
		p.podResources(path.Child("resources"), spec)
	}
	gates := map[string]bool{}
	for i, gate := range spec.SchedulingGates {
		if gates[gate.Name] {
			p.Add(field.Duplicate(path.Child("schedulingGates").Index(i), gate.Name))
		}
		gates[gate.Name] = true
	}
	if policy := spec.PreemptionPolicy; policy != nil {
		OneOf(p, path.Child("preemptionPolicy"), *policy, corev1.PreemptLowerPriority, corev1.PreemptNever)
	}
	p.Quantities(path.Child("overhead"), spec.Overhead)
	p.Add(metavalidation.ValidateLabels(spec.NodeSelector, path.Child("nodeSelector"))...)
	for i, t := range spec.Tolerations {
		p.toleration(path.Child("tolerations").Index(i), t)
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		p.spread(path.Child("topologySpreadConstraints").Index(i), constraint)
	}
	if spec.Affinity != nil {
		p.affinity(path.Child("affinity"), spec.Affinity)
	}
}

func (p *Problems) container(path *field.Path, c *corev1.Container, names map[string]bool) {
	p.InvalidFor(validation.IsDNS1123Label(c.Name), path.Child("name"), c.Name)
	if names[c.Name] {
		p.Add(field.Duplicate(path.Child("name"), c.Name))
	}
	names[c.Name] = true
	if c.Image == "" {
		p.Add(field.Required(path.Child("image"), ""))
	}
	p.resources(path.Child("resources"), &c.Resources)
}

func extended(name corev1.ResourceName) bool {
	builtIn := strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
	return strings.Contains(string(name), "/") && !builtIn
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

// Quantities checks the names and amounts of a list of resources.
func (p *Problems) Quantities(path *field.Path, list corev1.ResourceList) {
	for name, q := range list {
		path := path.Key(string(name))
		standard := name == corev1.ResourceCPU || name == corev1.ResourceMemory ||
			name == corev1.ResourceEphemeralStorage || hugePages(name)
		qualified := strings.Contains(string(name), "/")
		p.InvalidIf(!standard && !qualified, path, string(name), "must be a standard resource for containers")
		p.Add(metavalidation.ValidateLabelName(string(name), path)...)
		p.InvalidIf(q.Sign() < 0, path, q.String(), "must be greater than or equal to 0")
		p.InvalidIf(extended(name) && q.MilliValue()%1000 != 0, path, q.String(), "must be an integer")
	}
}

func (p *Problems) resources(path *field.Path, r *corev1.ResourceRequirements) {
	p.Quantities(path.Child("limits"), r.Limits)
	p.Quantities(path.Child("requests"), r.Requests)
	for name, request := range r.Requests {
		exact := extended(name) || hugePages(name)
		switch limit, limited := r.Limits[name]; {
		case exact && !limited:
			p.Add(field.Required(path.Child("limits"), "Limit must be set for non overcommitable resources"))
		case exact && request.Cmp(limit) != 0:
			why := fmt.Sprintf("must be equal to %s limit of %s", name, &limit)
			p.Add(field.Invalid(path.Child("requests"), request.String(), why))
		case limited && request.Cmp(limit) > 0:
			why := fmt.Sprintf("must be less than or equal to %s limit of %s", name, &limit)
			p.Add(field.Invalid(path.Child("requests"), request.String(), why))
		}
	}
}

// podResources checks the requests and limits of a pod as a whole.
func (p *Problems) podResources(path *field.Path, spec *corev1.PodSpec) {
	p.resources(path, spec.Resources)
	for list, amounts := range map[string]corev1.ResourceList{
		"limits":   spec.Resources.Limits,
		"requests": spec.Resources.Requests,
	} {
		for name := range amounts {
			if !hugePages(name) {
				OneOf(p, path.Child(list).Key(string(name)), name,
					corev1.ResourceCPU, corev1.ResourceHugePagesPrefix, corev1.ResourceMemory)
			}
		}
	}
	containers := resourcehelper.AggregateContainerRequests(&corev1.Pod{Spec: *spec}, resourcehelper.PodResourcesOptions{})
	for name, request := range spec.Resources.Requests {
		sum := containers[name]
		p.InvalidIf(request.Cmp(sum) < 0, path.Child("requests").Key(string(name)), request.String(),
			"must be greater than or equal to aggregate container requests of "+sum.String())
	}
}

func (p *Problems) toleration(path *field.Path, t corev1.Toleration) {
	exists := t.Operator == corev1.TolerationOpExists
	if t.Key != "" {
		p.Add(metavalidation.ValidateLabelName(t.Key, path.Child("key"))...)
	}
	if t.Operator != "" {
		OneOf(p, path.Child("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	}
	if t.Effect != "" {
		OneOf(p, path.Child("effect"), t.Effect, taintEffects...)
	}
	p.InvalidIf(t.Key == "" && !exists, path.Child("operator"), t.Operator,
		"operator must be Exists when `key` is empty")
	p.InvalidIf(t.Value != "" && exists, path.Child("operator"), t.Value,
		"value must be empty when `operator` is 'Exists'")
	p.InvalidIf(t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute, path.Child("effect"), t.Effect,
		"effect must be 'NoExecute' when `tolerationSeconds` is set")
}

func (p *Problems) spread(path *field.Path, c corev1.TopologySpreadConstraint) {
	p.InvalidIf(c.MaxSkew <= 0, path.Child("maxSkew"), c.MaxSkew, "must be greater than zero")
	p.InvalidIf(ptr.Deref(c.MinDomains, 1) <= 0, path.Child("minDomains"), c.MinDomains, "must be greater than zero")
	p.Add(metavalidation.ValidateLabelName(c.TopologyKey, path.Child("topologyKey"))...)
	p.Selector(path.Child("labelSelector"), c.LabelSelector)
	OneOf(p, path.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
	honor, ignore := corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore
	OneOf(p, path.Child("nodeAffinityPolicy"), ptr.Deref(c.NodeAffinityPolicy, honor), honor, ignore)
	OneOf(p, path.Child("nodeTaintsPolicy"), ptr.Deref(c.NodeTaintsPolicy, ignore), honor, ignore)
}

const (
	requiredField  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredField = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (p *Problems) affinity(path *field.Path, a *corev1.Affinity) {
	if a := a.NodeAffinity; a != nil {
		path := path.Child("nodeAffinity")
		if required := a.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
				p.Add(field.Invalid(path.Child(requiredField), field.OmitValueType{}, err.Error()))
			}
		}
		preferred := a.PreferredDuringSchedulingIgnoredDuringExecution
		if _, err := nodeaffinity.NewPreferredSchedulingTerms(preferred); err != nil {
			p.Add(field.Invalid(path.Child(preferredField), field.OmitValueType{}, err.Error()))
		}
		for i, t := range preferred {
			p.weight(path.Child(preferredField).Index(i), t.Weight)
		}
	}
	if a := a.PodAffinity; a != nil {
		p.terms(path.Child("podAffinity"),
			a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := a.PodAntiAffinity; a != nil {
		p.terms(path.Child("podAntiAffinity"),
			a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func (p *Problems) weight(path *field.Path, weight int32) {
	p.InvalidIf(weight < 1 || weight > 100, path.Child("weight"), weight, "must be in the range 1-100")
}

func (p *Problems) terms(
	path *field.Path,
	required []corev1.PodAffinityTerm,
	preferred []corev1.WeightedPodAffinityTerm,
) {
	check := func(path *field.Path, t corev1.PodAffinityTerm) {
		p.Add(metavalidation.ValidateLabelName(t.TopologyKey, path.Child("topologyKey"))...)
		p.Selector(path.Child("labelSelector"), t.LabelSelector)
		p.Selector(path.Child("namespaceSelector"), t.NamespaceSelector)
	}
	for i, t := range required {
		check(path.Child(requiredField).Index(i), t)
	}
	for i, t := range preferred {
		p.weight(path.Child(preferredField).Index(i), t.Weight)
		check(path.Child(preferredField).Index(i).Child("podAffinityTerm"), t.PodAffinityTerm)
	}
}
