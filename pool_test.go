package bridle_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
)

func TestWarmTabTakesTheRunsOwnPolicyAndDiagnostics(t *testing.T) {
	f := newFixture(t, "pay", replies(shipped))
	f.site.HandleFunc("GET /pay", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><p>Name</p><p id="salary">Salary</p><script>console.error("a complaint")</script>`)
	})
	f.cfg.Pool = must(bridle.NewPool(1, f.cfg))(t)
	defer f.cfg.Pool.Close()
	f.cfg.Policy.File, f.cfg.Diagnostics.Console = tempFile(t, "policy.yaml", "hidden: ['#salary']"), true

	s := f.open()
	if page := must(s.Observe(t.Context()))(t).Outline; !strings.Contains(page, "Name") || strings.Contains(page, "Salary") {
		t.Errorf("the page is %s", page)
	}
	if stats := f.cfg.Pool.Stats(); stats.InUse != 1 {
		t.Errorf("the run did not take the pool's sandbox: %+v", stats)
	}
	if err := s.Close(); err != nil || len(filesHolding(t, s.Dir(), "a complaint")) == 0 {
		t.Errorf("the console was not kept: %v", err)
	}
}
