package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A cell is one contender's samples of one figure.
type cell struct {
	samples []float64
	// early says that the tool had to look again.
	early bool
	err   error
}

// A row is one figure, by contender.
type row struct {
	name  string
	cells map[string]cell
}

func newRow(name string) row { return row{name, map[string]cell{}} }

// value is the median, or NaN if there is no right result.
func (c cell) value() float64 {
	if c.err != nil || len(c.samples) == 0 {
		return math.NaN()
	}
	sorted, n := slices.Sorted(slices.Values(c.samples)), len(c.samples)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

func (c cell) String() string {
	switch {
	case errors.Is(c.err, context.DeadlineExceeded):
		return "timed out"
	case c.err != nil:
		return "failed"
	case len(c.samples) == 0:
		return "not run"
	}
	text := number(c.value())
	if len(c.samples) > 1 {
		text += fmt.Sprintf(" (%s–%s)", number(slices.Min(c.samples)), number(slices.Max(c.samples)))
	}
	if c.early {
		text += " †"
	}
	return text
}

func number(n float64) string { return message.NewPrinter(language.English).Sprintf("%.0f", n) }

func sum(numbers []float64) (total float64) {
	for _, n := range numbers {
		total += n
	}
	return total
}

// A target bounds Bridle's figure, as a multiple of the best among some peers.
type target struct {
	wording string
	most    float64
	peers   []string
}

func (t target) judge(r row) string {
	best := math.NaN()
	for _, peer := range t.peers {
		if value := r.cells[peer].value(); math.IsNaN(best) || value < best {
			best = value
		}
	}
	ours, isRun := r.cells[bridleRun.name]
	if !isRun {
		ours = r.cells[bridleMCP.name]
	}
	return verdict(ours.value()/best, t.most)
}

func verdict(ratio, most float64) string {
	switch {
	case math.IsNaN(ratio):
		return "no figure"
	case ratio <= most:
		return fmt.Sprintf("%.3g×, met", ratio)
	}
	return fmt.Sprintf("%.3g×, **missed**", ratio)
}

// printTable prints rows with a column for each name, then one for each target.
func printTable(w io.Writer, title string, names []string, rows []row, targets ...target) {
	header := append([]string{""}, names...)
	for _, t := range targets {
		header = append(header, t.wording)
	}
	lines := [][]string{header}
	for _, r := range rows {
		line := []string{r.name}
		for _, name := range names {
			line = append(line, r.cells[name].String())
		}
		for _, t := range targets {
			line = append(line, t.judge(r))
		}
		lines = append(lines, line)
	}
	printMarkdown(w, title, lines)
}

func printMarkdown(w io.Writer, title string, lines [][]string) {
	fmt.Fprintf(w, "\n### %s\n\n", title)
	for i, line := range lines {
		fmt.Fprintf(w, "| %s |\n", strings.Join(line, " | "))
		if i == 0 {
			fmt.Fprintf(w, "|---|%s\n", strings.Repeat("--:|", len(line)-1))
		}
	}
}
