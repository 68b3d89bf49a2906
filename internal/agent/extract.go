package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/bridle-agent/bridle/internal/agent/evidence"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/session"
)

// Finding is what one piece of a page gives of some data. Its evidence has been checked.
type Finding struct {
	Data      json.RawMessage // with every field of the shape; null or [] where the piece has none
	Evidence  []evidence.Quote
	Derived   []string
	Picked    Picked
	Continues bool // a list goes on beyond the page
}

// Extract asks, in one call, for what a piece of a page has of the data that request describes.
func Extract(ctx context.Context, cfg Config, request string, shape Shape, piece session.Piece, spent *Result) (Finding, error) {
	asked := shape.asked()
	described, err := plain.JSON(asked)
	if err != nil {
		return Finding{}, err
	}
	schema := replyOf(
		field{"picked", wordOf("all", "named", "judged")}, field{"data", asked},
		field{"evidence", evidenceSchema()}, field{"continues", &jsonschema.Schema{Type: "boolean"}},
	)
	var reply struct {
		Picked         Picked
		Data, Evidence json.RawMessage
		Continues      bool
	}
	if err := askOnce(ctx, cfg, "extract.md", nil, fmt.Sprintf("Request: %s\nSchema of data: %s", request, described), schema, piece, spent, &reply); err != nil {
		return Finding{}, err
	}
	if !hasType(shape.Schema, "string") {
		reply.Data = unquoteJSON(reply.Data)
	}
	given, err := decodeAny(reply.Data)
	if err != nil {
		return Finding{}, unusable("%w", err)
	}

	r, step := &run{Config: cfg}, cfg.StepsBefore+spent.Steps
	found, problems := r.checkFinding(shape, given, parseClaims(reply.Evidence), piece, step)
	if err := r.record(journal.KindValidation, step, Validation{Of: "extract", OK: problems == nil, Problems: problems[:min(len(problems), maxProblemsShown)]}); err != nil {
		return Finding{}, err
	}
	if problems != nil {
		return Finding{}, outcome.Errorf(outcome.Failed, outcome.Model, "the model's data did not check out: %s", oneLine(problems[0], maxReport))
	}
	found.Picked, found.Continues = reply.Picked, reply.Continues
	return found, nil
}

// checkFinding is stricter than the check of a done: true and false need a quote
// too, and a value that is not in its quote counts only where the shape expects that.
func (r *run) checkFinding(shape Shape, given any, claims []evidence.Claim, piece session.Piece, step int) (found Finding, problems []string) {
	mayDerive := map[string]bool{}
	quoted := shape.rebuild("", given, func(path string, of *jsonschema.Schema, value any) any {
		if of.Format == LinkFormat || value == "" {
			return nil
		}
		truth, isTruth := value.(bool)
		if mayDerive[path] = isTruth || of.Enum != nil || of.Comment == Derived; isTruth {
			return strconv.FormatBool(truth)
		}
		return value
	})
	if len(mayDerive) > 0 {
		data, _ := json.Marshal(quoted) // it came from JSON
		r.witness(piece.URL, step, 0, piece.Lines)
		verdict := r.evidence.Check(data, claims, 0)
		found.Evidence, problems = verdict.Quotes, verdict.Problems
		for _, source := range verdict.Sources {
			if source.Derived && !mayDerive[source.Field] {
				problems = append(problems, fmt.Sprintf("the value %.120q of %s is not in its quote; if it is to be worked out, tag its field `extract:\"derived\"`", fmt.Sprint(source.Value), source.Field))
			} else if source.Derived {
				found.Derived = append(found.Derived, source.Field)
			}
		}
	}
	for i, quote := range found.Evidence {
		found.Evidence[i].Quote, found.Evidence[i].URL = r.restore(quote.Quote), r.restore(quote.URL)
	}
	found.Data, _ = plain.JSON(shape.rebuild("", given, func(path string, of *jsonschema.Schema, value any) any {
		if text, isText := value.(string); of.Format != LinkFormat && isText {
			return r.restore(text)
		} else if of.Format != LinkFormat {
			return value
		}
		id, _ := strconv.Atoi(fmt.Sprint(value))
		address := r.Driver.Mask(piece.Links[id])
		if address == "" {
			problems = append(problems, fmt.Sprintf("%.120q, given for %s, is not the id of a link on the page", fmt.Sprint(value), path))
		}
		found.Evidence = append(found.Evidence, evidence.Quote{Field: path, Quote: address, URL: r.restore(piece.URL), Step: step})
		return address
	}))
	return found, problems
}
