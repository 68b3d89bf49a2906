package sandbox

import (
	"context"
	"errors"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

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
		if err = s.ping(p.ctx, startTimeout); err != nil {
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
			if s.ping(p.ctx, exitTimeout) != nil {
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

// ping has the first tab run a script. The browser answers well before that tab's renderer is up, or after it has died.
func (s *Sandbox) ping(ctx context.Context, patience time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, cdp.ErrTimeout)
	defer cancel()
	root := s.conn.Browser()
	tabs, err := cdp.Call(ctx, root, target.GetTargets, target.GetTargetsParams{Filter: target.Filter{{Type: "page"}}})
	if err != nil {
		return err
	}
	if len(tabs.TargetInfos) == 0 {
		return errors.New("the browser has no tab")
	}
	tab, err := cdp.Call(ctx, root, target.AttachToTarget, target.AttachToTargetParams{TargetID: tabs.TargetInfos[0].TargetID, Flatten: new(true)})
	if err != nil {
		return err
	}
	if _, err := cdp.Send(s.conn.Session(tab.SessionID), runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}).WaitFor(ctx, patience); err != nil {
		return err
	}
	_, err = cdp.Call(ctx, root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: tab.SessionID})
	return err
}
