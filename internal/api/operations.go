package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/bridle-agent/bridle/internal/service"
)

const probeTimeout = 3 * time.Second

type health struct {
	Status string `json:"status" enum:"ok"`
}

func (s *Server) operationRoutes() {
	handle(s, route{id: "getStats", method: "GET", path: "/v1/stats", role: Viewer, summary: "Count the tenant's runs, cost and time by day"},
		func(ctx context.Context, in *struct {
			Days int `query:"days" minimum:"1" maximum:"366" default:"30"`
		}) (*reply[service.Stats], error) {
			return ok(s.Service.Stats(ctx, tenantOf(ctx), in.Days))
		})
	handle(s, route{id: "listNodes", method: "GET", path: "/v1/nodes", role: Viewer, ownersOnly: true, summary: "List the live nodes, with their pools"},
		func(ctx context.Context, _ *none) (*reply[list[service.Node]], error) {
			return listOf(s.Service.Nodes(ctx))
		})
	scrape := promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
	s.handleRaw(route{id: "getMetrics", method: "GET", path: "/metrics", role: Viewer, ownersOnly: true, produces: "text/plain", summary: "Get this node's metrics, for Prometheus"},
		func(w http.ResponseWriter, r *http.Request) error {
			scrape.ServeHTTP(w, r)
			return nil
		})
	handle(s, route{id: "getHealth", method: "GET", path: "/healthz", role: Anyone, summary: "See that the process answers"},
		func(context.Context, *none) (*reply[health], error) { return ok(health{"ok"}, nil) })
	handle(s, route{id: "getReadiness", method: "GET", path: "/readyz", role: Anyone, summary: "See that the node has its database, and is not draining"}, s.readiness)
}

// readiness gives its reason only to the log, as anyone may ask.
func (s *Server) readiness(ctx context.Context, _ *none) (*reply[health], error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := s.Service.Ready(ctx); err != nil {
		s.Log.Warn("not ready", "reason", err)
		return nil, huma.Error503ServiceUnavailable("the node is not ready; its log says why")
	}
	return ok(health{"ok"}, nil)
}
