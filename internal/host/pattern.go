package host

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/publicsuffix"
)

// Pattern is a host as a user names it. The zero Pattern matches nothing.
type Pattern struct {
	Name       string // canonical
	Port       int    // 0 means any
	Subdomains bool   // Name and everything under it
}

// Parse reads "host", "host:port", "*.domain" or a URL, which means what
// FromURL makes of it.
func Parse(text string) (Pattern, error) {
	p, err := parse(strings.TrimSpace(text))
	if err != nil {
		return Pattern{}, fmt.Errorf("host %q: %w; write host, host:port or *.domain", text, err)
	}
	return p, nil
}

func parse(text string) (p Pattern, err error) {
	if strings.Contains(text, "://") {
		u, err := url.Parse(text)
		if err != nil {
			return p, errors.Unwrap(err)
		}
		return FromURL(u)
	}
	text, p.Subdomains = strings.CutPrefix(text, "*.")
	if name, port, err := net.SplitHostPort(text); err == nil {
		if p.Port, err = parsePort(port); err != nil {
			return p, err
		}
		text = name
	}
	if p.Name, err = Canonical(text); err != nil || !p.Subdomains {
		return p, err
	}
	if IsAddress(p.Name) {
		return p, errors.New("an address has no subdomains")
	}
	if suffix, icann := publicsuffix.PublicSuffix(p.Name); icann && suffix == p.Name {
		return p, errors.New("anyone can register a name under it")
	}
	return p, nil
}

// FromURL returns the host that a URL names. The port is part of that only for
// an address or a private name, where another port is another service.
func FromURL(u *url.URL) (Pattern, error) {
	name, port, err := Of(u)
	if err != nil {
		return Pattern{}, err
	}
	if !IsAddress(name) && !IsPrivateName(name) {
		port = 0
	}
	return Pattern{Name: name, Port: port}, nil
}

// Matches reports whether p covers a canonical name and port, "www." aside.
func (p Pattern) Matches(name string, port int) bool {
	if p.Name == "" || p.Port != 0 && p.Port != port {
		return false
	}
	if p.Subdomains {
		return name == p.Name || strings.HasSuffix(name, "."+p.Name)
	}
	return withoutWWW(name) == withoutWWW(p.Name)
}

func withoutWWW(name string) string {
	if rest, ok := strings.CutPrefix(name, "www."); ok && strings.Contains(rest, ".") {
		return rest
	}
	return name
}

// String returns p in a form that Parse reads back.
func (p Pattern) String() string {
	text := p.Name
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if p.Subdomains {
		text = "*." + text
	}
	if p.Port != 0 {
		text += ":" + strconv.Itoa(p.Port)
	}
	return text
}

// List is a set of named hosts.
type List []Pattern

// maxListed is low because each host of one list is looked for in another.
const maxListed = 10_000

// ParseList parses each text, and drops repeats.
func ParseList(texts []string) (List, error) {
	if len(texts) > maxListed {
		return nil, fmt.Errorf("there are over %d hosts in one list; use *.domain", maxListed)
	}
	var list List
	for _, text := range texts {
		p, err := Parse(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(list, p) {
			list = append(list, p)
		}
	}
	return list, nil
}

// Matches reports whether any pattern covers a canonical name and port.
func (l List) Matches(name string, port int) bool {
	return slices.ContainsFunc(l, func(p Pattern) bool { return p.Matches(name, port) })
}

// MatchesURL reports whether any pattern covers the host that u connects to.
func (l List) MatchesURL(u *url.URL) bool {
	name, port, err := Of(u)
	return err == nil && l.Matches(name, port)
}

// Strings returns the patterns as text.
func (l List) Strings() []string {
	texts := make([]string, len(l))
	for i, p := range l {
		texts[i] = p.String()
	}
	return texts
}
