package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
)

var (
	ownTools = []string{"observe", "run_task", "replay", "save_recipe"}
	// onlyLook are the tools that a client need not ask its user about.
	onlyLook = []string{"observe", "find", "read", "screenshot", "wait"}
)

func (c *conversation) addTools(server *sdk.Server, actions []bridle.ActionSpec) error {
	for _, a := range actions {
		if slices.Contains(ownTools, a.Name) {
			return fmt.Errorf("the action %q has the name of an MCP tool; rename it", a.Name)
		}
		description := strings.TrimSuffix("Browser "+a.Name+": "+a.Description, ": ")
		// The action checks its own parameters, and mends what models often get wrong.
		server.AddTool(newTool(a.Name, description, a.Schema), func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return c.call(ctx, request, func(ctx context.Context, r *reply) error {
				return c.act(ctx, r, a.Name, request.Params.Arguments)
			}), nil
		})
	}
	return errors.Join(
		addTool(server, c, "observe", "Show the browser's page in full", c.observe),
		addTool(server, c, "run_task", "Have Bridle's own model do a whole task in the browser, and return its checked result", c.runTask),
		addTool(server, c, "replay", "Play a saved recipe in the browser, and return what it reads", c.replay),
		addTool(server, c, "save_recipe", "Save the browser actions since the last save_recipe, run_task or replay as a recipe", c.saveRecipe),
	)
}

func newTool(name, description string, schema any) *sdk.Tool {
	tool := &sdk.Tool{Name: name, Description: description, InputSchema: schema}
	if slices.Contains(onlyLook, name) {
		tool.Annotations = &sdk.ToolAnnotations{ReadOnlyHint: true}
	}
	return tool
}

func addTool[P any](server *sdk.Server, c *conversation, name, description string, do func(context.Context, *reply, P) error) error {
	// Some model services refuse the type ["null", "array"] that a slice would get.
	schema, err := jsonschema.For[P](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[quotes](): {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
		reflect.TypeFor[object](): {Type: "object"},
	}})
	if err != nil {
		return err
	}
	sdk.AddTool(server, newTool(name, description, schema), func(ctx context.Context, request *sdk.CallToolRequest, params P) (*sdk.CallToolResult, any, error) {
		return c.call(ctx, request, func(ctx context.Context, r *reply) error { return do(ctx, r, params) }), nil, nil
	})
	return nil
}

type (
	quotes []string
	object = json.RawMessage
)

func (c *conversation) observe(ctx context.Context, r *reply, _ struct{}) error {
	c.shown = nil
	return c.look(ctx, r)
}

type runTaskParams struct {
	Task   string      `json:"task"`
	URL    string      `json:"url,omitempty"`
	Schema object      `json:"schema,omitempty" jsonschema:"JSON Schema of the data to return"`
	Vars   bridle.Vars `json:"vars,omitempty" jsonschema:"fill each {{NAME}} in task"`
	Save   string      `json:"save,omitempty" jsonschema:"a new name for its recipe"`
}

func (c *conversation) runTask(ctx context.Context, r *reply, p runTaskParams) error {
	if p.URL != "" && !c.mayNavigate {
		return errors.New("the policy does not allow the action navigate; give no url")
	}
	if p.Save != "" {
		if err := c.checkNewRecipe(ctx, p.Save, p.Task); err != nil {
			return err
		}
	}
	result, err := c.browser.Run(ctx, bridle.Task{Text: p.Task, URL: p.URL, Schema: p.Schema, Vars: p.Vars})
	if err != nil {
		return err
	}
	if err := c.report(ctx, r, result); err != nil || p.Save == "" || r.failed {
		return err
	}
	recipe, err := result.Recipe()
	if err == nil {
		err = c.keep(ctx, r, p.Save, recipe)
	}
	if err != nil { // no failure, or the model might do the task again
		r.say("the task is done, but no recipe was saved: " + err.Error())
	}
	return nil
}

type replayParams struct {
	Name string      `json:"name"`
	Vars bridle.Vars `json:"vars,omitempty"`
}

func (c *conversation) replay(ctx context.Context, r *reply, p replayParams) error {
	recipe, err := c.loadRecipe(ctx, p.Name)
	if err != nil {
		return err
	}
	result, err := c.browser.Replay(ctx, recipe, p.Vars)
	if err != nil {
		return err
	}
	return c.report(ctx, r, result)
}

// report gives the result of a whole job, after which the model no longer knows the page.
func (c *conversation) report(ctx context.Context, r *reply, result *bridle.Result) error {
	text, err := json.Marshal(result)
	if err != nil {
		return err
	}
	r.say(string(text))
	r.failed, c.shown = result.Status != bridle.Succeeded, nil
	return c.record(ctx, "")
}

type saveRecipeParams struct {
	Name     string      `json:"name"`
	Task     string      `json:"task" jsonschema:"what was done, with {{NAME}} for each of vars"`
	Vars     bridle.Vars `json:"vars,omitempty" jsonschema:"the values used, which a replay may change"`
	Data     object      `json:"data,omitempty" jsonschema:"what was found, for a replay to read anew"`
	Evidence quotes      `json:"evidence" jsonschema:"exact quotes of pages that show the data or the outcome"`
}

func (c *conversation) saveRecipe(ctx context.Context, r *reply, p saveRecipeParams) error {
	if err := c.checkNewRecipe(ctx, p.Name, p.Task); err != nil {
		return err
	}
	recipe, err := c.recording.Recipe(ctx, bridle.Task{Text: p.Task, Vars: p.Vars}, p.Data, p.Evidence)
	if err == nil {
		err = c.keep(ctx, r, p.Name, recipe)
	}
	if err != nil {
		return err
	}
	if err := c.record(ctx, ""); err != nil {
		return err
	}
	return c.look(ctx, &reply{}) // so that the new recording knows the controls
}
