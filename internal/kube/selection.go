package kube

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// podSelector selects pods by label and namespace.
type podSelector struct {
	labels     labels.Selector
	namespaces []string
	// namespaceLabels selects further namespaces, if it is not nil.
	namespaceLabels labels.Selector
}

// selectorOf converts a selector that validation has checked.
func selectorOf(s *metav1.LabelSelector) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// narrowed adds, for each of the keys that the pod has, a requirement on its value.
func narrowed(s labels.Selector, own labels.Set, op selection.Operator, keys []string) labels.Selector {
	for _, key := range keys {
		if value, has := own[key]; has {
			if requirement, err := labels.NewRequirement(key, op, []string{value}); err == nil {
				s = s.Add(*requirement)
			}
		}
	}
	return s
}

func (c *Cluster) selects(s podSelector, r *revision) bool {
	name := r.owner.ref.Namespace
	if !slices.Contains(s.namespaces, name) {
		if s.namespaceLabels == nil {
			return false
		}
		if ns := c.namespace(name); ns == nil || !s.namespaceLabels.Matches(labels.Set(ns.Labels)) {
			return false
		}
	}
	return s.labels.Matches(r.profile().labels)
}

// term is a pod affinity or anti-affinity term of a revision.
type term struct {
	podSelector
	owner       *revision
	topologyKey string
	// kind is affinityRule, antiAffinityRule or preferenceRule.
	kind ruleKind
	// weight is a preference's, and negative for anti-affinity.
	weight int
}

func termsOf(r *revision, own labels.Set) []term {
	var terms []term
	add := func(t corev1.PodAffinityTerm, kind ruleKind, weight int32) {
		s := podSelector{labels: selectorOf(t.LabelSelector), namespaces: t.Namespaces}
		s.labels = narrowed(narrowed(s.labels, own, selection.In, t.MatchLabelKeys), own, selection.NotIn, t.MismatchLabelKeys)
		if t.NamespaceSelector != nil {
			s.namespaceLabels = selectorOf(t.NamespaceSelector)
		} else if len(t.Namespaces) == 0 {
			s.namespaces = []string{r.owner.ref.Namespace}
		}
		terms = append(terms, term{s, r, t.TopologyKey, kind, int(weight)})
	}
	addAll := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm, kind ruleKind, sign int32) {
		for _, t := range required {
			add(t, kind, 0)
		}
		for _, t := range preferred {
			add(t.PodAffinityTerm, preferenceRule, sign*t.Weight)
		}
	}
	if affinity := r.Template.Spec.Affinity; affinity != nil {
		if a := affinity.PodAffinity; a != nil {
			addAll(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, affinityRule, 1)
		}
		if a := affinity.PodAntiAffinity; a != nil {
			addAll(a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution, antiAffinityRule, -1)
		}
	}
	return terms
}

type label struct{ key, value string }

// labelIndex spares matching every selector against every revision. Both maps
// hold, under the zero label, what cannot be found by any one label.
type labelIndex struct {
	revisions map[label][]*revision
	terms     map[label][]term
}

func (c *Cluster) labelIndex() *labelIndex {
	if c.labels != nil {
		return c.labels
	}
	c.labels = &labelIndex{map[label][]*revision{}, map[label][]term{}}
	for r := range c.revisions() {
		c.labels.revisions[label{}] = append(c.labels.revisions[label{}], r)
		for key, value := range r.profile().labels {
			c.labels.revisions[label{key, value}] = append(c.labels.revisions[label{key, value}], r)
		}
	}
	for r := range c.revisions() {
		for _, t := range r.profile().terms {
			rarest := c.labels.rarest(t.labels)
			c.labels.terms[rarest] = append(c.labels.terms[rarest], t)
		}
	}
	return c.labels
}

// rarest returns the least common label that the selector insists on.
func (x *labelIndex) rarest(s labels.Selector) label {
	var rarest label
	requirements, _ := s.Requirements()
	for _, requirement := range requirements {
		value, exact := s.RequiresExactMatch(requirement.Key())
		if l := (label{requirement.Key(), value}); exact && len(x.revisions[l]) <= len(x.revisions[rarest]) {
			rarest = l
		}
	}
	return rarest
}

// selected returns the revisions whose pods the selector selects.
func (c *Cluster) selected(s podSelector) []*revision {
	index := c.labelIndex()
	var found []*revision
	for _, r := range index.revisions[index.rarest(s.labels)] {
		if c.selects(s, r) {
			found = append(found, r)
		}
	}
	return found
}

// termsAbout returns the terms, of any revision, that select r's pods. Their order has no meaning.
func (c *Cluster) termsAbout(r *revision) []term {
	index := c.labelIndex()
	found := slices.Clone(index.terms[label{}])
	for key, value := range r.profile().labels {
		found = append(found, index.terms[label{key, value}]...)
	}
	return slices.DeleteFunc(found, func(t term) bool { return !c.selects(t.podSelector, r) })
}
