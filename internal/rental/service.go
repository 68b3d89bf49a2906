package rental

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxReply = 1 << 20
	// createGrace is how long a call that makes a sandbox outlives its run, to learn what to give back.
	createGrace = 10 * time.Second
)

var errNotFound = errors.New("404 Not Found")

// service is a provider's JSON API.
type service struct {
	client    *http.Client
	base      string
	authorize func(*http.Request)
}

// create posts the order for a sandbox.
func (s service) create(ctx context.Context, path string, order, reply any) error {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(createGrace, cancel) })()
	return s.call(longer, http.MethodPost, path, order, reply)
}

// remove ends a sandbox, unless that has ended by itself.
func (s service) remove(ctx context.Context, method, path string, body any) error {
	if err := s.call(ctx, method, path, body, nil); !errors.Is(err, errNotFound) {
		return err
	}
	return nil
}

// call tries three times if the service is busy, as the services' own SDKs do.
func (s service) call(ctx context.Context, method, path string, body, reply any) (err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, method, s.base+path, payload)
	if err != nil {
		return withoutURL(err)
	}
	s.authorize(request.Request) // first, as AgentRun's SDK signs no Content-Type
	request.Header.Set("Content-Type", "application/json")
	response, err := (&retryablehttp.Client{
		HTTPClient: s.client, RetryMax: 2, RetryWaitMin: 500 * time.Millisecond, RetryWaitMax: 8 * time.Second,
		CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: backOff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}).Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	if err != nil {
		return err
	}

	// AgentRun and Browserbase give a message, Bridle a detail.
	var problem struct{ Code, Message, Detail, RequestID string }
	_ = json.Unmarshal(text, &problem)
	switch code := response.StatusCode; {
	case code == http.StatusNotFound:
		err = errNotFound
	case code/100 != 2:
		err = fmt.Errorf("%d %s", code, http.StatusText(code))
	case problem.Code != "" && problem.Code != "SUCCESS":
		err = fmt.Errorf("%.100q", problem.Code)
	case reply != nil && json.Unmarshal(text, reply) != nil:
		return fmt.Errorf("%s does not answer as that service does; check its address", request.URL.Host)
	default:
		return nil
	}
	err = fmt.Errorf("%s answered %w", request.URL.Host, err)
	if why := cmp.Or(problem.Message, problem.Detail); why != "" {
		err = fmt.Errorf("%w: %.300q", err, why)
	}
	if problem.RequestID != "" {
		err = fmt.Errorf("%w (request %.100q)", err, problem.RequestID)
	}
	return err
}

func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

var errNoSandbox = errors.New("its reply names no sandbox; check its address")

// backOff heeds Retry-After, but never beyond most.
func backOff(least, most time.Duration, attempt int, response *http.Response) time.Duration {
	return min(most, retryablehttp.DefaultBackoff(least, most, attempt, response))
}
