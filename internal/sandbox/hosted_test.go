package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/bridle-agent/bridle/internal/agentrun"
	"github.com/bridle-agent/bridle/internal/rental"
)

// Each stand-in here answers as its service's SDK or manual says, in front of a real browser,
// and fails its test unless what was rented is given back.

func standIn(t *testing.T, handler http.Handler) (url string, released func()) {
	server := httptest.NewServer(handler)
	var count atomic.Int32
	t.Cleanup(func() {
		server.Close()
		if n := count.Load(); n != 1 {
			t.Errorf("the sandbox was given back %d times", n)
		}
	})
	return server.URL, func() { count.Add(1) }
}

// relay joins a client to a browser. If answer returns a result for a command, the browser never sees that.
func relay(socket string, answer func(method string) any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		browser, _, err := websocket.Dial(ctx, socket, nil)
		if err != nil {
			return
		}
		defer browser.CloseNow() //nolint:errcheck // it may be gone
		client, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer client.CloseNow() //nolint:errcheck // the same
		pump := func(from, to *websocket.Conn) {
			defer cancel()
			from.SetReadLimit(-1)
			for {
				kind, message, err := from.Read(ctx)
				if err != nil {
					return
				}
				var command struct {
					ID                int
					Method, SessionID string
				}
				_ = json.Unmarshal(message, &command)
				receiver := to
				if answer != nil && answer(command.Method) != nil {
					receiver = from
					message, _ = json.Marshal(map[string]any{"id": command.ID, "sessionId": command.SessionID, "result": answer(command.Method)})
				}
				_ = receiver.Write(ctx, kind, message)
			}
		}
		go pump(browser, client)
		pump(client, browser)
	}
}

func agentRun(t *testing.T, c *trial) Config {
	keys := agentrun.Credentials{AccessKeyID: "STS.id", AccessKeySecret: "secret", SecurityToken: "token"}
	mux := http.NewServeMux()
	url, released := standIn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		again := r.Clone(r.Context())
		again.Header = http.Header{}
		at, _ := time.Parse(time.RFC3339, r.Header.Get("X-Acs-Date"))
		if keys.Sign(again, "cn-shanghai", at); again.Header.Get(agentrun.Header) != r.Header.Get(agentrun.Header) {
			http.Error(w, `{"code":"ERR_UNAUTHORIZED","message":"signature mismatch"}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	mux.HandleFunc("POST /sandboxes", func(w http.ResponseWriter, r *http.Request) {
		if order, _ := io.ReadAll(r.Body); string(order) != `{"sandboxIdleTimeoutSeconds":600,"templateName":"browsers"}` {
			t.Errorf("the order is %s", order)
		}
		fmt.Fprint(w, `{"code":"SUCCESS","data":{"sandboxId":"01K","status":"CREATING","templateName":"browsers"}}`)
	})
	var checks atomic.Int32
	mux.HandleFunc("GET /sandboxes/01K/health", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"status":%q}`, map[bool]string{false: "starting", true: "ok"}[checks.Add(1) > 1])
	})
	socket := usersBrowser(t, "")
	mux.HandleFunc("GET /sandboxes/01K/ws/automation", func(w http.ResponseWriter, r *http.Request) {
		if checks.Load() > 1 && r.FormValue("tenantId") == "1234" {
			relay(socket, nil)(w, r)
		}
	})
	mux.HandleFunc("DELETE /sandboxes/01K", func(w http.ResponseWriter, _ *http.Request) {
		released()
		fmt.Fprint(w, `{"code":"SUCCESS","data":{"sandboxId":"01K","status":"TERMINATED"}}`)
	})
	for name, value := range map[string]string{
		"ACCESS_KEY_ID": keys.AccessKeyID, "ACCESS_KEY_SECRET": keys.AccessKeySecret, "SECURITY_TOKEN": keys.SecurityToken,
		"ACCOUNT_ID": "1234", "REGION": "cn-shanghai", "DATA_ENDPOINT": url,
	} {
		t.Setenv("AGENTRUN_"+name, value)
	}
	c.liveView = "/sandboxes/01K/ws/liveview?tenantId=1234"
	return Config{Remote: rental.Config{Provider: "agentrun", Template: "browsers"}}
}

