package bridle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/batch"
	"github.com/bridle-agent/bridle/internal/disk"
	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/locker"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/profile"
	"github.com/bridle-agent/bridle/internal/table"
)

const (
	batchesFolder = "batches"
	batchPrefix   = "batch-"
	rowsFile      = "rows" // the input, as it was
)

// BatchResume says what to do about the rows at which a batch stopped. Approve lets each
// held write go, once. Redo and Skip are for the rows that may have written and did not succeed.
type BatchResume struct {
	ResumeOptions
	// Rows confines those three to the rows of these numbers.
	Rows []int
	BatchOptions
}

// batchPlan is what a batch was started with, and the recipe that it has come to.
type batchPlan struct {
	plan
	Task                   Task
	Recipe                 string
	Revisit                bool
	Learn                  *bool
	Input, Sheet, Encoding string
	Columns                map[string]string
	Options                BatchOptions
	Key                    string
}

func batchPlans(home string) locker.Locker[batchPlan] {
	return locker.New[batchPlan](home, "batch-plan")
}

func (r *batchRun) logins() locker.Locker[profile.State] {
	return locker.New[profile.State](r.cfg.Home, "batch-login")
}

func (r *batchRun) keepPlan() error {
	p := batchPlan{plan: planOf(r.source(), r.Vars, r.given), Task: r.Task, Learn: r.Learn, Input: r.Input, Sheet: r.Sheet, Encoding: r.Encoding, Columns: r.Columns, Options: r.BatchOptions, Key: r.key}
	if steps := r.lesson.recipe(); steps != nil {
		p.Recipe, p.Revisit = string(steps.YAML()), steps.steps.Revisit
	}
	return batchPlans(r.cfg.Home).Put(r.id, p)
}

func (r *batchRun) source() flow.Source {
	if r.Flow == nil {
		return flow.Source{}
	}
	return r.Flow.file.Source
}

// create puts all that a resume needs on disk.
func (r *batchRun) create(ctx context.Context, content []byte) error {
	job := []any{r.Task.Text, r.Task.URL, r.source(), r.Vars, r.Columns, r.Sheet}
	if r.Recipe != nil {
		job = append(job, r.Recipe.YAML())
	}
	r.key = fmt.Sprintf("%x", sha256.Sum256(append(plain.MustJSON(job), content...)))
	if err := r.checkUnfinished(); err != nil {
		return err
	}
	if err := r.openModel(ctx); err != nil {
		return err
	}
	r.id = batchPrefix + r.cfg.Hosting.runID()
	r.dir = filepath.Join(r.cfg.Home, batchesFolder, r.id)
	err := r.keepPlan()
	if err == nil {
		err = cmp.Or(disk.PrivateDir(r.dir), disk.Replace(filepath.Join(r.dir, rowsFile), content))
	}
	if err == nil {
		r.ledger, err = batch.OpenLedger(r.dir, len(r.rows.Rows))
	}
	if err == nil {
		err = disk.Replace(r.marker(), []byte(r.id))
	}
	if err != nil {
		return fmt.Errorf("%w; set BRIDLE_HOME to a folder that you can write to", err)
	}
	r.shareLogin(r.profile)
	return nil
}

// marker is the file that names an unfinished batch of this job and these rows.
func (r *batchRun) marker() string {
	return filepath.Join(r.cfg.Home, batchesFolder, "unfinished-"+r.key)
}

// finished forgets the login of a batch that has no row left to do or to decide on.
func (r *batchRun) finished() {
	if id, err := os.ReadFile(r.marker()); err == nil && string(id) == r.id {
		r.warn(os.Remove(r.marker()))
	}
	_ = r.logins().Delete(r.id) // it may have kept none
}

