package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/store"
)

// The purposes of a pass, beside the path that a signed URL opens.
const (
	cookiePurpose = "cookie"
	linkPurpose   = "link"
)

const (
	cookieLife = 7 * 24 * time.Hour
	linkLife   = 15 * time.Minute
)

// Me is the caller, as the console shows them.
type Me struct {
	Caller
	Owner bool `json:"owner" doc:"The key is of the tenant that runs the server"`
	Can   struct {
		Operate bool `json:"operate"`
		Approve bool `json:"approve"`
		Admin   bool `json:"admin"`
	} `json:"can"`
	Version string `json:"version" doc:"The server's"`
}

type signIn struct {
	Key  string `json:"key,omitempty" doc:"A key's token"`
	Code string `json:"code,omitempty" doc:"The code in the link that the server printed"`
}

type withCookie[T any] struct {
	Cookie http.Cookie `header:"Set-Cookie"`
	Body   T
}

func (s *Server) sessionRoutes() {
	handle(s, route{id: "getMe", method: "GET", path: "/v1/me", role: Viewer, summary: "Say whose key this is"},
		func(ctx context.Context, _ *none) (*reply[Me], error) { return ok(describe(callerOf(ctx)), nil) })
	handle(s, route{id: "signIn", method: "POST", path: "/v1/session", role: Anyone, summary: "Exchange a key or a one-time code for a cookie"}, s.signIn)
	handle(s, route{id: "signOut", method: "DELETE", path: "/v1/session", role: Viewer, summary: "End the cookie's session"}, s.signOut)
}

func describe(c Caller) Me {
	me := Me{Caller: c, Owner: c.Tenant == store.DefaultTenant, Version: bridle.Version()}
	me.Can.Operate, me.Can.Approve, me.Can.Admin = c.Can(Operator), c.Can(Approver), c.Can(Admin)
	return me
}

func (s *Server) signIn(ctx context.Context, in *reply[signIn]) (*withCookie[Me], error) {
	var key store.Key
	var err error
	if in.Body.Code != "" {
		key, err = s.Store.SpendPass(ctx, in.Body.Code, linkPurpose)
	} else {
		key, err = s.Store.KeyByToken(ctx, in.Body.Key)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, unauthorized("the key is wrong, or the link has expired or was used")
	}
	if err != nil {
		return nil, err
	}
	visitOf(ctx).Caller = callerWith(key) // for the audit log
	token, err := s.Store.NewPass(ctx, key.ID, cookiePurpose, cookieLife)
	return &withCookie[Me]{sessionCookie(ctx, token, int(cookieLife.Seconds())), describe(callerWith(key))}, err
}

func (s *Server) signOut(ctx context.Context, in *struct {
	Token string `cookie:"bridle_session" hidden:"true"`
}) (*withCookie[none], error) {
	if _, err := s.Store.SpendPass(ctx, in.Token, cookiePurpose); err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return &withCookie[none]{Cookie: sessionCookie(ctx, "", -1)}, nil
}

// sessionCookie is Lax, so that a link in a chat message opens signed in. No GET changes anything.
func sessionCookie(ctx context.Context, token string, seconds int) http.Cookie {
	return http.Cookie{
		Name: cookieName, Value: token, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: visitOf(ctx).origin.Scheme == "https",
	}
}

// SignInLink returns a link to the console that signs in once, as the server's oldest admin.
func (s *Server) SignInLink(ctx context.Context) (string, error) {
	keys, err := s.Store.Keys(ctx, store.DefaultTenant)
	for _, key := range keys {
		if Role(key.Role) == Admin {
			code, err := s.Store.NewPass(ctx, key.ID, linkPurpose, linkLife)
			return s.config.Service.PublicURL + "/#code=" + code, err
		}
	}
	return s.config.Service.PublicURL, err
}
