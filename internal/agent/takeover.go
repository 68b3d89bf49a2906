package agent

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/bridle-agent/bridle/internal/session"
)

// personsPart stands in a recipe for what a person did, which is not recorded.
var personsPart = json.RawMessage(`{"question":"A person took over here when this was learnt. Do their part, then go on."}`)

// takeTurn waits out a pause, and keeps people out until end is called. If the
// page or the task may since have changed, it tells the model, and says so.
func (r *run) takeTurn(ctx context.Context) (overtaken bool, end func(), err error) {
	news, end, err := r.Driver.Turn(ctx)
	if err != nil || !news.TakenOver && news.Note == "" {
		return false, end, err
	}
	if news.Acted && r.Driver.Watcher != nil {
		r.Driver.Watcher.Did("ask_human", personsPart, session.Report{Replaced: true}, nil)
	}
	var told []string
	if news.TakenOver {
		told = append(told, "a person took over the browser and has handed it back; go on from the page as it is now")
	}
	if news.Note != "" {
		told = append(told, "the person who watches left a note")
		r.history.note(r.Redactor.Redact(r.Driver.Mask(news.Note)))
	}
	if len(r.history.steps) == 0 {
		r.history.begin(r.step())
	}
	r.history.report(strings.Join(told, "; "))
	return true, end, nil
}
