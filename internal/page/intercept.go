package page

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// credentials answer one server's HTTP authentication, once.
type credentials struct {
	origin, user, password string
	used                   bool
}

// intercept pauses requests in the browser, but only while a setting or a sign-in
// needs it, as it slows each one. It guards nothing: that is the proxy's job.
func (b *Browser) intercept(ctx context.Context, given *credentials) error {
	settings := b.options.Settings
	var patterns []*fetch.RequestPattern
	for _, kind := range settings.Block {
		patterns = append(patterns, &fetch.RequestPattern{URLPattern: "*", ResourceType: resourceTypes[strings.ToLower(kind)]})
	}
	if len(settings.Headers) > 0 {
		patterns = []*fetch.RequestPattern{{URLPattern: "*"}}
	}
	if given != nil {
		patterns = append(patterns, &fetch.RequestPattern{URLPattern: given.origin + "/*"})
	}
	b.update(func() { b.credentials = given })
	if b.interceptor == nil && patterns != nil {
		own, err := cdp.Call(ctx, b.conn.Browser(), target.AttachToBrowserTarget, cdp.Empty{})
		if err != nil {
			return b.classify(err)
		}
		b.interceptor = b.conn.Session(own.SessionID)
		on(b, b.interceptor, fetch.RequestPaused, b.requestPaused)
		on(b, b.interceptor, fetch.AuthRequired, b.authRequired)
	}
	var err error
	switch {
	case patterns != nil:
		_, err = cdp.Call(ctx, b.interceptor, fetch.Enable, fetch.EnableParams{Patterns: patterns, HandleAuthRequests: new(given != nil)})
	case b.interceptor != nil:
		_, err = cdp.Call(ctx, b.interceptor, fetch.Disable, cdp.Empty{})
	}
	return b.classify(err)
}

func (b *Browser) requestPaused(e *fetch.EventRequestPaused) {
	settings := b.options.Settings
	ours := !b.options.Attached || b.frames[e.FrameID] != nil
	if ours && slices.ContainsFunc(settings.Block, func(kind string) bool { return resourceTypes[strings.ToLower(kind)] == e.ResourceType }) {
		cdp.Send(b.interceptor, fetch.FailRequest, fetch.FailRequestParams{RequestID: e.RequestID, ErrorReason: "BlockedByClient"})
		return
	}
	resume := fetch.ContinueRequestParams{RequestID: e.RequestID}
	if ours && len(settings.Headers) > 0 && b.isOwn(e.Request.URL) && !b.isUntrusted(e.Request.URL) {
		extra := network.Headers{}
		for name, value := range settings.Headers {
			extra[name] = value
			resume.Headers = append(resume.Headers, &fetch.HeaderEntry{Name: name, Value: value})
		}
		for name, value := range e.Request.Headers {
			if header(extra, name) == "" {
				resume.Headers = append(resume.Headers, &fetch.HeaderEntry{Name: name, Value: fmt.Sprint(value)})
			}
		}
	}
	cdp.Send(b.interceptor, fetch.ContinueRequest, resume)
}

func (b *Browser) isOwn(address string) bool {
	u, err := url.Parse(address)
	return err == nil && b.options.OwnSite != nil && b.options.OwnSite(u)
}

func (b *Browser) isUntrusted(address string) bool {
	u, err := url.Parse(address)
	return err != nil || b.options.Untrusted != nil && b.options.Untrusted(u)
}

func (b *Browser) authRequired(e *fetch.EventAuthRequired) {
	answer := &fetch.AuthChallengeResponse{Response: "CancelAuth"}
	if c := b.credentials; c != nil && !c.used && e.AuthChallenge.Source != "Proxy" && e.AuthChallenge.Origin == c.origin {
		c.used = true
		answer = &fetch.AuthChallengeResponse{Response: "ProvideCredentials", Username: c.user, Password: c.password}
	}
	cdp.Send(b.interceptor, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{RequestID: e.RequestID, AuthChallengeResponse: answer})
}
