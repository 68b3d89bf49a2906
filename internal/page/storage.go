package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	proto "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/profile"
)

// Restore puts a saved login into the browser.
func (b *Browser) Restore(ctx context.Context, state *profile.State) error {
	cookies := make([]*network.CookieParam, len(state.Cookies))
	for i, c := range state.Cookies {
		cookies[i] = &network.CookieParam{
			Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Secure: c.Secure, HTTPOnly: c.HTTPOnly,
			SameSite: network.CookieSameSite(c.SameSite), Expires: proto.TimeSinceEpoch(max(c.Expires, 0)),
		}
		if c.SameSite == "None" && !c.Secure { // which the browser would drop
			cookies[i].SameSite = ""
		}
		if c.PartitionKey != "" {
			cookies[i].PartitionKey = &network.CookiePartitionKey{TopLevelSite: c.PartitionKey, HasCrossSiteAncestor: c.HasCrossSiteAncestor == nil || *c.HasCrossSiteAncestor}
		}
	}
	if _, err := cdp.Call(ctx, b.conn.Browser(), storage.SetCookies, storage.SetCookiesParams{Cookies: cookies, BrowserContextID: b.options.Context}); err != nil {
		return fmt.Errorf("restore cookies: %w", b.classify(err))
	}
	scripts := map[string]string{}
	for _, origin := range state.Origins {
		items, err := json.Marshal(origin.LocalStorage)
		if err != nil {
			return err
		}
		if len(origin.LocalStorage) > 0 {
			scripts[origin.Origin] = fmt.Sprintf("%s.forEach(item => localStorage.setItem(item.name, item.value))", items)
			b.update(func() { b.origins[origin.Origin] = true })
		}
	}
	_, err := b.evaluateAt(ctx, scripts)
	return err
}

// Cookies asks for the cookies now, and returns a way to have them later, even from a browser that has died since.
func (b *Browser) Cookies() func(context.Context) ([]profile.Cookie, error) {
	pending := cdp.Send(b.conn.Browser(), storage.GetCookies, storage.GetCookiesParams{BrowserContextID: b.options.Context})
	return func(ctx context.Context) ([]profile.Cookie, error) {
		jar, err := pending.Wait(ctx)
		cookies := make([]profile.Cookie, len(jar.Cookies))
		for i, c := range jar.Cookies {
			cookies[i] = profile.Cookie{Name: c.Name, Value: c.Value, Domain: c.Domain, Path: c.Path, Expires: c.Expires, HTTPOnly: c.HTTPOnly, Secure: c.Secure, SameSite: string(c.SameSite)}
			if c.SameSite == "" {
				cookies[i].SameSite = "Lax"
			}
			if key := c.PartitionKey; key != nil {
				cookies[i].PartitionKey, cookies[i].HasCrossSiteAncestor = key.TopLevelSite, &key.HasCrossSiteAncestor
			}
		}
		return cookies, b.classify(err)
	}
}

// State returns the cookies, and the local storage of the sites that were visited.
func (b *Browser) State(ctx context.Context) (*profile.State, error) {
	cookies, err := b.Cookies()(ctx)
	if err != nil {
		return nil, fmt.Errorf("read cookies: %w", err)
	}
	scripts := map[string]string{}
	for _, origin := range read(b, func() []string { return slices.Collect(maps.Keys(b.origins)) }) {
		scripts[origin] = "Object.entries(localStorage).map(([name, value]) => ({name, value}))"
	}
	stored, err := b.evaluateAt(ctx, scripts)
	if err != nil {
		return nil, err
	}
	state := &profile.State{Cookies: cookies, Origins: []profile.Origin{}}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		origin := profile.Origin{Origin: name}
		if err := json.Unmarshal(stored[name], &origin.LocalStorage); err != nil {
			return nil, fmt.Errorf("read the storage of %s: %w", name, err)
		}
		if len(origin.LocalStorage) > 0 {
			state.Origins = append(state.Origins, origin)
		}
	}
	return state, nil
}

// evaluateAt runs a script at each origin, in a tab of its own whose pages are empty and never fetched.
func (b *Browser) evaluateAt(ctx context.Context, scripts map[string]string) (map[string][]byte, error) {
	if len(scripts) == 0 {
		return nil, nil
	}
	s, info, err := b.createTarget(ctx)
	if err != nil {
		return nil, err
	}
	defer cdp.Send(b.conn.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: info.TargetID})
	cdp.On(s, fetch.RequestPaused, func(e *fetch.EventRequestPaused) {
		cdp.Send(s, fetch.FulfillRequest, fetch.FulfillRequestParams{
			RequestID: e.RequestID, ResponseCode: 200, Body: []byte("<html>"),
			ResponseHeaders: []*fetch.HeaderEntry{{Name: "Content-Type", Value: "text/html"}, {Name: "Cache-Control", Value: "no-store"}},
		})
	})
	cdp.Send(s, network.Enable, network.EnableParams{})
	cdp.Send(s, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
	intercepting := cdp.Send(s, fetch.Enable, fetch.EnableParams{})
	cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	if _, err := intercepting.Wait(ctx); err != nil {
		return nil, b.classify(err)
	}
	results := map[string][]byte{}
	for origin, script := range scripts {
		var result runtime.EvaluateResult
		_, err := cdp.Call(ctx, s, page.Navigate, page.NavigateParams{URL: origin + "/"})
		if err == nil {
			quoted, _ := json.Marshal(origin)
			guarded := fmt.Sprintf("if (origin !== new URL(%s).origin) throw 0; %s", quoted, script)
			result, err = cdp.Call(ctx, s, runtime.Evaluate, runtime.EvaluateParams{Expression: guarded, ReturnByValue: new(true)})
		}
		if err == nil && result.ExceptionDetails != nil {
			err = errors.New("the browser refused it")
		}
		if err != nil {
			return nil, fmt.Errorf("reach the storage of %s: %w", origin, b.classify(err))
		}
		results[origin] = result.Result.Value
	}
	return results, nil
}
