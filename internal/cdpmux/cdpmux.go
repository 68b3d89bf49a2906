// Package cdpmux lets outside clients, such as Playwright, speak the DevTools
// protocol to a sandbox's browser over Bridle's own connection. Each client gets
// a browser session of its own, so it neither sees nor disturbs Bridle's.
//
// What pages send is the proxy's to judge, whoever drives. This package refuses
// the calls that would get around the proxy or reach the host's files.
package cdpmux

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/chromedp/cdproto/browser"
	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/view"
)

const (
	// maxBacklog bounds the bytes that wait for a client which has stopped reading.
	maxBacklog  = 256 << 20
	serverError = -32000
	noSession   = -32001
)

var (
	lenient    = jsonv2.AllowInvalidUTF8(true) // scripts hold lone surrogates
	errBacklog = errors.New("the client does not read what the browser sends")
)

// Browser is the browser that clients share.
type Browser struct {
	Conn *cdp.Conn
	// DownloadDir, as the browser sees it, takes all downloads, and is the only place to upload from.
	DownloadDir string
	// Before is told of the tab that a client is about to work in, and of the Act, if it is one.
	// An error refuses the call.
	Before func(ctx context.Context, tab target.ID, act view.Act) error
}

// client is one connection from outside.
type client struct {
	Browser
	root   *cdp.Session
	end    context.CancelCauseFunc
	queued chan struct{}

	mu       sync.Mutex
	sessions map[target.SessionID]attached // by the client's name for each: "" for root
	outbox   [][]byte
	backlog  int
}

type attached struct {
	*cdp.Session
	target target.ID
}

// wire is a message to or from a client.
type wire struct {
	ID      *int64           `json:"id,omitzero"`
	Session target.SessionID `json:"sessionId,omitzero"`
	Method  string           `json:"method,omitzero"`
	Params  jsonv2.Value     `json:"params,omitzero"`
	Result  jsonv2.Value     `json:"result,omitzero"`
	Error   *cdp.Error       `json:"error,omitzero"`
}

// Serve speaks to one client until it leaves, or ctx or the browser ends. It closes transport.
// The browser contexts that the client made end with it; its other tabs stay.
func Serve(ctx context.Context, b Browser, transport cdp.Transport) error {
	defer transport.Close()
	ours := b.Conn.Browser()
	own, err := cdp.Call(ctx, ours, target.AttachToBrowserTarget, cdp.Empty{})
	if err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	c := &client{Browser: b, root: b.Conn.Session(own.SessionID), end: end, queued: make(chan struct{}, 1), sessions: map[target.SessionID]attached{}}
	c.adopt("", attached{Session: c.root})

	var loops sync.WaitGroup
	loops.Go(func() { end(c.read(ctx, transport)) })
	loops.Go(func() { end(c.write(ctx, transport)) })
	select {
	case <-ctx.Done():
	case <-c.root.Done():
		end(c.root.Err())
	}
	_ = transport.Close() // which ends both loops
	loops.Wait()

	// Once this is answered, no further session can be announced.
	_, _ = cdp.Call(context.WithoutCancel(ctx), ours, target.DetachFromTarget, target.DetachFromTargetParams(own))
	c.confineDownloads("") // the browser drops the client's setting, and ours with it
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.sessions {
		s.Forget()
	}
	return context.Cause(ctx)
}

func (c *client) read(ctx context.Context, transport cdp.Transport) error {
	for {
		data, err := transport.Read()
		if err != nil {
			return err
		}
		// Names are matched exactly and may not repeat, so the browser reads what we read.
		var call wire
		if err := jsonv2.Unmarshal(data, &call, lenient); err != nil || call.ID == nil {
			return errors.New("a message is not a call of the DevTools protocol")
		}
		if call.Method == browser.Close.Method { // the sandbox is its owner's to end
			c.send(wire{ID: call.ID, Session: call.Session, Result: jsonv2.Value("{}")})
			c.enqueue(nil)
		} else if refusal := c.forward(ctx, call); refusal != nil {
			c.send(wire{ID: call.ID, Session: call.Session, Error: refusal})
		}
	}
}

