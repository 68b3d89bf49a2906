package bridle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bridle-agent/bridle/internal/flow"
	"github.com/bridle-agent/bridle/internal/journal"
	"github.com/bridle-agent/bridle/internal/outcome"
	"github.com/bridle-agent/bridle/internal/plain"
	"github.com/bridle-agent/bridle/internal/policy"
	"github.com/bridle-agent/bridle/internal/recipe"
)

// turn is a stage, or one item of its loop: the unit that is retried and resumed.
type turn struct {
	*flowRun
	stage  *flow.Stage
	scope  flow.Values
	at     flow.Checkpoint
	filled map[string]string // the stage's variables
	url    string
}

func (t *turn) take(ctx context.Context) error {
	if err := t.mark(flow.Started, ""); err != nil {
		return err
	}
	if err := t.aim(); err != nil {
		return err
	}
	for retries := t.stage.Retries; ; retries-- {
		c, err := t.attempt(ctx)
		changes := t.changes()
		switch unanswered := slices.IndexFunc(changes, func(w Write) bool { return w.State == WriteUnknown }); {
		case err != nil && ctx.Err() != nil:
			return err
		case unanswered >= 0:
			return inDoubt(changes[unanswered:], err)
		case err == nil:
			return t.conclude(ctx, c)
		case retries == 0 || !mayPass(err):
			return err
		case len(changes) > 0:
			return inDoubt(changes, err)
		}
		if err := t.mark(flow.Retrying, err.Error()); err != nil {
			return err
		}
	}
}

// mayPass reports whether another try could end otherwise. One at a refused password could lock the account.
func mayPass(err error) bool {
	ending := outcome.Ending(err)
	return ending != nil && ending.Kind != outcome.Login && (ending.Status == Failed || ending.Status == Errored)
}

func (t *turn) mark(state flow.State, reason string) error {
	c := t.at
	c.State, c.Reason = state, reason
	return t.record.journal.Append(journal.KindStage, t.steps, c)
}

// aim works out the turn's variables, and the page that it starts from.
func (t *turn) aim() (err error) {
	if t.filled, err = t.stage.Vars(t.scope, t.secrets.Names()); err != nil {
		return outcome.Errorf(Failed, outcome.NoData, "%w", err)
	}
	address, fromValue := t.stage.Address(t.filled)
	switch {
	case address == "" && t.page == "" && t.stage.Summarise == "":
		return outcome.Errorf(Failed, outcome.NoData, "the stage before it left no page to go on from; give it a url")
	case address == "":
		return nil
	}
	if strings.HasPrefix(address, "/") && flow.NamingURL(t.flow.file.URL) != "" {
		base, err := url.Parse(t.urls[0])
		if err != nil {
			return err
		}
		address = base.Scheme + "://" + base.Host + address
	}
	if t.url, err = webAddress(address); err != nil {
		return outcome.Errorf(Failed, outcome.NoData, "%w", err)
	}
	if u, err := url.Parse(t.url); fromValue && (err != nil || t.stages[t.stage].policy.Foreign(u)) {
		return outcome.Errorf(Blocked, outcome.Policy, "%.200s is on no named host, and a value never names one; list the host under sites, or give --site", t.url)
	}
	return nil
}

// attempt does the turn once, under its stage's policy and limits.
func (t *turn) attempt(ctx context.Context) (c flow.Checkpoint, err error) {
	c = t.at
	if t.stage.Summarise != "" {
		return c, t.summarise(ctx, &c)
	}
	if err := t.enter(ctx); err != nil {
		return c, err
	}
	var done performed
	if t.stage.Task != "" {
		done, err = t.doTask(ctx, &c)
	} else {
		done, err = t.play(ctx, t.stage.Fixed)
	}
	if err != nil {
		return c, err
	}
	c.Output, c.Answer, c.Evidence, c.Derived = done.Data, done.Answer, done.Evidence, done.Derived
	if t.stage.Save != "" {
		err = t.savePage(ctx, &c)
	}
	return c, err
}

// enter has the browser running, under the stage's policy.
func (t *turn) enter(ctx context.Context) error {
	if t.driver == nil {
		if t.flow.file.NeedsModel() {
			t.model.Warm(ctx)
		}
		if err := t.launch(ctx); err != nil {
			return err
		}
		for _, fingerprint := range t.approved {
			t.driver.Approve(fingerprint)
		}
	}
	t.driver.SetPolicy(t.stages[t.stage].policy)
	return nil
}

// allot gives the session the stage's templates and limits, within what is left of the whole
// run's. The error is for work that needs a model: the run can afford no more calls.
func (t *turn) allot() error {
	whole, own := t.whole.Limits, t.stages[t.stage]
	left := policy.Limits{
		Steps:   whole.Steps - t.calls,
		Tokens:  whole.Tokens - t.usage.InputTokens - t.usage.OutputTokens,
		CostUSD: whole.CostUSD - *cmp.Or(t.usage.CostUSD, new(0.0)),
	}
	t.templates, t.cfg.Limits, t.cfg.Model = own.templates, own.cfg.Limits, ""
	switch {
	case left.Steps <= 0:
		return outcome.Errorf(Limit, outcome.Policy, "the flow reached its limit of %d model calls; raise it with --max-steps", whole.Steps)
	case left.Tokens <= 0:
		return outcome.Errorf(Limit, outcome.Policy, "the flow reached its limit of %d tokens; raise it with --max-tokens", whole.Tokens)
	case left.CostUSD <= 0:
		return outcome.Errorf(Limit, outcome.Policy, "the flow reached its limit of $%g; raise it with --max-cost", whole.CostUSD)
	}
	t.cfg.Limits, t.cfg.Model = Limits(left.Within(policy.Limits(own.cfg.Limits))), t.whole.Model
	return nil
}

