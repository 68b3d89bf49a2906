package bridle

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/agent"
	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
)

// flowRun is one run of a flow: the first, or one that resumes it.
type flowRun struct {
	*Session // whose limits and templates are those of the stage at hand
	flow     *Flow
	vars     map[string]string
	given    Config // as the caller gave it
	whole    Config // completed
	stages   map[*flow.Stage]settings
	timer    agent.Clock // of the whole run

	keeper   keeper
	opening  flow.Opening
	approved []string // fingerprints

	values   flow.Values
	done     map[string][]flow.Checkpoint // by stage
	saved    map[string]bool              // paths, in lower case
	page     string                       // where the last finished stage ended
	onPage   bool                         // the browser is still there
	settled  int                          // writes that finished stages account for
	healings []Healing
}

// pausing has the whole run's clock stand still, like a stage's, while a person is asked.
func (r *flowRun) pausing(cfg Config) Config {
	if approve := cfg.Approver; approve != nil {
		cfg.Approver = func(ctx context.Context, a Approval) (Decision, error) {
			defer r.timer.Pause()()
			return approve(ctx, a)
		}
	}
	if ask := cfg.Human; ask != nil {
		cfg.Human = func(ctx context.Context, question string) (string, error) {
			defer r.timer.Pause()()
			return ask(ctx, question)
		}
	}
	return cfg
}

func (r *flowRun) start(ctx context.Context) (*Result, error) {
	file := r.flow.file
	if file.NeedsModel() {
		if err := r.guide(&job{}); err != nil {
			return nil, err
		}
	}
	if file.NeedsModel() || r.cfg.Model != "" {
		if err := r.openModel(ctx); err != nil {
			return nil, explain(ctx, err)
		}
	}
	defer r.keeper.unlock()
	r.done, r.saved = map[string][]flow.Checkpoint{}, map[string]bool{}
	for _, c := range r.opening.Done {
		r.note(c)
	}
	result, err := r.once(Task{Text: "flow " + file.Name, URL: file.URL, Vars: r.vars}, func() (performed, error) {
		ctx, stop := r.timer.Start(ctx, r.whole.Limits.Time)
		defer stop()
		return r.report(explain(ctx, r.runStages(ctx)))
	})
	if err == nil && result.Status == Succeeded {
		r.keeper.forget()
	}
	return result, err
}

func (r *flowRun) runStages(ctx context.Context) error {
	if err := r.open(); err != nil {
		return err
	}
	for _, stage := range r.flow.file.Stages {
		items, err := r.flow.file.Items(stage, r.values)
		if err != nil {
			return outcome.Errorf(Failed, outcome.NoData, "stage %s: %w", stage.Name, err)
		}
		for i := len(r.done[stage.Name]); i < len(items); i++ {
			t := &turn{flowRun: r, stage: stage, scope: r.values, at: flow.Checkpoint{Stage: stage.Name}}
			if stage.Loops() {
				t.scope, t.at.Item, t.at.Items = r.values.WithItem(items[i]), i+1, len(items)
			}
			if err := explain(ctx, t.take(ctx)); err != nil {
				ending := cmp.Or(outcome.Ending(err), outcome.Errorf(Errored, outcome.Environment, "%w", err))
				return outcome.Errorf(ending.Status, ending.Kind, "%s: %w", t.at, err)
			}
		}
		r.values[stage.Name] = r.outputOf(stage)
		if done := r.done[stage.Name]; stage.Summarise == "" {
			if r.page = ""; len(done) > 0 {
				r.page = done[len(done)-1].Page
			}
		}
	}
	return nil
}

// open puts all that a resume needs on disk.
func (r *flowRun) open() error {
	r.opening.File = r.flow.file.Source.File
	if r.opening.FirstRun == "" {
		r.opening.FirstRun, r.keeper = r.record.id, keeper{home: r.cfg.Home, firstRun: r.record.id}
		if err := r.keeper.lock(); err != nil {
			return err
		}
	}
	if err := r.keeper.plans().Put(r.keeper.firstRun, planOf(r.flow.file.Source, r.vars, r.given)); err != nil {
		return err
	}
	r.record.resumesFrom(r.keeper.files()...)
	if err := r.commit(journal.KindFlow, r.opening); err != nil {
		return err
	}
	return r.keeper.setLatest(r.record.id)
}

// commit writes an entry that a resume relies on, behind the real values that it stands for.
func (r *flowRun) commit(kind string, entry any) error {
	journal.MaskJSON(plain.MustJSON(entry), r.record.mask) // which fills the vault
	if err := r.record.vault.Sync(); err != nil {
		return err
	}
	return r.record.journal.Commit(kind, r.steps, entry)
}

