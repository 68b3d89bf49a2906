//go:build linux

package sandbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"golang.org/x/sys/unix"

	"github.com/bridle-agent/bridle/internal/cdp"
)

func browserPID(s *Sandbox) int {
	family := s.provider.(*local).process.family
	if init := family.init.Load(); init != nil {
		return init.Pid
	}
	return family.leader
}

// descendants lists pid and all the processes under it.
func descendants(pid int) []int {
	found := []int{pid}
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	children := map[int][]int{}
	for _, status := range statuses {
		counters := readCounters(status)
		children[int(counters["PPid:"])] = append(children[int(counters["PPid:"])], int(counters["Pid:"]))
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}

// watchFamily returns a function that counts the processes under pid that have not ended within patience.
func watchFamily(t *testing.T, pid int) (survivors func(patience time.Duration) int) {
	var fds []int
	for _, pid := range descendants(pid) {
		if fd, err := unix.PidfdOpen(pid, 0); err == nil {
			fds = append(fds, fd)
			t.Cleanup(func() { _ = unix.Close(fd) })
		}
	}
	if len(fds) < 3 {
		t.Fatalf("found %d processes, too few for a browser", len(fds))
	}
	return func(patience time.Duration) (alive int) {
		for _, fd := range fds {
			ended, err := 0, error(unix.EINTR)
			for errors.Is(err, unix.EINTR) {
				ended, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(patience.Milliseconds()))
			}
			alive += 1 - ended
		}
		return alive
	}
}

func TestSeesNothingOfTheUsers(t *testing.T) {
	private := filepath.Join(t.TempDir(), "private.txt")
	check(t, os.WriteFile(private, []byte("the user's own"), 0o644))
	t.Setenv("OPENAI_API_KEY", "sk-private")

	exposed := firstTab(t, started(t, Config{Isolation: IsolationProxy}))
	exposed.open(t, "file://"+private)
	exposed.want(t, "the user's own", "document.body.innerText")

	s := started(t, Config{Resources: Resources{Temp: 64 * mib}})
	tab := firstTab(t, s)
	source, _ := filepath.Abs("sandbox.go")
	for _, path := range []string{private, source, "/etc/passwd", "/home/", "/root/", s.files.folder.path} {
		if failure := tab.open(t, "file://"+path); failure != "net::ERR_FILE_NOT_FOUND" {
			t.Errorf("opening %s gave %q", path, failure)
		}
	}

	proc := "/proc/" + strconv.Itoa(browserPID(s))
	if environ, err := os.ReadFile(proc + "/environ"); err != nil || strings.Contains(string(environ), "sk-private") {
		t.Errorf("the browser's environment has the user's key, or cannot be read: %v", err)
	}
	if ids, _ := readWords(proc, "uid_map"); len(ids) == 0 || ids[0] != "1000" {
		t.Errorf("uid_map = %q, want the browser to be user 1000", ids)
	}
	if status, _ := os.ReadFile(proc + "/status"); !strings.Contains(string(status), "CapEff:\t0000000000000000") {
		t.Error("the browser has capabilities")
	}
	if devices, _ := os.ReadFile(proc + "/net/dev"); !strings.Contains(string(devices), "lo:") {
		t.Errorf("the browser's network devices are\n%s", devices)
	}
	if routes, err := os.ReadFile(proc + "/net/route"); err != nil || strings.Count(string(routes), "\n") > 1 {
		t.Errorf("the browser has routes (%v):\n%s", err, routes)
	}
	var fs unix.Statfs_t
	for _, dir := range []string{"/", "/usr", "/dev/shm", "/run/bridle/uploads"} {
		if check(t, unix.Statfs(proc+"/root"+dir, &fs)); fs.Flags&unix.ST_RDONLY == 0 {
			t.Errorf("%s is writable", dir)
		}
	}
	if check(t, unix.Statfs(proc+"/root/tmp", &fs)); int(fs.Blocks)*int(fs.Bsize) != 64*mib {
		t.Errorf("/tmp has %d blocks of %d bytes, want 64 MiB", fs.Blocks, fs.Bsize)
	}
}

