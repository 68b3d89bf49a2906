package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Approval is something that waits, or waited, for a person.
type Approval struct {
	ID            string          `json:"approval_id"`
	RunID         string          `json:"run_id" doc:"Or a sandbox's id."`
	Task          string          `json:"task"`
	Kind          string          `json:"kind" enum:"approval,question"`
	Request       json.RawMessage `json:"request,omitempty" doc:"The held write or action. Its text comes from pages."`
	Question      string          `json:"question,omitempty"`
	HasScreenshot bool            `json:"has_screenshot"`
	State         string          `json:"state" enum:"pending,approved,refused,answered,expired,withdrawn"`
	DecidedBy     string          `json:"decided_by,omitempty"`
	Reason        string          `json:"reason,omitempty"`
	Created       time.Time       `json:"created"`
	Expires       time.Time       `json:"expires"`
	Decided       time.Time       `json:"decided,omitzero"`
	// Answer is sealed, as it may be a code.
	Answer []byte `json:"-"`
}

const approvalColumns = "id, run, task, kind, request, question, state, decided_by, reason, created, expires, decided, answer"

func (a *Approval) stored() []any {
	return []any{&a.ID, &a.RunID, &a.Task, &a.Kind, &a.Request, &a.Question, &a.State, &a.DecidedBy, &a.Reason, &a.Created, &a.Expires, &a.Decided, &a.Answer}
}

func (a *Approval) fields() []any { return append(a.stored(), &a.HasScreenshot) }

const selectApprovals = "SELECT " + approvalColumns + ", coalesce(length(screenshot), 0) > 0 FROM approvals"

// AddApproval stores an approval, unless it is there already.
func (t *Tx) AddApproval(ctx context.Context, tenant string, a Approval, screenshot []byte) error {
	args := append(a.stored(), tenant, screenshot)
	_, err := t.exec(ctx, "INSERT INTO approvals ("+approvalColumns+", tenant, screenshot) VALUES "+placeholders(len(args))+" ON CONFLICT DO NOTHING", args...)
	return err
}

// Approval returns a tenant's approval.
func (q queries) Approval(ctx context.Context, tenant, id string) (Approval, error) {
	return one(ctx, q, (*Approval).fields, selectApprovals+" WHERE id = $1 AND tenant = $2", id, tenant)
}

// Screenshot returns the picture of a tenant's approval.
func (q queries) Screenshot(ctx context.Context, tenant, id string) ([]byte, error) {
	return one(ctx, q, itself[[]byte], `SELECT screenshot FROM approvals WHERE id = $1 AND tenant = $2 AND length(screenshot) > 0`, id, tenant)
}

// ApprovalFilter chooses approvals, as a RunFilter does runs.
type ApprovalFilter struct {
	State, RunID, Cursor string
	Limit                int
}

// Approvals returns a page of a tenant's approvals, newest first.
func (q queries) Approvals(ctx context.Context, tenant string, f ApprovalFilter) ([]Approval, error) {
	var w where
	w.and(true, "tenant = ?", tenant)
	w.and(f.State != "", "state = ?", f.State)
	w.and(f.RunID != "", "run = ?", f.RunID)
	w.and(f.Cursor != "", "id < ?", f.Cursor)
	return all(ctx, q, (*Approval).fields, fmt.Sprint(selectApprovals, &w, " ORDER BY id DESC LIMIT ", f.Limit), w.args...)
}

// SettleApproval stores how an approval ended. It fails with ErrNotFound unless that was pending.
func (q queries) SettleApproval(ctx context.Context, a Approval) error {
	return q.execOne(ctx, `UPDATE approvals SET state = $2, decided_by = $3, reason = $4, decided = $5, answer = $6 WHERE id = $1 AND state = 'pending'`,
		a.ID, a.State, a.DecidedBy, a.Reason, time.Now(), a.Answer)
}

// WithdrawApprovals ends those of a run that are pending.
func (t *Tx) WithdrawApprovals(ctx context.Context, run string) error {
	_, err := t.exec(ctx, `UPDATE approvals SET state = 'withdrawn', decided = $2 WHERE run = $1 AND state = 'pending'`, run, time.Now())
	return err
}

// ExpireApprovals ends those that are overdue, and that no node waits for any more.
func (q queries) ExpireApprovals(ctx context.Context) error {
	_, err := q.exec(ctx, `UPDATE approvals SET state = 'expired', decided = expires WHERE state = 'pending' AND expires < $1`, time.Now())
	return err
}
