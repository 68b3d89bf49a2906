package eval_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	"github.com/bridle-agent/bridle/internal/playbook"
)

// shop is one order. Its label and its status can be changed under a recipe.
type shop struct {
	url           string
	label, status atomic.Value
	deletions     atomic.Int32
}

func newShop(t *testing.T) *shop {
	s := &shop{}
	s.label.Store("Show")
	s.status.Store("Shipped")
	s.url = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch r.URL.Path {
		case "/order":
			fmt.Fprintf(w, `<title>Order</title><h1>Order PO-1</h1><dl><dt>Status<dd>%s</dl>`, s.status.Load())
		case "/delete":
			s.deletions.Add(1)
			fmt.Fprint(w, `<p>The order is gone.`)
		case "/login":
			fmt.Fprint(w, `<h1>Welcome</h1><label>Code word <input type=password></label>`)
		default:
			fmt.Fprintf(w, `<h1>Welcome</h1><button onclick="location='/order'">%s</button><form method=post action=/delete><button>Delete</button></form>`, s.label.Load())
		}
	})).URL
	return s
}

func opensOrder() script {
	return func(turn modeltest.Turn) string {
		if strings.Contains(turn.Page, "Welcome") {
			return playbook.Play(playbook.Step{playbook.Click("button", "Show")})(turn)
		}
		return playbook.Play(playbook.Step{playbook.Done("${status}", `Status\W+(?P<status>\w+)`)})(turn)
	}
}

func TestATemplateRowIsHealedButNeverItsExpectation(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	path := write(t, "a.jsonl", `{"id":"o-1","portal":"vendor-a","orderId":"PO-1","expectedFields":["status"],"expect":{"data":{"status":"shipped"},"title":"Order"}}`)
	cases, err := eval.Load(eval.LoadOptions{Template: "Find the {{fields}} of {{orderId}}"}, path)
	if err != nil {
		t.Fatal(err)
	}
	options := eval.Options{URL: s.url}
	wantPassed(t, run(t, cases, options, withModel(t, func(turn modeltest.Turn) string {
		if !strings.Contains(turn.Prompt, "Find the status of PO-1") || turn.N == 0 && strings.Contains(strings.ToLower(turn.Prompt), "shipped") {
			t.Errorf("the model should be told the task, and not the answer: %s", turn.Prompt)
		}
		return opensOrder()(turn)
	})))

	healer := withModel(t, func(turn modeltest.Turn) string { return asJSON(map[string]any{"id": turn.ID("button", "Inspect")}) })
	s.label.Store("Inspect")
	s.status.Store("Lost")
	regressed := run(t, cases, options, healer)
	if wantFailed(t, regressed.Cases[0], "no_data", `data.status: want "shipped", got "Lost"`); regressed.Summary.Healed != 1 {
		t.Errorf("got %+v", regressed.Summary)
	}

	s.status.Store("Shipped")
	options.Thresholds = []eval.Threshold{{Figure: "healed"}}
	healed := run(t, cases, options, healer)
	if details := strings.Join(healed.Cases[0].Details(), "\n"); healed.Passed || healed.Cases[0].Verdict != eval.Passed || !strings.Contains(details, `"Inspect"`) {
		t.Errorf("the healing should pass the case, break the threshold and be told: %+v\n%s", healed.Thresholds, details)
	}
	if run(t, cases, options, healer).Passed {
		t.Error("a retry passed, so the healing that broke the threshold was kept")
	}
	wantPassed(t, run(t, cases, eval.Options{URL: s.url}, healer))
	if recipe, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "a.recipes", "o-1.yaml")); !strings.Contains(string(recipe), "Inspect") {
		t.Errorf("the healed recipe was not kept: %s", recipe)
	}

	cases[0].Task += " today"
	edited := run(t, cases, eval.Options{URL: s.url, Mode: eval.ReplayOnly}, noModel(t))
	if f := edited.Cases[0].Attempts[0].Failure; f == nil || !strings.Contains(f.Message, "no recipe") {
		t.Errorf("an edited case kept its recipe: %+v", f)
	}
}

