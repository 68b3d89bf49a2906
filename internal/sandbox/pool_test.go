package sandbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

func (tab *tab) Tab() *cdp.Session { return tab.Session }

func fitFirstTab(ctx context.Context, s *Sandbox) (Fitting, error) {
	tabs, err := cdp.Call(ctx, s.conn.Browser(), target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: "page"}}})
	if err != nil {
		return nil, err
	}
	attached, err := cdp.Call(ctx, s.conn.Browser(), target.AttachToTarget, target.AttachToTargetParams{TargetID: tabs.TargetInfos[0].TargetID, Flatten: new(true)})
	return &tab{Session: s.conn.Session(attached.SessionID)}, err
}

// hurried is a pool whose only slow pace is the head start.
func hurried(t *testing.T, config Config, size PoolSize, idle time.Duration) *Pool {
	p := newPool(config, size, fitFirstTab, pace{check: 20 * time.Millisecond, idle: idle, headStart: time.Hour})
	t.Cleanup(p.Close)
	return p
}

func (p *Pool) reach(t *testing.T, what string, holds func(PoolStats) bool) {
	t.Helper()
	giveUp := time.After(time.Minute)
	for tick := time.Tick(5 * time.Millisecond); !holds(p.Stats()); {
		select {
		case <-tick:
		case <-giveUp:
			t.Fatalf("the pool never came to %s: %+v", what, p.Stats())
		}
	}
}

func (p *Pool) reachWarm(t *testing.T, n int) {
	t.Helper()
	p.reach(t, "its size", func(s PoolStats) bool { return s.Warm == n && s.Starting == 0 })
}

func (p *Pool) taken(t *testing.T) *Sandbox {
	s, err := p.Start(t.Context(), p.config)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestPoolGrowsWithTheQueueAndShrinksWhenIdle(t *testing.T) {
	p := hurried(t, Config{}, PoolSize{Min: 1, Max: 3}, 0)
	p.reachWarm(t, 1)
	p.Expect(100)
	p.reachWarm(t, 3)
	p.Expect(0)
	p.reachWarm(t, 1)

	used := p.taken(t)
	if s := p.Stats(); s.Hits != 1 || s.InUse != 1 || s.Warm+s.Starting != 0 {
		t.Errorf("during the run's head start: %+v", s)
	}
	check(t, used.Close())
	p.reachWarm(t, 1)
	if next := p.taken(t); next == used || used.conn.Browser().Err() == nil {
		t.Error("a used sandbox lives on")
	}
}

func TestPoolGrowsWhenRunsFindNone(t *testing.T) {
	p := hurried(t, Config{}, PoolSize{Max: 1}, time.Hour)
	check(t, p.taken(t).Close())
	p.reachWarm(t, 1)
	p.taken(t)
	if s := p.Stats(); s.Misses != 1 || s.Hits != 1 {
		t.Errorf("%+v", s)
	}
}

func TestPoolReplacesWhatBreaksWhileItWaits(t *testing.T) {
	p := hurried(t, Config{}, PoolSize{}, time.Hour)
	for name, spoil := range map[string]func(*Sandbox){
		"browser": func(s *Sandbox) { cdp.Send(s.conn.Browser(), browser.Close, cdp.Empty{}) },
		"tab":     func(s *Sandbox) { cdp.Send(s.fitting.Tab(), page.Close, cdp.Empty{}) },
	} {
		s := started(t, Config{})
		s.fitting = firstTab(t, s)
		spoil(s)
		if _, broken := p.offer(s); !broken {
			t.Errorf("a dead %s went unnoticed", name)
		}
	}
}

func TestPoolReportsFailedStarts(t *testing.T) {
	p := hurried(t, Config{Browser: "no-such-browser"}, PoolSize{Min: 1, Max: 1}, time.Hour)
	p.reach(t, "a second try", func(s PoolStats) bool { return s.Failures > 1 && strings.Contains(s.LastError, "no-such-browser") })
	_, err := p.Start(t.Context(), p.config)
	wantError(t, err, "no-such-browser")
}

func TestPoolOutlivesARunThatGivesUp(t *testing.T) {
	p := hurried(t, Config{}, PoolSize{Min: 1, Max: 1}, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s, err := p.Start(ctx, p.config); err == nil {
		check(t, s.Close())
	}
	p.reachWarm(t, 1)
	p.taken(t)
	if s := p.Stats(); s.Warm != 0 {
		t.Errorf("the warm one was passed over: %+v", s)
	}
}
