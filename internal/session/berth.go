package session

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/bridle-agent/bridle/internal/gate"
	"github.com/bridle-agent/bridle/internal/page"
	"github.com/bridle-agent/bridle/internal/profile"
	"github.com/bridle-agent/bridle/internal/sandbox"
)

// Berth is a browser between two sessions of the same user and settings, such as the rows
// of a batch. It has its cookies and its cache, shows no page, and can send no write.
type Berth struct {
	sandbox *sandbox.Sandbox
	browser *page.Browser
	tenant  *atomic.Pointer[Session]
	uploads map[string]string
}

// Close ends a browser that no session is to take over. A nil *Berth has none.
func (b *Berth) Close() error {
	if b == nil {
		return nil
	}
	return (&Session{sandbox: b.sandbox, browser: b.browser}).closeBrowser()
}

func (s *Session) moveIn(b *Berth) error {
	s.sandbox, s.browser, s.tenant, s.files.inBrowser = b.sandbox, b.browser, b.tenant, b.uploads
	s.show(b.browser)
	if s.config.Profile != nil {
		s.learn(s.config.Profile)
	}
	s.tenant.Store(s)
	s.sandbox.Lease(s.gate)
	return s.recordSandbox(s.sandbox)
}

// Vacate is Close, but keeps the browser for another session. The Berth is nil, and the
// browser ended, if anything of this session might carry over into the next.
func (s *Session) Vacate(ctx context.Context) (berth *Berth, err error) {
	err = s.end(func() bool {
		inFlight := slices.ContainsFunc(s.Writes(), func(w gate.Write) bool { return w.State == gate.Unknown })
		// Diagnostics listen to a browser from its start.
		if !inFlight && s.config.Diagnostics == (Diagnostics{}) && s.browser.Clear(ctx) {
			berth = &Berth{s.sandbox, s.browser, s.tenant, s.files.inBrowser}
		}
		return berth != nil
	})
	return berth, err
}

// Restore puts a login that another session made into the browser.
func (s *Session) Restore(ctx context.Context, state *profile.State) error {
	s.camera.wait()
	s.learn(state)
	s.config.Profile = state
	return s.explain(s.browser.Restore(ctx, state))
}
