package bridle

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/journal"
)

// Event is one entry of a run's journal. Its text is masked, but comes from
// pages and models: escape it before you show it.
type Event = journal.Entry

// PastRun is the record of a run.
type PastRun struct {
	Result
	Task    string    `json:"task"`
	Started time.Time `json:"started"`
	// Batch is the id of the batch whose row it was, if any.
	Batch string `json:"batch,omitempty"`
}

// Runs yields the runs kept under home, newest first. A run whose record
// cannot be read is yielded as an error, and the rest still follow.
func Runs(home string) iter.Seq2[*PastRun, error] {
	return func(yield func(*PastRun, error) bool) {
		dirs, err := runDirs(home)
		if err != nil {
			yield(nil, err)
		}
		for _, dir := range dirs {
			run, err := LoadRun(dir)
			if err != nil && neverBegan(dir) {
				continue
			}
			if !yield(run, err) {
				return
			}
		}
	}
}

// RunDir returns the folder of the run that name gives: a folder, a run's id
// or a part of one, or "last".
func RunDir(home, name string) (string, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return name, nil
	}
	dirs, err := runDirs(home)
	if err != nil {
		return "", err
	}
	if name == "last" && len(dirs) > 0 {
		return dirs[0], nil
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return !strings.Contains(filepath.Base(dir), name) })
	switch len(dirs) {
	case 0:
		return "", fmt.Errorf("there is no run %q; `bridle runs` lists them", name)
	case 1:
		return dirs[0], nil
	}
	return "", fmt.Errorf("%d runs match %q; give more of the id", len(dirs), name)
}

// Events yields the journal in a run's folder.
func Events(dir string) iter.Seq2[Event, error] { return journal.Read(dir) }

// Verify returns nil only if the journal in a run's folder is unaltered and
// sealed by its last entry, and result.json is the one that it was sealed with.
// key is the run's Config.JournalKey, if it had one.
func Verify(dir string, key []byte) error {
	if err := journal.Verify(dir, key); err != nil {
		return err
	}
	var last Event
	pictures := map[string]string{}
	for event, err := range Events(dir) {
		if last = event; err != nil {
			return err
		}
		var shot struct{ File, SHA256 string }
		if event.Kind == journal.KindScreenshot && json.Unmarshal(event.Data, &shot) == nil && shot.File != "" {
			pictures[filepath.Base(shot.File)] = shot.SHA256
		}
	}
	for name, sum := range pictures {
		// A picture may be deleted to save room, and masking may have touched its hash.
		if picture, err := os.ReadFile(filepath.Join(dir, name)); err == nil && len(sum) == 2*sha256.Size && sum != fmt.Sprintf("%x", sha256.Sum256(picture)) {
			return fmt.Errorf("the journal is whole, but %s is not the picture that was taken", name)
		}
	}
	var end endEntry
	text, err := os.ReadFile(filepath.Join(dir, resultFile))
	if err := errors.Join(err, json.Unmarshal(last.Data, &end)); err != nil {
		return fmt.Errorf("the journal is whole, but its result cannot be checked: %w", err)
	}
	if sha256.Sum256(text) != end.File {
		return errors.New("the journal is whole, but result.json is not the one that it was sealed with")
	}
	return nil
}

func runDirs(home string) ([]string, error) {
	home, err := HomeDir(home)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(filepath.Join(home, runsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var dirs []string
	for _, entry := range slices.Backward(entries) { // an id starts with its time
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(home, runsFolder, entry.Name()))
		}
	}
	return dirs, nil
}

// neverBegan reports whether a run was killed, or met a full disk, before it had recorded or done anything.
func neverBegan(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, journal.FileName))
	if err == nil {
		return info.Size() == 0
	}
	files, err := os.ReadDir(dir)
	return err == nil && len(files) == 0
}

// LoadRun reads the record in a run's folder.
func LoadRun(dir string) (*PastRun, error) {
	var run PastRun
	text, err := os.ReadFile(filepath.Join(dir, resultFile))
	if err == nil {
		err = json.Unmarshal(text, &run.Result)
	}
	if err != nil {
		return nil, fmt.Errorf("read the run in %s: %w", dir, err)
	}
	for event, err := range journal.Read(dir) {
		var start startEntry
		if err == nil && event.Kind == journal.KindStart && json.Unmarshal(event.Data, &start) == nil {
			run.Task, run.Started, run.Batch = start.Task.Text, cmp.Or(run.Started, event.Time), cmp.Or(run.Batch, start.Batch)
		}
		// A session's first task follows its start. A damaged journal is for Verify to report.
		if err != nil || run.Task != "" {
			break
		}
	}
	return &run, nil
}
