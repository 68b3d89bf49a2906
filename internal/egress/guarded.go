package egress

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// Guarded returns a transport for Bridle's calls to a URL that a user gave. It takes the proxy's path:
// admit the host, resolve it, admit the address, and dial that same address. It sends a request once.
func Guarded(config Config, gate HostGate) (http.RoundTripper, error) {
	roots, err := config.roots()
	if err != nil {
		return nil, err
	}
	return &guarded{gate, newResolver(context.Background(), config.Resolve), &dialer{roots: roots}}, nil
}

// IsRefusal reports whether a request failed because the gate refused it.
func IsRefusal(err error) bool {
	_, refused := errors.AsType[refusal](err)
	return refused
}

type guarded struct {
	gate     HostGate
	resolver *resolver
	dialer   *dialer
}

func (g *guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	to, err := endpointOf(request.URL)
	if err != nil {
		return nil, err
	}
	if _, err := admitHost(ctx, g.gate, to); err != nil {
		return nil, err
	}
	way, err := g.resolver.route(ctx, g.gate, to)
	if err != nil {
		return nil, err
	}
	conn, _, err := g.dialer.open(ctx, way, false)
	if err != nil {
		return nil, err
	}
	response, err := conn.RoundTrip(request)
	if err != nil {
		_ = conn.Close()
		return nil, cause(err)
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{response.Body, conn}
	return response, nil
}
