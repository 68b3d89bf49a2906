package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/terminal"
)

// person is whoever sits at the terminal: they approve, and they take over.
type person struct {
	tty       *terminal.Terminal
	hasWindow bool
	runID     atomic.Pointer[string]
}

// attend has a run tell its progress to the terminal, and ask there if somebody can answer.
func (s *settings) attend(ctx context.Context, tty *terminal.Terminal) *person {
	p := &person{tty: tty, hasWindow: s.Sandbox.Headed || s.Sandbox.IsRemote()}
	told := &progress{tty: tty, debug: s.debug}
	s.OnEvent = func(e bridle.Event) {
		p.noteRun(e)
		if !s.quiet || s.debug {
			told.show(e)
		}
	}
	if tty.Interactive() && !s.noInput {
		s.Approver, s.Human = p.approve, p.takeOver
		s.ModelOptions.ConfirmDownload = func(question string) bool {
			answer, _ := tty.Ask(ctx, "", question+" [y/N]") // no answer is a no
			return isYes(answer)
		}
	}
	return p
}

func (p *person) noteRun(e bridle.Event) {
	var start struct {
		RunID string `json:"run_id"`
	}
	if e.Kind == journal.KindStart && json.Unmarshal(e.Data, &start) == nil {
		p.runID.Store(&start.RunID)
	}
}

func isYes(answer string) bool { return oneOf("y", "yes", "是")(strings.ToLower(answer)) }

func (p *person) approve(ctx context.Context, a bridle.Approval) (bridle.Decision, error) {
	details := a.String()
	if len(a.Screenshot) > 0 {
		path, err := p.keep(a)
		if err != nil {
			path = "not saved: " + err.Error()
		}
		details += fmt.Sprintf("\n  %-9s %s", "screen:", path)
	}
	question := "Send it?"
	switch {
	case a.Kind == bridle.KindHost:
		question = fmt.Sprintf("Add %s for this run?", terminal.Line(a.Host))
	case a.Method == "":
		question = "Allow it?"
	}
	answer, err := p.tty.Ask(ctx, details, question+" [y/N, or why not]")
	switch {
	case errors.Is(err, io.EOF):
		return bridle.Decision{}, &bridle.Error{Status: bridle.NeedsApproval, Kind: "policy", Message: "the question was left unanswered, and nothing was sent"}
	case err != nil || oneOf("", "n", "no", "否")(strings.ToLower(answer)):
		return bridle.Decision{}, err
	case isYes(answer):
		return bridle.Decision{Approved: true}, nil
	}
	return bridle.Decision{Reason: answer}, nil
}

// keep saves the question's screenshot in the run's folder.
func (p *person) keep(a bridle.Approval) (path string, err error) {
	dir, err := bridle.RunDir("", *p.runID.Load())
	if err != nil {
		return "", err
	}
	f, err := os.CreateTemp(dir, fmt.Sprintf("approval-%03d-*.jpg", a.Step))
	if err != nil {
		return "", err
	}
	_, err = f.Write(a.Screenshot)
	return f.Name(), errors.Join(err, f.Close())
}

func (p *person) takeOver(ctx context.Context, question string) (string, error) {
	details := "The agent needs a person\n  it asks:  " + terminal.Clip(question, 2000) +
		"\n  The model will read what you type here, so type no password."
	prompt := "Answer, or press Enter to stop (--headed would give you the window):"
	if p.hasWindow {
		prompt = "Use the browser's window, then press Enter, or type an answer:"
	}
	answer, err := p.tty.Ask(ctx, details, prompt)
	if errors.Is(err, io.EOF) || err == nil && answer == "" && !p.hasWindow {
		return "", errors.New("nobody answered")
	}
	return answer, err
}
