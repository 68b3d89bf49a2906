package recipe_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

func TestWhatIsLearntHoldsForOtherPages(t *testing.T) {
	rows := func(from, to int) (html string) {
		for i := from; i < to; i++ {
			html += fmt.Sprintf("<tr><td>A%d<td>%d kg", i, i)
		}
		return html
	}
	const head = "<table><tr><th>Part<th>Weight"
	virtual := `<div id=pane style="height:200px;overflow:auto"><div style="height:1200px"><table id=t style="position:relative"></table></div></div><script>
		(pane.onscroll = () => { const first = Math.floor(pane.scrollTop / 30); t.style.top = first * 30 + "px"; t.innerHTML = "<tr><th>Part<th>Weight" +
			Array.from({ length: Math.min(8, 40 - first) }, (_, i) => "<tr><td>A" + (first + i) + "<td>" + (first + i) + " kg").join("") })()</script>`
	var weights []string
	for i := range 40 {
		weights = append(weights, fmt.Sprint(i))
	}
	for name, c := range map[string]struct {
		learnt, data, quote, later, want string
	}{
		"words around the value": {"<p>Your parcel left on 3 March 2026 by DHL.</p>", `{"day":"2026-03-03"}`, "left on 3 March 2026", "<p>Your parcel left on 19 May 2026 by DHL.</p>", `{"day":"2026-05-19"}`},
		"Chinese cells":          {"<table><tr><td>单号<td>0017<td>金额<td>¥1,200.50</table>", `{"a":{"no":"0017","sum":1200.5}}`, "0017 金额 ¥1,200.50", "<table><tr><td>金额<td>-¥8.00<td>单号<td>0900</table>", `{"a":{"no":"0900","sum":-8}}`},
		"a decimal comma":        {"<p>Summe: 1.234,50 €</p>", `{"sum":1234.5}`, "1.234,50 €", "<p>Summe: 2.500 €</p>", `{"sum":2500}`},
		"a field's own value":    {`<label>City <input value="Oslo"></label>`, `{"city":"Oslo"}`, "Oslo", `<label>City <input value="Lima"></label>`, `{"city":"Lima"}`},
		"a longer list":          {head + rows(1, 3), `[1,2]`, "A1 1 kg A2 2 kg", head + rows(0, 40) + "<tr><td>Total<td>780 kg", "[" + strings.Join(weights, ",") + "]"},
		"a virtual list":         {head + rows(1, 3), `[1,2]`, "A1 1 kg A2 2 kg", virtual, "[" + strings.Join(weights, ",") + "]"},
		"part of a list":         {head + rows(1, 3), `[1,2]`, "A1 1 kg A2 2 kg", "<p>Showing 1-3 of 50</p>" + head + rows(0, 3), "counts 50 rows, but 3 were found"},
		"a number with a scale":  {"<p>Sales: 900</p>", `{"sales":900}`, "Sales: 900", "<p>Sales: 1.2 M</p>", "not one plain number"},
		"an empty value":         {"<div><b>Phone:</b> <span>417</span></div><div><b>Mail:</b> a@x</div>", `{"phone":"417"}`, "417", "<div><b>Phone:</b> <span></span></div><div><b>Mail:</b> a@x</div>", "no value labelled"},
		"another part's label":   {"<h2>Order</h2><p>Status: Held</p>", `{"status":"Held"}`, "Held", "<h2>Order</h2><p>State: Held</p><h2>Customer</h2><p>Status: Active</p>", "no value labelled"},
		"numbered pages":         {head + rows(1, 3), `[1,2]`, "A1 1 kg A2 2 kg", "<p>1 <button onclick='t.innerHTML = `<tr><th>Part<th>Weight" + rows(2, 3) + "`'>2</button></p><table id=t><tr><th>Part<th>Weight" + rows(0, 2), "[0,1,2]"},
		"a page that fails":      {head + rows(1, 3), `[1,2]`, "A1 1 kg A2 2 kg", "<button onclick='t.rows[1].remove()'>Next page</button><table id=t><tr><th>Part<th>Weight" + rows(0, 1), "page 2 of the list has no rows"},
		"two places":             {"<p>Total: 5</p>", `{"total":5}`, "Total: 5", "<p>Total: 5</p><p>Total: 7</p>", "more than one"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			page := c.learnt
			url, cfg := showing(t, &page), newConfig(t)
			recipe := learn(t, cfg, bridle.Task{Text: "Read it", URL: url}, answer(c.data, c.quote))
			page = c.later
			if result := open(t, url, cfg).replay(recipe, nil); strings.ContainsAny(c.want[:1], "[{") {
				wantData(t, result, 0, c.want)
			} else {
				wantFailure(t, result, "no_data", c.want)
			}
		})
	}
}

