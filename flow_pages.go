package bridle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bridle-agent/bridle/internal/agent"
	"github.com/bridle-agent/bridle/internal/disk"
	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/markdown"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
)

const pagesFolder = "pages"

// savedPage is the output of a stage that saves.
type savedPage struct {
	URL   string          `json:"url"`
	Title string          `json:"title"`
	Time  time.Time       `json:"time"`
	Path  string          `json:"path"`
	Data  json.RawMessage `json:"data,omitempty"` // of the stage's task or steps
}

// savePage writes the current page as Markdown, and makes that the turn's output.
func (t *turn) savePage(ctx context.Context, c *flow.Checkpoint) error {
	_, err := t.work(ctx, func(ctx context.Context, _ agent.Config) (none performed, _ error) {
		page, err := t.driver.Observe(ctx)
		if err != nil {
			return none, err
		}
		if page.Status >= http.StatusBadRequest {
			return none, outcome.Errorf(Failed, outcome.NoData, "%s answered %d %s, so it was not saved", page.URL, page.Status, http.StatusText(page.Status))
		}
		text, err := t.driver.Markdown(ctx, markdown.Options{})
		if err != nil {
			return none, cmp.Or(outcome.Ending(err), outcome.Errorf(Failed, outcome.NoData, "%w", err))
		}
		saved := savedPage{URL: t.reveal(page.URL), Title: t.reveal(page.Title), Time: time.Now().UTC().Truncate(time.Second), Path: t.freePath(), Data: c.Output}
		content := fmt.Appendf(nil, "---\nurl: %q\ntitle: %q\ntime: %s\n---\n\n%s\n", saved.URL, saved.Title, saved.Time.Format(time.RFC3339), strings.TrimSpace(t.reveal(text)))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(saved.Path), 0o700), disk.Replace(saved.Path, content)); err != nil {
			return none, fmt.Errorf("save the page: %w", err)
		}
		c.Output, c.Saved, c.Answer = plain.MustJSON(saved), saved.Path, "Saved "+saved.Path
		return none, nil
	})
	return err
}

// reveal gives the user the real values where the model is shown placeholders. Text that only looks like one stays.
func (t *turn) reveal(text string) string {
	restored, _ := t.redactor.Restore(text)
	return restored
}

// freePath returns a path that no other page of the flow has, even where case does not count.
func (t *turn) freePath() string {
	base := filepath.Join(cmp.Or(t.stage.Into, filepath.Join(t.keeper.dir(), pagesFolder)), t.stage.FileName(t.filled))
	path := base + ".md"
	for n := 2; t.saved[strings.ToLower(path)]; n++ {
		path = fmt.Sprintf("%s-%d.md", base, n)
	}
	return path
}

// summarise has the model answer from earlier outputs alone. No page backs what it says, so all of it is derived.
func (t *turn) summarise(ctx context.Context, c *flow.Checkpoint) (err error) {
	if err := t.allot(); err != nil {
		return err
	}
	request := agent.Summary{Text: t.secrets.Mask(flow.Fill(t.stage.Summarise, t.filled))}
	if request.Material, err = t.material(); err != nil {
		return outcome.Errorf(Failed, outcome.NoData, "%w", err)
	}
	if t.stage.DataSchema != nil {
		if request.Schema, err = agent.ParseDataSchema(t.stage.DataSchema); err != nil {
			return err
		}
	}
	limits := t.cfg.Limits
	cfg := agent.Config{Model: t.model, Journal: t.record.journal, StepsBefore: t.steps, Limits: agent.Limits{Steps: limits.Steps, Tokens: limits.Tokens, CostUSD: limits.CostUSD}}
	if t.cfg.Policy.RedactForModel {
		cfg.Redactor = t.redactor
	}
	ctx, stop := t.clock.Start(ctx, limits.Time)
	defer stop()
	done, err := agent.Summarise(ctx, request, cfg)
	t.steps, t.calls, t.usage = t.steps+done.Steps, t.calls+done.ModelCalls, t.usage.Add(done.Usage)
	if c.Output, c.Answer, c.Derived = done.Data, done.Answer, []string{""}; request.Schema == nil {
		c.Output = plain.MustJSON(done.Answer)
	}
	return explain(ctx, err)
}

// material returns what the stage is to summarise: outputs, and the pages that the flow saved and that those name.
func (t *turn) material() (material []agent.Material, err error) {
	for _, name := range t.stage.From {
		value, getErr := t.scope.Get(name)
		if getErr != nil {
			return nil, getErr
		}
		material = append(material, agent.Material{Name: name, Text: string(value)})
		journal.MaskJSON(value, func(text string) string {
			if text != "" && t.saved[strings.ToLower(text)] && err == nil {
				var content []byte
				content, err = os.ReadFile(text)
				material = append(material, agent.Material{Name: filepath.Base(text), Text: string(content)})
			}
			return text
		})
	}
	return material, err
}
