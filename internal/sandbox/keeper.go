package sandbox

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/runtime"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// keep holds one sandbox, and replaces it as often as need be, until it is taken or not wanted.
func (p *Pool) keep() {
	for p.ctx.Err() == nil {
		s := p.warm()
		if s == nil {
			select {
			case p.ready <- nil: // the run tries for itself, and so learns why
				return
			case <-p.ctx.Done():
			case <-time.After(p.pace.check):
			}
			if p.retire() {
				return
			}
			continue
		}
		taken, broken := p.offer(s)
		if taken {
			return
		}
		p.locked(func() {
			if p.stats.Warm--; broken {
				p.stats.Replaced++
			}
		})
		_ = s.Close() // it was never used
		if !broken {
			return
		}
	}
}

// warm returns a sandbox whose tab is ready for a page, or nil.
func (p *Pool) warm() *Sandbox {
	p.locked(func() { p.stats.Starting++ })
	p.lanes <- struct{}{}
	s, err := Start(p.ctx, p.config)
	if err == nil {
		if s.fitting, err = p.fit(p.ctx, s); err != nil {
			_ = s.Close()
			s = nil
		}
	}
	<-p.lanes
	p.locked(func() {
		if p.stats.Starting--; err == nil {
			p.stats.Warm++
			p.stats.LastError = ""
		} else if p.ctx.Err() == nil {
			p.stats.Failures++
			p.stats.LastError = err.Error()
		}
	})
	return s
}

func (p *Pool) offer(s *Sandbox) (taken, broken bool) {
	since := time.Now()
	for s.conn.Browser().Err() == nil {
		select {
		case p.ready <- s:
			return true, false
		case <-p.ctx.Done():
			return false, false
		case <-s.conn.Browser().Done():
		case <-time.After(p.pace.check):
			if time.Since(since) > p.pace.idle && p.retire() {
				return false, false
			}
			if !s.answers(p.ctx) {
				return false, p.ctx.Err() == nil
			}
		}
	}
	return false, true
}

// retire reports whether the pool has a keeper too many, and if so counts the caller out.
func (p *Pool) retire() (surplus bool) {
	p.locked(func() {
		if surplus = p.unclaimed > p.wanted(); surplus {
			p.unclaimed--
		}
	})
	return surplus
}

// liveTab is nil if the tab or the browser is known to have died.
func (s *Sandbox) liveTab() *cdp.Session {
	if tab := s.fitting.Tab(); tab != nil && tab.Err() == nil {
		return tab
	}
	return nil
}

// answers asks the tab, since the browser would answer even with its renderer hung.
func (s *Sandbox) answers(ctx context.Context) bool {
	tab := s.liveTab()
	if tab == nil {
		return false
	}
	_, err := cdp.Send(tab, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}).WaitFor(ctx, exitTimeout)
	return err == nil
}
