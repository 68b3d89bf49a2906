package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/rental"
)

func (s *Sandbox) attach(ctx context.Context, config Config) error {
	client, err := egress.Client(egress.Config{CAs: config.CAs})
	if err != nil {
		return err
	}
	defer client.CloseIdleConnections()
	// The headers are credentials for this host alone.
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	var endpoint *url.URL
	connect := func(ctx context.Context, address string, header http.Header) (err error) {
		if endpoint, err = url.Parse(address); err != nil || endpoint.Host == "" {
			return errors.New("the browser's address is not a URL")
		}
		if header == nil {
			header = config.CDPHeader
		}
		return s.connect(ctx, client, endpoint, header)
	}
	if config.Remote.IsSet() {
		s.rental, err = rental.Rent(ctx, config.Remote, client, connect)
	} else if err = connect(ctx, config.CDP, nil); err != nil {
		err = fixable{err, "check the CDP URL and its headers, or start Chrome with --remote-debugging-port=9222 --user-data-dir=FOLDER"}
	}
	if err != nil {
		return err
	}

	shared := s.rental != nil && s.rental.Shared
	if shared {
		made, err := cdp.Call(ctx, s.conn.Browser(), target.CreateBrowserContext, target.CreateBrowserContextParams{DisposeOnDetach: new(true)})
		if err != nil {
			return fmt.Errorf("the browser at %s gives no context of its own to a run: %w", endpoint.Host, err)
		}
		s.context = made.BrowserContextID
	}
	// What a service or a command starts has files of its own, whatever its address.
	if isLoopback(endpoint.Hostname()) && (shared || s.rental == nil) {
		folder, err := newFolder()
		if err != nil {
			return err
		}
		s.files = &exchange{folder: folder, seenAt: folder.path}
	}
	return nil
}

func (s *Sandbox) connect(ctx context.Context, client *http.Client, endpoint *url.URL, header http.Header) error {
	transport, err := dial(ctx, client, endpoint, header)
	if err != nil {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err // without the URL, which may hold a token
		}
		return fmt.Errorf("no browser to attach to at %s: %s", endpoint.Host, printable(err.Error()))
	}
	s.conn = cdp.NewConn(transport)
	s.provider = newRemote(s.conn)
	return nil
}

func dial(ctx context.Context, client *http.Client, endpoint *url.URL, header http.Header) (cdp.Transport, error) {
	if !isWebSocket(endpoint) {
		var err error
		if endpoint, err = discover(ctx, client, endpoint, header); err != nil {
			return nil, err
		}
	}
	return cdp.Dial(ctx, endpoint.String(), header, client)
}

// discover asks a browser's HTTP endpoint for its WebSocket.
func discover(ctx context.Context, client *http.Client, endpoint *url.URL, header http.Header) (*url.URL, error) {
	about := endpoint
	if !strings.HasSuffix(strings.TrimSuffix(endpoint.Path, "/"), "/json/version") {
		about = endpoint.JoinPath("json/version")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, about.String(), nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header.Clone()
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("/json/version answered %s", response.Status)
	}
	var version struct {
		Socket string `json:"webSocketDebuggerUrl"`
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&version)
	socket, err := url.Parse(version.Socket)
	if err != nil || !isWebSocket(socket) {
		return nil, errors.New("/json/version names no WebSocket")
	}
	// Behind a tunnel or a container's port, a browser does not know the address it is reached by.
	socket.Scheme, socket.User, socket.Host = strings.Replace(endpoint.Scheme, "http", "ws", 1), endpoint.User, endpoint.Host
	if socket.RawQuery == "" {
		socket.RawQuery = endpoint.RawQuery
	}
	return socket, nil
}

func isLoopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
