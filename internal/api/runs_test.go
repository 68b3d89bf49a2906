package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/service"
)

func TestARunIsSubmittedOnceAndGivesItsResultAndFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c, ctx := w.client(firstToken), t.Context()
	id := w.call(firstToken, "POST /v1/runs", w.job(readTask), "Idempotency-Key", "k").want(202).field("run_id")
	w.call(firstToken, "POST /v1/runs", w.job(readTask), "Idempotency-Key", "k").want(202, id)
	w.call(firstToken, "POST /v1/runs", w.job(deleteTask), "Idempotency-Key", "k").want(409)
	if run := must(c.Wait(ctx, id))(t); run.Status != bridle.Succeeded || string(run.Data) != `{"status":"Shipped"}` || len(run.Evidence) != 1 {
		t.Fatalf("the run: %+v", run)
	}
	w.call(firstToken, "GET /v1/runs/"+id+"/timeline", "").want(200, "Status Shipped")
	w.call(firstToken, "GET /metrics", "").want(200, `bridle_runs_ended_total{status="succeeded"} 1`, `bridle_http_requests_total{route="POST /v1/runs",status="409"} 1`)

	file := filepath.Join(t.TempDir(), "case.yaml")
	must(file, os.WriteFile(file, []byte(w.call(firstToken, "GET /v1/runs/"+id+"/case", "").want(200, "Shipped").text), 0o600))(t)
	if cases := must(eval.Load(eval.LoadOptions{}, file))(t); cases[0].Task != readTask {
		t.Errorf("the case: %+v", cases)
	}

	replay := must(c.Submit(ctx, client.Submission{Recipe: string(must(c.Recipe(ctx, id))(t).YAML())}))(t)
	if run := must(c.Wait(ctx, replay.RunID))(t); run.Status != bridle.Succeeded || run.ModelCalls != 0 {
		t.Errorf("the replay: %+v", run)
	}
	first, next, err := c.Runs(ctx, url.Values{"limit": {"1"}})
	second, _, _ := c.Runs(ctx, url.Values{"cursor": {next}, "q": {"status"}, "status": {"succeeded"}})
	if err != nil || len(first) != 1 || len(second) != 1 || first[0].RunID != replay.RunID || second[0].RunID != id {
		t.Errorf("the pages: %+v, %+v, %v", first, second, err)
	}
}

func TestADownloadedPageCannotRunInOurOrigin(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.finished(firstToken, downloadTask)
	paths := []string{"report"}
	for _, file := range must(w.client(firstToken).Artifacts(t.Context(), id))(t) {
		paths = append(paths, "artifacts/"+file.Name)
	}
	sawScript := false
	for _, path := range paths {
		got := w.call(firstToken, "GET /v1/runs/"+id+"/"+path, "").want(200)
		sawScript = sawScript || strings.Contains(got.text, "<script>fetch")
		inert := got.Header.Get("Content-Type") == "image/jpeg" || strings.HasPrefix(got.Header.Get("Content-Disposition"), "attachment")
		if !inert || !strings.HasPrefix(got.Header.Get("Content-Security-Policy"), "sandbox;") || got.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s is served with %v", path, got.Header)
		}
	}
	if !sawScript {
		t.Errorf("the download is not among %q", paths)
	}
	w.call(firstToken, "GET /v1/runs/"+id+"/artifacts/..%2f..%2fbridle.db", "").want(404)
}

func TestOnlyAnApproverLetsAWriteGo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ctx, operator, approver := t.Context(), w.key("acme", Operator), w.client(w.key("acme", Approver))

	asked := w.asking(operator, deleteTask)
	w.call(operator, "GET /v1/runs/"+asked.RunID, "").want(200, `"status":"waiting"`)
	w.call(operator, "POST /v1/approvals/"+asked.ID+"/decision", `{"approved": true}`).want(403)
	w.call(operator, "POST /v1/approvals/"+asked.ID+"/answer", `{"answer": "yes"}`)
	if pending := must(approver.Pending(ctx))(t); len(pending) != 1 || pending[0].Request.Method != http.MethodPost || w.deleted.Load() != 0 {
		t.Fatalf("pending: %+v, deleted %d", pending, w.deleted.Load())
	}
	must(0, approver.Decide(ctx, asked.ID, bridle.Decision{Approved: true}))(t)
	if run := must(approver.Wait(ctx, asked.RunID))(t); run.Status != bridle.Succeeded || w.deleted.Load() != 1 {
		t.Errorf("deleted %d: %+v", w.deleted.Load(), run)
	}
	w.call(approver.Token, "POST /v1/approvals/"+asked.ID+"/decision", `{"approved": false}`).want(409)
	w.call(operator, "GET /v1/approvals/"+asked.ID, "").want(200, `"decided_by":"approver"`)

	asked = w.asking(operator, askTask)
	must(0, w.client(operator).Answer(ctx, asked.ID, "The code is 4821"))(t)
	w.call(operator, "GET /v1/runs/"+asked.RunID+"?wait=120", "").want(200, `"status":"succeeded"`)
}

