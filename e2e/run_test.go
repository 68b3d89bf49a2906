// Package e2e tests the built binary as a user runs it: the real sandbox and
// browser, real applications and the default policy. Only the model is stood in
// for, over HTTP, by a playbook that reads nothing but what a model is sent.
package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/model/modeltest"
	"github.com/bridle-agent/bridle/internal/playbook"
)

// binaries is the folder that holds the programs under test.
var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "bridle-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	output, err := exec.Command("go", "build", "-o", binaries, "../cmd/bridle", "../internal/demo/tour").CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("go build: %v\n%s", err, output))
	}
	m.Run()
}

// task is one call of `bridle run`.
type task struct {
	text, url string
	schema    string
	password  string // given as the secret {{PASSWORD}}
	loginURL  string // whose host the secret is bound to; url by default
	flags     []string
	steps     []playbook.Step
}

// run is what a user has after a task: the printed result, and the exit code.
type run struct {
	Status   string
	Answer   string
	Data     map[string]string
	Evidence []struct{ Quote string }
	Writes   []struct {
		Method, URL, State string
		Incidental         bool
	}
	// Violations are kept raw, as the tests only search them.
	Violations []json.RawMessage
	Downloads  []string
	Isolation  string
	Error      struct{ Kind, Message string }
	Dir        string

	t     *testing.T
	exit  int
	home  string
	turns []modeltest.Turn
	said  string // stdout and stderr
}

// command prepares one of the programs, with none of the user's models or settings.
func command(t *testing.T, home, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), filepath.Join(binaries, name), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"BRIDLE_HOME=" + home}
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "BRIDLE_BROWSER"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	return cmd
}

func hostOf(url string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(url, "http://"), "/")
	return host
}

func (k task) run(t *testing.T) *run {
	t.Helper()
	model := modeltest.New(t, playbook.Play(k.steps...))
	r := &run{t: t, home: t.TempDir()}
	cmd := command(t, r.home, "bridle", "run", k.text, "--url", k.url, "--model", "openai/playbook", "--json", "--timeout", "3m")
	cmd.Args = append(cmd.Args, k.flags...)
	cmd.Env = append(cmd.Env, "OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=not-checked")
	if k.password != "" {
		cmd.Args = append(cmd.Args, "--secret", "PASSWORD@"+hostOf(cmp.Or(k.loginURL, k.url)))
		cmd.Env = append(cmd.Env, "PASSWORD="+k.password)
	}
	if k.schema != "" {
		cmd.Args = append(cmd.Args, "--schema", "schema.json")
		if err := os.WriteFile(filepath.Join(cmd.Dir, "schema.json"), []byte(k.schema), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	r.exit, r.turns, r.said = cmd.ProcessState.ExitCode(), model.Turns(), stderr.String()+stdout.String()
	t.Cleanup(r.logIfFailed)
	if err := json.Unmarshal(stdout.Bytes(), r); err != nil {
		t.Fatalf("stdout is not a result: %v", err)
	}
	if k.password != "" {
		r.wantNowhere(k.password)
	}
	return r
}

func (r *run) logIfFailed() {
	if !r.t.Failed() {
		return
	}
	for _, turn := range r.turns {
		r.t.Logf("page of request %d:\n%s", turn.N+1, turn.Page)
	}
	r.t.Logf("bridle exited with %d:\n%s", r.exit, r.said)
}

func (r *run) wantStatus(status string, exit int) {
	r.t.Helper()
	if r.Status != status || r.exit != exit {
		r.t.Fatalf("status %s and exit code %d, want %s and %d: %s", r.Status, r.exit, status, exit, cmp.Or(r.Error.Message, r.Answer))
	}
}

// wantSuccess also shows that nothing prompted: with no terminal, a held write
// would have ended the run.
func (r *run) wantSuccess(data map[string]string) {
	r.t.Helper()
	r.wantStatus("succeeded", 0)
	if !maps.Equal(r.Data, data) {
		r.t.Errorf("data = %v, want %v", r.Data, data)
	}
	if len(r.Evidence) == 0 || len(r.Violations) > 0 {
		r.t.Errorf("want evidence and no violations, got %v and %s", r.Evidence, r.Violations)
	}
	for _, write := range r.Writes {
		// The browser may cancel what a page sends as it unloads, as DokuWiki's editor does.
		if write.State != "sent" && !write.Incidental {
			r.t.Errorf("%s %s was %s", write.Method, write.URL, write.State)
		}
	}
}

// wantHeld checks that the run stopped at a write to path, and did not send it.
func (r *run) wantHeld(method, path string) {
	r.t.Helper()
	r.wantStatus("needs_approval", 3)
	for _, write := range r.Writes {
		if write.Method == method && strings.Contains(write.URL, path) && write.State == "refused" {
			return
		}
	}
	r.t.Errorf("no refused %s to %s among %v", method, path, r.Writes)
}

// wantNowhere checks that a secret was not printed, stored or sent to the model.
func (r *run) wantNowhere(secret string) {
	r.t.Helper()
	places := map[string]string{"the output": r.said}
	for _, turn := range r.turns {
		places[fmt.Sprint("model request ", turn.N+1)] = turn.System + turn.Prompt
	}
	err := filepath.WalkDir(r.home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		places[path] = string(content)
		return err
	})
	if err != nil {
		r.t.Error(err)
	}
	for place, text := range places {
		if before, _, found := strings.Cut(text, secret); found {
			r.t.Errorf("%s holds the secret %q, after: %s", place, secret, before[max(0, len(before)-400):])
		}
	}
}
