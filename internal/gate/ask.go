package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bridle-agent/bridle/internal/egress"
	"github.com/bridle-agent/bridle/internal/outcome"
)

// Approver decides what the policy leaves to a person. It is given one question
// at a time, and should return when ctx ends. An error ends the run.
type Approver func(ctx context.Context, a Approval) (Decision, error)

// Decision is an approver's answer. The model is told the reason for a refusal.
type Decision struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty"`
	// By is who decided, for the journal.
	By string `json:"by,omitempty"`
}

type approvalEntry struct {
	Question Approval `json:"question"`
	Decision
}

// An answer is kept until the request that it is for collects it.
type answer struct {
	Decision
	err error // the question was withdrawn, or the approver failed
}

var (
	errRefused = errors.New("the approver refused it")
	errGaveUp  = errors.New("the page gave up while it waited for approval")
	errEnded   = errors.New("the run has ended")
)

// screenshotTime bounds a capture, which can stall behind the very navigation that is held.
const screenshotTime = 3 * time.Second

// Wait blocks while a write or a question waits for a person, and then returns
// Err. If ctx ends first, the open question is withdrawn.
func (g *Gate) Wait(ctx context.Context) error {
	g.mu.Lock()
	released := g.released
	g.mu.Unlock()
	if released != nil {
		select {
		case <-released:
		case <-ctx.Done():
			g.withdrawQuestion()
			return context.Cause(ctx)
		}
	}
	return g.Err()
}

func (g *Gate) withdrawQuestion() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.withdraw != nil {
		g.withdraw()
	}
}

// hold makes Wait block until release is called.
func (g *Gate) hold() (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held++; g.held == 1 {
		g.released = make(chan struct{})
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.held--; g.held == 0 {
			close(g.released)
			g.released = nil
		}
	}
}

// obtain returns nil once it has collected an approval for key. The question
// about a write outlives ctx: a page gives up sooner than a person decides, and
// the approval then waits for the same request to be made again.
func (g *Gate) obtain(ctx context.Context, key any, question func() Approval) error {
	defer g.hold()()
	for {
		if found, err := g.collect(key); found {
			return err
		}
		egress.Hold(ctx)
		select {
		case g.turn <- struct{}{}:
		case <-ctx.Done():
			return errGaveUp
		}
		if found, err := g.collect(key); found {
			<-g.turn
			return err
		}

		answered, release := make(chan struct{}), g.hold()
		_, write := key.(writeKey)
		asking := ctx
		if _, action := key.(actionKey); !action {
			asking = context.WithoutCancel(ctx)
		}
		go func() {
			defer release()
			a := question()
			if g.ask(asking, key, a) && write && ctx.Err() != nil {
				g.notify(fmt.Sprintf("%s %s was approved after the page had given up on it: redo the step in the same way, and it will be sent once", a.Method, clip(g.mask(a.URL), 200)))
			}
			<-g.turn
			close(answered)
		}()
		select {
		case <-answered:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return errGaveUp
		}
	}
}

// collect takes the answer for key, if there is one. An approval is used up,
// unless it is of a host; a refusal stays, so that retries ask nothing.
func (g *Gate) collect(key any) (found bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	a, found := g.answers[key]
	switch {
	case g.ending != nil || g.closed:
		return true, errEnded
	case !found:
		return false, nil
	case a.err != nil:
		return true, a.err
	case !a.Approved && a.Reason != "":
		return true, fmt.Errorf("%w (%s)", errRefused, a.Reason)
	case !a.Approved:
		return true, errRefused
	}
	if _, host := key.(hostKey); !host {
		delete(g.answers, key)
	}
	return true, nil
}

// ask puts one question, files its answer under key, and reports whether it was yes.
func (g *Gate) ask(ctx context.Context, key any, a Approval) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	g.mu.Lock()
	g.withdraw, a.Step = cancel, g.step
	if g.closed {
		cancel()
	}
	g.mu.Unlock()
	if g.config.Waiting != nil {
		defer g.config.Waiting()()
	}

	a = g.show(a)
	if g.config.Screenshot != nil {
		shooting, stop := context.WithTimeout(ctx, screenshotTime)
		a.Screenshot = g.config.Screenshot(shooting)
		stop()
	}
	decision, err := g.config.Approver(ctx, a)
	switch {
	case ctx.Err() != nil:
		decision, err = Decision{}, errors.New("the question was withdrawn")
	case err != nil:
		ending := outcome.Ending(err)
		if ending == nil {
			ending = outcome.Errorf(outcome.NeedsApproval, outcome.Policy, "%s needs approval, but the approver failed: %w", a.subject(), err)
		}
		decision = Decision{}
		g.endWith(ending)
	}
	if err != nil {
		decision.Reason = err.Error()
	}
	decision.Reason = g.mask(decision.Reason)

	a.Fields = abridge(a.Fields)
	g.journal("approval", a.Step, approvalEntry{a, decision})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withdraw, g.answers[key] = nil, answer{decision, err}
	return decision.Approved
}
