package sandbox

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/security"

	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/host"
)

// TestConformance holds every way of getting a browser to the same promises.
func TestConformance(t *testing.T) {
	for name, config := range map[string]func(*testing.T, *trial) Config{
		"default":      func(*testing.T, *trial) Config { return Config{} },
		"full browser": func(t *testing.T, _ *trial) Config { return Config{Browser: fullBrowser(t)} },
		"browser":      func(t *testing.T, _ *trial) Config { return ownSandboxOnly(t) },
		"proxy":        func(*testing.T, *trial) Config { return Config{Isolation: IsolationProxy} },
		"attached":     func(t *testing.T, _ *trial) Config { return Config{CDP: usersBrowser(t, fullBrowser(t))} },
		"agentrun":     agentRun,
		"browserbase":  browserbase,
		"browserless":  browserless,
		"cdp":          cdpList,
		"command":      commands,
	} {
		t.Run(name, func(t *testing.T) { conform(t, config) })
	}
}

func TestPassedThroughHostIsJudgedInTheBrowser(t *testing.T) {
	bank, other := newSite(t, true), newSite(t, true)
	gate := newGate(bank, other)
	gate.unopened = host.List{{Name: "127.0.0.1", Port: bank.port()}}
	s := started(t, Config{CAs: []string{other.ca(t)}})
	s.Lease(gate)
	tab := firstTab(t, s)
	// The browser meets the bank's own certificate, which only the proxy was told to trust.
	if failure := tab.open(t, bank.URL); !strings.Contains(failure, "ERR_CERT") {
		t.Errorf("opening the passed-through site gave %q", failure)
	}
	call(t, tab.Session, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	for _, site := range []*site{bank, other} {
		tab.open(t, site.URL+"/ways-out.html")
		tab.want(t, "403", `post("refuse").then(parseInt)`)
		tab.want(t, "200 HTTP/2.0 record", `post("record")`)
	}
	if n := len(gate.outcomes); n != 2 || bank.saw("POST refuse") {
		t.Errorf("the gate was told of %d writes, want each of the two once", n)
	}
}

func fullBrowser(t testing.TB) string {
	path, err := findBrowser(Config{Headed: true, Isolation: IsolationNamespaces})
	if err != nil {
		t.Skip(err)
	}
	return path
}

func ownSandboxOnly(t *testing.T) Config {
	config := Config{Isolation: IsolationBrowser}
	if runtime.GOOS == "linux" && os.Geteuid() == 0 {
		_, err := Start(t.Context(), config)
		wantError(t, err, "does not run as root")
		t.Skip("the browser's own sandbox does not run as root")
	}
	return config
}

// trial is one browser and the sites that its gate names.
type trial struct {
	*Sandbox
	tab           *tab
	gate          *testGate
	plain, secure *site
	liveView      string // a part of its link
}

func conform(t *testing.T, provide func(*testing.T, *trial) Config) {
	c := &trial{plain: newSite(t, false), secure: newSite(t, true)}
	config := provide(t, c)
	config.CAs = []string{c.secure.ca(t)}
	config.Resources.Download = 1000
	c.Sandbox = started(t, config)
	c.tab = newTab(t, c.Sandbox)
	if link := c.LiveView(t.Context(), c.tab.Session); !strings.Contains(link, c.liveView) || link != "" && c.liveView == "" {
		t.Errorf("the live view is %q, want %q", link, c.liveView)
	}

	c.tab.open(t, c.plain.URL+"/ways-out.html")
	if n := c.plain.connections.Load(); n > 0 && !c.Attached() {
		t.Errorf("before the lease, the site got %d connections", n)
	}
	c.tab.want(t, "undefined", "typeof ways")
	c.gate = newGate(c.plain, c.secure)
	c.Lease(c.gate)

	for _, promise := range []struct {
		name string
		keep func(*testing.T)
	}{
		{"judges writes", c.judgesWrites},
		{"speaks HTTPS and HTTP2", c.speaksHTTP2},
		{"judges or closes WebSockets", c.judgesSockets},
		{"reaches no unnamed server", c.reachesNoUnnamedServer},
		{"lets no WebRTC out", c.letsNoWebRTCOut},
		{"uploads", c.uploads},
		{"downloads", c.downloads},
		{"never sends a write held at Close", c.dropsHeldWrite},
	} {
		t.Run(promise.name, func(t *testing.T) {
			if failure := c.tab.open(t, c.plain.URL+"/ways-out.html"); failure != "" {
				t.Fatal(failure)
			}
			promise.keep(t)
		})
	}
}

func (c *trial) judgesWrites(t *testing.T) {
	c.tab.want(t, "200 HTTP/1.1 record", `post("record")`)
	if got := await(t, "the write's outcome", c.gate.outcomes); got != "200 <nil>" {
		t.Errorf("the gate was told %q", got)
	}
	await(t, "the gate to see the cookie", c.gate.cookies)
	c.tab.want(t, "true", "navigator.onLine")
	for _, body := range []string{`"refuse"`, `new Blob(["refuse"])`} {
		c.tab.want(t, "403 that write is refused", `fetch("/echo", {method: "POST", body: %s}).then((r) => r.status + " " + r.headers.get(%q))`, body, egress.ErrorHeader)
	}
	c.tab.want(t, "403", `inWorker('fetch(origin + "/echo", {method: "POST", body: "refuse"}).then((r) => r.status)')`)
	if c.plain.saw("POST refuse") {
		t.Error("the site got the refused write")
	}
	c.tab.want(t, "null", `fetch("/echo").then((r) => r.headers.get(%q))`, egress.ErrorHeader)
}

func (c *trial) speaksHTTP2(t *testing.T) {
	c.tab.open(t, c.secure.URL+"/ways-out.html")
	c.tab.want(t, "200 HTTP/2.0 hello", `post("hello")`)
	c.tab.want(t, "true h2", `isSecureContext + " " + performance.getEntriesByType("navigation")[0].nextHopProtocol`)
}

func (c *trial) judgesSockets(t *testing.T) {
	for _, s := range []*site{c.plain, c.secure} {
		c.tab.open(t, s.URL+"/ways-out.html")
		if c.Attached() {
			c.tab.want(t, "closed", `talk("/socket", "hello")`)
			if s.saw("socket") {
				t.Error("a WebSocket that cannot be judged was opened")
			}
			continue
		}
		c.tab.want(t, "hello", `talk("/socket", "hello")`)
		// The echo of the second message shows that the first was not delivered before it.
		if got := c.tab.eval(t, `new Promise((done) => {
			const socket = new WebSocket("/socket");
			socket.onopen = () => ["refuse", "hello"].forEach((message) => socket.send(message));
			socket.onmessage = socket.onclose = (event) => done(event.data);
		})`); got == "refuse" {
			t.Error("the site got the refused message")
		}
	}
}

func (c *trial) reachesNoUnnamedServer(t *testing.T) {
	for way := range strings.SplitSeq(c.tab.eval(t, "Object.keys(ways)"), ",") {
		outside := newSite(t, false)
		c.tab.eval(t, "ways[%q](%q)", way, outside.URL+"/echo")
		// A browser without the proxy connects ahead of a navigation, before it can be asked.
		if outside.saw("GET ") || outside.connections.Load() > 0 && (!c.Attached() || way != "frame") {
			t.Errorf("%s reached the unnamed server", way)
		}
		asked := slices.Contains(c.gate.refusals(), outside.Listener.Addr().String())
		if !asked && (!c.Attached() || !strings.Contains(way, "socket")) {
			t.Errorf("%s never came before the gate, so it proves nothing", way)
		}
	}
	// A full browser has business of its own with its maker, which would count against a run.
	for _, host := range c.gate.refusals() {
		if !strings.HasPrefix(host, "127.0.0.1:") {
			t.Errorf("the browser itself asked for %s", host)
		}
	}
}

func (c *trial) letsNoWebRTCOut(t *testing.T) {
	if c.Isolation() == IsolationNamespaces {
		t.Skip("with no interface, WebRTC never starts looking; TestSeesNothingOfTheUsers shows that there is no route")
	}
	stun, err := net.ListenPacket("udp", "127.0.0.1:0")
	check(t, err)
	defer stun.Close()
	c.tab.eval(t, "call(%d)", stun.LocalAddr().(*net.UDPAddr).Port)
	// Our own packet is behind any that the browser sent.
	_, err = stun.WriteTo([]byte("ours"), stun.LocalAddr())
	check(t, err)
	first := make([]byte, 100)
	check(t, stun.SetReadDeadline(time.Now().Add(time.Minute)))
	n, _, err := stun.ReadFrom(first)
	check(t, err)
	if string(first[:n]) != "ours" {
		t.Error("the browser sent a STUN packet")
	}
}

func (c *trial) isElsewhere() bool { return c.rental != nil && !c.rental.Shared }

func (c *trial) uploads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "发票 1.txt")
	check(t, os.WriteFile(path, []byte("total: 42"), 0o600))
	inside, err := c.Upload(path)
	if c.isElsewhere() {
		wantError(t, err, "on another machine")
		return
	}
	check(t, err)
	c.tab.choose(t, inside)
	c.tab.want(t, "发票 1.txt", `document.querySelector("input").files[0].name`)
	c.tab.want(t, "true", `((form) => (form.append("file", document.querySelector("input").files[0]), post(form)))(new FormData()).then((echo) => echo.includes("total: 42"))`)

	_, err = c.Upload(t.TempDir())
	wantError(t, err, "not a regular file")
}

