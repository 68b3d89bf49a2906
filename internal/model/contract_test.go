package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// objectOf returns the schema of an object with n properties of one schema.
func objectOf(n int, property string, required bool) string {
	var properties, names []string
	for i := range n {
		properties = append(properties, fmt.Sprintf(`"p%d":%s`, i, property))
		if required {
			names = append(names, fmt.Sprintf(`"p%d"`, i))
		}
	}
	return `{"type":"object","properties":{` + strings.Join(properties, ",") + `},"required":[` + strings.Join(names, ",") + `]}`
}

// Each stand-in fails the test if it gets a schema that its service would refuse.
func TestSchemasSuitEachService(t *testing.T) {
	const text, union = `{"type":"string"}`, `{"anyOf":[{"type":"string"},{"type":"null"}]}`
	schemas := []struct {
		name, schema              string
		openai, anthropic, gemini format
	}{
		{"24 optional", objectOf(24, text, false), schemaFormat, schemaFormat, schemaFormat},
		{"25 optional", objectOf(25, text, false), schemaFormat, textFormat, schemaFormat},
		{"16 unions", objectOf(16, union, true), schemaFormat, schemaFormat, schemaFormat},
		{"17 unions", objectOf(17, union, true), schemaFormat, textFormat, schemaFormat},
		{"free-form object", objectOf(1, `{"type":"object"}`, true), schemaFormat, textFormat, objectFormat},
		{"empty object", objectOf(1, `{"type":"object","additionalProperties":false}`, true), schemaFormat, schemaFormat, objectFormat},
		{"rare keywords", objectOf(1, `{"oneOf":[{"const":"a"},{"type":"string","pattern":"^b"}]}`, true), schemaFormat, schemaFormat, schemaFormat},
		{"costly", objectOf(100, text, true), objectFormat, schemaFormat, objectFormat},
	}
	for _, s := range schemas {
		for provider, want := range map[string]format{"openai": s.openai, "anthropic": s.anthropic, "gemini": s.gemini, "vllm": schemaFormat} {
			t.Run(s.name+"/"+provider, func(t *testing.T) {
				f, request := serviceNamed(provider).open(t, Config{}), question()
				request.Schema = json.RawMessage(s.schema)
				f.mustComplete(t, request)
				if got := f.last().format; got != want {
					t.Errorf("format = %d, want %d", got, want)
				}
			})
		}
	}
}

func TestSchemaKeepsItsOrderOnTheWire(t *testing.T) {
	for _, provider := range []string{"openai", "anthropic", "ollama"} {
		f, request := serviceNamed(provider).open(t, Config{}), question()
		request.Schema = json.RawMessage(`{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}},"required":["z","a"]}`)
		f.mustComplete(t, request)
		if got := f.last().schema.Get("properties.@keys").Raw; got != `["z","a"]` {
			t.Errorf("%s got the properties %s", provider, got)
		}
	}
}

func TestWhatAModelsNameTells(t *testing.T) {
	for name, want := range map[string]struct{ temperature, image bool }{
		"openai/gpt-4o":                   {true, true},
		"openai/o3-mini":                  {false, false},
		"openai/gpt-5.4":                  {false, true},
		"anthropic/claude-sonnet-4-5":     {true, true},
		"anthropic/claude-sonnet-5-5":     {false, true},
		"deepseek/deepseek-chat":          {true, false},
		"deepseek/deepseek-v4-pro":        {true, false},
		"gemini/gemini-2.5-flash":         {true, true},
		"gemini/gemini-3.5-flash":         {false, true},
		"gemini/gemini-flash-latest":      {false, true},
		"dashscope/qwen3.7-plus":          {true, true},
		"dashscope/qwen-plus":             {true, false},
		"dashscope/qwen3-vl-plus":         {true, true},
		"openrouter/qwen/qwen2.5-7b":      {true, false},
		"vllm/meta-llama/Llama-3.1-8B":    {true, false},
		"vllm/Llama-3.2-11B-Vision-Instr": {true, true},
	} {
		provider, model, _ := strings.Cut(name, "/")
		s := serviceNamed(provider)
		s.model = model
		f := s.open(t, Config{})
		f.mustComplete(t, questionWithImage())
		if sent := f.last(); sent.temperature.Exists() != want.temperature || sent.hasImage() != want.image || sent.body.Get("model").Str != model {
			t.Errorf("%s: want %+v, sent %s", name, want, sent.body)
		}
	}
}

