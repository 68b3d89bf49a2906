package policy

import (
	"net/netip"
	"net/url"
	"testing"
)

func TestAConfinedJobOpensNothing(t *testing.T) {
	p, err := New(Config{URLs: []string{"https://example.org"}, Confinement: &Confinement{Open: []string{"example.com"}}})
	if err != nil {
		t.Fatal(err)
	}
	for name, isOurs := range map[string]bool{"example.com": true, "example.org": false} {
		if v := p.Address(name, netip.MustParseAddrPort("127.0.0.1:443"), false); v.Decision == Ask || (v.Decision == Allow) != isOurs {
			t.Errorf("%s with a loopback address: %s", name, v)
		}
		if p.Untrusted(&url.URL{Scheme: "https", Host: name}) == isOurs {
			t.Errorf("%s is sent the server's headers: %t", name, !isOurs)
		}
	}
}
