package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/coder/websocket"
	"go.uber.org/goleak"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/host"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("error = %v, want one with %q", err, word)
		}
	}
}

func call[P, R any](t testing.TB, s *cdp.Session, command protocol.Command[P, R], params P) R {
	t.Helper()
	result, err := cdp.Call(t.Context(), s, command, params)
	check(t, err)
	return result
}

// await returns the next value, or fails the test if none ever comes.
func await[T any](t testing.TB, what string, c <-chan T) T {
	t.Helper()
	select {
	case value := <-c:
		return value
	case <-time.After(time.Minute):
		t.Fatalf("still waiting for %s", what)
		panic("unreachable")
	}
}

func started(t testing.TB, config Config) *Sandbox {
	t.Helper()
	s, err := Start(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// shortTemp becomes TMPDIR. t.TempDir is too long for the path of a browser's socket.
func shortTemp(t testing.TB) string {
	dir, err := os.MkdirTemp("", "sb") //nolint:usetesting // see above
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	t.Setenv("TMPDIR", dir)
	return dir
}

// usersBrowser starts a browser as its user would, and returns its WebSocket URL.
func usersBrowser(t testing.TB, name string) string {
	t.Helper()
	executable, err := findBrowser(Config{Browser: name}.withDefaults())
	check(t, err)
	cmd := exec.Command(executable, "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-port=0", "--user-data-dir="+t.TempDir(),
		"--ignore-certificate-errors", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost", "about:blank")
	stderr, err := cmd.StderrPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewScanner(stderr)
	for lines.Scan() {
		if socket, ok := strings.CutPrefix(lines.Text(), "DevTools listening on "); ok {
			t.Cleanup(func() {
				_ = cmd.Process.Kill()
				for lines.Scan() { // ends when its children have
				}
				_ = cmd.Wait()
			})
			return socket
		}
	}
	t.Fatalf("the browser ended: %v", cmd.Wait())
	return ""
}

// site is a server that counts its connections and records its requests.
type site struct {
	*httptest.Server
	connections atomic.Int32

	mu   sync.Mutex
	seen []string
}

func newSite(t testing.TB, secure bool) *site {
	s := &site{}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir("testdata")))
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.record(r.Method + " " + string(body))
		w.Header().Set("Set-Cookie", "visited=yes")
		w.Header().Set(egress.ErrorHeader, "forged")
		fmt.Fprintf(w, "%s %s", r.Proto, body)
	})
	mux.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	})
	mux.HandleFunc("/download", func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.FormValue("bytes"))
		w.Header().Set("Content-Disposition", "attachment; filename=report.csv")
		_, _ = w.Write(bytes.Repeat([]byte("x"), n))
	})
	mux.HandleFunc("/socket", func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the browser may be gone
		s.record("socket")
		for {
			kind, message, err := conn.Read(r.Context())
			if err != nil || conn.Write(r.Context(), kind, message) != nil {
				return
			}
		}
	})
	s.Server = httptest.NewUnstartedServer(mux)
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	if s.EnableHTTP2 = secure; secure {
		s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func (s *site) record(request string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, request)
}

func (s *site) saw(request string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.seen, request)
}

func (s *site) port() int { return s.Listener.Addr().(*net.TCPAddr).Port }

func (s *site) ca(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))
	return path
}

// testGate opens the ports of named sites. It refuses a body that says
// "refuse", and holds one that says "hold" until the browser gives up.
// One that says "approved" is held, and then let go.
type testGate struct {
	named    []*site
	unopened host.List
	held     chan struct{}
	outcomes chan string
	cookies  chan struct{}

	mu      sync.Mutex
	refused []string
}

func newGate(named ...*site) *testGate {
	return &testGate{named: named, held: make(chan struct{}, 1), cookies: make(chan struct{}, 1), outcomes: make(chan string, 100)}
}

func (g *testGate) Host(_ context.Context, name string, port int) (bool, error) {
	if (name == "127.0.0.1" || name == "localhost") && slices.ContainsFunc(g.named, func(s *site) bool { return s.port() == port }) {
		return g.unopened.Matches(name, port), nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refused = append(g.refused, net.JoinHostPort(name, strconv.Itoa(port)))
	return false, errors.New("that host is not named")
}

func (g *testGate) PassThrough() host.List { return g.unopened }

func (g *testGate) refusals() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.refused)
}

func (g *testGate) Address(context.Context, string, netip.AddrPort) error { return nil }

