package api

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyKnownHostNamesAreAnswered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers, func(cfg *NodeConfig) {
		cfg.Service.PublicURL, cfg.Door.Hostnames = "https://bridle.example/", []string{"bridle"}
	})
	for host, status := range map[string]int{
		"localhost:7700": 200, "[::1]:7700": 200, "Bridle.Example": 200, "bridle:7700": 200,
		"rebound.example": 421, "bridle.example.rebound.example": 421, "127.0.0.1.rebound.example": 421,
	} {
		w.call(firstToken, "GET /v1/me", "", "Host", host).want(status)
	}
	w.call("", "GET /", "", "Host", "rebound.example").want(421)
	w.call("", "GET /healthz", "", "Host", "rebound.example").want(200)
	// Behind a proxy that ends TLS and rewrites the Host.
	if cookie := w.call("", "POST /v1/session", `{"key": "`+firstToken+`"}`, "Origin", "https://bridle.example").want(200).Cookies()[0]; !cookie.Secure {
		t.Errorf("the cookie: %s", cookie)
	}
}

func TestOnlyATrustedProxySaysWhoTheClientIs(t *testing.T) {
	t.Parallel()
	office, loopback := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}, []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")}
	direct := newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.Door = Door{AllowIPs: office} })
	direct.call(firstToken, "GET /v1/me", "", "X-Forwarded-For", "192.0.2.7").want(403, "127.0.0.1")
	direct.call("", "GET /readyz", "").want(200)

	proxied := newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.Door = Door{AllowIPs: office, TrustedProxies: loopback} })
	for hops, status := range map[string]int{"192.0.2.7": 200, "::ffff:192.0.2.7, 127.0.0.2": 200, "192.0.2.7, 198.51.100.1": 403, "192.0.2.7, unknown": 403, "": 403} {
		proxied.call(firstToken, "GET /v1/me", "", "X-Forwarded-For", hops).want(status)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewUnstartedServer(nil) // of its certificate, and of a client that trusts it
	lender.EnableHTTP2 = true
	lender.StartTLS()
	defer lender.Close()
	key := must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))(t)
	file := filepath.Join(t.TempDir(), "both.pem")
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(file, os.WriteFile(file, both, 0o600))(t)

	w := newWorld(t, noBrowsers, func(cfg *NodeConfig) { cfg.CertFile, cfg.KeyFile = file, file })
	w.http = lender.Client()
	got := w.call("", "POST /v1/session", `{"key": "`+firstToken+`"}`).want(200)
	if got.TLS == nil || got.ProtoMajor != 2 || !got.Cookies()[0].Secure {
		t.Errorf("%s answered in %s with %s", w.URL, got.Proto, got.Cookies())
	}
}

func TestBodiesAreLimited(t *testing.T) {
	t.Parallel()
	w := newWorld(t, noBrowsers)
	large := fmt.Sprintf(`{"key": %q}`, strings.Repeat("x", usualMaxBody))
	for _, declared := range []int64{int64(len(large)), -1} {
		r, got := httptest.NewRequest(http.MethodPost, w.URL+"/v1/session", strings.NewReader(large)), httptest.NewRecorder()
		r.ContentLength = declared
		if w.ServeHTTP(got, r); got.Code != 413 {
			t.Errorf("with a length of %d: %d %s", declared, got.Code, got.Body)
		}
	}
}
