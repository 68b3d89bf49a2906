package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"sync"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/host"
)

const profileFolder = "profile"

// local is a browser that we started, behind the proxy.
type local struct {
	config     Config
	executable string
	files      *exchange
	proxy      *egress.Proxy
	unopened   *interception // of the hosts that the proxy passes through
	process    *process
	conn       *cdp.Conn
	watching   sync.WaitGroup
}

func (s *Sandbox) launch(ctx context.Context, config Config) error {
	executable, err := findBrowser(config)
	if err != nil {
		return err
	}
	folder, err := newFolder()
	if err != nil {
		return err
	}
	s.files = &exchange{folder: folder, seenAt: folder.path}
	if config.UserDataDir != "" {
		if err := copyUserData(ctx, folder.join(profileFolder), config.UserDataDir); err != nil {
			return fmt.Errorf("copy the user-data folder: %w", err)
		}
	}
	proxy, err := egress.New(egress.Config{CAs: config.CAs})
	if err != nil {
		return err
	}
	l := &local{config: config, executable: executable, files: s.files, proxy: proxy, unopened: newInterception()}
	l.unopened.admit = admitUnopened
	s.provider = l

	start := l.startPlain
	if config.Isolation == IsolationNamespaces {
		start = l.startInNamespaces
	}
	listener, err := start(ctx)
	if err != nil {
		return err
	}
	proxy.Serve(listener)
	s.conn = l.conn
	return nil
}

// startPlain starts the browser as an ordinary child, with the proxy on the host's loopback.
func (l *local) startPlain(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the proxy's port: %w", err)
	}
	env, err := plainEnv(l.config, l.files.folder)
	if err == nil {
		flags := browserFlags(l.config, l.executable, l.files.folder.join(profileFolder), listener.Addr().String(), l.proxy.SPKI())
		err = l.spawn(l.executable, flags, env)
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

func (l *local) lease(gate egress.Gate) {
	l.unopened.gate.Store(&gate)
	l.proxy.Lease(gate)
}

// guard has nothing to do unless there are hosts whose TLS the proxy leaves unopened.
func (l *local) guard(session *cdp.Session) error {
	if gate := l.unopened.gate.Load(); gate == nil || len(passedThrough(*gate)) == 0 {
		return nil
	}
	return l.unopened.add(session, "https://*")
}

func passedThrough(gate egress.Gate) host.List {
	if lister, ok := gate.(interface{ PassThrough() host.List }); ok {
		return lister.PassThrough()
	}
	return nil
}

// admitUnopened leaves the address to the proxy, which still makes the connection.
func admitUnopened(ctx context.Context, gate egress.Gate, u *url.URL) (judge bool, err error) {
	name, port, err := host.Of(u)
	if err != nil || !passedThrough(gate).Matches(name, port) {
		return false, err
	}
	return gate.Host(ctx, name, port)
}

func (l *local) cause() error {
	if l.conn.Browser().Err() == nil {
		return nil
	}
	return l.process.cause()
}

func (l *local) close() error {
	var err error
	if l.process != nil {
		err = l.process.stop()
		l.conn.Close()
	}
	l.unopened.stop()
	l.proxy.Close()
	if err == nil {
		l.watching.Wait()
	}
	return err
}
