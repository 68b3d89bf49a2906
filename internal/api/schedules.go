package api

import (
	"context"
	"net/http"

	"github.com/bridle-agent/bridle/internal/service"
)

// ScheduleID names a schedule.
type ScheduleID struct {
	ID string `path:"schedule_id"`
}

type scheduleReply = reply[service.Schedule]

func (s *Server) scheduleRoutes() {
	const all, one = "/v1/schedules", "/v1/schedules/{schedule_id}"
	handle(s, route{id: "listSchedules", method: "GET", path: all, role: Viewer, summary: "List the schedules"},
		func(ctx context.Context, _ *none) (*reply[list[service.Schedule]], error) {
			return listOf(s.Service.Schedules(ctx, tenantOf(ctx)))
		})
	handle(s, route{id: "createSchedule", method: "POST", path: all, role: Operator, status: http.StatusCreated, maxBody: maxSubmission, summary: "Make a schedule"},
		func(ctx context.Context, in *reply[service.ScheduleSpec]) (*scheduleReply, error) {
			return ok(s.Service.PutSchedule(ctx, tenantOf(ctx), "", in.Body))
		})
	handle(s, route{id: "getSchedule", method: "GET", path: one, role: Viewer, summary: "Get a schedule"},
		func(ctx context.Context, in *ScheduleID) (*scheduleReply, error) {
			return ok(s.Service.Schedule(ctx, tenantOf(ctx), in.ID))
		})
	handle(s, route{id: "replaceSchedule", method: "PUT", path: one, role: Operator, maxBody: maxSubmission, summary: "Replace a schedule"},
		func(ctx context.Context, in *struct {
			ScheduleID
			Body service.ScheduleSpec
		}) (*scheduleReply, error) {
			return ok(s.Service.PutSchedule(ctx, tenantOf(ctx), in.ID, in.Body))
		})
	handle(s, route{id: "changeSchedule", method: "PATCH", path: one, role: Operator, summary: "Rename a schedule, or change its times"},
		func(ctx context.Context, in *struct {
			ScheduleID
			Body service.ScheduleChange
		}) (*scheduleReply, error) {
			return ok(s.Service.ChangeSchedule(ctx, tenantOf(ctx), in.ID, in.Body))
		})
	handle(s, route{id: "deleteSchedule", method: "DELETE", path: one, role: Operator, summary: "Delete a schedule"},
		func(ctx context.Context, in *ScheduleID) (*none, error) {
			return nil, s.Service.DeleteSchedule(ctx, tenantOf(ctx), in.ID)
		})
	handle(s, route{id: "pauseSchedule", method: "POST", path: one + "/pause", role: Operator, summary: "Pause a schedule"}, s.pauseSchedule(true))
	handle(s, route{id: "resumeSchedule", method: "POST", path: one + "/resume", role: Operator, summary: "Let a paused schedule go on"}, s.pauseSchedule(false))
	handle(s, route{id: "runSchedule", method: "POST", path: one + "/run", role: Operator, status: http.StatusAccepted, summary: "Run a schedule now"},
		func(ctx context.Context, in *ScheduleID) (*runReply, error) {
			return ok(s.Service.RunSchedule(ctx, tenantOf(ctx), in.ID, callerOf(ctx).Name))
		})
}

func (s *Server) pauseSchedule(paused bool) func(context.Context, *ScheduleID) (*scheduleReply, error) {
	return func(ctx context.Context, in *ScheduleID) (*scheduleReply, error) {
		return ok(s.Service.ChangeSchedule(ctx, tenantOf(ctx), in.ID, service.ScheduleChange{Paused: &paused}))
	}
}

func (s *Server) deleteSchedules(ctx context.Context, tenant string) error {
	schedules, err := s.Service.Schedules(ctx, tenant)
	for _, schedule := range schedules {
		if err := s.Service.DeleteSchedule(ctx, tenant, schedule.ID); err != nil {
			return err
		}
	}
	return err
}
