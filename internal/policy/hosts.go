package policy

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/bridle-agent/bridle/internal/host"
)

func (p *Policy) nameHosts(c Config, file hostSettings) error {
	sites, err := host.ParseList(c.Sites)
	if err != nil {
		return err
	}
	only, err := host.ParseList(c.Allow)
	if err != nil {
		return err
	}
	p.only = slices.Concat(only, patterns(file.Allow))
	p.opened = slices.Concat(p.only, sites, patterns(file.Sites))
	p.names = slices.Clone(p.opened)

	urls, mentions := hostsIn(c.Task)
	p.names = append(p.names, mentions...)
	for _, u := range urls {
		_ = p.nameURL(u) // a task may hold text that only looks like a URL
	}
	// A URL of another scheme names nothing, and is refused when it is opened.
	for _, address := range c.URLs {
		if u := webURL(address); u != nil {
			if err := p.nameURL(u); err != nil {
				return fmt.Errorf("the URL %q: %w", clip(u.Redacted()), err)
			}
		}
	}
	return nil
}

func (p *Policy) nameURL(u *url.URL) error {
	named, err := host.FromURL(u)
	if err != nil {
		return err
	}
	p.names = append(p.names, named)
	ports := []int{named.Port}
	if named.Port == 0 { // should the name have a private address, its other services stay closed
		ports = []int{Port(u), 80, 443}
	}
	for _, port := range ports {
		p.opened = append(p.opened, host.Pattern{Name: named.Name, Port: port})
	}
	return nil
}

// WithSite returns a Policy that also names hostPort.
func (p *Policy) WithSite(hostPort string) *Policy {
	site, err := host.Parse(hostPort)
	if err != nil {
		return p
	}
	wider := *p
	wider.opened = append(slices.Clone(p.opened), site)
	if p.scoped() { // else opening one host would put every other out of scope
		wider.names = append(slices.Clone(p.names), site)
	}
	return &wider
}

// Sites returns the named hosts.
func (p *Policy) Sites() []string {
	return slices.Compact(slices.Sorted(slices.Values(p.names.Strings())))
}

// Host judges a host before it is looked up. Ask means that naming it would open it.
func (p *Policy) Host(name string, port int) Verdict {
	name, err := host.Canonical(name)
	if err != nil {
		return verdict(Deny, "", "%v", err)
	}
	switch {
	case p.denied.Matches(name, port):
		return verdict(Deny, "take it out of hosts.deny in the policy", "the policy denies the host %s", name)
	case len(p.only) > 0 && !p.only.Matches(name, port):
		return verdict(Deny, p.nameFlag()+spell(name, port), "%s is not among the allowed hosts", spell(name, port))
	case len(p.narrowed) > 0 && !p.narrowed.Matches(name, port):
		return verdict(Deny, "add it to the run's allow", "%s is not among the hosts that the run allows", spell(name, port))
	case p.opened.Matches(name, port):
		return allowed
	case host.IsPrivateName(name):
		return p.closed(name, port, "%s is a private name, and is not named", spell(name, port))
	}
	if addr, err := netip.ParseAddr(name); err == nil && Classify(addr) != Public {
		return p.closed(name, port, "%s is a %s address, and is not named", spell(name, port), Classify(addr))
	}
	return allowed
}

// Address judges the address that a host resolved to. wasPublic says that the
// same host had a public address earlier in the run.
func (p *Policy) Address(name string, addr netip.AddrPort, wasPublic bool) Verdict {
	name, err := host.Canonical(name)
	if err != nil {
		return verdict(Deny, "", "%v", err)
	}
	ip, port := addr.Addr().Unmap().WithZone(""), int(addr.Port())
	class := Classify(ip)
	switch {
	case p.denied.Matches(ip.String(), port):
		return verdict(Deny, "take it out of hosts.deny in the policy", "%s has the address %s, which the policy denies", name, ip)
	case class == Public:
		return allowed
	case wasPublic:
		return verdict(Deny, "", "%s had a public address and now has the %s address %s, as in DNS rebinding", name, class, ip)
	case !p.opened.Matches(name, port):
		return p.closed(name, port, "%s has the %s address %s, and is not named with port %d", name, class, ip, port)
	case class == Metadata && !p.opened.Matches(ip.String(), port):
		// Whoever runs a named site's DNS must not get the machine's cloud credentials by it.
		v := p.closed(ip.String(), port, "%s has the metadata address %s, which must itself be named", name, ip)
		v.Decision = Deny
		return v
	}
	return allowed
}

func (p *Policy) closed(name string, port int, format string, args ...any) Verdict {
	v := verdict(Ask, p.nameFlag()+host.Pattern{Name: name, Port: port}.String(), format, args...)
	if p.confined {
		v.Decision = Deny
	}
	return v
}

// PassThrough returns the hosts whose TLS the proxy leaves unopened.
func (p *Policy) PassThrough() host.List { return slices.Clone(p.passThrough) }

// Foreign reports whether hosts are named and u's is not one of them.
func (p *Policy) Foreign(u *url.URL) bool { return p.scoped() && !p.named(u) }

// Destination returns the URL that the action navigate would open, or nil.
func Destination(c Cause) *url.URL {
	if c.Action != "navigate" || schemeOf(c.Target) != "http" && schemeOf(c.Target) != "https" {
		return nil
	}
	// Browsers read a backslash as a slash, and so would find another host than Go does.
	return webURL(strings.ReplaceAll(c.Target, `\`, "/"))
}

// Port returns the port that u connects to, or 0 if it has no valid one.
func Port(u *url.URL) int {
	_, port, _ := host.Of(u)
	return port
}

func (p *Policy) scoped() bool { return len(p.names) > 0 && !p.attended }

func (p *Policy) named(u *url.URL) bool { return p.names.MatchesURL(u) }

// inScope reports whether u is within the registrable domain of a named host, or none is named.
func (p *Policy) inScope(u *url.URL) bool {
	if !p.Foreign(u) {
		return true
	}
	name, _, err := host.Of(u)
	domain := registrable(name)
	return err == nil && domain != "" && slices.ContainsFunc(p.names, func(n host.Pattern) bool { return registrable(n.Name) == domain })
}

// registrable returns "" for addresses and private names, which have no relatives.
func registrable(name string) string {
	if host.IsAddress(name) || host.IsPrivateName(name) {
		return ""
	}
	domain, _ := publicsuffix.EffectiveTLDPlusOne(name) // a public suffix has none either
	return domain
}

func sameSite(a, b *url.URL) bool {
	nameA, _, errA := host.Of(a)
	nameB, _, errB := host.Of(b)
	return errA == nil && errB == nil && (nameA == nameB || registrable(nameA) != "" && registrable(nameA) == registrable(nameB))
}

// spell writes a host as a user would name it.
func spell(name string, port int) string {
	if !host.IsAddress(name) && !host.IsPrivateName(name) {
		port = 0
	}
	return host.Pattern{Name: name, Port: port}.String()
}

func (p *Policy) nameFlag() string {
	how := "add "
	if p.confined {
		how = "start the server with "
	}
	if len(p.only) > 0 {
		return how + "--allow "
	}
	return how + "--site "
}

func (p *Policy) nameHint(u *url.URL) string {
	name, port, err := host.Of(u)
	if err != nil {
		return ""
	}
	return p.nameFlag() + spell(name, port)
}
