package mcp_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/mcp"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

type args = map[string]any

// fixture is the portal, and a caller who has its password. It may be changed until serve is called.
type fixture struct {
	t      *testing.T
	portal *demo.Portal
	url    string
	caller mcp.Caller
	idle   time.Duration

	handler  *mcp.Handler
	endpoint string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, portal: demo.New(demo.Options{}), idle: time.Hour}
	site := httptest.NewServer(f.portal)
	t.Cleanup(site.Close)
	f.url = site.URL
	f.caller = mcp.Caller{MayApprove: true, Recipes: mcp.Folder(t.TempDir()), Config: bridle.Config{
		Home:    t.TempDir(),
		Secrets: []bridle.Secret{{Name: "PASSWORD", Value: demo.Password, Hosts: []string{site.Listener.Addr().String()}}},
	}}
	return f
}

func (f *fixture) serve() {
	f.handler = mcp.NewHandler(f.idle, func(r *http.Request) mcp.Caller {
		caller := f.caller
		caller.Key = r.Header.Get("Authorization")
		return caller
	})
	server := httptest.NewServer(f.handler)
	f.t.Cleanup(server.Close)
	f.t.Cleanup(f.handler.Close)
	f.endpoint = server.URL
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

// client is a calling model. It knows only the replies.
type client struct {
	*sdk.ClientSession
	t    *testing.T
	page string // the last whole page, and the changes since
}

// connect opens a session, which has elicitation if there is a person.
func (f *fixture) connect(person func(question string) *sdk.ElicitResult) *client {
	if f.handler == nil {
		f.serve()
	}
	options := &sdk.ClientOptions{}
	if person != nil {
		options.ElicitationHandler = func(_ context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return person(r.Params.Message), nil
		}
	}
	transport := &sdk.StreamableClientTransport{Endpoint: f.endpoint, HTTPClient: &http.Client{Transport: bearer("first")}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, options).Connect(f.t.Context(), transport, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { _ = session.Close() })
	return &client{ClientSession: session, t: f.t}
}

func says(fields args) *sdk.ElicitResult { return &sdk.ElicitResult{Action: "accept", Content: fields} }

func (c *client) call(tool string, arguments args, wantError bool, wants []string) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if result.IsError != wantError || strings.Contains(text, demo.Password) {
		c.t.Fatalf("%s %v: is an error: %t:\n%s", tool, arguments, result.IsError, text)
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			c.t.Fatalf("%s %v: no %q in:\n%s", tool, arguments, want, text)
		}
	}
	if _, page, isWhole := strings.Cut(text, "<page>\n"); isWhole {
		c.page = page
	} else if _, changes, found := strings.Cut(text, "<changes>\n"); found {
		for line := range strings.Lines(changes) {
			if gone, went := strings.CutPrefix(line, "- "); went {
				c.page = strings.Replace(c.page, gone, "", 1)
			} else {
				c.page += "\n" + strings.TrimPrefix(line, "+ ")
			}
		}
	}
	return text
}

func (c *client) do(tool string, arguments args, wants ...string) string {
	c.t.Helper()
	return c.call(tool, arguments, false, wants)
}

func (c *client) refused(tool string, arguments args, wants ...string) string {
	c.t.Helper()
	return c.call(tool, arguments, true, wants)
}

// aim turns a move into a call on the page as the client knows it.
func (c *client) aim(move pb.Move) (tool string, arguments args) {
	c.t.Helper()
	action, err := move(modeltest.Turn{Page: c.page})
	if err != nil {
		c.t.Fatalf("%v, in:\n%s", err, c.page)
	}
	tool = action["action"].(string)
	delete(action, "action")
	return tool, action
}

func (c *client) play(moves ...pb.Move) (last string) {
	c.t.Helper()
	for _, move := range moves {
		last = c.do(c.aim(move))
	}
	return last
}

var (
	signIn     = pb.Step{pb.Fill("Username", demo.Username), pb.Fill("Password", "{{PASSWORD}}"), pb.Click("button", "Sign in")}
	closePopUp = pb.Click("button", "Got it")
	details    = pb.Click("link", "Details")
)

func searchFor(order string) pb.Step {
	return pb.Step{pb.Fill("Order ID", order), pb.Click("button", "Search")}
}

func (c *client) openOrder(url, order string) {
	c.t.Helper()
	c.do("navigate", args{"url": url})
	c.play(signIn...)
	c.play(closePopUp)
	c.play(searchFor(order)...)
	c.play(details)
}
