package api

import (
	"context"
	"flag"
	"fmt"
	"image/png"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	"github.com/bridle-agent/bridle/internal/testbed"
)

// These tests have other people's clients, as they are published, drive a sandbox.

var pythonClients = flag.Bool("clients", false, "also run the Python clients; `make test-clients` installs them")

func runClient(t *testing.T, env []string, command ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}, env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// installed returns a program of one of the environments of `make test-clients`.
func installed(t *testing.T, environment, program string) string {
	if !*pythonClients {
		t.Skip("run `make test-clients`")
	}
	return must(filepath.Abs(filepath.Join("../../.tools/clients", environment, "bin", program)))(t)
}

func TestClientPlaywright(t *testing.T) {
	t.Parallel()
	folder := testbed.Folder(t, "clients/playwright")
	d := newDesk(t)
	runClient(t, nil, "node", "testdata/clients/playwright.mjs", folder, d.sandbox("").field("cdp_url"), d.form)
	d.wantWrite("/notes from Playwright 你好")
	d.wantWrite("/notes rerouted")
}

func TestClientNoVNC(t *testing.T) {
	t.Parallel()
	mux := http.NewServeMux()
	mux.Handle("/novnc/", http.FileServer(http.Dir(testbed.Folder(t, "clients"))))
	mux.Handle("/", http.FileServer(http.Dir("testdata/clients")))
	home := httptest.NewServer(mux)
	defer home.Close()
	d := newDesk(t)

	// noVNC runs in a second browser, to which each of its messages is a write.
	viewer := must(bridle.Open(t.Context(), home.URL+"/novnc.html#"+url.QueryEscape(d.sandbox("").field("vnc_url")), bridle.Config{
		Home: t.TempDir(), Limits: bridle.Limits{Writes: 1000},
		Policy: bridle.Policy{Allow: []string{home.Listener.Addr().String(), strings.TrimPrefix(d.URL, "http://")}, Writes: bridle.WritesAllow},
	}))(t)
	defer viewer.Close()
	do := func(action string, params map[string]any) { must(viewer.Do(t.Context(), action, params))(t) }
	do("wait", map[string]any{"text": "The screen is green", "seconds": 60})
	do("click_at", map[string]any{"x": 50, "y": 40})
	do("press", map[string]any{"keys": "v n c"})
	do("click_at", map[string]any{"x": 50, "y": 140})
	d.wantWrite("/notes vnc")
	do("wait", map[string]any{"text": "The screen is white", "seconds": 60})
}

func TestClientVNCDoTool(t *testing.T) {
	t.Parallel()
	program := installed(t, "agentrun", "vncdo")
	d := newDesk(t)
	socket := d.dial("", d.sandbox("").field("vnc_url"))
	bridge := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer bridge.Close()
	go func() {
		if conn, err := bridge.Accept(); err == nil {
			defer conn.Close()
			stream := websocket.NetConn(socket.ctx, socket.Conn, websocket.MessageBinary)
			go io.Copy(conn, stream)     //nolint:errcheck // The client reports a broken bridge.
			_, _ = io.Copy(stream, conn) // likewise
		}
	}()
	shot := filepath.Join(t.TempDir(), "screen.png")
	runClient(t, nil, program, "-s", strings.Replace(bridge.Addr().String(), ":", "::", 1),
		"capture", shot, "move", "50", "40", "click", "1", "type", "Typed", "move", "50", "140", "click", "1")
	d.wantWrite("/notes Typed")
	file := must(os.Open(shot))(t)
	defer file.Close()
	if r, g, b, _ := must(png.Decode(file))(t).At(600, 400).RGBA(); g < 0x7000 || r+b > 0x1000 {
		t.Errorf("the page is green, and the client sees %x %x %x", r, g, b)
	}
}

func TestClientAgentRunSDK(t *testing.T) {
	t.Parallel()
	python := installed(t, "agentrun", "python")
	d := newTLSDesk(t) // the SDK calls its control endpoint by HTTPS only
	runClient(t, []string{
		"AGENTRUN_DATA_ENDPOINT=" + d.URL, "AGENTRUN_CONTROL_ENDPOINT=" + d.URL, "AGENTRUN_SECURITY_TOKEN=" + d.key("acme", Operator),
		"AGENTRUN_ACCESS_KEY_ID=bridle", "AGENTRUN_ACCESS_KEY_SECRET=bridle", "AGENTRUN_ACCOUNT_ID=bridle",
		"SSL_CERT_FILE=" + d.config.CertFile, "NODE_EXTRA_CA_CERTS=" + d.config.CertFile, "LITELLM_LOCAL_MODEL_COST_MAP=True",
	}, python, "testdata/clients/agentrun_client.py", d.form)
	d.wantWrite("/notes from AgentRun")
}

func TestClientBrowserUse(t *testing.T) {
	t.Parallel()
	python := installed(t, "browser-use", "python")
	d := newDesk(t)
	model := modeltest.New(t, func(turn modeltest.Turn) string {
		actions := `{"done": {"text": "Kept.", "success": true}}`
		if ids := regexp.MustCompile(`(?s)\[(\d+)\]<input.*?\[(\d+)\]<button`).FindStringSubmatch(turn.Prompt); ids != nil {
			actions = fmt.Sprintf(`{"input": {"index": %s, "text": "from browser-use"}}, {"click": {"index": %s}}`, ids[1], ids[2])
		}
		return `{"evaluation_previous_goal": "", "memory": "", "next_goal": "", "action": [` + actions + `]}`
	})
	runClient(t, []string{"OPENAI_BASE_URL=" + model.URL, "OPENAI_API_KEY=unchecked", "ANONYMIZED_TELEMETRY=false", "BROWSER_USE_VERSION_CHECK=false"},
		python, "testdata/clients/browser_use_client.py", d.call(firstToken, "POST /v1/sandboxes", "{}").field("cdp_url"), d.form)
	d.wantWrite("/notes from browser-use")
}
