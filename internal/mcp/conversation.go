package mcp

import (
	"context"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
)

// conversation is one client's session. It has one browser for all its life, so that
// a model cannot get round a limit or a refusal by starting afresh.
type conversation struct {
	Caller
	life        context.Context
	mayNavigate bool
	person      person

	mu        sync.Mutex // held for a whole call
	browser   *bridle.Session
	release   func()
	recording *bridle.Recording
	shown     *bridle.Page // what the model knows of the page
}

// call runs a tool in its turn, with the browser open. A failure is the model's to read.
func (c *conversation) call(ctx context.Context, request *sdk.CallToolRequest, tool func(context.Context, *reply) error) *sdk.CallToolResult {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.person.reach(ctx, request.Session)()

	r := &reply{}
	err := c.open(ctx, r)
	if err == nil {
		err = tool(ctx, r)
	}
	r.fail(err)
	if ctx.Err() != nil { // the reply will not be read
		c.shown = nil
	}
	return r.result()
}

func (c *conversation) open(ctx context.Context, r *reply) (err error) {
	if c.browser != nil || ctx.Err() != nil {
		return ctx.Err()
	}
	cfg, release := c.Config, func() {}
	if c.Lease != nil {
		if cfg, release, err = c.Lease(ctx); err != nil {
			return err
		}
	}
	c.person.mayApprove = c.MayApprove
	cfg.Approver, cfg.Human, cfg.TextApprovals = c.person.approve, c.person.answer, true
	if c.browser, err = bridle.Open(ctx, c.URL, cfg); err != nil {
		release()
		return err
	}
	c.release = release
	for _, secret := range cfg.Secrets {
		if !slices.ContainsFunc(c.Config.Secrets, func(told bridle.Secret) bool { return told.Name == secret.Name }) {
			r.say(offer(secret)) // it came with the lease, too late for the instructions
		}
	}
	return c.record(ctx, c.URL)
}

func (c *conversation) record(ctx context.Context, url string) (err error) {
	c.recording, err = c.browser.Record(context.WithoutCancel(ctx), url)
	return err
}

func (c *conversation) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.browser == nil {
		return nil
	}
	defer c.release()
	return c.browser.Close()
}

// act takes an action, and shows what came of it even if it failed.
func (c *conversation) act(ctx context.Context, r *reply, action string, params any) error {
	before := len(c.browser.Writes())
	report, err := c.browser.Do(ctx, action, params)
	if r.fail(err); err == nil {
		r.say(report.String())
		r.image = report.Image
	}
	r.failed = r.failed || slices.ContainsFunc(c.browser.Writes()[before:], func(w bridle.Write) bool {
		return w.State != bridle.WriteSent && !w.Incidental
	})
	if lookErr := c.look(ctx, r); err == nil {
		return lookErr
	}
	return nil
}

// look adds the page to a reply, or only its changes if the model knows the rest.
func (c *conversation) look(ctx context.Context, r *reply) error {
	page, err := c.browser.Observe(ctx)
	if err == nil {
		r.say(news(c.shown, page))
	}
	c.shown = page
	return err
}

// reply is the result of a tool, as it is put together.
type reply struct {
	texts  []string
	image  []byte
	failed bool
}

func (r *reply) say(text string) {
	if text != "" {
		r.texts = append(r.texts, text)
	}
}

func (r *reply) fail(err error) {
	if err != nil {
		r.failed = true
		r.say(err.Error())
	}
}

func (r *reply) result() *sdk.CallToolResult {
	result := &sdk.CallToolResult{IsError: r.failed, Content: []sdk.Content{&sdk.TextContent{Text: strings.Join(r.texts, "\n")}}}
	if r.image != nil {
		result.Content = append(result.Content, &sdk.ImageContent{MIMEType: "image/jpeg", Data: r.image})
	}
	return result
}
