package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/model"
)

// Read returns the timeline of the run in dir, sealed or not.
func Read(dir string) (*Timeline, error) {
	var b Builder
	for entry, err := range journal.Read(dir) {
		if err != nil {
			return nil, err
		}
		b.Add(entry)
	}
	if b.Timeline.RunID == "" {
		return nil, fmt.Errorf("%s has no start entry, so it is not a run's journal", filepath.Join(dir, journal.FileName))
	}
	return &b.Timeline, nil
}

// Builder grows a Timeline entry by entry, so that it can follow a run that is
// still going. Its zero value is ready.
type Builder struct {
	Timeline Timeline

	step     *Step // nil when the next entry opens one
	highest  int
	numbered map[int]*Step
	writes   map[int]*Request
	// The entries that answer these may come in a later step.
	call   *Call
	action *Action
}

// Add takes the journal's next entry. It passes over a kind that it does not know.
func (b *Builder) Add(e journal.Entry) {
	t := &b.Timeline
	if len(t.Parts) == 0 {
		t.Start, b.numbered, b.writes = e.Time, map[int]*Step{}, map[int]*Request{}
		b.begin(e, &Part{})
	}
	t.End = e.Time
	switch e.Kind {
	case journal.KindStart:
		b.start(e)
	case journal.KindFlow:
		t.Flow = filepath.Base(decode[struct{ File string }](e).File)
	case journal.KindStage:
		b.stage(e)
	case journal.KindSandbox:
		d := decode[struct{ Browser, Isolation string }](e)
		t.Browser, t.Isolation = d.Browser, d.Isolation
	case journal.KindObservation:
		if d, step := decode[struct{ URL, Title string }](e), b.stepOf(e); step.URL == "" {
			step.URL, step.Title = d.URL, d.Title
		}
	case journal.KindScreenshot:
		b.screenshot(e)
	case journal.KindMarks:
		for number, boxes := range decode[struct{ Steps map[int][]Box }](e).Steps {
			if step := b.numbered[number]; step != nil && step.Screenshot != nil {
				step.Screenshot.Marks = append(step.Screenshot.Marks, boxes...)
			}
		}
	case journal.KindModelRequest:
		b.ask(e)
	case journal.KindModelReply:
		b.answer(e)
	case journal.KindAction, journal.KindActionResult:
		b.act(e)
	case journal.KindNavigation, journal.KindWriteIntent, journal.KindWriteOutcome:
		b.request(e)
	case journal.KindExtraction:
		b.readings(e)
	case journal.KindEnd:
		t.Ending = new(decode[Ending](e))
		b.refusedWrites(e)
	default:
		if note := noteOf(e); note.Text != "" {
			note.Time, note.Kind = e.Time, e.Kind
			step := b.stepOf(e)
			step.Notes = append(step.Notes, note)
		}
	}
}

// decode keeps what it can of an entry: a field of another type leaves the rest filled in.
func decode[T any](e journal.Entry) (data T) {
	_ = json.Unmarshal(e.Data, &data)
	return data
}

func (b *Builder) part() *Part { return b.Timeline.Parts[len(b.Timeline.Parts)-1] }

func (b *Builder) begin(e journal.Entry, part *Part) {
	part.Span, b.step = Span{e.Time, e.Time}, nil
	b.Timeline.Parts = append(b.Timeline.Parts, part)
}

// stepOf returns the step that an entry falls in. What a part does before its
// first step bears the number of the step before it, and is set apart from that.
func (b *Builder) stepOf(e journal.Entry) *Step {
	part := b.part()
	if fresh := e.Step > b.highest; fresh || b.step == nil {
		b.step = &Step{Span: Span{Start: e.Time}}
		part.Steps = append(part.Steps, b.step)
		if fresh {
			b.highest, b.step.Number, b.numbered[e.Step] = e.Step, e.Step, b.step
		}
	}
	b.step.End, part.End = e.Time, e.Time
	return b.step
}

func (b *Builder) start(e journal.Entry) {
	t := &b.Timeline
	d := decode[struct {
		RunID          string `json:"run_id"`
		Version, Model string
		Task           Task
	}](e)
	t.Model = cmp.Or(t.Model, d.Model)
	if t.RunID == "" {
		t.RunID, t.Version, t.Task = d.RunID, d.Version, d.Task
		return
	}
	b.begin(e, &Part{Task: d.Task.Text})
}

func (b *Builder) stage(e journal.Entry) {
	d := decode[struct {
		Stage, State, Reason string
		Item, Items          int
		Replayed             bool
		Output               json.RawMessage
	}](e)
	if current := b.part(); current.Stage != d.Stage || current.Item != d.Item {
		b.begin(e, &Part{Stage: d.Stage, Item: d.Item, Items: d.Items})
	}
	part := b.part()
	part.End, part.State, part.Replayed, part.Output = e.Time, d.State, d.Replayed, d.Output
	if d.State == "retrying" {
		part.Retries, b.step = append(part.Retries, d.Reason), nil
	}
}

