package service

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/store"
)

// The statuses of a run that has not ended.
const (
	Queued  bridle.Status = "queued"
	Running bridle.Status = "running"
	Waiting bridle.Status = "waiting" // for a person
)

const (
	maxKeyBytes = 200
	usualPage   = 50
	longestPage = 500
)

type (
	// RunInfo is what is known of a run beside its result.
	RunInfo = store.RunInfo
	// RunFilter chooses runs. A page has 50 by default, and up to 500.
	RunFilter = store.RunFilter
)

// Run is a submission and what has come of it.
type Run struct {
	bridle.Result
	RunInfo
	Batch *bridle.BatchTotals `json:"batch,omitempty" doc:"Each row's result is in the artefact results.csv."`
}

// RunSummary is a run in a list.
type RunSummary struct {
	RunID      string        `json:"run_id"`
	Status     bridle.Status `json:"status"`
	Answer     string        `json:"answer" doc:"Its start."`
	Steps      int           `json:"steps"`
	ModelCalls int           `json:"model_calls"`
	Usage      bridle.Usage  `json:"usage"`
	Error      *bridle.Error `json:"error"`
	RunInfo
	Batch *bridle.BatchTotals `json:"batch,omitempty"`
}

func summarise(row store.Run) RunSummary {
	r := showRun(row, row.Brief)
	return RunSummary{r.RunID, r.Status, r.Answer, r.Steps, r.ModelCalls, r.Usage, r.Error, r.RunInfo, r.Batch}
}

// Ended reports whether the run's status is final, unless it is resumed.
func (r Run) Ended() bool { return !r.Finished.IsZero() }

// ending is the part of a Run that is stored as JSON.
type ending struct {
	bridle.Result
	Batch *bridle.BatchTotals `json:"batch,omitempty"`
}

func endedBy(err *bridle.Error) ending {
	return ending{Result: bridle.Result{Status: err.Status, Error: err}}
}

func showRun(row store.Run, stored []byte) Run {
	var e ending
	if !row.Finished.IsZero() {
		_ = json.Unmarshal(stored, &e) // the row has the status, whatever becomes of the rest
	}
	r := Run{e.Result, row.RunInfo, e.Batch}
	if r.RunID, r.Status = row.ID, bridle.Status(row.Status); r.Error != nil {
		r.Error.Status = r.Status
	}
	r.Evidence, r.Derived, r.Writes = orEmpty(r.Evidence), orEmpty(r.Derived), orEmpty(r.Writes)
	r.Violations, r.Downloads = orEmpty(r.Violations), orEmpty(r.Downloads)
	return r
}

func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func (s *Service) row(ctx context.Context, tenant, id string) (store.Run, error) {
	row, err := s.db.Run(ctx, tenant, id)
	return row, missing(err, "run", id)
}

// bodies is the store, or a transaction.
type bodies interface {
	Body(ctx context.Context, id string, body store.Body) ([]byte, error)
}

func (s *Service) submission(ctx context.Context, db bodies, id string) (sub Submission, err error) {
	sealed, err := db.Body(ctx, id, store.Submission)
	if err == nil {
		err = s.sealer.open(id, sealed, &sub)
	}
	return sub, err
}

// Submitted returns a run's submission, without its files and webhooks.
func (s *Service) Submitted(ctx context.Context, tenant, id string) (Submission, error) {
	if _, err := s.row(ctx, tenant, id); err != nil {
		return Submission{}, err
	}
	sub, err := s.submission(ctx, s.db, id)
	sub.Files, sub.Notify = nil, nil
	return sub, err
}

// Run returns a run as it stands.
func (s *Service) Run(ctx context.Context, tenant, id string) (Run, error) {
	row, err := s.row(ctx, tenant, id)
	var result []byte
	if err == nil && !row.Finished.IsZero() {
		result, err = s.db.Body(ctx, id, store.Result)
	}
	return showRun(row, result), err
}

// Wait returns a run once it has ended, or as it stands after patience.
func (s *Service) Wait(ctx context.Context, tenant, id string, patience time.Duration) (Run, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		news := s.news.about(id)
		if run, err := s.Run(ctx, tenant, id); err != nil || run.Ended() || await(waiting, news) != nil {
			return run, err
		}
	}
}

// Runs returns a page of runs, newest first, and the cursor of the next page if there may be one.
func (s *Service) Runs(ctx context.Context, tenant string, f RunFilter) (runs []RunSummary, next string, err error) {
	if len(f.Search) > maxKeyBytes {
		return nil, "", refuse(ErrInvalid, "a search has up to %d bytes", maxKeyBytes)
	}
	f.Limit = pageSize(f.Limit) + 1
	rows, err := s.db.Runs(ctx, tenant, f)
	if len(rows) == f.Limit {
		rows = rows[:len(rows)-1]
		next = rows[len(rows)-1].ID
	}
	return convert(rows, summarise), next, err
}

func pageSize(asked int) int { return min(cmp.Or(max(asked, 0), usualPage), longestPage) }
