package telemetry_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/bridle-agent/bridle/internal/telemetry"
	"github.com/bridle-agent/bridle/internal/timeline"
	"github.com/bridle-agent/bridle/internal/timeline/timelinetest"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

// receiver answers with its statuses in turn, and then with 200.
type receiver struct {
	statuses []int
	reply    string
	last     *http.Request
	bodies   [][]byte
	spans    []*trace.Span
}

func (r *receiver) export(t *testing.T, run *timeline.Timeline, variables env) error {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if len(r.statuses) > 0 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(r.statuses[0])
			r.statuses = r.statuses[1:]
			return
		}
		body, _ := io.ReadAll(request.Body)
		var data trace.TracesData
		if err := proto.Unmarshal(body, &data); err != nil {
			t.Error(err)
		}
		r.last, r.bodies, r.spans = request, append(r.bodies, body), append(r.spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
		_, _ = io.WriteString(w, r.reply)
	}))
	defer server.Close()
	variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = server.URL + "/otlp"
	c, err := telemetry.FromEnvironment(variables.get)
	if err != nil {
		t.Fatal(err)
	}
	return telemetry.Export(t.Context(), server.Client(), c, run)
}

func attribute(span *trace.Span, key string) *common.AnyValue {
	for _, a := range span.Attributes {
		if a.Key == key {
			return a.Value
		}
	}
	return nil
}

func TestSpans(t *testing.T) {
	r := &receiver{statuses: []int{http.StatusServiceUnavailable}}
	err := r.export(t, timelinetest.Flow(t), env{
		"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Basic%20a2V5==, x-team = qa",
		"TRACEPARENT":                "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
	})
	if err != nil {
		t.Fatal(err)
	}
	if r.last.URL.Path != "/otlp/v1/traces" || r.last.Header.Get("Authorization") != "Basic a2V5==" || r.last.Header.Get("X-Team") != "qa" {
		t.Errorf("%s %v", r.last.URL, r.last.Header)
	}
	var tree strings.Builder
	depths := map[string]int{"b7ad6b7169203331": 0}
	for _, span := range r.spans {
		depth, known := depths[fmt.Sprintf("%x", span.ParentSpanId)]
		if !known || fmt.Sprintf("%x", span.TraceId) != "0af7651916cd43dd8448eb211c80319c" {
			t.Errorf("%s is outside the caller's trace", span.Name)
		}
		depths[fmt.Sprintf("%x", span.SpanId)] = depth + 1
		line := strings.Repeat("  ", depth) + span.Name
		if span.Status.GetCode() == trace.Status_STATUS_CODE_ERROR {
			line += " ! " + attribute(span, "error.type").GetStringValue()
		}
		if provider := attribute(span, "gen_ai.provider.name"); provider != nil {
			line += fmt.Sprintf(" (%s, %d tokens)", provider.GetStringValue(), attribute(span, "gen_ai.usage.input_tokens").GetIntValue())
		}
		for _, event := range span.Events {
			line += " @" + event.Name
		}
		tree.WriteString(line + "\n")
	}
	const want = `invoke_workflow flow.yaml ! locator (gcp.gemini, 300 tokens)
  stage pay
    execute_tool navigate
    step @bridle.write
      chat flash (gcp.gemini, 100 tokens)
      execute_tool click
    step @bridle.validation
      chat flash (gcp.gemini, 200 tokens)
  stage pay ! locator
    execute_tool navigate
    step @bridle.policy
      execute_tool click ! action
    step @bridle.extraction
    step @bridle.write
      execute_tool click ! unfinished
`
	if tree.String() != want {
		t.Errorf("got\n%swant\n%s", &tree, want)
	}
	if bytes.Contains(r.bodies[0], []byte("PRIVATE")) {
		t.Errorf("text was sent unasked: %q", r.bodies[0])
	}
}

func TestContentIsSentOnRequestAndInBatches(t *testing.T) {
	run, r := timelinetest.Flow(t), &receiver{}
	run.Parts[1].Steps[1].Calls[0].Prompt = strings.Repeat("long ", 300_000)
	run.Task.Text = "not UTF-8: \xff"
	if err := r.export(t, run, env{"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true"}); err != nil {
		t.Fatal(err)
	}
	if len(r.bodies) != 2 || len(r.spans) != 15 || !bytes.Contains(r.bodies[1], []byte(`"content":"PRIVATE page"`)) {
		t.Errorf("%d spans in %d requests", len(r.spans), len(r.bodies))
	}
}

func TestARefusalIsNotRetried(t *testing.T) {
	r := &receiver{statuses: []int{http.StatusUnauthorized}}
	if err := r.export(t, timelinetest.Flow(t), env{}); err == nil || !strings.Contains(err.Error(), "401") || r.last != nil {
		t.Error(err)
	}
}

func TestRejectedSpansAreReported(t *testing.T) {
	for reply, want := range map[string]string{
		"\x0a\x07\x08\x03\x12\x03old": "rejected 3 of 15 spans",
		"\x0a\x05\x12\x03old":         "<nil>", // only a warning
		"\x0a\x00":                    "<nil>",
		"{}":                          "<nil>",
	} {
		if err := (&receiver{reply: reply}).export(t, timelinetest.Flow(t), env{}); !strings.HasSuffix(fmt.Sprint(err), want) {
			t.Errorf("%q: %v, want %s", reply, err, want)
		}
	}
}

func TestContentSwitch(t *testing.T) {
	for value, want := range map[string]bool{"SPAN_ONLY": true, "SPAN_AND_EVENT": true, "EVENT_ONLY": false, "NO_CONTENT": false} {
		variables := env{"OTEL_EXPORTER_OTLP_ENDPOINT": "https://otel.example", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": value}
		if c, err := telemetry.FromEnvironment(variables.get); err != nil || c.Content != want {
			t.Errorf("%s: %t, %v", value, c.Content, err)
		}
	}
}

func TestEnvironment(t *testing.T) {
	const endpoint, base = "OTEL_EXPORTER_OTLP_ENDPOINT", "https://otel.example"
	for _, test := range []struct {
		env  env
		want string
	}{
		{env{"OTEL_SERVICE_NAME": "a"}, "<nil> <nil>"},
		{env{endpoint: base, "OTEL_SDK_DISABLED": "TRUE"}, "<nil> <nil>"},
		{env{endpoint: base, "OTEL_TRACES_EXPORTER": "none"}, "<nil> <nil>"},
		{env{endpoint: base}, base + "/v1/traces <nil>"},
		{env{endpoint: base, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": base + "/as-is"}, base + "/as-is <nil>"},
		{env{endpoint: "otel.example:4318"}, "<nil> the OTLP endpoint is not a URL"},
		{env{endpoint: base, "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, `<nil> the OTLP protocol "grpc"`},
		{env{endpoint: base, "OTEL_EXPORTER_OTLP_TIMEOUT": "5s"}, "<nil> the OTLP timeout"},
		{env{endpoint: base, "OTEL_EXPORTER_OTLP_HEADERS": "Authorization: KEY"}, "<nil> the OTLP headers: item 1"},
	} {
		c, err := telemetry.FromEnvironment(test.env.get)
		if got := fmt.Sprint(c.Endpoint, err); !strings.HasPrefix(got, test.want) || strings.Contains(got, "KEY") {
			t.Errorf("%v: %s", test.env, got)
		}
	}
}
