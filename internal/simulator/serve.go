package simulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
	"terraform-provider-crusoe/internal/store"
)

const (
	anyLoopbackPort = "127.0.0.1:0"
	// MaxSpeed is a simulated day in a real second.
	MaxSpeed = 86400

	clockTick     = 100 * time.Millisecond
	readLimit     = 30 * time.Second
	shutdownGrace = 500 * time.Millisecond
)

// ServeOptions says where to listen and how time passes.
type ServeOptions struct {
	// Listen and KubeListen are loopback addresses. Empty, the first is any port and the second the world's usual one.
	Listen, KubeListen string
	// Speed is simulated seconds per real second; 0 holds the clock.
	Speed float64
	// LetPodsStart passes the time that pods need after each change through Kubernetes, for a clock that is held.
	LetPodsStart bool
	// Private is for a server whose clients are told its Kubernetes address. The world's other users are not sent to it.
	Private bool
	// Polling, if set, is told of the requests to Kubernetes.
	Polling *Polling
}

// Server is a simulator that listens.
type Server struct {
	Endpoint, KubeAddress  string
	AccessKeyID, SecretKey string
	ProjectID              string

	sim       *Simulator
	options   ServeOptions
	handler   http.Handler
	api, kube net.Listener
	// clock is locked while this server runs the clock of a world in a directory.
	clock *flock.Flock
	// usual is the world's usual Kubernetes address. It is set if that was taken, and is restored on leaving.
	usual string
	// removed holds the IDs of the clusters where pods were removed, and no time has passed since.
	removed sync.Map
}

// Listen opens the ports of Crusoe's API and of Kubernetes. Requests are answered once Serve is called.
func (s *Simulator) Listen(ctx context.Context, options ServeOptions) (*Server, error) {
	options.Listen = cmp.Or(options.Listen, anyLoopbackPort)
	kubeListen := cmp.Or(options.KubeListen, anyLoopbackPort)
	if err := errors.Join(checkLoopback(options.Listen), checkLoopback(kubeListen)); err != nil {
		return nil, err
	}
	if !(options.Speed >= 0 && options.Speed <= MaxSpeed) {
		return nil, fmt.Errorf("speed must be 0 to %d, not %v", MaxSpeed, options.Speed)
	}
	server := &Server{sim: s, options: options, ProjectID: engine.ProjectID(engine.DefaultProject)}
	var err error
	if server.api, err = net.Listen("tcp", options.Listen); err != nil {
		return nil, err
	}
	if err := server.claimWorld(ctx); err != nil {
		err = fmt.Errorf("cannot serve the world %s: %w", s.location(), err)
		return nil, errors.Join(err, server.api.Close(), server.releaseClock())
	}
	server.Endpoint = "http://" + server.api.Addr().String() + api.BasePath
	return server, nil
}

// claimWorld makes the world if there is none, and takes what a server needs of it.
func (v *Server) claimWorld(ctx context.Context) error {
	err := v.sim.create(ctx, func(store.Tx) error { return nil })
	if err != nil && !errors.Is(err, store.ErrWorldExists) {
		return err
	}
	if err := v.claimClock(); err != nil {
		return err
	}
	return v.sim.store.Update(ctx, func(store.Tx) error { return v.prepare() })
}

// claimClock refuses a second server that would run the clock, since their speeds would add up.
func (v *Server) claimClock() error {
	if v.options.Speed == 0 || v.sim.inMemory() {
		return nil
	}
	v.clock = flock.New(v.sim.path(clockFile))
	if locked, err := v.clock.TryLock(); locked || err != nil {
		return err
	}
	return errors.New("another `sim serve` already runs its clock; stop that one, or give this one --speed 0")
}

func (v *Server) releaseClock() error {
	if v.clock == nil {
		return nil
	}
	return v.clock.Close()
}

func checkLoopback(address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil || !api.IsLoopback(host) {
		return fmt.Errorf("%q is not a loopback address such as 127.0.0.1:8080; the simulator listens on no other", address)
	}
	return nil
}

// prepare reads or makes the keys, and opens the Kubernetes port. The caller holds the world's write lock.
func (v *Server) prepare() error {
	k, err := v.sim.ensureKeys()
	if err != nil {
		return err
	}
	key, err := api.ParseKey(k.AccessKeyID, k.SecretKey)
	if err != nil {
		return err
	}
	v.AccessKeyID, v.SecretKey = k.AccessKeyID, k.SecretKey
	v.handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := key.Verify(r, time.Now()); err != nil {
			writeError(w, v.sim.apiError(err))
			return
		}
		v.sim.mux.ServeHTTP(w, r)
	})

	address := v.options.KubeListen
	if address == "" {
		if address, err = v.sim.usualKubeAddress(); err != nil {
			return err
		}
	}
	if err = checkLoopback(address); err == nil {
		v.kube, err = net.Listen("tcp", address)
	}
	if err != nil && v.options.KubeListen == "" {
		v.usual = address
		v.kube, err = net.Listen("tcp", anyLoopbackPort)
	}
	if err != nil {
		return err
	}
	v.KubeAddress = v.kube.Addr().String()
	v.sim.serving.Store(&v.KubeAddress)
	if v.options.Private {
		v.usual = "" // it stays as it is, so there is nothing to restore
		return nil
	}
	return v.sim.rememberKubeAddress(v.KubeAddress)
}

// Serve answers requests and runs the clock until ctx ends.
func (v *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	newServer := func(h http.Handler) *http.Server {
		return &http.Server{
			Handler:           h,
			ReadHeaderTimeout: readLimit,
			ErrorLog:          log.New(io.Discard, "", 0),
			BaseContext:       func(net.Listener) context.Context { return ctx }, // so that watches end
		}
	}
	cloud, kube := newServer(v.handler), newServer(v.kubeHandler())
	cloud.ReadTimeout, kube.TLSConfig = readLimit, v.kubeTLS()

	failed := make(chan error, 2)
	go func() { failed <- cloud.Serve(v.api) }()
	go func() { failed <- kube.ServeTLS(v.kube, "", "") }()
	err := v.runClock(ctx, failed)

	stop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = cloud.Shutdown(grace) // whoever is still connected after the grace is cut off below
	err = errors.Join(err, cloud.Close(), kube.Close(), v.releaseClock())
	v.sim.serving.Store(nil)
	if v.usual != "" {
		_ = v.sim.rememberKubeAddress(v.usual) // the world may have been reset meanwhile
	}
	return err
}

// runClock passes simulated time in step with real time, until ctx ends or something fails.
func (v *Server) runClock(ctx context.Context, failed <-chan error) error {
	ticker := time.NewTicker(clockTick)
	defer ticker.Stop()
	for last, behind := time.Now(), time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-failed:
			return err
		case now := <-ticker.C:
			// The cap keeps a machine that slept from waking into a long catch-up.
			behind += time.Duration(float64(min(now.Sub(last), time.Minute)) * v.options.Speed)
			last = now
		}
		if whole := behind.Truncate(time.Second); whole > 0 {
			behind -= whole
			err := v.sim.update(ctx, func(w *engine.World) error { w.Advance(whole); return nil })
			if err != nil && ctx.Err() == nil {
				return v.sim.apiError(err)
			}
		}
	}
}
