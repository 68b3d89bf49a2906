package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/terminal"
)

// printf prints a line on standard output. It is escaped even for a pipe, whose
// other end is often a terminal.
func printf(format string, args ...any) error {
	_, err := fmt.Fprintln(os.Stdout, terminal.Escape(fmt.Sprintf(format, args...)))
	return err
}

func printJSON(v any) error { return printEncoded(v, "  ") }

func printJSONLine(v any) error { return printEncoded(v, "") }

func printEncoded(v any, indent string) error {
	text, err := plain.Indented(v, indent)
	if err != nil {
		return err
	}
	return printf("%s", text)
}

// printAnswer prints what the user asked for.
func printAnswer(r *bridle.Result) error {
	if r.Answer != "" {
		if err := printf("%s", r.Answer); err != nil {
			return err
		}
	}
	if len(r.Data) == 0 || string(r.Data) == "null" {
		return nil
	}
	return printJSON(r.Data)
}

// summarise says how a run ended, on what evidence, and what it did.
func summarise(tty *terminal.Terminal, r *bridle.Result) {
	row := func(style terminal.Style, label, text string) {
		tty.Printf(style, "  %-9s %s", label, terminal.Line(text))
	}
	tty.Printf(terminal.Plain, "")
	announce(tty, r)
	for _, e := range r.Evidence {
		row(terminal.Plain, "evidence", fmt.Sprintf("“%s” (step %d)", terminal.Clip(e.Quote, 160), e.Step))
	}
	if len(r.Derived) > 0 {
		row(terminal.Warning, "derived", strings.Join(r.Derived, ", ")+": translated or computed, not quoted")
	}
	for _, healing := range r.Healed {
		row(terminal.Warning, "healed", healing.Step)
		for line := range strings.Lines(healing.Diff) {
			tty.Printf(terminal.Faint, "%12s%c %s", "", line[0], terminal.Line(line[1:]))
		}
	}
	for _, stage := range r.Stages {
		row(terminal.Plain, "stage", fmt.Sprintf("%s: %d finished, %d of them by a learnt recipe; %d skipped", stage.Name, stage.Finished, stage.Replayed, stage.Skipped))
	}
	for _, note := range r.ProposedNotes {
		row(terminal.Warning, "proposed", fmt.Sprintf("a note on %s: “%s”; bridle notes accept %s", note.Host, note.Text, note.ID))
	}
	states := map[string]int{}
	for _, w := range r.Writes {
		if !w.Incidental {
			states[string(w.State)]++
		}
	}
	if len(states) > 0 {
		row(terminal.Plain, "writes", fmt.Sprintf("%d sent, %d refused, %d of unknown outcome", states["sent"], states["refused"], states["unknown"]))
	}
	if len(r.Violations) > 0 {
		row(terminal.Warning, "policy", english.Plural(len(r.Violations), "refusal", ""))
	}
	for _, path := range r.Downloads {
		row(terminal.Plain, "download", path)
	}
	spent := fmt.Sprintf("%s, %s tokens in, %s out", english.Plural(r.Steps, "step", ""),
		humanize.Comma(int64(r.Usage.InputTokens)), humanize.Comma(int64(r.Usage.OutputTokens)))
	if r.Usage.CostUSD != nil {
		spent += ", " + cost(r.Usage)
	}
	if r.ModelCalls > 0 {
		row(terminal.Faint, "spent", spent)
	}
	row(terminal.Faint, "record", r.Dir)
}

func announce(tty *terminal.Terminal, r *bridle.Result) {
	if r.Error == nil {
		tty.Printf(terminal.Good, "%s", r.Status)
	} else {
		tty.Printf(terminal.Bad, "%s: %s", r.Status, terminal.Line(r.Error.Message))
	}
}

func cost(u bridle.Usage) string {
	if u.CostUSD == nil {
		return "-"
	}
	return fmt.Sprintf("$%.4f", *u.CostUSD)
}

// shortDuration writes 30m0s as 30m.
func shortDuration(d time.Duration) string {
	if d >= time.Minute && d%time.Minute == 0 {
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}
