package console

import (
	"net/url"
	"time"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/service"
)

var (
	statuses = []bridle.Status{
		service.Queued, service.Running, service.Waiting, bridle.Succeeded, bridle.Failed, bridle.Blocked, bridle.NeedsApproval,
		bridle.NeedsHuman, bridle.OutcomeUnknown, bridle.Limit, bridle.Errored, bridle.Cancelled,
	}
	kinds = []string{"task", "recipe", "flow", "batch"}
)

// access is what a job may be given to get into a site.
type access struct{ Profiles, Secrets []service.Credential }

func accessOf(v *visit) access {
	return access{list[service.Credential](v, "/v1/profiles"), list[service.Credential](v, "/v1/secrets")}
}

func home(v *visit) page {
	return page{Template: "home", Section: "/", Title: "New task", Data: struct {
		Draft  url.Values
		Access access
		Runs   []service.Run
	}{v.URL.Query(), accessOf(v), list[service.Run](v, "/v1/runs?limit=6")}}
}

func runs(v *visit) page {
	asked, filter := v.URL.Query(), url.Values{}
	for _, name := range []string{"q", "status", "kind", "schedule", "cursor"} {
		if value := asked.Get(name); value != "" {
			filter.Set(name, value)
		}
	}
	if within, err := time.ParseDuration(asked.Get("within")); err == nil {
		filter.Set("since", time.Now().Add(-within).UTC().Format(time.RFC3339))
	}
	found := get[listing[service.Run]](v, "/v1/runs?"+filter.Encode())

	from := func(cursor string) string {
		query := v.URL.Query()
		query.Set("cursor", cursor)
		return "/runs?" + query.Encode()
	}
	return page{Template: "runs", Section: "/runs", Title: "Runs", Data: struct {
		listing[service.Run]
		Asked         url.Values
		Filtered      bool
		Newest, Older string
		Statuses      []bridle.Status
		Kinds         []string
	}{found, asked, len(filter) > 0, from(""), from(found.Next), statuses, kinds}}
}
