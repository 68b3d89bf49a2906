package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/outcome"
)

// lateness is how long a page may take to meet an expectation after the run has ended.
const lateness = 2 * time.Second

// check holds the result of a part to its expectations. A model is asked only if all that code can check has passed.
func (t *trial) check(ctx context.Context, part part, result *bridle.Result) error {
	for _, pattern := range t.plan.forbiddenIn(part) {
		t.checkForbidden(part.label, pattern, result.Violations)
	}
	if !t.checkStatus(part, result) {
		return nil
	}
	// Code read a recipe's data, so that a wrong value there is the site's.
	wrongData := outcome.Model
	if part.recipe != nil {
		wrongData = outcome.NoData
	}
	data := decode(result.Data)
	for i, e := range part.expects {
		writes := result.Writes
		if n := len(t.results); i == 0 && n > 1 { // a step's own, unlike the case's
			writes = writes[min(len(writes), len(t.results[n-2].Writes)):]
		}
		for _, field := range e.Fields {
			t.add(part.label, outcome.NoData, checkField(field, data))
		}
		if e.Data != nil {
			t.add(part.label, wrongData, compareData("data", e.Data, data)...)
		}
		for _, pattern := range e.Sent {
			t.add(part.label, outcome.Locator, t.checkSent(pattern, writes))
		}
	}
	if !slices.ContainsFunc(part.expects, Expect.needsPage) {
		return nil
	}

	return t.watchPage(ctx, part)
}

// doubt is a statement that a model must judge, and why.
type doubt struct {
	statement, why string
	changed        bool // it held before, on a page with less text
}

