package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/bridle-agent/bridle/internal/model"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/timeline"
)

func (l Language) formats() template.FuncMap {
	return template.FuncMap{
		"t":        l.T,
		"retell":   l.retell,
		"count":    Count,
		"plural":   l.Plural,
		"duration": l.Duration,
		"seconds":  l.Seconds,
		"cost":     cost,
		"tokens":   Tokens,
		"percent":  Percent,
		"share":    share,
		"when":     func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
		"words":    func(name any) string { return l.T(Words(fmt.Sprint(name))) },
		"tone":     func(name any) timeline.Tone { return Tone(fmt.Sprint(name)) },
		"json":     indented,
		"clip":     func(most int, text string) string { return plain.Clip(text, most) },
		"lines":    func(text string) []string { return strings.Split(strings.TrimRight(text, "\n"), "\n") },
		"starts":   strings.HasPrefix,
	}
}

// Count groups the digits of n.
func Count(n int) string { return humanize.Comma(int64(n)) }

// Plural counts a noun.
func (l Language) Plural(n int, noun string) string {
	if counted, ok := l[noun]; ok {
		return Count(n) + " " + counted
	}
	return Count(n) + " " + english.PluralWord(n, noun, "")
}

// Tokens counts input and output together.
func Tokens(u model.Usage) int { return u.InputTokens + u.OutputTokens }

// Percent gives a share of 1 to a tenth of a percent.
func Percent(share float64) string { return humanize.FtoaWithDigits(share*100+0.05, 1) + "%" }

// Seconds is Duration for a number of seconds.
func (l Language) Seconds(s float64) string {
	return l.Duration(time.Duration(s * float64(time.Second)))
}

// Duration is as exact as its size deserves.
func (l Language) Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return l.T("%d ms", d.Milliseconds())
	case d < time.Minute:
		return l.T("%.1f s", d.Seconds())
	case d < time.Hour:
		return l.T("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	}
	return l.T("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
}

// cost is empty when the model's price is unknown.
func cost(u model.Usage) string {
	switch {
	case Tokens(u) == 0:
		return Dollars(0)
	case u.CostUSD == nil:
		return ""
	}
	return Dollars(*u.CostUSD)
}

// Dollars keeps the fractions of a cent in a small sum.
func Dollars(sum float64) string {
	switch {
	case sum == 0:
		return "$0"
	case sum >= 1:
		return fmt.Sprintf("$%.2f", sum)
	}
	return fmt.Sprintf("$%.4f", sum)
}

// Words turns needs_approval into "Needs approval".
func Words(name string) string {
	if name == "" {
		return ""
	}
	return strings.ToUpper(name[:1]) + strings.ReplaceAll(name[1:], "_", " ")
}

// Tone is the colour of a status, a verdict, or the state of a write, a stage or an approval.
func Tone(name string) timeline.Tone {
	switch name {
	case "succeeded", "passed", "finished", "approved", "answered", "ready":
		return timeline.Good
	case "failed", "error":
		return timeline.Bad
	case "running":
		return "busy"
	case "closed", "cancelled", "skipped", "sent", "queued", "ended", "expired", "withdrawn", "resting":
		return timeline.Plain
	}
	return timeline.Warning
}

// indented is empty for null.
func indented(data json.RawMessage) string {
	var text bytes.Buffer
	if json.Indent(&text, data, "", "  ") != nil || text.String() == "null" {
		return ""
	}
	return unescapeHTML.Replace(text.String())
}

// unescapeHTML undoes what Go's JSON encoder does for pages; the template escapes those itself.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
