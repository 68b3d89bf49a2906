package service

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/outcome"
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

// Submit queues a run for whoever by names. A key that the tenant has
// used before gives that run again, or ErrConflict if its submission was another.
func (s *Service) Submit(ctx context.Context, tenant, by, key string, sub Submission) (Run, error) {
	if len(key) > maxKeyBytes {
		return Run{}, refuse(ErrInvalid, "an idempotency key has up to %d bytes", maxKeyBytes)
	}
	info, problem := s.check(ctx, tenant, sub)
	info.SubmittedBy = by
	return s.add(ctx, store.Run{RunInfo: info, Tenant: tenant, Key: key}, sub, problem)
}

// add queues a run, unless there is a problem. A repeat of one that was accepted is not held to that.
func (s *Service) add(ctx context.Context, row store.Run, sub Submission, problem error) (Run, error) {
	if problem != nil && row.Key == "" {
		return Run{}, problem
	}
	text, digest := encode(sub), hmac.New(sha256.New, s.sealer.clusterKey)
	digest.Write(text)
	row.Created = time.Now().UTC().Truncate(time.Millisecond)
	row.ID, row.Digest = store.NewID(row.Created), hex.EncodeToString(digest.Sum(nil))
	var earlier store.Run
	var queued int
	err := s.db.Update(ctx, func(tx *store.Tx) (err error) {
		if row.Key != "" {
			if err := tx.Lock(ctx, "key "+row.Tenant+"/"+row.Key); err != nil {
				return err
			}
			if earlier, err = tx.RunByKey(ctx, row.Tenant, row.Key); !errors.Is(err, ErrNotFound) {
				return err
			}
		}
		if problem != nil {
			return problem
		}
		if queued, err = s.admit(ctx, tx, row); err != nil {
			return err
		}
		if err := tx.AddRun(ctx, row, s.sealer.sealBytes(row.ID, text)); err != nil {
			return err
		}
		return s.requeue(ctx, tx, &row, 0, "")
	})
	switch {
	case err != nil:
		return Run{}, err
	case earlier.ID == "":
		if queued == 0 {
			s.headStart(row)
		}
		return showRun(row, nil), nil
	case earlier.Digest != row.Digest:
		return Run{}, refuse(ErrConflict, "the idempotency key belongs to run %s, which had another submission; use a new key", earlier.ID)
	}
	return s.Run(ctx, row.Tenant, earlier.ID)
}

// admit refuses a run that the queue has no room for, or that would overlap another of its schedule.
// It returns how many runs are queued.
func (s *Service) admit(ctx context.Context, tx *store.Tx, row store.Run) (queued int, err error) {
	if row.Schedule != "" {
		if err := tx.Lock(ctx, "schedule "+row.Schedule); err != nil {
			return 0, err
		}
		if other, err := tx.UnfinishedRun(ctx, row.Schedule); !errors.Is(err, ErrNotFound) {
			return 0, cmp.Or(err, refuse(ErrConflict, "the schedule's run %s has not ended", other))
		}
	}
	own, queued, err := tx.Queued(ctx, row.Tenant)
	if err == nil && own >= s.cfg.Caps.Queued {
		err = refuse(ErrBusy, "%d runs are queued already; try again when some have started", own)
	}
	return queued, err
}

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

// change has do change a tenant's run, and returns what has become of it.
func (s *Service) change(ctx context.Context, tenant, id string, do func(*store.Tx, *store.Run) error) (Run, error) {
	err := s.db.Update(ctx, func(tx *store.Tx) error {
		row, err := tx.LockRun(ctx, id)
		if err == nil && row.Tenant != tenant {
			err = ErrNotFound
		}
		if err != nil {
			return missing(err, "run", id)
		}
		return do(tx, &row)
	})
	if err != nil {
		return Run{}, err
	}
	s.news.tell(id)
	return s.Run(ctx, tenant, id)
}

