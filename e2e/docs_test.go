package e2e

import (
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bridle-agent/bridle/internal/demo"
	"github.com/bridle-agent/bridle/internal/model/modeltest"
	pb "github.com/bridle-agent/bridle/internal/playbook"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// bridleCall leaves out what stands around the command: variables before it, and a comment, pipe or & after it.
	bridleCall = regexp.MustCompile(`(?m)^(?:\w+=\S+ )*(?:bin/)?bridle ((?:"[^"]*"|'[^']*'|[^#|>&\n])*)`)
	link       = regexp.MustCompile(`\]\(([^):# ]+)(?:#[^)]*)?\)`)
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func manual() []string {
	top, _ := filepath.Glob("../*.md")
	pages, _ := filepath.Glob("../docs/*.md")
	return append(top, pages...)
}

// commandsIn returns the arguments of each bridle command on a page, as a shell is to read them.
func commandsIn(t *testing.T, page string) (commands []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(read(t, page), -1) {
		for _, call := range bridleCall.FindAllStringSubmatch(strings.ReplaceAll(block[1], "\\\n", ""), -1) {
			commands = append(commands, call[1])
		}
	}
	return commands
}

func (s *shell) typed(arguments string) {
	s.t.Helper()
	cmd := s.command()
	sh := exec.CommandContext(s.t.Context(), "sh", "-c", `exec "$0" `+arguments, cmd.Path)
	sh.Dir, sh.Env = cmd.Dir, cmd.Env
	if output, err := sh.CombinedOutput(); err != nil {
		s.t.Errorf("bridle %s: %v\n%s", arguments, err, output)
	}
}

func TestEveryCommandInTheManualExistsWithItsFlags(t *testing.T) {
	s, count := newShell(t), 0
	for _, page := range manual() {
		for _, arguments := range commandsIn(t, page) {
			s.typed(arguments + " --help")
			count++
		}
	}
	if count < 40 {
		t.Errorf("found only %d commands", count)
	}
}

func TestEveryLinkInTheManualLeadsToAFile(t *testing.T) {
	for _, page := range manual() {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

// These pages need nothing but the portal and a model, so their commands run in full, in order.
func TestTheManualsWalkThrough(t *testing.T) {
	portal := httptest.NewServer(demo.New(demo.Options{}))
	t.Cleanup(portal.Close)
	s := newShell(t)
	s.useModel(inspectsTheOrderInItsTask)
	if err := os.WriteFile(filepath.Join(s.dir, "order.json"), []byte(`{"type": "object", "required": ["status", "eta"]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, page := range []string{"README.md", "README.zh-CN.md", "docs/switching.md", "docs/recipes.md", "docs/journal.md"} {
		for _, arguments := range commandsIn(t, "../"+page) {
			if name, _, _ := strings.Cut(arguments, " "); name != "demo" && name != "serve" {
				s.typed(strings.ReplaceAll(arguments, "127.0.0.1:8080", hostOf(portal.URL)))
			}
		}
	}
}

var orderNumber = regexp.MustCompile(`PO-2026-\d+`)

func inspectsTheOrderInItsTask(turn modeltest.Turn) string {
	order := orderNumber.FindString(turn.Prompt)
	step := searchFor(order)
	switch {
	case turn.ID("textbox", "Password") != 0:
		step = portalLogin
	case turn.ID("button", "Got it") != 0:
		step = closePopUp
	case strings.Contains(turn.Page, "# Order "+order):
		step = pb.Step{pb.Done("${status}", `\| Status \| (?P<status>\w+) \|[^\n]*\n\| ETA \| (?P<eta>[\d-]+)`)}
	case strings.Contains(turn.Page, "q="+order):
		step = openDetails
	}
	return pb.Play(step)(turn)
}
