package service

import (
	"context"
	"errors"
	"os"
	"time"
)

const sweepInterval = time.Minute

// Retention is how long what has ended is kept.
func (s *Service) Retention() time.Duration { return s.cfg.Retention }

// sweep deletes what is past its retention. Any number of nodes may do so at once.
func (s *Service) sweep(ctx context.Context) error {
	before := time.Now().Add(-s.cfg.Retention)
	err := errors.Join(s.db.ExpireApprovals(ctx), s.db.Prune(ctx, before), s.forgetJobs(time.Now().Add(-time.Hour)))
	for err == nil {
		var ids []string
		if ids, err = s.db.OldRuns(ctx, before); len(ids) == 0 {
			break
		}
		for i := 0; i < len(ids) && err == nil; i++ {
			err = s.forget(ctx, ids[i])
		}
	}
	return err
}

// forget deletes a run's files before its rows, which are all that tells of them.
func (s *Service) forget(ctx context.Context, id string) error {
	files, err := s.db.Artefacts(ctx, id)
	for i := 0; i < len(files) && err == nil; i++ {
		if folder := recordFolder(files[i].Name); folder != "" {
			err = os.RemoveAll(s.absolute(folder))
		}
		if err == nil && s.bucket != nil {
			err = s.bucket.Delete(ctx, files[i].Name)
		}
	}
	if err != nil {
		return err
	}
	return s.db.DeleteRun(ctx, id)
}