func (g *testGate) Decide(ctx context.Context, r *egress.Request) (func(int, error), error) {
	switch body := string(r.Body); {
	case strings.Contains(body, "refuse"):
		return nil, errors.New("that write is refused")
	case strings.Contains(body, "approved"):
		egress.Hold(ctx)
		fallthrough
	case body == "record":
		return func(status int, err error) { g.outcomes <- fmt.Sprint(status, " ", err) }, nil
	case body == "hold":
		egress.Hold(ctx)
		g.held <- struct{}{}
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return nil, nil
}

func (g *testGate) SawResponse(_ *egress.Request, header http.Header) {
	if header.Get("Set-Cookie") == "visited=yes" {
		select {
		case g.cookies <- struct{}{}:
		default:
		}
	}
}

// tab drives a page as the page room does: every target is guarded before it runs.
type tab struct {
	*cdp.Session
	id target.ID
}

func newTab(t testing.TB, s *Sandbox) *tab {
	t.Helper()
	created := call(t, s.Conn().Browser(), target.CreateTarget, target.CreateTargetParams{URL: "about:blank", BrowserContextID: s.Context()})
	return attachTab(t, s, created.TargetID)
}

func pages(t testing.TB, conn *cdp.Conn) []*target.Info {
	t.Helper()
	all := call(t, conn.Browser(), target.GetTargets, target.GetTargetsParams{}).TargetInfos
	return slices.DeleteFunc(all, func(info *target.Info) bool { return info.Type != "page" })
}

func firstTab(t testing.TB, s *Sandbox) *tab {
	t.Helper()
	open := pages(t, s.Conn())
	if len(open) != 1 || open[0].URL != "about:blank" {
		t.Fatalf("the browser has %d tabs, want about:blank alone", len(open))
	}
	return attachTab(t, s, open[0].TargetID)
}

func attachTab(t testing.TB, s *Sandbox, id target.ID) *tab {
	t.Helper()
	attached := call(t, s.Conn().Browser(), target.AttachToTarget, target.AttachToTargetParams{TargetID: id, Flatten: new(true)})
	tab := &tab{Session: s.Conn().Session(attached.SessionID), id: id}
	var adopt func(*cdp.Session)
	adopt = func(session *cdp.Session) {
		if s.Guard(session) != nil {
			return
		}
		cdp.On(session, target.AttachedToTarget, func(e *target.EventAttachedToTarget) { adopt(s.Conn().Session(e.SessionID)) })
		cdp.Send(session, target.SetAutoAttach, target.SetAutoAttachParams{AutoAttach: true, WaitForDebuggerOnStart: true, Flatten: new(true)})
		cdp.Send(session, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	}
	adopt(tab.Session)
	call(t, tab.Session, page.Enable, page.EnableParams{})
	return tab
}

// open returns the browser's name for the error, if the page does not load.
func (tab *tab) open(t testing.TB, url string) string {
	t.Helper()
	failure := call(t, tab.Session, page.Navigate, page.NavigateParams{URL: url}).ErrorText
	if failure == "" {
		tab.eval(t, `document.readyState === "complete" || new Promise((loaded) => addEventListener("load", loaded))`)
	}
	return failure
}

// eval returns what a script resolves to, as text.
func (tab *tab) eval(t testing.TB, format string, args ...any) string {
	t.Helper()
	reply := call(t, tab.Session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "Promise.resolve(" + fmt.Sprintf(format, args...) + ").then(String, String)", AwaitPromise: new(true),
	})
	var text string
	if reply.ExceptionDetails != nil || json.Unmarshal(reply.Result.Value, &text) != nil {
		t.Fatalf("%s threw %s", format, reply.Result.Description)
	}
	return text
}

func (tab *tab) want(t testing.TB, want, format string, args ...any) {
	t.Helper()
	if got := tab.eval(t, format, args...); got != want {
		t.Errorf("%s = %q, want %q", fmt.Sprintf(format, args...), got, want)
	}
}

// begin starts a script that may never end.
func (tab *tab) begin(script string) {
	cdp.Send(tab.Session, runtime.Evaluate, runtime.EvaluateParams{Expression: script})
}

// download returns the name that the browser saved url under.
func (tab *tab) download(t testing.TB, s *Sandbox, url string) string {
	t.Helper()
	saved := make(chan string, 1)
	defer cdp.On(s.Conn().Browser(), browser.DownloadProgress, func(e *browser.EventDownloadProgress) {
		if e.State == "completed" {
			saved <- e.GUID
		}
	})()
	allowDownloads(t, s)
	tab.open(t, url)
	return await(t, "the download", saved)
}

func allowDownloads(t testing.TB, s *Sandbox) {
	call(t, s.Conn().Browser(), browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allowAndName", DownloadPath: s.DownloadDir(), EventsEnabled: new(true), BrowserContextID: s.Context()})
}
