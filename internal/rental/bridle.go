package rental

import (
	"context"
	"net/http"
	"net/url"

	"github.com/bridle-agent/bridle/internal/cdp"
)

var bridleKey = []string{"BRIDLE_SANDBOX_TOKEN"}

func (r *Rental) fromBridle(ctx context.Context) error {
	key := "Bearer " + variable(bridleKey)
	api := service{r.client, r.address(""), func(request *http.Request) { request.Header.Set("Authorization", key) }}
	order := struct {
		Template string `json:"template,omitempty"`
		Lifetime int    `json:"lifetime_seconds,omitempty"`
	}{r.config.Template, int(r.config.Lifetime.Seconds())}
	var created struct {
		ID  string `json:"sandbox_id"`
		CDP string `json:"cdp_url"`
	}
	if err := api.create(ctx, "/v1/sandboxes", order, &created); err != nil {
		return err
	}
	if created.ID == "" {
		return errNoSandbox
	}
	id := url.PathEscape(created.ID)
	r.release = func(ctx context.Context) error { return api.remove(ctx, http.MethodDelete, "/v1/sandboxes/"+id, nil) }
	r.liveView = func(context.Context, *cdp.Session) string { return api.base + "/sandbox/" + id }
	return r.connect(ctx, created.CDP, nil)
}
