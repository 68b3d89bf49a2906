package e2e

import (
	"bytes"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/demo"
)

func TestWhatVersion1StoredStillOpens(t *testing.T) {
	const (
		run   = "20270102-084355696-l6dinj"
		flow  = "20270102-084357359-n3xbne"
		batch = "batch-20270102-084358818-qquhd7"
	)
	s := newShell(t)
	s.home = filepath.Join(s.dir, "home")
	if err := os.CopyFS(s.dir, os.DirFS("testdata/stored-v1")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(filepath.Join(s.home, "key"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ command, want string }{
		{"verify " + run, ""},
		{"verify " + flow, ""},
		{"runs", run},
		{"show " + run, `button "Sign in"`},
		{"report " + run + " --out -", "data:image/jpeg"},
		{"resume " + flow + " --json", `"eta": "2026-04-09"`},
		{"resume " + batch + " --out results.csv", "results.csv"},
		{"profile export portal -", "5f1c0d9e7a3b48c6b2e1"},
		{"secret list", "portal.example.com"},
	} {
		if output, err := s.command(strings.Fields(c.command)...).CombinedOutput(); err != nil || !bytes.Contains(output, []byte(c.want)) {
			t.Errorf("bridle %s: %v; want %q in:\n%.2000s", c.command, err, c.want, output)
		}
	}
	if results := read(t, filepath.Join(s.dir, "results.csv")); !strings.Contains(results, "Blocked") {
		t.Errorf("the batch's results are lost: %s", results)
	}

	portal := httptest.NewServer(demo.New(demo.Options{}))
	defer portal.Close()
	s.env = nil // so that the password is the stored one
	result := s.want(bridle.Succeeded, "replay", "order.yaml", "--url", portal.URL, "--var", "order="+demo.BlockedOrder, "--secret", "PASSWORD@"+hostOf(portal.URL))
	if !bytes.Contains(result.Data, []byte("2026-04-09")) {
		t.Errorf("the recipe read %s", result.Data)
	}
}
