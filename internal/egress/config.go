package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Config says whom to trust and how to find them. The zero value uses the
// system's certificate authorities and DNS. HTTPS_PROXY, HTTP_PROXY and NO_PROXY
// are read from the environment.
type Config struct {
	// CAs are PEM files of certificate authorities to trust besides the system's.
	CAs []string
	// Resolve replaces DNS in a Proxy, so that tests can give names to loopback servers.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
}

// maxCAFile is many times the size of a whole system's bundle.
const maxCAFile = 16 << 20

// roots reads the extra authorities now, so that a bad file is reported at once.
// The system's take tens of milliseconds to load, and so wait until they are needed.
func (c Config) roots() (func() *x509.CertPool, error) {
	var bundles [][]byte
	for _, path := range c.CAs {
		bundle, err := readCA(path)
		if err != nil {
			return nil, err
		}
		bundles = append(bundles, bundle)
	}
	return sync.OnceValue(func() *x509.CertPool {
		if len(bundles) == 0 {
			return nil // the system's, to crypto/tls
		}
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		for _, bundle := range bundles {
			pool.AppendCertsFromPEM(bundle)
		}
		return pool
	}), nil
}

func readCA(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("certificate authority: %w", err)
	}
	defer file.Close()
	bundle, err := io.ReadAll(io.LimitReader(file, maxCAFile+1))
	if err != nil {
		return nil, fmt.Errorf("certificate authority: %w", err)
	} else if len(bundle) > maxCAFile {
		return nil, fmt.Errorf("certificate authority %s is over %d MiB", path, maxCAFile>>20)
	}
	bundle = bytes.TrimPrefix(bundle, []byte("\uFEFF")) // as Windows editors save it
	if !x509.NewCertPool().AppendCertsFromPEM(bundle) {
		return nil, fmt.Errorf("certificate authority %s holds no PEM certificate; convert a DER file with `openssl x509 -inform der`", path)
	}
	return bundle, nil
}

// parentProxy reads the environment anew, which net/http does only once in a process.
func parentProxy() func(*url.URL) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	config.NoProxy += ",.localhost" // httpproxy knows only "localhost" itself to be loopback
	return config.ProxyFunc()
}

// Client returns a client for Bridle's own calls, which no Gate judges. It trusts
// the same authorities and uses the same parent proxy as a Proxy would.
func Client(config Config) (*http.Client, error) {
	roots, err := config.roots()
	if err != nil {
		return nil, err
	}
	parent := parentProxy()
	return &http.Client{Transport: &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return parent(r.URL) },
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots()},
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
		IdleConnTimeout:     90 * time.Second,
		MaxIdleConnsPerHost: 16,
	}}, nil
}