func TestOtherServicesBehindOpenAIsName(t *testing.T) {
	for name, c := range map[string]struct {
		message string
		bad     func(asked) bool
	}{
		"old name for the cap": {"Unrecognized request argument: max_completion_tokens", func(a asked) bool { return !a.body.Get("max_tokens").Exists() }},
		"JSON mode only":       {"This response_format type is unavailable now", func(a asked) bool { return jsonModeContract(a) != "" }},
		"strict turns":         {"Conversation roles must alternate", func(a asked) bool { return a.body.Get("messages.#").Int() > 2 }},
		"no reason given":      {"Invalid request", func(a asked) bool { return a.temperature.Exists() }},
	} {
		t.Run(name, func(t *testing.T) {
			s := serviceNamed("openai")
			s.contract = nil
			wantAdapted(t, s.open(t, Config{}), question(), c.message, c.bad)
		})
	}
}

func TestAnthropicIsAskedToCacheTheStablePrefix(t *testing.T) {
	f := serviceNamed("anthropic").open(t, Config{})
	f.mustComplete(t, question())
	for path, want := range map[string]bool{"system.0": true, "messages.0.content.0": true, "messages.1.content.0": false} {
		if got := f.last().body.Get(path + ".cache_control").Exists(); got != want {
			t.Errorf("cache_control at %s = %v", path, got)
		}
	}
}

func TestOpenAIIsAskedToCacheTheStablePrefix(t *testing.T) {
	const marks = "[prompt_cache_options.mode,messages.#.content.0.prompt_cache_breakpoint.mode]"
	s := serviceNamed("openai")
	for model, want := range map[string]string{"gpt-5.4": `[[]]`, "gpt-6.1-sol": `["explicit",["explicit","explicit"]]`} {
		s.model = model
		f := s.open(t, Config{})
		f.mustComplete(t, question())
		if sent := f.last().body; sent.Get(marks).Raw != want || sent.Get("messages.2.content").Str != "the page" {
			t.Errorf("%s got %s", model, sent)
		}
	}

	s.model = "gpt-6.1-sol" // behind a gateway that knows nothing of it
	wantAdapted(t, s.open(t, Config{}), question(), "Unknown parameter: 'prompt_cache_options'.",
		func(a asked) bool { return strings.Contains(a.body.Raw, "prompt_cache") })
}

func TestRateLimitsThatOnlyTheBodyTells(t *testing.T) {
	for provider, c := range map[string]struct {
		body  string
		pause time.Duration
	}{
		"gemini": {`[{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED","details":[
			{"@type":"type.googleapis.com/google.rpc.QuotaFailure"},{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"17s"}]}}]`, 17 * time.Second},
		"dashscope": {`{"error":{"type":"insufficient_quota","code":"insufficient_quota",
			"message":"You exceeded your current quota. For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"}}`, firstBackoff},
	} {
		f := serviceNamed(provider).open(t, Config{})
		f.start(respond(http.StatusTooManyRequests, c.body))
		f.mustComplete(t, question())
		if len(f.pauses) != 1 || f.pauses[0].Truncate(time.Second) != c.pause {
			t.Errorf("%s: pauses = %v, want one of %v", provider, f.pauses, c.pause)
		}
	}
}

func TestDeepSeekIsToldNotToThink(t *testing.T) {
	f := serviceNamed("deepseek").open(t, Config{})
	f.mustComplete(t, question())
	if sent := f.last().body; sent.Get("thinking.type").Str != "disabled" {
		t.Errorf("sent %s", sent)
	}
}

