package session

import (
	"context"

	"github.com/bridle-agent/bridle/internal/page"
	"github.com/bridle-agent/bridle/internal/sandbox"
)

// NewPool keeps sandboxes ready for sessions with config's Sandbox and Browser, each with its first tab set up.
func NewPool(config Config, size sandbox.PoolSize) *sandbox.Pool {
	return sandbox.NewPool(config.sandbox(), size, func(ctx context.Context, box *sandbox.Sandbox) (sandbox.Fitting, error) {
		return page.Open(ctx, box.Conn(), page.Options{Settings: config.Browser, DownloadDir: box.DownloadDir()})
	})
}

func (c Config) sandbox() sandbox.Config {
	width, height := c.Browser.Viewport()
	return sandbox.WithWindow(c.Sandbox, sandbox.Window{Width: width, Height: height, Locale: c.Browser.Locale, TimeZone: c.Browser.TimeZone, Rest: c.Browser})
}

// openPages takes over the tab that a pool has set up, or sets one up.
func openPages(ctx context.Context, box *sandbox.Sandbox, options page.Options) (*page.Browser, error) {
	if browser, isWarm := box.Fitting().(*page.Browser); isWarm {
		return browser, browser.Adopt(ctx, options)
	}
	return page.Open(ctx, box.Conn(), options)
}
