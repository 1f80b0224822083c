package controller

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// indexSet is some completion indexes of a Job, as ranges that are in order and do not touch.
type indexSet []indexRange

// indexRange includes both ends.
type indexRange struct{ first, last int }

// parseIndexes reads the form "1,3-5". It skips what is malformed, and then reports false.
func parseIndexes(text string) (set indexSet, valid bool) {
	valid = true
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || first > last || len(set) > 0 && first <= set[len(set)-1].last {
			valid = false
			continue
		}
		set = append(set, indexRange{first, last})
	}
	return set, valid
}

func indexesOf(text string) indexSet {
	set, _ := parseIndexes(text) // the controller wrote it, or validation has checked it
	return set
}

// String lists two neighbours, and makes a range of more, as the Job controller does.
func (set indexSet) String() string {
	parts := make([]string, len(set))
	for i, r := range set {
		switch r.last - r.first {
		case 0:
			parts[i] = strconv.Itoa(r.first)
		case 1:
			parts[i] = fmt.Sprintf("%d,%d", r.first, r.last)
		default:
			parts[i] = fmt.Sprintf("%d-%d", r.first, r.last)
		}
	}
	return strings.Join(parts, ",")
}

// with returns the set with one more index.
func (set indexSet) with(index int) indexSet {
	i, _ := set.search(index)
	var merged indexSet
	for _, r := range slices.Insert(slices.Clone(set), i, indexRange{index, index}) {
		if n := len(merged) - 1; n >= 0 && r.first <= merged[n].last+1 {
			merged[n] = indexRange{min(merged[n].first, r.first), max(merged[n].last, r.last)}
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

// search returns the place of the range that has the index, or else of the next one.
func (set indexSet) search(index int) (int, bool) {
	i, _ := slices.BinarySearchFunc(set, index, func(r indexRange, index int) int { return r.last - index })
	return i, i < len(set) && set[i].first <= index
}

// skip returns the first index from this one on that is not in the set.
func (set indexSet) skip(index int) int {
	for i, has := set.search(index); has; i, has = set.search(index) {
		index = set[i].last + 1
	}
	return index
}

func (set indexSet) size() int { return set.overlap(set) }

// overlap counts the indexes that are in both sets.
func (set indexSet) overlap(other indexSet) (count int) {
	for len(set) > 0 && len(other) > 0 {
		count += max(0, min(set[0].last, other[0].last)-max(set[0].first, other[0].first)+1)
		if set[0].last < other[0].last {
			set = set[1:]
		} else {
			other = other[1:]
		}
	}
	return count
}
