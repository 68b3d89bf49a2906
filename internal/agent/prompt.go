package agent

import (
	"embed"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bridle-agent/bridle/internal/model"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/session"
)

//go:embed prompts/*.md
var promptFiles embed.FS

// prompt is the part of a request that stays the same, byte for byte, through
// a run, so that services can cache it. The system text is the same for every task.
type prompt struct {
	system string
	task   string
	schema json.RawMessage
	// siteNotes gain an item when the task reaches a host that has notes.
	siteNotes []string
}

func newPrompt(task Task, actions []*session.Action, maxActions int) (prompt, error) {
	system, err := render("system.md", map[string]any{"Actions": actions, "MaxActions": maxActions})
	if err != nil {
		return prompt{}, err
	}
	asked, err := render("task.md", task)
	if err != nil {
		return prompt{}, err
	}
	reply := replySchema(actions, task.Schema, maxActions)
	if task.Propose != nil {
		reply.Properties["note"] = &jsonschema.Schema{Type: "string", MaxLength: new(maxProposalChars)}
		reply.PropertyOrder = append(reply.PropertyOrder, "note")
	}
	schema, err := plain.JSON(reply)
	return prompt{system: system, task: defuse(asked), schema: schema}, err
}

// request puts what changes last: the history, any notes, then the page.
func (p prompt) request(past *history, notes []string, outline string, image []byte) model.Request {
	var now strings.Builder
	now.WriteString(past.String())
	for _, note := range notes {
		if note != "" {
			fmt.Fprintln(&now, note)
		}
	}
	now.WriteString(Framed(outline))
	messages := []model.Message{{Role: model.User, Text: p.task, Stable: true}}
	for _, text := range p.siteNotes {
		messages = append(messages, model.Message{Role: model.User, Text: text, Stable: true})
	}
	return model.Request{System: p.system, Schema: p.schema, Messages: append(messages, model.Message{Role: model.User, Text: now.String(), Image: image})}
}

// Framed returns an outline between the lines that mark it as the page.
func Framed(outline string) string {
	return "<page>\n" + defuse(strings.TrimRight(outline, "\n")) + "\n</page>"
}

// maxBoundMemory holds only under a grammar, where it stops a small model that
// would loop inside the string until its tokens ran out.
const maxBoundMemory = 1000

// replySchema describes a reply. A grammar made from it writes properties in
// order, so the notes come before the actions, and a name before its parameters.
func replySchema(actions []*session.Action, data *DataSchema, maxActions int) *jsonschema.Schema {
	var choices []*jsonschema.Schema
	for _, action := range actions {
		choice := &jsonschema.Schema{
			Type:                 "object",
			Properties:           map[string]*jsonschema.Schema{"action": {Type: "string", Enum: []any{action.Name}}},
			PropertyOrder:        append([]string{"action"}, action.Schema.PropertyOrder...),
			Required:             append([]string{"action"}, action.Schema.Required...),
			AdditionalProperties: noSchema(),
		}
		for name, parameter := range action.Schema.Properties {
			choice.Properties[name] = parameter.CloneSchemas()
			choice.Properties[name].Description = ""
		}
		if action == doneAction {
			describeDone(choice, data)
		}
		choices = append(choices, choice)
	}
	return &jsonschema.Schema{
		Type: "object",
		Properties: map[string]*jsonschema.Schema{
			"memory":    {Type: "string", MaxLength: new(maxBoundMemory)},
			"next_goal": {Type: "string", MaxLength: new(maxGoal)},
			"actions":   {Type: "array", Items: &jsonschema.Schema{AnyOf: choices}, MinItems: new(1), MaxItems: &maxActions},
		},
		PropertyOrder:        []string{"memory", "next_goal", "actions"},
		Required:             []string{"actions"},
		AdditionalProperties: noSchema(),
	}
}

// describeDone narrows done's schema to the task's data, or null for a task that failed.
func describeDone(done *jsonschema.Schema, data *DataSchema) {
	done.Properties["evidence"] = evidenceSchema()
	done.Required = []string{"action", "success", "answer", "evidence"}
	if data == nil {
		return
	}
	done.Required = append(done.Required, "data")
	// A reference would point elsewhere once the schema is nested, so such a schema is only checked afterwards.
	if !strings.Contains(data.String(), `"$ref"`) {
		nested := data.schema.CloneSchemas()
		nested.Schema, nested.ID = "", ""
		done.Properties["data"] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{nested, {Type: "null"}}}
	}
}

func evidenceSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
		{Type: "string"},
		replyOf(field{"field", &jsonschema.Schema{Type: "string"}}, field{"quote", &jsonschema.Schema{Type: "string"}}),
	}}}
}

// noSchema marshals as false.
func noSchema() *jsonschema.Schema { return &jsonschema.Schema{Not: &jsonschema.Schema{}} }
