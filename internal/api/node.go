package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

const (
	minOpenToken = 16
	// lastReplies is how long requests get to finish, once the runs have.
	lastReplies = time.Second
)

// NodeConfig is all that `bridle serve` and `bridle worker` are told.
type NodeConfig struct {
	Listen            string
	CertFile, KeyFile string
	// Database is a postgres:// URL, or empty for SQLite.
	Database string
	Pool     bridle.PoolSize
	Service  service.Config
	Door     Door
	// Console is given the whole API, and serves the paths that are no route's. A worker has none.
	Console func(api http.Handler) http.Handler
	// FirstToken, if set, becomes that of the first admin key.
	FirstToken string
	// DrainTime is how long the runs under way get to finish when the node stops.
	DrainTime time.Duration
}

// Node is a running server or worker: its database, pool, service and listener.
type Node struct {
	*Server
	// URL is where it listens. NewToken is the first admin key's, if this start made it.
	URL, NewToken string

	http   *http.Server
	failed chan error
	// undo holds what Close does, last first.
	undo []func() error
}

// StartNode returns once the node answers. ctx bounds only the start.
func StartNode(ctx context.Context, cfg NodeConfig) (_ *Node, err error) {
	n := &Node{failed: make(chan error, 1)}
	defer func() {
		if err != nil {
			err = errors.Join(err, n.Close())
		}
	}()
	cfg.Service.Log = cmp.Or(cfg.Service.Log, slog.New(slog.DiscardHandler))
	cfg.Service.PublicURL = strings.TrimRight(cfg.Service.PublicURL, "/")
	listener, err := n.listen(&cfg)
	if err == nil {
		err = n.assemble(ctx, cfg)
	}
	if err != nil {
		return nil, err
	}
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	n.http.Handler, n.http.BaseContext = n.Server, func(net.Listener) context.Context { return requests }
	go func() { n.failed <- n.http.Serve(listener) }()
	n.undo = append(n.undo, func() error {
		defer endRequests()
		// Streams and long polls would never end. Their clients come back, to another node.
		defer time.AfterFunc(lastReplies, endRequests).Stop()
		ctx, cancel := context.WithTimeout(context.Background(), 3*lastReplies)
		defer cancel()
		_ = n.http.Shutdown(ctx) // Close sees to those that are late
		return n.http.Close()
	})
	return n, nil
}

// listen comes first, since the service registers the address.
func (n *Node) listen(cfg *NodeConfig) (net.Listener, error) {
	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address, as in --listen 127.0.0.1:0", err)
	}
	n.undo = append(n.undo, func() error { _ = listener.Close(); return nil }) // the server may have closed it
	n.http = &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: bodyTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(cfg.Service.Log.Handler(), slog.LevelDebug),
	}
	address, scheme := listener.Addr().(*net.TCPAddr), "http://"
	if cfg.CertFile+cfg.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.CertFile, cfg.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("TLS needs both --tls-cert and --tls-key, as PEM: %w", err)
		}
		listener, scheme = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}), "https://"
	}
	if !address.IP.IsLoopback() {
		if cfg.FirstToken != "" && len(cfg.FirstToken) < minOpenToken {
			return nil, fmt.Errorf("BRIDLE_TOKEN is too short for a server that other machines can reach; give it %d characters or more", minOpenToken)
		}
		if cfg.CertFile == "" && !strings.HasPrefix(cfg.Service.PublicURL, "https:") {
			cfg.Service.Log.Warn("other machines can reach this node without TLS, so tokens travel in the clear; see --tls-cert")
		}
	}
	at := func(ip net.IP) string { return scheme + net.JoinHostPort(ip.String(), strconv.Itoa(address.Port)) }
	own := at(address.IP)
	if n.URL = own; address.IP.IsUnspecified() {
		n.URL, own = at(net.IPv4(127, 0, 0, 1)), at(outwardAddress())
	}
	cfg.Service.Address = cmp.Or(cfg.Service.Address, own)
	return listener, nil
}

// outwardAddress is the machine's first, which in a container is its only one.
func outwardAddress() net.IP {
	addresses, _ := net.InterfaceAddrs() // with none, there is loopback
	for _, address := range addresses {
		if network, is := address.(*net.IPNet); is && network.IP.IsGlobalUnicast() {
			return network.IP
		}
	}
	return net.IPv4(127, 0, 0, 1)
}

func (n *Node) assemble(ctx context.Context, cfg NodeConfig) error {
	public, err := parsePublicURL(cfg.Service.PublicURL)
	if err != nil {
		return err
	}
	run := &cfg.Service.Run
	if run.Home, err = bridle.HomeDir(run.Home); err != nil {
		return err
	}
	db, err := store.Open(ctx, cfg.Database, run.Home)
	if err != nil {
		return err
	}
	n.undo = append(n.undo, db.Close)
	if !run.Sandbox.IsRemote() && cfg.Service.Slots >= 0 {
		pool, err := bridle.NewElasticPool(cfg.Pool, *run)
		if err != nil {
			return err
		}
		run.Pool, n.undo = pool, append(n.undo, func() error { pool.Close(); return nil })
	}
	if cfg.Console != nil {
		cfg.Service.PublicURL = cmp.Or(cfg.Service.PublicURL, n.URL)
	}
	svc, err := service.Start(ctx, db, cfg.Service)
	if err != nil {
		return err
	}
	n.Server = newServer(db, svc, cfg, public)
	n.undo = append(n.undo, svc.Close, n.close)
	// Last, so that no failure can come between a new token and its being shown.
	var replaced bool
	if cfg.Console != nil || cfg.FirstToken != "" {
		n.NewToken, replaced, err = db.SetFirstKey(ctx, cfg.FirstToken)
	}
	if replaced && err == nil {
		n.Log.Warn("$BRIDLE_TOKEN is now the first admin's token, and the one before no longer works")
	}
	return err
}

// Serve lets the node work until ctx ends. It then drains, answering all the while, and closes.
func (n *Node) Serve(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-n.failed:
	}
	n.Log.Info("draining; another signal stops at once", "for_up_to", n.config.DrainTime)
	ctx, cancel := context.WithTimeout(context.Background(), n.config.DrainTime)
	defer cancel()
	n.Service.Drain(ctx)
	return errors.Join(err, n.Close())
}

// Close stops the node without waiting for its runs.
func (n *Node) Close() (err error) {
	for _, undo := range slices.Backward(n.undo) {
		err = errors.Join(err, undo())
	}
	n.undo = nil
	return err
}