// cutter ends each stream early, a little later each time.
type cutter struct {
	http.RoundTripper
	cuts int64
}

func (c *cutter) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := c.RoundTripper.RoundTrip(r)
	if err == nil {
		c.cuts++
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, 200<<(2*c.cuts)), response.Body}
	}
	return response, err
}

func TestEventsSurviveALostConnection(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.call(firstToken, "POST /v1/runs", w.job(readTask)).field("run_id")
	numbers := func(c *client.Client) (all []int) {
		for event, err := range c.Events(t.Context(), id) {
			all = append(all, must(event, err)(t).Seq)
		}
		return all
	}
	cut := &cutter{RoundTripper: w.http.Transport}
	live, whole := numbers(&client.Client{URL: w.URL, Token: firstToken, HTTP: &http.Client{Transport: cut}}), numbers(w.client(firstToken))
	if !slices.Equal(live, whole) || len(whole) < 5 || cut.cuts < 2 {
		t.Errorf("over %d connections: %v, want %v", cut.cuts, live, whole)
	}
	last := w.call(firstToken, "GET /v1/runs/"+id+"/events", "", "Last-Event-ID", fmt.Sprint(whole[len(whole)-1])).want(200, "event: end", `"succeeded"`)
	if strings.Contains(last.text, "id: ") {
		t.Errorf("after the last event: %s", last.text)
	}
}

func TestBadAndExcessSubmissionsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.Service.Caps.Queued = 1 })
	w.call(firstToken, "POST /v1/runs", `{}`).want(422)
	w.call(firstToken, "POST /v1/runs", `{"task": "a", "modle": "b"}`).want(422, "modle")
	w.call(firstToken, "POST /v1/runs", `{"task": "a", "writes": "allow"}`).want(403)
	w.call(firstToken, "GET /v1/runs?staus=failed", "").want(422, "staus")
	id := w.call(firstToken, "POST /v1/runs", w.job(readTask), "Content-Type", "application/x-www-form-urlencoded").want(202, `"status":"queued"`).field("run_id")
	if got := w.call(firstToken, "POST /v1/runs", w.job(readTask)).want(429); got.Header.Get("Retry-After") == "" {
		t.Error("429 has no Retry-After")
	}
	w.call(firstToken, "GET /v1/runs/"+id+"/recipe", "").want(409)
	must(w.client(firstToken).Cancel(t.Context(), id))(t)
	w.call(firstToken, "GET /v1/runs/"+id+"?wait=120", "").want(200, `"status":"cancelled"`)
	w.call(firstToken, "POST /v1/runs", w.job(readTask)).want(202)
}

func TestADrainingNodeFinishesItsRunAndAnswersMeanwhile(t *testing.T) {
	t.Parallel()
	w := newWorld(t, func(cfg *NodeConfig) { cfg.DrainTime = 2 * time.Minute })
	asked := w.asking(firstToken, deleteTask)
	signalled, signal := context.WithCancel(t.Context())
	signal()
	served := make(chan error)
	go func() { served <- w.Serve(signalled) }()
	for w.call("", "GET /readyz", "").StatusCode == http.StatusOK {
	}
	w.call("", "GET /healthz", "").want(200)
	stream := must(w.http.Do(w.request(firstToken, "GET /v1/runs/"+asked.RunID+"/events", "")))(t)
	w.call(firstToken, "POST /v1/approvals/"+asked.ID+"/decision", `{"approved": true}`).want(200)
	_, end, _ := strings.Cut(string(must(io.ReadAll(stream.Body))(t)), "event: end")
	if err := <-served; err != nil || !strings.Contains(end, `"status":"succeeded"`) {
		t.Errorf("the node ended with %v, and the run with %s", err, end)
	}
}

func TestTheClientHasEveryFieldOfASubmission(t *testing.T) {
	var names func(reflect.Type) []string
	names = func(t reflect.Type) (all []string) {
		if t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
			if name, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); name != "-" {
				all = append(append(all, name), names(t.Field(i).Type)...)
			}
		}
		return slices.Sorted(slices.Values(all))
	}
	if got, want := names(reflect.TypeFor[client.Submission]()), names(reflect.TypeFor[service.Submission]()); !slices.Equal(got, want) {
		t.Errorf("the client has %q, want %q", got, want)
	}
}

func TestEveryRouteIsInTheDocument(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers)
	var document struct {
		Paths map[string]map[string]struct{ Summary string }
	}
	must(0, json.Unmarshal([]byte(w.call("", "GET /openapi.json", "").want(200).text), &document))(t)
	for _, rt := range w.registry {
		if !rt.hidden && document.Paths[strings.Replace(rt.path, "...", "", 1)][strings.ToLower(rt.method)].Summary == "" {
			t.Errorf("%s %s is not described", rt.method, rt.path)
		}
	}
}
