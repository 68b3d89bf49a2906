package bridle

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/disk"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/redact"
)

const (
	runsFolder = "runs"
	resultFile = "result.json"
)

// record is a run's folder.
type record struct {
	id, dir string
	journal *journal.Journal
	vault   *redact.Vault
	mask    func(string) string
	sealed  bool

	resumable []string // the files that a resume needs, if it is a flow's run or a batch's row
}

// startEntry is the data of a journal's first entry, and of each later task's.
type startEntry struct {
	RunID   string `json:"run_id"`
	Version string `json:"version"`
	Model   string `json:"model,omitempty"`
	Task    Task   `json:"task"`
	Batch   string `json:"batch,omitempty"`
}

func newRunID() string {
	return strings.Replace(time.Now().UTC().Format("20060102-150405.000-"), ".", "", 1) + strings.ToLower(rand.Text()[:6])
}

// startRecord makes the run's folder. Until it is sealed its result is an
// error, so that a crash leaves a true record.
func (s *Session) startRecord(task Task) (err error) {
	r := &s.record
	if r.id = newRunID(); s.cfg.worker == nil {
		r.id = s.cfg.Hosting.runID()
	}
	if r.dir = filepath.Join(s.cfg.Home, runsFolder, r.id); s.cfg.worker != nil {
		r.resumesFrom(s.cfg.worker.files()...)
	}
	r.mask = func(text string) string { return s.redactor.Redact(s.view.MaskEntry(s.secrets.Mask(text))) }
	r.journal, err = journal.Create(r.dir, journal.Options{Mask: r.mask, Key: s.cfg.JournalKey, OnEntry: s.cfg.OnEvent, OnCommit: s.tellHost})
	if err != nil {
		return fmt.Errorf("%w; set BRIDLE_HOME to a folder that you can write to", err)
	}
	if r.vault, err = redact.OpenVault(s.cfg.Home, r.dir); err != nil {
		return errors.Join(err, r.journal.Close(), os.RemoveAll(r.dir))
	}
	s.redactor = s.redactor.WithVault(r.vault)
	if err := cmp.Or(r.saveUnfinished(), s.recordTask(task)); err != nil {
		return errors.Join(err, r.journal.Close(), r.vault.Close())
	}
	return nil
}

func (s *Session) recordTask(task Task) error {
	start := startEntry{RunID: s.record.id, Version: Version(), Task: task}
	if s.cfg.worker != nil {
		start.Batch = s.cfg.worker.id
	}
	if s.model != nil {
		start.Model = s.model.Name()
	}
	return s.record.journal.Append(journal.KindStart, s.steps, start)
}

func (r *record) blankResult() *Result {
	return &Result{
		RunID: r.id, Dir: r.dir,
		Evidence: []Quote{}, Derived: []string{}, Writes: []Write{}, Violations: []Violation{}, Downloads: []string{},
	}
}

func (r *record) saveUnfinished() error {
	result := r.blankResult()
	result.fail(outcome.Errorf(Errored, outcome.Environment, "the run is still going, or it crashed; journal.jsonl has all it did, and any write that it sent"))
	return r.save(result)
}

// resultText is result.json. It is masked like the journal, but for the answer
// and the data, which are what the user asked for.
func (r *record) resultText(result *Result) ([]byte, error) {
	stored := *result
	stored.Evidence = append([]Quote{}, result.Evidence...)
	for i, quote := range stored.Evidence {
		stored.Evidence[i].Quote, stored.Evidence[i].URL = r.mask(quote.Quote), r.mask(quote.URL)
	}
	if result.Error != nil {
		stored.Error = &Error{Kind: result.Error.Kind, Message: r.mask(result.Error.Message)}
	}
	text, err := plain.Indented(stored, "  ")
	return append(text, '\n'), err
}

func (r *record) save(result *Result) error {
	text, err := r.resultText(result)
	if err == nil {
		err = disk.Replace(filepath.Join(r.dir, resultFile), text)
	}
	if err != nil {
		return fmt.Errorf("save the result: %w", err)
	}
	return nil
}

// endEntry is the data of a journal's last entry, which vouches for result.json.
type endEntry struct {
	*Result
	File [sha256.Size]byte `json:"result_sha256"` // as numbers, which masking leaves alone
}

// seal ends the record. A result is saved as it is only once the journal that backs it is safe.
func (r *record) seal(result *Result) error {
	r.sealed = true
	text, err := r.resultText(result)
	err = cmp.Or(r.journal.Seal(endEntry{result, sha256.Sum256(text)}), err)
	if err != nil {
		result.fail(err)
	}
	return errors.Join(err, r.vault.Close(), r.save(result))
}