// startPage returns the address to open, or nothing if the browser is on the page to go on from.
func (t *turn) startPage() string {
	stay := t.onPage && t.at.Item <= 1
	if t.onPage = false; stay {
		return t.url
	}
	return cmp.Or(t.url, t.page)
}

// play replays steps from the turn's page.
func (t *turn) play(ctx context.Context, steps *recipe.Recipe) (performed, error) {
	_ = t.allot() // with nothing left to spend, it only cannot heal
	aimed := *steps
	aimed.URL, aimed.Params = t.startPage(), slices.Sorted(maps.Keys(t.filled))
	done, err := t.replay(ctx, &Recipe{&aimed}, t.filled)
	t.healings = append(t.healings, done.healed...)
	return done, err
}

// doTask replays what an earlier item taught. It has the model do the task if there is
// no such recipe, or if that does not fit and has changed nothing.
func (t *turn) doTask(ctx context.Context, c *flow.Checkpoint) (done performed, err error) {
	known, isKnown := t.flow.learnt.Load(t.stage.Name)
	if isKnown {
		steps := *known.(*Recipe).steps
		steps.Revisit = !slices.ContainsFunc(steps.Whenever, func(h recipe.Handler) bool { return h.SignIn })
		steps.Whenever = withHandlers(t.stage.Fixed.Whenever, steps.Whenever)
		done, err = t.play(ctx, &steps)
		if c.Replayed = err == nil; err == nil && len(done.healed) > 0 {
			c.Recipe = done.learnt.YAML
		}
		if !mayPass(err) || ctx.Err() != nil || len(t.changes()) > 0 {
			return done, err
		}
		if err := t.mark(flow.Retrying, "the recipe does not fit, so the model takes over: "+err.Error()); err != nil {
			return done, err
		}
	}
	if _, err := t.play(ctx, t.stage.Fixed); err != nil { // opens the page, and deals with any sign-in on it
		return done, err
	}
	if err := t.allot(); err != nil {
		return done, err
	}
	j, err := t.prepare(ctx, Task{Text: t.stage.Task, Schema: t.stage.DataSchema, Vars: flow.UsedIn(t.filled, t.stage.Task)})
	if err != nil {
		return done, outcome.Errorf(Failed, outcome.NoData, "%w", err)
	}
	j.url, j.opened, j.given.Vars = t.stage.URL, true, flow.UsedIn(t.filled, t.stage.Task, t.stage.URL)
	// An item that the recipe did not fit, such as one with no record, is no rule for the rest.
	if done, err = t.perform(ctx, j); err == nil && !isKnown && t.stage.Learns() {
		c.Recipe = done.learnt.YAML
	}
	return done, err
}

func withHandlers(first, then []recipe.Handler) []recipe.Handler {
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(then), func(h recipe.Handler) bool {
		return slices.ContainsFunc(first, func(other recipe.Handler) bool { return other.Shows == h.Shows })
	}))
}

// conclude commits the turn, so that no resume does it again.
func (t *turn) conclude(ctx context.Context, c flow.Checkpoint) error {
	c.State, c.Output = flow.Finished, journal.MaskJSON(plain.MustJSON(c.Output), t.secrets.Mask)
	if t.stage.Summarise == "" {
		t.onPage = true
		writes := t.driver.Writes()
		signedIn := slices.ContainsFunc(writes[t.settled:], func(w Write) bool { return w.Repeatable && !w.Incidental })
		if t.settled = len(writes); signedIn || c.Item <= 1 || c.Item == c.Items {
			t.keepLogin(ctx)
		}
		if c.Item == c.Items {
			c.Page = t.address(ctx)
		}
	}
	if c.Saved != "" && t.stage.Into == "" {
		t.record.resumesFrom(c.Saved)
	}
	if err := t.commit(journal.KindStage, c); err != nil {
		return err
	}
	t.note(c)
	return nil
}

// address returns where the browser is, if a later stage is to go on from there. The turn is
// done whatever fails now: it is that stage which then cannot start.
func (t *turn) address(ctx context.Context) string {
	stages := t.flow.file.Stages
	if !slices.ContainsFunc(stages[slices.Index(stages, t.stage)+1:], func(s *flow.Stage) bool { return s.URL == "" && s.Summarise == "" }) {
		return ""
	}
	page, err := t.driver.Observe(ctx)
	if err != nil {
		return ""
	}
	return t.reveal(page.URL)
}

// keepLogin saves the cookies and storage for a resume. An attached browser keeps its own.
func (t *turn) keepLogin(ctx context.Context) {
	if t.cfg.Sandbox.CDP != "" {
		return
	}
	state, err := t.driver.State(ctx)
	if err == nil {
		err = t.keeper.logins().Put(t.keeper.firstRun, *state)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintf(t.cfg.Log, "warning: a resume would have to sign in again: %s\n", t.secrets.Mask(err.Error()))
	}
}
