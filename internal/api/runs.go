package api

import (
	"context"
	"net/http"
	"time"

	"github.com/bridle-agent/bridle/internal/service"
)

// maxSubmission leaves room for a batch's rows and for files to upload.
const maxSubmission = 32 << 20

// The parameters that several routes share. huma reads only those of exported types.
type (
	// RunID names a run.
	RunID struct {
		ID string `path:"run_id"`
	}
	// Paging chooses a page of a list.
	Paging struct {
		Limit  int    `query:"limit" minimum:"1" maximum:"500" default:"50"`
		Cursor string `query:"cursor" maxLength:"200" doc:"The next of the page before"`
	}
	// Patience has a reply wait for the end of its run.
	Patience struct {
		Seconds int `query:"wait" minimum:"0" maximum:"300" doc:"Reply when the run has ended, or after this many seconds"`
	}
)

type runReply = reply[service.Run]

func (s *Server) runRoutes() {
	handle(s, route{id: "submitRun", method: "POST", path: "/v1/runs", role: Operator, status: http.StatusAccepted, maxBody: maxSubmission,
		summary: "Submit a task, a recipe, a flow or a batch"}, s.submitRun)
	handle(s, route{id: "listRuns", method: "GET", path: "/v1/runs", role: Viewer, summary: "List runs, newest first"}, s.listRuns)
	handle(s, route{id: "getRun", method: "GET", path: "/v1/runs/{run_id}", role: Viewer, summary: "Get a run, or wait for its end"},
		func(ctx context.Context, in *struct {
			RunID
			Patience
		}) (*runReply, error) {
			return s.awaitRun(ctx, in.ID, in.Patience)
		})
	handle(s, route{id: "getSubmission", method: "GET", path: "/v1/runs/{run_id}/submission", role: Operator, summary: "Get what was submitted, without files and webhooks"},
		func(ctx context.Context, in *RunID) (*reply[service.Submission], error) {
			return ok(s.Service.Submitted(ctx, tenantOf(ctx), in.ID))
		})
	handle(s, route{id: "cancelRun", method: "POST", path: "/v1/runs/{run_id}/cancel", role: Operator, summary: "Cancel a run"},
		func(ctx context.Context, in *RunID) (*runReply, error) {
			return ok(s.Service.Cancel(ctx, tenantOf(ctx), in.ID))
		})
	handle(s, route{id: "resumeRun", method: "POST", path: "/v1/runs/{run_id}/resume", role: Operator, summary: "Go on with a run that stopped"}, s.resumeRun)
}

func (s *Server) submitRun(ctx context.Context, in *struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"The same key and body give the same run"`
	Patience
	Body service.Submission
}) (*runReply, error) {
	caller := callerOf(ctx)
	run, err := s.Service.Submit(ctx, caller.Tenant, caller.Name, in.Key, in.Body)
	if err == nil && in.Seconds > 0 {
		// The run exists now. If the wait fails, the caller must still learn its id.
		if ended, err := s.awaitRun(ctx, run.RunID, in.Patience); err == nil {
			return ended, nil
		}
	}
	return ok(run, err)
}

func (s *Server) awaitRun(ctx context.Context, id string, p Patience) (*runReply, error) {
	if p.Seconds == 0 {
		return ok(s.Service.Run(ctx, tenantOf(ctx), id))
	}
	return ok(s.Service.Wait(ctx, tenantOf(ctx), id, time.Duration(p.Seconds)*time.Second))
}

func (s *Server) listRuns(ctx context.Context, in *struct {
	Search   string    `query:"q" maxLength:"200" doc:"Text in the task, the URL or the id"`
	Status   string    `query:"status" enum:"queued,running,waiting,succeeded,failed,blocked,needs_approval,needs_human,outcome_unknown,limit,error,cancelled"`
	Kind     string    `query:"kind" enum:"task,recipe,flow,batch"`
	Schedule string    `query:"schedule" doc:"A schedule's id"`
	Since    time.Time `query:"since"`
	Until    time.Time `query:"until"`
	Paging
}) (*reply[list[service.RunSummary]], error) {
	return pageOf(s.Service.Runs(ctx, tenantOf(ctx), service.RunFilter{
		Search: in.Search, Status: in.Status, Kind: in.Kind, Schedule: in.Schedule, Since: in.Since, Until: in.Until, Cursor: in.Cursor, Limit: in.Limit,
	}))
}

func (s *Server) resumeRun(ctx context.Context, in *struct {
	RunID
	Body *service.Resumption
}) (*runReply, error) {
	var how service.Resumption
	if in.Body != nil {
		how = *in.Body
	}
	return ok(s.Service.Resume(ctx, tenantOf(ctx), in.ID, how))
}
