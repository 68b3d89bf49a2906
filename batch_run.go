package bridle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bridle-agent/bridle/internal/batch"
	"github.com/bridle-agent/bridle/internal/model"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/table"
)

const (
	// finishingTime lets a row that is under way end, as one cut off after a write is in doubt.
	finishingTime = 5 * time.Second
	// mostBroken successive rows mean that the site or the machine is down, and not the rows.
	mostBroken = 10
)

// batchRun is one go at a batch: the first, or one that resumes it. A row is known by its index in rows.
type batchRun struct {
	Batch
	settings        // of a row; a flow's rows settle their own
	given    Config // as the caller gave it
	id, dir  string
	key      string // the same for the same job and rows
	rows     *table.Table
	ledger   *batch.Ledger
	login    *batch.Login
	lesson   *lesson
	model    *model.Client // nil if no row may call one
	retries  atomic.Int64  // that are left

	// These change only between passes.
	approved map[int]string        // fingerprints
	told     map[int]ResumeOptions // what a resume has said about a row's doubt

	stop   context.CancelCauseFunc // lets no more rows start
	asking sync.Mutex              // one question at a time

	mu     sync.Mutex
	broken int // successive rows
}

// openModel opens the one model that all rows share, if any may need it.
func (r *batchRun) openModel(ctx context.Context) error {
	if r.Task.Text == "" && r.cfg.Model == "" && (r.Flow == nil || !r.Flow.NeedsModel()) {
		return nil
	}
	opener := newSession(r.settings)
	if !r.costLimitSet && r.CostUSD != runsWorth*r.cfg.Limits.CostUSD {
		opener.costLimitSet, opener.cfg.Limits.CostUSD = true, r.CostUSD
	}
	if err := opener.openModel(ctx); err != nil {
		return explain(ctx, err)
	}
	r.model = opener.model
	return nil
}

func (r *batchRun) close() {
	if r.model != nil {
		r.warn(r.model.Close())
	}
	if r.ledger != nil {
		r.warn(r.ledger.Close())
	}
}

func (r *batchRun) warn(err error) {
	if err != nil {
		fmt.Fprintf(r.cfg.Log, "warning: %s\n", r.secrets.Mask(err.Error()))
	}
}

func (r *batchRun) rowsWhere(keep func(index int, row batch.Row) bool) (indexes []int) {
	for index := range r.rows.Rows {
		if keep(index, r.ledger.Row(index)) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// run does the rows, then those whose writes are approved, and reports on all.
func (r *batchRun) run(ctx context.Context, todo []int) *BatchResult {
	if r.OnStart != nil {
		r.OnStart(r.id, r.ledger.Totals())
	}
	open, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.stop = stop
	working, halt := outlasting(ctx, finishingTime)
	defer halt()

	workers := make([]*worker, r.Parallel) // none has a browser before it has a row
	pool := r.cfg.Pool
	if pool == nil && len(todo) > 1 && !r.cfg.Sandbox.IsRemote() {
		pool, _ = NewPool(max(1, min(len(workers), len(todo))/2), r.cfg) // the Config has been checked
		defer pool.Close()
	}
	for i := range workers {
		workers[i] = &worker{batchRun: r, seat: batch.Seat{Login: r.login}, pool: pool}
		defer workers[i].retire()
	}
	for declined := map[int]bool{}; open.Err() == nil; {
		waiting := r.pass(open, working, workers, todo)
		clear(r.told) // it was said of one try
		if todo = r.askAbout(open, declined); len(todo) == 0 {
			break
		}
		todo = append(todo, waiting...)
	}
	return r.report(explain(open, open.Err()))
}

// outlasting returns a context that ends a while after ctx, and for the same cause.
func outlasting(ctx context.Context, while time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	forget := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(while):
			cancel(context.Cause(ctx))
		case <-longer.Done():
		}
	})
	return longer, func() { forget(); cancel(nil) }
}

// pass does each row once, for as long as open lasts. If the batch cannot learn
// until a write is approved, it returns the rows that wait for that.
func (r *batchRun) pass(open, working context.Context, workers []*worker, todo []int) (waiting []int) {
	for ; len(todo) > 0 && r.lesson.isOpen() && open.Err() == nil; todo = todo[1:] {
		if result := workers[0].do(open, working, todo[0]); result.Status == NeedsApproval && result.ModelCalls > 0 && r.lesson.isOpen() {
			return todo[1:] // each would pay a model to stop at the same place
		}
	}
	var next atomic.Int64
	var busy sync.WaitGroup
	for _, w := range workers {
		busy.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(todo)) && open.Err() == nil; i = next.Add(1) - 1 {
				w.do(open, working, todo[i])
			}
		})
	}
	busy.Wait()
	return nil
}

// askAbout puts the held writes to Approve, each once, and returns the rows that it lets go.
func (r *batchRun) askAbout(open context.Context, asked map[int]bool) []int {
	if r.Approve == nil || open.Err() != nil {
		return nil
	}
	indexes := r.rowsWhere(func(index int, row batch.Row) bool { return row.Held != "" && !asked[index] })
	if len(indexes) == 0 {
		return nil
	}
	numbers, err := r.Approve(open, r.heldWrites(indexes))
	if err != nil {
		r.stop(cmp.Or(outcome.Ending(err), outcome.Errorf(NeedsApproval, outcome.Policy, "writes need approval, but the approver failed: %w", err)))
		return nil
	}
	numbers = slices.Sorted(slices.Values(numbers))
	return slices.DeleteFunc(indexes, func(index int) bool {
		_, approved := slices.BinarySearch(numbers, r.rows.Rows[index].Number)
		// A row that holds the same write twice would be asked about for ever.
		held := r.ledger.Row(index).Held
		if asked[index] = !approved || r.approved[index] == held; !asked[index] {
			r.approved[index] = held
		}
		return asked[index]
	})
}

// ended takes note of a row's last result.
func (r *batchRun) ended(index int, vars map[string]string, result *Result) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isBroken(result) {
		r.broken++
	} else if result.RunID != "" {
		r.broken = 0
	}
	if r.broken == mostBroken {
		r.stop(outcome.Errorf(Errored, result.Error.Kind, "%d successive rows could not be run; the last: %w", mostBroken, result.Error))
	}
	if r.OnRow != nil {
		r.OnRow(BatchRow{r.rows.Rows[index].Number, vars, result}, r.ledger.Totals())
	}
}

// isBroken reports whether a row met trouble that has nothing to do with its values.
func isBroken(result *Result) bool {
	return result.Status == Errored || result.Status == Failed && result.Error.Kind == outcome.Environment
}

// overspent fails if one more model call, of the size of those so far, would pass a limit.
func (r *batchRun) overspent() error {
	spent := r.ledger.Totals()
	next := 1 + 1/float64(max(1, spent.ModelCalls))
	switch cost := spent.Usage.CostUSD; {
	case cost != nil && *cost*next > r.CostUSD:
		return outcome.Errorf(Limit, outcome.Policy, "the batch reached its limit of $%g; resume it with a higher --total-cost", r.CostUSD)
	case float64(spent.Usage.InputTokens+spent.Usage.OutputTokens)*next > float64(r.Tokens):
		return outcome.Errorf(Limit, outcome.Policy, "the batch reached its limit of %d tokens; resume it with a higher --total-tokens", r.Tokens)
	}
	return nil
}
