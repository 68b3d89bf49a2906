package diagnostics

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/secret"
)

const (
	maxMessages = 2000
	maxMessage  = 8 << 10
	// maxSearched keeps a page that logs megabytes from holding up the browser's other events.
	maxSearched = 256 << 10
)

// console collects what a browser's console would show in red.
type console struct {
	mask    func(string) string
	private func() bool

	mu       sync.Mutex
	messages []message
	index    map[origin]int
	missed   int
}

type message struct {
	Time string `json:"time"` // of the first
	origin
	Count int `json:"count"`
}

// An origin is what repeats of a message share.
type origin struct {
	Source string `json:"source"`
	Text   string `json:"text"`
	URL    string `json:"url,omitempty"`
	Line   int64  `json:"line,omitempty"`
}

func (c *console) watch(s *cdp.Session) {
	cdp.On(s, runtime.ConsoleAPICalled, func(e *runtime.EventConsoleAPICalled) {
		if e.Type != runtime.ConsoleAPICalledTypeError && e.Type != runtime.ConsoleAPICalledTypeAssert {
			return
		}
		words := make([]string, len(e.Args))
		for i, arg := range e.Args {
			words[i] = describe(arg)
		}
		o := origin{Source: "console", Text: strings.Join(words, " ")}
		if e.StackTrace != nil && len(e.StackTrace.CallFrames) > 0 {
			o.URL, o.Line = e.StackTrace.CallFrames[0].URL, e.StackTrace.CallFrames[0].LineNumber+1
		}
		c.add(o)
	})
	cdp.On(s, runtime.ExceptionThrown, func(e *runtime.EventExceptionThrown) {
		d := e.ExceptionDetails
		o := origin{Source: "exception", Text: d.Text, URL: d.URL, Line: d.LineNumber + 1}
		if d.Exception != nil {
			o.Text += " " + describe(d.Exception)
		}
		c.add(o)
	})
	cdp.On(s, log.EntryAdded, func(e *log.EventEntryAdded) {
		// A worker is watched itself, so its parent's copy is not needed.
		if e.Entry.Level == log.EntryLevelError && e.Entry.Source != log.EntrySourceWorker {
			c.add(origin{Source: string(e.Entry.Source), Text: e.Entry.Text, URL: e.Entry.URL})
		}
	})
	cdp.Send(s, runtime.Enable, cdp.Empty{})
	cdp.Send(s, log.Enable, cdp.Empty{})
}

// describe prints a value as a console would, one level deep.
func describe(value *runtime.RemoteObject) string {
	var text string
	if value.Type == runtime.RemoteObjectTypeString && json.Unmarshal(value.Value, &text) == nil {
		return text
	}
	if value.Preview == nil || value.Subtype != "" && value.Subtype != runtime.RemoteObjectSubtypeArray {
		return cmp.Or(value.Description, string(value.Value), string(value.Type))
	}
	var fields []string
	for _, property := range value.Preview.Properties {
		shown := secret.MaskField(property.Name, property.Value)
		if strings.Contains(shown, "…") { // the browser cut it, perhaps through a secret
			shown = "…"
		}
		fields = append(fields, property.Name+": "+shown)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func (c *console) add(o origin) {
	if c.private() {
		return
	}
	if len(o.Text) > maxSearched {
		o.Text = fmt.Sprintf("(a message of %d bytes)", len(o.Text))
	}
	if len(o.URL) > maxMessage {
		o.URL = ""
	}
	if o.Text, o.URL = c.mask(o.Text), maskURL(o.URL, c.mask); len(o.Text) > maxMessage {
		// The cut is between words, so that it splits no token that is yet to be learnt.
		o.Text = o.Text[:strings.LastIndexAny(o.Text[:maxMessage], " \n,")+1] + "…"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch i, repeat := c.index[o]; {
	case repeat:
		c.messages[i].Count++
	case len(c.messages) == maxMessages:
		c.missed++
	default:
		c.index[o] = len(c.messages)
		c.messages = append(c.messages, message{Time: now(), origin: o, Count: 1})
	}
}

func (c *console) list() []message {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages := append([]message{}, c.messages...)
	if c.missed > 0 {
		messages = append(messages, message{now(), origin{Source: "bridle", Text: "later errors were over the limit and are left out"}, c.missed})
	}
	return messages
}

func now() string { return time.Now().UTC().Format(timeLayout) }
