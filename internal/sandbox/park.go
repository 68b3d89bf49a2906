package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/chromedp/cdproto/fetch"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// When a CDP connection ends, the browser lets every paused request go on. So a request that
// waits for a person is first made to fail, and it is its failure that stays paused. An
// approval turns that failure into a 307, by which the browser makes the same request again.

var errNotRepeated = errors.New("the page does not follow redirects, which a held request needs in a remote browser")

// park returns once the request can no longer be sent by the browser alone.
func (i *interceptor) park(ctx context.Context, f *flight) {
	if f.parked {
		return
	}
	f.parked = true
	// Browsers refuse port 1 without dialling. With another host, the request would lose its SameSite cookies.
	u, _ := url.Parse(f.paused.Request.URL) // it has been judged
	nowhere := u.Scheme + "://" + net.JoinHostPort(u.Hostname(), "1") + "/"
	cdp.Send(i.session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: f.paused.RequestID, URL: nowhere, InterceptResponse: new(true)})
	select {
	case <-f.events:
	case <-ctx.Done():
	}
}

// unpark has the request paused anew, and returns the headers that it had at first.
func (i *interceptor) unpark(ctx context.Context, f *flight) ([]*fetch.HeaderEntry, error) {
	first := f.paused.Request
	redirect := []*fetch.HeaderEntry{{Name: "Location", Value: first.URL}, {Name: "Cache-Control", Value: "no-store"}}
	if origin := headerOf(first).Get("Origin"); origin != "" {
		redirect = append(redirect, &fetch.HeaderEntry{Name: "Access-Control-Allow-Origin", Value: origin}, &fetch.HeaderEntry{Name: "Access-Control-Allow-Credentials", Value: "true"})
	}
	parked := f.paused.RequestID
	i.mu.Lock()
	f.returning = true
	i.mu.Unlock()
	cdp.Send(i.session, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID: parked, ResponseCode: http.StatusTemporaryRedirect, ResponseHeaders: redirect,
		Body: []byte("\n"), // with none, the failure would stand
	})
	select {
	case <-f.events:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(cdp.CallTimeout):
		return nil, errNotRepeated
	}
	// A redirect from nowhere would have the browser hide the Origin and trim the Referer.
	var headers []*fetch.HeaderEntry
	for name, value := range first.Headers {
		if !strings.EqualFold(name, "Cookie") {
			headers = append(headers, &fetch.HeaderEntry{Name: name, Value: fmt.Sprint(value)})
		}
	}
	return headers, nil
}

// returned finds the flight that event repeats, if one is being unparked.
func (i *interceptor) returned(event *fetch.EventRequestPaused) *flight {
	for f := range i.flights {
		was, is := f.paused.Request, event.Request
		if f.returning && f.paused.NetworkID == event.NetworkID && was.Method == is.Method && was.URL == is.URL && reflect.DeepEqual(was.PostDataEntries, is.PostDataEntries) {
			return f
		}
	}
	return nil
}
