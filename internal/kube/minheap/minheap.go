// Package minheap is container/heap with a type parameter.
package minheap

import "container/heap"

// Heap keeps the least of its items on top.
type Heap[T any] struct{ list list[T] }

// New returns an empty heap. If moved is not nil, it is told each item's index, which Remove needs.
func New[T any](less func(a, b T) bool, moved func(item T, index int)) *Heap[T] {
	if moved == nil {
		moved = func(T, int) {}
	}
	return &Heap[T]{list[T]{less: less, moved: moved}}
}

func (h *Heap[T]) Len() int         { return len(h.list.items) }
func (h *Heap[T]) Top() T           { return h.list.items[0] }
func (h *Heap[T]) Push(item T)      { heap.Push(&h.list, item) }
func (h *Heap[T]) Pop() T           { return heap.Pop(&h.list).(T) }
func (h *Heap[T]) Remove(index int) { heap.Remove(&h.list, index) }

type list[T any] struct {
	items []T
	less  func(a, b T) bool
	moved func(T, int)
}

func (l *list[T]) Len() int           { return len(l.items) }
func (l *list[T]) Less(i, j int) bool { return l.less(l.items[i], l.items[j]) }

func (l *list[T]) Swap(i, j int) {
	l.items[i], l.items[j] = l.items[j], l.items[i]
	l.moved(l.items[i], i)
	l.moved(l.items[j], j)
}

func (l *list[T]) Push(item any) {
	l.moved(item.(T), len(l.items))
	l.items = append(l.items, item.(T))
}

func (l *list[T]) Pop() any {
	last := l.items[len(l.items)-1]
	l.items = l.items[:len(l.items)-1]
	return last
}
