package sandbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/host"
)

//go:embed remote.js
var remoteScript string

// remote is a browser that we attached to. The proxy is out of its reach, so
// every request of our targets is intercepted.
type remote struct {
	conn         *cdp.Conn
	interception *interception
	addresses    sync.Map // host name to []netip.Addr
}

func newRemote(conn *cdp.Conn) *remote {
	r := &remote{conn: conn, interception: newInterception()}
	r.interception.admit, r.interception.leave, r.interception.outlivesUs = r.admit, r.closeTab, true
	go keepAlive(conn.Browser())
	return r
}

func (r *remote) lease(gate egress.Gate) { r.interception.gate.Store(&gate) }

func (r *remote) guard(session *cdp.Session) error {
	if err := r.interception.add(session, "*"); err != nil {
		return err
	}
	// A service worker from before we came would fetch unseen.
	cdp.Send(session, network.SetBypassServiceWorker, network.SetBypassServiceWorkerParams{Bypass: true})
	cdp.Send(session, page.Enable, page.EnableParams{})
	cdp.Send(session, page.SetPrerenderingAllowed, page.SetPrerenderingAllowedParams{IsAllowed: false})
	cdp.Send(session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: remoteScript})
	cdp.Send(session, runtime.Evaluate, runtime.EvaluateParams{Expression: remoteScript})
	return nil
}

// admit puts the host, and every address that it has here, before the gate.
// The browser looks the name up again, and may be told otherwise.
func (r *remote) admit(ctx context.Context, gate egress.Gate, u *url.URL) (judge bool, err error) {
	name, port, err := host.Of(u)
	if err != nil {
		return false, err
	}
	if _, err := gate.Host(ctx, name, port); err != nil {
		return false, err
	}
	addrs, err := r.resolve(ctx, name)
	if err != nil {
		return false, unreachableError{fmt.Errorf("cannot find %s from this machine, so its address cannot be judged", name)}
	}
	for _, addr := range addrs {
		if err := gate.Address(ctx, name, netip.AddrPortFrom(addr.Unmap(), uint16(port))); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (r *remote) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if strings.HasSuffix(name, ".localhost") { // as browsers do
		name = "localhost"
	}
	if known, ok := r.addresses.Load(name); ok {
		return known.([]netip.Addr), nil
	}
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	if err == nil {
		r.addresses.Store(name, addrs)
	}
	return addrs, err
}

// closeTab keeps a tab of ours from running on with nothing to police it.
func (r *remote) closeTab(session *cdp.Session) {
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	about, err := cdp.Call(ctx, session, target.GetTargetInfo, target.GetTargetInfoParams{})
	if err != nil || about.TargetInfo == nil || about.TargetInfo.Type != "page" {
		return
	}
	cdp.Send(r.conn.Browser(), target.CloseTarget, target.CloseTargetParams{TargetID: about.TargetInfo.TargetID})
	select {
	case <-session.Done():
	case <-ctx.Done():
	}
}

func (r *remote) cause() error {
	if r.interception.ctx.Err() != nil || r.conn.Browser().Err() == nil {
		return nil
	}
	return errors.New("the attached browser closed the connection")
}

// close settles the paused requests first: the browser would let them all go on when we detach.
func (r *remote) close() error {
	r.interception.stop()
	r.conn.Close()
	return nil
}