func TestDashScopeIsToldNotToThink(t *testing.T) {
	f := serviceNamed("dashscope").open(t, Config{})
	wantAdapted(t, f, question(), "The value of enable_thinking is restricted to True.", func(a asked) bool { return a.body.Get("enable_thinking").Exists() })
	if first := f.seen()[0].body; first.Get("enable_thinking").Raw != "false" || f.last().format != objectFormat {
		t.Errorf("first %s\nlast %s", first, f.last().body)
	}
}

func TestOllamaNeverCutsAPrompt(t *testing.T) {
	long := Request{Messages: []Message{{Text: strings.Repeat("1", 5000)}}}
	f := serviceNamed("ollama").open(t, Config{})
	f.mustComplete(t, long)
	if sent := f.last().body; sent.Get("options.num_ctx").Int() != 8192 || sent.Get("truncate").Raw != "false" {
		t.Errorf("want the model's whole context, uncut: %s", sent.Get("[options,truncate]"))
	}
	long.Messages = append(long.Messages, long.Messages...)
	if _, err := f.Complete(t.Context(), long); !errors.Is(err, ErrContextFull) {
		t.Errorf("err = %v, want ErrContextFull", err)
	}
	f.wantRequests(t, 1)
}

func TestOllamaBehindAnOpenAIStyleProxy(t *testing.T) {
	f := &fake{service: service{wire: chatWire, base: "/v1"}}
	mux := http.NewServeMux()
	mux.Handle("/v1/", f.handler(t))
	server := httptest.NewServer(mux)
	defer server.Close()
	f.Client = mustOpen(t, Config{Name: "ollama/qwen3", BaseURL: server.URL + "/v1"})

	f.mustComplete(t, question())
	if sent := f.last().body; !sent.Get("max_tokens").Exists() {
		t.Errorf("Ollama reads only max_tokens, and got %s", sent)
	}
	if _, err := f.Complete(t.Context(), Request{Messages: []Message{{Text: strings.Repeat("1", 5000)}}}); !errors.Is(err, ErrContextFull) {
		t.Errorf("err = %v, want ErrContextFull beyond Ollama's own context", err)
	}
}

func TestRepliesThatAskingAgainWouldNotChange(t *testing.T) {
	for _, c := range []struct {
		provider string
		answer   http.HandlerFunc
		want     string
	}{
		{"openai", respond(200, `{"choices":[{"message":{"refusal":"I can't"}}]}`), "declined to answer: I can't"},
		{"azure", respond(200, `{"choices":[{"message":{},"finish_reason":"content_filter"}]}`), "content filter"},
		{"anthropic", respond(200, `{"content":[],"stop_reason":"refusal"}`), "declined"},
		{"anthropic", respond(200, `{"content":[],"stop_reason":"model_context_window_exceeded"}`), ErrContextFull.Error()},
		{"anthropic", respond(400, `{"error":{"message":"Your credit balance is too low"}}`), "out of credit"},
		{"anthropic", respond(400, `{"error":{"message":"You have reached your specified API usage limits."}}`), "out of credit (HTTP 400: You have"},
		{"anthropic", respond(429, `{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}`), "out of credit (HTTP 429"},
		{"azure", respond(400, `{"error":{"message":"Input tokens exceed the configured limit of 272000 tokens."}}`), ErrContextFull.Error()},
		{"gemini", respond(400, `[{"error":{"message":"Please pass a valid API key"}}]`), "refused the key (HTTP 400: Please pass"},
		{"deepseek", respond(400, `{"error":{"message":"Model Not Exist"}}`), "no such model"},
		{"dashscope", respond(400, `{"error":{"message":"Unsuitable","code":"data_inspection_failed"}}`), "Unsuitable"},
		{"openai", respond(429, `{}`, "Retry-After", "3600"), "a pause of 1h0m0s"},
		{"openai", respond(307, "", "Location", "/elsewhere"), "redirects"},
		{"openai", respond(200, strings.Repeat(" ", maxReplyBytes+1)), "larger than 16 MiB"},
	} {
		t.Run(c.want, func(t *testing.T) {
			f := serviceNamed(c.provider).open(t, Config{})
			f.always(c.answer)
			_, err := f.Complete(t.Context(), question())
			wantError(t, err, c.want)
			f.wantRequests(t, 1)
		})
	}
}
