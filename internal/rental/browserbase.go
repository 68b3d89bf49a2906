package rental

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"

	"github.com/chromedp/cdproto/target"

	"github.com/bridle-agent/bridle/internal/cdp"
)

var browserbaseKey = []string{"BROWSERBASE_API_KEY"}

func (r *Rental) fromBrowserbase(ctx context.Context) error {
	api := service{r.client, r.address(cmp.Or(os.Getenv("BROWSERBASE_BASE_URL"), "https://api.browserbase.com")), func(request *http.Request) {
		request.Header.Set("X-BB-API-Key", variable(browserbaseKey))
	}}
	// Its log and its recording would hold the secrets that are typed.
	order := map[string]any{"browserSettings": map[string]bool{
		"ignoreCertificateErrors": false, "logSession": false, "recordSession": false, "solveCaptchas": false,
	}}
	if r.config.Lifetime > 0 {
		order["timeout"] = int(r.config.Lifetime.Seconds())
	}
	var created struct{ ID, ConnectURL string }
	if err := api.create(ctx, "/v1/sessions", order, &created); err != nil {
		return err
	}
	if created.ID == "" {
		return errNoSandbox
	}
	path := "/v1/sessions/" + url.PathEscape(created.ID)
	r.release = func(ctx context.Context) error {
		err := api.remove(ctx, http.MethodPost, path, map[string]string{"status": "REQUEST_RELEASE"})
		// A session also ends with its connection, and so may have ended first.
		var session struct{ Status string }
		if err != nil && api.call(ctx, http.MethodGet, path, nil, &session) == nil && session.Status != "RUNNING" && session.Status != "PENDING" {
			return nil
		}
		return err
	}
	r.liveView = func(ctx context.Context, tab *cdp.Session) string {
		type view struct{ ID, DebuggerFullscreenURL string }
		var views struct {
			view
			Pages []view
		}
		_ = api.call(ctx, http.MethodGet, path+"/debug", nil, &views) // a run does without
		ours, _ := cdp.Call(ctx, tab, target.GetTargetInfo, target.GetTargetInfoParams{})
		for _, page := range views.Pages {
			if ours.TargetInfo != nil && page.ID == string(ours.TargetInfo.TargetID) {
				return page.DebuggerFullscreenURL
			}
		}
		return views.DebuggerFullscreenURL
	}
	return r.connect(ctx, created.ConnectURL, nil)
}
