// Package client calls a Bridle server: it submits runs, waits for them, follows
// their events and decides their approvals. [Client.Call] reaches any other
// route of the server's /openapi.json.
package client

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// How often a request that is safe to repeat is tried again.
const (
	usualRetries = 4
	// patientRetries outlast the restart of a server, for a run that is known to be there.
	patientRetries = 30
)

// Client is a server, and a key to call it with. It is safe for concurrent use.
type Client struct {
	// URL is the server's, such as http://127.0.0.1:7700.
	URL, Token string
	// HTTP is http.DefaultClient when nil. A Timeout in it also cuts Wait and Events short.
	HTTP *http.Client
}

// Error is a server's refusal.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Fields say which parts of the request were wrong.
	Fields []struct{ Location, Message string } `json:"errors"`
}

func (e *Error) Error() string {
	text := fmt.Sprintf("the server answered %d: %s", e.Status, cmp.Or(e.Detail, http.StatusText(e.Status)))
	for _, field := range e.Fields {
		text += fmt.Sprintf("; %s: %s", field.Location, field.Message)
	}
	return text
}

// Call sends in, unless it is nil, as JSON to a path such as /v1/schedules, and reads the reply into out,
// unless that is nil. A GET is tried again if the server is busy or away. A refusal is an *Error.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) error {
	r := request{method: method, path: path, body: in}
	if method == http.MethodGet {
		r.retries = usualRetries
	}
	return c.exchange(ctx, r, out)
}

type request struct {
	method, path string
	header       map[string]string
	body         any
	retries      int
}

func (c *Client) exchange(ctx context.Context, r request, out any) error {
	body, err := c.open(ctx, r)
	if err != nil {
		return err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err == nil && out != nil {
		err = json.Unmarshal(text, out)
	}
	if err != nil {
		return fmt.Errorf("read the reply of %s: %w", c.URL, err)
	}
	return nil
}

// open returns the body of a reply that is no refusal.
func (c *Client) open(ctx context.Context, r request) (_ io.ReadCloser, err error) {
	if !strings.HasPrefix(c.URL, "http://") && !strings.HasPrefix(c.URL, "https://") {
		return nil, fmt.Errorf("the server %q is not a URL like http://127.0.0.1:7700", c.URL)
	}
	var body any
	if r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return nil, err
		}
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, r.method, strings.TrimRight(c.URL, "/")+r.path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	for name, value := range r.header {
		req.Header.Set(name, value)
	}
	sender := retryablehttp.Client{
		HTTPClient: cmp.Or(c.HTTP, http.DefaultClient), RetryMax: r.retries, RetryWaitMin: 100 * time.Millisecond, RetryWaitMax: 2 * time.Second,
		CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	response, err := sender.Do(req)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server: %w", err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := new(Error)
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(refusal) // a proxy's reply has only its status
	refusal.Status = response.StatusCode
	return nil, refusal
}
