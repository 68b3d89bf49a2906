package egress

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/host"
)

const (
	lookupTimeout = 15 * time.Second
	// proxiedLookupWait is short because a network with a parent proxy often drops DNS queries.
	proxiedLookupWait = time.Second
	lookupLife        = time.Minute
	maxLookups        = 4096
)

// An endpoint is where a request is bound.
type endpoint struct {
	host   string // canonical
	port   int
	secure bool
}

func endpointOf(u *url.URL) (endpoint, error) {
	name, port, err := host.Of(u)
	if err != nil {
		return endpoint{}, refusal{err}
	}
	return endpoint{host: name, port: port, secure: u.Scheme == "https"}, nil
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(e.port)) }

func (e endpoint) scheme() string {
	if e.secure {
		return "https"
	}
	return "http"
}

// A route is a way to an endpoint that the gate has admitted.
type route struct {
	endpoint
	addrs  []netip.AddrPort // the only ones that may be dialled
	parent *url.URL         // the proxy to go through instead, or nil
}

func admitHost(ctx context.Context, gate HostGate, to endpoint) (passThrough bool, err error) {
	if passThrough, err = gate.Host(ctx, to.host, to.port); err != nil {
		return false, refusal{err}
	}
	return passThrough, nil
}

// A resolver finds routes. It shares one lookup among the requests of a page.
type resolver struct {
	open    context.Context
	resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	parent  func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	lookups map[string]*lookup
}

type lookup struct {
	began time.Time
	done  chan struct{}
	addrs []netip.Addr
	err   error
}

func newResolver(open context.Context, resolve func(context.Context, string) ([]netip.Addr, error)) *resolver {
	if resolve == nil {
		resolve = systemResolve
	}
	return &resolver{open: open, resolve: resolve, parent: parentProxy(), lookups: map[string]*lookup{}}
}

func systemResolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if name == "localhost" || strings.HasSuffix(name, ".localhost") { // as browsers do, whatever DNS says
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// route resolves an endpoint and puts its addresses to the gate. A parent proxy
// resolves the name again for itself, and is left those that only it can resolve.
func (r *resolver) route(ctx context.Context, gate HostGate, to endpoint) (route, error) {
	parent, err := r.parent(&url.URL{Scheme: to.scheme(), Host: to.String()})
	if err != nil {
		return route{}, err
	}
	found := route{endpoint: to, parent: parent}
	addrs, err := r.addresses(ctx, to.host, parent != nil)
	if err != nil && (parent == nil || ctx.Err() != nil) {
		if dns, ok := errors.AsType[*net.DNSError](err); ok {
			err = errors.New(dns.Err) // without the name server's address
		}
		return route{}, fmt.Errorf("cannot find %s: %w", to.host, err)
	}
	for _, addr := range addrs {
		addrPort := netip.AddrPortFrom(addr.Unmap(), uint16(to.port))
		if err := gate.Address(ctx, to.host, addrPort); err != nil {
			if len(found.addrs) == 0 || parent != nil { // a parent might pick the refused one
				return route{}, refusal{err}
			}
			break
		}
		found.addrs = append(found.addrs, addrPort)
	}
	return found, nil
}

func (r *resolver) addresses(ctx context.Context, name string, proxied bool) ([]netip.Addr, error) {
	if host.IsAddress(name) {
		addr, err := netip.ParseAddr(name)
		return []netip.Addr{addr}, err
	}
	l := r.lookUp(name)
	var impatient <-chan time.Time
	if proxied {
		impatient = time.After(time.Until(l.began.Add(proxiedLookupWait)))
	}
	select {
	case <-l.done:
	case <-impatient:
	case <-ctx.Done():
	}
	select {
	case <-l.done: // an answer that is there always counts
	default:
		return nil, errors.New("DNS gave no answer")
	}
	if l.err != nil && !proxied {
		r.mu.Lock()
		delete(r.lookups, name) // the next try may succeed
		r.mu.Unlock()
	}
	return l.addrs, l.err
}

func (r *resolver) lookUp(name string) *lookup {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.lookups[name]; l != nil && time.Since(l.began) < lookupLife {
		return l
	}
	if len(r.lookups) >= maxLookups {
		clear(r.lookups)
	}
	l := &lookup{began: time.Now(), done: make(chan struct{})}
	r.lookups[name] = l
	go func() {
		defer close(l.done)
		ctx, cancel := context.WithTimeout(r.open, lookupTimeout)
		defer cancel()
		if l.addrs, l.err = r.resolve(ctx, name); l.err == nil && len(l.addrs) == 0 {
			l.err = errors.New("no such host")
		}
	}()
	return l
}
