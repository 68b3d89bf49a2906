// Package api is the HTTP face of a service: its routes and their OpenAPI
// document, who may call each, and the audit log. It holds no logic of the
// service's own. There is one file for each resource; see docs/server.md.
package api

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/fleet"
	"github.com/bridle-agent/bridle/internal/mcp"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

// Server is an http.Handler for all of a node's routes.
type Server struct {
	Store   *store.Store
	Service *service.Service
	Log     *slog.Logger

	config   NodeConfig
	public   url.URL // zero, unless it was given
	mux      *http.ServeMux
	huma     huma.API
	registry []route
	console  http.Handler
	mcp      *mcp.Handler
	fleet    *fleet.Fleet
	audit    *auditLog
	metrics  *metrics
}

func newServer(db *store.Store, svc *service.Service, cfg NodeConfig, public url.URL) *Server {
	log := cfg.Service.Log
	s := &Server{
		Store: db, Service: svc, Log: log, config: cfg, public: public,
		mux: http.NewServeMux(), audit: &auditLog{store: db, log: log}, metrics: newMetrics(svc), fleet: fleet.New(db, svc, cfg.Service),
	}
	s.huma = huma.NewAPI(humaConfig(), adapter{s})
	s.routes()
	if cfg.Console != nil {
		s.console = cfg.Console(s)
	}
	return s
}

func (s *Server) routes() {
	s.runRoutes()
	s.eventRoutes()
	s.artifactRoutes()
	s.approvalRoutes()
	s.scheduleRoutes()
	s.recipeRoutes()
	s.credentialRoutes()
	s.sessionRoutes()
	s.keyRoutes()
	s.auditRoutes()
	s.operationRoutes()
	s.mcpRoutes()
	s.sandboxRoutes()
	s.liveRoutes()
	s.agentRunRoutes()
	s.forwardRoutes()
	s.documentRoutes()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	if err := s.checkDoor(r); err != nil {
		s.refuse(w, r, err)
		return
	}
	_, pattern := s.mux.Handler(r)
	if pattern == "" && s.console != nil && !strings.HasPrefix(r.URL.Path, "/v1/") {
		s.console.ServeHTTP(w, r)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/v1/v1/") {
		s.refuse(w, r, huma.Error404NotFound("the path has /v1 twice; give the server's URL without it"))
		return
	}
	// Much of what the routes return comes from pages. None of it may run in our origin.
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")
	s.mux.ServeHTTP(w, r)
}

// close ends the browsers that are no run's, and writes what is left of the audit log.
func (s *Server) close() error {
	s.mcp.Close()
	s.fleet.Close()
	s.audit.close()
	return nil
}
