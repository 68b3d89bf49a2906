// Package timeline reads a journal as steps: what was seen, thought and done in
// each. Reports and traces are made from it. Its text is masked as the journal's
// is, but comes from pages and models: escape it before you show it.
package timeline

import (
	"encoding/json"
	"iter"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/model"
	"github.com/bridle-agent/bridle/internal/outcome"
)

// Timeline is a run, as far as its journal goes.
type Timeline struct {
	Span
	RunID   string `json:"run_id"`
	Version string `json:"version"`
	Model   string `json:"model,omitempty"`
	Task    Task   `json:"task"`
	// Flow is the name of the flow's file, if it ran one.
	Flow      string `json:"flow,omitempty"`
	Browser   string `json:"browser,omitempty"`
	Isolation string `json:"isolation,omitempty"`
	// Instructions are the system prompt of the first model call.
	Instructions string      `json:"instructions,omitempty"`
	Usage        model.Usage `json:"usage"`
	ModelCalls   int         `json:"model_calls"`
	// Parts are the run's own, and then one for each stage or later task.
	Parts []*Part `json:"parts"`
	// Ending is nil while the run is going, and after a crash.
	Ending *Ending `json:"ending"`
}

// Span is when something happened. Until it is over, End is its latest entry.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Duration is never negative, even if the clock was set back.
func (s Span) Duration() time.Duration { return max(0, s.End.Sub(s.Start)) }

// Task is what was asked for.
type Task struct {
	Text string            `json:"text"`
	URL  string            `json:"url,omitempty"`
	Vars map[string]string `json:"vars,omitempty"`
}

// Part is the steps of one task, one stage, or one item of a stage's loop.
type Part struct {
	Span
	Task     string `json:"task,omitempty"`
	Stage    string `json:"stage,omitempty"`
	Item     int    `json:"item,omitempty"`
	Items    int    `json:"items,omitempty"`
	State    string `json:"state,omitempty"` // of a stage: started, retrying, finished or skipped
	Replayed bool   `json:"replayed,omitempty"`
	// Retries hold the reason for each.
	Retries []string        `json:"retries,omitempty"`
	Output  json.RawMessage `json:"output,omitempty"`
	Steps   []*Step         `json:"steps"`
}

// Step is one step of a model or a recipe.
type Step struct {
	Span
	// Number is 0 for what comes before a part's first step, such as opening its URL.
	Number     int         `json:"number"`
	URL        string      `json:"url,omitempty"`
	Title      string      `json:"title,omitempty"`
	Screenshot *Screenshot `json:"screenshot,omitempty"`
	Calls      []*Call     `json:"calls,omitempty"`
	Actions    []*Action   `json:"actions,omitempty"`
	Requests   []*Request  `json:"requests,omitempty"`
	Notes      []Note      `json:"notes,omitempty"`
}

// Screenshot is a file in the run's folder.
type Screenshot struct {
	File   string `json:"file"`
	SHA256 string `json:"sha256"`
	// After says that it shows the page as the step left it, not as it found it.
	After bool `json:"after,omitempty"`
	// Marks are where the evidence stands on it.
	Marks []Box `json:"marks,omitempty"`
}

// Box is a part of a screenshot, in fractions of its width and height.
type Box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// Call is a request to the model, and its reply.
type Call struct {
	Span
	Model      string `json:"model"`
	Prompt     string `json:"prompt"`
	ImageBytes int    `json:"image_bytes,omitempty"`

	Answered   bool        `json:"answered"`
	AnsweredBy string      `json:"answered_by,omitempty"` // another model, after a fallback
	Reply      string      `json:"reply,omitempty"`
	Reasoning  string      `json:"reasoning,omitempty"`
	Evaluation string      `json:"evaluation,omitempty"`
	Memory     string      `json:"memory,omitempty"`
	Goal       string      `json:"goal,omitempty"`
	Truncated  bool        `json:"truncated,omitempty"`
	Usage      model.Usage `json:"usage"`
	Error      string      `json:"error,omitempty"`
}

