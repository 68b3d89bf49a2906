package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/bridle-agent/bridle"
)

// Approval is what a run waits for a person about: a Request to decide, or a Question to answer.
// Its text comes from pages and models: escape it before you show it.
type Approval struct {
	ID       string           `json:"approval_id"`
	RunID    string           `json:"run_id"`
	Request  *bridle.Approval `json:"request,omitempty"`
	Question string           `json:"question,omitempty"`
	Expires  time.Time        `json:"expires"`
}

// Pending returns up to 500 approvals and questions that wait, newest first.
func (c *Client) Pending(ctx context.Context) ([]Approval, error) {
	var page list[Approval]
	err := c.Call(ctx, http.MethodGet, "/v1/approvals?state=pending&limit=500", nil, &page)
	return page.Items, err
}

// Decide approves or refuses a Request. It needs an approver's key, or an admin's.
func (c *Client) Decide(ctx context.Context, id string, decision bridle.Decision) error {
	return c.Call(ctx, http.MethodPost, "/v1/approvals/"+url.PathEscape(id)+"/decision", decision, nil)
}

// Answer answers a Question.
func (c *Client) Answer(ctx context.Context, id, answer string) error {
	return c.Call(ctx, http.MethodPost, "/v1/approvals/"+url.PathEscape(id)+"/answer", map[string]string{"answer": answer}, nil)
}
