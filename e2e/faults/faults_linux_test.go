// Package faults breaks things under the built binary at seeded points, and checks that no run
// hangs, claims a false success, repeats a write, leaves anything behind or loses its journal.
// The product has no hook for this: the signals, sockets and disks are real.
//
//	go test ./e2e/faults -full -timeout 1h    # 500 runs
//	go test ./e2e/faults -full -run Faults/137     # one of them again
package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/bridle-agent/bridle"
)

var full = flag.Bool("full", false, "make 500 runs with faults, and a run of 300 steps")

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "bridle-faults-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "bridle")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/bridle").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// A fault is readied before its run starts, and returns what to do at the chosen point.
type fault struct {
	name  string
	ready func(*trial) (strike func())
	// mayEnd lists the statuses that are true accounts of it, beside success.
	mayEnd []bridle.Status
}

var (
	// A browser that breaks as it starts is an error, and a write that it cuts off is unknown.
	brokenBrowser = []bridle.Status{bridle.Errored, bridle.OutcomeUnknown}
	// The record of a run that could not finish it says "error".
	unfinished = []bridle.Status{bridle.Errored}
)

var faults = []fault{
	{"browser dies", signal(isBrowser, syscall.SIGKILL), brokenBrowser},
	{"browser hangs", signal(isBrowser, syscall.SIGSTOP), brokenBrowser},
	{"tab dies", signal(isRenderer, syscall.SIGKILL), brokenBrowser},
	{"tab hangs", signal(isRenderer, syscall.SIGSTOP), brokenBrowser},
	{"CDP drops", dropCDP, brokenBrowser},
	{"model stalls", spoilModel(func(_ *rand.Rand, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), nil},
	{"model rate-limits", spoilModel(rateLimit), nil},
	{"model talks rubbish", spoilModel(talkRubbish), nil},
	{"disk fills", fillDisk, brokenBrowser},
	{"Bridle is killed", func(t *trial) func() { return t.kill }, unfinished},
}

func TestFaults(t *testing.T) {
	runs := 12
	if *full {
		runs = 500
	}
	var trials errgroup.Group
	trials.SetLimit(6) // a run that waits out a hang takes no CPU
	for seed := range runs {
		f := faults[seed%len(faults)]
		trials.Go(func() error {
			t.Run(fmt.Sprintf("%03d %s", seed, f.name), func(t *testing.T) {
				for try := uint64(0); !newTrial(t, uint64(seed), try).run(f); try++ {
					if try == 10 {
						t.Fatal("the fault never struck")
					}
				}
			})
			return nil
		})
	}
	_ = trials.Wait() // they report to t
}

func isRenderer(command string) bool { return strings.Contains(command, "--type=renderer") }

func isBrowser(command string) bool {
	program, _, _ := strings.Cut(command, " ")
	return strings.Contains(filepath.Base(program), "chrom") && !strings.Contains(command, "--type=")
}

func signal(picks func(command string) bool, sig syscall.Signal) func(*trial) func() {
	return func(t *trial) func() {
		return func() {
			for _, pid := range descendants(t.cmd.Process.Pid) {
				if picks(commandOf(pid)) && syscall.Kill(pid, sig) == nil {
					t.struck.Store(true)
				}
			}
		}
	}
}

// spoilModel has one or two calls in a row answered by spoil, which a run must get over.
func spoilModel(spoil func(*rand.Rand, http.ResponseWriter, *http.Request)) func(*trial) func() {
	return func(t *trial) func() {
		t.spoil = spoil
		calls := 1 + t.random.Int32N(2)
		return func() { t.spoilt.Store(calls) }
	}
}

func rateLimit(_ *rand.Rand, w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, `{"error": {"message": "Rate limit reached", "code": "rate_limit_exceeded"}}`, http.StatusTooManyRequests)
}

func talkRubbish(random *rand.Rand, w http.ResponseWriter, _ *http.Request) {
	says := func(text string) string {
		return fmt.Sprintf(`{"choices": [{"finish_reason": "stop", "message": {"role": "assistant", "content": %q}}]}`, text)
	}
	bodies := []string{
		says("Certainly! Let me think about that."),
		says(" \n \n "),
		says(`{"actions": [{"action": "click", "id"`),
		says(`{"actions": [{"action": "click", "id": 99999}, {"action": "fly"}]}`),
		says(`{"actions": [{"action": "done", "success": true, "answer": "Saved.", "evidence": ["The note was stored."]}]}`),
		says(strings.Repeat("[", 100_000)),
		`{"choices": []}`,
		`{"choices": [{"mess`,
		`<html>Bad gateway</html>`,
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write([]byte(bodies[random.IntN(len(bodies))]))
}