// Action is an action, and what came of it.
type Action struct {
	Span
	Name     string          `json:"name"`
	Params   json.RawMessage `json:"params,omitempty"`
	Finished bool            `json:"finished"`
	Text     string          `json:"text,omitempty"`
	Error    string          `json:"error,omitempty"`
}

// Request is a page that was loaded, or a write.
type Request struct {
	Time time.Time `json:"time"`
	URL  string    `json:"url"`

	// The rest is of a write.
	Method     string  `json:"method,omitempty"`
	State      string  `json:"state,omitempty"` // sent, refused or unknown
	Status     int     `json:"status,omitempty"`
	Reason     string  `json:"reason,omitempty"`
	Fields     []Field `json:"fields,omitempty"`
	Approved   bool    `json:"approved,omitempty"`
	Incidental bool    `json:"incidental,omitempty"`
}

// Field is one value in the body of a write.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Note is anything else that happened in a step.
type Note struct {
	Time time.Time `json:"time"`
	// Kind is that of its entry in the journal.
	Kind   string `json:"kind"`
	Tone   Tone   `json:"tone"`
	Text   string `json:"text"`
	Detail string `json:"detail,omitempty"`
}

// Tone says how much attention something needs.
type Tone string

// The tones.
const (
	Plain   Tone = "plain"
	Good    Tone = "good"
	Warning Tone = "warning"
	Bad     Tone = "bad"
)

// Ending is the result that sealed the journal.
type Ending struct {
	Status   outcome.Status  `json:"status"`
	Answer   string          `json:"answer"`
	Data     json.RawMessage `json:"data"`
	Evidence []Quote         `json:"evidence"`
	Derived  []string        `json:"derived"`
	Error    *outcome.Error  `json:"error"`
}

// Quote is a piece of evidence.
type Quote struct {
	Quote string `json:"quote"`
	URL   string `json:"url"`
	Step  int    `json:"step"`
}

// Steps yields the steps of all parts, in order.
func (t *Timeline) Steps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		for _, part := range t.Parts {
			for _, step := range part.Steps {
				if !yield(step) {
					return
				}
			}
		}
	}
}

// Headline says in a line what the step was for, or else what it did.
func (s *Step) Headline() string {
	if n := len(s.Calls); n > 0 && s.Calls[n-1].Goal != "" {
		return s.Calls[n-1].Goal
	}
	if n := len(s.Actions); n > 0 {
		if len(s.Calls) == 0 { // a recipe's step has one action, and the rest is upkeep
			n = 1
		}
		did, _, _ := strings.Cut(s.Actions[n-1].Summary(), ": now at ")
		return did
	}
	if n := len(s.Notes); n > 0 {
		return s.Notes[n-1].Text
	}
	if len(s.Calls) > 0 {
		return "Ask the model"
	}
	return "Read the page"
}

// Tone is Warning if anything in the step went wrong, and else Plain.
func (s *Step) Tone() Tone {
	troubled := false
	for _, call := range s.Calls {
		troubled = troubled || call.Error != ""
	}
	for _, action := range s.Actions {
		troubled = troubled || action.Error != ""
	}
	for _, note := range s.Notes {
		troubled = troubled || note.Tone == Warning
	}
	for _, request := range s.Requests {
		troubled = troubled || request.Method != "" && request.State != "sent" && !request.Incidental
	}
	if troubled {
		return Warning
	}
	return Plain
}

// Usage is what the step's calls spent.
func (s *Step) Usage() (spent model.Usage) {
	for _, call := range s.Calls {
		spent = spent.Add(call.Usage)
	}
	return spent
}

// Summary is what the action did, or why it failed.
func (a *Action) Summary() string {
	switch {
	case a.Error != "":
		return a.Error
	case a.Text != "":
		return a.Text
	}
	return a.Name
}