func TestRefusesAnUntrustedCertificate(t *testing.T) {
	stranger := newSite(t, true)
	s := started(t, Config{})
	s.Lease(newGate(stranger))
	tab := firstTab(t, s)
	tab.open(t, stranger.URL+"/echo")
	if text := tab.eval(t, "document.body.innerText"); stranger.saw("GET ") || !strings.Contains(text, "certificate") {
		t.Errorf("the page says %q", text)
	}
}

func TestTakeDownloadFollowsNoLink(t *testing.T) {
	s := started(t, Config{})
	private, destination := filepath.Join(t.TempDir(), "private"), filepath.Join(t.TempDir(), "taken")
	check(t, os.WriteFile(private, []byte("the user's own"), 0o600))
	dir := s.files.folder.join(downloads)
	check(t, os.Symlink(private, filepath.Join(dir, "link")))
	check(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	for _, name := range []string{"link", "pipe", "../" + lockFile, private, ".", ""} {
		if s.TakeDownload(name, destination) == nil {
			t.Errorf("took %q", name)
		}
	}
	if _, err := os.Stat(dir); err != nil {
		t.Error(err)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	for name, config := range map[string]Config{
		"namespaces":         {},
		"proxy":              {Isolation: IsolationProxy},
		"proxy full browser": {Isolation: IsolationProxy, Browser: fullBrowser(t)},
	} {
		t.Run(name, func(t *testing.T) {
			temp := t.TempDir() // longer than the path of a socket may be, with what the browser adds
			t.Setenv("TMPDIR", temp)
			s := started(t, config)
			firstTab(t, s).begin("for (;;);")
			survivors := watchFamily(t, s.provider.(*local).process.cmd.Process.Pid)
			check(t, s.Close())
			patience := time.Duration(0)
			if name != "namespaces" {
				patience = time.Minute // they are killed, but nothing waits for them
			}
			if n := survivors(patience); n > 0 {
				t.Errorf("%d processes are left", n)
			}
			if left, _ := os.ReadDir(temp); len(left) > 0 {
				t.Errorf("%s is left", left[0].Name())
			}
		})
	}
}

func TestKilledOwnerLeavesNothing(t *testing.T) {
	if level := os.Getenv("SANDBOX_TEST_OWNER"); level != "" {
		firstTab(t, started(t, Config{Isolation: level})).begin("for (;;);")
		fmt.Println("started")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	temp := shortTemp(t)
	for _, level := range []string{IsolationNamespaces, IsolationProxy} {
		owner := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		owner.Env = append(os.Environ(), "SANDBOX_TEST_OWNER="+level)
		_, err := owner.StdinPipe()
		check(t, err)
		output, err := owner.StdoutPipe()
		check(t, err)
		check(t, owner.Start())
		if line, _ := bufio.NewReader(output).ReadString('\n'); line != "started\n" {
			t.Fatalf("the owner said %q", line)
		}
		survivors := watchFamily(t, owner.Process.Pid)

		check(t, started(t, Config{}).Close())
		if kept, _ := os.ReadDir(temp); len(kept) != 1 {
			t.Errorf("%s: %d folders are there, want the living owner's", level, len(kept))
		}
		check(t, owner.Process.Kill())
		_ = owner.Wait()
		if n := survivors(20 * time.Second); n > 0 {
			t.Errorf("%s: %d processes are left", level, n)
		}
		check(t, started(t, Config{}).Close())
		if left, _ := os.ReadDir(temp); len(left) > 0 {
			t.Errorf("%s: %s is left after the next start", level, left[0].Name())
		}
	}
}

func TestFolderWithNoLockIsSweptOnceItIsOld(t *testing.T) {
	temp := t.TempDir()
	fresh, old := filepath.Join(temp, folderPrefix+"fresh"), filepath.Join(temp, folderPrefix+"old")
	check(t, errors.Join(os.Mkdir(fresh, 0o700), os.Mkdir(old, 0o700), os.Chtimes(old, time.Time{}, time.Now().Add(-time.Hour))))
	sweep(temp)
	if left, _ := filepath.Glob(filepath.Join(temp, "*")); len(left) != 1 || left[0] != fresh {
		t.Errorf("%q are left", left)
	}
}

func TestLimits(t *testing.T) {
	site := newSite(t, false)
	bystander := firstTab(t, started(t, Config{}))
	for _, c := range []struct {
		script, cause string
		config        Config
	}{
		{"eatMemory()", "its 400 MiB of memory", Config{Resources: Resources{Memory: 400 * mib}}},
		{"eatMemory()", "its 400 MiB of memory", Config{Resources: Resources{Memory: 400 * mib}, Isolation: IsolationProxy}},
		{"spawnWorkers()", "its 200 tasks", Config{Resources: Resources{Tasks: 200}}},
		{`location = "/download?bytes=40000000"`, "downloads took more than 33 MiB", Config{Resources: Resources{Download: mib, Temp: 32 * mib}}},
	} {
		s := started(t, c.config)
		s.Lease(newGate(site))
		allowDownloads(t, s)
		tab := firstTab(t, s)
		tab.open(t, site.URL+"/ways-out.html")
		check(t, s.Cause())
		tab.begin(c.script)
		await(t, c.script+" to be stopped", s.Conn().Browser().Done())
		wantError(t, s.Cause(), c.cause)
		check(t, s.Close())
	}
	bystander.want(t, "2", "1 + 1")
}

func TestSpinningPageHasOnlyItsCPUs(t *testing.T) {
	s := started(t, Config{Resources: Resources{CPUs: 1}})
	tab := firstTab(t, s)
	tab.want(t, "2", "1 + 1")
	tab.begin("for (;;);")
	call(t, s.Conn().Browser(), browser.GetVersion, cdp.Empty{})
	if group := s.provider.(*local).process.family.cgroup; group != nil && group.limitsCPU {
		if quota, _ := readWords(group.dir.Name(), "cpu.max"); len(quota) != 2 || quota[0] != quota[1] {
			t.Errorf("cpu.max = %q, want one CPU", quota)
		}
		return
	}
	for _, pid := range descendants(browserPID(s)) {
		var cpus unix.CPUSet
		if unix.SchedGetaffinity(pid, &cpus) == nil && cpus.Count() != 1 {
			t.Errorf("process %d may use %d CPUs", pid, cpus.Count())
		}
	}
}

func TestCauseOfACrash(t *testing.T) {
	s := started(t, Config{})
	check(t, syscall.Kill(browserPID(s), syscall.SIGKILL))
	await(t, "the connection's end", s.Conn().Browser().Done())
	wantError(t, s.Cause(), "the browser ended")
}

func TestCgroupNeedsItsControllers(t *testing.T) {
	dir := t.TempDir()
	wantError(t, claim(dir), "cgroup.controllers")
	check(t, os.WriteFile(filepath.Join(dir, "cgroup.controllers"), []byte("cpu pids\n"), 0o600))
	wantError(t, claim(dir), `it has ["cpu" "pids"]`)
}

func TestWithoutNamespacesSaysHowToGetThem(t *testing.T) {
	browser, err := findBrowser(Config{}.withDefaults())
	check(t, err)
	config, path := Config{Browser: browser}, t.TempDir()
	t.Setenv("PATH", path)
	_, err = Start(t.Context(), config)
	wantError(t, err, "apt-get install bubblewrap")

	// What bwrap does in a locked-down container.
	check(t, os.WriteFile(filepath.Join(path, "bwrap"), []byte(`#!/bin/sh
[ "$1" = --version ] && echo bubblewrap 0.11.0 && exit
echo "bwrap: No permissions to create new namespace" >&2; exit 1
`), 0o700))
	_, err = Start(t.Context(), config)
	wantError(t, err, "No permissions to create new namespace", "allow them with: ", "--isolation browser")
	checks := Diagnose(t.Context(), config)
	if last := checks[len(checks)-1]; last.Name != "namespaces" || last.OK || !strings.Contains(last.Fix, "allow them with: ") {
		t.Errorf("the last check is %+v", last)
	}
}

func TestBrowserAmongTheUsersFiles(t *testing.T) {
	installed, err := findBrowser(Config{}.withDefaults())
	check(t, err)
	home := t.TempDir()
	executable := filepath.Join(home, filepath.Base(installed))
	if os.Link(installed, executable) != nil {
		check(t, copyFile(executable, installed))
		check(t, os.Chmod(executable, 0o700))
	}
	siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(installed), "*"))
	for _, path := range siblings {
		_ = os.Symlink(path, filepath.Join(home, filepath.Base(path)))
	}
	check(t, os.WriteFile(filepath.Join(home, "taxes.txt"), []byte("private"), 0o644))
	check(t, os.WriteFile(executable+".sh", []byte("#!/bin/sh\nexit 1\n"), 0o700))

	tab := firstTab(t, started(t, Config{Browser: executable + ".sh"}))
	if failure := tab.open(t, "file://"+home+"/taxes.txt"); failure != "net::ERR_FILE_NOT_FOUND" {
		t.Errorf("opening a file beside the browser gave %q", failure)
	}

	script := filepath.Join(t.TempDir(), "launcher")
	check(t, os.WriteFile(script, []byte("#!/bin/sh\n"), 0o700))
	_, err = Start(t.Context(), Config{Browser: script})
	wantError(t, err, "a snap or a script")
}

func TestHeaded(t *testing.T) {
	config := Config{Headed: true, Browser: fullBrowser(t)}
	t.Setenv("DISPLAY", "")
	_, err := Start(t.Context(), config)
	wantError(t, err, "DISPLAY is not set")

	if _, err := exec.LookPath("Xvfb"); err != nil {
		t.Skip(err)
	}
	server := exec.Command("Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24")
	output, err := server.StdoutPipe()
	check(t, err)
	check(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Signal(syscall.SIGTERM), server.Wait() })
	number, err := bufio.NewReader(output).ReadString('\n')
	check(t, err)
	t.Setenv("DISPLAY", ":"+strings.TrimSpace(number))

	s := started(t, config)
	if s.Isolation() != IsolationDisplay {
		t.Errorf("isolation = %q", s.Isolation())
	}
	firstTab(t, s).want(t, "1400,false", `[screen.width, navigator.userAgent.includes("Headless")]`)
}

