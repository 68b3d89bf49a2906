package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

const (
	note = "Chase the forwarder"
	// points is about how many a whole run passes: its start, and both ends of each call to the model or the site.
	points = 25
	// hung is far below the run's own time limit, so that only Bridle's handling of the fault can end it in time.
	hung = 3 * time.Minute
)

// A trial is one run on the portal, which adds a note to an order.
type trial struct {
	*testing.T
	random     *rand.Rand
	home, temp string
	flags      []string
	portal     *demo.Portal
	cmd        *exec.Cmd
	started    chan struct{}

	passPoint func()
	struck    atomic.Bool
	killed    atomic.Bool
	spoilt    atomic.Int32 // model calls that spoil is yet to answer
	spoil     func(*rand.Rand, http.ResponseWriter, *http.Request)
}

func newTrial(t *testing.T, seed, try uint64) *trial {
	return &trial{
		T: t, random: rand.New(rand.NewPCG(seed, try)), home: t.TempDir(), temp: t.TempDir(),
		portal: demo.New(demo.Options{}), started: make(chan struct{}),
	}
}

// decide has no memory, so that after a fault it would send the note again if it could.
func decide(turn modeltest.Turn) string {
	for _, step := range []pb.Step{
		{pb.Done("Saved.", `(?m)^(- )?`+note)},
		{pb.Fill("Username", demo.Username), pb.Fill("Password", "{{PASSWORD}}"), pb.Click("button", "Sign in")},
		{pb.Click("button", "Got it")},
		{pb.Fill("New note", note), pb.Click("button", "Save note")},
		{pb.InRow(demo.BlockedOrder, pb.Click("link", "Details"))},
	} {
		if _, err := step[0](turn); err == nil {
			return pb.Play(step)(turn)
		}
	}
	_, start, _ := strings.Cut(turn.Prompt, "Start at ")
	return pb.Play(pb.Step{pb.Do(pb.Action{"action": "navigate", "url": strings.Fields(start)[0]})})(turn)
}

func (t *trial) serve(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/static/") {
			t.passPoint()
			defer t.passPoint() // before the reply is flushed
		}
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir = t.temp
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "BRIDLE_BROWSER=" + os.Getenv("BRIDLE_BROWSER"), "BRIDLE_HOME=" + t.home, "TMPDIR=" + t.temp}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // to show where it hangs
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// aim has strike happen at a seeded point: half the time at once, and else a little later, in the midst of whatever follows.
func (t *trial) aim(strike func()) (disarm func()) {
	point, delay := t.random.Int32N(points), time.Duration(t.random.IntN(2)*t.random.IntN(100))*time.Millisecond
	if point == 0 {
		delay = time.Duration(t.random.IntN(300)) * time.Millisecond
	}
	t.Logf("at point %d and %s", point, delay)
	var passed atomic.Int32
	var striking sync.WaitGroup
	t.passPoint = func() {
		<-t.started
		switch {
		case passed.Add(1)-1 != point:
		case delay == 0:
			strike()
		default:
			striking.Add(1)
			time.AfterFunc(delay, func() { defer striking.Done(); strike() })
		}
	}
	return striking.Wait
}

func (t *trial) kill() {
	t.killed.Store(true)
	t.struck.Store(t.cmd.Process.Kill() == nil)
}

