package api

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/store/storetest"
)

func TestKeysTenantsAndTheAuditLog(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		w := newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.Database = database })
		made := w.call(firstToken, "POST /v1/tenants", `{"name": "acme"}`).want(201)
		admin := made.field("token")
		w.call(firstToken, "POST /v1/tenants", `{"name": "acme"}`).want(409)
		w.call(firstToken, "POST /v1/tenants", `{"name": "../acme"}`).want(422)
		w.call(admin, "DELETE /v1/keys/"+made.field("id"), "").want(409, "last admin")
		viewer := w.call(admin, "POST /v1/keys", `{"name": "Li Wei\u0000", "role": "viewer"}`).field("token")

		const password = "quayside-4821"
		w.call(admin, "PUT /v1/secrets/PASSWORD", fmt.Sprintf(`{"value": %q, "hosts": ["portal.example"]}`, password)).want(200)
		for range 5 {
			w.call(viewer, "GET /v1/runs?q="+password, "").want(200)
		}
		w.call(viewer, "DELETE /v1/secrets/PASSWORD", "").want(403)
		w.call(admin+"x", "GET /v1/runs/"+admin, "").want(401)

		log := w.call(admin, "GET /v1/audit", "").want(200,
			`"name":"admin","method":"PUT","path":"/v1/secrets/PASSWORD","status":200,"address":"127.0.0.1"`,
			`"method":"DELETE","path":"/v1/secrets/PASSWORD","status":403`).text
		if n := strings.Count(log, `"path":"/v1/runs"`); n < 1 || n > 2 { // a minute may have begun
			t.Errorf("a poll is on record %d times: %s", n, log)
		}
		next := w.call(admin, "GET /v1/audit?limit=4", "").field("next")
		w.call(admin, "GET /v1/audit?cursor="+next, "").want(200, `"status":409`)

		misspelt := w.call(admin, "PUT /v1/secrets/PASSWORD", fmt.Sprintf(`{"value": %q, "host": "portal.example"}`, password)).want(422, "body.host")
		shown := log + misspelt.text + w.call(firstToken, "GET /v1/audit", "").want(200, `"path":"/v1/runs/{run_id}","status":401`).text +
			w.call(admin, "GET /v1/keys", "").want(200, "last_used").text + w.call(viewer, "GET /v1/secrets", "").want(200, "PASSWORD").text
		stored, _ := filepath.Glob(filepath.Join(w.config.Service.Run.Home, "*.db*"))
		for _, secret := range []string{firstToken, admin, viewer, password} {
			if strings.Contains(shown, secret) {
				t.Errorf("%s is in %s", secret, shown)
			}
			for _, file := range stored {
				if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(secret)) {
					t.Errorf("%s is in %s", secret, file)
				}
			}
		}

		w.call(firstToken, "DELETE /v1/tenants/default", "").want(409)
		w.call(firstToken, "DELETE /v1/tenants/acme", "").want(204)
		w.call(admin, "GET /v1/me", "").want(401)
		w.call(firstToken, "POST /v1/tenants", `{"name": "acme"}`).want(409, "once had")
	})
}

func TestTheFirstTokenIsMadeOnceAndCanBeReplaced(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	start := func(token string) *world {
		return newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.Service.Run.Home, cfg.FirstToken = home, token })
	}
	w := start("")
	made := w.NewToken
	w.call(made, "GET /v1/me", "").want(200, `"role":"admin"`)
	w.call("", "GET /v1/me", "", "Authorization", "Bearer ").want(401)
	operator := w.key("default", Operator)
	w.Close()

	// The shell may hold another key's token, for --server.
	for _, token := range []string{"", operator} {
		if w = start(token); w.NewToken != "" {
			t.Error("a later start made a token")
		}
		w.call(made, "GET /v1/me", "").want(200)
		w.call(operator, "GET /v1/me", "").want(200, `"role":"operator"`)
		w.Close()
	}
	w = start("another")
	w.call("another", "GET /v1/me", "").want(200, `"role":"admin"`)
	w.call(made, "GET /v1/me", "").want(401)
}