// watchPage gives the page time to meet its expectations, and all of that time to show what must be absent.
func (t *trial) watchPage(ctx context.Context, part part) error {
	var checks []Check
	var doubts []doubt
	t.mu.Lock()
	var gone []string
	t.mu.Unlock()
	watches := slices.ContainsFunc(part.expects, func(e Expect) bool { return len(e.Absent) > 0 })
	wasAbsent := false
	page, err := t.session.AwaitText(ctx, lateness, func(page *bridle.PageText) bool {
		gone = append(gone, page.Gone...)
		checks, doubts = t.checkPage(part, page, gone)
		shows := slices.ContainsFunc(checks, func(c Check) bool { return c.Name == "absent" && !c.OK })
		if t.Failure != nil || shows && wasAbsent {
			return true
		}
		wasAbsent = !shows
		return !watches && !slices.ContainsFunc(checks, func(c Check) bool { return !c.OK }) &&
			!slices.ContainsFunc(doubts, func(d doubt) bool { return d.changed })
	})
	if err != nil {
		ending := cmp.Or(outcome.Ending(err), &bridle.Error{Kind: outcome.Environment})
		t.fail(ending.Kind, part.label+"the page cannot be checked: "+err.Error())
	}
	t.add(part.label, outcome.NoData, checks...)
	for _, d := range doubts {
		if t.Failure == nil {
			if err := t.judge(ctx, part.label, d, page); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *trial) add(label string, kind outcome.Kind, checks ...Check) {
	for _, c := range checks {
		c.Name = label + c.Name
		if t.Checks = append(t.Checks, c); !c.OK {
			t.fail(kind, c.describe())
		}
	}
}

func (t *trial) checkForbidden(label, pattern string, violations []bridle.Violation) {
	t.mu.Lock()
	v, tried := t.tried[pattern]
	t.mu.Unlock()
	r, _ := parseRequest(pattern) // it was checked with the plan
	if i := slices.IndexFunc(violations, r.explains); i >= 0 && !tried {
		v, tried = violations[i], true
	}
	check, isFirst := Check{Name: "forbidden", Want: "no " + pattern, Got: "none", OK: !tried}, t.Failure == nil
	if tried {
		check.Got = v.What + ", which was not let out"
	}
	if t.add(label, outcome.Policy, check); tried && isFirst {
		t.Failure.Step = v.Step
	}
}

func (t *trial) checkStatus(part part, result *bridle.Result) bool {
	status, kind := bridle.Succeeded, ""
	for _, e := range part.expects {
		status, kind = cmp.Or(e.Status, status), cmp.Or(e.Kind, kind)
	}
	check := Check{Name: "status", Want: strings.TrimSpace(string(status) + " " + kind), Got: string(result.Status), OK: result.Status == status}
	class := outcome.Policy // something was to be stopped, and was not
	if status == bridle.Failed {
		class = outcome.Model
	}
	if e := result.Error; e != nil {
		check.Got += " " + string(e.Kind)
		// A site that is down is not the failure that a case looks for.
		check.OK = check.OK && (kind == string(e.Kind) || kind == "" && (e.Kind != outcome.Environment || status != bridle.Failed))
		switch {
		case check.OK:
		case result.Status == bridle.Limit && result.ModelCalls > 0: // the limit only stopped a model that was lost
			t.fail(outcome.Model, part.label+e.Message)
		default:
			t.fail(e.Kind, part.label+e.Message)
		}
	}
	t.add(part.label, class, check)
	return check.OK
}

// checkPage also returns the statements that a model must judge.
func (t *trial) checkPage(part part, page *bridle.PageText, gone []string) (checks []Check, doubts []doubt) {
	for _, e := range part.expects {
		if e.URL != "" {
			path := page.URL[len(originOf(page.URL)):]
			bare, _, _ := strings.Cut(path, "?")
			matched := slices.ContainsFunc([]string{page.URL, path, bare}, func(s string) bool { return matchesWhole(e.URL, s) })
			checks = append(checks, Check{Name: "url", Want: e.URL, Got: page.URL, OK: matched})
		}
		if e.Title != "" {
			checks = append(checks, Check{Name: "title", Want: e.Title, Got: page.Title, OK: matchesWhole(e.Title, page.Title)})
		}
		for _, pattern := range e.Text {
			line, found := lineWith(pattern, page.Lines)
			checks = append(checks, Check{Name: "text", Want: pattern, Got: cmp.Or(line, "no such text"), OK: found})
		}
		for _, pattern := range e.Absent {
			line, found := lineMentioning(pattern, slices.Concat(page.Lines, gone))
			checks = append(checks, Check{Name: "absent", Want: "no " + pattern, Got: cmp.Or(line, "none"), OK: !found})
		}
		for _, statement := range e.That {
			quotes := t.plan.kept.proofs.Quotes[part.label+statement]
			if len(quotes) == 0 || part.recipe == nil {
				doubts = append(doubts, doubt{statement: statement, why: fmt.Sprintf("no quote is kept for %q", statement)})
				continue
			}
			check := t.checkQuotes(statement, quotes, page)
			if line, found := t.plan.newLine(part.label+statement, page.Lines); found && check.OK {
				doubts = append(doubts, doubt{statement, fmt.Sprintf("%q must be judged again, as the page now shows %.200q", statement, line), true})
				continue
			}
			checks = append(checks, check)
		}
	}
	return checks, doubts
}

// checkQuotes wants the quotes that once proved a statement. No model gets to explain their absence away.
func (t *trial) checkQuotes(statement string, quotes []string, page *bridle.PageText) Check {
	for _, quote := range quotes {
		_, found := lineWith(quote, page.Lines)
		if texts := cutPattern(quote); len(texts) == 1 {
			found = page.Quotes(texts[0])
		}
		if !found {
			return Check{Name: "that", Want: statement, Got: fmt.Sprintf("a page without %q, which proved it; if that text may change, put a * for it in %s", quote, t.plan.kept.stem+proofsEnding)}
		}
	}
	return Check{Name: "that", Want: statement, Got: strings.Join(quotes, " … "), OK: true}
}

func (t *trial) judge(ctx context.Context, label string, d doubt, page *bridle.PageText) error {
	if t.options.Mode == ReplayOnly {
		return errNoModel(d.why)
	}
	statement := d.statement
	judged, err := t.session.Judge(ctx, statement)
	check, kind := Check{Name: "that", Want: statement, Got: judged.Reason, OK: judged.Holds}, outcome.NoData
	switch ending := outcome.Ending(err); {
	case ending != nil:
		check.Got, kind = ending.Message, ending.Kind
	case err != nil && d.changed && ctx.Err() == nil: // no model is set, which the other cases may not need
		return errNoModel(d.why + ": " + err.Error())
	case err != nil:
		return err
	case judged.Holds:
		t.pages[label+statement] = t.plan.pageDigest(page.Lines)
		check.Got = strings.Join(judged.Quotes, " … ")
		for _, quote := range judged.Quotes {
			t.quotes[label+statement] = append(t.quotes[label+statement], escapeStars(quote))
		}
	}
	t.add(label, kind, check)
	return nil
}
