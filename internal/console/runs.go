package console

import (
	"net/url"
	"slices"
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
type access struct {
	Profiles, Secrets []service.Credential
	Profile           string
	Ticked            []string
}

// Ticks reports whether a secret is chosen to begin with.
func (a access) Ticks(name string) bool { return slices.Contains(a.Ticked, name) }

func accessOf(v *visit) access {
	return access{Profiles: list[service.Credential](v, "/v1/profiles"), Secrets: list[service.Credential](v, "/v1/secrets")}
}

// draft is the run that the form for a new task starts from.
type draft struct {
	service.Submission
	Again bool
}

func home(v *visit) page {
	var from draft
	if id := v.URL.Query().Get("from"); id != "" {
		from = draft{get[service.Submission](v, "/v1/runs/"+url.PathEscape(id)+"/submission"), true}
	}
	chosen := accessOf(v)
	chosen.Profile, chosen.Ticked = from.Profile, from.Secrets
	return page{Template: "home", Section: "/", Title: "New task", Data: struct {
		Draft  draft
		Access access
		Runs   []service.Run
	}{from, chosen, list[service.Run](v, "/v1/runs?limit=6")}}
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
