package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A process is a tool that runs until it is stopped.
type process struct {
	cmd   *exec.Cmd
	log   bytes.Buffer // may be read once ended is closed
	ended chan struct{}
}

func spawn(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, ended: make(chan struct{})}
	cmd.Stderr, cmd.WaitDelay = &p.log, time.Second
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // failure reports the state.
		close(p.ended)
	}()
	return p, nil
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// failure explains a process that has ended by itself.
func (p *process) failure() error {
	log := p.log.Bytes()
	return fmt.Errorf("it ended (%s):\n%s", p.cmd.ProcessState, log[max(0, len(log)-2000):])
}

func (p *process) stop() {
	if p == nil {
		return
	}
	select {
	case <-p.ended:
	default:
		killTree(p.pid())
		<-p.ended
	}
}

// A dialogue is a process that takes and gives lines of JSON.
type dialogue struct {
	*process
	cmd      *exec.Cmd
	requests *json.Encoder
	replies  *json.Decoder
}

func (d *dialogue) launch() error {
	stdin, err := d.cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := d.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	d.requests, d.replies = json.NewEncoder(stdin), json.NewDecoder(stdout)
	d.process, err = spawn(d.cmd)
	return err
}

// killTree ends a tool at once, even one that is stuck on a large page and
// would take CPU from the next. Its files are all in its home.
func killTree(root int) {
	for _, pid := range tree(root) {
		if p, err := os.FindProcess(pid); err == nil {
			_ = p.Kill() // It may have followed its parent.
			_ = p.Release()
		}
	}
}

// tree returns a process and its descendants, parents first.
func tree(root int) []int {
	if root <= 1 {
		return nil // No tool has such an id, and every process descends from it.
	}
	children := map[int][]int{}
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		parent := procFields(file)["PPid"]
		children[parent] = append(children[parent], pid)
	}
	pids := []int{root}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// megabytes is the memory of a process tree. Mapped files are left out, since
// the contenders share Chromium's.
func megabytes(root int) float64 { return megabytesOf(root, "Pss_Anon", "Pss_Shmem") }

func megabytesOf(root int, kinds ...string) float64 {
	kibibytes := 0
	for _, pid := range tree(root) {
		fields := procFields(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		for _, kind := range kinds {
			kibibytes += fields[kind]
		}
	}
	return float64(kibibytes) * 1024 / 1e6
}

// procFields reads the lines "Name: number" of a file. A process that has ended has none.
func procFields(file string) map[string]int {
	text, _ := os.ReadFile(file)
	fields := map[string]int{}
	for lines := bufio.NewScanner(bytes.NewReader(text)); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) > 1 {
			fields[strings.TrimSuffix(words[0], ":")], _ = strconv.Atoi(words[1])
		}
	}
	return fields
}
