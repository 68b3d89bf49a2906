package telemetry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	resource "go.opentelemetry.io/proto/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/bridle-agent/bridle/internal/timeline"
)

// batchBytes is well under the 4 MiB that receivers commonly take.
const batchBytes = 1 << 20

// Export sends a run's trace, within the Config's timeout.
func Export(ctx context.Context, client *http.Client, c Config, run *timeline.Timeline) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	direct := *client // a redirect would take the headers, and their keys, elsewhere
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	retrying := &retryablehttp.Client{
		HTTPClient: &direct, RetryMax: 2, RetryWaitMin: 100 * time.Millisecond, RetryWaitMax: time.Second,
		CheckRetry: mayRetry, Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	for spans := spansOf(run, c); len(spans) > 0; {
		n := 0
		for size := 0; n < len(spans) && size < batchBytes; n++ {
			size += proto.Size(spans[n])
		}
		if err := c.send(ctx, retrying, run.Version, spans[:n]); err != nil {
			return fmt.Errorf("the trace was not sent to %s: %w", c.Endpoint.Host, err)
		}
		spans = spans[n:]
	}
	return nil
}

// mayRetry holds the statuses that the OTLP specification lists.
func mayRetry(ctx context.Context, reply *http.Response, err error) (bool, error) {
	if err != nil {
		return retryablehttp.DefaultRetryPolicy(ctx, reply, err)
	}
	switch reply.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true, nil
	}
	return false, nil
}

func (c Config) send(ctx context.Context, client *retryablehttp.Client, version string, spans []*trace.Span) error {
	source := attributes{"service.version": version}
	for name, value := range c.Resource {
		source[name] = value
	}
	// TracesData is an ExportTraceServiceRequest on the wire, and its package needs no gRPC.
	body, err := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{
		Resource:   &resource.Resource{Attributes: source.encode()},
		ScopeSpans: []*trace.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "github.com/bridle-agent/bridle", Version: version}, Spans: spans}},
	}}})
	if err != nil {
		return err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, c.Endpoint.String(), body)
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.Header)
	request.Header.Set("Content-Type", "application/x-protobuf")
	reply, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a key
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s", reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	if n := rejectedSpans(reply.Body); n > 0 {
		return fmt.Errorf("it rejected %d of %d spans", n, len(spans))
	}
	return nil
}

// rejectedSpans reads partial_success.rejected_spans, the first field of a reply's first field.
func rejectedSpans(reply io.Reader) uint64 {
	const firstAsMessage, firstAsNumber = "\x0a", "\x08"
	body, _ := io.ReadAll(io.LimitReader(reply, batchBytes)) // the status has said that they arrived
	body, isPartial := bytes.CutPrefix(body, []byte(firstAsMessage))
	partial, _ := protowire.ConsumeBytes(body)
	if count, counts := bytes.CutPrefix(partial, []byte(firstAsNumber)); isPartial && counts {
		n, _ := protowire.ConsumeVarint(count)
		return n
	}
	return 0
}
