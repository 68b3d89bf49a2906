package page

import (
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// stallPatience is how long a download may go without a byte before an action stops waiting for it.
const stallPatience = 30 * time.Second

// Download is a file that the browser has fetched, or failed to.
type Download struct {
	GUID, Name, URL string // Name is the site's suggestion, and no safe path
	Bytes           int64
	Failure         string

	began, moved time.Time
	done         bool
}

func (b *Browser) watchDownloads(root *cdp.Session) {
	on(b, root, browser.DownloadWillBegin, func(e *browser.EventDownloadWillBegin) {
		f := b.frames[e.FrameID]
		if f == nil && b.options.Attached {
			return
		}
		b.downloads[e.GUID] = &Download{GUID: e.GUID, Name: e.SuggestedFilename, URL: e.URL, began: time.Now(), moved: time.Now()}
		b.action.downloadsBegun++
		if f == nil {
			return
		}
		f.navigating = time.Time{}
		if t := f.tab; t.opener != nil && t.loaded.IsZero() { // a tab that was opened for the file alone
			cdp.Send(root, target.CloseTarget, target.CloseTargetParams{TargetID: t.id})
			b.closed(t)
		}
	})
	on(b, root, browser.DownloadProgress, func(e *browser.EventDownloadProgress) {
		d := b.downloads[e.GUID]
		if d == nil || d.done {
			return
		}
		if int64(e.ReceivedBytes) > d.Bytes {
			d.Bytes, d.moved = int64(e.ReceivedBytes), time.Now()
		}
		switch limit := b.options.MaxDownload; {
		case limit > 0 && int64(max(e.ReceivedBytes, e.TotalBytes)) > limit:
			d.done, d.Failure = true, fmt.Sprintf("it is over the limit of %d bytes", limit)
			cdp.Send(root, browser.CancelDownload, browser.CancelDownloadParams{GUID: e.GUID, BrowserContextID: b.options.Context})
		case e.State == "canceled":
			d.done, d.Failure = true, "it was broken off"
		case e.State == "completed":
			d.done = true
		}
	})
	behaviour := browser.SetDownloadBehaviorParams{Behavior: "allowAndName", DownloadPath: b.options.DownloadDir, EventsEnabled: new(true), BrowserContextID: b.options.Context}
	if b.options.DownloadDir == "" {
		behaviour.Behavior = "default"
	}
	cdp.Send(root, browser.SetDownloadBehavior, behaviour)
}

// expectDownload notes a sign of one. There may be several signs of the same.
func (b *Browser) expectDownload() { b.action.downloadAsked = time.Now() }

func (b *Browser) downloadingUntil() time.Time {
	end := until(b.action.downloadsBegun == 0 && !b.action.downloadAsked.IsZero(), b.deadline(b.action.downloadAsked, 2*askedPatience))
	for _, d := range b.downloads {
		if !d.done {
			end = later(end, b.deadline(d.moved, stallPatience))
		}
	}
	return end
}

// TakeDownloads returns each download once, when it has ended.
func (b *Browser) TakeDownloads() []Download {
	b.mu.Lock()
	defer b.mu.Unlock()
	var ended []Download
	for guid, d := range b.downloads {
		if d.done {
			ended = append(ended, *d)
			delete(b.downloads, guid)
		}
	}
	slices.SortFunc(ended, func(a, b Download) int { return a.began.Compare(b.began) })
	return ended
}
