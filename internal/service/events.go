package service

import (
	"context"
	"hash/crc32"
	"iter"
	"sync"
	"time"

	"github.com/bridle-agent/bridle/internal/store"
)

// Event is an entry of a run's journal, or one of the service's own.
type Event = store.Event

// The service's own kinds of event.
const (
	eventStatus = "status" // status and reason
	eventAsking = "asking" // an Approval
	eventRow    = "row"    // a bridle.BatchRow
)

const (
	eventsAtOnce = 200
	// pollInterval is how soon someone who waits learns what another node did.
	pollInterval = 300 * time.Millisecond
)

func newEvent(kind string, data any) Event {
	return Event{Time: time.Now(), Kind: kind, Data: encode(data)}
}

// Events yields a run's events after a sequence number. With follow, it goes on until the run has ended.
func (s *Service) Events(ctx context.Context, tenant, id string, after int64, follow bool) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			news := s.news.about(id)
			row, err := s.row(ctx, tenant, id) // first, as a run that has ended has all its events
			var events []Event
			if err == nil {
				events, err = s.db.Events(ctx, id, after, eventsAtOnce)
			}
			for _, e := range events {
				if after = e.Seq; !yield(e, nil) {
					return
				}
			}
			if err == nil && len(events) < eventsAtOnce {
				if !follow || !row.Finished.IsZero() {
					return
				}
				err = await(ctx, news)
			}
			if err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// signals wake those who wait for news of a run or an approval from this node.
// Many ids share a channel, so nothing needs cleaning up.
type signals struct {
	mu       sync.Mutex
	channels [256]chan struct{}
}

func (s *signals) channel(id string) *chan struct{} {
	return &s.channels[byte(crc32.ChecksumIEEE([]byte(id)))]
}

func (s *signals) about(id string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.channel(id)
	if *c == nil {
		*c = make(chan struct{})
	}
	return *c
}

func (s *signals) tell(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.channel(id); *c != nil {
		close(*c)
		*c = nil
	}
}

// await returns when it is worth looking again.
func await(ctx context.Context, news <-chan struct{}) error {
	select {
	case <-news:
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
	return ctx.Err()
}
