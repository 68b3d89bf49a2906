// Package egress is the browser's only way out: a proxy that opens TLS and puts
// every host, address, request and WebSocket message to a [Gate].
//
// A request takes one path (forward.go): admit the host, resolve it, admit the
// address, read the body, decide, and only then connect, to that same address.
// A write is sent at most once, and its fate is always reported.
package egress

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
)

// A Gate judges traffic. Its methods are called concurrently and may block; their
// context ends when the browser gives up or the proxy closes. An error refuses,
// and its text is shown to the browser.
type Gate interface {
	HostGate
	// Decide is asked about each request and each WebSocket message from the browser.
	// A non-nil done marks a write. It is called once, before the browser sees the
	// reply, with the server's status (0 for a message) or with why there is none.
	Decide(ctx context.Context, req *Request) (done func(status int, err error), err error)
	// SawResponse is shown the header of each server's reply before the browser is.
	SawResponse(req *Request, header http.Header)
}

// A HostGate judges where traffic goes.
type HostGate interface {
	// Host is asked before any DNS lookup, with the host's canonical name. TLS to a
	// host that is passed through is not opened, so Decide never sees it.
	Host(ctx context.Context, host string, port int) (passThrough bool, err error)
	// Address is asked about each address that may be dialled for host.
	Address(ctx context.Context, host string, addr netip.AddrPort) error
}

// Request is what the browser wants to send. A Gate must not change it.
type Request struct {
	Method string
	URL    *url.URL // absolute; ws or wss for a WebSocket's handshake and messages
	Header http.Header
	Body   []byte
	// Message marks a WebSocket message, which is the Body. The rest is its handshake's.
	Message bool
}

// ErrNotSent is wrapped in the error of a write that provably never left.
var ErrNotSent = errors.New("not sent")

// ErrorHeader holds a one-line reason on the proxy's own replies: 403 for what
// was refused, 502 for what failed. It is stripped from servers' replies.
const ErrorHeader = "X-Bridle-Error"

type holdKey struct{}

// OnHold returns a context for a Gate's methods, with which they call prepare before they wait for a person.
func OnHold(ctx context.Context, prepare func()) context.Context {
	return context.WithValue(ctx, holdKey{}, prepare)
}

// Hold must be called by a Gate before it keeps the request of ctx waiting for a person.
func Hold(ctx context.Context) {
	if prepare, ok := ctx.Value(holdKey{}).(func()); ok {
		prepare()
	}
}