// checkUnfinished keeps the command that started a batch from repeating its writes, if it is given again after a crash.
func (r *batchRun) checkUnfinished() error {
	id, err := os.ReadFile(r.marker())
	if err != nil || r.Again {
		return nil //nolint:nilerr // there is none
	}
	earlier := &batchRun{Batch: r.Batch, settings: r.settings, rows: r.rows}
	switch err := earlier.openLedger(filepath.Join(r.cfg.Home, batchesFolder, filepath.Base(string(id)))); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("%s has the same job and rows: %w; --again starts another all the same", id, err)
	}
	defer earlier.close()
	if written := earlier.rowsWhere(func(_ int, row batch.Row) bool { return row.Changed }); len(written) > 0 {
		return fmt.Errorf("%s has the same job and rows, is unfinished, and has written for %d of them; go on with: bridle resume %[1]s, or give --again to send those writes a second time", id, len(written))
	}
	return nil
}

// openLedger also works out, from their runs, what became of the rows that a crash cut off.
func (r *batchRun) openLedger(dir string) (err error) {
	if r.ledger, err = batch.OpenLedger(dir, len(r.rows.Rows)); err != nil {
		return err
	}
	for _, index := range r.rowsWhere(func(_ int, row batch.Row) bool { return row.Status == batch.Running }) {
		row := r.ledger.Row(index)
		dir := r.runDir(row.Run)
		if run, err := LoadRun(dir); err == nil && run.Status != Errored { // which is what it says until it has ended
			r.conclude(index, &run.Result)
			continue
		}
		// A journal that cannot be read may have held a write.
		changes, err := Changes(dir)
		if row.Status = Pending; err != nil || len(changes) > 0 {
			row.Status, row.Changed = OutcomeUnknown, true
		}
		r.set(index, row)
	}
	return nil
}

func (r *batchRun) shareLogin(state *profile.State) {
	keep := func(state *profile.State) { r.warn(r.logins().Put(r.id, *state)) }
	if r.cfg.Sandbox.CDP != "" { // an attached browser keeps its own
		keep = nil
	}
	r.login = batch.NewLogin(state, keep)
}

// BatchDir returns the folder of the batch that name gives: a folder, a batch's id, or "last" if
// the last run was a batch's. For any other name, which may be a run's, it returns nothing.
func BatchDir(home, name string) (string, error) {
	if _, err := os.Stat(filepath.Join(name, batch.LedgerFile)); err == nil {
		return name, nil
	}
	home, err := HomeDir(home)
	if err != nil || name != "last" && !strings.HasPrefix(name, batchPrefix) {
		return "", err
	}
	entries, _ := os.ReadDir(filepath.Join(home, batchesFolder)) // there may be none
	var found string
	var latest fs.FileInfo
	for _, entry := range entries {
		dir := filepath.Join(home, batchesFolder, entry.Name())
		info, err := os.Stat(filepath.Join(dir, batch.LedgerFile))
		if err == nil && (entry.Name() == name || name == "last" && (latest == nil || !info.ModTime().Before(latest.ModTime()))) {
			found, latest = dir, info
		}
	}
	if name != "last" && found == "" {
		return "", fmt.Errorf("there is no batch %q under %s", name, home)
	}
	if dir, err := RunDir(home, name); found != "" && name == "last" && err == nil {
		// A crash may have come between a run's start and the ledger's line about it.
		if run, err := LoadRun(dir); err == nil && run.Started.After(latest.ModTime()) && run.Batch != filepath.Base(found) {
			return "", nil
		}
	}
	return found, nil
}

