package ui

import (
	"cmp"
	"time"

	"github.com/bridle-agent/bridle/internal/timeline"
)

// Run is a timeline with its sums.
type Run struct {
	*timeline.Timeline
	Title, Status string
	Story         Story

	StepCount  int
	WriteCount int
	Writes     map[string]int // by state
	// Strip is the whole run from left to right.
	Strip                            []Bar
	ModelTime, ActionTime, OtherTime time.Duration
}

// NewRun sums up a run, which may have crashed or still be going.
func NewRun(l Language, run *timeline.Timeline) *Run {
	r := &Run{Timeline: run, Title: title(run), Status: "unfinished", Story: Tell(run, ""), Writes: map[string]int{}}
	if run.Ending != nil {
		r.Status = string(run.Ending.Status)
	}
	for step := range run.Steps() {
		r.measure(l, step)
	}
	r.OtherTime = max(0, run.Duration()-r.ModelTime-r.ActionTime)
	return r
}

func title(run *timeline.Timeline) string {
	text := run.Task.Text
	for _, part := range run.Parts {
		text = cmp.Or(text, part.Task)
	}
	return cmp.Or(text, run.Flow, run.Task.URL, "Session")
}

func (r *Run) measure(l Language, step *timeline.Step) {
	add := func(class, label string, span timeline.Span, total *time.Duration) {
		*total += span.Duration()
		b := NewBar(class, span.Start.Sub(r.Start).Seconds(), span.Duration().Seconds(), r.Duration().Seconds())
		r.Strip = append(r.Strip, b.Labelled(label, l.Duration(span.Duration())))
	}
	if step.Number > 0 {
		r.StepCount++
	}
	for _, call := range step.Calls {
		add("model", call.Model, call.Span, &r.ModelTime)
	}
	for _, action := range step.Actions {
		add("action", action.Name, action.Span, &r.ActionTime)
	}
	for _, request := range step.Requests {
		if request.Method != "" && !request.Incidental {
			r.WriteCount++
			r.Writes[request.State]++
		}
	}
}