func TestCopiedValueAndAnswerAreReadAfresh(t *testing.T) {
	t.Parallel()
	const form = `<label>Copy <input onkeyup="out.textContent = 'Booked under ' + value"></label><p id="out"></p>`
	page := "<p>Code: K-4471</p>" + form
	url, cfg := showing(t, &page), newConfig(t)
	recipe := learn(t, cfg, bridle.Task{Text: "Copy the code", URL: url}, pb.Step{pb.Fill("Copy", "K-4471")}, pb.Step{pb.Done("It is K-4471.", "Code: K-4471", "Booked under K-4471")})
	page = "<p>Code: Z-9</p>" + form
	r := open(t, url, cfg)
	result := r.replay(recipe, nil)
	now, err := r.Observe(t.Context())
	if err != nil || result.Error != nil {
		t.Fatal(err, result.Error)
	}
	contains(t, now.Outline, "Booked under Z-9")
	contains(t, result.Answer, "Code: Z-9")
}

func TestRunsThatWouldReplayWronglyGiveNoRecipe(t *testing.T) {
	page := `<p>Ready</p><label>Day <input></label><label>Password <input type="password"></label>
		<table><tr><th>Item<th><tr><td>Nut<td><button onclick="this.remove()">Pick</button><tr><td>Bolt<td><button onclick="this.remove()">Pick</button><tr><td>Pin<td><button>Pick</button></table>`
	for want, c := range map[string]struct {
		vars vars
		step pb.Step
		data string
	}{
		"would ignore a":       {vars{"a": "Germany"}, pb.Step{pb.Fill("Day", "DE")}, "null"},
		"make it a parameter":  {vars{"a": "2026-03-04"}, pb.Step{pb.Fill("Day", "04/03/2026")}, "null"},
		"the same value":       {vars{"a": "17", "b": "17"}, pb.Step{pb.Fill("Day", "17")}, "null"},
		"the task also says":   {vars{"a": "it"}, pb.Step{pb.Fill("Day", "it")}, "null"},
		"--secret":             {nil, pb.Step{pb.Fill("Password", "letmein")}, "null"},
		"by its own judgement": {nil, pb.Step{pb.InRow("Nut", pb.Click("button", "Pick")), pb.InRow("Bolt", pb.Click("button", "Pick"))}, "null"},
		"and no cell says why": {nil, pb.Step{pb.Fill("Day", "x")}, `["Nut"]`},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			task := bridle.Task{Text: "Do it", URL: showing(t, &page), Vars: c.vars}
			for name := range c.vars {
				task.Text += " {{" + name + "}}"
			}
			if recipe, err := run(t, newConfig(t), task, c.step, answer(c.data, "Ready", "Nut")).Recipe(); err == nil {
				t.Errorf("got the recipe\n%s", recipe.YAML())
			} else {
				contains(t, err.Error(), want)
			}
		})
	}
}

func TestTickHoldsForItsOwnRecordOnly(t *testing.T) {
	t.Parallel()
	page := `<p id="out"></p><table><tr><th>Name<th>Staff<tr><td>Acme #40<td><input type="checkbox" aria-label="Staff">
		<tr><td>Globex Holdings #41<td><input type="checkbox" aria-label="Staff"><tr><td>Initech #42<td><input type="checkbox" aria-label="Staff" checked></table>
		<script>(onchange = () => out.textContent = "Ticked in all: " + document.querySelectorAll(":checked").length)()</script>`
	url, cfg := showing(t, &page), newConfig(t)
	recipe := learn(t, cfg, bridle.Task{Text: "Tick {{name}}", URL: url, Vars: vars{"name": "Acme"}},
		pb.Step{pb.InRow("Acme", pb.Click("checkbox", "Staff"))}, answer(`{"ticked":2}`, "Ticked in all: 2"))
	r := open(t, url, cfg)
	wantData(t, r.replay(recipe, vars{"name": "Initech"}), 0, `{"ticked":1}`)
	wantFailure(t, r.replay(recipe, vars{"name": "Globex"}), "no_data", "there is no row")
}

func TestAParameterThatIsOnlyCheckedAfterTheWriteGivesNoRecipe(t *testing.T) {
	t.Parallel()
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := `<form method="post" action="/users/6/lock"><button>Lock</button></form>`
		if r.Method == http.MethodPost {
			page = "<p>The user erin was locked."
		}
		_, _ = io.WriteString(w, "<!doctype html>"+page)
	}))
	task := bridle.Task{Text: "Lock user {{user}}", URL: site + "/users/6", Vars: vars{"user": "erin"}}
	recipe, err := run(t, newConfig(t), task, pb.Step{pb.Click("button", "Lock")}, pb.Step{pb.Done("Locked.", "The user erin was locked")}).Recipe()
	if err == nil {
		t.Fatalf("this would lock user 6 for any name:\n%s", recipe.YAML())
	}
	if !strings.Contains(err.Error(), "would ignore user") {
		t.Error(err)
	}
}
