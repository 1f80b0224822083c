package simulator

import (
	"net/http"
	"slices"
	"strings"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/engine"
)

// routeAccount serves who the caller is, and what there is room for.
func (s *Simulator) routeAccount() {
	s.route(http.MethodGet, "/users/identities", reads, func(call) (any, error) { return engine.User(), nil })
	s.route(http.MethodGet, "/locations", reads, func(call) (any, error) { return list(api.Locations()) })
	s.route(http.MethodGet, "/capacities", reads, func(c call) (any, error) {
		return list(slices.DeleteFunc(c.Capacities(), func(free api.TypeCapacity) bool {
			return !c.matches("product_name", free.Type) || !c.matches("location", free.Location)
		}))
	})
	s.route(http.MethodGet, projectPath+"quotas", reads, func(c call) (any, error) { return c.Quotas(c.project()), nil })
}

// olderBasePath is what clients that were built on an earlier SDK ask for.
const olderBasePath = "/v1alpha5"

// serveOlderBasePath answers as the same route under /v1 does.
func (s *Simulator) serveOlderBasePath(w http.ResponseWriter, r *http.Request) {
	current := r.Clone(r.Context())
	current.URL.Path, current.URL.RawPath = api.BasePath+strings.TrimPrefix(r.URL.Path, olderBasePath), ""
	if _, pattern := s.mux.Handler(current); pattern == "/" {
		unknownRoute(w, r)
		return
	}
	s.mux.ServeHTTP(w, current)
}
