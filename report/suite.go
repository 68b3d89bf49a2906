package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/eval"
	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/internal/ui"
)

const (
	maxAttemptsShown = 3  // in full, for one case
	maxStories       = 25 // failed attempts that have their whole timeline
	maxRanked        = 6
)

// Suite writes an eval's report, with charts, and with screenshots from the folders of its runs.
func Suite(w io.Writer, r *eval.Report) error {
	page := suitePage{Report: r, Files: filesOf(r), Gates: ownThresholds(r)}
	for i, result := range r.Cases {
		page.Rows = append(page.Rows, newCaseView(fmt.Sprintf("case-%d", i+1), result))
	}
	order := []eval.Verdict{eval.Failed, eval.Flaky, eval.Passed, eval.Skipped}
	slices.SortStableFunc(page.Rows, func(a, b *caseView) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	page.chart()
	page.illustrate()
	return render(w, "suite.html", page)
}

type suitePage struct {
	*eval.Report
	Files string
	Gates []eval.Check
	Rows  []*caseView
	Album album

	Verdicts, Failures, Slowest, Longest []ui.Bar
}

type caseView struct {
	eval.CaseResult
	Anchor string
	// Shown are the attempts that are told in full.
	Shown []*attemptView
	// The means are of one attempt, and the rest of all.
	MeanSeconds, MeanSteps float64
	Tokens, Healed         int
	Interval, Mark         ui.Bar
}

type attemptView struct {
	eval.Attempt
	Number     int
	Picture    template.URL
	Story      ui.Story
	FailedStep string // its anchor in Story
}

// ownThresholds leaves out the one that no case may fail, which would only repeat the cases' verdicts.
func ownThresholds(r *eval.Report) []eval.Check {
	return slices.DeleteFunc(slices.Clone(r.Thresholds), func(c eval.Check) bool { return c.Name == "failed" && c.Want == "at most 0" })
}

func filesOf(r *eval.Report) string {
	var names []string
	for _, c := range r.Cases {
		if name := filepath.Base(c.File); c.File != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}

func newCaseView(anchor string, result eval.CaseResult) *caseView {
	rate := result.Success
	c := &caseView{CaseResult: result, Anchor: anchor, Interval: ui.NewBar("", rate.Low, rate.High-rate.Low, 1), Mark: ui.NewBar("", rate.Rate, 0, 1)}
	for _, a := range result.Attempts {
		c.MeanSeconds += a.Seconds / float64(len(result.Attempts))
		c.MeanSteps += float64(a.Steps) / float64(len(result.Attempts))
		c.Tokens, c.Healed = c.Tokens+ui.Tokens(a.Usage), c.Healed+len(a.Healed)
	}
	// One attempt for each way of failing, then any that was healed, and else the last.
	told := map[string]bool{}
	for i, a := range result.Attempts {
		if a.Failure != nil && !told[a.Failure.Message] && len(told) < maxAttemptsShown {
			told[a.Failure.Message] = true
		} else if len(a.Healed) == 0 && (len(c.Shown) > 0 || i < len(result.Attempts)-1) {
			continue
		}
		c.Shown = append(c.Shown, &attemptView{Attempt: a, Number: i + 1})
	}
	return c
}

func (p *suitePage) chart() {
	s, before := p.Summary, 0
	for _, share := range []struct {
		verdict eval.Verdict
		cases   int
	}{{eval.Passed, s.Passed}, {eval.Flaky, s.Flaky}, {eval.Failed, s.Failed}, {eval.Skipped, s.Skipped}} {
		b := ui.NewBar(string(ui.Tone(string(share.verdict))), float64(before), float64(share.cases), float64(s.Cases))
		p.Verdicts, before = append(p.Verdicts, b.Labelled(string(share.verdict), ui.Count(share.cases))), before+share.cases
	}

	kinds := slices.SortedFunc(maps.Keys(s.Failures), func(a, b string) int { return cmp.Or(s.Failures[b]-s.Failures[a], cmp.Compare(a, b)) })
	for _, kind := range kinds {
		b := ui.NewBar(string(timeline.Bad), 0, float64(s.Failures[kind]), float64(s.Failures[kinds[0]]))
		p.Failures = append(p.Failures, b.Labelled(ui.Words(kind), ui.Count(s.Failures[kind])))
	}

	p.Slowest = p.ranking(func(c *caseView) float64 { return c.MeanSeconds }, english.Seconds)
	p.Longest = p.ranking(func(c *caseView) float64 { return c.MeanSteps }, func(steps float64) string { return fmt.Sprintf("%.3g", steps) })
}

// ranking charts the cases that have the most of something.
func (p *suitePage) ranking(of func(*caseView) float64, format func(float64) string) (bars []ui.Bar) {
	ran := slices.DeleteFunc(slices.Clone(p.Rows), func(c *caseView) bool { return len(c.Attempts) == 0 })
	slices.SortStableFunc(ran, func(a, b *caseView) int { return cmp.Compare(of(b), of(a)) })
	for _, c := range ran[:min(len(ran), maxRanked)] {
		bars = append(bars, ui.NewBar("action", 0, of(c), of(ran[0])).Labelled(c.ID, format(of(c))))
	}
	return bars
}

// illustrate gives each attempt its own screenshot, failures first, before any timeline gets one.
func (p *suitePage) illustrate() {
	var failed []*attemptView
	for _, c := range p.Rows {
		for _, a := range c.Shown {
			if path := screenshotOf(a.Attempt); path != "" {
				a.Picture = p.Album.add(func() ([]byte, error) { return readIn(a.Dir, filepath.Base(path)) })
			}
			if a.Failure == nil || a.Dir == "" || len(failed) == maxStories {
				continue
			}
			if run, err := timeline.Read(a.Dir); err == nil { // the verdict stands without its folder
				prefix := fmt.Sprintf("%s-%d-", c.Anchor, a.Number)
				a.Story, a.FailedStep, failed = ui.Tell(run, prefix), ui.Anchor(prefix, a.Failure.Step), append(failed, a)
			}
		}
	}
	for _, a := range failed {
		p.Album.illustrate(a.Story, a.Dir)
	}
}

func screenshotOf(a eval.Attempt) string {
	if a.Failure != nil {
		return cmp.Or(a.Failure.Screenshot, a.Screenshot)
	}
	return a.Screenshot
}

// readIn follows no link out of dir.
func readIn(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}