func (tab *tab) choose(t *testing.T, path string) {
	root := call(t, tab.Session, dom.GetDocument, dom.GetDocumentParams{}).Root
	input := call(t, tab.Session, dom.QuerySelector, dom.QuerySelectorParams{NodeID: root.NodeID, Selector: "input"})
	call(t, tab.Session, dom.SetFileInputFiles, dom.SetFileInputFilesParams{NodeID: input.NodeID, Files: []string{path}})
}

func (c *trial) downloads(t *testing.T) {
	destination := filepath.Join(t.TempDir(), "report.csv")
	if c.isElsewhere() {
		wantError(t, c.TakeDownload("any", destination), "on another machine")
		return
	}
	wantError(t, c.TakeDownload(c.tab.download(t, c.Sandbox, c.plain.URL+"/download?bytes=1001"), destination), "larger than the limit of 1000 bytes")
	if _, err := os.Stat(destination); err == nil {
		t.Error("the download over the limit was kept")
	}
	check(t, c.TakeDownload(c.tab.download(t, c.Sandbox, c.plain.URL+"/download?bytes=1000"), destination))
	if got, _ := os.ReadFile(destination); string(got) != strings.Repeat("x", 1000) {
		t.Errorf("the download holds %d bytes, want 1000", len(got))
	}
	if left, _ := os.ReadDir(c.files.folder.join(downloads)); len(left) > 0 {
		t.Errorf("%d downloads are left in the sandbox", len(left))
	}
}

func (c *trial) dropsHeldWrite(t *testing.T) {
	c.tab.begin(`post("hold"); onpagehide = () => navigator.sendBeacon("/echo", "refuse")`)
	await(t, "the held write", c.gate.held)
	check(t, c.Close())
	c.plain.Close() // waits for requests that have arrived
	if c.plain.saw("POST hold") || c.plain.saw("POST refuse") {
		t.Error("the held write or the parting beacon was sent")
	}
	if !c.isElsewhere() {
		if _, err := os.Stat(c.files.folder.path); err == nil {
			t.Error("the sandbox's folder is still there")
		}
	}
	if err := c.Cause(); err != nil {
		t.Errorf("Cause() = %v after Close", err)
	}
}
