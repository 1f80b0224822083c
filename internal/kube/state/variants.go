package state

import (
	"cmp"
	"slices"
)

// The pods of a real ReplicaSet can differ, as when a webhook has given only some a sidecar. An import keeps each
// further shape in a variant: a revision with the hash of its base. Schedulers, kubelets and budgets treat it as any
// revision. Controllers count its pods as the base's, and make new pods from the base.

// Member is a pod whose successor has its name.
type Member struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

// linkRevisions follows the reading of a workload's revisions.
func (w *Workload) linkRevisions() {
	var variants []*Revision
	for _, r := range w.Revisions {
		if r.Workload = w; r.Variant {
			variants = append(variants, r)
		}
	}
	if len(variants) == 0 {
		return
	}
	for _, base := range w.Bases() {
		for _, r := range variants {
			if r.Hash == base.Hash {
				r.base, base.variants = base, append(base.variants, r)
			}
		}
	}
}

// Base returns the revision of which r is a variant, or else r.
func (r *Revision) Base() *Revision { return cmp.Or(r.base, r) }

// Bases returns the revisions that are no variants. It ends with the newest.
func (w *Workload) Bases() []*Revision {
	isVariant := func(r *Revision) bool { return r.Variant }
	if !slices.ContainsFunc(w.Revisions, isVariant) {
		return w.Revisions
	}
	return slices.DeleteFunc(slices.Clone(w.Revisions), isVariant)
}

// Owned adds up the counts of a revision and its variants.
func (r *Revision) Owned() Counts {
	total := r.Counts
	for _, variant := range r.variants {
		total.add(variant.Counts, 1)
	}
	return total
}

// For returns the variant that the pod of this name belongs to, or else r.
func (r *Revision) For(pod string) *Revision {
	for _, variant := range r.variants {
		if slices.ContainsFunc(variant.Members, func(m Member) bool { return m.Name == pod }) {
			return variant
		}
	}
	return r
}

// Updated pods are of their workload's newest revision, or of a variant of it.
func (p *Pod) Updated() bool { return p.Revision.Base() == p.Workload().Newest() }

// PodsToDelete returns the n active pods of r and its variants that a ReplicaSet would miss least, in that order.
func (r *Revision) PodsToDelete(n int) []*Pod {
	if len(r.variants) == 0 {
		return r.ownPodsToDelete(n)
	}
	var pods []*Pod
	for _, member := range append([]*Revision{r}, r.variants...) {
		if some := min(n, member.Counts.Active); some > 0 {
			pods = append(pods, member.ownPodsToDelete(some)...)
		}
	}
	rank := func(p *Pod) deletionRank { return p.Revision.groupOn[p.Node].rank(p) }
	slices.SortFunc(pods, func(a, b *Pod) int { return compareRanks(rank(a), rank(b)) })
	return pods[:n]
}