// note takes in a stage or an item that is over, in this run or an earlier one.
func (r *flowRun) note(c flow.Checkpoint) {
	r.done[c.Stage] = append(r.done[c.Stage], c)
	r.saved[strings.ToLower(c.Saved)] = true
	if c.Recipe != "" {
		if recipe, err := ParseRecipe([]byte(c.Recipe)); err == nil { // else the model goes on
			r.flow.learnt.Store(c.Stage, recipe)
		}
	}
}

// outputOf returns what a stage has come to so far: for a loop, the list of its items' outputs.
func (r *flowRun) outputOf(stage *flow.Stage) json.RawMessage {
	outputs := []json.RawMessage{}
	for _, c := range r.done[stage.Name] {
		outputs = append(outputs, c.Output)
	}
	if !stage.Loops() && len(outputs) == 1 {
		return plain.MustJSON(outputs[0])
	}
	return plain.MustJSON(outputs)
}

// report gathers the stages into one result. A flow that ended with err has no data.
func (r *flowRun) report(err error) (all performed, _ error) {
	file := r.flow.file
	all.Steps, all.ModelCalls, all.Usage, all.healed = r.steps, r.calls, r.usage, r.healings
	all.resumedFrom, all.learnt.Reason = r.opening.ResumedFrom, "it is a flow"
	var fields []string
	for _, stage := range file.Stages {
		fields = append(fields, fmt.Sprintf("%s:%s", plain.MustJSON(stage.Name), r.values[stage.Name]))
	}
	if err == nil {
		data := json.RawMessage("{" + strings.Join(fields, ",") + "}")
		if file.Output != "" {
			data = r.values[file.Output]
		}
		if err = checkData(file.DataSchema, data); err == nil {
			all.Data = data
		} else {
			err = outcome.Errorf(Failed, outcome.NoData, "the flow's data does not match the schema: %w", err)
		}
	}
	for _, stage := range file.Stages {
		all.stages = append(all.stages, r.reportStage(stage, &all, err != nil))
	}
	return all, err
}

func (r *flowRun) reportStage(stage *flow.Stage, all *performed, failed bool) StageResult {
	done, output := r.done[stage.Name], r.flow.file.Output
	result := StageResult{Name: stage.Name}
	for _, c := range done {
		switch {
		case c.State == flow.Skipped:
			result.Skipped++
			continue
		case c.Replayed:
			result.Replayed++
		}
		result.Finished++
		for _, quote := range c.Evidence {
			if quote.Field != "" {
				quote.Field = fieldPath(c, output, quote.Field)
			}
			all.Evidence = append(all.Evidence, quote)
		}
		for _, field := range c.Derived {
			if output == "" || output == stage.Name {
				all.Derived = append(all.Derived, fieldPath(c, output, field))
			}
		}
	}
	switch {
	case failed && len(done) > 0:
		result.Output = r.outputOf(stage)
	case failed:
	case stage.Loops():
		all.Answer = fmt.Sprintf("%s: %d of %d items done.", stage.Name, result.Finished, len(done))
	default:
		all.Answer = done[0].Answer
	}
	return result
}

// fieldPath returns where a field of a stage's data is in the flow's.
func fieldPath(c flow.Checkpoint, output, field string) string {
	path := c.Stage
	if output == c.Stage {
		path = "data"
	}
	if c.Item > 0 {
		path += fmt.Sprintf("[%d]", c.Item-1)
	}
	if c.Saved != "" {
		path += ".data"
	}
	if field == "." || field == "data" && !bytes.HasPrefix(c.Output, []byte("{")) { // the whole of it, to a recipe and to the agent
		field = ""
	}
	if field != "" && field[0] != '[' {
		path += "."
	}
	return strings.TrimPrefix(path+field, "data.")
}

func checkData(schema, data json.RawMessage) error {
	if schema == nil {
		return nil
	}
	parsed, err := agent.ParseDataSchema(schema)
	if err != nil {
		return err
	}
	return parsed.Check(data)
}

// changes returns the writes that may have changed something since the last stage or item finished.
func (r *flowRun) changes() []Write {
	if r.driver == nil {
		return nil
	}
	return slices.DeleteFunc(r.driver.Writes()[r.settled:], func(w Write) bool { return !w.Changed() })
}

// inDoubt is the ending of a stage that cannot be done again, as it has made changes.
func inDoubt(changes []Write, cause error) error {
	w := changes[0]
	fate := "no reply came"
	if w.State == WriteSent {
		fate = fmt.Sprintf("the server answered %d", w.Status)
	}
	if len(changes) > 1 {
		fate += fmt.Sprintf("; %d more followed", len(changes)-1)
	}
	message := fmt.Sprintf("its outcome is unknown: it sent %s %s (%s) and did not finish. Check the site; then resume with --skip if it took effect, or --redo if not", w.Method, w.URL, fate)
	if cause != nil {
		message += " (" + cause.Error() + ")"
	}
	return outcome.Errorf(OutcomeUnknown, outcome.Environment, "%s", message)
}
