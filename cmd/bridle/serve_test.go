package main

import (
	"bufio"
	"os/exec"
	"regexp"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { commands["serve"] = startServer }

// serve FLAG... starts a server at $SERVER, with the token that it prints in $BRIDLE_TOKEN.
// When the script ends, SIGTERM must stop it cleanly.
func startServer(ts *testscript.TestScript, _ bool, args []string) {
	cmd := exec.Command("bridle", append([]string{"serve", "--listen", "127.0.0.1:0", "--pool", "0,2"}, args...)...)
	cmd.Dir, cmd.Stderr = ts.MkAbs("."), newLog(ts, "server.log")
	for _, name := range []string{"PATH", "TMPDIR", "BRIDLE_HOME", "BRIDLE_BROWSER", "BRIDLE_MODEL", "OPENAI_BASE_URL", "OPENAI_API_KEY", "OLLAMA_HOST"} {
		cmd.Env = append(cmd.Env, name+"="+ts.Getenv(name))
	}
	stdout, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	ts.Defer(func() {
		ts.Check(cmd.Process.Signal(syscall.SIGTERM))
		ts.Check(cmd.Wait())
	})
	greeting, text := regexp.MustCompile(`(?s)^Bridle is at (\S+)\n.*/#code=\w+\n.*BRIDLE_TOKEN=(\S+)\n`), ""
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		text += lines.Text() + "\n"
		if match := greeting.FindStringSubmatch(text); match != nil {
			ts.Setenv("SERVER", match[1])
			ts.Setenv("BRIDLE_TOKEN", match[2])
			return
		}
	}
	ts.Fatalf("the server ended: %s%s", text, ts.ReadFile("server.log"))
}