func browserbase(t *testing.T, c *trial) Config {
	mux := http.NewServeMux()
	url, released := standIn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-BB-API-Key") != "key" && r.FormValue("signingKey") != "signed" {
			http.Error(w, `{"statusCode":401,"error":"Unauthorized","message":"Unauthorized"}`, http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	mux.HandleFunc("POST /v1/sessions", func(w http.ResponseWriter, r *http.Request) {
		if order, _ := io.ReadAll(r.Body); !strings.Contains(string(order), `"timeout":900`) || !strings.Contains(string(order), `"logSession":false`) {
			t.Errorf("the order is %s", order)
		}
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"id":"s1","status":"RUNNING","connectUrl":"ws://%s/connect?signingKey=signed"}`, r.Host)
	})
	mux.Handle("GET /connect", relay(usersBrowser(t, ""), nil))
	mux.HandleFunc("GET /v1/sessions/s1/debug", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"debuggerFullscreenUrl":"https://live.test/first","pages":[{"id":"F1","debuggerFullscreenUrl":"https://live.test/first"},
			{"id":%q,"debuggerFullscreenUrl":"https://live.test/ours"}]}`, c.tab.id)
	})
	mux.HandleFunc("POST /v1/sessions/s1", func(w http.ResponseWriter, r *http.Request) {
		if update, _ := io.ReadAll(r.Body); string(update) == `{"status":"REQUEST_RELEASE"}` {
			released()
		}
		fmt.Fprint(w, `{"id":"s1","status":"COMPLETED"}`)
	})
	t.Setenv("BROWSERBASE_API_KEY", "key")
	c.liveView = "https://live.test/ours"
	return Config{Remote: rental.Config{Provider: "browserbase", URLs: []string{url}, Lifetime: 15 * time.Minute}}
}

func browserless(t *testing.T, c *trial) Config {
	c.liveView = "https://live.test/live/index.html?i=1"
	browser := relay(usersBrowser(t, ""), func(method string) any {
		if method == "Browserless.liveURL" {
			return map[string]any{"error": nil, "liveURLId": "1", "liveURL": c.liveView}
		}
		return nil
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RequestURI() != "/chromium?blockAds=true&timeout=900000&token=key" {
			http.Error(w, "Bad or missing authentication.", http.StatusUnauthorized)
			return
		}
		browser(w, r)
	}))
	t.Cleanup(server.Close)
	t.Setenv("BROWSERLESS_TOKEN", "key")
	return Config{Remote: rental.Config{Provider: "browserless", URLs: []string{server.URL + "/chromium?blockAds=true"}, Lifetime: 15 * time.Minute}}
}

// cdpList has a browser that is down, which is passed over.
func cdpList(t *testing.T, _ *trial) Config {
	down := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(down.Close)
	return Config{Remote: rental.Config{Provider: "cdp", URLs: []string{down.URL, usersBrowser(t, ""), down.URL}}}
}

func commands(t *testing.T, c *trial) Config {
	names := filepath.Join(t.TempDir(), "names")
	t.Setenv("NAMES", names)
	t.Setenv("SOCKET", usersBrowser(t, ""))
	t.Cleanup(func() {
		text, _ := os.ReadFile(names)
		if words := strings.Fields(string(text)); len(words) != 2 || words[0] != words[1] {
			t.Errorf("started and stopped: %q", words)
		}
	})
	c.liveView = "https://live.test/vnc"
	const note = `echo "$SANDBOX_NAME" >> "$NAMES"`
	return Config{Remote: rental.Config{Provider: "command", Start: note + `; echo starting; echo "$SOCKET"; echo ` + c.liveView, Stop: note}}
}

func TestRunsOnOneListedBrowserShareNothing(t *testing.T) {
	config, site := cdpList(t, nil), newSite(t, false)
	var tabs []*tab
	for range 2 {
		s := started(t, config)
		s.Lease(newGate(site))
		tab := newTab(t, s)
		tab.open(t, site.URL+"/ways-out.html")
		tab.want(t, "0", `document.cookie + localStorage.length`)
		tab.want(t, "visited=yes", `post(localStorage.note = "mine").then(() => document.cookie)`)
		tabs = append(tabs, tab)
	}
	tabs[0].want(t, "mine", "localStorage.note")
}
