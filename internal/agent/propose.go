package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"text/template"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/session"
)

// Picked is how a model says that it chose records. No rule can repeat a judgement, so any other word counts as one.
type Picked string

// The choices that a rule can repeat.
const (
	PickedAll   Picked = "all"
	PickedNamed Picked = "named"
)

// Proposal is the actions that a model takes one instruction to mean.
type Proposal struct {
	Calls  []call
	Picked Picked
}

// Propose asks, in one call, which actions carry out task on a page.
func Propose(ctx context.Context, cfg Config, task Task, page session.Piece, spent *Result) (Proposal, error) {
	// These only inform a later step, and there is none.
	actions := slices.DeleteFunc(cfg.Driver.Actions(), func(a *session.Action) bool {
		return slices.Contains([]string{"find", "read", "screenshot", "click_at", "ask_human"}, a.Name)
	})
	list := replySchema(actions, nil, cfg.MaxActions).Properties["actions"]
	list.MinItems = nil
	schema := replyOf(field{"picked", wordOf("named", "judged")}, field{"actions", list})
	schema.Properties["none"] = &jsonschema.Schema{Type: "string", MaxLength: new(maxGoal)}
	schema.PropertyOrder = append(schema.PropertyOrder, "none")

	var reply struct {
		Picked  Picked
		Actions json.RawMessage
		None    string
	}
	text, err := render("task.md", task)
	if err == nil {
		err = askOnce(ctx, cfg, "act.md", map[string]any{"Actions": actions, "MaxActions": cfg.MaxActions}, text, schema, page, spent, &reply)
	}
	if err != nil {
		return Proposal{}, err
	}
	calls, err := parseCalls(reply.Actions)
	switch {
	case errors.Is(err, errNoActions) || reply.None != "" && err != nil:
		return Proposal{}, outcome.Errorf(outcome.Failed, outcome.Locator, "the model found no way to do it: %s", oneLine(cmp.Or(reply.None, "it gave no reason"), maxGoal))
	case err != nil:
		return Proposal{}, unusable("%w", err)
	case len(calls) > cfg.MaxActions:
		return Proposal{}, unusable("it has %d actions, and the limit is %d", len(calls), cfg.MaxActions)
	}
	for _, c := range calls {
		if !slices.ContainsFunc(actions, func(a *session.Action) bool { return a.Name == c.Name }) {
			return Proposal{}, unusable("the action %.40q was not offered", c.Name)
		}
	}
	return Proposal{calls, reply.Picked}, nil
}

// Find asks, in one call, for the ids of the controls that fit a description.
func Find(ctx context.Context, cfg Config, description string, page session.Piece, spent *Result) ([]int, error) {
	var reply struct{ IDs []json.Number }
	schema := replyOf(field{"ids", &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{Type: "integer"}}})
	if err := askOnce(ctx, cfg, "find.md", nil, "Description: "+description, schema, page, spent, &reply); err != nil {
		return nil, err
	}
	var ids []int
	for _, number := range reply.IDs {
		id, err := number.Int64()
		if err != nil || !strings.Contains(page.Outline, "["+number.String()+"] ") {
			return nil, unusable("[%.20s] is not on the page", number)
		}
		if !slices.Contains(ids, int(id)) {
			ids = append(ids, int(id))
		}
	}
	return ids, nil
}

// askOnce is a step of its own, which is one model call.
func askOnce(ctx context.Context, cfg Config, prompt string, promptData any, text string, schema *jsonschema.Schema, page session.Piece, spent *Result, reply any) (err error) {
	if err := (&budget{Limits: cfg.Limits}).allowStep(spent.ModelCalls); err != nil {
		return err
	}
	q := Question{Text: cfg.Redactor.Redact(text), Outline: page.Outline}
	if q.System, err = render(prompt, promptData); err != nil {
		return err
	}
	if q.Schema, err = plain.JSON(schema); err != nil {
		return err
	}
	spent.Steps++
	cfg.Driver.SetStep(cfg.StepsBefore + spent.Steps)
	if err = Consult(ctx, cfg, cfg.StepsBefore+spent.Steps, q, spent, reply); err != nil && !isFinal(ctx, err) {
		return outcome.Errorf(outcome.Failed, outcome.Model, "%w", err)
	}
	return err
}

func unusable(format string, args ...any) error {
	return outcome.Errorf(outcome.Failed, outcome.Model, "the model's reply cannot be used: "+format, args...)
}

func render(name string, data any) (string, error) {
	var text strings.Builder
	prompt, err := template.ParseFS(promptFiles, "prompts/"+name)
	if err == nil {
		err = prompt.Execute(&text, data)
	}
	return strings.TrimSpace(text.String()), err
}

type field struct {
	name   string
	schema *jsonschema.Schema
}

// replyOf describes an object that has all of fields, in their order.
func replyOf(fields ...field) *jsonschema.Schema {
	reply := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: noSchema()}
	for _, f := range fields {
		reply.Properties[f.name] = f.schema
		reply.PropertyOrder, reply.Required = append(reply.PropertyOrder, f.name), append(reply.Required, f.name)
	}
	return reply
}

func wordOf(words ...any) *jsonschema.Schema { return &jsonschema.Schema{Type: "string", Enum: words} }
