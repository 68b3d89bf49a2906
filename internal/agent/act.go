package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/gate"
	"github.com/bridle-agent/bridle/internal/session"
)

// maxContent bounds, in characters, what the finds and reads of one step add to a prompt.
const maxContent = 12_000

// act runs a reply's actions in order, until one leaves the rest without the page they were meant for.
func (r *run) act(ctx context.Context, calls []call) (finished bool, err error) {
	for i, c := range calls {
		if i == r.MaxActions {
			r.reportDropped(calls[i:], fmt.Sprintf("a reply may hold %d", r.MaxActions))
			break
		}
		overtaken, end, err := r.takeTurn(ctx)
		if err != nil {
			return false, err
		}
		if overtaken {
			end()
			r.reportDropped(calls[i:], "a person stepped in")
			break
		}
		if c.Name == doneAction.Name {
			defer end()
			return r.finish(ctx, c.Params, i > 0)
		}
		stopped, err := r.perform(ctx, c)
		end()
		if err != nil {
			return false, err
		}
		if stopped != "" {
			r.reportDropped(calls[i+1:], stopped)
			break
		}
	}
	return false, nil
}

// perform runs one action and reports it to the model. stopped says why no further action may follow it.
func (r *run) perform(ctx context.Context, c call) (stopped string, err error) {
	sent, refused, violations := r.countWrites(gate.Sent), r.countWrites(gate.Refused), len(r.Driver.Violations())
	var report session.Report
	if err = r.checkOffered(c.Name); err == nil {
		report, err = r.Driver.Do(ctx, c.Name, c.Params)
	}
	if err != nil && isFinal(ctx, err) {
		return "", err
	}
	r.noteTrouble(err, r.Driver.Violations()[violations:])
	if err != nil {
		r.history.report("failed: " + withAction(c.Name, err.Error()))
		return "the one before failed", nil
	}

	r.history.report(report.Text)
	if report.Image != nil {
		r.askedImage = report.Image
	}
	if report.Content != "" {
		r.guard.sawContent([]byte(report.Content))
		if report.Result != nil { // it is the reply to its own write
			sent = r.countWrites(gate.Sent)
		}
		r.witness(report.URL, r.step(), sent, report.Lines)
		if c.Name != "find" { // which returns lines of the outline
			report.Content = withoutElements(report.Content)
		}
		r.history.show(report.Content)
	}
	switch {
	case r.countWrites(gate.Refused) > refused:
		return "a write was refused", nil
	case report.Replaced:
		return "the page was replaced", nil
	case r.history.contentSize() > maxContent/2:
		return "there is enough to read", nil
	}
	return "", nil
}

// checkOffered catches the one action that the session has but the model may not use.
func (r *run) checkOffered(name string) error {
	if name == "screenshot" && !r.canSee() {
		return errors.New("screenshot: you cannot be shown images; use the outline, find and read")
	}
	return nil
}

func withAction(name, message string) string {
	if strings.Contains(message, name) {
		return message
	}
	return name + ": " + message
}

func (r *run) reportDropped(calls []call, why string) {
	if len(calls) == 0 {
		return
	}
	names := make([]string, len(calls))
	for i, c := range calls {
		names[i] = c.Name
	}
	r.history.report(fmt.Sprintf("%d more not run (%s): %s", len(calls), strings.Join(slices.Compact(names), ", "), why))
}
