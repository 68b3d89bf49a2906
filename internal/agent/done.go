package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/bridle-agent/bridle/internal/agent/evidence"
	"github.com/bridle-agent/bridle/internal/gate"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/session"
)

const (
	maxRejections    = 5
	maxProblemsShown = 5
)

// answer is the parameters of done.
type answer struct {
	Success  bool             `json:"success"`
	Answer   string           `json:"answer"`
	Data     any              `json:"data,omitempty"` // a json.RawMessage once parsed
	Evidence []evidence.Claim `json:"evidence,omitempty"`
}

var doneAction = session.Define[answer]("done", "end the task; data is JSON, evidence a list of quotes", nil)

// Validation is the journal's record of a check on a reply or on its done.
type Validation struct {
	Of       string   `json:"of"`
	OK       bool     `json:"ok"`
	Problems []string `json:"problems,omitempty"`
}

// finish judges a done. afterActions says that the page may have changed since it was observed.
func (r *run) finish(ctx context.Context, params json.RawMessage, afterActions bool) (finished bool, err error) {
	given, data, err := parseAnswer(params, r.task.Schema)
	if err != nil {
		return false, r.rejectAnswer([]string{err.Error()})
	}
	if afterActions || r.countWrites(gate.Sent) != r.pageWrites {
		if err := r.observe(ctx, r.step()); err != nil {
			return false, err
		}
	}
	given.Answer = r.restore(given.Answer)
	if !given.Success {
		r.result.Answer = given.Answer
		return false, r.explainFailure(cmp.Or(oneLine(given.Answer, maxReport), "the model gave no reason"))
	}

	verdict := r.evidence.Check(data, given.Evidence, r.pageWrites)
	data = journal.MaskJSON(data, r.restore)
	if err := r.task.Schema.Check(data); err != nil {
		verdict.Problems = append([]string{"data does not match the schema: " + r.Redactor.Redact(err.Error())}, verdict.Problems...)
	}
	if len(verdict.Problems) > 0 {
		return false, r.rejectAnswer(verdict.Problems)
	}
	if err := errors.Join(
		r.record(journal.KindExtraction, r.step(), map[string]any{"data": data, "evidence": verdict.Quotes, "sources": verdict.Sources}),
		r.record(journal.KindValidation, r.step(), Validation{Of: doneAction.Name, OK: true}),
	); err != nil {
		return false, err
	}
	r.Driver.MarkEvidence(verdict.Quotes)
	r.result.Answer, r.result.Data = given.Answer, data
	for _, quote := range verdict.Quotes {
		quote.Quote, quote.URL = r.restore(quote.Quote), r.restore(quote.URL)
		r.result.Evidence = append(r.result.Evidence, quote)
	}
	for _, source := range verdict.Sources {
		if source.Derived {
			r.result.Derived = append(r.result.Derived, source.Field)
		}
	}
	return true, nil
}

// restore gives the user the real values where the model was shown placeholders.
// One that the model made up stays as it is, and is then in no quote.
func (r *run) restore(text string) string {
	restored, _ := r.Redactor.Restore(text)
	return restored
}

// rejectAnswer tells the model why its done did not pass, or gives up on it.
func (r *run) rejectAnswer(problems []string) error {
	if more := len(problems) - maxProblemsShown; more > 0 {
		problems = append(problems[:maxProblemsShown], fmt.Sprintf("and %d more", more))
	}
	if err := r.record(journal.KindValidation, r.step(), Validation{Of: doneAction.Name, Problems: problems}); err != nil {
		return err
	}
	if r.rejections++; r.rejections == maxRejections {
		return outcome.Errorf(outcome.Failed, outcome.Model, "the model's answer did not check out in %d tries: %s", r.rejections, oneLine(problems[0], maxReport))
	}
	for _, problem := range problems {
		r.history.report("done rejected: " + problem)
	}
	return nil
}

// parseAnswer reads done's parameters. data keeps the model's own order and digits.
func parseAnswer(params json.RawMessage, schema *DataSchema) (given answer, data json.RawMessage, err error) {
	var fields object
	if err := json.Unmarshal(params, &fields); err != nil {
		return answer{}, nil, err
	}
	if given.Success, err = strconv.ParseBool(asText(fields["success"])); err != nil {
		return answer{}, nil, errors.New("success must be true or false")
	}
	given.Answer = asText(fields["answer"])
	given.Evidence = parseClaims(fields["evidence"])
	// Models that are held to a flat schema put the data's JSON in a string.
	if data = fields["data"]; schema == nil || schema.Check(data) != nil {
		data = unquoteJSON(data)
	}
	return given, data, nil
}

func parseClaims(raw json.RawMessage) (claims []evidence.Claim) {
	for _, item := range asList(unquoteJSON(raw)) {
		var claim evidence.Claim
		if json.Unmarshal(item, &claim) != nil {
			claim = evidence.Claim{Quote: asText(item)}
		}
		claims = append(claims, claim)
	}
	return claims
}
