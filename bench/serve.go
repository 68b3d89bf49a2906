package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/client"
	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
)

const (
	coldColumn = "Cold"
	// rest lets a sandbox that has just started finish what it does in the background.
	rest = 500 * time.Millisecond
)

// A server is a `bridle serve` with its defaults, a portal, and a page whose one link tells when it is followed.
type server struct {
	*process
	*client.Client
	portal             *demo.Portal
	portalURL, linkURL string
	modelEnv           []string
	followed           chan time.Time
}

// serve measures the service; docs/scaling.md has the method.
func (b *bench) serve(ctx context.Context, w io.Writer) {
	log.Print("Serve")
	s, stop, err := b.startServer(ctx)
	defer stop()
	if b.note("Serve", bridleRun.name, err); err != nil {
		return
	}
	columns := []string{bridleRun.name, coldColumn}
	printTable(w, "A sandbox from the server, and a cold start (ms)", columns,
		[]row{b.warmAndCold(ctx, s, "Ready to drive", s.handOut, b.openCold)}, target{"Under 1/10", 1.0 / 10, []string{coldColumn}})
	printTable(w, "A task on an idle server, and a cold `bridle run` (ms)", columns,
		[]row{b.warmAndCold(ctx, s, "Submit to first action", s.submitTask, func(ctx context.Context) (time.Duration, error) { return b.runCold(ctx, s) })},
		target{"Under 1/2", 1.0 / 2, []string{coldColumn}})
	b.note("Serve", bridleRun.name, b.load(ctx, s, w))
}

func (b *bench) startServer(ctx context.Context) (s *server, stop func(), err error) {
	s = &server{portal: demo.New(demo.Options{}), followed: make(chan time.Time, 1)}
	portal := httptest.NewServer(s.portal)
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := `<a href="/next">Next</a>`
		if r.URL.Path == "/next" {
			s.followed <- time.Now()
			page = "You have arrived"
		}
		fmt.Fprint(w, `<!doctype html><link rel="icon" href="data:,"><p>`, page)
	}))
	model := httptest.NewServer(modeltest.Handler(func(turn modeltest.Turn) string {
		if id := turn.ID("link", "Next"); id != 0 {
			return fmt.Sprintf(`{"actions": [{"action": "click", "id": %d}]}`, id)
		}
		return `{"actions": [{"action": "done", "success": true, "answer": "There.", "evidence": ["You have arrived"]}]}`
	}))
	stop = func() { s.stop(); portal.Close(); link.Close(); model.Close() }
	s.portalURL, s.linkURL = portal.URL+"/orders", link.URL
	s.modelEnv = []string{"BRIDLE_MODEL=openai/" + modelName, "OPENAI_BASE_URL=" + model.URL, "OPENAI_API_KEY=unchecked", "BRIDLE_BROWSER=" + b.browser}

	home, err := b.home()
	if err != nil {
		return s, stop, err
	}
	portalHost := portal.Listener.Addr().String()
	cmd := exec.Command(b.path("bridle"), "serve", "--listen", "127.0.0.1:0", "--site", portalHost, "--site", link.Listener.Addr().String())
	stdout, err := confine(cmd, home, append(s.modelEnv, "BRIDLE_HOME="+home, "BRIDLE_TOKEN=bench")...).StdoutPipe()
	if err == nil {
		s.process, err = spawn(cmd)
	}
	if err != nil {
		return s, stop, err
	}
	greeting, _ := bufio.NewReader(stdout).ReadString('\n')
	url, found := strings.CutPrefix(strings.TrimSpace(greeting), "Bridle is at ")
	if !found {
		<-s.ended
		return s, stop, s.failure()
	}
	s.Client = &client.Client{URL: url, Token: "bench"}
	return s, stop, s.Call(ctx, http.MethodPut, "/v1/secrets/PASSWORD", object{"value": demo.Password, "hosts": []string{portalHost}}, nil)
}

// idle waits until the pool is full, and nothing is starting or in use.
func (s *server) idle(ctx context.Context) error {
	for {
		var nodes struct {
			Items []struct{ Pool bridle.PoolStats }
		}
		if err := s.Call(ctx, http.MethodGet, "/v1/nodes", nil, &nodes); err != nil {
			return err
		}
		time.Sleep(rest)
		if pool := nodes.Items[0].Pool; pool.Warm >= pool.Min && pool.Starting+pool.InUse == 0 {
			return nil
		}
	}
}

// warmAndCold times the two in turn, each on an idle machine.
func (b *bench) warmAndCold(ctx context.Context, s *server, name string, warm, cold func(context.Context) (time.Duration, error)) row {
	r := newRow(name)
	sample := func(column string, measure func(context.Context) (time.Duration, error)) {
		c := r.cells[column]
		if c.err != nil {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, b.patience)
		defer cancel()
		var took time.Duration
		err := s.idle(ctx)
		if err == nil {
			took, err = measure(ctx)
		}
		b.note(name, bridleRun.name, err)
		r.cells[column] = cell{samples: append(c.samples, milliseconds(took)), err: err}
	}
	for range b.repetitions {
		sample(bridleRun.name, warm)
		sample(coldColumn, cold)
	}
	return r
}

func (s *server) handOut(ctx context.Context) (time.Duration, error) {
	var sandbox struct {
		ID     string `json:"sandbox_id"`
		Status string
	}
	start := time.Now()
	err := s.Call(ctx, http.MethodPost, "/v1/sandboxes", object{}, &sandbox)
	took := time.Since(start)
	if err != nil || sandbox.Status != "ready" {
		return 0, fmt.Errorf("the sandbox is %q: %w", sandbox.Status, err)
	}
	return took, s.Call(ctx, http.MethodDelete, "/v1/sandboxes/"+sandbox.ID, nil, nil)
}

// openCold is the library's call, so the cold start pays for no HTTP and no database.
func (b *bench) openCold(ctx context.Context) (time.Duration, error) {
	home, err := b.home()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	session, err := bridle.Open(ctx, "", bridle.Config{Home: home, Sandbox: bridle.Sandbox{Browser: b.browser}})
	if err != nil {
		return 0, err
	}
	return time.Since(start), session.Close()
}

const followTask = "Follow the link"

func (s *server) submitTask(ctx context.Context) (time.Duration, error) {
	start := time.Now()
	_, err := s.succeed(ctx, client.Submission{Task: followTask, URL: s.linkURL})
	return s.firstAction(start, err)
}

func (b *bench) runCold(ctx context.Context, s *server) (time.Duration, error) {
	home, err := b.home()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	_, err = output(confine(exec.CommandContext(ctx, b.path("bridle"), "run", followTask, "--url", s.linkURL), home, append(s.modelEnv, "BRIDLE_HOME="+home)...))
	return s.firstAction(start, err)
}

// firstAction is when the site saw the click of a run that has ended.
func (s *server) firstAction(start time.Time, err error) (time.Duration, error) {
	select {
	case at := <-s.followed:
		return at.Sub(start), err
	default:
		return 0, errors.Join(errors.New("the link was not followed"), err)
	}
}

func (s *server) succeed(ctx context.Context, job client.Submission) (*client.Run, error) {
	run, err := s.Submit(ctx, job)
	if err == nil {
		run, err = s.Wait(ctx, run.RunID)
	}
	if err == nil && run.Status != bridle.Succeeded {
		err = fmt.Errorf("%s: %w", run.Status, run.Error)
	}
	return run, err
}
