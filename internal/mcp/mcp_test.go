package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

const order = demo.ShippedOrder

func TestToolsAreTheActionsThatThePolicyAllows(t *testing.T) {
	f := newFixture(t)
	f.caller.Config.Policy.File = filepath.Join(t.TempDir(), "policy.yaml")
	if err := os.WriteFile(f.caller.Config.Policy.File, []byte("actions: {deny: [navigate]}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	f.caller.Config.Actions = []bridle.Action{bridle.NewAction("shout", "Shouts.", func(_ context.Context, p struct {
		Text string `json:"text"`
	}) (string, error) {
		return strings.ToUpper(p.Text), nil
	})}
	f.caller.URL = f.url
	c := f.connect(nil)
	var names []string
	for tool, err := range c.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, tool.Name)
	}
	for name, want := range map[string]bool{"click": true, "shout": true, "run_task": true, "navigate": false, "upload": false, "done": false} {
		if slices.Contains(names, name) != want {
			t.Errorf("want %s: %t, in %v", name, want, names)
		}
	}
	c.do("observe", nil, `button "Sign in"`)
	c.do("shout", args{"text": "hello"}, "HELLO")
	c.refused("click", args{"ref": "e3"}, "id is missing; use click(id,")
	c.refused("run_task", args{"task": "Look", "url": f.url}, "does not allow the action navigate")
	shot, err := c.CallTool(t.Context(), &sdk.CallToolParams{Name: "screenshot"})
	if err != nil || len(shot.Content) != 2 || http.DetectContentType(shot.Content[1].(*sdk.ImageContent).Data) != "image/jpeg" {
		t.Errorf("the screenshot: %v, %v", shot, err)
	}
}

func TestWhatWasDoneReplays(t *testing.T) {
	f := newFixture(t)
	c := f.connect(nil)
	c.openOrder(f.url, demo.BlockedOrder)
	save := func(name, task, status string) args {
		return args{
			"name": name, "task": task, "vars": args{"order": demo.BlockedOrder},
			"data": args{"status": status}, "evidence": []string{"Status | " + status},
		}
	}
	const task = "Sign in as buyer, and find the status of {{order}}"
	c.refused("save_recipe", save("../status", task, "Blocked"), "cannot be a recipe's name")
	c.refused("save_recipe", save("status", task+" at "+f.url, "Blocked"), "may hold no URL")
	c.refused("save_recipe", save("status", task, "Invented"), "would need a model")
	c.do("save_recipe", save("status", task, "Blocked"), `saved the recipe status, with the parameters ["order"]`)
	c.refused("save_recipe", save("Status", task, "Blocked"), "already")
	c.refused("replay", args{"name": "../status"}, `there are ["status"]`)

	const want = `{"status":"Shipped"}`
	c.do("replay", args{"name": "status", "vars": args{"order": order}}, `"data":`+want, `"model_calls":0`)

	recipe, err := f.caller.Recipes.Load(t.Context(), "status")
	if err != nil {
		t.Fatal(err)
	}
	result, err := bridle.Replay(t.Context(), recipe, bridle.Vars{"order": order}, f.caller.Config)
	if err != nil || string(result.Data) != want {
		t.Errorf("in a new browser: %+v, %v, from:\n%s", result, err, recipe.YAML())
	}
}

func TestRunTask(t *testing.T) {
	f := newFixture(t)
	model := modeltest.New(t, pb.Play(signIn, pb.Step{closePopUp}, searchFor(demo.BlockedOrder), pb.Step{details},
		pb.Step{pb.Done("${status}", `Status \| (?P<status>\w+) \|\n`)}))
	f.caller.Config.Model, f.caller.Config.ModelOptions = "openai/playbook", bridle.ModelOptions{BaseURL: model.URL, APIKey: "not-checked"}
	c := f.connect(nil)
	c.do("run_task", args{
		"task": "Sign in as buyer, and find the status of {{order}}", "vars": args{"order": demo.BlockedOrder}, "url": f.url, "save": "status",
		"schema": args{"type": "object", "required": []string{"status"}},
	}, `"data":{"status":"Blocked"}`, "saved the recipe status")
	c.do("replay", args{"name": "status", "vars": args{"order": order}}, `"status":"succeeded"`)
	c.do("scroll", args{"direction": "down"}, "<page>", order)
}

