package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	"github.com/bridle-agent/bridle/internal/service"
)

const firstToken = "the-first-admin-token"

// The tasks that the model knows. It fails any other.
const (
	readTask     = "Read the status"
	deleteTask   = "Remove the order"
	downloadTask = "Fetch the invoice"
	askTask      = "Find out the code"
)

// A world is a node with a real browser and database, a site, and a scripted model.
type world struct {
	*Node
	t       *testing.T
	site    string // the order's page
	deleted *atomic.Int32
	http    *http.Client
}

func newWorld(t *testing.T, adjust ...func(*NodeConfig)) *world {
	w := &world{t: t, deleted: new(atomic.Int32), http: &http.Client{Transport: new(http.Transport)}}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("POST /orders/delete", func(reply http.ResponseWriter, _ *http.Request) {
		w.deleted.Add(1)
		fmt.Fprint(reply, "<html><p>It is gone")
	})
	site := httptest.NewServer(mux)
	t.Cleanup(site.Close)
	w.site = site.URL + "/order.html"

	cfg := NodeConfig{
		Listen: "127.0.0.1:0", FirstToken: firstToken, Pool: bridle.PoolSize{Max: 4},
		Console: func(http.Handler) http.Handler { return http.NotFoundHandler() },
		Service: service.Config{Run: bridle.Config{
			Home: t.TempDir(), Model: "openai/script", ModelOptions: bridle.ModelOptions{BaseURL: modeltest.New(t, decide).URL, APIKey: "unchecked"},
			Policy: bridle.Policy{Allow: []string{site.Listener.Addr().String()}},
		}},
	}
	for _, f := range adjust {
		f(&cfg)
	}
	w.Node = must(StartNode(t.Context(), cfg))(t)
	t.Cleanup(func() {
		w.http.CloseIdleConnections()
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

// noBrowsers leaves runs queued.
func noBrowsers(cfg *NodeConfig) { cfg.Service.Slots = -1 }

func decide(turn modeltest.Turn) string {
	told := func(text string) bool { return strings.Contains(turn.System+turn.Prompt, text) }
	action := `{"action": "done", "success": false, "answer": "No."}`
	switch {
	case told("It is gone"):
		action = `{"action": "done", "success": true, "answer": "Gone.", "evidence": ["It is gone"]}`
	case told("wrong order"):
	case told(readTask), told("invoice.html"), told("code is 4821"):
		action = `{"action": "done", "success": true, "answer": "Shipped.", "data": {"status": "Shipped"}, "evidence": ["Status Shipped"]}`
	case told(deleteTask):
		action = fmt.Sprintf(`{"action": "click", "id": %d}`, turn.ID("button", "Delete"))
	case told(downloadTask):
		action = fmt.Sprintf(`{"action": "click", "id": %d}`, turn.ID("link", "Invoice"))
	case told(askTask):
		action = `{"action": "ask_human", "question": "What is the code?"}`
	}
	return `{"actions": [` + action + `]}`
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// key returns the token of a new key, which is named as its role.
func (w *world) key(tenant string, role Role) string {
	_ = w.Store.AddTenant(w.t.Context(), tenant) // it may be there
	_, token, err := w.Store.NewKey(w.t.Context(), tenant, string(role), string(role))
	return must(token, err)(w.t)
}

func (w *world) client(token string) *client.Client {
	return &client.Client{URL: w.URL, Token: token, HTTP: w.http}
}

type response struct {
	*http.Response
	t    *testing.T
	text string
}

// request makes one of a line such as "GET /v1/me". header holds names and values.
func (w *world) request(token, line, body string, header ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	r := must(http.NewRequestWithContext(w.t.Context(), method, w.URL+path, strings.NewReader(body)))(w.t)
	r.Header.Set("Content-Type", "application/json")
	if token != "" {
		r.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	r.Host = cmp.Or(r.Header.Get("Host"), r.Host)
	return r
}

func (w *world) call(token, line, body string, header ...string) response {
	w.t.Helper()
	reply := must(w.http.Do(w.request(token, line, body, header...)))(w.t)
	defer reply.Body.Close()
	return response{reply, w.t, string(must(io.ReadAll(reply.Body))(w.t))}
}

// want checks the status, and that the body holds each text.
func (r response) want(status int, texts ...string) response {
	r.t.Helper()
	matches := r.StatusCode == status
	for _, text := range texts {
		matches = matches && strings.Contains(r.text, text)
	}
	if !matches {
		r.t.Errorf("%s %s: got %d %.600s\nwant %d with %q", r.Request.Method, r.Request.URL.Path, r.StatusCode, r.text, status, texts)
	}
	return r
}

func (r response) field(name string) string {
	r.t.Helper()
	var fields map[string]any
	if _ = json.Unmarshal([]byte(r.text), &fields); fields[name] == nil {
		r.t.Fatalf("%s %s: no %s in %d %s", r.Request.Method, r.Request.URL.Path, name, r.StatusCode, r.text)
	}
	return fmt.Sprint(fields[name])
}

func (w *world) job(task string) string { return fmt.Sprintf(`{"task": %q, "url": %q}`, task, w.site) }

// finished returns the id of a run that has succeeded.
func (w *world) finished(token, task string) string {
	w.t.Helper()
	return w.call(token, "POST /v1/runs?wait=120", w.job(task)).want(202, `"status":"succeeded"`).field("run_id")
}

// asking returns the approval or the question that a new run waits for.
func (w *world) asking(token, task string) (asked client.Approval) {
	w.t.Helper()
	id := w.call(token, "POST /v1/runs", w.job(task)).field("run_id")
	for event, err := range w.client(token).Events(w.t.Context(), id) {
		if must(event, err)(w.t).Kind == "asking" {
			return *must(&asked, json.Unmarshal(event.Data, &asked))(w.t)
		}
	}
	w.t.Fatal("the run never asked:", w.call(token, "GET /v1/runs/"+id, "").text)
	return asked
}
