package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

const adminToken = "the-first-admin-token"

// world is a real server with its console, one site that it may visit, and a scripted model.
type world struct {
	*api.Node
	t     testing.TB
	site  string
	model *modeltest.Server
}

func newWorld(t testing.TB, site http.Handler, script func(modeltest.Turn) string) *world {
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	w := &world{t: t, site: server.URL, model: modeltest.New(t, script)}
	w.Node = must(api.StartNode(t.Context(), api.NodeConfig{
		Listen: "127.0.0.1:0", FirstToken: adminToken, Console: Handler, Pool: bridle.PoolSize{Max: 2},
		Service: service.Config{Run: bridle.Config{
			Home: t.TempDir(), Model: "openai/script",
			ModelOptions: bridle.ModelOptions{BaseURL: w.model.URL, APIKey: "unchecked", Price: &bridle.Price{Input: 3, Output: 15}},
			Policy:       bridle.Policy{Allow: []string{server.Listener.Addr().String()}},
		}},
	}))
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w
}

// signIn follows the link that the server would print.
func (w *world) signIn(t *testing.T) *person {
	p := newPerson(t, w.URL)
	p.open(strings.TrimPrefix(must(w.SignInLink(t.Context())), w.URL))
	p.sees("What should the browser do?")
	return p
}

// fetch asks the server as the holder of token.
func (w *world) fetch(token, method, path string, body any) (*http.Response, string) {
	r := must(http.NewRequestWithContext(w.t.Context(), method, w.URL+path, bytes.NewReader(must(json.Marshal(body)))))
	r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	reply := must(http.DefaultClient.Do(r))
	defer reply.Body.Close()
	return reply, string(must(io.ReadAll(reply.Body)))
}

func (w *world) text(path string) string {
	w.t.Helper()
	reply, text := w.fetch(adminToken, "GET", path, nil)
	if reply.StatusCode != http.StatusOK {
		w.t.Fatalf("%s: %s: %s", path, reply.Status, text)
	}
	return text
}

// told reports whether the model has read text.
func (w *world) told(text string) bool {
	return strings.Contains(fmt.Sprint(w.model.Turns()), text)
}

// seed stores n runs that ended in the last four weeks. One in seven failed, and one in twenty was taken over.
func (w *world) seed(n int) {
	tasks := []string{"Find the status of order PO-2026-%04d", "Download the statement of account %d", "Check that invoice %d matches its delivery note", "查询订单 %d 的到货日期"}
	ctx, now := w.t.Context(), time.Now()
	err := w.Store.Update(ctx, func(tx *store.Tx) error {
		for i := range n {
			at := now.Add(-time.Hour - time.Duration(i)*(28*24*time.Hour/time.Duration(n)))
			run := store.Run{ID: store.NewID(at), Tenant: store.DefaultTenant, Status: "succeeded", Cost: float64(i*i%97) / 2000, RunInfo: store.RunInfo{
				Kind: kinds[i%5/4], Task: fmt.Sprintf(tasks[i%len(tasks)], 1000+i), Site: "portal.example.com", SubmittedBy: "admin", Takeover: i%20 == 3,
				Created: at, Started: at, Finished: at.Add(time.Duration(4000+i*i*31%29000) * time.Millisecond),
			}}
			if i%7 == 2 {
				run.Status = "failed"
			}
			run.Brief = must(json.Marshal(object{"steps": 3 + i%6, "usage": bridle.Usage{InputTokens: 900, CostUSD: &run.Cost}}))
			if err := tx.AddRun(ctx, run, []byte("{}")); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		w.t.Fatal(err)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.2000s", want, text)
		}
	}
}