func TestOnlyThePersonApprovesAWrite(t *testing.T) {
	answers := make(chan *sdk.ElicitResult, 1)
	person := func(question string) *sdk.ElicitResult {
		if !strings.Contains(question, "POST") || !strings.Contains(question, "Pay") {
			t.Errorf("the question is %q", question)
		}
		return <-answers
	}
	pay := func(f *fixture, c *client, sent bool, want string) {
		f.t.Helper()
		tool, arguments := c.aim(pb.Click("button", "Pay"))
		c.call(tool, arguments, !sent, []string{want})
		if paid := f.portal.Writes()[demo.WritePay]; paid > 1 || paid == 1 != sent {
			f.t.Fatalf("paid %d times", paid)
		}
	}
	t.Run("with elicitation", func(t *testing.T) {
		f := newFixture(t)
		c := f.connect(person)
		c.openOrder(f.url, order)
		c.refused("click", args{"id": 1, "approve": true}, `there is no parameter "approve"`)
		for answer, want := range map[*sdk.ElicitResult]string{
			{Action: "decline"}: "the user said no",
			{Action: "accept"}:  "the user said no",
			says(args{"approve": false, "reason": "not today"}): "not today",
		} {
			answers <- answer
			pay(f, c, false, want)
		}
		answers <- says(args{"approve": true})
		pay(f, c, true, "was approved")
	})
	t.Run("without", func(t *testing.T) {
		f := newFixture(t)
		c := f.connect(nil)
		c.openOrder(f.url, order)
		pay(f, c, false, "use a client that has elicitation")
		c.do("navigate", args{"url": f.url}, "Order ID")
	})
	t.Run("a key that may not", func(t *testing.T) {
		f := newFixture(t)
		f.caller.MayApprove = false
		c := f.connect(func(string) *sdk.ElicitResult { return says(args{"approve": true}) })
		c.openOrder(f.url, order)
		pay(f, c, false, "may approve nothing")
	})
}

func TestTheModelNamesNoHost(t *testing.T) {
	var visits atomic.Int32
	private := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		visits.Add(1)
		_, _ = w.Write([]byte("<h1>Intranet</h1>"))
	}))
	defer private.Close()
	hint := "add --site " + private.Listener.Addr().String()

	f := newFixture(t)
	model := modeltest.New(t, pb.Play(pb.Step{pb.Do(pb.Action{"action": "navigate", "url": private.URL})}))
	f.caller.Config.Model, f.caller.Config.ModelOptions = "openai/playbook", bridle.ModelOptions{BaseURL: model.URL, APIKey: "not-checked"}
	recipe, err := bridle.ParseRecipe([]byte("version: 1\ntask: Look\nurl: " + private.URL + "\nsteps:\n  - expect: Intranet\n"))
	if err == nil {
		err = f.caller.Recipes.Save(t.Context(), "look", recipe)
	}
	if err != nil {
		t.Fatal(err)
	}
	c := f.connect(nil)
	c.refused("navigate", args{"url": private.URL}, hint)
	c.refused("run_task", args{"task": "Look", "url": private.URL}, hint)
	c.refused("run_task", args{"task": "Look at " + private.URL}, hint)
	c.refused("replay", args{"name": "look"}, hint)
	f.connect(func(string) *sdk.ElicitResult { return &sdk.ElicitResult{Action: "decline"} }).refused("navigate", args{"url": private.URL}, hint)
	if visits.Load() > 0 {
		t.Fatal("the private host was reached")
	}
	f.connect(func(string) *sdk.ElicitResult { return says(args{"approve": true}) }).do("navigate", args{"url": private.URL}, "Intranet")
}

func TestAReplyHoldsOnlyWhatChanged(t *testing.T) {
	f := newFixture(t)
	c := f.connect(func(string) *sdk.ElicitResult { return says(args{"answer": "4711"}) })
	c.do("navigate", args{"url": f.url}, "<page>")
	if reply := c.play(signIn[0]); !strings.Contains(reply, "<changes>") || !strings.Contains(reply, `value="buyer"`) || strings.Contains(reply, "Sign in") {
		t.Errorf("the reply is:\n%s", reply)
	}
	c.do("ask_human", args{"question": "Which code?"}, "4711", "the page is as it was")
	c.do("observe", nil, "<page>", "Sign in")
}

func TestAnAcceptedFormMayHaveNoContent(t *testing.T) {
	f := newFixture(t)
	c := f.connect(func(string) *sdk.ElicitResult { return says(nil) })
	c.do("navigate", args{"url": f.url})
	c.do("ask_human", args{"question": "Is the invoice checked?"})
}

func TestASessionOnTheServer(t *testing.T) {
	f := newFixture(t)
	room := make(chan struct{}, 1)
	f.idle = 2 * time.Second
	f.caller.Lease = func(context.Context) (bridle.Config, func(), error) {
		select {
		case room <- struct{}{}:
			return f.caller.Config, func() { <-room }, nil
		default:
			return bridle.Config{}, nil, errors.New("the server is full")
		}
	}
	c := f.connect(nil)
	c.do("navigate", args{"url": f.url})

	theft, _ := http.NewRequest(http.MethodDelete, f.endpoint, nil)
	theft.Header.Set("Mcp-Session-Id", c.ID())
	if response, err := bearer("second").RoundTrip(theft); err != nil || response.StatusCode != http.StatusForbidden {
		t.Errorf("another key got %v, %v", response, err)
	}
	f.connect(nil).refused("observe", nil, "the server is full")

	room <- struct{}{} // once the first has idled out
	for run, err := range bridle.Runs(f.caller.Config.Home) {
		if err != nil || run.Status != bridle.Closed || bridle.Verify(run.Dir, nil) != nil {
			t.Errorf("its record is %+v, %v", run, err)
		}
	}
}
