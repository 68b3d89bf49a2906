package rental

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	proto "github.com/chromedp/cdproto/cdp"

	"github.com/bridle-agent/bridle/internal/cdp"
)

type liveURLReply struct {
	LiveURL string `json:"liveURL"`
}

// fromBrowserless has nothing to give back: each connection gets a new browser, which ends with it.
func (r *Rental) fromBrowserless(ctx context.Context) error {
	u, err := url.Parse(r.address("wss://production-sfo.browserless.io"))
	if err != nil {
		return withoutURL(err)
	}
	u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1)
	query := u.Query()
	if token := variable([]string{"BROWSERLESS_TOKEN"}); token != "" { // a server of one's own may need none
		query.Set("token", token)
	}
	if r.config.Lifetime > 0 {
		query.Set("timeout", strconv.FormatInt(r.config.Lifetime.Milliseconds(), 10))
	}
	u.RawQuery = query.Encode()
	r.liveView = func(ctx context.Context, tab *cdp.Session) string {
		// Only some plans have this. Watching must not resize the page under the agent.
		command := proto.Command[map[string]any, liveURLReply]{Method: "Browserless.liveURL"}
		params := map[string]any{"resizable": false}
		if r.config.Lifetime > 0 {
			params["timeout"] = r.config.Lifetime.Milliseconds()
		}
		reply, _ := cdp.Call(ctx, tab, command, params)
		return reply.LiveURL
	}
	return r.connect(ctx, u.String(), nil)
}
