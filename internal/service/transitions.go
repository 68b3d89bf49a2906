package service

import (
	"context"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/store"
)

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
