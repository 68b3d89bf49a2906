package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

const (
	// heartbeatEvery keeps proxies from closing a quiet stream.
	heartbeatEvery = 15 * time.Second
	// sendTimeout frees the server of a client that has stopped reading.
	sendTimeout = time.Minute
)

func (s *Server) eventRoutes() {
	handle(s, route{id: "streamEvents", method: "GET", path: "/v1/runs/{run_id}/events", role: Viewer, produces: "text/event-stream",
		summary: "Follow a run's events; the last, named end, holds the run"},
		func(ctx context.Context, in *struct {
			RunID
			Last  int64 `header:"Last-Event-ID" minimum:"0" doc:"Go on after this event"`
			After int64 `query:"after" minimum:"0" doc:"The same, for a first request"`
		}) (*huma.StreamResponse, error) {
			_, err := s.Service.Run(ctx, tenantOf(ctx), in.ID)
			return &huma.StreamResponse{Body: func(hc huma.Context) {
				_, w := humago.Unwrap(hc)
				s.streamEvents(ctx, w, in.ID, max(in.Last, in.After))
			}}, err
		})
}

// streamEvents just stops at an error. With no end event the client knows to come back.
func (s *Server) streamEvents(ctx context.Context, w http.ResponseWriter, id string, after int64) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	ctx, cancel := context.WithCancel(ctx)
	var heart sync.WaitGroup
	defer heart.Wait()
	defer cancel()

	var sending sync.Mutex
	send := func(message string) {
		sending.Lock()
		defer sending.Unlock()
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(sendTimeout)) // not every writer has one
		if _, err := io.WriteString(w, message+"\n\n"); err != nil || control.Flush() != nil {
			cancel()
		}
	}
	sendJSON := func(label string, value any) {
		data, _ := json.Marshal(value) // it was stored as JSON; the result has no line break
		send(fmt.Sprintf("%s\ndata: %s", label, data))
	}
	send("retry: 1000")
	heart.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(heartbeatEvery):
				send(":")
			}
		}
	})
	for event, err := range s.Service.Events(ctx, tenantOf(ctx), id, after, true) {
		if err != nil {
			return
		}
		sendJSON(fmt.Sprint("id: ", event.Seq), event)
	}
	if run, err := s.Service.Run(ctx, tenantOf(ctx), id); err == nil && run.Ended() {
		sendJSON("event: end", run)
	}
}
