package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // its errors

	"github.com/bridle-agent/bridle/internal/store"
)

// The engine is DBOS. It keeps the queues, the delays and the schedules, and hands out jobs.
const (
	// jobVersion is the format of the jobs. Nodes share work only if theirs is the same.
	jobVersion = "1"

	runQueue     = "runs"
	webhookQueue = "webhooks"

	runJob      = "run"
	webhookJob  = "webhook"
	scheduleJob = "schedule"

	// queueInterval is how often a node with room asks for work.
	queueInterval = 100 * time.Millisecond
	// strayTime is far more than a node takes to begin a job that it was given.
	strayTime = 10 * time.Second
	// webhooksAtOnce is high, as a delivery keeps its place while it waits to try again.
	webhooksAtOnce = 1000
)

// ticket is the job that stands for a run. Only the one with the run's latest number counts.
type ticket struct {
	Run    string
	Number int
}

func (s *Service) startEngine(ctx context.Context) (err error) {
	sqlite, postgres := s.db.Database()
	s.engine, err = dbos.NewContext(context.WithoutCancel(ctx), dbos.Config{
		AppName: "bridle", SQLiteSystemDB: sqlite, SystemDBPool: postgres, ExecutorID: s.id, ApplicationVersion: jobVersion,
		SchedulerPollingInterval: 2 * time.Second, Logger: slog.New(warnings{s.cfg.Log.Handler(), s.life}),
	})
	if err != nil {
		return fmt.Errorf("start the queue: %w", err)
	}
	register(s, runJob, func(ctx dbos.Context, t ticket) error { return s.take(ctx, t) })
	register(s, webhookJob, s.deliver)
	register(s, scheduleJob, s.tick)
	s.listen()
	if _, err = dbos.RegisterQueue(s.engine, webhookQueue, dbos.WithWorkerConcurrency(webhooksAtOnce)); err == nil {
		err = s.setWidth(s.cfg.Slots, dbos.QueueConflictNeverUpdate)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("start the queue: %w", err), dbos.Shutdown(s.engine, time.Second))
	}
	return dbos.Launch(s.engine)
}

// register tells the engine how to do a kind of job, and keeps track of those that this node is doing.
func register[In any](s *Service, name string, do func(dbos.Context, In) error) {
	dbos.RegisterWorkflow(s.engine, func(ctx dbos.Context, in In) (any, error) {
		id, err := dbos.GetWorkflowID(ctx)
		if err != nil {
			return nil, err
		}
		s.jobs.Store(id, true)
		defer s.jobs.Delete(id)
		return nil, do(ctx, in)
	}, dbos.WithWorkflowName(name))
}

// setWidth says how many runs the engine gives a node at once. That is one number
// for all nodes, so it is the largest one's, and a smaller one hands the rest back.
func (s *Service) setWidth(slots int, conflict dbos.QueueConflictResolution) error {
	_, err := dbos.RegisterQueue(s.engine, runQueue, dbos.WithWorkerConcurrency(max(slots, 1)),
		dbos.WithQueueBasePollingInterval(queueInterval), dbos.WithQueueOnConflict(conflict))
	return err
}

// listen has the engine offer this node runs only while it wants them.
func (s *Service) listen() {
	if s.wantsRuns() {
		dbos.ListenQueues(s.engine, runQueue, webhookQueue)
	} else {
		dbos.ListenQueues(s.engine, webhookQueue)
	}
}

// enqueue gives a run that is locked a new ticket. One that has had its
// turn before goes ahead of the others of its priority. The caller saves the run.
func (s *Service) enqueue(tx *store.Tx, row *store.Run, delay time.Duration) error {
	rank := 2 * (1 + maxPriority - row.Priority) // the lowest goes first
	if row.Ticket > 0 {
		rank--
	}
	row.Ticket, row.Parked = row.Ticket+1, false
	_, err := dbos.Enqueue[bool](s.engine, runQueue, runJob, ticket{row.ID, row.Ticket}, dbos.WithEnqueueTransaction(tx.SQL),
		dbos.WithEnqueueWorkflowID(fmt.Sprint(row.ID, "/", row.Ticket)), dbos.WithEnqueuePriority(uint(rank)), dbos.WithEnqueueDelay(delay))
	return err
}

// requeue makes a run that is locked a queued one.
func (s *Service) requeue(ctx context.Context, tx *store.Tx, row *store.Run, delay time.Duration, reason string) error {
	row.Status, row.Node = string(Queued), ""
	if err := s.enqueue(tx, row, delay); err != nil {
		return err
	}
	return saveStatus(ctx, tx, *row, reason)
}

// rescue queues again the jobs of dead nodes, which the engine has no heartbeat to tell. Of this
// node's own, it finds those that it took as the database went down, and never heard that it had.
func (s *Service) rescue(nodes ...string) error {
	jobs, err := dbos.ListWorkflows(s.engine, dbos.WithFilterExecutorIDs(nodes...), dbos.WithFilterStatus(dbos.WorkflowStatusPending),
		dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	for i := 0; i < len(jobs) && err == nil; i++ {
		job := jobs[i]
		if _, doing := s.jobs.Load(job.ID); job.ExecutorID != s.id || !doing && time.Since(job.StartedAt) > strayTime {
			s.cfg.Log.Warn("queueing a job again, as its node is not doing it", "job", job.ID, "node", job.ExecutorID)
			_, err = dbos.ResumeWorkflow[any](s.engine, job.ID, dbos.WithResumeQueue(job.QueueName))
		}
	}
	return err
}

// forgetJobs deletes the engine's record of the jobs that ended before a time.
func (s *Service) forgetJobs(before time.Time) error {
	for {
		jobs, err := dbos.ListWorkflows(s.engine, dbos.WithFilterCompletedBefore(before), dbos.WithFilterLimit(500),
			dbos.WithFilterStatus(dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
		if err != nil || len(jobs) == 0 {
			return err
		}
		if err := dbos.DeleteWorkflows(s.engine, convert(jobs, func(job dbos.WorkflowStatus) string { return job.ID })); err != nil {
			return err
		}
	}
}

// warnings keeps the engine's chatter, and its complaints about being shut down, out of the log.
type warnings struct {
	slog.Handler
	life context.Context
}

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.life.Err() == nil && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs), w.life}
}