func TestUserDataFolderIsCopied(t *testing.T) {
	site, theirs := newSite(t, false), t.TempDir()
	visit := func(config Config) (*Sandbox, *tab) {
		s := started(t, config)
		s.Lease(newGate(site))
		tab := firstTab(t, s)
		tab.open(t, site.URL+"/ways-out.html")
		return s, tab
	}
	// A browser that exits in order writes its profile, which becomes the user's folder.
	first, tab := visit(Config{Browser: fullBrowser(t), Isolation: IsolationProxy})
	tab.eval(t, `(document.cookie = "user=ada; max-age=3600", localStorage.theme = "dark")`)
	cdp.Send(first.Conn().Browser(), browser.Close, cdp.Empty{})
	await(t, "the browser's exit", first.provider.(*local).process.exited)
	theirs = filepath.Join(theirs, "profile")
	check(t, os.Rename(first.files.folder.join(profileFolder), theirs))
	check(t, os.Symlink("otherhost-1", filepath.Join(theirs, "SingletonLock")))
	check(t, os.Symlink("/etc/passwd", filepath.Join(theirs, "Default", "link")))
	before := contents(t, theirs)

	second, tab := visit(Config{UserDataDir: theirs, Browser: fullBrowser(t)})
	tab.want(t, "user=ada,dark", "[document.cookie, localStorage.theme]")
	tab.eval(t, `localStorage.theme = "light"`)
	if _, err := os.Lstat(second.files.folder.join(profileFolder + "/Default/link")); err == nil {
		t.Error("a link was copied")
	}
	check(t, second.Close())
	if !maps.Equal(before, contents(t, theirs)) {
		t.Error("the user's folder was changed")
	}
}

func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if files[path] = ""; err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}
