package report_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"flag"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
	"github.com/bridle-agent/bridle/report"
)

var keep = flag.String("keep", "", "a folder to leave the pages in, to look at")

// markup would be an element, and make a request, if it were not kept as text.
const markup = `</pre></title><img src=/loaded><button>forged</button>]]>`

const password = "kept-out-8841"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, text)
		}
	}
}

// runOnAPageOfMarkup has markup in the task, the title, a control, a write, the model's words and the answer.
func runOnAPageOfMarkup(t *testing.T) *bridle.Result {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<html><title>%[1]s</title><p>Stored by %[2]s: %[1]s<form method=post><input name=note value="%[1]s">
			<input type=password name=password aria-label=Password><button>Save %[1]s</button></form>`, html.EscapeString(markup), r.Method)
	}))
	defer site.Close()
	play := pb.Play(
		pb.Step{pb.Do(pb.Action{"action": "click", "id": 999})},
		pb.Step{pb.Fill("Password", "{{PASSWORD}}"), pb.Click("button", "Save")},
		pb.Step{pb.Done("It says ${said}", `Stored by POST: (?P<said>.*)`)})
	model := modeltest.New(t, func(turn modeltest.Turn) string {
		return fmt.Sprintf(`{"memory":%q,"next_goal":"Goal %d",%s`, "Saw "+markup, turn.N+1, play(turn)[1:])
	})
	result := must(bridle.Run(t.Context(), bridle.Task{Text: "Save " + markup, URL: site.URL}, bridle.Config{
		Home: t.TempDir(), Model: "openai/script",
		ModelOptions: bridle.ModelOptions{BaseURL: model.URL, APIKey: "unchecked", Price: &bridle.Price{Input: 3, Output: 15}},
		Secrets:      []bridle.Secret{{Name: "PASSWORD", Value: password, Hosts: []string{site.Listener.Addr().String()}}},
	}))
	if result.Status != bridle.Succeeded {
		t.Fatal(result.Error)
	}
	return result
}

func suiteOf(dir string) *eval.Report {
	shot := filepath.Join(dir, "step-002.jpg")
	passed := eval.Attempt{Passed: true, Dir: dir, Screenshot: shot, Spent: eval.Spent{Seconds: 0.0000004}}
	healed := passed
	healed.Healed = []bridle.Healing{{Step: "step 2 " + markup, Diff: "-old\n+" + markup}}
	failed := eval.Attempt{
		Dir: dir, Answer: markup, Data: must(json.Marshal(markup)), Spent: eval.Spent{Seconds: 2},
		Failure: &eval.Failure{Kind: "no_data", Step: 2, Screenshot: shot, Message: "not 已发货\x1b\x00\n[[ATTACHMENT|secret.txt]] " + markup},
		Checks:  []eval.Check{{Name: "data.status", Want: "shipped", Got: markup}},
	}
	broken := eval.Attempt{Dir: filepath.Join(dir, "gone"), Failure: &eval.Failure{Kind: "environment", Message: "no browser"}}
	result := func(id string, verdict eval.Verdict, passes int, attempts ...eval.Attempt) eval.CaseResult {
		c := eval.Case{ID: id, Title: markup, Task: markup, File: "suites/orders.yaml", Line: 3}
		return eval.CaseResult{Case: c, Verdict: verdict, Attempts: attempts, Success: eval.Rate{Count: passes, Of: len(attempts)}}
	}
	return &eval.Report{
		Summary:    eval.Summary{Cases: 5, Passed: 1, Failed: 2, Flaky: 1, Skipped: 1, Failures: map[string]int{"no_data": 2, "environment": 1}},
		Thresholds: []eval.Check{{Name: "failed", Want: "at most 0"}, {Name: "min-success", Want: "90%", Got: "50%"}},
		Comparison: &eval.Comparison{BaselineModel: markup, Worse: 1, Changes: []eval.Change{{ID: markup}}},
		Cases: []eval.CaseResult{
			result("fine", eval.Passed, 2, healed, passed), result("wrong", eval.Failed, 0, failed), result("unsure", eval.Flaky, 1, passed, failed),
			result("broken", eval.Failed, 0, broken), result("later", eval.Skipped, 0),
		},
	}
}

func TestPagesInABrowser(t *testing.T) {
	result := runOnAPageOfMarkup(t)
	pages := map[string]*bytes.Buffer{"/run.html": {}, "/suite.html": {}}
	if err := report.Run(pages["/run.html"], result.Dir); err != nil {
		t.Fatal(err)
	}
	if err := report.Suite(pages["/suite.html"], suiteOf(result.Dir)); err != nil {
		t.Fatal(err)
	}
	for name, page := range pages {
		if text := page.String(); strings.Contains(text, password) || strings.Contains(text, "<img src=/") || strings.Contains(text, "ZgotmplZ") {
			t.Errorf("%s holds the secret, markup, or a value that the template refused", name)
		}
		if *keep != "" {
			_ = os.WriteFile(*keep+name, page.Bytes(), 0o600)
		}
	}

	var mu sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, r.URL.Path)
		fmt.Fprint(w, pages[r.URL.Path])
	}))
	defer server.Close()
	s := must(bridle.Open(t.Context(), server.URL+"/run.html", bridle.Config{Home: t.TempDir(), Browser: bridle.Browser{Width: 1280, Height: 2600}}))
	defer s.Close()
	shown := func() string {
		t.Helper()
		outline := must(s.Observe(t.Context())).Outline
		if strings.Contains(outline, `button "forged"`) {
			t.Errorf("text became an element:\n%s", outline)
		}
		return outline
	}
	contains(t, shown(), "Succeeded", "Save "+markup, "Goal 1", "999", "Saw "+markup, "POST", "sent · 200", "1 sent, 0 refused", `\"said\": \"`+markup, "Before this step · the evidence is marked",
		"The answer checks out", fmt.Sprintf("$%.4f", *result.Usage.CostUSD))

	must(s.Do(t.Context(), "navigate", map[string]string{"url": server.URL + "/suite.html"}))
	contains(t, shown(), "1 of 5 cases passed", "No data", "min-success", "wrong", markup, "Where it failed", "1 healed", "no browser")
	if err := s.GetByRole("link", "step 2").Click(t.Context()); err != nil {
		t.Fatal(err)
	}
	contains(t, shown(), "Goal 2")
	// The filter is pure CSS, so it also shows that the policy lets the style sheet in.
	if err := s.GetByCSS(".filter").GetByText("Skipped 1").Click(t.Context()); err != nil {
		t.Fatal(err)
	}
	if outline := shown(); strings.Contains(outline, "no browser") || !strings.Contains(outline, "later") {
		t.Errorf("the filter did not leave only the skipped case:\n%s", outline)
	}
	mu.Lock()
	if !slices.Equal(asked, []string{"/run.html", "/suite.html"}) {
		t.Errorf("the browser asked for %q", asked)
	}
	mu.Unlock()

	t.Run("after a crash, with a screenshot replaced", func(t *testing.T) {
		path := filepath.Join(result.Dir, "journal.jsonl")
		whole := must(os.ReadFile(path))
		torn, _, _ := bytes.Cut(whole, []byte(`"write_outcome"`))
		_ = os.WriteFile(path, torn, 0o600)
		_ = os.WriteFile(filepath.Join(result.Dir, "step-001.jpg"), []byte("\xff\xd8\xff another picture"), 0o600)
		var page strings.Builder
		if err := report.Run(&page, result.Dir); err != nil {
			t.Fatal(err)
		}
		_, body, _ := strings.Cut(page.String(), "<body>")
		contains(t, body, "The journal has no end", "1 unknown", "never finished", "size limit: 1.")
	})
}

