package api

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/dustin/go-humanize"

	"github.com/bridle-agent/bridle/internal/service"
	"github.com/bridle-agent/bridle/internal/store"
)

const problemType = "application/problem+json"

// problem gives an error its status. The text of one that is not the caller's to mend goes only to the log.
func (s *Server) problem(ctx context.Context, err error) error {
	if _, is := errors.AsType[huma.StatusError](err); is {
		return err
	}
	if limit, is := errors.AsType[*http.MaxBytesError](err); is {
		return tooLarge(limit.Limit)
	}
	switch {
	case errors.Is(err, service.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, service.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, service.ErrForbidden):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, service.ErrConflict), errors.Is(err, store.ErrTenantExists):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, service.ErrBusy):
		return comeBack(huma.Error429TooManyRequests(err.Error()))
	case ctx.Err() != nil:
		return comeBack(huma.Error503ServiceUnavailable("the server is stopping"))
	}
	s.Log.Error("a request failed", "error", err)
	if s.Store.Ping(ctx) != nil {
		return comeBack(huma.Error503ServiceUnavailable("the database does not answer"))
	}
	return huma.Error500InternalServerError("the server failed; its log says why")
}

// withoutValues keeps huma from quoting a bad body, which may hold a secret, in a reply that clients log.
func withoutValues(_ huma.Context, _ string, body any) (any, error) {
	if problem, is := body.(*huma.ErrorModel); is {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return body, nil
}

func comeBack(err error) error {
	return huma.ErrorWithHeaders(err, http.Header{"Retry-After": {strconv.Itoa(int(service.RetryAfter.Seconds()))}})
}

func tooLarge(limit int64) error {
	return huma.NewError(http.StatusRequestEntityTooLarge, "the body is over this route's limit of "+humanize.IBytes(uint64(limit)))
}

// refuse writes an error as huma does.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	err = s.problem(r.Context(), err)
	if with, is := errors.AsType[huma.HeadersError](err); is {
		maps.Copy(w.Header(), with.GetHeaders())
	}
	body, _ := errors.AsType[huma.StatusError](err)
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(body.GetStatus())
	_ = json.NewEncoder(w).Encode(body) // the caller has gone
}