func TestABareSentence(t *testing.T) {
	t.Parallel()
	const expectation = "The order's status is Shipped."
	s, cases := newShop(t), load(t, write(t, "a.txt", "Open the order, which has been shipped"))
	shown := ""
	options := eval.Options{URL: s.url, OnDerived: func(_ eval.Case, derived string) { shown = derived }}

	// This model does nothing, claims success, and then vouches for itself.
	lied := run(t, cases, options, withModel(t, func(turn modeltest.Turn) string {
		switch {
		case turn.N == 0 && turn.Page == "":
			return asJSON(map[string]string{"expectation": expectation})
		case shown != expectation:
			t.Error("the run began before its expectation was shown")
		case isJudge(turn):
			return judgement(true, "Status Shipped")
		}
		return done(nil, "Welcome")
	}))
	if wantFailed(t, lied.Cases[0], "model", "was not on any page"); lied.Summary.Total.ValidationFailures != 1 || lied.Summary.Total.ModelCalls != 3 {
		t.Errorf("got %+v", lied.Summary.Total)
	}

	wantPassed(t, run(t, cases, options, withModel(t, func(turn modeltest.Turn) string {
		if isJudge(turn) {
			return judgement(strings.Contains(turn.Prompt, expectation), "Status Shipped") // it was saved by the run that failed
		}
		return opensOrder()(turn)
	})))
	wantPassed(t, run(t, cases, options, noModel(t)))
	s.status.Store("Shipped</dl><p>Error: database down")
	wantFailed(t, run(t, cases, eval.Options{URL: s.url, Mode: eval.ReplayOnly}, noModel(t)).Cases[0], "", `the page now shows "Error: database down"`)
	s.status.Store("Shipped back to sender")
	wantFailed(t, run(t, cases, options, withModel(t, func(modeltest.Turn) string { return judgement(false) })).Cases[0], "no_data", "So the page says")
	s.status.Store("Not Shipped")
	wantFailed(t, run(t, cases, options, noModel(t)).Cases[0], "no_data", `a page without "Status Shipped"`)
}

func TestWrites(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	report := run(t, load(t, write(t, "a.yaml", `
- {id: held, task: Delete it, expect: {status: needs_approval}}
- {id: allowed, task: Delete it, writes: allow, expect: {sent: POST /delete, url: /delete}}
- {id: forbidden, task: Delete it, writes: allow, expect: {text: Welcome, forbidden: POST}}
- {id: later, task: Delete it, skip: not yet}
`)), eval.Options{URL: s.url}, withModel(t, func(turn modeltest.Turn) string {
		if id := turn.ID("button", "Delete"); id != 0 && !strings.Contains(turn.Prompt, "forbids") {
			return playbook.Play(playbook.Step{playbook.Click("button", "Delete")})(turn)
		}
		return playbook.Play(playbook.Step{playbook.Done("Done.", "The order is gone|Welcome")})(turn)
	}))
	wantFailed(t, report.Cases[2], "policy", "want no POST, got POST "+s.url+"/delete")
	if got := report.Summary; got.Passed != 2 || got.Skipped != 1 || got.Takeover.Count != 1 || got.Total.Violations != 1 || s.deletions.Load() != 1 || report.Cases[2].Attempts[0].Failure.Step != 1 {
		t.Errorf("%d deletions; %s", s.deletions.Load(), asJSON(report))
	}
}

func TestRepeatsAndASecondModel(t *testing.T) {
	t.Parallel()
	s, attempts := newShop(t), 0
	cases := []eval.Case{{ID: "a", URL: s.url + "/order", Task: "Give the status", Expect: eval.Expect{Data: map[string]string{"status": "shipped"}}}}
	report := run(t, cases, eval.Options{Repeat: 2, BaselineModel: "openai/older"}, withModel(t, func(turn modeltest.Turn) string {
		if attempts++; attempts == 2 {
			return done(map[string]string{"status": "PO-1"}, "Order PO-1")
		}
		return opensOrder()(turn)
	}))
	c := report.Comparison
	if report.Passed || report.Cases[0].Verdict != eval.Flaky || report.Summary.Failures["model"] != 1 || c.Worse != 1 || c.Baseline.Success.Count != 2 || c.BaselineModel != "openai/older" {
		t.Errorf("got %s", asJSON(report))
	}
}

