package engine

import (
	"bytes"
	"sync"
)

// Cache keeps a cluster's Kubernetes, and the pools that hold its nodes, decoded from one call to
// the next. kubectl makes many small requests, and decoding every node for each would cost more
// than all the rest.
//
// A cached value is used only if it encodes to the bytes that are stored, so a cache changes no
// result, whatever failed before and whoever else writes to the world. The zero value is ready for
// use, and safe for concurrent calls.
type Cache struct {
	inUse   sync.Mutex
	entries map[key]*entry
}

// borrow returns the entries, and a function to call when done with them. While one call has them, others get none.
func (c *Cache) borrow() (entries map[key]*entry, done func()) {
	if !c.inUse.TryLock() {
		return map[key]*entry{}, func() {}
	}
	if c.entries == nil {
		c.entries = map[key]*entry{}
	}
	return c.entries, c.inUse.Unlock
}

// encodesTo reports whether a cached entry is what decoding the body would give.
func (e *entry) encodesTo(body []byte) bool {
	if k, ok := e.value.(*kubernetes); e.value == nil || ok && (k.Objects == nil || k.Objects.Unsaved()) {
		return false
	}
	if e.writable {
		// It was handed out in a call that stored nothing.
		encoded, err := e.encode()
		if err != nil {
			return false
		}
		e.stored, e.writable = encoded, false
	}
	return bytes.Equal(e.stored, body)
}

// keep has a record that this call has loaded kept for the next.
func (w *World) keep(kind, id string) { w.cached[key{kind, id}] = w.loaded[key{kind, id}] }
