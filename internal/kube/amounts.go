package kube

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

var gpuResources = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu"}

// amounts is a ResourceList that is cheap to add up. CPU is in thousandths.
type amounts struct {
	cpu, memory, pods int64
	// other is nearly always empty or just GPUs, for which a slice is several times faster than a map.
	other []amount
}

type amount struct {
	Name  corev1.ResourceName
	Value int64
}

// of returns the amount of one of the other resources.
func (a amounts) of(name corev1.ResourceName) int64 {
	if i := a.index(name); i >= 0 {
		return a.other[i].Value
	}
	return 0
}

func (a amounts) index(name corev1.ResourceName) int {
	return slices.IndexFunc(a.other, func(o amount) bool { return o.Name == name })
}

// maxAmount is far beyond any node, and small enough that sums do not overflow.
const maxAmount = 1 << 50

func amountsOf(list corev1.ResourceList) amounts {
	var a amounts
	for name, q := range list {
		value := int64(maxAmount)
		if q.AsApproximateFloat64() < maxAmount {
			value = q.Value()
		}
		switch {
		case name == corev1.ResourceCPU:
			a.cpu = value
			if value < maxAmount/1000 {
				a.cpu = q.MilliValue()
			}
		case name == corev1.ResourceMemory:
			a.memory = value
		case name == corev1.ResourcePods:
			a.pods = value
		case value > 0:
			a.other = append(a.other, amount{name, value})
		}
	}
	slices.SortFunc(a.other, func(x, y amount) int { return cmp.Compare(x.Name, y.Name) })
	return a
}

// add adds b, or takes it away if sign is -1.
func (a *amounts) add(b amounts, sign int64) {
	a.cpu += sign * b.cpu
	a.memory += sign * b.memory
	a.pods += sign * b.pods
	for _, o := range b.other {
		if i := a.index(o.Name); i >= 0 {
			a.other[i].Value += sign * o.Value
		} else {
			a.other = append(a.other, amount{o.Name, sign * o.Value})
		}
	}
}

func (a amounts) gpus() int64 {
	var total int64
	for _, name := range gpuResources {
		total += a.of(name)
	}
	return total
}

// lacking returns the resources of which want is more than is left of a after used.
func (a amounts) lacking(used, want amounts) []corev1.ResourceName {
	var names []corev1.ResourceName
	check := func(name corev1.ResourceName, have, used, want int64) {
		if want > 0 && want > have-used {
			names = append(names, name)
		}
	}
	check(corev1.ResourcePods, a.pods, used.pods, want.pods)
	check(corev1.ResourceCPU, a.cpu, used.cpu, want.cpu)
	check(corev1.ResourceMemory, a.memory, used.memory, want.memory)
	for _, o := range want.other {
		// A real node always has a disk, so one that gives no size is taken to have enough.
		if have := a.of(o.Name); have > 0 || o.Name != corev1.ResourceEphemeralStorage {
			check(o.Name, have, used.of(o.Name), o.Value)
		}
	}
	return names
}

func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func formatBytes(n int64) string {
	const mebibyte = 1 << 20
	return resource.NewQuantity((n+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI).String()
}

var hugeExponent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[eE][+-]?0*[1-9][0-9]{2}`) })

// parseQuantity refuses what apimachinery would spend minutes expanding, such as 1e-999999999.
func parseQuantity(text string) (resource.Quantity, error) {
	const maxLength = 64
	if len(text) > maxLength || hugeExponent().MatchString(text) {
		return resource.Quantity{}, errors.New("the quantity is out of range")
	}
	return resource.ParseQuantity(text)
}