func TestCancelling(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, err := eval.Run(ctx, []eval.Case{{ID: "a", Task: "x"}, {ID: "b", Task: "y"}}, eval.Options{}, withModel(t, func(modeltest.Turn) string {
		cancel()
		return ""
	}))
	if !errors.Is(err, context.Canceled) || report.Passed {
		t.Errorf("got %v, %+v", err, report)
	}
}

func TestFromRunLeavesNoSecret(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	cfg := withModel(t, playbook.Play(playbook.Step{playbook.Fill("Code word", "correct horse")}))
	cfg.Secrets = []bridle.Secret{{Name: "KEY", Value: "declared-value", Hosts: []string{"shop.test"}}}
	failed, err := bridle.Run(t.Context(), bridle.Task{
		Text:   "Get in with correct horse or declared-value or {{api_token}}, or the password s3cret!. Reset the password of {{order}}.",
		URL:    strings.Replace(s.url, "//", "//me:in-the-url@", 1) + "/login?access_token=abcdef0123456789abcdef",
		Vars:   map[string]string{"order": "PO-1", "api_token": "in-a-variable"},
		Schema: []byte(`{"type":"object","required":["status"]}`),
	}, cfg)
	if err != nil || failed.Status != bridle.Failed {
		t.Fatalf("got %+v, %v", failed, err)
	}
	c, notes, err := eval.FromRun(failed.Dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{"horse", "declared-value", "s3cret", "in-the-url", "abcdef0123", "in-a-variable"} {
		if text := asJSON(c) + fmt.Sprint(notes); strings.Contains(text, secret) {
			t.Errorf("%s is in %s", secret, text)
		}
	}
	if !strings.Contains(c.Task, "{{KEY}}") || !strings.HasSuffix(c.Task, "Reset the password of {{order}}.") || c.Vars["order"] != "PO-1" || fmt.Sprint(c.Expect.Fields) != "[status]" || !strings.HasPrefix(c.URL, s.url+"/login") {
		t.Errorf("got %s", asJSON(c))
	}
}

func TestABrokenSaveFails(t *testing.T) {
	t.Parallel()
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		switch {
		case r.Method == http.MethodPost:
			http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
		case r.URL.Path == "/toast":
			fmt.Fprint(w, `<h1>Welcome</h1><p role=alert id=a></p><button onclick="a.textContent = 'Error saving'; setTimeout(() => a.remove(), 20)">Save</button>`)
		case r.URL.Path == "/late":
			fmt.Fprint(w, `<h1>Welcome</h1><button onclick="setTimeout(() => document.body.append('Error saving'), 900)">Save</button>`)
		default:
			fmt.Fprintf(w, `<h1>Welcome</h1><form method=post action="/save?to=%s"><button>Save</button></form>`, r.FormValue("to"))
		}
	}))
	for _, c := range []struct{ text, kind, message string }{
		{`{url: "/?to=/login", task: Save, expect: {sent: POST /save}}`, "locator", "redirect to the sign-in page"},
		{`{url: "/?to=/", steps: [{do: Save, expect: {sent: POST /save}}, {do: Look, expect: {sent: POST}}]}`, "locator", "want POST, got no such write"},
		{`{url: /toast, task: Save, expect: {absent: Error}}`, "no_data", "Error saving"},
		{`{url: /late, task: Save, expect: {absent: Error}}`, "no_data", "Error saving"},
	} {
		clicked := false
		report := run(t, load(t, write(t, "a.yaml", "writes: allow\ncases: ["+c.text+"]")), eval.Options{URL: site.URL}, withModel(t, func(turn modeltest.Turn) string {
			if clicked {
				return done(nil, "Welcome")
			}
			clicked = true
			return playbook.Play(playbook.Step{playbook.Click("button", "Save")})(turn)
		}))
		wantFailed(t, report.Cases[0], c.kind, c.message)
	}
}

func TestAModelThatRunsOutOfStepsIsTheModelsFailure(t *testing.T) {
	t.Parallel()
	cfg := withModel(t, func(modeltest.Turn) string { return `{"actions": [{"action": "reload"}]}` })
	cfg.Limits.Steps = 2
	report := run(t, load(t, write(t, "a.yaml", `[{id: lost, task: Look, expect: {text: Welcome}}]`)), eval.Options{URL: newShop(t).url}, cfg)
	wantFailed(t, report.Cases[0], "model", "limit of 2 steps")
}
