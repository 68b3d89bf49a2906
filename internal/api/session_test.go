package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

func TestTheLinkSignsInOnceAndTheCookieNeedsItsOrigin(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers)
	_, code, _ := strings.Cut(must(w.SignInLink(t.Context()))(t), "/#code=")
	body := fmt.Sprintf(`{"code": %q}`, code)
	w.call(code, "GET /v1/me", "").want(401)
	w.call("", "GET /v1/me", "", "Cookie", cookieName+"="+code).want(401)
	w.call("", "POST /v1/session", body, "Origin", "http://127.0.0.1:1").want(403)
	cookie := w.call("", "POST /v1/session", body).want(200, `"role":"admin"`).Cookies()[0]
	w.call("", "POST /v1/session", body).want(401)
	w.call("", "POST /v1/session", `{}`).want(401)
	if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure {
		t.Errorf("the cookie: %s", cookie)
	}

	withCookie := func(line, body string, header ...string) response {
		return w.call("", line, body, append(header, "Cookie", cookieName+"="+cookie.Value)...)
	}
	const key = `{"name": "ci", "role": "viewer"}`
	withCookie("GET /v1/me", "").want(200, `"owner":true`)
	withCookie("GET /v1/me", "", "Origin", "null").want(403)
	withCookie("POST /v1/keys", key).want(403, csrfHeader)
	withCookie("POST /v1/keys", key, csrfHeader, "1", "Origin", "http://127.0.0.1:1").want(403, "origin")
	withCookie("POST /mcp", "{}", csrfHeader, "1").want(401)
	withCookie("POST /v1/keys", key, csrfHeader, "1", "Origin", w.URL).want(201)
	if gone := withCookie("DELETE /v1/session", "", csrfHeader, "1").want(200).Cookies()[0]; gone.MaxAge >= 0 {
		t.Errorf("signing out left the cookie %s", gone)
	}
	withCookie("GET /v1/me", "").want(401)
}

func TestASignedURLOpensOnePathWhileItsKeyLives(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers)
	w.handleRaw(route{method: "GET", path: "/v1/socket/{n}", role: Operator, urlToken: true, hidden: true}, func(reply http.ResponseWriter, r *http.Request) error {
		_, err := fmt.Fprint(reply, callerOf(r.Context()).Tenant)
		return err
	})
	token := w.key("acme", Operator)
	key := must(w.Store.KeyByToken(t.Context(), token))(t)
	ctx := context.WithValue(t.Context(), visitKey{}, &visit{callerWith(key), url.URL{Scheme: "https", Host: "bridle.example"}})
	query, found := strings.CutPrefix(must(w.signedURL(ctx, "/v1/socket/1"))(t), "wss://bridle.example/v1/socket/1")
	if !found {
		t.Fatalf("the URL is %s", query)
	}
	cookie := w.call("", "POST /v1/session", fmt.Sprintf(`{"key": %q}`, token)).want(200).Cookies()[0]

	w.call("", "GET /v1/socket/1"+query, "", "Origin", "https://vnc-viewer.example").want(200, "acme")
	w.call("", "GET /v1/socket/2"+query, "").want(401)
	w.call(strings.TrimPrefix(query, "?token="), "GET /v1/me", "").want(401)
	w.call("", "GET /v1/socket/1?token="+must(w.Store.NewPass(ctx, key.ID, "/v1/socket/1", -time.Second))(t), "").want(401)

	w.call(w.key("acme", Admin), "DELETE /v1/keys/"+key.ID, "").want(204)
	w.call("", "GET /v1/socket/1"+query, "").want(401)
	w.call("", "GET /v1/me", "", "Cookie", cookieName+"="+cookie.Value).want(401)
	w.call(token, "GET /v1/me", "").want(401)
}
