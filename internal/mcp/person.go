package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/terminal"
)

// patience keeps a question that nobody sees from holding the browser for ever.
const patience = 10 * time.Minute

const (
	// A client may accept a form by itself, so only a ticked box is a yes.
	approvalForm = `{"type": "object", "required": ["approve"], "properties": {
		"approve": {"type": "boolean", "title": "Approve", "default": false},
		"reason": {"type": "string", "title": "If not, why", "description": "The model reads this."}}}`
	answerForm = `{"type": "object", "properties": {
		"answer": {"type": "string", "title": "Answer", "description": "The model reads this, so type no password."}}}`
)

// person is whoever sits at the client. They are reached by elicitation, which the model has no part in.
type person struct {
	mayApprove bool
	line       atomic.Pointer[line]
}

// line is the way to the client. Over HTTP, a question travels on the stream of the call that ctx is of.
type line struct {
	ctx    context.Context
	client *sdk.ServerSession
}

// reach has questions go with a call, until it is over.
func (p *person) reach(call context.Context, client *sdk.ServerSession) (over func()) {
	p.line.Store(&line{context.WithoutCancel(call), client})
	return func() { p.line.Store(&line{context.Background(), client}) }
}

// ask returns the fields of the form, or none if the person declined it.
func (p *person) ask(ctx context.Context, message, form string) (map[string]any, error) {
	l := p.line.Load()
	if hello := l.client.InitializeParams(); hello == nil || hello.Capabilities == nil || hello.Capabilities.Elicitation == nil {
		return nil, errors.New("this MCP client has no elicitation, so nobody could be asked")
	}
	asking, cancel := context.WithTimeout(l.ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	result, err := l.client.Elicit(asking, &sdk.ElicitParams{Message: message, RequestedSchema: json.RawMessage(form)})
	switch {
	case err != nil:
		return nil, fmt.Errorf("the user gave no answer: %w", err)
	case result.Action != "accept":
		return nil, nil
	case result.Content == nil: // a client may leave it out of a form with nothing filled in
		return map[string]any{}, nil
	}
	return result.Content, nil
}

// approve refuses when it cannot ask, rather than fail, so that the session can go on to other work.
func (p *person) approve(ctx context.Context, a bridle.Approval) (bridle.Decision, error) {
	if !p.mayApprove {
		return bridle.Decision{Reason: "this session may approve nothing; the user can start the task as a run, and approve it there"}, nil
	}
	fields, err := p.ask(ctx, a.String(), approvalForm)
	if err != nil {
		advice := "the user can do it by hand, or use a client that has elicitation"
		if a.Hint != "" {
			advice += ", or start Bridle anew after they " + a.Hint
		}
		return bridle.Decision{Reason: fmt.Sprintf("it needs approval because %s, and %v; %s", a.Reason, err, advice)}, nil
	}
	if fields["approve"] == true {
		return bridle.Decision{Approved: true}, nil
	}
	reason, _ := fields["reason"].(string)
	return bridle.Decision{Reason: cmp.Or(reason, "the user said no")}, nil
}

func (p *person) answer(ctx context.Context, question string) (string, error) {
	fields, err := p.ask(ctx, "The model that works the browser asks: "+terminal.Clip(question, 2000), answerForm)
	if err == nil && fields == nil {
		err = errors.New("the user declined")
	}
	answer, _ := fields["answer"].(string)
	return answer, err
}
