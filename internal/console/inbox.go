package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/api"
	"github.com/bridle-agent/bridle/internal/service"
)

// question is an approval or a question, as its card shows it.
type question struct {
	service.Approval
	Held bridle.Approval
	Me   api.Me
}

func questions(v *visit, filter url.Values) (all []question) {
	for _, approval := range list[service.Approval](v, "/v1/approvals?"+filter.Encode()) {
		q := question{Approval: approval, Me: v.me}
		if approval.Request != nil && json.Unmarshal(approval.Request, &q.Held) != nil {
			v.fail(&problem{http.StatusInternalServerError, "the request of approval " + q.ID + " cannot be read"})
		}
		all = append(all, q)
	}
	return all
}

// pending gives those of a run or a sandbox, or all. The oldest is first, so that a new one moves no other's buttons.
func pending(v *visit, of string) []question {
	all := questions(v, url.Values{"state": {"pending"}, "run_id": {of}})
	slices.SortStableFunc(all, func(a, b question) int { return a.Created.Compare(b.Created) })
	return all
}

func waiting(v *visit) string {
	const most = 20
	switch found := get[listing[struct{}]](v, "/v1/approvals?state=pending&limit="+strconv.Itoa(most)); {
	case len(found.Items) == 0:
		return ""
	case found.Next != "":
		return strconv.Itoa(most) + "+"
	default:
		return strconv.Itoa(len(found.Items))
	}
}

func inbox(v *visit) page {
	decided := slices.DeleteFunc(questions(v, url.Values{"limit": {"30"}}), func(q question) bool { return q.State == "pending" })
	return page{Template: "inbox", Section: "/inbox", Title: "Inbox", Data: struct{ Pending, Decided []question }{pending(v, ""), decided}}
}

// pulse is all that changes on a page that is otherwise still: the menu's count, and what a sandbox holds.
func pulse(v *visit) page {
	var held []question
	if id := v.URL.Query().Get("of"); id != "" {
		held = pending(v, id)
	}
	return page{Template: "pulse", Data: held}
}
