// Package engine decides what happens to node pools as virtual time passes.
//
// The same calls always give the same world. To keep that true the package
// reads no clock, does no I/O and starts no goroutines. Pending work is stored
// as deadlines, not callbacks, because a world is reloaded between any two calls.
//
// A world is a set of records that are decoded on first use, so a call costs
// what it touches. A call that returns an error leaves no changes.
package engine

import (
	"time"

	"terraform-provider-crusoe/internal/api"
)

// Epoch is the time in a new world.
var Epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// World is the simulated cloud for the length of one call to View or Update.
type World struct {
	records Records
	// loaded has the records that this call has used, and cached those that calls keep for the next.
	loaded, cached map[key]*entry
	root           *root
	events         []api.Event
	// cloudSteps counts the steps of pools and clusters during this call.
	cloudSteps int
	// noDefaultGrace is set by SkipDefaultGrace, and for the length of some events.
	noDefaultGrace bool
	// onCheckpoint may be nil.
	onCheckpoint func() error
}

// root is what every request needs.
type root struct {
	// Now is always a whole second.
	Now time.Time `json:"now"`
	// Settings holds those that differ from their default.
	Settings map[string]string `json:"settings,omitempty"`
	Faults   []*api.Fault      `json:"faults,omitempty"`
}

// Changes is what an Update leaves to be stored.
type Changes struct {
	Records []Record
	Events  []api.Event
}

// View runs fn and drops whatever it changed.
func View(records Records, fn func(*World) error) error { return new(Cache).View(records, fn) }

// Update runs fn, lets everything happen that is due at that instant, and returns the changes.
func Update(records Records, fn func(*World) error) (Changes, error) {
	return new(Cache).Update(records, fn)
}

// View is the function of that name, with a cache.
func (c *Cache) View(records Records, fn func(*World) error) (err error) {
	defer catchLoadError(&err)
	cached, done := c.borrow()
	defer done()
	w := open(records)
	w.cached = cached
	return w.explainMissing(fn(w))
}

// Update is the function of that name, with a cache.
func (c *Cache) Update(records Records, fn func(*World) error) (changes Changes, err error) {
	defer catchLoadError(&err)
	cached, done := c.borrow()
	defer done()
	w := open(records)
	w.cached = cached
	if err := fn(w); err != nil {
		return Changes{}, w.explainMissing(err)
	}
	w.runDue()
	changed, err := w.changedRecords()
	return Changes{Records: changed, Events: w.Events()}, err
}

func open(records Records) *World {
	w := &World{records: records, loaded: map[key]*entry{}, cached: map[key]*entry{}}
	w.root = singleton(w, kindRoot, root{Now: Epoch})
	return w
}

// Now is the simulated time.
func (w *World) Now() time.Time { return w.root.Now }

// OnCheckpoint has fn called between the steps of long work. If fn returns an error,
// the work is abandoned, and View or Update returns that error and no changes.
func (w *World) OnCheckpoint(fn func() error) { w.onCheckpoint = fn }

func (w *World) checkpoint() {
	if w.onCheckpoint == nil {
		return
	}
	if err := w.onCheckpoint(); err != nil {
		panic(loadError{err})
	}
}

// reached reports whether a deadline is set and has come.
func (w *World) reached(deadline time.Time) bool {
	return !deadline.IsZero() && !deadline.After(w.Now())
}

// invalid turns a broken rule into the API's refusal.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return api.Invalid("%s", err)
}