// ResumeBatch goes on with the batch in dir, and writes its file of results anew. It does the rows that are
// left, and those that failed for a reason that may have passed. It repeats no write unless options say so.
//
// The job, the rows and the login are those that the batch had. So are its model, limits,
// policy, profile, files and the hosts of its secrets, where cfg leaves them empty.
func ResumeBatch(ctx context.Context, dir string, options BatchResume, cfg Config) (*BatchResult, error) {
	if options.Skip && options.Redo {
		return nil, errors.New("what is skipped cannot be redone; give --skip or --redo")
	}
	if options.Rows != nil && options.ResumeOptions == (ResumeOptions{}) {
		return nil, errors.New("--rows says which rows --approve, --redo or --skip is for; give one of those")
	}
	r, err := restoreBatch(dir, options.BatchOptions, cfg)
	if err == nil {
		err = r.openLedger(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("resume %s: %w", filepath.Base(dir), err)
	}
	defer r.close()
	todo, err := r.leftToDo(options, cfg.Policy.Writes != "" || cfg.Policy.File != "")
	if err == nil && (len(todo) > 0 || r.Approve != nil && r.ledger.Totals().Counts[NeedsApproval] > 0) {
		err = r.openModel(ctx)
	}
	if err == nil {
		err = r.keepPlan()
	}
	if err != nil {
		return nil, err
	}
	r.shareLogin(r.profile)
	// A row that teaches must meet the sign-in.
	if login, err := r.logins().Get(r.id); err == nil && !r.lesson.isOpen() {
		r.shareLogin(&login)
	}
	return r.run(ctx, todo), nil
}

func restoreBatch(dir string, options BatchOptions, cfg Config) (*batchRun, error) {
	home, err := HomeDir(cfg.Home)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	p, err := batchPlans(home).Get(filepath.Base(dir))
	if err != nil {
		return nil, err
	}
	content, err := table.Load(filepath.Join(dir, rowsFile))
	if err != nil {
		return nil, err
	}
	was := p.Options
	options.Output, options.Parallel, options.Retries = cmp.Or(options.Output, was.Output), cmp.Or(options.Parallel, was.Parallel), cmp.Or(options.Retries, was.Retries)
	options.CostUSD, options.Tokens = cmp.Or(options.CostUSD, was.CostUSD), cmp.Or(options.Tokens, was.Tokens)
	b := Batch{Task: p.Task, Learn: p.Learn, Input: p.Input, Sheet: p.Sheet, Encoding: p.Encoding, Columns: p.Columns, Vars: p.Vars, BatchOptions: options}
	var steps *Recipe
	switch {
	case p.Recipe != "":
		if steps, err = ParseRecipe([]byte(p.Recipe)); err == nil {
			steps.steps.Revisit = p.Revisit
		}
	case p.Task.Text == "":
		b.Flow, err = newFlow(p.Source.Load())
	}
	if err != nil {
		return nil, err
	}
	if p.Task.Text == "" {
		b.Recipe = steps
	}
	r, err := newBatchRun(b, content, p.under(cfg))
	if err != nil {
		return nil, err
	}
	if r.id, r.dir, r.key = filepath.Base(dir), dir, p.Key; steps != nil {
		r.lesson = &lesson{steps: steps}
	}
	return r, nil
}

// leftToDo applies a resume's options, and returns the rows to run. A new policy may let held writes go.
func (r *batchRun) leftToDo(options BatchResume, newPolicy bool) ([]int, error) {
	chosen := map[int]bool{}
	for _, number := range options.Rows {
		index, found := slices.BinarySearchFunc(r.rows.Rows, number, func(row table.Row, number int) int { return row.Number - number })
		chosen[index] = chosen[index] || found
	}
	decided := 0
	todo := r.rowsWhere(func(index int, row batch.Row) bool {
		isChosen := options.Rows == nil || chosen[index]
		switch {
		case row.Status == Succeeded || row.Status == Skipped:
			return false
		case row.Held != "" && (!row.Changed || !options.Redo && !options.Skip):
			if isChosen && options.ResumeOptions.Approve {
				decided++
				r.approved[index] = row.Held
			}
			return r.approved[index] != "" || newPolicy
		case row.Changed && isChosen && (options.Redo || options.Skip):
			decided++
			if r.told[index] = (ResumeOptions{Redo: options.Redo, Skip: options.Skip}); options.Skip && r.Flow == nil {
				r.set(index, batch.Row{Status: Skipped, Run: row.Run, Changed: true})
			}
			return options.Redo || r.Flow != nil
		}
		return !row.Final && (!row.Changed || r.Flow != nil) // a flow knows which of its stages are safe
	})
	if decided == 0 && options.ResumeOptions != (ResumeOptions{}) {
		return nil, errors.New("none of those rows has a write to approve, to redo or to skip; resume the batch without that")
	}
	return todo, nil
}