// screenshot is taken in the background, so its entry may come after its step is over.
func (b *Builder) screenshot(e journal.Entry) {
	shot, step := decode[Screenshot](e), b.numbered[e.Step]
	if shot.File == "" {
		return
	}
	if step == nil {
		step = b.stepOf(e)
	}
	// A step that starts by observing is pictured then. Any other picture is of how a task ended.
	shot.After = step.URL == "" || step.Screenshot != nil
	step.Screenshot = &shot
}

// readings fills in the steps of a recipe that only read, which are known by their evidence alone.
func (b *Builder) readings(e journal.Entry) {
	quotes := map[int][]string{}
	for _, q := range decode[struct{ Evidence []Quote }](e).Evidence {
		quotes[q.Step] = append(quotes[q.Step], q.Quote)
	}
	for _, number := range slices.Sorted(maps.Keys(quotes)) {
		step := b.numbered[number]
		if step == nil && number > 0 {
			step = b.insertStep(number)
		}
		if step == nil || len(step.Calls) > 0 {
			continue
		}
		note := Note{Time: step.End, Kind: e.Kind, Tone: Good, Text: "Read “" + quotes[number][0] + "”"}
		if n := len(quotes[number]); n > 1 {
			note.Text, note.Detail = fmt.Sprintf("Read %d pieces of the page", n), strings.Join(quotes[number], "\n")
		}
		step.Notes = append(step.Notes, note)
	}
}

// insertStep puts a step that took no time of its own in its place.
func (b *Builder) insertStep(number int) *Step {
	part := b.part()
	at, when := len(part.Steps), part.End
	if i := slices.IndexFunc(part.Steps, func(s *Step) bool { return s.Number > number }); i >= 0 {
		at, when = i, part.Steps[i].Start
	}
	step := &Step{Number: number, Span: Span{when, when}}
	part.Steps, b.numbered[number] = slices.Insert(part.Steps, at, step), step
	if number > b.highest {
		b.highest, b.step = number, step
	}
	return step
}

func (b *Builder) ask(e journal.Entry) {
	d := decode[struct {
		Model, System, Prompt string
		ImageBytes            int `json:"image_bytes"`
	}](e)
	t, step := &b.Timeline, b.stepOf(e)
	t.Instructions, t.Model = cmp.Or(t.Instructions, d.System), cmp.Or(t.Model, d.Model)
	b.call = &Call{Span: Span{e.Time, e.Time}, Model: d.Model, Prompt: d.Prompt, ImageBytes: d.ImageBytes}
	step.Calls = append(step.Calls, b.call)
}

func (b *Builder) answer(e journal.Entry) {
	call := b.call
	if call == nil {
		return
	}
	d := decode[struct {
		Model, Text, Reasoning, Goal, Error string
		Truncated                           bool
		Usage                               model.Usage
	}](e)
	b.stepOf(e)
	b.call, call.End, call.Answered, call.AnsweredBy = nil, e.Time, true, d.Model
	call.Reply, call.Reasoning, call.Goal, call.Error = d.Text, d.Reasoning, d.Goal, d.Error
	call.Truncated, call.Usage = d.Truncated, d.Usage
	if brace := strings.IndexByte(d.Text, '{'); brace >= 0 { // a model may put a fence or words around its JSON
		var thoughts struct{ Evaluation, Memory string }
		_ = json.NewDecoder(strings.NewReader(d.Text[brace:])).Decode(&thoughts)
		call.Evaluation, call.Memory = thoughts.Evaluation, thoughts.Memory
	}
	b.Timeline.Usage = b.Timeline.Usage.Add(d.Usage)
	if d.Error == "" {
		b.Timeline.ModelCalls++
	}
}

func (b *Builder) act(e journal.Entry) {
	d := decode[struct {
		Action, Text, Error string
		Params              json.RawMessage
	}](e)
	step := b.stepOf(e)
	if e.Kind == journal.KindAction || b.action == nil {
		b.action = &Action{Span: Span{e.Time, e.Time}, Name: d.Action, Params: d.Params}
		step.Actions = append(step.Actions, b.action)
	}
	if action := b.action; e.Kind == journal.KindActionResult {
		b.action, action.End, action.Finished, action.Text, action.Error = nil, e.Time, true, d.Text, d.Error
	}
}

func (b *Builder) request(e journal.Entry) {
	id := decode[struct{ ID int }](e).ID
	request := b.writes[id]
	if request == nil {
		request = &Request{Time: e.Time}
		step := b.stepOf(e)
		step.Requests = append(step.Requests, request)
	}
	delete(b.writes, id)
	if e.Kind == journal.KindWriteIntent {
		b.writes[id], request.State = request, "unknown" // until its outcome comes, if it ever does
	}
	_ = json.Unmarshal(e.Data, request)
}

// refusedWrites adds those that were stopped before they had an intent, which only the result lists.
func (b *Builder) refusedWrites(e journal.Entry) {
	for _, w := range decode[struct {
		Writes []struct {
			Request
			Step int
		}
	}](e).Writes {
		step := b.numbered[w.Step]
		listed := func(r *Request) bool { return r.State == w.State && r.Method == w.Method && r.URL == w.URL }
		if w.State == "refused" && step != nil && !slices.ContainsFunc(step.Requests, listed) {
			w.Time = step.End
			step.Requests = append(step.Requests, &w.Request)
		}
	}
}
