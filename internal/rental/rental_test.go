package rental

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// Package sandbox's conformance test drives a browser from each provider. These are the ways to fail.

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("error = %v, want one with %q and no key", err, words)
	}
}

func connected(context.Context, string, http.Header) error { return nil }

func TestValidate(t *testing.T) {
	t.Setenv("BROWSERBASE_API_KEY", "")
	for want, config := range map[string]Config{
		`unknown sandbox "docker"`:          {Provider: "docker"},
		"--sandbox-url needs --sandbox":     {URLs: []string{"http://a.test"}},
		"agentrun needs --sandbox-template": {Provider: "agentrun"},
		"command needs --sandbox-stop":      {Provider: "command", Start: "true"},
		"cdp takes no --sandbox-template":   {Provider: "cdp", URLs: []string{"http://a.test"}, Template: "x"},
		"variable BROWSERBASE_API_KEY":      {Provider: "browserbase"},
		"takes one --sandbox-url":           {Provider: "browserless", URLs: []string{"ws://a.test", "ws://b.test"}},
		"from 1m to 6h":                     {Provider: "browserless", Lifetime: time.Second},
		"must start with https://":          {Provider: "cdp", URLs: []string{"a.test:9222?token=s3cret"}},
	} {
		wantError(t, config.Validate(), want)
	}
}

func TestSignedEndpoint(t *testing.T) {
	const signed = "https://12-ram.agentrun-data.cn-hangzhou.aliyuncs.com"
	for open, want := range map[string]string{strings.Replace(signed, "-ram", "", 1): signed, signed: signed, "http://a.test": "http://a.test"} {
		if got := signedEndpoint(open); got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

// agentRunWith gives replies in turn, each a status and a body, and notes the calls with their STS token.
func agentRunWith(t *testing.T, onCall func(), replies ...string) (Config, func() string) {
	var mu sync.Mutex
	var calls []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		onCall()
		reply := replies[min(len(calls), len(replies)-1)]
		calls = append(calls, r.Method+" "+r.URL.Path+" "+r.Header.Get("X-Acs-Security-Token"))
		var status int
		_, _ = fmt.Sscan(reply, &status)
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		fmt.Fprint(w, reply[3:])
	}))
	t.Cleanup(server.Close)
	t.Setenv("AGENTRUN_ACCESS_KEY_SECRET", "s3cret")
	t.Setenv("AGENTRUN_SECURITY_TOKEN", "old")
	return Config{Provider: "agentrun", Template: "t", URLs: []string{server.URL}}, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(calls, ", ")
	}
}

const (
	created = `200 {"code":"SUCCESS","data":{"sandboxId":"1"}}`
	healthy = `200 {"status":"ok"}`
)

func TestServiceRefuses(t *testing.T) {
	for want, reply := range map[string]string{
		`403 Forbidden: "token expired" (request "r1")`: `403 {"code":"ERR_FORBIDDEN","message":"token expired","requestId":"r1"}`,
		`"ERR_QUOTA": "full"`:                           `200 {"code":"ERR_QUOTA","message":"full"}`,
		"429 Too Many Requests":                         "429",
		"does not answer as that service does":          "200 <html>",
		"names no sandbox":                              "200 {}",
	} {
		config, _ := agentRunWith(t, func() {}, reply)
		_, err := Rent(t.Context(), config, http.DefaultClient, connected)
		wantError(t, err, want)
	}
}

func TestBusyServiceAndRenewedToken(t *testing.T) {
	config, calls := agentRunWith(t, func() {}, "429", created, healthy, "404")
	r, err := Rent(t.Context(), config, http.DefaultClient, connected)
	t.Setenv("AGENTRUN_SECURITY_TOKEN", "new")
	if err = errors.Join(err, r.Release()); err != nil || calls() != "POST /sandboxes old, POST /sandboxes old, GET /sandboxes/1/health old, DELETE /sandboxes/1 new" {
		t.Error(err, calls())
	}
}

func TestSandboxIsDeletedWhenTheRunNeverGetsIt(t *testing.T) {
	config, _ := agentRunWith(t, func() {}, created, healthy, "403")
	_, err := Rent(t.Context(), config, http.DefaultClient, func(context.Context, string, http.Header) error { return errors.New("no socket") })
	wantError(t, err, "no socket\nthe sandbox from agentrun may still be running")

	ctx, cancel := context.WithCancel(t.Context())
	config, calls := agentRunWith(t, cancel, created)
	if _, err := Rent(ctx, config, http.DefaultClient, connected); err == nil || calls() != "POST /sandboxes old, DELETE /sandboxes/1 old" {
		t.Error(err, calls())
	}
}

func TestCommandsThatFail(t *testing.T) {
	for want, start := range map[string]string{
		`start command failed: exit status 3: "no image"`: "echo no image >&2; exit 3",
		"must print the browser's CDP URL":                "echo 9222",
	} {
		_, err := Rent(t.Context(), Config{Provider: "command", Start: start, Stop: "echo stopped >&2; false"}, http.DefaultClient, connected)
		wantError(t, err, want)
		wantError(t, err, `stop command failed: exit status 1: "stopped"`)
	}
}

func TestStopCommandRunsWhenBridleIsKilled(t *testing.T) {
	if fifo := os.Getenv("STOPPED"); fifo != "" {
		_, _ = Rent(t.Context(), Config{Provider: "command", Start: "kill -9 $PPID", Stop: `echo stopped > "$STOPPED"`}, http.DefaultClient, connected)
		return
	}
	fifo := t.TempDir() + "/stopped"
	if err := exec.Command("mkfifo", fifo).Run(); err != nil {
		t.Skip(err)
	}
	bridle := exec.Command(os.Args[0], "-test.run", t.Name())
	bridle.Env = append(os.Environ(), "STOPPED="+fifo)
	wantError(t, bridle.Run(), "killed")
	said, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer said.Close()
	if text, _ := io.ReadAll(said); string(text) != "stopped\n" {
		t.Errorf("%q", text)
	}
}
