package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
)

var errClosing = errors.New("the run has ended")

// interception puts requests that the proxy cannot see before the gate, through CDP's Fetch.
type interception struct {
	// admit does what the proxy would before Decide. If the proxy will judge
	// the request after all, it reports that there is nothing to judge here.
	admit func(context.Context, egress.Gate, *url.URL) (judge bool, err error)
	// leave, if not nil, is called on each target that is still there at the end.
	leave func(*cdp.Session)
	// outlivesUs says that the browser would go on if Bridle were killed.
	outlivesUs bool

	gate   atomic.Pointer[egress.Gate]
	ctx    context.Context // ends with stop
	cancel context.CancelCauseFunc

	mu       sync.Mutex // orders add against stop
	targets  map[*cdp.Session]bool
	watching sync.WaitGroup
}

func newInterception() *interception {
	all := &interception{targets: map[*cdp.Session]bool{}}
	all.ctx, all.cancel = context.WithCancelCause(context.Background())
	return all
}

// add sends the same commands to every kind of target, and each ignores those
// that it lacks: a worker's requests are paused in its page's session.
func (all *interception) add(session *cdp.Session, urls string) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.ctx.Err() != nil {
		return errClosing
	}
	if all.targets[session] {
		return nil
	}
	all.targets[session] = true

	i := all.intercept(session)
	cdp.Send(session, fetch.Enable, fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: urls}}})
	cdp.Send(session, network.Enable, network.EnableParams{})
	all.watching.Go(func() {
		i.wait()
		if all.leave != nil && session.Err() == nil {
			all.leave(session)
		}
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.targets, session)
	})
	return nil
}

// stop refuses what is held, and returns when the gate knows each write's fate.
func (all *interception) stop() {
	all.mu.Lock()
	all.cancel(errClosing)
	all.mu.Unlock()
	all.watching.Wait()
}

// interceptor adapts one target's paused requests to the gate.
type interceptor struct {
	all     *interception
	session *cdp.Session
	ctx     context.Context // ends with the target
	cancel  context.CancelCauseFunc

	mu       sync.Mutex
	flights  map[*flight]bool
	carrying sync.WaitGroup
}

// flight is a request between being paused and being answered.
type flight struct {
	paused  *fetch.EventRequestPaused
	abandon context.CancelCauseFunc
	events  chan *fetch.EventRequestPaused // its later pauses, each of which is waited for

	parked, returning bool
}

// unreachableError is a failure of the network rather than a refusal by the gate.
type unreachableError struct{ error }

func (all *interception) intercept(session *cdp.Session) *interceptor {
	i := &interceptor{all: all, session: session, flights: map[*flight]bool{}}
	i.ctx, i.cancel = context.WithCancelCause(all.ctx)
	cdp.On(session, fetch.RequestPaused, i.paused)
	cdp.On(session, network.LoadingFailed, i.failed)
	cdp.On(session, network.ResponseReceivedExtraInfo, i.sawCookies)
	return i
}

// wait returns when the target is gone or interception stops, and every request has been settled.
func (i *interceptor) wait() {
	select {
	case <-i.session.Done():
	case <-i.ctx.Done():
	}
	i.mu.Lock()
	i.cancel(cdp.ErrDetached)
	i.mu.Unlock()
	i.carrying.Wait()
}

func (i *interceptor) paused(event *fetch.EventRequestPaused) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if event.ResponseStatusCode != 0 || event.ResponseErrorReason != "" {
		for f := range i.flights {
			if f.paused.RequestID == event.RequestID && len(f.events) == 0 {
				f.events <- event
				return
			}
		}
		i.abort(event)
		return
	}
	if i.ctx.Err() != nil || event.Request == nil {
		i.abort(event)
		return
	}
	if f := i.returned(event); f != nil {
		f.paused, f.returning = event, false
		f.events <- event
		return
	}
	ctx, abandon := context.WithCancelCause(i.ctx)
	f := &flight{paused: event, abandon: abandon, events: make(chan *fetch.EventRequestPaused, 1)}
	i.flights[f] = true
	i.carrying.Go(func() {
		defer abandon(nil)
		i.carry(ctx, f)
		i.mu.Lock()
		defer i.mu.Unlock()
		delete(i.flights, f)
		if len(f.events) > 0 { // it came just as the flight was given up
			i.abort(<-f.events)
		}
	})
}

// failed notices that the page has given up on a request.
func (i *interceptor) failed(event *network.EventLoadingFailed) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for f := range i.flights {
		if f.paused.NetworkID == event.RequestID {
			f.abandon(errors.New(event.ErrorText))
		}
	}
}

// sawCookies shows the gate the one header that a paused response lacks. The
// browser does not say here which URL it came from.
func (i *interceptor) sawCookies(event *network.EventResponseReceivedExtraInfo) {
	gate := i.all.gate.Load()
	for name, value := range event.Headers {
		if gate != nil && strings.EqualFold(name, "Set-Cookie") {
			(*gate).SawResponse(&egress.Request{URL: &url.URL{}}, http.Header{"Set-Cookie": strings.Split(fmt.Sprint(value), "\n")})
		}
	}
}

// carry takes a request past the gate, and tells the gate how it ended.
func (i *interceptor) carry(ctx context.Context, f *flight) {
	event, leased := f.paused, i.all.gate.Load()
	if leased == nil {
		i.refuse(event, errors.New("the sandbox is not leased"))
		return
	}
	gate, judging := *leased, ctx
	if i.all.outlivesUs {
		judging = egress.OnHold(ctx, func() { i.park(ctx, f) })
	}
	request, done, err := i.judge(judging, gate, event.Request)
	if err != nil {
		i.refuse(event, err)
		return
	}
	if request == nil {
		i.resume(event)
		return
	}
	if done == nil {
		done = func(int, error) {}
	}
	var headers []*fetch.HeaderEntry
	if err = context.Cause(ctx); err == nil && f.parked {
		headers, err = i.unpark(ctx, f)
	}
	if err != nil {
		i.abort(event)
		done(0, fmt.Errorf("%w: %w", egress.ErrNotSent, err))
		return
	}

	cdp.Send(i.session, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: f.paused.RequestID, Headers: headers, InterceptResponse: new(true)})
	select {
	case <-ctx.Done():
		done(0, context.Cause(ctx))
	case reply := <-f.events:
		if reply.ResponseErrorReason != "" {
			done(0, fmt.Errorf("the browser reports: %s", reply.ResponseErrorReason))
			i.resume(reply)
			return
		}
		header, pass := readResponse(reply)
		gate.SawResponse(request, header)
		done(int(reply.ResponseStatusCode), nil)
		cdp.Send(i.session, fetch.ContinueResponse, pass)
	}
}

// judge returns no request if it is the proxy's to judge.
func (i *interceptor) judge(ctx context.Context, gate egress.Gate, paused *network.Request) (*egress.Request, func(int, error), error) {
	u, err := url.Parse(paused.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, nil, errors.New("only well-formed http and https URLs are opened")
	}
	if ours, err := i.all.admit(ctx, gate, u); !ours || err != nil {
		return nil, nil, err
	}
	request, err := readRequest(u, paused)
	if err != nil {
		return nil, nil, err
	}
	done, err := gate.Decide(ctx, request)
	return request, done, err
}
