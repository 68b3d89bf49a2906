package sandbox

import (
	"time"

	"github.com/chromedp/cdproto/browser"

	"github.com/bridle-agent/bridle/internal/cdp"
)

// heartbeatEvery is under the minute after which gateways commonly drop a quiet socket.
const heartbeatEvery = 30 * time.Second

// keepAlive keeps a rented browser while a run waits for a person, and until its connection ends.
// Browserbase ends a session that has had no command for ten minutes; a ping does not count.
func keepAlive(root *cdp.Session) {
	for tick := time.Tick(heartbeatEvery); ; {
		select {
		case <-tick:
			cdp.Send(root, browser.GetVersion, cdp.Empty{})
		case <-root.Done():
			return
		}
	}
}
