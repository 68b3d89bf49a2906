package service

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/store"
)

// withEarlier adds to an attempt's ending what the run's other attempts, or its rows, wrote and spent.
func (a *attempt) withEarlier(ctx context.Context, tx *store.Tx, e ending) (ending, error) {
	if a.row.Attempts == 1 && a.row.Kind != kindBatch {
		return e, nil
	}
	changes, err := changesAfter(ctx, tx, a.row.ID, 0)
	if err != nil {
		return e, err
	}
	e.Writes = append(slices.DeleteFunc(slices.Clone(e.Writes), bridle.Write.Changed), changes...)
	stored, err := tx.Body(ctx, a.row.ID, store.Result)
	var earlier ending
	if err != nil || e.Batch != nil || json.Unmarshal(stored, &earlier) != nil { // a batch counts for itself
		return e, err
	}
	if e.RunID == a.name() {
		e.ModelCalls, e.Usage = e.ModelCalls+earlier.ModelCalls, e.Usage.Add(earlier.Usage)
	} else { // nothing ran
		e.ModelCalls, e.Usage = earlier.ModelCalls, earlier.Usage
	}
	return e, nil
}
