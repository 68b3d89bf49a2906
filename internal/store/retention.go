package store

import (
	"context"
	"time"
)

// prunings delete what is older than $1.
var prunings = []string{
	`DELETE FROM approvals WHERE expires < $1`,
	`DELETE FROM sandboxes WHERE expires < $1`,
	`DELETE FROM audit WHERE time < $1`,
}

// Prune deletes the records from before a time, but for runs, whose files must go first.
func (q queries) Prune(ctx context.Context, before time.Time) error {
	for _, statement := range prunings {
		if _, err := q.exec(ctx, statement, before); err != nil {
			return err
		}
	}
	return nil
}

// OldRuns returns the ids of some runs that ended before a time.
func (q queries) OldRuns(ctx context.Context, before time.Time) ([]string, error) {
	return all(ctx, q, itself[string], `SELECT id FROM runs WHERE finished > 0 AND finished < $1 LIMIT 100`, before)
}

// DeleteRun deletes a run that has ended, with all its rows.
func (q queries) DeleteRun(ctx context.Context, id string) error {
	_, err := q.exec(ctx, `DELETE FROM runs WHERE id = $1 AND finished > 0`, id)
	return err
}
