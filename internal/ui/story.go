package ui

import (
	"fmt"
	"html/template"
	"time"

	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/timeline"
)

// Story is a timeline as a page shows it, alone or within a suite's.
type Story []Part

// Part is a task or a stage of a Story.
type Part struct {
	*timeline.Part
	Views []*Step
}

// Step is a step of a Story. Whoever shows it sets the address of its Picture.
type Step struct {
	*timeline.Step
	Anchor  string
	Offset  time.Duration
	Picture template.URL
}

// Deeds are the actions, unless the heading has already told the only one.
func (s *Step) Deeds() []*timeline.Action {
	if len(s.Calls) == 0 && len(s.Actions) == 1 && s.Actions[0].Text == s.Heading() {
		return nil
	}
	return s.Actions
}

// Remarks are the notes that the heading has not already given in full.
func (s *Step) Remarks() []timeline.Note {
	if len(s.Notes) == 1 && s.Notes[0].Detail == "" && s.Notes[0].Text == s.Heading() {
		return nil
	}
	return s.Notes
}

// Heading is the step's headline, short enough for one.
func (s *Step) Heading() string {
	if len(s.Calls) == 0 && len(s.Actions) > 0 && s.Actions[0].Name == "navigate" {
		return "Open the page"
	}
	return plain.Clip(s.Headline(), 140)
}

// Tell gives each step an anchor that starts with prefix.
func Tell(run *timeline.Timeline, prefix string) (s Story) {
	for _, part := range run.Parts {
		view := Part{Part: part}
		for _, step := range part.Steps {
			view.Views = append(view.Views, &Step{Step: step, Offset: max(0, step.Start.Sub(run.Start)), Anchor: Anchor(prefix, step.Number)})
		}
		s = append(s, view)
	}
	return s
}

// Anchor is the id of a step on a page.
func Anchor(prefix string, step int) string {
	if step == 0 {
		return ""
	}
	return fmt.Sprintf("%sstep-%d", prefix, step)
}

// Steps returns the steps of all parts, in order.
func (s Story) Steps() (steps []*Step) {
	for _, part := range s {
		steps = append(steps, part.Views...)
	}
	return steps
}
