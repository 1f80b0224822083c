// Package simulator puts Crusoe's HTTP API in front of the engine.
//
// One handler serves both an in-process transport and a loopback port. Each request
// is one transaction on the world's file, so it lands whole or not at all, and
// other processes see it at once.
package simulator

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
	"terraform-provider-crusoe/internal/store"
)

// Catalog lists the faults, events and settings.
func Catalog() api.Catalog { return engine.Catalog() }

// Simulator is the world of one directory. It touches no file until it is used.
type Simulator struct {
	dir   string
	store *store.Store
	mux   *http.ServeMux
	// serving is the address at which this process serves Kubernetes, if it does.
	serving atomic.Pointer[string]
}

// New returns the simulator of a directory.
func New(dir string) (*Simulator, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Simulator{dir: dir, store: store.New(dir), mux: http.NewServeMux()}
	s.routeCloud()
	s.routeNetworking()
	s.routeControls()
	s.mux.HandleFunc("/", unknownRoute)
	return s, nil
}

// Dir is where the world lives.
func (s *Simulator) Dir() string { return s.dir }

// Close releases the world's file.
func (s *Simulator) Close() error { return s.store.Close() }

// view runs fn on the world. tx is nil if nothing has been written yet.
func (s *Simulator) view(ctx context.Context, fn func(*engine.World, *store.Tx) error) error {
	err := s.store.View(ctx, func(tx *store.Tx) error {
		return engine.View(tx, func(w *engine.World) error { return fn(w, tx) })
	})
	if errors.Is(err, store.ErrNoWorld) {
		return engine.View(engine.NoRecords{}, func(w *engine.World) error { return fn(w, nil) })
	}
	return err
}

// update runs fn on the world and stores what it changed. fn may run twice.
func (s *Simulator) update(ctx context.Context, fn func(*engine.World) error) error {
	apply := func(tx *store.Tx) error {
		changes, err := engine.Update(tx, fn)
		if err != nil {
			return err
		}
		return save(tx, changes)
	}
	if err := s.store.Update(ctx, false, apply); !errors.Is(err, store.ErrNoWorld) {
		return err
	}
	// A first request that is refused, or changes nothing, leaves no file behind.
	if changes, err := engine.Update(engine.NoRecords{}, fn); err != nil || len(changes.Records) == 0 {
		return err
	}
	return s.create(ctx, apply)
}

// create is a write that makes the world if there is none.
func (s *Simulator) create(ctx context.Context, fn func(*store.Tx) error) error {
	if err := s.makeDir(); err != nil {
		return err
	}
	return s.store.Update(ctx, true, fn)
}

func save(tx *store.Tx, changes engine.Changes) error {
	for _, r := range changes.Records {
		if err := tx.Put(r.Kind, r.ID, r.Body); err != nil {
			return err
		}
	}
	if len(changes.Events) == 0 {
		return nil
	}
	for _, e := range changes.Events {
		body, err := json.Marshal(e)
		if err == nil {
			err = tx.AppendEvent(e.ClusterID, body)
		}
		if err != nil {
			return err
		}
	}
	return tx.TrimEvents(engine.MaxEvents)
}
