package api

import (
	"bytes"
	"context"
	"net/http"

	"github.com/bridle-agent/bridle"
	"github.com/bridle-agent/bridle/internal/service"
)

// ApprovalID names an approval or a question.
type ApprovalID struct {
	ID string `path:"approval_id"`
}

type decision struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitempty" maxLength:"10000" doc:"The model reads that of a refusal"`
}

type answer struct {
	Answer string `json:"answer" maxLength:"10000" doc:"The model reads it, so it should hold no password"`
}

type approvalReply = reply[service.Approval]

func (s *Server) approvalRoutes() {
	handle(s, route{id: "listApprovals", method: "GET", path: "/v1/approvals", role: Viewer, summary: "List approvals and questions, newest first"},
		func(ctx context.Context, in *struct {
			State string `query:"state" enum:"pending,approved,refused,answered,expired,withdrawn"`
			RunID string `query:"run_id"`
			Paging
		}) (*reply[list[service.Approval]], error) {
			return pageOf(s.Service.Approvals(ctx, tenantOf(ctx), service.ApprovalFilter{State: in.State, RunID: in.RunID, Cursor: in.Cursor, Limit: in.Limit}))
		})
	handle(s, route{id: "getApproval", method: "GET", path: "/v1/approvals/{approval_id}", role: Viewer, summary: "Get an approval or a question"},
		func(ctx context.Context, in *ApprovalID) (*approvalReply, error) {
			return ok(s.Service.Approval(ctx, tenantOf(ctx), in.ID))
		})
	s.handleRaw(route{id: "getApprovalScreenshot", method: "GET", path: "/v1/approvals/{approval_id}/screenshot", role: Viewer, produces: "image/jpeg",
		summary: "See the page as it was when the run asked"},
		func(w http.ResponseWriter, r *http.Request) error {
			picture, err := s.Service.ApprovalScreenshot(r.Context(), tenantOf(r.Context()), r.PathValue("approval_id"))
			if err == nil {
				sendFile(w, "approval.jpg", "", bytes.NewReader(picture))
			}
			return err
		})
	handle(s, route{id: "decideApproval", method: "POST", path: "/v1/approvals/{approval_id}/decision", role: Approver, summary: "Approve, or refuse with a reason that the agent reads"},
		func(ctx context.Context, in *struct {
			ApprovalID
			Body decision
		}) (*approvalReply, error) {
			return ok(s.Service.Decide(ctx, tenantOf(ctx), in.ID, callerOf(ctx).Name, bridle.Decision{Approved: in.Body.Approved, Reason: in.Body.Reason}))
		})
	handle(s, route{id: "answerQuestion", method: "POST", path: "/v1/approvals/{approval_id}/answer", role: Operator, summary: "Answer a question"},
		func(ctx context.Context, in *struct {
			ApprovalID
			Body answer
		}) (*approvalReply, error) {
			return ok(s.Service.Answer(ctx, tenantOf(ctx), in.ID, callerOf(ctx).Name, in.Body.Answer))
		})
}
