package api

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// Door says who may reach a node at all.
type Door struct {
	// Hostnames are the names that it answers to, beside its public URL's, localhost and any address.
	Hostnames []string
	// AllowIPs, if any, are the only clients. TrustedProxies may say who the client is.
	AllowIPs, TrustedProxies []netip.Prefix
}

func parsePublicURL(text string) (url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || text != "" && (u.Host == "" || text != "http://"+u.Host && text != "https://"+u.Host) {
		return url.URL{}, fmt.Errorf("--public-url: %q is not like https://bridle.example.com, with no path", text)
	}
	return *u, nil
}

// checkDoor refuses a request by where it comes from and whom it addresses, before any key is read.
func (s *Server) checkDoor(r *http.Request) error {
	// Probes and other nodes come from addresses that nobody can list. The first learn nothing; the others sign.
	if r.URL.Path == "/healthz" || r.URL.Path == "/readyz" || strings.HasPrefix(r.URL.Path, "/internal/") {
		return nil
	}
	if address := s.clientAddress(r); len(s.config.Door.AllowIPs) > 0 && !within(s.config.Door.AllowIPs, address) {
		return huma.Error403Forbidden("the address " + address.String() + " is not in the server's --allow-ip")
	}
	if !s.answersTo(r.Host) {
		return huma.NewError(http.StatusMisdirectedRequest, "the server does not answer to this host name; start it with --public-url or --hostname")
	}
	return nil
}

// answersTo stops DNS rebinding, which needs a name that its owner controls.
func (s *Server) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return slices.ContainsFunc(append([]string{"localhost", s.public.Hostname()}, s.config.Door.Hostnames...), func(known string) bool {
		return known != "" && strings.EqualFold(known, name)
	})
}

// checkOrigin refuses what a page of another origin sends.
func (s *Server) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if u, err := url.Parse(origin); err == nil && u.Host != "" && (strings.EqualFold(u.Host, r.Host) || strings.EqualFold(u.Host, s.public.Host)) {
		return nil
	}
	return huma.Error403Forbidden("a page of another origin may not call the server")
}

// clientAddress is the peer's, or behind trusted proxies the last one that they vouch for.
func (s *Server) clientAddress(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // an invalid address is in no list
	address := peer.Addr().Unmap().WithZone("")
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		if hop == "" || !within(s.config.Door.TrustedProxies, address) {
			break
		}
		forwarded, _ := netip.ParseAddr(strings.TrimSpace(hop))
		address = forwarded.Unmap().WithZone("")
	}
	return address
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

// origin is where the caller of r reaches the server.
func (s *Server) origin(r *http.Request) url.URL {
	switch {
	case s.public.Host != "":
		return url.URL{Scheme: s.public.Scheme, Host: s.public.Host}
	case r.TLS != nil:
		return url.URL{Scheme: "https", Host: r.Host}
	}
	return url.URL{Scheme: "http", Host: r.Host}
}
