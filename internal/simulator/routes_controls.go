package simulator

import (
	"net/http"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
)

// controlsPath holds the simulator's own routes. Faults never strike them.
const controlsPath = "/sim/"

// nothing is the answer of a control that has only success to report.
type nothing struct{}

// routeControls serves the one API behind the crusoe_sim_* resources and the `sim` commands.
func (s *Simulator) routeControls() {
	route := func(method, path string, mode access, fn endpoint) { s.route(method, controlsPath+path, mode, fn) }

	route(http.MethodGet, "status", reads, func(c call) (any, error) { return c.Status(c.query("cluster")) })
	route(http.MethodGet, "clusters/{id}", reads, func(c call) (any, error) { return c.AnyCluster(c.id()) })
	route(http.MethodGet, "events", reads, timeline)
	route(http.MethodPost, "events", writes, with(func(c call, req api.EventRequest) (api.EventResult, error) { return c.TriggerEvent(req) }))
	route(http.MethodPost, "wait", writes, with(func(c call, req api.WaitRequest) (api.WaitResult, error) { return c.Wait(req) }))
	route(http.MethodPost, "settle", writes, func(c call) (any, error) {
		c.Settle()
		return api.EventResult{Now: c.Now(), Events: c.Events()}, nil
	})

	limitKey := func(c call) api.LimitKey {
		return api.LimitKey{Kind: api.LimitKind(c.query("kind")), Type: c.query("type"), Scope: c.query("scope")}
	}
	route(http.MethodGet, "limit", reads, func(c call) (any, error) { return c.Limit(limitKey(c)) })
	route(http.MethodPut, "limit", writes, with(func(c call, l api.Limit) (nothing, error) { return nothing{}, c.SetLimit(l) }))
	route(http.MethodDelete, "limit", writes, func(c call) (any, error) { return nothing{}, c.ClearLimit(limitKey(c)) })

	route(http.MethodGet, "settings", reads, func(c call) (any, error) { return list(c.Settings()) })
	route(http.MethodPut, "settings", writes, with(func(c call, l []api.Setting) (nothing, error) { return nothing{}, c.Set(l) }))

	route(http.MethodGet, "faults", reads, func(c call) (any, error) { return list(c.Faults()) })
	route(http.MethodPost, "faults", writes, with(func(c call, f api.Fault) (api.Fault, error) { return c.AddFault(f) }))
	route(http.MethodDelete, "faults", writes, func(c call) (any, error) { return nothing{}, c.ClearFaults(c.query("kind")) })
	route(http.MethodDelete, "faults/{id}", writes, func(c call) (any, error) { return nothing{}, c.RemoveFault(c.id()) })

	route(http.MethodPost, "workloads/check", reads, func(c call) (any, error) { return engine.CheckManifest(c.body) })
	route(http.MethodPost, "workloads/apply", writes, func(c call) (any, error) { return c.ApplyManifest(c.query("cluster"), c.body) })
	route(http.MethodPost, "workloads/find", reads, with(func(c call, o api.Objects) (api.Objects, error) { return c.FindObjects(c.query("cluster"), o) }))
	route(http.MethodPost, "workloads/delete", writes, with(func(c call, o api.Objects) (api.Objects, error) { return c.DeleteObjects(c.query("cluster"), o) }))

	// This reset spares the keys, which its caller is using.
	s.mux.HandleFunc(http.MethodPost+" "+api.BasePath+controlsPath+"reset", func(w http.ResponseWriter, _ *http.Request) {
		if err := s.removeWorld(); err != nil {
			writeError(w, s.apiError(err))
			return
		}
		writeJSON(w, http.StatusOK, nothing{})
	})
}

func timeline(c call) (any, error) {
	filter, clusterID := api.EventFilterOf(c.params), ""
	if filter.Cluster != "" {
		cluster, err := c.AnyCluster(filter.Cluster)
		if err != nil {
			return nil, err
		}
		clusterID = cluster.ID
	}
	events, err := readEvents(c.tx, clusterID)
	if err != nil {
		return nil, err
	}
	if events, err = c.FilterEvents(events, filter); err != nil {
		return nil, err
	}
	return list(events)
}