func TestJUnit(t *testing.T) {
	var text bytes.Buffer
	if err := report.JUnit(&text, suiteOf("run")); err != nil {
		t.Fatal(err)
	}
	type problem struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
	var parsed struct {
		Cases []struct {
			Name    string   `xml:"name,attr"`
			Class   string   `xml:"classname,attr"`
			Failure *problem `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(text.Bytes(), &parsed); err != nil || len(parsed.Cases) != 6 {
		t.Fatalf("%v:\n%s", err, &text)
	}
	contains(t, text.String(), `<testsuites name="bridle" tests="6" failures="3" errors="1" skipped="1" time="4.000">`,
		`<error message="no browser" type="environment">`, "healed step 2", "[[ATTACHMENT|"+filepath.Join("run", "step-002.jpg"))
	if strings.Contains(text.String(), "[[ATTACHMENT|secret") {
		t.Error("a page's text names an attachment")
	}
	wrong, unsure, threshold := parsed.Cases[1], parsed.Cases[2], parsed.Cases[5]
	contains(t, wrong.Class+" "+wrong.Failure.Text, "suites.orders ", "no_data, at step 2: not 已发货", markup)
	contains(t, unsure.Failure.Message, "flaky, 1 of 2 passed")
	contains(t, threshold.Failure.Message, "min-success: want 90%, got 50%")
}
