package e2e

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/coder/websocket"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/testbed"
)

var full = flag.Bool("full", false, "put 500 runs through the cluster, hold the takeover to 30 seconds, and try the costly limits")

const (
	clusterToken = "a-token-for-the-cluster-test-5521"
	addsNote     = `version: 1
whenever:
  - shows: textbox "Password"
    sign_in: true
    steps:
      - {do: fill, control: textbox "Username", with: {text: buyer}}
      - {do: fill, control: textbox "Password", with: {text: "{{PASSWORD}}"}}
      - {do: click, control: button "Sign in"}
  - {shows: button "Got it", steps: [{do: click, control: button "Got it"}]}
params: [note]
steps:
  - {do: fill, control: textbox "New note", with: {text: "{{note}}"}}
  - {do: click, control: button "Save note", sends: POST /api/orders/*/notes}
`
)

// node is a process of the cluster, with a home of its own.
type node struct {
	*client.Client
	process *exec.Cmd
}

var listensAt = regexp.MustCompile(`is at (http://\S+)`)

func startNode(t *testing.T, env []string, args ...string) node {
	t.Helper()
	cmd := command(t, t.TempDir(), "bridle", append(args, "--listen", "127.0.0.1:0", "--pool", "0,3", "--drain", "1s")...)
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(cmd.Env, env...), t.Output(), time.Minute
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout := got(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // it reports the signal
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	match := listensAt.FindStringSubmatch(line)
	if match == nil {
		t.Fatalf("bridle %s said %q", args[0], line)
	}
	return node{&client.Client{URL: match[1], Token: clusterToken}, cmd}
}

func got[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// stallingPortal never answers the first request for a page with ?stall, nor the one that has saved the note "stall".
type stallingPortal struct {
	*demo.Portal
	stalled chan struct{}
	page    sync.Once
	saved   chan struct{} // one for each note
}

func (p *stallingPortal) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	stall := func() {
		p.stalled <- struct{}{}
		<-r.Context().Done()
	}
	if r.URL.Query().Has("stall") {
		first := false
		if p.page.Do(func() { first = true }); first {
			stall()
			return
		}
	}
	reply := httptest.NewRecorder()
	p.Portal.ServeHTTP(reply, r)
	if note := r.PostForm.Get("note"); note == "stall" {
		stall()
	} else if note != "" {
		p.saved <- struct{}{}
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func receive(ctx context.Context, t *testing.T, signal <-chan struct{}, times int) {
	t.Helper()
	for range times {
		select {
		case <-signal:
		case <-ctx.Done():
			t.Fatal("the portal waited in vain")
		}
	}
}

// A server and three workers share PostgreSQL and a bucket. One worker is killed, and then the database.
func TestCluster(t *testing.T) {
	t.Parallel()
	runs, limit := 12, 4*time.Minute
	if *full {
		runs, limit = 500, 25*time.Minute
	}
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	defer cancel()
	portal := &stallingPortal{Portal: demo.New(demo.Options{}), stalled: make(chan struct{}, 2), saved: make(chan struct{}, 4*runs)}
	site := httptest.NewServer(portal)
	t.Cleanup(site.Close)
	order := portal.Orders()[0]
	page := fmt.Sprint(site.URL, "/orders/", order.Key)

	postgres := testbed.For(t, testbed.StartPostgres)
	flags := []string{"--database", got(postgres.NewDatabase(ctx))(t), "--site", hostOf(site.URL)}
	bucket, err := testbed.StartBucket(ctx)
	if errors.Is(err, testbed.ErrNoSeaweed) && !*full {
		t.Log("going on without a bucket:", err)
	} else {
		flags = append(flags, "--bucket", got(bucket, err)(t).URL)
		t.Cleanup(func() { _ = bucket.Close() })
	}
	env := []string{
		"BRIDLE_KEY=" + got(age.GenerateX25519Identity())(t).String(), "BRIDLE_TOKEN=" + clusterToken,
		"AWS_ACCESS_KEY_ID=" + testbed.Username, "AWS_SECRET_ACCESS_KEY=" + testbed.Password,
	}
	server := startNode(t, env, append([]string{"serve", "--slots", "0"}, flags...)...)
	worker := func() node { return startNode(t, env, append([]string{"worker", "--slots", "3"}, flags...)...) }
	if err := server.Call(ctx, "PUT", "/v1/secrets/PASSWORD", map[string]any{"value": demo.Password, "hosts": []string{hostOf(site.URL)}}, nil); err != nil {
		t.Fatal(err)
	}

	ids := map[string]string{} // by note
	submit := func(note, url string, priority int) {
		ids[note] = got(server.Submit(ctx, client.Submission{Recipe: addsNote, URL: url, Vars: map[string]string{"note": note}, Priority: priority}))(t).RunID
	}
	submit("stall", page, 1)
	submit("unsent", page+"?stall", 1)
	for i := len(ids); i < runs; i++ {
		submit(fmt.Sprint("note ", i), page, 0)
	}
	began, victim := time.Now(), worker()
	receive(ctx, t, portal.stalled, 2)
	survivors := []node{worker(), worker()}
	receive(ctx, t, portal.saved, 1)
	if err := victim.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	killed := time.Now()
	t.Logf("a worker was killed after %s", killed.Sub(began).Round(time.Second))
	receive(ctx, t, portal.saved, runs/2)
	if err := postgres.Crash(ctx, func() {
		if err := server.Call(ctx, "GET", "/readyz", nil, nil); err == nil { // which tries for some seconds
			t.Error("the server is ready without its database")
		}
	}); err != nil {
		t.Fatal(err)
	}

	ended, statuses := map[string]*client.Run{}, map[bridle.Status]int{}
	for note, id := range ids {
		ended[note] = got(server.Wait(ctx, id))(t)
		statuses[ended[note].Status]++
	}
	t.Logf("%d runs in %s: %v; the portal counts %d notes", runs, time.Since(began).Round(time.Second), statuses, portal.Writes()[demo.WriteNote])
	saved := map[string]int{}
	for _, note := range portal.Orders()[0].Notes {
		saved[note]++
	}
	for note, run := range ended {
		if run.Status == bridle.Succeeded && saved[note] == 1 || run.Status == bridle.OutcomeUnknown && saved[note] <= 1 && note != "unsent" {
			continue
		}
		t.Errorf("%q was saved %d times by a run that is %s: %v", note, saved[note], run.Status, run.Error)
	}
	if ended["stall"].Status != bridle.OutcomeUnknown || statuses[bridle.OutcomeUnknown] > 2 { // which is all that the victim can have written
		t.Errorf("the run that was killed after its write is %s, among %v", ended["stall"].Status, statuses)
	}
	for _, note := range []string{"stall", "unsent"} {
		took := takenOver(ctx, t, server, ids[note]).Sub(killed)
		if t.Logf("%q was taken over after %s", note, took.Round(100*time.Millisecond)); *full && took > 30*time.Second {
			t.Error("that is over 30 seconds")
		}
	}

	// The server runs nothing, so the browser is on another node.
	notes := portal.Writes()[demo.WriteNote]
	id := got(survivors[0].Submit(ctx, client.Submission{Recipe: addsNote, URL: page, Vars: map[string]string{"note": "held"}, Templates: []string{"approve-changes"}}))(t).RunID
	for event, err := range server.Events(ctx, id) {
		if got(event, err)(t).Kind == "asking" {
			break
		}
	}
	wantPicture(ctx, t, server.URL+"/v1/runs/"+id+"/live")
	if err := server.Decide(ctx, got(survivors[1].Pending(ctx))(t)[0].ID, bridle.Decision{Approved: true}); err != nil {
		t.Fatal(err)
	}
	if run := got(server.Wait(ctx, id))(t); run.Status != bridle.Succeeded || portal.Writes()[demo.WriteNote] != notes+1 {
		t.Errorf("the approved run is %s, and the portal counts %v: %v", run.Status, portal.Writes(), run.Error)
	}
	if bucket != nil {
		file := got(server.OpenArtifact(ctx, id, "journal.jsonl"))(t)
		defer file.Close()
		if journal := got(io.ReadAll(file))(t); !bytes.Contains(journal, []byte(`"sealed":true`)) {
			t.Errorf("the journal from the bucket is %s", journal)
		}
	}
}

func takenOver(ctx context.Context, t *testing.T, n node, id string) time.Time {
	t.Helper()
	for event, err := range n.Events(ctx, id) {
		if got(event, err)(t).Kind == "status" && bytes.Contains(event.Data, []byte("took it over")) {
			return event.Time
		}
	}
	t.Fatalf("%s was never taken over", id)
	return time.Time{}
}

func wantPicture(ctx context.Context, t *testing.T, url string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	live, _, err := websocket.Dial(ctx, strings.Replace(url, "http", "ws", 1), &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + clusterToken}}})
	defer got(live, err)(t).CloseNow() //nolint:errcheck // the picture has come
	live.SetReadLimit(-1)
	for {
		kind, message, err := live.Read(ctx)
		if got(kind, err)(t) == websocket.MessageBinary && bytes.HasPrefix(message, []byte("\xff\xd8")) {
			return
		}
	}
}
