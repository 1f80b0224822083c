package state

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"terraform-provider-crusoe/internal/kube/object"
)

// LabelHash stands for a label and its value. Two labels with one hash only cost a needless look at a workload.
type LabelHash uint32

// anyLabel is what every pod has, and what a selector that insists on no one label is filed under.
const anyLabel LabelHash = 0

func hashLabel(key, value string) LabelHash {
	return LabelHash(object.HashStrings(0, key, value)>>32) | 1
}

func hashLabels(set labels.Set) []LabelHash {
	hashes := make([]LabelHash, 0, len(set)+1)
	for key, value := range set {
		hashes = append(hashes, hashLabel(key, value))
	}
	return hashes
}

// RequiredLabels returns those that a pod must have to be selected.
func RequiredLabels(s labels.Selector) []LabelHash {
	var hashes []LabelHash
	requirements, _ := s.Requirements()
	for _, requirement := range requirements {
		if value, exact := s.RequiresExactMatch(requirement.Key()); exact {
			hashes = append(hashes, hashLabel(requirement.Key(), value))
		}
	}
	slices.Sort(hashes)
	return hashes
}

// MayHaveLabels reports false only if no pod of the workload has them all. It need not be loaded.
func (w *Workload) MayHaveLabels(required []LabelHash) bool {
	return !slices.ContainsFunc(required, func(label LabelHash) bool { return !slices.Contains(w.Labels, label) })
}

// hashLabels sets Labels and Selects.
func (w *Workload) hashLabels() {
	w.Labels, w.Selects = nil, nil
	for _, r := range w.Revisions {
		w.Labels = append(w.Labels, hashLabels(r.Info().Labels)...)
		for _, term := range r.Info().Terms {
			w.Selects = append(w.Selects, RequiredLabels(term.Labels))
		}
	}
	slices.Sort(w.Labels)
	slices.SortFunc(w.Selects, slices.Compare)
	w.Labels, w.Selects = slices.Compact(w.Labels), slices.CompactFunc(w.Selects, slices.Equal)
}

// labelIndex spares loading every workload to match it against a selector.
type labelIndex struct {
	// having has the workloads whose pods may have a label.
	having workloadsByLabel
	// selecting has each workload with affinity terms under one label that each term insists on.
	selecting workloadsByLabel
}

type workloadsByLabel map[LabelHash]map[*Workload]bool

func (m workloadsByLabel) set(label LabelHash, w *Workload, member bool) {
	workloads := m[label]
	setMember(&workloads, w, member)
	if m[label] = workloads; len(workloads) == 0 {
		delete(m, label)
	}
}

func (s *Store) labelIndex() *labelIndex {
	if s.labels == nil {
		s.labels = &labelIndex{workloadsByLabel{}, workloadsByLabel{}}
		// All labels go in first, so that it is known which are rare.
		for _, w := range s.workloads {
			s.labels.setLabels(w, true)
		}
		for _, w := range s.workloads {
			s.labels.addTerms(w)
		}
	}
	return s.labels
}

// add and remove do nothing while there is no index.
func (x *labelIndex) add(w *Workload) {
	if x != nil {
		x.setLabels(w, true)
		x.addTerms(w)
	}
}

func (x *labelIndex) remove(w *Workload) {
	if x == nil {
		return
	}
	x.setLabels(w, false)
	for _, label := range append(slices.Concat(w.Selects...), anyLabel) {
		x.selecting.set(label, w, false)
	}
}

func (x *labelIndex) setLabels(w *Workload, member bool) {
	x.having.set(anyLabel, w, member)
	for _, label := range w.Labels {
		x.having.set(label, w, member)
	}
}

func (x *labelIndex) addTerms(w *Workload) {
	for _, required := range w.Selects {
		x.selecting.set(x.rarest(required), w, true)
	}
}

// rarest returns the label that the fewest workloads have, or anyLabel if none is given.
func (x *labelIndex) rarest(candidates []LabelHash) LabelHash {
	rarest := anyLabel
	for _, label := range candidates {
		if len(x.having[label]) <= len(x.having[rarest]) {
			rarest = label
		}
	}
	return rarest
}
