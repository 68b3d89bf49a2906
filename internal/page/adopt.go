package page

import (
	"context"

	"github.com/chromedp/cdproto/runtime"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// Adopt is [Open] for a Browser that was opened ahead of its run, and has shown no page.
// It must have had the same Settings and the same folder for downloads.
func (b *Browser) Adopt(ctx context.Context, options Options) error {
	b.update(func() {
		options.Settings = b.options.Settings
		b.options, b.mask, b.lastID = options, options.Mask, options.LastID
	})
	t, err := b.tab(ctx)
	if err == nil {
		err = options.OnTarget(t.session, "page")
	}
	if err == nil { // as in prepare, the reply shows that what OnTarget sent is in force
		_, err = cdp.Call(ctx, t.session, runtime.RunIfWaitingForDebugger, cdp.Empty{})
	}
	if err != nil {
		return b.classify(err)
	}
	return b.hide(ctx, t)
}
