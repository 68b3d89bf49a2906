package faults

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
)

func descendants(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // it may have ended
		for word := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(word)
			pids = append(append(pids, child), descendants(child)...)
		}
	}
	return pids
}

func commandOf(pid int) string {
	command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return strings.ReplaceAll(string(command), "\x00", " ")
}

// mentioning lists the commands that name a folder. A sandbox's first process names its own, and outlives the rest.
func mentioning(folder string) (commands []string) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && strings.Contains(commandOf(pid), folder) {
			commands = append(commands, fmt.Sprintf("%d: %.200s", pid, commandOf(pid)))
		}
	}
	return commands
}

// helper starts a process that ends with the test, with all its children, and returns what it announces.
func helper(t *testing.T, announcement string, args ...string) string {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	output, err := cmd.StderrPipe()
	if err == nil {
		_, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var draining sync.WaitGroup
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		draining.Wait()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if match := regexp.MustCompile(announcement).FindStringSubmatch(lines.Text()); match != nil {
			draining.Go(func() { _, _ = io.Copy(io.Discard, output) })
			return match[1]
		}
	}
	t.Fatalf("%s ended before it was ready", args[0])
	return ""
}

// fillDisk puts the home on a small tmpfs, which takes no privilege in a namespace that /proc leads into.
func fillDisk(t *trial) func() {
	pid := helper(t.T, `^pid (\d+)`, "bwrap", "--dev-bind", "/", "/", "--size", "4194304", "--tmpfs", t.home, "sh", "-c", "echo pid $$ >&2; exec cat")
	t.home = "/proc/" + pid + "/root" + t.home
	return func() {
		t.struck.Store(os.WriteFile(filepath.Join(t.home, "ballast"), make([]byte, 5<<20), 0o600) != nil)
	}
}

// dropCDP has the run attach to a browser through a relay, which cuts the connections that it has.
func dropCDP(t *trial) func() {
	address := helper(t.T, `DevTools listening on ws://([^/]+)/`, findBrowser(t.T), "--headless", "--no-sandbox", "--disable-gpu",
		"--remote-debugging-port=0", "--user-data-dir="+t.TempDir(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	t.flags = append(t.flags, "--cdp", "http://"+listener.Addr().String())

	uncut, cut := context.WithCancel(t.Context())
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", address)
			if err != nil {
				near.Close()
				continue
			}
			hangUp := func() { near.Close(); far.Close() }
			if uncut.Err() == nil {
				context.AfterFunc(uncut, hangUp)
			}
			go func() { _, _ = io.Copy(near, far); hangUp() }()
			go func() { _, _ = io.Copy(far, near); hangUp() }()
		}
	}()
	return func() { t.struck.Store(true); cut() }
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{os.Getenv("BRIDLE_BROWSER"), "chromium-headless-shell", "chrome-headless-shell", "chromium", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("found no browser")
	return ""
}
