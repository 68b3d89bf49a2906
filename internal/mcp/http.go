package mcp

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Handler serves sessions over streamable HTTP. Its requests must have been authenticated, by a bearer token.
type Handler struct {
	http.Handler
	life context.Context
	end  context.CancelFunc

	mu       sync.Mutex // orders the start of a session with Close
	sessions sync.WaitGroup
}

// NewHandler returns a Handler whose sessions end once they have had no request for idle.
func NewHandler(idle time.Duration, callerOf func(*http.Request) Caller) *Handler {
	h := &Handler{}
	h.life, h.end = context.WithCancel(context.Background())
	streams := sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return h.newServer(callerOf(r)) }, &sdk.StreamableHTTPOptions{
		SessionTimeout: idle,
		// It would refuse a reverse proxy on the same machine, and a rebound name has no token.
		DisableLocalhostProtection: true,
	})
	// The SDK ties a session to the user that its own middleware reports.
	h.Handler = auth.RequireBearerToken(func(_ context.Context, _ string, r *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: "key " + callerOf(r).Key}, nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(streams)
	return h
}

func (h *Handler) newServer(caller Caller) *sdk.Server {
	server, c, err := newServer(h.life, caller)
	if err != nil {
		slog.Error("cannot start an MCP session", "error", err)
		return nil
	}
	var first sync.Once
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			first.Do(func() {
				h.mu.Lock()
				defer h.mu.Unlock()
				h.sessions.Go(func() {
					if err := c.attend(request.GetSession().(*sdk.ServerSession)); err != nil {
						slog.Warn("an MCP session ended badly", "error", err)
					}
				})
			})
			return next(ctx, method, request)
		}
	})
	return server
}

// Close ends the sessions, with their streams and browsers, and waits for that.
func (h *Handler) Close() {
	h.end()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.sessions.Wait()
}
