package api

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/bridle-agent/bridle/internal/plain"
)

const (
	forwardPath  = "/internal/forward"
	letterHeader = "X-Bridle-Forward"
	// letterLife allows for the clocks of two nodes.
	letterLife  = 2 * time.Minute
	nodeTimeout = 5 * time.Second
)

// A letter is one node's word to another that it has admitted a request.
type letter struct {
	Caller      Caller
	Origin      string
	Method, URI string
	To          string // the other node's address
	Written     time.Time
}

type letterKey struct{}

// forwarded returns who made a request that another node has admitted, or nil.
func forwarded(r *http.Request) *visit {
	v, _ := r.Context().Value(letterKey{}).(*visit)
	return v
}

func (s *Server) sign(text string) string {
	mac := hmac.New(sha256.New, s.Service.ClusterKey())
	mac.Write([]byte(letterHeader + text))
	return text + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// placed has handler answer here, unless the route's browser is on another node.
func (s *Server) placed(rt route, handler func(http.ResponseWriter, *http.Request) error) func(http.ResponseWriter, *http.Request) error {
	if rt.node == nil {
		return handler
	}
	return func(w http.ResponseWriter, r *http.Request) error {
		if forwarded(r) != nil {
			return handler(w, r)
		}
		switch address, err := rt.node(r); {
		case err != nil:
			return err
		case address != "":
			return s.forward(w, r, address)
		}
		return handler(w, r)
	}
}

// forward passes a request or a socket on, without the caller's credentials.
func (s *Server) forward(w http.ResponseWriter, r *http.Request, address string) (err error) {
	to, err := url.Parse(address)
	if err != nil {
		return err
	}
	v := visitOf(r.Context())
	text := plain.MustJSON(letter{v.Caller, v.origin.String(), r.Method, withoutToken(*r.URL).RequestURI(), address, time.Now()})
	proxy := httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host = &url.URL{Scheme: to.Scheme, Host: to.Host, Path: forwardPath}, ""
			for name := range p.Out.Header {
				if name != "Content-Type" && name != "Connection" && name != "Upgrade" && !strings.HasPrefix(name, "Sec-Websocket-") {
					p.Out.Header.Del(name)
				}
			}
			p.Out.Header.Set(letterHeader, s.sign(base64.RawURLEncoding.EncodeToString(text)))
		},
		Transport: &http.Transport{DialContext: (&net.Dialer{Timeout: nodeTimeout}).DialContext, TLSClientConfig: s.trustNode(to.Hostname()), DisableKeepAlives: true},
		ModifyResponse: func(reply *http.Response) error {
			for name := range w.Header() { // both nodes set them
				reply.Header.Del(name)
			}
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, cause error) {
			s.Log.Warn("another node does not answer", "address", address, "error", cause)
			err = comeBack(huma.Error503ServiceUnavailable("the node that has the browser does not answer"))
		},
	}
	proxy.ServeHTTP(w, r)
	return err
}

func withoutToken(u url.URL) *url.URL {
	query := u.Query()
	query.Del("token")
	u.RawQuery = query.Encode()
	return &u
}

// trustNode takes this node's own certificate, which names no other node's address, or else a valid one for host.
func (s *Server) trustNode(host string) *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		leaf, chain := state.PeerCertificates[0], x509.NewCertPool()
		if own, err := tls.LoadX509KeyPair(s.config.CertFile, s.config.KeyFile); err == nil && bytes.Equal(own.Certificate[0], leaf.Raw) {
			return nil
		}
		for _, certificate := range state.PeerCertificates[1:] {
			chain.AddCert(certificate)
		}
		_, err := leaf.Verify(x509.VerifyOptions{DNSName: host, Intermediates: chain})
		return err
	}}
}

func (s *Server) forwardRoutes() {
	for _, method := range []string{"GET", "POST", "DELETE"} {
		s.mux.HandleFunc(method+" "+forwardPath, func(w http.ResponseWriter, r *http.Request) {
			if err := s.receive(w, r); err != nil {
				s.refuse(w, r, err)
			}
		})
	}
}

// receive serves a request that another node has forwarded.
func (s *Server) receive(w http.ResponseWriter, r *http.Request) error {
	signed := r.Header.Get(letterHeader)
	text, _, _ := strings.Cut(signed, ".")
	var l letter
	decoded, _ := base64.RawURLEncoding.DecodeString(text) // what is signed decodes
	if !hmac.Equal([]byte(signed), []byte(s.sign(text))) || json.Unmarshal(decoded, &l) != nil ||
		l.Method != r.Method || l.To != s.Service.Self().Address || time.Since(l.Written).Abs() > letterLife {
		return unauthorized(fmt.Sprintf("only the cluster's nodes may call this, with clocks that agree to %s", letterLife))
	}
	origin, err := url.Parse(l.Origin)
	if err != nil {
		return err
	}
	inner := r.Clone(context.WithValue(r.Context(), letterKey{}, &visit{l.Caller, *origin}))
	if inner.URL, err = url.ParseRequestURI(l.URI); err == nil {
		s.mux.ServeHTTP(w, inner)
	}
	return err
}
