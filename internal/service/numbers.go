package service

import (
	"context"
	"maps"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/store"
)

const maxDays = 366

// Day sums up the runs that ended on one day.
type Day = store.Day

// Stats are the numbers behind a tenant's charts.
type Stats struct {
	Days []Day `json:"days" doc:"Oldest first, up to today."`
}

// Stats sums up the last days: by default 30.
func (s *Service) Stats(ctx context.Context, tenant string, days int) (stats Stats, err error) {
	if days < 0 || days > maxDays {
		return stats, refuse(ErrInvalid, "days is from 1 to %d", maxDays)
	} else if days == 0 {
		days = 30
	}
	today := time.Now().UTC().Truncate(24 * time.Hour)
	stats.Days = make([]Day, days)
	for i := 0; i < days && err == nil; i++ {
		stats.Days[i], err = s.db.Day(ctx, tenant, today.AddDate(0, 0, i+1-days))
	}
	return stats, err
}

// Totals are what one node has done since it started.
type Totals struct {
	Ended map[bridle.Status]int
	// Retries counts the runs that it queued again, and Recovered those that it took over.
	Retries, Recovered, Tokens        int
	RunSeconds, QueueSeconds, CostUSD float64
}

// Metrics are the state of the whole cluster, and of this node.
type Metrics struct {
	Queued, Running, Waiting, Nodes int
	OldestQueued                    time.Duration
	Node                            Node
	Totals
}

// Metrics returns the numbers for a monitor.
func (s *Service) Metrics(ctx context.Context) (Metrics, error) {
	load, err := s.db.Load(ctx)
	if err != nil {
		return Metrics{}, err
	}
	nodes, err := s.Nodes(ctx)
	m := Metrics{Queued: load.Queued, Running: load.Running, Waiting: load.Waiting, Nodes: len(nodes), Node: s.Self()}
	if load.Queued > 0 {
		m.OldestQueued = time.Since(load.OldestQueued)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m.Totals, m.Ended = s.totals, maps.Clone(s.totals.Ended)
	return m, err
}

// count adds an attempt to the node's history. after is what became of its run.
func (a *attempt) count(after store.Run, e ending) {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := &a.totals
	if after.Finished.IsZero() {
		t.Retries++
	} else {
		t.Ended[bridle.Status(after.Status)]++
		t.RunSeconds += after.Finished.Sub(after.Started).Seconds()
		t.QueueSeconds += after.Started.Sub(after.Created).Seconds()
	}
	if a.takenOver {
		t.Recovered++
	}
	t.Tokens, t.CostUSD = t.Tokens+e.Usage.InputTokens+e.Usage.OutputTokens, t.CostUSD+after.Cost-a.row.Cost

	switch ran := e.Dir != ""; {
	case ran && e.Status == bridle.Errored && e.Error.Kind == outcome.Environment:
		if a.failures++; a.failures >= mostFailures {
			a.restUntil = time.Now().Add(restTime)
		}
	case ran:
		a.failures = 0
	}
}
