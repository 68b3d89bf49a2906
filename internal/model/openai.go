package model

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"
)

// chatBackend speaks OpenAI's Chat Completions protocol.
type chatBackend struct {
	service openai.ChatCompletionService
	model   string
}

// newChatBackend builds the one service that is needed. The SDK's full client
// would also read OpenAI's key from the environment, and send it to any provider.
func newChatBackend(t *transport, at address, p provider, model string) *chatBackend {
	options := []option.RequestOption{option.WithBaseURL(at.url + "/"), option.WithHTTPClient(t), option.WithMaxRetries(0)}
	switch {
	case at.key == "":
	case p.keyHeader != "":
		options = append(options, option.WithHeader(p.keyHeader, at.key))
	default:
		options = append(options, option.WithAPIKey(at.key))
	}
	if organization := os.Getenv("OPENAI_ORG_ID"); p.name == "openai" && organization != "" {
		options = append(options, option.WithOrganization(organization))
	}
	if project := os.Getenv("OPENAI_PROJECT_ID"); p.name == "openai" && project != "" {
		options = append(options, option.WithProject(project))
	}
	return &chatBackend{service: openai.NewChatCompletionService(options...), model: model}
}

func (b *chatBackend) send(ctx context.Context, c call) (answer, error) {
	params := openai.ChatCompletionNewParams{Model: b.model, Messages: chatMessages(c)}
	if c.completionTokens {
		params.MaxCompletionTokens = openai.Int(int64(c.maxTokens))
	} else {
		params.MaxTokens = openai.Int(int64(c.maxTokens))
	}
	if c.temperature != nil {
		params.Temperature = openai.Float(*c.temperature)
	}
	switch c.format {
	case schemaFormat:
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: "reply", Schema: c.schema, Strict: openai.Bool(c.strict)},
		}
	case objectFormat:
		params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	case textFormat:
	}

	// The body is read here because each service adds fields of its own to OpenAI's.
	var body []byte
	var response *http.Response
	options := []option.RequestOption{option.WithResponseBodyInto(&body), option.WithResponseInto(&response)}
	for name, value := range c.extras {
		options = append(options, option.WithJSONSet(name, value))
	}
	if _, err := b.service.New(ctx, params, options...); err != nil {
		return answer{}, err
	}
	return readCompletion(gjson.ParseBytes(body), response.Header)
}

const cacheOptions = "prompt_cache_options"

// explicitCaching is for GPT-5.6 and later. Left alone they cache up to the last message,
// which holds the page: each call would pay to write the cache, and none would read it.
func explicitCaching() map[string]any {
	return map[string]any{cacheOptions: map[string]string{"mode": "explicit"}, "prompt_cache_key": "bridle"}
}

func cachedUpTo(text string) openai.ChatCompletionContentPartTextParam {
	return openai.ChatCompletionContentPartTextParam{Text: text, PromptCacheBreakpoint: openai.NewChatCompletionContentPartTextPromptCacheBreakpointParam()}
}

func chatMessages(c call) []openai.ChatCompletionMessageParamUnion {
	var messages []openai.ChatCompletionMessageParamUnion
	_, marks := c.extras[cacheOptions]
	switch {
	case c.system == "":
	case marks:
		messages = append(messages, openai.SystemMessage([]openai.ChatCompletionContentPartTextParam{cachedUpTo(c.system)}))
	default:
		messages = append(messages, openai.SystemMessage(c.system))
	}
	for _, m := range c.messages {
		switch {
		case m.Role == Assistant:
			messages = append(messages, openai.AssistantMessage(m.Text))
		case marks && m.Stable && len(m.Image) == 0: // each one, as an earlier call may have ended its prefix at any
			messages = append(messages, openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{{OfText: new(cachedUpTo(m.Text))}}))
		case len(m.Image) == 0:
			messages = append(messages, openai.UserMessage(m.Text))
		default:
			image := openai.ChatCompletionContentPartImageImageURLParam{URL: "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(m.Image)}
			messages = append(messages, openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{
				openai.TextContentPart(m.Text), openai.ImageContentPart(image),
			}))
		}
	}
	return messages
}

func readCompletion(body gjson.Result, header http.Header) (answer, error) {
	message, finish := body.Get("choices.0.message"), body.Get("choices.0.finish_reason").Str
	usage := body.Get("usage")
	input := count(usage.Get("prompt_tokens"))
	a := answer{
		Reply: Reply{
			Text:      contentText(message.Get("content")),
			Reasoning: cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str),
			Truncated: finish == "length",
			Usage: Usage{
				InputTokens:  input,
				CachedTokens: min(input, max(count(usage.Get("prompt_tokens_details.cached_tokens")), count(usage.Get("prompt_cache_hit_tokens")))),
				// Gemini bills its thinking, but counts it only in the total.
				OutputTokens: max(count(usage.Get("completion_tokens")), count(usage.Get("total_tokens"))-input),
				CostUSD:      reportedCost(usage, header),
			},
		},
		cacheWriteTokens: count(usage.Get("prompt_tokens_details.cache_write_tokens")),
	}
	switch refusal := message.Get("refusal").Str; {
	case !message.IsObject():
		return a, errors.New("the reply has no message")
	case refusal != "" || finish == "content_filter":
		return a, declined(refusal)
	case finish == "error" || finish == "insufficient_system_resource":
		return a, errors.New("the service failed in the middle of its reply")
	}
	return a, nil
}

// contentText reads content that is a string or a list of parts.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var text strings.Builder
	for _, part := range content.Array() {
		if part.Get("type").Str == "text" {
			text.WriteString(part.Get("text").Str)
		}
	}
	return text.String()
}

// reportedCost reads LiteLLM's header or OpenRouter's usage.
func reportedCost(usage gjson.Result, header http.Header) *float64 {
	// LiteLLM reports zero for a model whose price it does not know.
	if cost, err := strconv.ParseFloat(header.Get("X-Litellm-Response-Cost"), 64); err == nil && isAmount(cost) && cost > 0 {
		return &cost
	}
	cost := usage.Get("cost")
	if usage.Get("is_byok").Bool() {
		cost.Num += usage.Get("cost_details.upstream_inference_cost").Num
	}
	if cost.Type == gjson.Number && isAmount(cost.Num) {
		return &cost.Num
	}
	return nil
}

// count reads a number of tokens; no reply can take from what a run has spent.
func count(tokens gjson.Result) int { return int(min(max(tokens.Int(), 0), 1<<30)) }

func declined(reason string) *failure {
	return &failure{known: permanent, message: "the model declined to answer: " + cmp.Or(reason, "its content filter stopped the reply")}
}