// run reports whether the fault struck, which it cannot after the end or before there is a browser.
func (t *trial) run(f fault) (struck bool) {
	disarm := t.aim(f.ready(t))
	site, script := t.serve(t.portal.ServeHTTP), modeltest.Handler(decide)
	model := t.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || t.spoilt.Load() == 0 {
			script.ServeHTTP(w, r)
			return
		}
		t.spoilt.Add(-1)
		t.struck.Store(true)
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice a client that gives up
		t.spoil(t.random, w, r)
	})

	ctx, cancel := context.WithTimeout(t.Context(), hung)
	defer cancel()
	t.cmd = t.command(ctx, append([]string{
		"run", "Start at " + site.URL + " and add a note to order " + demo.BlockedOrder, "--url", site.URL, "--json",
		"--secret", "PASSWORD@" + site.Listener.Addr().String(), "--model", "openai/script", "--model-timeout", "4s",
	}, t.flags...)...)
	t.cmd.Env = append(t.cmd.Env, "PASSWORD="+demo.Password, "OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=not-checked")
	var stdout, stderr bytes.Buffer
	t.cmd.Stdout, t.cmd.Stderr = &stdout, &stderr
	if err := t.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	close(t.started)
	t.passPoint()
	_ = t.cmd.Wait() // its exit code is checked below
	defer func() {
		if t.Failed() {
			t.Logf("it printed:\n%s%s", &stderr, &stdout)
		}
	}()
	if ctx.Err() != nil {
		t.Fatal("it hung")
	}
	t.wantNothingLeft(ctx, site.URL)
	site.Close() // so that every request has been counted
	model.Close()
	disarm()

	status := t.wantTrueRecord(stdout.Bytes())
	if t.struck.Load() {
		t.Logf("ended: %s", status)
	}
	if status != bridle.Succeeded && (!t.struck.Load() || !slices.Contains(f.mayEnd, status)) {
		t.Errorf("it ended as %s", status)
	}
	return t.struck.Load()
}

// wantTrueRecord holds what the run said, and what it stored, to what the portal got.
func (t *trial) wantTrueRecord(printed []byte) bridle.Status {
	notes := t.portal.Writes()[demo.WriteNote]
	if notes > 1 {
		t.Errorf("the note was sent %d times", notes)
	}
	result := bridle.Result{Status: bridle.Errored}
	if err := json.Unmarshal(printed, &result); err == nil && !t.killed.Load() && t.cmd.ProcessState.ExitCode() != result.Status.ExitCode() {
		t.Errorf("it was %s, but ended with %s", result.Status, t.cmd.ProcessState)
	} else if err != nil && (t.cmd.ProcessState.Success() || notes > 0 && !t.killed.Load()) {
		t.Errorf("it printed no result, and ended with %s", t.cmd.ProcessState)
	}
	if result.Error != nil {
		t.Log(result.Error.Message)
	}
	statuses, recorded := []bridle.Status{result.Status}, 0
	for run, err := range bridle.Runs(t.home) {
		if err != nil {
			t.Fatal(err)
		}
		changes, err := bridle.Changes(run.Dir) // reads the whole journal
		if err == nil && run.Status == bridle.Succeeded {
			err = bridle.Verify(run.Dir, nil)
		}
		if err != nil {
			t.Errorf("its journal: %v", err)
		}
		statuses, recorded = append(statuses, run.Status), recorded+len(changes)
	}
	if recorded < notes {
		t.Error("the note was sent, but is not in the journal")
	}
	if notes == 0 && slices.Contains(statuses, bridle.Succeeded) {
		t.Error("it claims success, but the portal has no note")
	}
	return result.Status
}

func (t *trial) wantNothingLeft(ctx context.Context, url string) {
	// The kernel ends a killed process's sandbox in its own time, and nobody else can wait for that.
	for poll := time.Tick(20 * time.Millisecond); mentioning(t.temp) != nil; {
		select {
		case <-poll:
		case <-ctx.Done():
			t.Fatalf("it left processes: %q", mentioning(t.temp))
		}
	}
	if t.killed.Load() { // its folder is for a later run to remove
		folders, _ := filepath.Glob(filepath.Join(t.temp, "*"))
		for _, folder := range folders {
			_ = os.Chtimes(folder, time.Time{}, time.Now().Add(-time.Hour)) // if this fails, the folder is reported below
		}
		next := t.command(ctx, "observe", url+"/static/logo.svg")
		next.Env = append(next.Env, "BRIDLE_HOME="+t.TempDir())
		if output, err := next.CombinedOutput(); err != nil {
			t.Errorf("the next run: %v\n%s", err, output)
		}
	}
	if left, err := os.ReadDir(t.temp); err != nil || len(left) > 0 {
		t.Errorf("it left %v (%v)", left, err)
	}
}
