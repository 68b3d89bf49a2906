package service

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/bridle-agent/bridle/internal/store"
)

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