func (c *client) forward(ctx context.Context, call wire) *cdp.Error {
	c.mu.Lock()
	s, known := c.sessions[call.Session]
	c.mu.Unlock()
	if !known {
		return &cdp.Error{Code: noSession, Message: "Session with given id not found."}
	}
	params, err := vet(call.Method, call.Params, c.DownloadDir)
	if err == nil {
		if tab, act, works := workOf(call.Method, params, s.target); works {
			err = c.Before(ctx, tab, act)
		}
	}
	if err != nil {
		return &cdp.Error{Code: serverError, Message: fmt.Sprintf("Bridle refuses %s: %s", call.Method, err)}
	}
	if err := s.Forward(*call.ID, call.Method, params); err != nil {
		return &cdp.Error{Code: noSession, Message: "Session with given id not found."}
	}
	return nil
}

func (c *client) adopt(name target.SessionID, s attached) {
	c.mu.Lock()
	c.sessions[name] = s
	c.mu.Unlock()
	s.Relay(func(m *cdp.Message) { c.relay(name, s.Session, m) })
}

// relay passes on what the browser says on the session that the client knows by name.
func (c *client) relay(name target.SessionID, parent *cdp.Session, m *cdp.Message) {
	out := wire{Session: name, Method: m.Method, Params: m.Params, Result: m.Result, Error: m.Error}
	switch m.Method {
	case "":
		if m.ID == ownCall {
			return
		}
		out.ID = &m.ID
		var made target.CreateBrowserContextResult
		if len(m.Result) < 100 && jsonv2.Unmarshal(m.Result, &made) == nil && made.BrowserContextID != "" {
			c.confineDownloads(made.BrowserContextID)
		}
	case target.AttachedToTarget.Method:
		var e target.EventAttachedToTarget
		if jsonv2.Unmarshal(m.Params, &e, lenient) != nil || e.TargetInfo == nil {
			return
		}
		s := c.Conn.Session(e.SessionID)
		if isBrowsersOwn(e.TargetInfo.URL) {
			cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
			_ = parent.Forward(ownCall, target.DetachFromTarget.Method, fmt.Appendf(nil, `{"sessionId":%q}`, e.SessionID)) // or it is gone
			return
		}
		c.adopt(e.SessionID, attached{s, e.TargetInfo.TargetID})
	case target.DetachedFromTarget.Method:
		var e target.EventDetachedFromTarget
		if jsonv2.Unmarshal(m.Params, &e, lenient) == nil && e.SessionID != "" {
			c.mu.Lock()
			delete(c.sessions, e.SessionID)
			c.mu.Unlock()
		}
	}
	c.send(out)
}

// ownCall is the id of a call that we make on a client's session.
const ownCall = -1 << 30

// confineDownloads also has Bridle's own session hear of them, which holds them to their size.
func (c *client) confineDownloads(in proto.BrowserContextID) {
	cdp.Send(c.Conn.Browser(), browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allowAndName", BrowserContextID: in, DownloadPath: c.DownloadDir, EventsEnabled: new(true),
	})
}

func (c *client) send(message wire) {
	data, err := jsonv2.Marshal(message, lenient)
	if err != nil {
		c.end(err)
		return
	}
	c.enqueue(data)
}

// enqueue never blocks, as the browser's one reader calls it. nil ends the connection in its turn.
func (c *client) enqueue(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backlog += len(data); c.backlog > maxBacklog {
		c.end(errBacklog)
		return
	}
	c.outbox = append(c.outbox, data)
	select {
	case c.queued <- struct{}{}:
	default:
	}
}

func (c *client) write(ctx context.Context, transport cdp.Transport) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-c.queued:
		}
		c.mu.Lock()
		messages := c.outbox
		c.outbox, c.backlog = nil, 0
		c.mu.Unlock()
		for _, message := range messages {
			if message == nil {
				return nil
			}
			if err := transport.Write(message); err != nil {
				return err
			}
		}
	}
}