// Cancel ends a run that is queued, and tells one that is under way to stop: no further write leaves it.
func (s *Service) Cancel(ctx context.Context, tenant, id string) (Run, error) {
	run, err := s.change(ctx, tenant, id, func(tx *store.Tx, row *store.Run) (err error) {
		switch row.Cancelled = true; {
		case !row.Finished.IsZero():
			return nil
		case row.Node == "":
			e := cancelled()
			if e.Writes, err = changesAfter(ctx, tx, id, 0); err != nil { // it may have been resumed
				return err
			}
			return s.finish(ctx, tx, row, e)
		}
		return tx.SaveRun(ctx, *row)
	})
	if t := s.turnOf(id); err == nil && t != nil {
		t.cancel(errCancelled)
	}
	return run, err
}

func cancelled() ending {
	return endedBy(outcome.Errorf(bridle.Cancelled, outcome.Environment, "the run was cancelled: %w", errCancelled))
}

// Resumption says what to do about work that may have written and did not finish.
type Resumption struct {
	Redo bool `json:"redo,omitempty" doc:"Do it again, even if that sends a write a second time."`
	Skip bool `json:"skip,omitempty" doc:"Go on after the stage or the rows in doubt."`
}

// Resume queues a run that did not succeed again, under its own id. A flow
// or a batch goes on from where it stopped, and anything else starts over.
func (s *Service) Resume(ctx context.Context, tenant, id string, how Resumption) (Run, error) {
	return s.change(ctx, tenant, id, func(tx *store.Tx, row *store.Run) error {
		changes, err := changesOf(ctx, tx, *row)
		switch {
		case err != nil:
			return err
		case how.Skip && (how.Redo || !isResumable(row.Kind)):
			return refuse(ErrInvalid, "skip is for a flow or a batch, and does not go with redo")
		case row.Finished.IsZero() || row.Status == string(bridle.Succeeded):
			return refuse(ErrConflict, "the run is %s; only one that has ended and did not succeed can be resumed", row.Status)
		case len(changes) > 0 && !how.Redo:
			return refuse(ErrConflict, "%s", inDoubt(changes))
		}
		if _, err := s.admit(ctx, tx, *row); err != nil {
			return err
		}
		if row.ResumedSeq, err = tx.LastSeq(ctx, id); err != nil {
			return err
		}
		row.Resume, row.Finished, row.Cancelled, row.Retries, row.Lost = string(encode(how)), time.Time{}, false, 0, 0
		return s.requeue(ctx, tx, row, 0, "it was resumed")
	})
}

// finish ends a run that is locked.
func (s *Service) finish(ctx context.Context, tx *store.Tx, row *store.Run, e ending) error {
	row.Status, row.Finished, row.Parked = string(e.Status), time.Now().UTC(), false
	brief := bridle.Result{Answer: clip(e.Answer), Steps: e.Steps, ModelCalls: e.ModelCalls, Usage: e.Usage, Error: e.Error}
	row.Brief = encode(ending{brief, e.Batch})
	if err := s.announceEnd(ctx, tx, *row, e); err != nil { // while the schedule's last success is still the one before
		return err
	}
	if e.Status == bridle.Succeeded && isResumable(row.Kind) {
		if err := tx.DeletePieces(ctx, row.ID); err != nil {
			return err
		}
	}
	if err := tx.SaveBody(ctx, row.ID, store.Result, encode(e)); err != nil {
		return err
	}
	return saveStatus(ctx, tx, *row, "")
}

// saveStatus stores a run whose status has changed, and an event that says so.
func saveStatus(ctx context.Context, tx *store.Tx, row store.Run, reason string) error {
	if err := tx.SaveRun(ctx, row); err != nil {
		return err
	}
	return tx.AddEvents(ctx, row.ID, newEvent(eventStatus, struct {
		Status string `json:"status"`
		Reason string `json:"reason,omitempty"`
	}{row.Status, reason}))
}
