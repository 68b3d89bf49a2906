package api

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/store"
)

// A Role says what a key may do within its tenant.
type Role string

// The roles. An operator cannot approve and an approver cannot start anything,
// so that it takes two people, or an admin, to let a held write go.
const (
	Anyone   Role = "anyone" // of a route that needs no key
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Approver Role = "approver"
	Admin    Role = "admin"
)

const (
	cookieName = "bridle_session"
	csrfHeader = "X-Bridle-CSRF"

	urlTokenLife = 5 * time.Minute
	// recheckEvery is how long a stream or a socket may outlive its key.
	recheckEvery = 30 * time.Second
)

// Caller is who made a request.
type Caller struct {
	Tenant string `json:"tenant"`
	KeyID  string `json:"key_id"`
	Name   string `json:"name"`
	Role   Role   `json:"role"`
}

// Can reports whether the caller may do what role may.
func (c Caller) Can(role Role) bool {
	return c.Role == role || c.Role == Admin || role == Viewer && (c.Role == Operator || c.Role == Approver)
}

func callerWith(key store.Key) Caller {
	return Caller{Tenant: key.Tenant, KeyID: key.ID, Name: key.Name, Role: Role(key.Role)}
}

type visitKey struct{}

// A visit is what a handler's context knows of its request.
type visit struct {
	Caller
	origin url.URL
}

func visitOf(ctx context.Context) *visit { return ctx.Value(visitKey{}).(*visit) }

func callerOf(ctx context.Context) Caller { return visitOf(ctx).Caller }

func tenantOf(ctx context.Context) string { return visitOf(ctx).Tenant }

func (rt route) needs() string {
	if rt.ownersOnly {
		return "the role " + string(rt.role) + " in the tenant " + store.DefaultTenant
	}
	return "the role " + string(rt.role)
}

// admit says who calls, as far as that is known even when they are refused.
func (s *Server) admit(rt route, r *http.Request) (Caller, error) {
	if rt.role == Anyone {
		return Caller{}, s.checkOrigin(r)
	}
	key, err := s.identify(rt, r)
	caller := callerWith(key)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return caller, unauthorized("the token is wrong, revoked or expired")
	case err == nil && (!caller.Can(rt.role) || rt.ownersOnly && caller.Tenant != store.DefaultTenant):
		return caller, huma.Error403Forbidden("this needs " + rt.needs() + ", but the key is " + key.Role + " in " + key.Tenant)
	}
	return caller, err
}

func (s *Server) identify(rt route, r *http.Request) (store.Key, error) {
	ctx := r.Context()
	if rt.urlToken && r.URL.Query().Has("token") { // No browser adds this by itself, so a page of any origin may use it.
		return s.Store.KeyByPass(ctx, r.URL.Query().Get("token"), r.URL.Path)
	}
	if err := s.checkOrigin(r); err != nil {
		return store.Key{}, err
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return s.Store.KeyByToken(ctx, strings.TrimSpace(token))
	}
	if rt.credential != nil {
		return s.Store.KeyByToken(ctx, rt.credential(r))
	}
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return store.Key{}, unauthorized("send a key, as Authorization: Bearer TOKEN")
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead && r.Header.Get(csrfHeader) == "" {
		return store.Key{}, huma.Error403Forbidden("a change that is made with the cookie needs the header " + csrfHeader)
	}
	return s.Store.KeyByPass(ctx, cookie.Value, cookiePurpose)
}

func unauthorized(why string) error {
	return huma.ErrorWithHeaders(huma.Error401Unauthorized(why), http.Header{"Www-Authenticate": {"Bearer"}})
}

// serving returns the context of an admitted request. It ends if the key is revoked.
func (s *Server) serving(r *http.Request, v *visit) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), visitKey{}, v))
	if v.KeyID == "" {
		return ctx, cancel
	}
	go func() {
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckEvery):
			}
			if _, err := s.Store.Key(ctx, v.KeyID); errors.Is(err, store.ErrNotFound) {
				return
			}
		}
	}()
	return ctx, cancel
}

// signedURL returns a WebSocket URL with a token that opens path alone, as the
// caller, on any node, for urlTokenLife.
func (s *Server) signedURL(ctx context.Context, path string) (string, error) {
	v := visitOf(ctx)
	token, err := s.Store.NewPass(ctx, v.KeyID, path, urlTokenLife)
	u := url.URL{Scheme: strings.Replace(v.origin.Scheme, "http", "ws", 1), Host: v.origin.Host, Path: path, RawQuery: "token=" + token}
	return u.String(), err
}
