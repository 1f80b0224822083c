package state

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"terraform-provider-crusoe/internal/kube/object"
)

// Allocation is what the pods that occupy a node take of it.
type Allocation struct {
	Requested object.Resources `json:"requested,omitzero"`
	// NonZeroRequested is the CPU and memory that scoring counts, in which no container is free.
	NonZeroRequested object.Resources       `json:"non_zero_requested,omitzero"`
	Ports            []corev1.ContainerPort `json:"ports,omitempty"`
	// ByPriority divides Requested, so that preemption can pass over a node without loading its pods. It is in order,
	// and leaves out the usual priority of zero, which has the rest.
	ByPriority []PriorityShare `json:"by_priority,omitempty"`
}

// PriorityShare is what a node's pods of one priority request.
type PriorityShare struct {
	Priority  int32            `json:"priority"`
	Requested object.Resources `json:"requested"`
}

// IsZero reports whether no pod occupies the node.
func (a Allocation) IsZero() bool { return a.Requested.Pods == 0 }

// Add adds one pod, or takes one away if sign is -1.
func (a *Allocation) Add(info *PodInfo, sign int) {
	a.Requested.Add(info.Requests, sign)
	a.NonZeroRequested.Add(info.NonZeroRequests, sign)
	for _, port := range info.HostPorts {
		if sign > 0 {
			a.Ports = append(a.Ports, port)
		} else if i := slices.Index(a.Ports, port); i >= 0 {
			a.Ports = slices.Delete(a.Ports, i, i+1)
		}
	}
	if info.Priority == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(a.ByPriority, info.Priority, func(share PriorityShare, priority int32) int {
		return cmp.Compare(share.Priority, priority)
	})
	if !found {
		a.ByPriority = slices.Insert(a.ByPriority, i, PriorityShare{Priority: info.Priority})
	}
	if a.ByPriority[i].Requested.Add(info.Requests, sign); a.ByPriority[i].Requested.Pods == 0 {
		a.ByPriority = slices.Delete(a.ByPriority, i, i+1)
	}
}

// HasPodsBelow reports whether some pod has a lower priority.
func (a *Allocation) HasPodsBelow(priority int32) bool {
	atZero := a.Requested.Pods
	for _, share := range a.ByPriority {
		if share.Priority < priority {
			return true
		}
		atZero -= share.Requested.Pods
	}
	return priority > 0 && atZero > 0
}

// RequestedFrom is what the pods of this priority and above request.
func (a *Allocation) RequestedFrom(priority int32) object.Resources {
	var sum object.Resources
	if priority <= 0 {
		sum = a.Requested.Clone()
	}
	for _, share := range a.ByPriority {
		switch {
		case priority <= 0 && share.Priority < priority:
			sum.Add(share.Requested, -1)
		case priority > 0 && share.Priority >= priority:
			sum.Add(share.Requested, +1)
		}
	}
	return sum
}

// Clone returns a copy that Add does not share.
func (a Allocation) Clone() Allocation {
	clone := Allocation{a.Requested.Clone(), a.NonZeroRequested.Clone(), slices.Clone(a.Ports), nil}
	for _, share := range a.ByPriority {
		clone.ByPriority = append(clone.ByPriority, PriorityShare{share.Priority, share.Requested.Clone()})
	}
	return clone
}
