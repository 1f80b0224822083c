package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Records is a stored world. The engine only reads it; Update returns the writes.
type Records interface {
	// Get returns nil if there is no such record.
	Get(kind, id string) ([]byte, error)
	IDs(kind string) ([]string, error)
}

// Record is one write. A nil body deletes.
type Record struct {
	Kind, ID string
	Body     []byte
}

// NoRecords is the world before its first write.
type NoRecords struct{}

func (NoRecords) Get(_, _ string) ([]byte, error) { return nil, nil }
func (NoRecords) IDs(string) ([]string, error)    { return nil, nil }

// The kinds of record. These names and the records' JSON are the storage format.
const (
	kindRoot       = "root"
	kindTimers     = "agenda"
	kindLedger     = "ledger"
	kindSerial     = "serial"
	kindCluster    = "cluster"
	kindPool       = "pool"
	kindKubernetes = "kubernetes"
	kindOperation  = "operation"
	kindHistory    = "operation_history"
	kindVPC        = "vpc"
)

type key struct{ kind, id string }

// entry is a record in use. Callers change value in place; comparing its encoding
// with stored finds the writes, so none can be forgotten.
type entry struct {
	value  any // nil if the record does not exist
	stored []byte
}

// loadError unwinds to View or Update, so that rules need not pass on errors that only a damaged file can cause.
type loadError struct{ error }

func catchLoadError(err *error) {
	switch r := recover().(type) {
	case nil:
	case loadError:
		*err = r.error
	default:
		panic(r)
	}
}

// find returns a record, or nil.
func find[T any](w *World, kind, id string) *T {
	e := w.loaded[key{kind, id}]
	if e == nil {
		body, err := w.records.Get(kind, id)
		if err != nil {
			panic(loadError{err})
		}
		e = &entry{stored: body}
		if body != nil {
			e.value = new(T)
			if err := json.Unmarshal(body, e.value); err != nil {
				panic(loadError{fmt.Errorf("the %s record %q is damaged: %w", kind, id, err)})
			}
		}
		w.loaded[key{kind, id}] = e
	}
	value, _ := e.value.(*T)
	return value
}

// must returns a record that another one refers to.
func must[T any](w *World, kind, id string) *T {
	value := find[T](w, kind, id)
	if value == nil {
		panic(loadError{fmt.Errorf("the %s record %q is missing", kind, id)})
	}
	return value
}

// findOr returns a record that is stored only once it differs from initial.
func findOr[T any](w *World, kind, id string, initial T) *T {
	if value := find[T](w, kind, id); value != nil {
		return value
	}
	stored, err := json.Marshal(initial)
	if err != nil {
		panic(loadError{err})
	}
	w.loaded[key{kind, id}] = &entry{value: &initial, stored: stored}
	return &initial
}

func singleton[T any](w *World, kind string, initial T) *T { return findOr(w, kind, "", initial) }

func insert[T any](w *World, kind, id string, value *T) {
	find[T](w, kind, id)
	w.loaded[key{kind, id}].value = value
}

func (w *World) remove(kind, id string) {
	if e := w.loaded[key{kind, id}]; e != nil {
		e.value = nil
		return
	}
	w.loaded[key{kind, id}] = &entry{stored: []byte("unread")}
}

// all returns every record of a kind, by ID.
func all[T any](w *World, kind string) []*T {
	ids, err := w.records.IDs(kind)
	if err != nil {
		panic(loadError{err})
	}
	for k := range w.loaded {
		if k.kind == kind {
			ids = append(ids, k.id)
		}
	}
	slices.Sort(ids)
	var values []*T
	for _, id := range slices.Compact(ids) {
		if value := find[T](w, kind, id); value != nil {
			values = append(values, value)
		}
	}
	return values
}

func (w *World) changedRecords() ([]Record, error) {
	var changed []Record
	for _, k := range slices.SortedFunc(maps.Keys(w.loaded), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.id, b.id))
	}) {
		e := w.loaded[k]
		var body []byte
		if e.value != nil {
			var err error
			if body, err = json.Marshal(e.value); err != nil {
				return nil, fmt.Errorf("encoding the %s record %q: %w", k.kind, k.id, err)
			}
		}
		if !bytes.Equal(body, e.stored) {
			changed = append(changed, Record{Kind: k.kind, ID: k.id, Body: body})
		}
	}
	return changed, nil
}
