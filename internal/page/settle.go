package page

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/page"
	"golang.org/x/sync/errgroup"

	"github.com/bridle-agent/bridle/internal/cdp"
	"github.com/bridle-agent/bridle/internal/page/outline"
)

const (
	scriptPatience = 3 * time.Second // for a document's timers and frames
	settlePatience = 45 * time.Second
	idleTime       = 500 * time.Millisecond
	mostSettled    = 8 // frames
)

// How thoroughly to settle.
const (
	fully   = false
	briefly = true // without waiting for a frame, if nothing has moved
)

type settled struct {
	Parsing     bool          `json:"parsing"`
	Changed     bool          `json:"changed"`
	Downloads   int           `json:"downloads"`
	Rewritten   *outline.Part `json:"rewritten"`
	Intercepted *outline.Part `json:"intercepted"`
}

// settle waits until what the action set off is over: navigations, requests,
// tabs and downloads as the browser reports them, timers and drawing as each document does.
func (b *Browser) settle(ctx context.Context, acted *document, brief bool) error {
	for start := time.Now(); ; brief = fully {
		end := func() time.Time { return b.deadline(start, settlePatience) }
		if err := b.waitWhile(ctx, func() time.Time { return b.busyUntil(end()) }); err != nil {
			return err
		}
		t, err := b.tab(ctx)
		if err != nil {
			return err
		}
		var stirs int
		var over bool
		b.update(func() {
			b.stopOverdue(t)
			b.action.onlyTyped = false
			stirs, over = b.stirs, b.isBlocked() || time.Now().After(end())
		})
		if over {
			return nil
		}
		again, err := b.settleDocuments(ctx, t, acted, brief)
		if err != nil {
			return err
		}
		if !again && read(b, func() bool { return b.stirs == stirs && time.Now().After(b.busyUntil(end())) }) {
			return nil
		}
	}
}

// busyUntil is when to stop waiting for what is under way. Only a download may go on past end.
func (b *Browser) busyUntil(end time.Time) time.Time {
	t := b.current
	if t == nil || t.crashed || b.isBlocked() {
		return time.Time{}
	}
	busy := b.action.popupAsked.Add(askedPatience)
	if b.options.NetworkIdle {
		busy = later(busy, b.action.lastTraffic.Add(idleTime))
	}
	for _, f := range b.frames {
		if f.tab == t && !f.navigating.IsZero() && (f.stirred || f == t.main) {
			busy = later(busy, b.deadline(f.navigating, f.patience))
		}
	}
	for _, r := range b.requests {
		if r.tab == t && !r.standing {
			busy = later(busy, b.deadline(r.since, r.patience))
		}
	}
	if busy.After(end) {
		busy = end
	}
	return later(busy, b.downloadingUntil())
}

// stopOverdue gives up a navigation that has had its time, since the page answers nothing meanwhile.
func (b *Browser) stopOverdue(t *tab) {
	f := t.main
	if f.navigating.IsZero() || b.paused > 0 || b.isBlocked() || time.Now().Before(b.deadline(f.navigating, f.patience)) {
		return
	}
	f.navigating = time.Time{}
	if f.patience == navigationPatience {
		b.action.timedOut = t.asked.url
		cdp.Send(t.session, page.StopLoading, cdp.Empty{})
	}
}

// settleDocuments asks, at once, each document that the action can have touched.
func (b *Browser) settleDocuments(ctx context.Context, t *tab, acted *document, brief bool) (again bool, err error) {
	main, err := b.documentOf(ctx, t.main)
	if err != nil {
		return true, unlessOvertaken(err)
	}
	docs := read(b, func() []*document { return b.documentsToSettle(main, acted) })
	reacted := read(b, func() bool { return b.action.changed })
	results := make([]settled, len(docs))
	var group errgroup.Group
	for i, doc := range docs {
		group.Go(func() (err error) {
			limit, ctx := scriptPatience, ctx
			if doc != main && doc != acted {
				var cancel context.CancelFunc
				limit = time.Second
				ctx, cancel = context.WithTimeout(ctx, framePatience)
				defer cancel()
			}
			results[i], err = callFor[settled](ctx, doc, limit, "settle", limit.Milliseconds(), brief, reacted)
			if doc == main && (overtaken(err) || results[i].Parsing && read(b, func() bool { return b.isLoading(t) })) {
				again = true
			}
			if doc != main && doc != acted {
				return nil
			}
			return unlessOvertaken(err)
		})
	}
	if err := group.Wait(); err != nil {
		return false, err
	}
	for i, result := range results {
		b.update(func() {
			b.action.changed = b.action.changed || result.Changed
			if result.Downloads > 0 {
				b.expectDownload()
			}
		})
		if field := result.Rewritten; field != nil {
			err = fmt.Errorf("once it was left, %s became %s, so nothing was clicked; fill it in the page's own format", docs[i].label(*field), b.mask.Quote(field.Value, 100))
		}
		if result.Intercepted != nil {
			err = errors.Join(err, fmt.Errorf("%s came under the mouse in its place, so nothing was clicked", docs[i].label(*result.Intercepted)))
		}
	}
	return again, err
}

func (b *Browser) documentsToSettle(main, acted *document) []*document {
	docs := []*document{main}
	t := main.frame.tab
	if acted != nil && acted != main && !acted.gone && acted.frame.tab == t {
		docs = append(docs, acted)
	}
	for _, f := range b.frames {
		if f.tab == t && f.doc != nil && len(docs) < mostSettled && !slices.Contains(docs, f.doc) && (f.stirred || slices.Contains(t.onScreen, f)) {
			docs = append(docs, f.doc)
		}
	}
	return docs
}
