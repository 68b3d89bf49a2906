package api

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/store"
)

const (
	// maxUnwritten bounds the calls that wait for a database that is away.
	maxUnwritten = 10_000
	// auditDelay gathers calls into one transaction, and keeps it off the path of a reply.
	auditDelay  = 250 * time.Millisecond
	maxPathKept = 300
)

// auditLog takes calls to the store. It keeps no query, header or body, so no token or secret.
type auditLog struct {
	store *store.Store
	log   *slog.Logger

	writing sync.Mutex
	mu      sync.Mutex
	pending []store.Call
	timer   *time.Timer // set while a write is due
	closed  bool
	// seen are the reads and refusals of this minute. A poll or a flood is on record once for each.
	seen   map[store.Call]bool
	minute time.Time
}

func (s *Server) auditRoutes() {
	handle(s, route{id: "listAudit", method: "GET", path: "/v1/audit", role: Admin, summary: "List the tenant's API calls, newest first"},
		func(ctx context.Context, in *struct {
			Limit  int   `query:"limit" minimum:"1" maximum:"1000" default:"100"`
			Cursor int64 `query:"cursor" minimum:"0"`
		}) (*reply[list[store.Call]], error) {
			s.audit.write()
			calls, err := s.Store.Calls(ctx, tenantOf(ctx), in.Cursor, in.Limit)
			if len(calls) < in.Limit {
				return listOf(calls, err)
			}
			return pageOf(calls, strconv.FormatInt(calls[len(calls)-1].ID, 10), err)
		})
}

// record counts a call and puts it in the audit log. A stranger's goes to the log of the server's owners.
func (s *Server) record(rt route, r *http.Request, caller Caller, status int) {
	s.metrics.requests.WithLabelValues(rt.method+" "+rt.path, strconv.Itoa(status)).Inc()
	refused := status == http.StatusUnauthorized || status == http.StatusForbidden
	if caller.KeyID == "" && !refused {
		return
	}
	path := r.URL.EscapedPath()
	if caller.KeyID == "" {
		path = rt.path
	}
	s.audit.add(store.Call{
		Tenant: cmp.Or(caller.Tenant, store.DefaultTenant), KeyID: caller.KeyID, Name: caller.Name,
		Method: r.Method, Path: strings.Clone(path[:min(len(path), maxPathKept)]), Status: status, Address: s.clientAddress(r).String(),
	}, refused || r.Method == http.MethodGet && status != http.StatusSwitchingProtocols)
}

func (a *auditLog) add(call store.Call, oncePerMinute bool) {
	now := time.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if minute := now.Truncate(time.Minute); !minute.Equal(a.minute) || len(a.seen) >= maxUnwritten {
		a.minute, a.seen = minute, map[store.Call]bool{}
	}
	if oncePerMinute {
		if a.seen[call] {
			return
		}
		a.seen[call] = true
	}
	call.Time = now
	a.queue(append(a.pending, call))
}

// queue has calls written soon. It needs mu.
func (a *auditLog) queue(calls []store.Call) {
	for len(calls) > maxUnwritten || a.closed && len(calls) > 0 {
		a.log.Error("a call did not reach the audit log", "call", calls[0])
		calls = calls[1:]
	}
	if a.pending = calls; a.timer == nil && len(calls) > 0 {
		a.timer = time.AfterFunc(auditDelay, a.write)
	}
}

func (a *auditLog) write() {
	a.writing.Lock()
	defer a.writing.Unlock()
	a.mu.Lock()
	calls := a.pending
	a.pending, a.timer = nil, nil
	a.mu.Unlock()
	if len(calls) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if a.store.AddCalls(ctx, calls) != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.queue(append(calls, a.pending...))
	}
}

func (a *auditLog) close() {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.write()
}
