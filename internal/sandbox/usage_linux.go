package sandbox

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// usage is what the watchdog counts. Mapped files are left out of memory: the
// kernel can drop them, and all sandboxes share the browser's.
type usage struct {
	private, shared int64
	tasks           int
}

func (r Resources) check(u usage) error {
	switch {
	case u.private+u.shared > r.Memory:
		return r.overMemory()
	case u.tasks > r.Tasks:
		return r.overTasks()
	}
	return nil
}

// measureNamespace reads the sandbox's own /proc, which lists nothing else.
func measureNamespace(root *os.File) usage {
	var u usage
	held, err := root.SyscallConn()
	if err != nil {
		return u
	}
	_ = held.Control(func(fd uintptr) {
		path := "/proc/self/fd/" + strconv.Itoa(int(fd))
		u = measure(path+"/proc", func(string) bool { return true })
		// The browser keeps its shared memory in /tmp, so the two overlap.
		var temp unix.Statfs_t
		if unix.Statfs(path+"/tmp", &temp) == nil {
			u.shared = max(u.shared, int64(temp.Blocks-temp.Bfree)*int64(temp.Bsize)) //nolint:unconvert // Bsize is 32 bits on some systems.
		}
	})
	return u
}

func measureSession(leader int) usage {
	return measure("/proc", func(name string) bool {
		pid, _ := strconv.Atoi(name)
		session, err := unix.Getsid(pid)
		return err == nil && session == leader
	})
}

func measure(proc string, member func(pid string) bool) usage {
	var u usage
	entries, _ := os.ReadDir(proc)
	for _, entry := range entries {
		if pid := entry.Name(); pid[0] >= '1' && pid[0] <= '9' && member(pid) {
			status := readCounters(filepath.Join(proc, pid, "status"))
			u.private += (status["RssAnon:"] + status["VmSwap:"]) << 10
			u.shared = max(u.shared, status["RssShmem:"]<<10)
			u.tasks += int(status["Threads:"])
		}
	}
	return u
}

// totalMemory is the machine's, or its container's if that is less.
func totalMemory() int64 {
	total := readCounters("/proc/meminfo")["MemTotal:"] << 10
	for dir := ownCgroup(); strings.HasPrefix(dir, cgroupRoot); dir = filepath.Dir(dir) {
		text, _ := os.ReadFile(filepath.Join(dir, "memory.max"))
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total
}

// readCounters reads a kernel file of "name number" lines. A file that is gone has none.
func readCounters(path string) map[string]int64 {
	text, _ := os.ReadFile(path)
	counters := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			counters[fields[0]], _ = strconv.ParseInt(fields[1], 10, 64)
		}
	}
	return counters
}

// confineThread keeps the calling thread, and so what it starts, on some of its
// CPUs. They are drawn at random, which spreads sandboxes that know nothing of each other.
func confineThread(cpus int) (restore func()) {
	var allowed, chosen unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() <= cpus {
		return func() {}
	}
	var ids []int
	for id := 0; len(ids) < allowed.Count(); id++ {
		if allowed.IsSet(id) {
			ids = append(ids, id)
		}
	}
	for _, i := range rand.Perm(len(ids))[:cpus] {
		chosen.Set(ids[i])
	}
	_ = unix.SchedSetaffinity(0, &chosen)
	return func() { _ = unix.SchedSetaffinity(0, &allowed) }
}
